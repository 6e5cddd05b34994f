//! The handlers for screens, windows and the clipboard.

use std::{sync::Arc, time::Duration};

use deskbox_desktop::{Screen, Shot};
use deskbox_proto::{
    Error, Result,
    units::bounded_count,
    v1::{
        ActionResult, ChangeWindowRequest, ClickRequest, ClipboardContents, DragRequest,
        FramesRequest, GetClipboardRequest, HoldRequest, KeyRequest, LaunchRequest,
        ListWindowsResponse, MoveRequest, Point, ReleaseRequest, ResizeRequest, ScreenRequest,
        ScreenshotRequest, ScreenshotResponse, ScrollRequest, SetClipboardRequest, Size,
        TypeRequest, WaitRequest, WallpaperRequest, Window, clipboard_server::Clipboard,
        desktop_server::Desktop, step::Action, windows_server::Windows,
    },
};
use futures::StreamExt;
use tonic::{Request, Response};

use super::{Replies, Reply, Server};
use crate::desk::Desk;

impl Server {
    pub(super) async fn desk(&self, number: u32) -> Result<Arc<Desk>> {
        self.screens.get(number.try_into()?).await
    }

    pub(super) async fn screen(&self, number: u32) -> Result<Arc<Screen>> {
        Ok(self.desk(number).await?.screen.clone())
    }
}

#[tonic::async_trait]
impl Desktop for Server {
    type FramesStream = Replies<ScreenshotResponse>;

    async fn screenshot(&self, request: Request<ScreenshotRequest>) -> Reply<ScreenshotResponse> {
        Ok(Response::new(
            self.desk(request.get_ref().screen)
                .await?
                .screenshot(request.into_inner())
                .await?,
        ))
    }

    async fn frames(&self, request: Request<FramesRequest>) -> Reply<Self::FramesStream> {
        let request = request.into_inner();
        let shot = Shot::try_from(request.capture.unwrap_or_default())?;
        if shot.marks.is_some() {
            return Err(Error::invalid("frames take no marks").into());
        }
        let interval =
            Duration::from_secs(1) / bounded_count("max_rate", request.max_rate, 30, 120)?;
        let frames = self.screen(request.screen).await?.frames(shot, interval);
        Ok(Response::new(
            frames
                .map(|image| {
                    Ok(ScreenshotResponse {
                        image: Some(image?),
                        ..ScreenshotResponse::default()
                    })
                })
                .boxed(),
        ))
    }

    async fn pointer(&self, request: Request<ScreenRequest>) -> Reply<Point> {
        Ok(Response::new(
            self.screen(request.get_ref().screen)
                .await?
                .pointer()
                .await?,
        ))
    }

    async fn screen_size(&self, request: Request<ScreenRequest>) -> Reply<Size> {
        Ok(Response::new(
            self.screen(request.get_ref().screen).await?.size(),
        ))
    }

    async fn click(&self, request: Request<ClickRequest>) -> Reply<ActionResult> {
        self.reply(Action::Click(request.into_inner())).await
    }

    async fn r#move(&self, request: Request<MoveRequest>) -> Reply<ActionResult> {
        self.reply(Action::Move(request.into_inner())).await
    }

    async fn drag(&self, request: Request<DragRequest>) -> Reply<ActionResult> {
        self.reply(Action::Drag(request.into_inner())).await
    }

    async fn scroll(&self, request: Request<ScrollRequest>) -> Reply<ActionResult> {
        self.reply(Action::Scroll(request.into_inner())).await
    }

    async fn r#type(&self, request: Request<TypeRequest>) -> Reply<ActionResult> {
        self.reply_with_secrets(request, Action::Type).await
    }

    async fn key(&self, request: Request<KeyRequest>) -> Reply<ActionResult> {
        self.reply(Action::Key(request.into_inner())).await
    }

    async fn hold(&self, request: Request<HoldRequest>) -> Reply<ActionResult> {
        self.reply(Action::Hold(request.into_inner())).await
    }

    async fn release(&self, request: Request<ReleaseRequest>) -> Reply<ActionResult> {
        self.reply(Action::Release(request.into_inner())).await
    }

    async fn wait(&self, request: Request<WaitRequest>) -> Reply<ActionResult> {
        self.reply(Action::Wait(request.into_inner())).await
    }

    async fn resize(&self, request: Request<ResizeRequest>) -> Reply<ActionResult> {
        self.reply(Action::Resize(request.into_inner())).await
    }

    async fn wallpaper(&self, request: Request<WallpaperRequest>) -> Reply<ActionResult> {
        self.reply(Action::Wallpaper(request.into_inner())).await
    }
}

#[tonic::async_trait]
impl Windows for Server {
    async fn list_windows(&self, request: Request<ScreenRequest>) -> Reply<ListWindowsResponse> {
        let screen = self.screen(request.get_ref().screen).await?;
        screen.check_lists_windows()?;
        Ok(Response::new(ListWindowsResponse {
            windows: screen.windows().await?,
        }))
    }

    async fn active_window(&self, request: Request<ScreenRequest>) -> Reply<Window> {
        let active = self
            .list_windows(request)
            .await?
            .into_inner()
            .windows
            .into_iter()
            .find(|window| window.active);
        Ok(Response::new(active.ok_or_else(|| {
            Error::not_found("no window has the focus")
        })?))
    }

    async fn change_window(&self, request: Request<ChangeWindowRequest>) -> Reply<ActionResult> {
        self.reply(Action::ChangeWindow(request.into_inner())).await
    }

    async fn launch(&self, request: Request<LaunchRequest>) -> Reply<ActionResult> {
        self.reply(Action::Launch(request.into_inner())).await
    }
}

#[tonic::async_trait]
impl Clipboard for Server {
    async fn get_clipboard(
        &self,
        request: Request<GetClipboardRequest>,
    ) -> Reply<ClipboardContents> {
        Ok(Response::new(
            self.screen(request.get_ref().screen)
                .await?
                .clipboard(request.into_inner())
                .await?,
        ))
    }

    async fn set_clipboard(&self, request: Request<SetClipboardRequest>) -> Reply<ActionResult> {
        self.reply(Action::SetClipboard(request.into_inner())).await
    }
}
