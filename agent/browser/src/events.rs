//! Keeps the model of the tabs current.

use std::sync::Arc;

use deskbox_proto::text::shorten;
use serde_json::{Value, json};

use crate::{
    Browser, State, Tab,
    cdp::{Message, ROOT, payload, string},
    scripts,
    tab::{Dialog, TabState},
};

pub const LONGEST_URL: usize = 2000;
const LOADERS_KEPT: usize = 8;
/// Parsing these would be most of the work, and they say nothing that is kept.
const IGNORED: [&str; 4] = [
    "Network.requestWillBeSentExtraInfo",
    "Network.responseReceivedExtraInfo",
    "Network.policyUpdated",
    "Network.resourceChangedPriority",
];

impl Browser {
    pub(crate) fn take(&self, message: &Message) {
        if self.relays.forward(message) || IGNORED.contains(&&*message.method) {
            return;
        }
        if message.id.is_some() {
            return self.connection.deliver_answer(message);
        }
        let (session, method, params) = (
            &*message.session_id,
            &*message.method,
            payload(message.params),
        );
        let state = &mut *self.state.lock();
        match (method, state.sessions.get(session).cloned()) {
            ("Target.attachedToTarget", parent) if parent.is_some() || session == ROOT => {
                self.attached(state, parent, &params)
            }
            ("Target.detachedFromTarget", _) => self.detached(state, &params),
            ("Browser.downloadWillBegin" | "Browser.downloadProgress", _) => {
                state.note_download(&params)
            }
            ("Fetch.requestPaused", _) => self.answer_with_blank_page(session, &params),
            (_, Some(tab)) => page_event(state, &tab, session, method, &params),
            _ => {}
        }
        self.changed.send_replace(());
    }

    /// Each new target waits until it is set up, so that none of its events is missed.
    pub(crate) fn attach_to_all(&self, session: &str, kind: &str) {
        let params = json!({"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": [{"type": kind}]});
        self.connection
            .tell(session, "Target.setAutoAttach", params);
    }

    fn attached(&self, state: &mut State, parent: Option<Arc<Tab>>, params: &Value) {
        let (session, target) = (string(&params["sessionId"]), &params["targetInfo"]);
        let (id, url) = (
            string(&target["targetId"]),
            shorten(string(&target["url"]), LONGEST_URL),
        );
        match (string(&target["type"]), parent) {
            ("tab", None)
                if !url.starts_with("devtools:")
                    && state.tabs.iter().all(|tab| tab.target != id) =>
            {
                let tab = Tab::new(
                    self,
                    id,
                    string(&target["browserContextId"]),
                    params["waitingForDebugger"] == true,
                );
                state.tabs.push(tab.clone());
                state.sessions.insert(session.to_owned(), tab);
                self.attach_to_all(session, "page");
            }
            // A page with a subtype is one that is being prepared in the background.
            ("page", Some(tab)) if target["subtype"].is_null() => {
                let page = &mut *tab.state.lock();
                if page.session.is_empty() && state.tabs.len() > 1 && tab.is_new {
                    state.notice(
                        "tab_opened",
                        Some(&tab),
                        &url,
                        format!("opened tab {}", tab.id()),
                    );
                }
                (page.session, page.page, page.url) = (session.to_owned(), id.to_owned(), url);
                page.documents.clear();
                state.sessions.insert(session.to_owned(), tab.clone());
                self.watch_frame(session);
            }
            // This is an outside client's session.
            ("browser", _) => return,
            ("iframe", Some(tab)) => {
                let page = &mut *tab.state.lock();
                page.remote_frames.insert(id.to_owned(), session.to_owned());
                page.documents.remove(id);
                state.sessions.insert(session.to_owned(), tab.clone());
                self.watch_frame(session);
            }
            _ => {}
        }
        self.connection
            .tell(session, "Runtime.runIfWaitingForDebugger", json!({}));
    }

    fn watch_frame(&self, session: &str) {
        let tell = |method, params| self.connection.tell(session, method, params);
        for method in [
            "Page.enable",
            "Runtime.enable",
            "Log.enable",
            "Inspector.enable",
        ] {
            tell(method, json!({}));
        }
        tell(
            "Network.enable",
            json!({"maxTotalBufferSize": 1 << 20, "maxResourceBufferSize": 1 << 18, "maxPostDataSize": 1}),
        );
        tell("Runtime.addBinding", json!({"name": self.binding}));
        let timers = format!("{}({:?})", *scripts::TIMERS, self.binding);
        tell(
            "Page.addScriptToEvaluateOnNewDocument",
            json!({"source": timers, "runImmediately": true}),
        );
        self.attach_to_all(session, "iframe");
    }

    fn detached(&self, state: &mut State, params: &Value) {
        let session = string(&params["sessionId"]);
        self.connection.abandon(session);
        let Some(tab) = state.sessions.remove(session) else {
            return;
        };
        let page = &mut *tab.state.lock();
        for (frame, _) in page.remote_frames.extract_if(|_, known| known == session) {
            page.documents.remove(&frame);
        }
        page.pending.forget_session(session);
        if params["targetId"] == tab.target {
            page.is_closed = true;
            page.documents.clear();
            state.tabs.retain(|other| !Arc::ptr_eq(other, &tab));
            state.sessions.retain(|_, other| !Arc::ptr_eq(other, &tab));
            // A hidden helper has a tab without a page.
            if !page.session.is_empty() {
                state.notice(
                    "tab_closed",
                    Some(&tab),
                    &page.url,
                    format!("closed tab {}", tab.id()),
                );
            }
        }
    }
}

fn navigated(state: &mut State, tab: &Tab, page: &mut TabState, url: &str) {
    let url = shorten(url, LONGEST_URL);
    page.commits += 1;
    if url != "about:blank" || !["", "about:blank"].contains(&page.url.as_str()) {
        state.notice(
            "navigated",
            Some(tab),
            &url,
            format!("tab {} went to {:?}", tab.id(), shorten(&url, 300)),
        );
    }
    page.url = url;
}

fn page_event(state: &mut State, tab: &Tab, session: &str, method: &str, params: &Value) {
    let page = &mut *tab.state.lock();
    let (is_own, is_main) = (session == page.session, params["frameId"] == page.page);
    page.logs.take(method, params);
    page.pending.take(session, method, params, is_main);
    match method {
        "Page.frameNavigated" if params["frame"]["id"] == page.page => {
            let frame = &params["frame"];
            page.documents.clear();
            page.pending.forget_document(string(&frame["loaderId"]));
            page.loaders
                .push_front(string(&frame["loaderId"]).to_owned());
            page.loaders.truncate(LOADERS_KEPT);
            page.unreachable = frame["unreachableUrl"].as_str().map(str::to_owned);
            (page.is_crashed, page.dialog) = (false, None);
            page.is_loading = params["type"] != "BackForwardCacheRestore";
            let url = page
                .unreachable
                .clone()
                .unwrap_or_else(|| [string(&frame["url"]), string(&frame["urlFragment"])].concat());
            navigated(state, tab, page, &url);
        }
        "Page.navigatedWithinDocument" if is_main && params["url"] != page.url => {
            navigated(state, tab, page, string(&params["url"]))
        }
        "Page.navigatedWithinDocument" if is_main => page.commits += 1,
        "Page.frameNavigated" => drop(page.documents.remove(string(&params["frame"]["id"]))),
        "Page.frameDetached" => drop(page.documents.remove(string(&params["frameId"]))),
        "Page.loadEventFired" if is_own => page.is_loading = false,
        "Page.frameStoppedLoading" if is_main => page.is_loading = false,
        "Page.javascriptDialogOpening" => {
            let field = |name: &str| shorten(string(&params[name]), 10_000);
            let dialog = Dialog {
                kind: field("type"),
                message: field("message"),
                suggestion: field("defaultPrompt"),
            };
            state.notice(
                "dialog",
                Some(tab),
                &dialog.message,
                format!("tab {} shows a dialog: {dialog}", tab.id()),
            );
            page.dialog = Some(dialog);
        }
        "Page.javascriptDialogClosed" => page.dialog = None,
        "Page.fileChooserOpened" => page.file_chooser = Some(params.clone()),
        "Inspector.targetCrashed" if is_own => {
            (page.is_crashed, page.is_loading, page.dialog) = (true, false, None);
            page.documents.clear();
            state.notice(
                "tab_crashed",
                Some(tab),
                &page.url,
                format!("tab {} crashed", tab.id()),
            );
        }
        "Inspector.targetReloadedAfterCrash" if is_own => page.is_crashed = false,
        _ => {}
    }
}
