//! Which tab is meant, and which window shows it.

use std::{collections::BTreeSet, sync::Arc};

use deskbox_proto::{
    Error, Result,
    text::shorten,
    v1::{self, Window},
};
use futures::future::try_join_all;
use serde_json::{Value, json};

use crate::{
    BROWSER_DEADLINE, Browser, Tab,
    cdp::{Connection, ROOT, items, string},
    contexts::in_context,
    events::LONGEST_URL,
    tab::PAGE_DEADLINE,
    within,
};

/// The tab in front of one of the browser's windows.
struct Front<'a> {
    target: String,
    window: Option<&'a Window>,
}

impl Browser {
    /// Its file dialogs are another class's, and its developer tools have no tab.
    pub fn owns(window: &Window) -> bool {
        window.class.to_lowercase().starts_with("chromium")
            && !window.dialog
            && !window.title.starts_with("DevTools")
    }

    fn note_windows(&self, windows: &[Window]) {
        if self.is_unplaced && !windows.is_empty() {
            self.state.lock().windows = windows
                .iter()
                .filter(|window| Self::owns(window))
                .cloned()
                .collect();
        }
    }

    pub(crate) fn tabs(&self) -> Vec<Arc<Tab>> {
        let mut tabs = self.state.lock().tabs.clone();
        tabs.retain(|tab| !tab.state.lock().session.is_empty());
        tabs
    }

    /// A browser that is starting has no tab yet.
    async fn some_tabs(&self) -> Result<Vec<Arc<Tab>>> {
        within(
            BROWSER_DEADLINE,
            "the browser",
            self.until(|| Some(self.tabs()).filter(|tabs| !tabs.is_empty())),
        )
        .await
    }

    pub(crate) fn tab_named(&self, name: &str) -> Option<Arc<Tab>> {
        let is_named = |tab: &Arc<Tab>| {
            tab.id().eq_ignore_ascii_case(name) || tab.state.lock().label.eq_ignore_ascii_case(name)
        };
        self.tabs()
            .into_iter()
            .find(|tab| !name.is_empty() && is_named(tab))
    }

    /// The tab with this id or label. Without one, it is the tab in front in the foremost of `windows`.
    pub async fn tab(&self, name: &str, windows: &[Window]) -> Result<Arc<Tab>> {
        self.note_windows(windows);
        let (name, tabs) = (name.trim(), self.some_tabs().await?);
        if !name.is_empty() {
            return self.tab_named(name).ok_or_else(|| {
                let listed: Vec<_> = tabs
                    .iter()
                    .take(20)
                    .map(|tab| format!("{} at {:?}", tab.id(), shorten(&tab.url(), 80)))
                    .collect();
                Error::not_found(format!("there is no tab {:?}", shorten(name, 64)))
                    .with_hint(format!("give an id: {}", listed.join(", ")))
            });
        }
        if let [only] = &tabs[..] {
            return Ok(only.clone());
        }
        let fronts = fronts(&self.connection, windows).await?;
        let depth = |front: &&Front| {
            front
                .window
                .and_then(|shown| windows.iter().position(|window| window.id == shown.id))
                .unwrap_or(usize::MAX)
        };
        self.tab_of(fronts.iter().min_by_key(depth)).await
    }

    /// The tab in front in one window. A menu or a bubble of the browser has none.
    pub async fn tab_in(&self, window: u32, windows: &[Window]) -> Result<Option<Arc<Tab>>> {
        if windows.iter().filter(|window| Self::owns(window)).count() == 1 {
            return self.tab("", windows).await.map(Some);
        }
        match fronts(&self.connection, windows)
            .await?
            .iter()
            .find(|front| front.window.is_some_and(|shown| shown.id == window))
        {
            None => Ok(None),
            front => {
                self.note_windows(windows);
                self.tab_of(front)
                    .await
                    .inspect(|tab| tab.state.lock().window = window)
                    .map(Some)
            }
        }
    }

    async fn tab_of(&self, front: Option<&Front<'_>>) -> Result<Arc<Tab>> {
        let front = front
            .ok_or_else(|| Error::precondition("the browser shows no tab").with_retry(true))?;
        let attached = self.until(|| {
            self.tabs()
                .into_iter()
                .find(|tab| tab.target == front.target)
        });
        within(PAGE_DEADLINE, "the tab in front", attached).await
    }

    /// The tab that shows a dialog, for an answer that names none.
    pub async fn tab_with_dialog(&self, name: &str, windows: &[Window]) -> Result<Arc<Tab>> {
        let tab = self.tab(name, windows).await?;
        let other = || self.tabs().into_iter().find(|other| other.has_dialog());
        Ok(if name.is_empty() && !tab.has_dialog() {
            other().unwrap_or(tab)
        } else {
            tab
        })
    }

    pub(crate) async fn new_tab(&self, context: Option<&str>) -> Result<Arc<Tab>> {
        self.some_tabs().await?;
        let created = self
            .call(
                "Target.createTarget",
                in_context(json!({"url": "about:blank"}), context),
            )
            .await?;
        let attached = self.until(|| {
            self.tabs()
                .into_iter()
                .find(|tab| created["targetId"] == tab.page())
        });
        let tab = within(BROWSER_DEADLINE, "the new tab", attached).await?;
        // Until its first renderer has been told to send events, a navigation could pass unseen.
        tab.call(
            "Runtime.evaluate",
            json!({"expression": "0"}),
            BROWSER_DEADLINE,
        )
        .await
        .map(|_| tab)
    }

    pub async fn list_tabs(&self, windows: &[Window]) -> Result<Vec<v1::Tab>> {
        let (active, targets) = (
            self.tab("", windows).await?,
            tab_targets(&self.connection).await?,
        );
        let describe = |tab: &Arc<Tab>| {
            let target = targets
                .iter()
                .find(|target| target["targetId"] == tab.target)?;
            let (context, page) = (self.context_name(&tab.context), tab.state.lock());
            Some(v1::Tab {
                id: tab.id(),
                label: page.label.clone(),
                title: shorten(string(&target["title"]), 500),
                url: shorten(string(&target["url"]), LONGEST_URL),
                active: Arc::ptr_eq(tab, &active),
                context,
                crashed: page.is_crashed,
                dialog: page
                    .dialog
                    .as_ref()
                    .map(ToString::to_string)
                    .unwrap_or_default(),
            })
        };
        Ok(self.tabs().iter().filter_map(describe).collect())
    }
}

impl Tab {
    /// Brings it to the front of its window, and says which of `windows` that is.
    pub async fn show(&self, windows: &[Window]) -> Result<u32> {
        self.browser
            .upgrade()
            .inspect(|browser| browser.note_windows(windows));
        self.front_window(windows)
            .await
            .inspect(|window| self.state.lock().window = *window)
    }

    /// Its window's inside, where the browser does not know where that is.
    pub(crate) fn window_rect(&self) -> Option<v1::Rect> {
        let (browser, id) = (self.browser.upgrade()?, self.state.lock().window);
        let windows = &browser.state.lock().windows;
        windows
            .iter()
            .find(|window| window.id == id)
            .or(windows.first())?
            .client
    }

    async fn front_window(&self, windows: &[Window]) -> Result<u32> {
        if let [only] = windows
            .iter()
            .filter(|window| Browser::owns(window))
            .collect::<Vec<_>>()[..]
            && self
                .browser
                .upgrade()
                .is_some_and(|browser| browser.tabs().len() == 1)
        {
            return Ok(only.id);
        }
        let own = |fronts: Vec<Front>| {
            Some(
                fronts
                    .into_iter()
                    .find(|front| front.target == self.target)?
                    .window?
                    .id,
            )
        };
        if let Some(window) = own(fronts(&self.connection, windows).await?) {
            return Ok(window);
        }
        self.bring_to_front().await?;
        own(fronts(&self.connection, windows).await?)
            .ok_or_else(|| deskbox_elements::obstacle("is in a tab whose window is not shown"))
    }
}

async fn tab_targets(connection: &Connection) -> Result<Vec<Value>> {
    let listed = connection.call(
        ROOT,
        "Target.getTargets",
        json!({"filter": [{"type": "tab"}]}),
    );
    Ok(items(&within(BROWSER_DEADLINE, "the browser", listed).await?["targetInfos"]).to_vec())
}

async fn fronts<'a>(connection: &Connection, windows: &'a [Window]) -> Result<Vec<Front<'a>>> {
    let mut targets = tab_targets(connection).await?;
    targets.retain(|target| {
        target["embedderData"]["tabActive"] == true
            && !string(&target["url"]).starts_with("devtools:")
    });
    let mut own: Vec<_> = windows
        .iter()
        .filter(|window| Browser::owns(window))
        .collect();
    own.sort_by_key(|window| window.id);
    let numbers: Vec<_> = match targets.len() {
        0 | 1 => vec![Some(0)],
        _ => {
            let asked = targets.iter().map(|target| {
                connection.call(
                    ROOT,
                    "Browser.getWindowForTarget",
                    json!({"targetId": target["targetId"]}),
                )
            });
            let answers = within(BROWSER_DEADLINE, "the browser", try_join_all(asked)).await;
            answers
                .map_err(|error| error.with_retry(true))?
                .iter()
                .map(|answer| answer["windowId"].as_u64())
                .collect()
        }
    };
    let in_order = BTreeSet::from_iter(&numbers);
    let front = |(target, number): (&Value, &Option<u64>)| Front {
        target: string(&target["targetId"]).to_owned(),
        // Nothing links the two kinds of id, but both grow with each new window.
        window: match own.len() == in_order.len() {
            true => own
                .get(in_order.range::<&Option<u64>, _>(..number).count())
                .copied(),
            false => own
                .iter()
                .find(|window| {
                    window
                        .title
                        .starts_with(&*shorten(string(&target["title"]), 100).replace('…', ""))
                })
                .copied(),
        },
    };
    Ok(targets.iter().zip(&numbers).map(front).collect())
}
