//! Chromium, through the DevTools protocol on a pipe.

mod address;
mod cdp;
mod page;

use std::time::Duration;

use deskbox_proto::{Error, Result, units::show_duration};
use futures::{StreamExt, stream::FuturesUnordered};
use serde::Deserialize;
use serde_json::json;
use tokio::net::UnixStream;

pub use address::resolve_address;
use cdp::Connection;
pub use page::Page;

/// How long a tab may take to say whether it is in front.
const VISIBILITY_PATIENCE: Duration = Duration::from_secs(2);
const START_PATIENCE: Duration = Duration::from_secs(15);
const QUIT_PATIENCE: Duration = Duration::from_secs(2);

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

    /// A new tab, or the one in front.
    pub async fn tab(&self, new_tab: bool, timeout: Duration) -> Result<Page> {
        let tab = async {
            if new_tab {
                self.new_tab().await
            } else {
                self.front_tab().await
            }
        };
        match tokio::time::timeout(timeout, tab).await {
            Ok(Ok(page)) => Ok(page),
            // A browser that is quitting refuses calls for a moment before its pipe closes.
            Ok(Err(error)) => {
                let mut events = self.connection.events();
                let _ = tokio::time::timeout(QUIT_PATIENCE, async {
                    while events.next().await.is_ok() {}
                })
                .await;
                Err(error)
            }
            Err(_) => Err(Error::timeout(format!(
                "the browser did not answer within {}",
                show_duration(timeout)
            ))
            .with_hint("see `deskbox logs BOX browser`")),
        }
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

    /// A tab that hangs, has crashed or shows a dialog cannot go anywhere, so then it is a new one.
    async fn front_tab(&self) -> Result<Page> {
        let tabs = self.tabs().await?;
        let probe = async |tab: &Target| {
            let page = Page::attach(&self.connection, &tab.target_id).await.ok()?;
            let is_visible = page.is_visible().await.ok()?;
            (is_visible || tabs.len() == 1).then_some(page)
        };
        let mut probes: FuturesUnordered<_> = tabs.iter().map(probe).collect();
        let first_visible = async {
            while let Some(found) = probes.next().await {
                if found.is_some() {
                    return found;
                }
            }
            None
        };
        // A browser that has just started is slow, and its blank page cannot be hung.
        let is_fresh =
            matches!(&tabs[..], [only] if ["", "about:blank"].contains(&only.url.as_str()));
        match tokio::time::timeout(
            if is_fresh {
                START_PATIENCE
            } else {
                VISIBILITY_PATIENCE
            },
            first_visible,
        )
        .await
        {
            Ok(Some(page)) => Ok(page),
            _ => self.new_tab().await,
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
