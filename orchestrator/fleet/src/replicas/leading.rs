//! What the leader does for the other replicas.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    units::lifetime,
    v1::{
        Applied, BoxChange, NoteSecretRequest, Removed, TraceCallRequest, Update, UseBoxRequest,
        replicas_server::Replicas,
    },
};
use futures::{StreamExt, stream::BoxStream};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Status, Streaming};

use crate::{Call, Fleet, registry::news_of, store::decode};

pub struct Leading(pub Arc<Fleet>);

type Done = Result<Response<Removed>, Status>;

impl Leading {
    async fn done(&self) -> Done {
        self.0.registry.feed.applied().await;
        Ok(Response::new(Removed {}))
    }
}

#[tonic::async_trait]
impl Replicas for Leading {
    type FollowStream = BoxStream<'static, Result<Update, Status>>;

    async fn follow(
        &self,
        request: Request<Streaming<Applied>>,
    ) -> Result<Response<Self::FollowStream>, Status> {
        let (fleet, mut reports) = (&self.0, request.into_inner());
        fleet.until_leading().await;
        let (updates, applied) = fleet.registry.feed.join(|| {
            let boxes = fleet
                .registry
                .entries()
                .into_iter()
                .map(|entry| news_of(BoxChange::Existing, &entry, ""));
            boxes.chain(fleet.tokens.news()).collect()
        });
        tokio::spawn(async move {
            while let Ok(Some(Applied { number })) = reports.message().await {
                applied.send_replace(number);
            }
        });
        Ok(Response::new(
            UnboundedReceiverStream::new(updates).map(Ok).boxed(),
        ))
    }

    async fn use_box(&self, request: Request<UseBoxRequest>) -> Done {
        let (visit, time) = (
            self.0.visit(&request.get_ref().r#box).await?,
            lifetime(request.get_ref().time),
        );
        tokio::spawn(async move {
            (
                tokio::time::sleep(time.unwrap_or(Duration::ZERO)).await,
                visit,
            )
                .0
        });
        self.done().await
    }

    async fn note_secret(&self, request: Request<NoteSecretRequest>) -> Done {
        let NoteSecretRequest { r#box, sealed } = request.into_inner();
        self.0.note_secret(&r#box, decode(&sealed)?).await?;
        self.done().await
    }

    async fn trace_call(&self, request: Request<TraceCallRequest>) -> Done {
        let TraceCallRequest { r#box, call } = request.into_inner();
        if let Some(call) = call.and_then(Call::of) {
            self.0.trace(&r#box, call);
        }
        Ok(Response::new(Removed {}))
    }
}
