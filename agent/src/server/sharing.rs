//! The handlers for help, screen leases and recordings.

use std::time::Duration;

use deskbox_proto::{
    Error,
    serve::to_the_end,
    text::check_remark,
    units::{DAY, LONGEST_WAIT, bounded_duration, bounded_term},
    v1::{
        AskForHelpRequest, AskForHelpResponse, LeaseScreenRequest, Recording, ReleaseScreenRequest,
        ReleaseScreenResponse, ScreenLease, ScreenRequest, StartRecordingRequest,
        StopRecordingRequest, recorder_server, sharing_server::Sharing,
    },
};
use tonic::{Request, Response};

use super::{Reply, Server, gate::holder_of};
use crate::session::ScreenId;

const HELP_PATIENCE: Duration = Duration::from_secs(600);
const LEASE_TERM: Duration = Duration::from_secs(60);

#[tonic::async_trait]
impl Sharing for Server {
    async fn ask_for_help(&self, request: Request<AskForHelpRequest>) -> Reply<AskForHelpResponse> {
        let AskForHelpRequest {
            reason,
            timeout,
            screen,
            observe,
            ..
        } = request.into_inner();
        check_remark("reason", &reason)?;
        if reason.trim().is_empty() {
            return Err(Error::invalid("`reason` is empty")
                .with_hint("say what the person should do")
                .into());
        }
        let patience = bounded_duration("timeout", timeout, HELP_PATIENCE, DAY)?;
        let (note, observation) = self
            .observe_during(
                screen,
                observe,
                self.custodian.ask_for_help(reason, screen, patience),
            )
            .await?;
        Ok(Response::new(AskForHelpResponse {
            note,
            observation: Some(observation),
        }))
    }

    async fn lease_screen(&self, request: Request<LeaseScreenRequest>) -> Reply<ScreenLease> {
        let (holder, request) = (holder_of(request.metadata()), request.into_inner());
        let ttl = bounded_term("ttl", request.ttl, LEASE_TERM)?;
        let patience = bounded_duration("timeout", request.timeout, Duration::ZERO, LONGEST_WAIT)?;
        let screen = self.screen(request.screen).await?;
        let lease = self
            .custodian
            .lease(request.screen, &holder, ttl, patience)
            .await?;
        // What others have queued already is done before the holder goes on.
        drop(screen.turn(self.custodian.programs()).await);
        Ok(Response::new(lease))
    }

    async fn release_screen(
        &self,
        request: Request<ReleaseScreenRequest>,
    ) -> Reply<ReleaseScreenResponse> {
        let ReleaseScreenRequest { screen, force, .. } = *request.get_ref();
        self.custodian.release(
            ScreenId::try_from(screen)?.number(),
            &holder_of(request.metadata()),
            force,
        )?;
        Ok(Response::new(ReleaseScreenResponse {}))
    }
}

#[tonic::async_trait]
impl recorder_server::Recorder for Server {
    async fn start_recording(&self, request: Request<StartRecordingRequest>) -> Reply<Recording> {
        Ok(Response::new(
            to_the_end(self.recorder.clone().start(request.into_inner())).await?,
        ))
    }

    async fn get_recording(&self, request: Request<ScreenRequest>) -> Reply<Recording> {
        Ok(Response::new(
            self.recorder.describe(request.get_ref().screen.try_into()?),
        ))
    }

    async fn stop_recording(&self, request: Request<StopRecordingRequest>) -> Reply<Recording> {
        Ok(Response::new(
            to_the_end(self.recorder.clone().stop(request.into_inner())).await?,
        ))
    }
}
