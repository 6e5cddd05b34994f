//! Chromium, through the DevTools protocol on a pipe.

mod address;
mod cdp;
mod page;

use std::time::Duration;

use deskbox_proto::{Error, Result, units::show_duration, v1::OpenResponse};
use serde::Deserialize;
use serde_json::json;
use tokio::{net::UnixStream, time::Instant};

pub use address::resolve_address;
use cdp::Connection;
use page::Page;

/// How long a tab may take to say whether it is in front. A busy one is passed over.
const VISIBILITY_PATIENCE: Duration = Duration::from_millis(300);

pub struct Browser {
    connection: Connection,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    target_id: String,
    r#type: String,
    url: String,
}

impl Browser {
    /// Takes over a pipe, which an earlier server may have left in the middle of a message.
    pub fn over(pipe: UnixStream) -> Self {
        Self {
            connection: Connection::over(pipe),
        }
    }

    pub fn is_closed(&self) -> bool {
        self.connection.is_closed()
    }

    pub async fn open(&self, url: &str, new_tab: bool, timeout: Duration) -> Result<OpenResponse> {
        let deadline = Instant::now() + timeout;
        let tab = async {
            if new_tab {
                self.new_tab().await
            } else {
                self.front_tab().await
            }
        };
        let page = tokio::time::timeout_at(deadline, tab).await.map_err(|_| {
            Error::timeout(format!(
                "the browser did not answer within {}",
                show_duration(timeout)
            ))
            .with_hint("see `deskbox logs BOX browser`")
        })??;
        page.navigate(url, deadline).await
    }

    async fn new_tab(&self) -> Result<Page> {
        let created = self
            .connection
            .call("Target.createTarget", json!({"url": "about:blank"}))
            .await?;
        Page::attach(
            &self.connection,
            created["targetId"].as_str().unwrap_or_default(),
        )
        .await
    }

    async fn front_tab(&self) -> Result<Page> {
        let tabs = self.tabs().await?;
        let mut fallback = None;
        for tab in &tabs {
            let page = Page::attach(&self.connection, &tab.target_id).await?;
            if tabs.len() == 1 {
                return Ok(page);
            }
            match tokio::time::timeout(VISIBILITY_PATIENCE, page.is_visible()).await {
                Ok(Ok(true)) => return Ok(page),
                Ok(Ok(false)) => {}
                Ok(Err(_)) | Err(_) => fallback = fallback.or(Some(page)),
            }
        }
        match fallback {
            Some(page) => Ok(page),
            None => self.new_tab().await,
        }
    }

    /// The open tabs, once there is one.
    async fn tabs(&self) -> Result<Vec<Target>> {
        let mut events = self.connection.events();
        self.connection
            .call("Target.setDiscoverTargets", json!({"discover": true}))
            .await?;
        loop {
            let mut listed = self.connection.call("Target.getTargets", json!({})).await?;
            let mut tabs: Vec<Target> =
                serde_json::from_value(listed["targetInfos"].take()).unwrap_or_default();
            tabs.retain(|target| target.r#type == "page" && !target.url.starts_with("devtools:"));
            if !tabs.is_empty() {
                return Ok(tabs);
            }
            events.next().await?;
        }
    }
}
