use deskbox_proto::{
    Error,
    v1::{
        ExecRequest, ExecResponse, ExecStreamRequest, ExecStreamResponse, Log, LogsRequest,
        processes_server::Processes,
    },
};
use futures::{StreamExt, stream::BoxStream};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use super::{Reply, Server};
use crate::{logs, process};

#[tonic::async_trait]
impl Processes for Server {
    type ExecStreamStream = BoxStream<'static, Result<ExecStreamResponse, Status>>;

    async fn exec(&self, request: Request<ExecRequest>) -> Reply<ExecResponse> {
        Ok(Response::new(
            process::run(&self.session, request.into_inner()).await?,
        ))
    }

    async fn exec_stream(
        &self,
        request: Request<Streaming<ExecStreamRequest>>,
    ) -> Reply<Self::ExecStreamStream> {
        let mut requests = request.into_inner();
        let first = requests.message().await?.unwrap_or_default();
        let start = first
            .start
            .ok_or_else(|| Error::invalid("the first message needs `start`"))?;
        let later =
            tokio_stream::StreamExt::map_while(requests, |request| Some(request.ok()?.stdin));
        let events = process::start(
            &self.session,
            start,
            futures::stream::iter([first.stdin]).chain(later),
        )?;
        let responses =
            ReceiverStream::new(events).map(|event| Ok(ExecStreamResponse { event: Some(event) }));
        Ok(Response::new(responses.boxed()))
    }

    async fn logs(&self, request: Request<LogsRequest>) -> Reply<Log> {
        Ok(Response::new(logs::read(&request.into_inner().name)?))
    }
}
