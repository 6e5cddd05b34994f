//! The handlers for checkpoints that keep no memory.

use deskbox_proto::{
    Context, Result, archive,
    v1::{
        BoxRequest, BrowserNotes, ExportPart, Removed, RestoredBrowsers, keeping_server::Keeping,
    },
};
use futures::{StreamExt, stream};
use tonic::{Request, Response};

use super::{Replies, Reply, Server};
use crate::{pod, process::family::Stillness};

impl Server {
    async fn restore_browser(&self, screen: u32, session: &str) -> Result<Vec<String>> {
        let session = serde_json::from_str(session).context("its notes are damaged")?;
        let problems = self.browser(screen).await?.resume_session(session).await?;
        // The tabs are no news to the box's first caller.
        let desk = self.desk(screen).await?;
        desk.screen
            .still(super::steps::PRESENTED, super::steps::PRESENT_PATIENCE)
            .await?;
        desk.browser.running().map(|browser| browser.take_notices());
        Ok(problems)
    }
}

#[tonic::async_trait]
impl Keeping for Server {
    type HoldStillStream = Replies<Removed>;
    type PackChangesStream = Replies<ExportPart>;

    async fn note_browsers(&self, _: Request<BoxRequest>) -> Reply<BrowserNotes> {
        let (started, mut notes) = (
            self.screens.started.borrow().clone(),
            BrowserNotes::default(),
        );
        for screen in started {
            let desk = self.desk(screen).await?;
            if let Ok(browser) = desk.browser.expected().await {
                let session = browser.session(&desk.screen.windows().await?).await?;
                notes
                    .screens
                    .insert(screen, serde_json::json!(session).to_string());
            }
        }
        Ok(Response::new(notes))
    }

    async fn restore_browsers(&self, request: Request<BrowserNotes>) -> Reply<RestoredBrowsers> {
        let mut warnings = Vec::new();
        for (screen, session) in &request.get_ref().screens {
            let restored = self.restore_browser(*screen, session).await;
            warnings.extend(restored.unwrap_or_else(|error| {
                vec![format!("the browser has not come back: {}", error.message)]
            }));
        }
        Ok(Response::new(RestoredBrowsers { warnings }))
    }

    async fn hold_still(&self, _: Request<BoxRequest>) -> Reply<Self::HoldStillStream> {
        let stillness = Stillness::begin();
        let held = stream::iter([Removed {}])
            .chain(stream::pending())
            .map(move |answer| {
                let _for_as_long_as_the_stream = &stillness;
                Ok(answer)
            });
        Ok(Response::new(held.boxed()))
    }

    async fn pack_changes(&self, _: Request<BoxRequest>) -> Reply<Self::PackChangesStream> {
        let parts = archive::streamed(|output| (Stillness::begin(), pod::pack(output)).1)
            .map(|data| Ok(ExportPart { data: data? }));
        Ok(Response::new(parts.boxed()))
    }

    async fn keep_changes(&self, _: Request<BoxRequest>) -> Reply<Removed> {
        let kept = tokio::task::spawn_blocking(|| (Stillness::begin(), pod::keep()).1).await;
        kept.context("cannot keep the box's files")??;
        Ok(Response::new(Removed {}))
    }
}
