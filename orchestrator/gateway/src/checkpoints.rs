//! The handlers for checkpoints, forks and resets.

use deskbox_proto::{
    Error,
    archive::ChunkReader,
    v1::{
        BoxInfo, CheckpointInfo, ExportPart, ForkBoxRequest, ImportCheckpointRequest,
        ListBoxesResponse, ListCheckpointsRequest, ListCheckpointsResponse, NameRequest, Removed,
        ResetBoxRequest, SaveCheckpointRequest, checkpoints_server::Checkpoints,
    },
};
use futures::StreamExt;
use tonic::{Request, Response, Streaming};

use crate::{
    caller::Caller,
    services::{Replies, Reply, Services, reply, request_id_of},
};

#[tonic::async_trait]
impl Checkpoints for Services {
    type ExportCheckpointStream = Replies<ExportPart>;

    async fn save_checkpoint(
        &self,
        request: Request<SaveCheckpointRequest>,
    ) -> Reply<CheckpointInfo> {
        let SaveCheckpointRequest { r#box, name } = request.get_ref();
        self.traced(
            "save_checkpoint",
            r#box,
            &request,
            self.fleet.save_checkpoint(r#box, name.clone()),
        )
        .await
    }

    async fn fork_box(&self, request: Request<ForkBoxRequest>) -> Reply<ListBoxesResponse> {
        let source = self.fleet.get(&request.get_ref().r#box)?;
        Caller::of(&request).check_may_ask_for(source.spec.as_ref(), source.placement.as_ref())?;
        let fork = async {
            Ok(ListBoxesResponse {
                boxes: self
                    .fleet
                    .fork(request.get_ref().clone(), request_id_of(&request))
                    .await?,
            })
        };
        self.traced("fork_box", &source.id, &request, fork).await
    }

    async fn reset_box(&self, request: Request<ResetBoxRequest>) -> Reply<BoxInfo> {
        let (caller, ResetBoxRequest { r#box, checkpoint }) =
            (Caller::of(&request), request.get_ref());
        if !checkpoint.is_empty() {
            caller
                .check_sees_all()
                .map_err(|error| error.within("cannot choose a checkpoint"))?;
        }
        let id = caller.select(&self.fleet, r#box)?;
        self.traced(
            "reset_box",
            &id,
            &request,
            self.fleet.reset(&id, checkpoint.clone()),
        )
        .await
    }

    async fn list_checkpoints(
        &self,
        _: Request<ListCheckpointsRequest>,
    ) -> Reply<ListCheckpointsResponse> {
        Ok(Response::new(ListCheckpointsResponse {
            checkpoints: self.fleet.checkpoints(),
        }))
    }

    async fn remove_checkpoint(&self, request: Request<NameRequest>) -> Reply<Removed> {
        reply(
            self.fleet
                .remove_checkpoint(&request.get_ref().name)
                .await
                .map(|()| Removed {}),
        )
    }

    async fn export_checkpoint(
        &self,
        request: Request<NameRequest>,
    ) -> Reply<Self::ExportCheckpointStream> {
        let chunks = self
            .fleet
            .export_checkpoint(&request.get_ref().name)
            .await?;
        Ok(Response::new(
            chunks.map(|data| Ok(ExportPart { data: data? })).boxed(),
        ))
    }

    async fn import_checkpoint(
        &self,
        request: Request<Streaming<ImportCheckpointRequest>>,
    ) -> Reply<CheckpointInfo> {
        let mut parts = request.into_inner();
        let mut part = parts
            .message()
            .await
            .map_err(Error::from)?
            .unwrap_or_default();
        let (name, (chunks, reader)) = (std::mem::take(&mut part.name), ChunkReader::new());
        // Without an end, the reader takes the archive for cut off.
        let feed = async move {
            while chunks.send(Some(part.data)).await.is_ok() && !part.end {
                part = parts.message().await.ok()??;
            }
            chunks.send(None).await.ok()
        };
        reply(tokio::join!(self.fleet.import_checkpoint(name, reader), feed).0)
    }
}
