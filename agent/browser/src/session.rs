//! What a running browser has beyond its profile's files: its tabs, and what it has yet to write.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use deskbox_proto::{
    Result,
    boot::stretched,
    v1::{OpenRequest, Window},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Browser, Opening, Tab,
    cdp::{items, parse, string},
    cookies::to_parameter,
    login::origin_of,
    within,
};

/// A page that shows a dialog, or is stuck, answers nothing.
const PAGE_PATIENCE: Duration = Duration::from_secs(2);
const LOAD_PATIENCE: Duration = Duration::from_secs(10);

/// It is stored with checkpoints, so a new field needs a default.
#[derive(Serialize, Deserialize)]
pub struct Session {
    cookies: Vec<Value>,
    /// By origin.
    local_storage: BTreeMap<String, Value>,
    tabs: Vec<OpenTab>,
}

#[derive(Serialize, Deserialize)]
struct OpenTab {
    url: String,
    label: String,
    is_active: bool,
    session_storage: Value,
}

fn storage_origin(url: &str) -> Option<String> {
    Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https" | "file"))
        .as_ref()
        .map(origin_of)
}

impl Browser {
    /// Isolated contexts keep nothing on disk, and are left out.
    pub async fn session(&self, windows: &[Window]) -> Result<Session> {
        let (active, cookies) = (
            self.tab("", windows).await?,
            self.stored_cookies(None).await?,
        );
        let mut session = Session {
            cookies,
            local_storage: BTreeMap::new(),
            tabs: Vec::new(),
        };
        for tab in self.tabs().iter().filter(|tab| {
            self.context_id(&self.context_name(&tab.context))
                .is_ok_and(|id| id.is_none())
        }) {
            let (url, label, mut session_storage) =
                (tab.url(), tab.state.lock().label.clone(), Value::Null);
            if let Some(origin) = storage_origin(&url) {
                session_storage = within(PAGE_PATIENCE, "the page", tab.session_storage(&origin))
                    .await
                    .unwrap_or_default();
                if !session.local_storage.contains_key(&origin)
                    && let Ok(read) = within(
                        PAGE_PATIENCE,
                        "the page",
                        self.in_origin(&origin, None, "read(false)"),
                    )
                    .await
                {
                    session.local_storage.insert(
                        origin,
                        parse::<Value>(string(&read)).unwrap_or_default()["localStorage"].take(),
                    );
                }
            }
            session.tabs.push(OpenTab {
                url,
                label,
                is_active: Arc::ptr_eq(tab, &active),
                session_storage,
            });
        }
        Ok(session)
    }

    /// For a browser that has just started. Gives what could not be brought back.
    pub async fn resume_session(&self, session: Session) -> Result<Vec<String>> {
        self.tab("", &[]).await?;
        // The profile may still have those that were deleted.
        self.call("Storage.clearCookies", json!({})).await?;
        let cookies: Vec<_> = session
            .cookies
            .iter()
            .map(|cookie| to_parameter(cookie, None))
            .collect();
        self.call("Storage.setCookies", json!({"cookies": cookies}))
            .await?;
        let (mut problems, mut active) = (Vec::new(), None);
        for (origin, entries) in &session.local_storage {
            let call = format!("write({}, true)", json!({"localStorage": entries}));
            problems.extend(self.in_origin(origin, None, &call).await.err());
        }
        for (index, saved) in session.tabs.iter().enumerate() {
            match self.reopen(saved, index > 0, &mut problems).await {
                Ok(tab) if saved.is_active => active = Some(tab),
                outcome => problems.extend(outcome.err()),
            }
        }
        if let Some(tab) = active {
            problems.extend(tab.bring_to_front().await.err());
        }
        Ok(problems
            .into_iter()
            .map(|error| format!("a tab has not come back whole: {}", error.message))
            .collect())
    }

    async fn reopen(
        &self,
        saved: &OpenTab,
        new_tab: bool,
        problems: &mut Vec<deskbox_proto::Error>,
    ) -> Result<Arc<Tab>> {
        let request = OpenRequest {
            url: saved.url.clone(),
            label: saved.label.clone(),
            new_tab,
            ..OpenRequest::default()
        };
        let opening = Opening::check(&request)?;
        let tab = self.tab_for(&opening, &[]).await?;
        if let Some(origin) =
            storage_origin(&saved.url).filter(|_| !items(&saved.session_storage).is_empty())
        {
            self.await_session(
                self.context_name(&tab.context),
                origin,
                &saved.session_storage,
            );
        }
        problems.extend(
            self.open(&tab, &opening, stretched(LOAD_PATIENCE))
                .await
                .err(),
        );
        Ok(tab)
    }
}
