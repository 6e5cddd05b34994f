//! The handlers for traces.

mod export;
mod outcomes;
mod replay;
pub mod tap;

use deskbox_proto::{
    Result,
    v1::{
        ExportPart, ExportTraceRequest, ListTracesRequest, ListTracesResponse, PinTraceRequest,
        ReadTraceRequest, Removed, ReplayTraceRequest, ReplayedStep, TraceFrame, TraceFrameRequest,
        TraceInfo, TraceRequest, TraceStep, TraceVideoRequest, traces_server::Traces,
    },
};
use futures::{StreamExt, TryStreamExt};
use tonic::{Request, Response, Status};

use crate::{
    caller::Caller,
    services::{Replies, Reply, Services, reply},
};

impl Services {
    async fn trace_for(&self, caller: Caller, selector: &str) -> Result<TraceInfo> {
        let info = self.fleet.find_trace(selector).await?;
        if info.restricted {
            caller.check_is_admin("use the trace of a box that needs approval for reading")?;
        }
        Ok(info)
    }
}

#[tonic::async_trait]
impl Traces for Services {
    type ReadTraceStream = Replies<TraceStep>;
    type GetTraceVideoStream = Replies<ExportPart>;
    type ExportTraceStream = Replies<ExportPart>;
    type ReplayTraceStream = Replies<ReplayedStep>;

    async fn list_traces(&self, request: Request<ListTracesRequest>) -> Reply<ListTracesResponse> {
        reply(self.fleet.traces.list(request.into_inner()).await)
    }

    async fn read_trace(&self, request: Request<ReadTraceRequest>) -> Reply<Self::ReadTraceStream> {
        let (
            caller,
            ReadTraceRequest {
                trace,
                after,
                follow,
            },
        ) = (Caller::of(&request), request.into_inner());
        let steps = self
            .fleet
            .read_trace(self.trace_for(caller.clone(), &trace).await?.id, follow)
            .await?;
        let steps = steps
            .map_ok(|recorded| recorded.step)
            .try_filter(move |step| std::future::ready(step.number > after));
        Ok(Response::new(
            caller.bound_stream(
                steps
                    .map_err(Status::from)
                    .take_until(self.stopping.clone().cancelled_owned()),
            ),
        ))
    }

    async fn get_trace_frame(&self, request: Request<TraceFrameRequest>) -> Reply<TraceFrame> {
        let info = self
            .trace_for(Caller::of(&request), &request.get_ref().trace)
            .await?;
        reply(
            self.fleet
                .traces
                .frame(&info.id, &request.get_ref().frame)
                .await,
        )
    }

    async fn get_trace_video(
        &self,
        request: Request<TraceVideoRequest>,
    ) -> Reply<Self::GetTraceVideoStream> {
        let info = self
            .trace_for(Caller::of(&request), &request.get_ref().trace)
            .await?;
        let chunks = self
            .fleet
            .traces
            .video(&info.id, &request.get_ref().video)
            .await?;
        Ok(Response::new(
            chunks.map(|data| Ok(ExportPart { data: data? })).boxed(),
        ))
    }

    async fn export_trace(
        &self,
        request: Request<ExportTraceRequest>,
    ) -> Reply<Self::ExportTraceStream> {
        let info = self
            .trace_for(Caller::of(&request), &request.get_ref().trace)
            .await?;
        let parts = export::parts(self.fleet.clone(), info, request.get_ref().format()).await?;
        Ok(Response::new(
            parts
                .map(|part| Ok(ExportPart { data: part?.into() }))
                .boxed(),
        ))
    }

    async fn pin_trace(&self, request: Request<PinTraceRequest>) -> Reply<TraceInfo> {
        let info = self
            .trace_for(Caller::of(&request), &request.get_ref().trace)
            .await?;
        reply(
            self.fleet
                .traces
                .pin(info.id, !request.get_ref().unpin)
                .await,
        )
    }

    async fn remove_trace(&self, request: Request<TraceRequest>) -> Reply<Removed> {
        let info = self
            .trace_for(Caller::of(&request), &request.get_ref().trace)
            .await?;
        reply(self.fleet.traces.remove(info.id).await.map(|()| Removed {}))
    }

    async fn replay_trace(
        &self,
        request: Request<ReplayTraceRequest>,
    ) -> Reply<Self::ReplayTraceStream> {
        let caller = Caller::of(&request);
        let info = self
            .trace_for(caller.clone(), &request.get_ref().trace)
            .await?;
        let api = self
            .api
            .get()
            .expect("it serves this very call")
            .clone()
            .with_extension(caller);
        Ok(Response::new(
            replay::start(self.fleet.clone(), api, info, request.into_inner())
                .map_err(Status::from)
                .boxed(),
        ))
    }
}
