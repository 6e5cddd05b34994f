//! One tab, and calls to its page.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use deskbox_proto::{Error, Result, text::shorten};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, watch};

use crate::{
    Browser,
    cdp::{Connection, ROOT},
    document::Document,
    logs::Logs,
    pending::Pending,
    placement::{Corrections, Emulation},
    within,
};

/// How long a page may take over something that needs no waiting.
pub const PAGE_DEADLINE: Duration = Duration::from_secs(10);

pub struct Tab {
    number: u32,
    /// The tab's own target, which outlives its pages'.
    pub(crate) target: String,
    pub(crate) context: String,
    /// It was opened after the server had connected.
    pub(crate) is_new: bool,
    pub(crate) browser: std::sync::Weak<Browser>,
    pub(crate) connection: Arc<Connection>,
    pub(crate) corrections: Arc<Corrections>,
    changed: watch::Sender<()>,
    pub(crate) state: Mutex<TabState>,
}

#[derive(Default)]
pub(crate) struct TabState {
    pub label: String,
    /// The page's session. Empty until it is attached.
    pub session: String,
    /// The page's target id, which is also its main frame's.
    pub page: String,
    pub url: String,
    /// Counts navigations, within a document too.
    pub commits: u64,
    /// The loaders of the latest documents.
    pub loaders: VecDeque<String>,
    pub is_loading: bool,
    /// The address that an error page stands for.
    pub unreachable: Option<String>,
    pub is_crashed: bool,
    pub is_closed: bool,
    pub dialog: Option<Dialog>,
    /// The sessions of cross-site frames.
    pub remote_frames: HashMap<String, String>,
    /// By frame. A navigation drops the cell, so that a document that is still being set up is lost with it.
    pub documents: HashMap<String, Arc<OnceCell<Arc<Document>>>>,
    /// The file field that has last asked for files, while that is intercepted.
    pub file_chooser: Option<Value>,
    /// The window that it was last found in.
    pub window: u32,
    pub emulation: Option<Emulation>,
    pub logs: Logs,
    pub pending: Pending,
}

#[derive(Clone)]
pub(crate) struct Dialog {
    pub kind: String,
    pub message: String,
    pub suggestion: String,
}

impl std::fmt::Display for Dialog {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {:?}", self.kind, shorten(&self.message, 500))
    }
}

impl Tab {
    pub(crate) fn new(browser: &Browser, target: &str, context: &str, is_new: bool) -> Arc<Self> {
        static LAST: AtomicU32 = AtomicU32::new(0);
        Arc::new(Self {
            number: LAST.fetch_add(1, Ordering::Relaxed) + 1,
            target: target.to_owned(),
            context: context.to_owned(),
            is_new,
            browser: browser.own.clone(),
            connection: browser.connection.clone(),
            corrections: browser.corrections.clone(),
            changed: browser.changed.clone(),
            state: Mutex::default(),
        })
    }

    pub fn id(&self) -> String {
        format!("t{}", self.number)
    }

    pub fn url(&self) -> String {
        self.state.lock().url.clone()
    }

    pub(crate) fn session(&self) -> String {
        self.state.lock().session.clone()
    }

    pub(crate) fn page(&self) -> String {
        self.state.lock().page.clone()
    }

    pub fn has_dialog(&self) -> bool {
        self.state.lock().dialog.is_some()
    }

    pub(crate) async fn until<T>(
        &self,
        mut probe: impl FnMut(&mut TabState) -> Option<T>,
    ) -> Result<T> {
        crate::until(&self.changed, &self.connection, || {
            probe(&mut self.state.lock())
        })
        .await
    }

    /// Why the page cannot answer.
    pub(crate) fn blockage(&self, state: &TabState) -> Option<Error> {
        let id = self.id();
        match &state.dialog {
            _ if state.is_closed => Some(Error::not_found(format!("tab {id} has been closed"))),
            _ if state.is_crashed => Some(
                Error::precondition(format!("tab {id} has crashed"))
                    .with_hint("`reload` starts it again"),
            ),
            Some(dialog) => Some(
                Error::precondition(format!("tab {id} shows a dialog: {dialog}"))
                    .with_hint("answer it with `dialog accept` or `dialog dismiss`, or with the key Enter or Escape"),
            ),
            None => None,
        }
    }

    /// A call that the page has to answer, which fails as soon as it cannot.
    pub(crate) async fn call_in(
        &self,
        session: &str,
        method: &str,
        params: Value,
        patience: Duration,
    ) -> Result<Value> {
        self.blockage(&self.state.lock()).map_or(Ok(()), Err)?;
        let answer = async {
            tokio::select! {
                biased;
                answer = self.connection.call(session, method, params) => answer,
                blockage = self.until(|state| self.blockage(state)) => Err(blockage?),
            }
        };
        within(patience, &format!("tab {}", self.id()), answer)
            .await
            .map_err(|error| match self.blockage(&self.state.lock()) {
                Some(blockage) => blockage,
                None if error.code() == deskbox_proto::ErrorCode::Timeout => {
                    error.with_hint("a script may be keeping it busy; `tab close` ends it")
                }
                None => error,
            })
    }

    pub async fn call(&self, method: &str, params: Value, patience: Duration) -> Result<Value> {
        self.call_in(&self.session(), method, params, patience)
            .await
    }

    /// A call that the browser answers for the page, in whatever state that is.
    pub(crate) async fn manage(&self, method: &str, params: Value) -> Result<Value> {
        within(
            PAGE_DEADLINE,
            "the browser",
            self.connection.call(&self.session(), method, params),
        )
        .await
    }

    /// This also takes the focus from the address bar.
    pub async fn bring_to_front(&self) -> Result<()> {
        self.manage("Page.bringToFront", json!({})).await.map(drop)
    }

    pub async fn close(&self) -> Result<()> {
        self.connection
            .tell(ROOT, "Target.closeTarget", json!({"targetId": self.page()}));
        within(PAGE_DEADLINE, "the browser", async {
            // The browser goes with its last tab.
            let _ = self.until(|state| state.is_closed.then_some(())).await;
            Ok(())
        })
        .await
    }

    pub async fn answer_dialog(&self, accept: bool, text: Option<String>) -> Result<()> {
        let dialog = self.state.lock().dialog.clone();
        let dialog = dialog
            .ok_or_else(|| Error::precondition(format!("tab {} shows no dialog", self.id())))?;
        if text.is_some() && (dialog.kind != "prompt" || !accept) {
            return Err(Error::invalid(format!(
                "only accepting a prompt takes a text, and the dialog is {dialog}"
            )));
        }
        let answer = json!({"accept": accept, "promptText": text.unwrap_or(dialog.suggestion)});
        self.manage("Page.handleJavaScriptDialog", answer)
            .await
            .map(drop)
    }
}
