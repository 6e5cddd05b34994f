//! One tab.

use std::time::Duration;

use deskbox_proto::{Error, Result, text, v1};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout, timeout_at};

use crate::cdp::{Connection, Events};

/// A hidden or very busy page draws no frame, and is not waited for any longer.
const PAINT_PATIENCE: Duration = Duration::from_secs(2);
const DESCRIBE_DEADLINE: Duration = Duration::from_secs(5);
const MAX_TEXT: usize = 2000;

pub struct Page {
    browser: Connection,
    session: Connection,
    session_id: Value,
    target_id: String,
}

impl Page {
    pub(crate) async fn attach(browser: &Connection, target_id: &str) -> Result<Self> {
        let mut attached = browser
            .call(
                "Target.attachToTarget",
                json!({"targetId": target_id, "flatten": true}),
            )
            .await?;
        let session_id = attached["sessionId"].take();
        Ok(Self {
            browser: browser.clone(),
            session: browser.in_session(session_id.as_str().unwrap_or_default()),
            session_id,
            target_id: target_id.to_owned(),
        })
    }

    pub(crate) async fn is_visible(&self) -> Result<bool> {
        Ok(self.evaluate("document.visibilityState").await? == "visible")
    }

    /// Runs a script in a world of our own, where the page cannot have replaced anything.
    async fn evaluate(&self, script: &str) -> Result<Value> {
        // A tab's main frame has the tab's own id.
        let world = json!({"frameId": self.target_id, "worldName": "deskbox"});
        let world = self.session.call("Page.createIsolatedWorld", world).await?;
        let request = json!({
            "expression": script,
            "contextId": world["executionContextId"],
            "awaitPromise": true,
            "returnByValue": true,
        });
        Ok(self.session.call("Runtime.evaluate", request).await?["result"]["value"].take())
    }

    pub async fn navigate(&self, url: &str, patience: Duration) -> Result<v1::Page> {
        let (deadline, shown) = (Instant::now() + patience, text::shorten(url, 200));
        let mut events = self.session.events();
        drop(self.session.call("Page.enable", json!({})));
        drop(
            self.session
                .call("Page.setLifecycleEventsEnabled", json!({"enabled": true})),
        );
        let started = timeout_at(
            deadline,
            self.session.call("Page.navigate", json!({"url": url})),
        )
        .await;
        let started = started.map_err(|_| {
            Error::timeout(format!("{shown} did not answer in time")).with_hint(
                "allow a longer timeout, or see whether the current page asks before it is left",
            )
        })??;
        // This also takes the focus from the address bar.
        drop(self.session.call("Page.bringToFront", json!({})));
        let unloaded = |note: &str| v1::Page {
            url: text::shorten(url, MAX_TEXT),
            note: note.to_owned(),
            ..v1::Page::default()
        };
        match started["errorText"].as_str().unwrap_or_default() {
            _ if started["isDownload"] == true => {
                return Ok(unloaded(
                    "it is a download, which goes to the Downloads folder",
                ));
            }
            "net::ERR_INVALID_AUTH_CREDENTIALS" => {
                return Ok(unloaded("it asks for a user name and a password"));
            }
            // An error status with an empty body is still what the server meant to send.
            "" | "net::ERR_HTTP_RESPONSE_CODE_FAILURE" => {}
            reason => {
                return Err(Error::precondition(format!(
                    "cannot open {shown}: {reason}"
                )));
            }
        }

        // A jump within the page loads nothing.
        let note = match started["loaderId"].is_string() {
            true => timeout_at(deadline, self.load(&mut events, &started["loaderId"]))
                .await
                .unwrap_or_else(|_| Ok("it is still loading".to_owned()))?,
            false => String::new(),
        };
        if note.is_empty() {
            let _ = timeout(PAINT_PATIENCE, self.evaluate(include_str!("painted.js"))).await;
        }
        self.describe(note).await
    }

    /// Waits until the document of `loader`, or one that replaced it, has loaded, or says why it has not.
    async fn load(&self, events: &mut Events, loader: &Value) -> Result<String> {
        let mut committed = false;
        loop {
            let event = events.next().await?;
            let (params, frame) = (&event.params, &event.params["frame"]);
            let quoted = |value: &Value| {
                format!(
                    "{:?}",
                    text::shorten(value.as_str().unwrap_or_default(), 200)
                )
            };
            match event.method.as_str() {
                "Page.lifecycleEvent" if params["frameId"] == self.target_id => {
                    committed |= params["loaderId"] == *loader;
                    if committed && params["name"] == "load" {
                        return Ok(String::new());
                    }
                }
                "Page.frameNavigated"
                    if committed
                        && frame["id"] == self.target_id
                        && frame["loaderId"] != *loader
                        && frame["unreachableUrl"].is_string() =>
                {
                    return Err(Error::precondition(format!(
                        "the page went on to {}, which cannot be opened",
                        quoted(&frame["unreachableUrl"])
                    )));
                }
                "Page.javascriptDialogOpening" => {
                    return Ok(format!("it shows a dialog: {}", quoted(&params["message"])));
                }
                "Inspector.targetCrashed" if committed => {
                    return Err(Error::precondition("the tab crashed"));
                }
                "Inspector.detached" => return Err(Error::precondition("the tab was closed")),
                _ => {}
            }
        }
    }

    /// The browser process answers this, so a busy page cannot hold it up.
    async fn describe(&self, note: String) -> Result<v1::Page> {
        let info = self
            .browser
            .call("Target.getTargetInfo", json!({"targetId": self.target_id}));
        let info = timeout(DESCRIBE_DEADLINE, info)
            .await
            .map_err(|_| Error::timeout("the browser stopped answering"))??;
        let field = |name: &str| {
            text::shorten(
                info["targetInfo"][name].as_str().unwrap_or_default(),
                MAX_TEXT,
            )
        };
        Ok(v1::Page {
            url: field("url"),
            title: field("title"),
            loaded: note.is_empty(),
            note,
        })
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        drop(self.browser.call(
            "Target.detachFromTarget",
            json!({"sessionId": self.session_id}),
        ));
    }
}
