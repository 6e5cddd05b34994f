//! The handlers for boxes, images and the server itself.

use std::sync::Arc;

use deskbox_fleet::{Call, Fleet};
use deskbox_proto::{
    Error, Result, catalog,
    transport::{REQUEST_ID, Transport},
    v1::{
        AttachBoxRequest, BoxEvent, BoxInfo, BoxRequest, BuildImageRequest, BuildProgress,
        CreateBoxRequest, DoctorRequest, DoctorResponse, ExportImageRequest, ExportImageResponse,
        HealthRequest, HealthResponse, ListAppsRequest, ListAppsResponse, ListBoxesRequest,
        ListBoxesResponse, ListImagesRequest, ListImagesResponse, Log, PruneBoxesRequest,
        RemoveBoxRequest, RemoveBoxResponse, RemoveImageRequest, RemoveImageResponse,
        ShutdownRequest, ShutdownResponse, TouchBoxRequest, fleet_server, server_server,
    },
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::{caller::Caller, exposure::Exposures, notices::Notices, tickets::Tickets};

pub type Reply<T> = Result<Response<T>, Status>;
pub type Replies<T> = BoxStream<'static, Result<T, Status>>;

const PROGRESS_BACKLOG: usize = 16;

pub struct Services {
    pub fleet: Arc<Fleet>,
    pub stopping: CancellationToken,
    pub exposures: Exposures,
    pub tickets: Tickets,
    pub notices: Arc<Notices>,
    /// The whole API, for a handler that calls it as its own caller would.
    pub api: std::sync::OnceLock<Transport>,
}

pub fn reply<T>(outcome: Result<T>) -> Reply<T> {
    Ok(Response::new(outcome?))
}

impl Services {
    fn box_of(&self, request: &Request<BoxRequest>) -> Result<String> {
        Caller::of(request).select(&self.fleet, &request.get_ref().r#box)
    }

    fn allowed(&self, request: Request<CreateBoxRequest>) -> Result<CreateBoxRequest> {
        let (caller, request) = (Caller::of(&request), request.into_inner());
        let whole = self.fleet.with_checkpoint(request.clone())?;
        caller
            .check_may_ask_for(whole.spec.as_ref(), whole.placement.as_ref())
            .map(|()| request)
    }

    /// Runs one of the server's own operations on a box, and adds it to that box's trace.
    pub async fn traced<Answer>(
        &self,
        name: &str,
        selector: &str,
        request: &Request<impl Message>,
        work: impl Future<Output = Result<Answer>>,
    ) -> Reply<Answer> {
        let operation = catalog::find(name).expect("it is declared");
        let call = Call::begin(
            operation,
            Caller::of(request).token_name(),
            request.get_ref().encode_to_vec().into(),
        );
        let outcome = work.await;
        self.fleet
            .trace(selector, call.ended(outcome.as_ref().err().cloned()));
        reply(outcome)
    }
}

pub fn request_id_of<T>(request: &Request<T>) -> String {
    let id = request.metadata().get(REQUEST_ID.as_str());
    id.map(|id| String::from_utf8_lossy(id.as_encoded_bytes()).into_owned())
        .unwrap_or_default()
}

#[tonic::async_trait]
impl fleet_server::Fleet for Services {
    type BuildImageStream = ReceiverStream<Result<BuildProgress, Status>>;
    type ExportImageStream = Replies<ExportImageResponse>;
    type WatchBoxesStream = Replies<BoxEvent>;

    async fn create_box(&self, request: Request<CreateBoxRequest>) -> Reply<BoxInfo> {
        let (id, caller) = (request_id_of(&request), Caller::of(&request));
        let info = self.fleet.create(self.allowed(request)?, &id).await?;
        reply(Ok(self.tickets.with_view_url(&caller, info).await))
    }

    async fn attach_box(&self, request: Request<AttachBoxRequest>) -> Reply<BoxInfo> {
        let caller = Caller::of(&request);
        caller.check_may_reach_out("attach a desktop")?;
        let info = self.fleet.attach(request.into_inner()).await?;
        reply(Ok(self.tickets.with_view_url(&caller, info).await))
    }

    async fn plan_box(&self, request: Request<CreateBoxRequest>) -> Reply<CreateBoxRequest> {
        reply(self.fleet.plan(self.allowed(request)?).await)
    }

    async fn list_boxes(&self, request: Request<ListBoxesRequest>) -> Reply<ListBoxesResponse> {
        let (caller, mut boxes) = (Caller::of(&request), self.fleet.list(request.get_ref()));
        boxes.retain(|info| caller.only_box().is_none_or(|id| id == info.id));
        Ok(Response::new(ListBoxesResponse { boxes }))
    }

    async fn watch_boxes(
        &self,
        request: Request<ListBoxesRequest>,
    ) -> Reply<Self::WatchBoxesStream> {
        let caller = Caller::of(&request);
        let only = caller.only_box().map(str::to_owned);
        let attendance = (request.get_ref().attend && caller.is_admin()).then(|| {
            let filter = request.get_ref();
            (
                self.notices.attend(filter.clone()),
                crate::relay::attend(self.fleet.clone(), filter.clone()),
            )
        });
        let is_visible = move |event: &BoxEvent| {
            let _for_as_long_as_the_stream = &attendance;
            std::future::ready(
                only.iter()
                    .zip(&event.r#box)
                    .all(|(id, info)| *id == info.id),
            )
        };
        let events = self
            .fleet
            .watch(request.into_inner())
            .try_filter(is_visible)
            .take_until(self.stopping.clone().cancelled_owned());
        let farewell = stream::iter([Err(
            Error::unavailable("the server has stopped").with_retry(true)
        )]);
        Ok(Response::new(caller.bound_stream(
            events.chain(farewell).map_err(Status::from),
        )))
    }

    async fn get_box(&self, request: Request<BoxRequest>) -> Reply<BoxInfo> {
        let info = self.fleet.get(&self.box_of(&request)?)?;
        reply(Ok(self
            .tickets
            .with_view_url(&Caller::of(&request), info)
            .await))
    }

    async fn remove_box(&self, request: Request<RemoveBoxRequest>) -> Reply<RemoveBoxResponse> {
        let RemoveBoxRequest { r#box, force } = request.into_inner();
        reply(
            self.fleet
                .remove(&r#box, force)
                .await
                .map(|id| RemoveBoxResponse { id }),
        )
    }

    async fn pause_box(&self, request: Request<BoxRequest>) -> Reply<BoxInfo> {
        let id = self.box_of(&request)?;
        self.traced("pause_box", &id, &request, self.fleet.pause(&id))
            .await
    }

    async fn stop_box(&self, request: Request<BoxRequest>) -> Reply<BoxInfo> {
        let id = self.box_of(&request)?;
        self.traced("stop_box", &id, &request, self.fleet.stop(&id))
            .await
    }

    async fn resume_box(&self, request: Request<BoxRequest>) -> Reply<BoxInfo> {
        let id = self.box_of(&request)?;
        self.traced("resume_box", &id, &request, self.fleet.resume(&id))
            .await
    }

    async fn touch_box(&self, request: Request<TouchBoxRequest>) -> Reply<BoxInfo> {
        let (caller, mut request) = (Caller::of(&request), request.into_inner());
        if request.ttl.or(request.idle).is_some() || !request.labels.is_empty() {
            caller.check_sees_all()?;
        }
        request.r#box = caller.select(&self.fleet, &request.r#box)?;
        reply(self.fleet.touch(request).await)
    }

    async fn prune_boxes(&self, request: Request<PruneBoxesRequest>) -> Reply<ListBoxesResponse> {
        reply(
            self.fleet
                .prune(request.into_inner())
                .await
                .map(|boxes| ListBoxesResponse { boxes }),
        )
    }

    async fn check_box(&self, request: Request<BoxRequest>) -> Reply<DoctorResponse> {
        reply(
            self.fleet
                .check_box(&self.box_of(&request)?)
                .await
                .map(|checks| DoctorResponse { checks }),
        )
    }

    async fn get_console(&self, request: Request<BoxRequest>) -> Reply<Log> {
        reply(self.fleet.console(&self.box_of(&request)?).await)
    }

    async fn build_image(
        &self,
        request: Request<BuildImageRequest>,
    ) -> Reply<Self::BuildImageStream> {
        let (caller, request) = (Caller::of(&request), request.into_inner());
        caller.check_may_ask_for(request.spec.as_ref(), request.placement.as_ref())?;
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
            let built = fleet.prepare(request, &report).await;
            let last = built.map(|image| BuildProgress {
                step: "Done".to_owned(),
                fraction: 1.0,
                image,
            });
            let _ = sender.send(last.map_err(Into::into)).await;
        });
        Ok(Response::new(ReceiverStream::new(receiver)))
    }

    async fn export_image(
        &self,
        request: Request<ExportImageRequest>,
    ) -> Reply<Self::ExportImageStream> {
        Caller::of(&request).check_may_ask_for(request.get_ref().spec.as_ref(), None)?;
        let chunks = self.fleet.export_image(request.into_inner()).await?;
        Ok(Response::new(
            chunks
                .map(|archive| Ok(ExportImageResponse { archive: archive? }))
                .boxed(),
        ))
    }

    async fn list_apps(&self, _: Request<ListAppsRequest>) -> Reply<ListAppsResponse> {
        Ok(Response::new(ListAppsResponse {
            apps: self.fleet.apps(),
        }))
    }

    async fn list_images(&self, _: Request<ListImagesRequest>) -> Reply<ListImagesResponse> {
        Ok(Response::new(ListImagesResponse {
            images: self.fleet.images().await,
        }))
    }

    async fn remove_image(
        &self,
        request: Request<RemoveImageRequest>,
    ) -> Reply<RemoveImageResponse> {
        reply(
            self.fleet
                .remove_image(&request.get_ref().image)
                .await
                .map(|()| RemoveImageResponse {}),
        )
    }
}

#[tonic::async_trait]
impl server_server::Server for Services {
    async fn health(&self, _: Request<HealthRequest>) -> Reply<HealthResponse> {
        Ok(Response::new(HealthResponse::ok()))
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
