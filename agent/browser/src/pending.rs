//! What a page is still doing because of an action.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, Instant},
};

use deskbox_proto::text::shorten;
use serde_json::Value;

use crate::{Browser, Tab, cdp::string};

/// A body that nobody reads never finishes, so an answer that has paused for this long is over.
const PAUSED_ANSWER: Duration = Duration::from_millis(300);
/// A timer's page says when it has run. This is for a page that cannot.
const LATE_TIMER: Duration = Duration::from_millis(200);
const LONGEST_TIMER: Duration = Duration::from_millis(500);
const MOST_REQUESTS: usize = 2000;
const ENDLESS_KINDS: [&str; 6] = [
    "EventSource",
    "WebSocket",
    "Media",
    "Ping",
    "Prefetch",
    "CSPViolationReport",
];

#[derive(Default)]
pub struct Pending {
    navigating_since: Option<Instant>,
    requests: HashMap<String, Request>,
    /// When the awaited timers of each session's contexts are due.
    timers: HashMap<(String, i64), Instant>,
    last_request: Option<Instant>,
}

struct Request {
    session: String,
    loader: String,
    /// Without its query, which a poll changes each time.
    path: String,
    began: Instant,
    last_data: Option<Instant>,
}

/// How things stood just before an action.
pub struct Moment {
    at: Instant,
    /// What is being asked for already is a poll.
    polls: HashSet<String>,
}

impl Moment {
    pub fn now(browser: Option<&Browser>) -> Self {
        let tabs = browser.map(Browser::tabs).unwrap_or_default();
        let paths = |tab: &std::sync::Arc<Tab>| {
            tab.state
                .lock()
                .pending
                .requests
                .values()
                .filter(|request| request.last_data.is_none())
                .map(|request| request.path.clone())
                .collect::<Vec<_>>()
        };
        Self {
            at: Instant::now(),
            polls: tabs.iter().flat_map(paths).collect(),
        }
    }
}

impl Request {
    fn is_under_way(&self) -> bool {
        self.last_data.is_none_or(|at| at.elapsed() < PAUSED_ANSWER)
    }
}

impl Pending {
    pub fn take(&mut self, session: &str, method: &str, params: &Value, is_main_frame: bool) {
        let (now, id) = (Instant::now(), string(&params["requestId"]));
        match method {
            "Page.frameStartedLoading" if is_main_frame => self.navigating_since = Some(now),
            "Page.frameStoppedLoading" if is_main_frame => self.navigating_since = None,
            // A worker's script ends in the worker's own session, and has no loader.
            "Network.requestWillBeSent"
                if !ENDLESS_KINDS.contains(&string(&params["type"]))
                    && params["loaderId"] != "" =>
            {
                if self.requests.len() >= MOST_REQUESTS {
                    self.requests
                        .retain(|_, request| request.began.elapsed() < PAUSED_ANSWER);
                }
                let path = string(&params["request"]["url"])
                    .split('?')
                    .next()
                    .unwrap_or_default();
                let request = Request {
                    session: session.to_owned(),
                    loader: string(&params["loaderId"]).to_owned(),
                    path: shorten(path, 200),
                    began: now,
                    last_data: None,
                };
                self.requests.insert(id.to_owned(), request);
                self.last_request = Some(now);
            }
            "Network.responseReceived" if params["response"]["mimeType"] == "text/event-stream" => {
                drop(self.requests.remove(id))
            }
            "Network.responseReceived" | "Network.dataReceived" => {
                self.requests
                    .get_mut(id)
                    .into_iter()
                    .for_each(|request| request.last_data = Some(now));
            }
            "Network.loadingFinished" | "Network.loadingFailed"
                if self.requests.remove(id).is_some() =>
            {
                self.last_request = Some(now)
            }
            "Runtime.bindingCalled" => {
                self.timers.retain(|_, due| now < *due + LATE_TIMER);
                let context = (
                    session.to_owned(),
                    params["executionContextId"].as_i64().unwrap_or(0),
                );
                match string(&params["payload"]).parse() {
                    Ok(0) | Err(_) => self.timers.remove(&context),
                    Ok(due) => self
                        .timers
                        .insert(context, now + Duration::from_millis(due).min(LONGEST_TIMER)),
                };
            }
            _ => {}
        }
    }

    /// What the page before had begun gets no last event.
    pub fn forget_document(&mut self, new_loader: &str) {
        self.requests
            .retain(|_, request| request.loader == new_loader);
        self.timers.clear();
    }

    pub fn forget_session(&mut self, session: &str) {
        self.requests
            .retain(|_, request| request.session != session);
    }

    pub fn is_navigating(&self) -> bool {
        self.navigating_since.is_some()
    }

    /// How long it is since a request began or ended, or nothing while one is under way.
    pub fn idle_for(&self) -> Option<Duration> {
        let is_idle = !self.requests.values().any(Request::is_under_way);
        is_idle.then(|| self.last_request.map_or(Duration::MAX, |at| at.elapsed()))
    }

    fn work_since(&self, moment: &Moment) -> Option<String> {
        let is_new = |request: &&Request| {
            request.began >= moment.at
                && request.is_under_way()
                && !moment.polls.contains(&request.path)
        };
        if let Some(request) = self
            .requests
            .values()
            .filter(is_new)
            .min_by_key(|request| request.began)
        {
            return Some(format!("is waiting for {:?}", request.path));
        }
        if self
            .navigating_since
            .is_some_and(|since| since >= moment.at)
        {
            return Some("is still loading".to_owned());
        }
        self.timers
            .values()
            .any(|due| Instant::now() < *due + LATE_TIMER)
            .then(|| "is waiting for a timer".to_owned())
    }
}

impl Browser {
    /// What some tab is still doing that began after `moment`.
    pub fn work_since(&self, moment: &Moment) -> Option<String> {
        let state = self.state.lock();
        let in_tab = |tab: &std::sync::Arc<Tab>| {
            let page = tab.state.lock();
            let work = page
                .pending
                .work_since(moment)
                .filter(|_| tab.blockage(&page).is_none())?;
            Some(format!("tab {} {work}", tab.id()))
        };
        state
            .tabs
            .iter()
            .find_map(in_tab)
            .or_else(|| state.downloads.work_since(moment.at))
    }
}
