use std::time::{Duration, Instant};

use deskbox_desktop::Action;
use deskbox_proto::{
    Error,
    units::{LONGEST_WAIT, bounded_duration, show_duration, to_wire},
    v1::{
        ActionResult, ClickRequest, KeyRequest, MoveRequest, ScreenshotRequest, ScreenshotResponse,
        ScrollRequest, TypeRequest, WaitRequest, WaitResponse, desktop_server::Desktop,
    },
};
use tonic::{Request, Response};

use super::{Reply, Server};

const DEFAULT_STILL: Duration = Duration::from_millis(300);
const DEFAULT_WAIT: Duration = Duration::from_secs(10);

impl Server {
    async fn act(
        &self,
        request: Request<impl TryInto<Action, Error = Error>>,
    ) -> Reply<ActionResult> {
        let action = request.into_inner().try_into()?;
        Ok(Response::new(
            self.screen.get().await?.perform(action).await?,
        ))
    }
}

#[tonic::async_trait]
impl Desktop for Server {
    async fn screenshot(&self, _: Request<ScreenshotRequest>) -> Reply<ScreenshotResponse> {
        let image = self.screen.get().await?.screenshot().await?;
        Ok(Response::new(ScreenshotResponse { image: Some(image) }))
    }

    async fn click(&self, request: Request<ClickRequest>) -> Reply<ActionResult> {
        self.act(request).await
    }

    async fn r#move(&self, request: Request<MoveRequest>) -> Reply<ActionResult> {
        self.act(request).await
    }

    async fn scroll(&self, request: Request<ScrollRequest>) -> Reply<ActionResult> {
        self.act(request).await
    }

    async fn r#type(&self, request: Request<TypeRequest>) -> Reply<ActionResult> {
        self.act(request).await
    }

    async fn key(&self, request: Request<KeyRequest>) -> Reply<ActionResult> {
        self.act(request).await
    }

    async fn wait(&self, request: Request<WaitRequest>) -> Reply<WaitResponse> {
        let request = request.into_inner();
        let still = bounded_duration("still", request.still, DEFAULT_STILL, LONGEST_WAIT)?;
        let timeout = bounded_duration(
            "timeout",
            request.timeout,
            (DEFAULT_WAIT + still).min(LONGEST_WAIT),
            LONGEST_WAIT,
        )?;
        let started = Instant::now();
        if !self.screen.get().await?.still(still, timeout).await? {
            let (still, timeout) = (show_duration(still), show_duration(timeout));
            return Err(Error::timeout(format!(
                "the screen was not still for {still} within {timeout}"
            ))
            .into());
        }
        Ok(Response::new(WaitResponse {
            waited: Some(to_wire(started.elapsed())),
        }))
    }
}
