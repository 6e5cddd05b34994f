//! Chromium, through the DevTools protocol on a pipe.
//!
//! The browser's events keep a model of its tabs current, so that most questions need no call.

mod address;
mod capture;
mod cdp;
mod contexts;
mod cookies;
mod curl;
mod document;
mod downloads;
mod evaluate;
mod events;
mod holder;
mod login;
mod logs;
mod navigation;
mod pending;
mod placement;
mod relay;
mod rows;
mod scripts;
mod session;
mod tab;
mod tabs;

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::Duration,
};

use deskbox_proto::{Error, Result, units::show_duration, v1::Notice};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{net::UnixStream, sync::watch};

pub use address::resolve_address;
use cdp::{Connection, ROOT};
pub use navigation::{History, Opening};
pub use pending::Moment;
pub use relay::Relay;
pub use session::Session;
pub use tab::Tab;

/// Generous, because the browser may be starting on a busy machine.
const BROWSER_DEADLINE: Duration = Duration::from_secs(30);
const NOTICES_KEPT: usize = 50;

pub struct Browser {
    own: std::sync::Weak<Self>,
    connection: Arc<Connection>,
    /// A tab's own state is never locked first.
    state: Mutex<State>,
    /// Marked by each event.
    changed: watch::Sender<()>,
    /// The name through which pages report their timers.
    binding: String,
    corrections: Arc<placement::Corrections>,
    relays: relay::Routes,
    /// The display does not tell the browser where its windows are.
    is_unplaced: bool,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    tabs: Vec<Arc<Tab>>,
    /// The sessions of tabs, of their pages and of their cross-site frames.
    sessions: HashMap<String, Arc<Tab>>,
    notices: VecDeque<Notice>,
    downloads: downloads::Downloads,
    /// The ids of the isolated contexts, by name.
    contexts: BTreeMap<String, String>,
    session_seeds: Vec<login::SessionSeed>,
    /// Its windows as they were last seen, front first, where it does not know their places.
    windows: Vec<deskbox_proto::v1::Window>,
}

impl State {
    fn notice(&mut self, kind: &str, tab: Option<&Tab>, subject: &str, text: String) {
        let tab = tab.map(Tab::id).unwrap_or_default();
        // Only the end of a chain of redirects is news.
        self.notices
            .retain(|earlier| kind != "navigated" || earlier.kind != kind || earlier.tab != tab);
        if self.notices.len() == NOTICES_KEPT {
            self.notices.pop_front();
        }
        self.notices.push_back(Notice {
            kind: kind.to_owned(),
            tab,
            subject: subject.to_owned(),
            text,
        });
    }
}

impl Browser {
    /// Takes over a pipe, which an earlier server may have left in the middle of a message.
    pub fn over(pipe: UnixStream, is_unplaced: bool) -> Arc<Self> {
        let (connection, inbox) = Connection::over(pipe);
        let browser = Arc::new_cyclic(|own| Self {
            own: own.clone(),
            connection,
            state: Mutex::default(),
            changed: watch::Sender::default(),
            binding: format!("_{:016x}", fastrand::u64(..)),
            corrections: Arc::default(),
            relays: relay::Routes::default(),
            is_unplaced,
        });
        // Turning it off first ends the sessions of that server, so that each tab is announced again.
        browser.connection.tell(
            ROOT,
            "Target.setAutoAttach",
            json!({"autoAttach": false, "waitForDebuggerOnStart": false, "flatten": true}),
        );
        browser.attach_to_all(ROOT, "tab");
        browser.watch_downloads(None);
        let reader = browser.clone();
        tokio::spawn(async move {
            inbox.read_each(|message| reader.take(message)).await;
            reader.connection.close();
            reader.relays.close();
            *reader.state.lock() = State::default();
            reader.changed.send_replace(());
        });
        browser
    }

    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    pub async fn closed(&self) {
        let _ = self
            .changed
            .subscribe()
            .wait_for(|()| self.is_closed())
            .await;
    }

    /// What has happened since this was last asked.
    pub fn take_notices(&self) -> Vec<Notice> {
        self.state.lock().notices.drain(..).collect()
    }

    /// Tries `probe` now and after each event. The caller sets the deadline.
    async fn until<T>(&self, probe: impl FnMut() -> Option<T>) -> Result<T> {
        until(&self.changed, &self.connection, probe).await
    }

    pub async fn call_without_deadline(&self, method: &str, params: Value) -> Result<Value> {
        self.connection.call(ROOT, method, params).await
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        within(
            BROWSER_DEADLINE,
            "the browser",
            self.call_without_deadline(method, params),
        )
        .await
    }
}

async fn until<T>(
    changed: &watch::Sender<()>,
    connection: &Connection,
    mut probe: impl FnMut() -> Option<T>,
) -> Result<T> {
    let mut changes = changed.subscribe();
    loop {
        if let Some(found) = probe() {
            return Ok(found);
        }
        if connection.is_closed() || changes.changed().await.is_err() {
            return Err(cdp::browser_closed());
        }
    }
}

/// Gives up on `work` after `patience`, and says who did not answer.
pub async fn within<T>(
    patience: Duration,
    who: &str,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let patience = deskbox_proto::boot::stretched(patience);
    let late = |_| {
        Error::timeout(format!(
            "{who} did not answer within {}",
            show_duration(patience)
        ))
    };
    tokio::time::timeout(patience, work).await.map_err(late)?
}
