//! The handlers for batches and their record.

use deskbox_proto::v1::{
    ActRequest, ActResponse, ActionEvent, ActionResult, EventsRequest, actions_server::Actions,
    step::Action,
};
use futures::StreamExt;
use tonic::{Request, Response};

use super::{Replies, Reply, Server};

impl Server {
    pub(super) async fn reply(&self, action: Action) -> Reply<ActionResult> {
        Ok(Response::new(self.single(action).await?))
    }
}

#[tonic::async_trait]
impl Actions for Server {
    type EventsStream = Replies<ActionEvent>;

    async fn act(&self, request: Request<ActRequest>) -> Reply<ActResponse> {
        Ok(Response::new(self.batch(request.into_inner()).await?))
    }

    async fn events(&self, request: Request<EventsRequest>) -> Reply<Self::EventsStream> {
        let request = request.into_inner();
        Ok(Response::new(
            self.events
                .after(request.after, !request.no_follow)
                .map(Ok)
                .boxed(),
        ))
    }
}
