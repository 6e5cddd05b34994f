//! Going to a page, and waiting for it.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    boot::stretched,
    text::{check_name, shorten},
    units::show_duration,
    v1::{self, OpenRequest, Window},
};
use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};

use crate::{
    Browser, Tab,
    cdp::{ROOT, items, string},
    events::LONGEST_URL,
    resolve_address,
    tab::{PAGE_DEADLINE, TabState},
    within,
};

/// How long a tab may take to show that it is not hung.
const LIFE_SIGN: Duration = Duration::from_secs(2);
/// A very busy page draws no frame, and is not waited for any longer.
const PAINT_PATIENCE: Duration = Duration::from_secs(2);
const QUIT_PATIENCE: Duration = Duration::from_secs(2);

/// A checked request for a page.
pub struct Opening(OpenRequest);

#[derive(Clone, Copy, PartialEq)]
pub enum History {
    Back,
    Forward,
    Reload,
}

impl Opening {
    pub fn url(&self) -> &str {
        &self.0.url
    }

    pub fn check(request: &OpenRequest) -> Result<Self> {
        let label = request.label.to_lowercase();
        if !label.is_empty() {
            check_name(&label, "a tab's")?;
        }
        if label
            .strip_prefix('t')
            .is_some_and(|digits| digits.parse::<u32>().is_ok())
        {
            return Err(Error::invalid(format!("{label} would pass for a tab's id"))
                .with_hint("choose another label"));
        }
        if !request.tab.is_empty() && (request.new_tab || !request.context.is_empty()) {
            return Err(Error::invalid(
                "`tab` names a tab that exists, so it goes with neither `new_tab` nor `context`",
            ));
        }
        Ok(Self(OpenRequest {
            url: resolve_address(&request.url)?,
            label,
            ..request.clone()
        }))
    }
}

impl Browser {
    /// The tab that the page is to open in. Nothing is asked of the page yet.
    pub async fn tab_for(
        &self,
        Opening(request): &Opening,
        windows: &[Window],
    ) -> Result<Arc<Tab>> {
        let context_name = self.context_meant(&request.context, windows).await?;
        let context = self.context_id(&context_name)?;
        let labelled = self.tab_named(&request.label);
        let chosen = async {
            let (front, is_pinned) = (
                self.tab(&request.tab, windows).await?,
                !request.tab.is_empty(),
            );
            let is_in_context = |tab: &Tab| {
                request.context.is_empty() || self.context_name(&tab.context) == context_name
            };
            // A tab keeps its label, and another label gets a tab of its own.
            let is_free = is_in_context(&front)
                && (request.label.is_empty() || front.state.lock().label.is_empty());
            match labelled.clone() {
                _ if is_pinned => Ok(front),
                Some(tab) if is_in_context(&tab) => Ok(tab),
                _ if !request.new_tab && is_free && front.can_leave().await => Ok(front),
                _ => self.new_tab(context.as_deref()).await,
            }
        };
        let tab = match chosen.await {
            Ok(tab) => tab,
            Err(error) => {
                // A browser that is quitting refuses calls for a moment before its pipe closes.
                if error.code() == deskbox_proto::ErrorCode::FailedPrecondition {
                    let _ = timeout(QUIT_PATIENCE, self.closed()).await;
                }
                return Err(error);
            }
        };
        if !request.label.is_empty() {
            labelled.inspect(|earlier| earlier.state.lock().label.clear());
            tab.state.lock().label.clone_from(&request.label);
        }
        Ok(tab)
    }

    pub async fn open(
        &self,
        tab: &Arc<Tab>,
        Opening(request): &Opening,
        patience: Duration,
    ) -> Result<v1::Page> {
        let seeding = self.seed_session(tab, &request.url).await?;
        let page = tab.navigate(&request.url, patience).await;
        if let Some(script) = seeding {
            tab.connection.tell(
                &tab.session(),
                "Page.removeScriptToEvaluateOnNewDocument",
                script,
            );
        }
        page
    }
}

impl Tab {
    /// A tab that hangs, has crashed or shows a dialog cannot go anywhere.
    async fn can_leave(&self) -> bool {
        // A browser that has just started is slow, and its blank page cannot be hung.
        let is_fresh =
            self.state.lock().commits <= 1 && ["", "about:blank"].contains(&self.url().as_str());
        self.call(
            "Runtime.evaluate",
            json!({"expression": "0"}),
            if is_fresh { PAGE_DEADLINE } else { LIFE_SIGN },
        )
        .await
        .is_ok()
    }

    /// A navigation gets a tab past a crash, but not past a dialog.
    fn check_no_dialog(&self) -> Result<()> {
        let state = self.state.lock();
        self.blockage(&state)
            .filter(|_| state.dialog.is_some())
            .map_or(Ok(()), Err)
    }

    fn unloaded(&self, url: &str, note: &str) -> v1::Page {
        v1::Page {
            url: shorten(url, LONGEST_URL),
            note: note.to_owned(),
            tab: self.id(),
            ..v1::Page::default()
        }
    }

    async fn navigate(self: &Arc<Self>, url: &str, patience: Duration) -> Result<v1::Page> {
        let (deadline, shown, commits) = (
            Instant::now() + patience,
            shorten(url, 200),
            self.state.lock().commits,
        );
        self.check_no_dialog()?;
        self.connection
            .tell(&self.session(), "Page.bringToFront", json!({}));
        let started = tokio::select! {
            biased;
            started = self.connection.call(&self.session(), "Page.navigate", json!({"url": url})) => started?,
            // The page that is there asks before it is left.
            dialog = self.until(|state| state.dialog.clone()) => return Ok(self.unloaded(url, &dialog_note(&dialog?))),
            () = tokio::time::sleep_until(deadline) => {
                self.connection.tell(&self.session(), "Page.stopLoading", json!({}));
                return Err(Error::timeout(format!("{shown} did not answer in time")).with_hint("allow a longer timeout"));
            }
        };
        self.connection
            .tell(&self.session(), "Page.bringToFront", json!({}));
        // Another commit so far was an error page that reloaded itself, or a new tab's blank page.
        let commits = match (started["loaderId"].as_str(), &*self.state.lock()) {
            (Some(ours), state) if !state.loaders.iter().any(|loader| loader == ours) => {
                state.commits
            }
            _ => commits,
        };
        match string(&started["errorText"]) {
            _ if started["isDownload"] == true => {
                Ok(self.unloaded(url, "it is a download, which goes to the Downloads folder"))
            }
            "net::ERR_INVALID_AUTH_CREDENTIALS" => {
                Ok(self.unloaded(url, "it asks for a user name and a password"))
            }
            // An error status with an empty body is still what the server meant to send.
            "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => self.arrive(commits, deadline, true).await,
            "" => self.arrive(commits, deadline, false).await,
            reason => Err(Error::precondition(format!(
                "cannot open {shown}: {reason}"
            ))),
        }
    }

    pub async fn travel(self: &Arc<Self>, way: History, patience: Duration) -> Result<v1::Page> {
        let (deadline, commits) = (Instant::now() + patience, self.state.lock().commits);
        self.check_no_dialog()?;
        if way == History::Reload {
            self.connection
                .tell(&self.session(), "Page.reload", json!({}));
            return self.arrive(commits, deadline, false).await;
        }
        let history = self.manage("Page.getNavigationHistory", json!({})).await?;
        let current = usize::try_from(history["currentIndex"].as_u64().unwrap_or(0)).unwrap_or(0);
        let (position, word) = if way == History::Back {
            (current.checked_sub(1), "earlier")
        } else {
            (Some(current + 1), "later")
        };
        let entry = position.and_then(|position| items(&history["entries"]).get(position));
        let entry = entry
            .ok_or_else(|| Error::precondition(format!("tab {} has no {word} page", self.id())))?;
        self.manage(
            "Page.navigateToHistoryEntry",
            json!({"entryId": entry["id"]}),
        )
        .await?;
        self.arrive(commits, deadline, false).await
    }

    /// Waits until a page that came after `commits` has loaded and is painted, or says why it has not.
    async fn arrive(
        self: &Arc<Self>,
        commits: u64,
        deadline: Instant,
        expects_error_page: bool,
    ) -> Result<v1::Page> {
        let dead_end = |state: &TabState| {
            let url = state.unreachable.as_ref().filter(|_| !expects_error_page)?;
            Some(Error::precondition(format!(
                "the page went on to {:?}, which cannot be opened",
                shorten(url, 200)
            )))
        };
        let outcome = self.until(|state| match &state.dialog {
            Some(dialog) => Some(Ok(dialog_note(dialog))),
            _ if state.commits == commits && !state.is_closed => None,
            _ if state.is_crashed || state.is_closed => self.blockage(state).map(Err),
            _ => dead_end(state)
                .map(Err)
                .or_else(|| (!state.is_loading).then(|| Ok(String::new()))),
        });
        let note = timeout_at(deadline, outcome)
            .await
            .unwrap_or_else(|_| Ok(Ok("it is still loading".to_owned())))??;
        if note.is_empty() {
            let _ = timeout(stretched(PAINT_PATIENCE), async {
                self.document().await?.ask::<()>("painted", json!([])).await
            })
            .await;
            // A page can count as loaded a moment before its own redirect fails.
            dead_end(&self.state.lock()).map_or(Ok(()), Err)?;
        }
        Ok(v1::Page {
            loaded: note.is_empty(),
            note,
            ..self.describe().await?
        })
    }

    /// The browser process answers this, so a busy page cannot hold it up.
    pub async fn describe(&self) -> Result<v1::Page> {
        let asked = self.connection.call(
            ROOT,
            "Target.getTargetInfo",
            json!({"targetId": self.page()}),
        );
        let target = within(PAGE_DEADLINE, "the browser", asked).await?["targetInfo"].take();
        let field = |name: &str| shorten(string(&target[name]), LONGEST_URL);
        Ok(v1::Page {
            url: field("url"),
            title: field("title"),
            loaded: !self.state.lock().is_loading,
            note: String::new(),
            tab: self.id(),
        })
    }

    pub async fn await_load(&self, patience: Duration) -> Result<()> {
        let loaded = self.until(|state| {
            self.blockage(state)
                .map(Err)
                .or_else(|| (!state.is_loading && !state.pending.is_navigating()).then_some(Ok(())))
        });
        timeout(patience, loaded).await.map_err(|_| {
            Error::timeout(format!(
                "the page did not load within {}",
                show_duration(patience)
            ))
        })??
    }

    /// Waits until the page has gone for `still` without a request or a change of its content.
    pub async fn await_quiet(self: &Arc<Self>, still: Duration, patience: Duration) -> Result<()> {
        let quiet = async {
            loop {
                self.await_load(Duration::MAX).await?;
                let limits = json!([still.as_millis(), patience.as_millis()]);
                let unchanged = async {
                    self.document()
                        .await?
                        .ask_within::<bool>("quiet", limits, Duration::MAX)
                        .await
                };
                match unchanged.await {
                    Ok(true)
                        if self
                            .state
                            .lock()
                            .pending
                            .idle_for()
                            .is_some_and(|idle| idle >= still) =>
                    {
                        return Ok(());
                    }
                    Err(error) if self.blockage(&self.state.lock()).is_some() => return Err(error),
                    _ => {}
                }
            }
        };
        let late = |_| {
            let [still, patience] = [still, patience].map(show_duration);
            Error::timeout(format!(
                "the page was not quiet for {still} within {patience}"
            ))
            .with_hint("`requests` shows what it is asking for")
        };
        timeout(patience, quiet).await.map_err(late)?
    }
}

fn dialog_note(dialog: &crate::tab::Dialog) -> String {
    match dialog.kind.as_str() {
        "beforeunload" => {
            "the page before it asks whether it may be left; answer with `dialog accept`".to_owned()
        }
        _ => format!("it shows a dialog: {:?}", shorten(&dialog.message, 200)),
    }
}
