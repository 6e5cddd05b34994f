//! The handlers for elements.

use deskbox_proto::v1::{
    ActionResult, AttachRequest, ElementList, ElementRequest, FillRequest, FindRequest,
    InvokeRequest, OptionsRequest, ReadRequest, ReadResponse, SelectRequest, SnapshotRequest,
    SnapshotResponse, elements_server::Elements, step::Action,
};
use tonic::{Request, Response};

use super::{Reply, Server};

#[tonic::async_trait]
impl Elements for Server {
    async fn snapshot(&self, request: Request<SnapshotRequest>) -> Reply<SnapshotResponse> {
        let request = request.get_ref();
        Ok(Response::new(
            self.desk(request.screen).await?.snapshot(request).await?,
        ))
    }

    async fn find(&self, request: Request<FindRequest>) -> Reply<ElementList> {
        let request = request.get_ref();
        Ok(Response::new(
            self.desk(request.screen).await?.find(request).await?,
        ))
    }

    async fn read(&self, request: Request<ReadRequest>) -> Reply<ReadResponse> {
        let request = request.get_ref();
        Ok(Response::new(
            self.desk(request.screen).await?.read(request).await?,
        ))
    }

    async fn options(&self, request: Request<OptionsRequest>) -> Reply<ElementList> {
        let request = request.get_ref();
        Ok(Response::new(
            self.desk(request.screen).await?.options(request).await?,
        ))
    }

    async fn fill(&self, request: Request<FillRequest>) -> Reply<ActionResult> {
        self.reply_with_secrets(request, Action::Fill).await
    }

    async fn check(&self, request: Request<ElementRequest>) -> Reply<ActionResult> {
        self.reply(Action::Check(request.into_inner())).await
    }

    async fn uncheck(&self, request: Request<ElementRequest>) -> Reply<ActionResult> {
        self.reply(Action::Uncheck(request.into_inner())).await
    }

    async fn focus(&self, request: Request<ElementRequest>) -> Reply<ActionResult> {
        self.reply(Action::Focus(request.into_inner())).await
    }

    async fn highlight(&self, request: Request<ElementRequest>) -> Reply<ActionResult> {
        self.reply(Action::Highlight(request.into_inner())).await
    }

    async fn invoke(&self, request: Request<InvokeRequest>) -> Reply<ActionResult> {
        self.reply(Action::Invoke(request.into_inner())).await
    }

    async fn select(&self, request: Request<SelectRequest>) -> Reply<ActionResult> {
        self.reply(Action::Select(request.into_inner())).await
    }

    async fn deselect(&self, request: Request<SelectRequest>) -> Reply<ActionResult> {
        self.reply(Action::Deselect(request.into_inner())).await
    }

    async fn attach(&self, request: Request<AttachRequest>) -> Reply<ActionResult> {
        self.reply(Action::Attach(request.into_inner())).await
    }
}
