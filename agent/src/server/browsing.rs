//! The steps that go to the browser.

use std::time::Duration;

use deskbox_browser::{History, Opening, Tab};
use deskbox_proto::{
    Result,
    v1::{ActionResult, AnswerDialogRequest, ChangeWindowRequest, Page, Size, WindowChange},
};

use super::policy_hint;
use crate::desk::Desk;

pub struct Browsing {
    /// A tab's id or label. Empty for the one in front.
    pub tab: String,
    pub timeout: Duration,
    pub step: BrowserStep,
}

pub enum BrowserStep {
    Open(Opening),
    Travel(History),
    Switch,
    Close,
    Eval(String),
    Answer(AnswerDialogRequest),
    Viewport(Option<Size>),
}

impl Browsing {
    pub fn shows_page(&self) -> bool {
        matches!(
            self.step,
            BrowserStep::Open(_) | BrowserStep::Travel(_) | BrowserStep::Switch
        )
    }

    pub async fn run(self, desk: &Desk) -> Result<ActionResult> {
        let (mut result, tab) = (ActionResult::default(), async || desk.tab(&self.tab).await);
        match &self.step {
            BrowserStep::Open(opening) => {
                result.page = Some(open(desk, opening, self.timeout).await?)
            }
            BrowserStep::Travel(way) => {
                result.page = Some(tab().await?.travel(*way, self.timeout).await?)
            }
            BrowserStep::Close => tab().await?.close().await?,
            BrowserStep::Eval(script) => {
                result.value = tab().await?.evaluate(script, self.timeout).await?
            }
            BrowserStep::Viewport(size) => tab().await?.set_viewport(*size).await?,
            BrowserStep::Switch => {
                let tab = tab().await?;
                tab.bring_to_front().await?;
                result.page = Some(tab.describe().await?);
            }
            BrowserStep::Answer(AnswerDialogRequest { accept, text, .. }) => {
                let windows = desk.screen.windows_after_input().await?;
                desk.browser
                    .expected()
                    .await?
                    .tab_with_dialog(&self.tab, &windows)
                    .await?
                    .answer_dialog(*accept, text.clone())
                    .await?;
            }
        }
        Ok(result)
    }
}

/// The browser asks for the focus itself, but the window manager may keep it from a program in the background.
pub async fn focus_request(desk: &Desk, tab: &Tab) -> Option<ChangeWindowRequest> {
    let windows = desk.screen.windows().await.ok()?;
    let window = tab.show(&windows).await.ok().filter(|id| {
        !windows
            .iter()
            .any(|window| window.id == *id && window.active)
    })?;
    Some(ChangeWindowRequest {
        window,
        change: WindowChange::Focus.into(),
        ..ChangeWindowRequest::default()
    })
}

async fn open(desk: &Desk, opening: &Opening, timeout: Duration) -> Result<Page> {
    let (mut browser, windows) = (
        desk.browser.started().await?,
        desk.screen.windows_after_input().await?,
    );
    let tab = match browser.tab_for(opening, &windows).await {
        // Its last window was just closed. Nothing has been asked of the page yet, so this repeats nothing.
        Err(_) if browser.is_closed() => {
            browser = desk.browser.started().await?;
            browser.tab_for(opening, &[]).await?
        }
        tab => tab?,
    };
    browser
        .open(&tab, opening, timeout)
        .await
        .map_err(|error| policy_hint::add(error, opening.url()))
}
