//! The handlers for batches and their record.

use deskbox_proto::{
    transport::SECRETS,
    v1::{
        ActRequest, ActResponse, ActionEvent, ActionResult, EventsRequest, LentSecrets,
        actions_server::Actions, step::Action,
    },
};
use futures::StreamExt;
use prost::Message;
use tonic::{Request, Response};

use super::{Replies, Reply, Server};

fn secrets_of<T>(request: &Request<T>) -> LentSecrets {
    let sent = request.metadata().get_bin(SECRETS);
    sent.and_then(|sent| LentSecrets::decode(sent.to_bytes().ok()?).ok())
        .unwrap_or_default()
}

impl Server {
    pub(super) async fn reply(&self, action: Action) -> Reply<ActionResult> {
        Ok(Response::new(
            self.single(action, &LentSecrets::default()).await?,
        ))
    }

    /// The same for an action that can name a secret.
    pub(super) async fn reply_with_secrets<T>(
        &self,
        request: Request<T>,
        action: fn(T) -> Action,
    ) -> Reply<ActionResult> {
        let secrets = secrets_of(&request);
        Ok(Response::new(
            self.single(action(request.into_inner()), &secrets).await?,
        ))
    }
}

#[tonic::async_trait]
impl Actions for Server {
    type EventsStream = Replies<ActionEvent>;

    async fn act(&self, request: Request<ActRequest>) -> Reply<ActResponse> {
        let secrets = secrets_of(&request);
        Ok(Response::new(
            self.batch(request.into_inner(), &secrets).await?,
        ))
    }

    async fn events(&self, request: Request<EventsRequest>) -> Reply<Self::EventsStream> {
        let request = request.into_inner();
        let skipped = if request.last == 0 {
            0
        } else {
            self.events.before_last(request.last)
        };
        Ok(Response::new(
            self.events
                .after(request.after.max(skipped), !request.no_follow)
                .map(Ok)
                .boxed(),
        ))
    }
}
