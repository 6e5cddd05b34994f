//! The handlers for processes.

use std::time::Duration;

use deskbox_proto::{
    Error, Result,
    v1::{
        BoxRequest, ExecRequest, ExecResponse, ExecStreamRequest, ExecStreamResponse, KillRequest,
        ListProcessesResponse, Log, LogsRequest, ProcessInfo, SpawnRequest,
        processes_server::Processes,
    },
};
use futures::StreamExt;
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Streaming};

use super::{Replies, Reply, Server};
use crate::{control, custody::scripts, invocation::Invocation, logs, process};

impl Server {
    /// Marks a program as a script, and starts its screen. The first is left alone, so that a broken display can be looked into.
    async fn with_screen(&self, start: Option<ExecRequest>) -> Result<ExecRequest> {
        let mut request = start.ok_or_else(|| Error::invalid("`start` is missing"))?;
        request
            .env
            .insert(scripts::MARK.to_owned(), crate::session::state_folder());
        if request.screen != 0 {
            self.screen(request.screen).await?;
        }
        Ok(request)
    }
}

#[tonic::async_trait]
impl Processes for Server {
    type ExecStreamStream = Replies<ExecStreamResponse>;

    async fn exec(&self, request: Request<ExecRequest>) -> Reply<ExecResponse> {
        let request = self.with_screen(Some(request.into_inner())).await?;
        Ok(Response::new(process::run(&self.session, request).await?))
    }

    async fn exec_stream(
        &self,
        request: Request<Streaming<ExecStreamRequest>>,
    ) -> Reply<Self::ExecStreamStream> {
        let mut requests = request.into_inner();
        let first = requests.message().await?.unwrap_or_default();
        let start = self.with_screen(first.start).await?;
        let later = tokio_stream::StreamExt::map_while(requests, |request| {
            request
                .ok()
                .map(|request| (request.stdin, request.terminal))
        });
        let events = process::start(
            &self.session,
            start,
            first.terminal,
            futures::stream::iter([(first.stdin, None)]).chain(later),
        )?;
        Ok(Response::new(
            ReceiverStream::new(events)
                .map(|event| Ok(ExecStreamResponse { event: Some(event) }))
                .boxed(),
        ))
    }

    async fn spawn(&self, request: Request<SpawnRequest>) -> Reply<ProcessInfo> {
        let SpawnRequest { name, start, .. } = request.into_inner();
        let start = self.with_screen(start).await?;
        if !start.stdin.is_empty() {
            return Err(Error::invalid("a background process takes no input").into());
        }
        let spawn = control::Request::Spawn(name, Invocation::read(&start, Duration::ZERO)?);
        Ok(Response::new(control::ask_for_job(&spawn).await?.into()))
    }

    async fn list_processes(&self, _: Request<BoxRequest>) -> Reply<ListProcessesResponse> {
        Ok(Response::new(ListProcessesResponse {
            processes: process::table::list().await?,
        }))
    }

    async fn kill(&self, request: Request<KillRequest>) -> Reply<ProcessInfo> {
        Ok(Response::new(
            process::table::signal(request.get_ref()).await?,
        ))
    }

    async fn logs(&self, request: Request<LogsRequest>) -> Reply<Log> {
        Ok(Response::new(logs::read(&request.into_inner().name)?))
    }
}
