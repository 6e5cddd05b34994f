//! The handlers for the box as a whole.

use std::{path::Path, time::Duration};

use deskbox_proto::{
    Error,
    boot::stretched,
    v1::{
        BoxRequest, ConfinementResponse, QuitBrowserResponse, ReadyResponse, agent_server::Agent,
    },
};
use tonic::{Request, Response};

use super::{Reply, Server};
use crate::{
    control, limits,
    session::{NO_SANDBOX_MARKER, ScreenId},
};

pub const NO_SANDBOX: &str =
    "Chromium runs without its own sandbox, because the box may not make user namespaces";
const QUIT_DEADLINE: Duration = Duration::from_secs(20);

#[tonic::async_trait]
impl Agent for Server {
    async fn ready(&self, _: Request<BoxRequest>) -> Reply<ReadyResponse> {
        for screen in ScreenId::first(self.session.boot.screens) {
            self.screens.painted(screen).await?;
        }
        let browser = &self.session.description.browser.command[0];
        let warning = match self.session.has_program(browser) {
            true => Path::new(NO_SANDBOX_MARKER)
                .exists()
                .then(|| NO_SANDBOX.to_owned()),
            false => Some(format!(
                "it has no browser, because the image lacks {browser}"
            )),
        };
        Ok(Response::new(ReadyResponse {
            agent_version: deskbox_proto::VERSION.to_owned(),
            warnings: warning.into_iter().collect(),
        }))
    }

    async fn confinement(&self, _: Request<BoxRequest>) -> Reply<ConfinementResponse> {
        Ok(Response::new(limits::confinement(self.session.boot).await))
    }

    async fn quit_browser(&self, _: Request<BoxRequest>) -> Reply<QuitBrowserResponse> {
        let screen = ScreenId::default();
        let quit = async {
            // A signal would end it before it has written its cookies.
            if let Ok(browser) = self.screens.get(screen).await?.browser.expected().await {
                let _ = browser
                    .call_without_deadline("Browser.close", serde_json::json!({}))
                    .await;
            }
            control::ask(&control::Request::AwaitBrowserEnd(screen)).await
        };
        let quit = tokio::time::timeout(stretched(QUIT_DEADLINE), quit).await;
        quit.map_err(|_| Error::timeout("the browser did not close in time"))??;
        Ok(Response::new(QuitBrowserResponse {}))
    }
}
