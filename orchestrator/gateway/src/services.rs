//! The operations that the orchestrator answers itself.

use std::sync::Arc;

use deskbox_fleet::Fleet;
use deskbox_proto::v1::{
    BoxInfo, BoxRequest, BuildImageRequest, BuildProgress, CreateBoxRequest, DoctorRequest,
    DoctorResponse, HealthRequest, HealthResponse, ListAppsRequest, ListAppsResponse,
    ListBoxesRequest, ListBoxesResponse, ListImagesRequest, ListImagesResponse, Log,
    RemoveBoxResponse, RemoveImageRequest, RemoveImageResponse, ShutdownRequest, ShutdownResponse,
    fleet_server, server_server,
};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

pub type Reply<T> = Result<Response<T>, Status>;

const PROGRESS_BACKLOG: usize = 16;

pub struct Services {
    pub fleet: Arc<Fleet>,
    pub stopping: CancellationToken,
}

#[tonic::async_trait]
impl fleet_server::Fleet for Services {
    type BuildImageStream = ReceiverStream<Result<BuildProgress, Status>>;

    async fn create_box(&self, request: Request<CreateBoxRequest>) -> Reply<BoxInfo> {
        Ok(Response::new(
            self.fleet.create(request.into_inner()).await?,
        ))
    }

    async fn list_boxes(&self, _: Request<ListBoxesRequest>) -> Reply<ListBoxesResponse> {
        Ok(Response::new(ListBoxesResponse {
            boxes: self.fleet.list(),
        }))
    }

    async fn get_box(&self, request: Request<BoxRequest>) -> Reply<BoxInfo> {
        Ok(Response::new(self.fleet.get(&request.get_ref().r#box)?))
    }

    async fn remove_box(&self, request: Request<BoxRequest>) -> Reply<RemoveBoxResponse> {
        Ok(Response::new(RemoveBoxResponse {
            id: self.fleet.remove(&request.get_ref().r#box).await?,
        }))
    }

    async fn get_console(&self, request: Request<BoxRequest>) -> Reply<Log> {
        Ok(Response::new(
            self.fleet.console(&request.get_ref().r#box).await?,
        ))
    }

    async fn build_image(
        &self,
        request: Request<BuildImageRequest>,
    ) -> Reply<Self::BuildImageStream> {
        let BuildImageRequest {
            spec,
            runtime,
            refresh,
        } = request.into_inner();
        let (sender, receiver) = mpsc::channel(PROGRESS_BACKLOG);
        let fleet = self.fleet.clone();
        // The build goes on if the caller leaves, and never waits for a slow one.
        tokio::spawn(async move {
            let steps = sender.clone();
            let report = move |step: &str, fraction| {
                let _ = steps.try_send(Ok(BuildProgress {
                    step: step.to_owned(),
                    fraction,
                    image: String::new(),
                }));
            };
            let built = fleet
                .prepare(&runtime, spec.unwrap_or_default(), refresh, &report)
                .await;
            let last = built.map(|image| BuildProgress {
                step: "Done".to_owned(),
                fraction: 1.0,
                image,
            });
            let _ = sender.send(last.map_err(Into::into)).await;
        });
        Ok(Response::new(ReceiverStream::new(receiver)))
    }

    async fn list_apps(&self, _: Request<ListAppsRequest>) -> Reply<ListAppsResponse> {
        Ok(Response::new(ListAppsResponse {
            apps: self.fleet.apps(),
        }))
    }

    async fn list_images(&self, _: Request<ListImagesRequest>) -> Reply<ListImagesResponse> {
        Ok(Response::new(ListImagesResponse {
            images: self.fleet.images().list(),
        }))
    }

    async fn remove_image(
        &self,
        request: Request<RemoveImageRequest>,
    ) -> Reply<RemoveImageResponse> {
        self.fleet.images().remove(&request.get_ref().image).await?;
        Ok(Response::new(RemoveImageResponse {}))
    }
}

#[tonic::async_trait]
impl server_server::Server for Services {
    async fn health(&self, _: Request<HealthRequest>) -> Reply<HealthResponse> {
        Ok(Response::new(HealthResponse {
            status: "ok".to_owned(),
            version: deskbox_proto::VERSION.to_owned(),
        }))
    }

    async fn doctor(&self, _: Request<DoctorRequest>) -> Reply<DoctorResponse> {
        Ok(Response::new(DoctorResponse {
            checks: self.fleet.check().await,
        }))
    }

    async fn shutdown(&self, _: Request<ShutdownRequest>) -> Reply<ShutdownResponse> {
        self.stopping.cancel();
        Ok(Response::new(ShutdownResponse {}))
    }
}
