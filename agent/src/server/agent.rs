//! The handlers for the box as a whole.

use std::time::Duration;

use deskbox_proto::{
    Error,
    boot::stretched,
    v1::{
        BoxRequest, ConfinementResponse, Feature, QuitBrowserResponse, ReadyResponse,
        agent_server::Agent,
    },
};
use tonic::{Request, Response};

use super::{Reply, Server};
use crate::{
    control, limits,
    session::{ScreenId, no_sandbox_marker},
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
        let screen = self.screens.get(ScreenId::default()).await?.screen.clone();
        let (parts, browser) = (screen.parts(), &self.session.description.browser.command[0]);
        let owner = self.session.boot.attached.as_ref();
        let has_browser = owner.is_none() && self.session.has_program(browser);
        let mut features = parts.extras.clone();
        features.extend(
            [
                (Feature::Input, parts.input.is_ok()),
                (Feature::Clipboard, parts.clipboard.is_ok()),
                (Feature::Windows, parts.windows.is_ok()),
                (Feature::Browser, has_browser),
                (Feature::Commands, owner.is_none_or(|owner| owner.commands)),
                (Feature::Files, owner.is_none_or(|owner| owner.files)),
                (Feature::Screens, owner.is_none()),
            ]
            .into_iter()
            .filter_map(|(feature, has)| has.then_some(feature)),
        );
        features.sort();
        let lacks = [&parts.input, &parts.windows, &parts.clipboard]
            .into_iter()
            .filter_map(|part| Some(part.as_ref().err()?.message.clone()));
        let of_browser = match owner {
            Some(_) => None,
            None if has_browser => no_sandbox_marker().exists().then(|| NO_SANDBOX.to_owned()),
            None => Some(format!(
                "it has no browser, because the image lacks {browser}"
            )),
        };
        Ok(Response::new(ReadyResponse {
            agent_version: deskbox_proto::VERSION.to_owned(),
            warnings: lacks
                .chain(of_browser)
                .chain(crate::pod::warning())
                .chain(crate::doorman::warnings(self.session.boot))
                .collect(),
            features: features.into_iter().map(i32::from).collect(),
            size: Some(screen.size()),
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
