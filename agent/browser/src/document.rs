//! One frame's document, and our script in it.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::Duration,
};

use deskbox_elements::{Handle, new_serial, obstacle, stale};
use deskbox_proto::{Error, ErrorCode, Result};
use futures::future::join_all;
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{
    Tab,
    cdp::{items, parse, string},
    evaluate::outcome,
    scripts,
    tab::PAGE_DEADLINE,
};

/// The number of the document's own node.
pub const TOP: u32 = 0;
const SCRATCH: &str = "scratch";

pub struct Document {
    pub serial: u32,
    tab: Weak<Tab>,
    session: String,
    frame: String,
    context: Value,
    /// The script's `entry`.
    entry: Value,
    /// The frame element that shows it.
    pub parent: Option<(Arc<Document>, u32)>,
    /// The ids of its frames, by their elements.
    frames: Mutex<HashMap<u32, String>>,
    pub received: Mutex<crate::rows::Received>,
}

#[derive(Deserialize)]
struct Refusal {
    kind: String,
    message: String,
    hint: String,
}

impl From<Refusal> for Error {
    fn from(
        Refusal {
            kind,
            message,
            hint,
        }: Refusal,
    ) -> Self {
        match kind.as_str() {
            "stale" => stale(&message),
            "obstacle" => obstacle(message).with_hint(hint),
            "invalid" => Self::invalid(message).with_hint(hint),
            _ => Self::precondition(message).with_hint(hint),
        }
    }
}

impl Tab {
    pub(crate) async fn document(self: &Arc<Self>) -> Result<Arc<Document>> {
        self.document_of(&self.page(), &self.session(), None).await
    }

    /// The whole of the page that it shows now.
    pub async fn root(self: &Arc<Self>) -> Result<Handle> {
        Ok(self.document().await?.handle(TOP))
    }

    /// The frame that keys go to, unless they go to the browser's own controls.
    async fn focused_document(self: &Arc<Self>) -> Result<Option<Arc<Document>>> {
        let mut document = self.document().await?;
        if !document.ask::<bool>("hasFocus", json!([])).await? {
            return Ok(None);
        }
        while let Some(frame) = document.ask("focusedFrame", json!([])).await? {
            document = document.inside(frame).await?;
        }
        Ok(Some(document))
    }

    pub async fn focused_origin(self: &Arc<Self>) -> Result<Option<String>> {
        match self.focused_document().await? {
            Some(document) => document.ask("origin", json!([])).await,
            None => Ok(None),
        }
    }

    /// Whether a password's field has the focus, or with `anywhere`, is in the frame that has.
    pub async fn is_at_password(self: &Arc<Self>, anywhere: bool) -> Result<Option<bool>> {
        match self.focused_document().await? {
            Some(document) => document.ask("atPassword", json!([anywhere])).await,
            None => Ok(None),
        }
    }

    async fn document_of(
        self: &Arc<Self>,
        frame: &str,
        session: &str,
        parent: Option<(Arc<Document>, u32)>,
    ) -> Result<Arc<Document>> {
        let cell = self
            .state
            .lock()
            .documents
            .entry(frame.to_owned())
            .or_default()
            .clone();
        let set_up = async || {
            let call = async |method, params| {
                self.call_in(session, method, params, PAGE_DEADLINE)
                    .await
                    .map_err(|error| self.unless_left(error))
            };
            let context = call(
                "Page.createIsolatedWorld",
                json!({"frameId": frame, "worldName": "deskbox"}),
            )
            .await?["executionContextId"]
                .take();
            let entry = outcome(
                call(
                    "Runtime.evaluate",
                    json!({"expression": *scripts::DOCUMENT, "contextId": context}),
                )
                .await?,
            )?;
            Ok(Arc::new(Document {
                serial: new_serial(),
                tab: Arc::downgrade(self),
                session: session.to_owned(),
                frame: frame.to_owned(),
                context,
                entry: entry["objectId"].clone(),
                parent,
                frames: Mutex::default(),
                received: Mutex::default(),
            }))
        };
        cell.get_or_try_init(set_up).await.cloned()
    }

    /// The browser refuses a call on a document only when that has gone.
    fn unless_left(&self, error: Error) -> Error {
        match error.code() == ErrorCode::FailedPrecondition
            && !self.connection.is_closed()
            && self.blockage(&self.state.lock()).is_none()
        {
            true => stale("its page has been left"),
            false => error,
        }
    }
}

impl Document {
    pub fn handle(self: &Arc<Self>, local: u32) -> Handle {
        Handle {
            holder: self.clone(),
            local,
        }
    }

    pub fn tab(&self) -> Result<Arc<Tab>> {
        self.tab
            .upgrade()
            .ok_or_else(|| stale("its tab has been closed"))
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value> {
        self.tab()?
            .call_in(&self.session, method, params, PAGE_DEADLINE)
            .await
    }

    async fn call_entry(
        &self,
        function: &str,
        arguments: Value,
        patience: Duration,
    ) -> Result<Value> {
        let (tab, function) = (
            self.tab()?,
            format!("function (...all) {{ return this.{function}(...all) }}"),
        );
        let request = json!({
            "objectId": self.entry, "functionDeclaration": function, "arguments": arguments,
            "awaitPromise": true, "objectGroup": SCRATCH,
            // What a click may do, such as open a popup, our actions may do too.
            "userGesture": arguments[0]["value"] == "invoke",
        });
        let answer = tab
            .call_in(&self.session, "Runtime.callFunctionOn", request, patience)
            .await
            .map_err(|error| tab.unless_left(error));
        if answer
            .as_ref()
            .is_err_and(|error| error.code() == ErrorCode::NotFound)
        {
            // `document.open` and the like replace a document without a navigation.
            let documents = &mut tab.state.lock().documents;
            documents.retain(|frame, cell| {
                *frame != self.frame || cell.get().is_none_or(|known| known.serial != self.serial)
            });
        }
        outcome(answer?)
    }

    pub async fn ask_within<T: DeserializeOwned>(
        &self,
        method: &str,
        parameters: Value,
        patience: Duration,
    ) -> Result<T> {
        let answer = self
            .call_entry(
                "answer",
                json!([{"value": method}, {"value": parameters}]),
                patience,
            )
            .await?;
        let parsed = parse::<Result<T, Refusal>>(string(&answer["value"]));
        Ok(parsed.map_err(|error| {
            Error::internal(format!("cannot read the page's answer: {error}"))
        })??)
    }

    /// Calls one of the methods of `main.js`.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, parameters: Value) -> Result<T> {
        self.ask_within(method, parameters, PAGE_DEADLINE).await
    }

    /// The protocol's own handle on a node. `kind` is `element`, or `field` to follow a label.
    pub async fn object(&self, kind: &str, node: u32) -> Result<Value> {
        let found = self
            .call_entry(kind, json!([{"value": node}]), PAGE_DEADLINE)
            .await;
        Ok(found.map_err(|error| {
            if error.code() == ErrorCode::InvalidArgument {
                stale("it has been removed from its page")
            } else {
                error
            }
        })?["objectId"]
            .take())
    }

    /// The document that a frame element shows.
    pub async fn inside(self: &Arc<Self>, node: u32) -> Result<Arc<Self>> {
        let known = self.frames.lock().get(&node).cloned();
        let frame = match known {
            Some(frame) => frame,
            None => {
                let described = self
                    .call(
                        "DOM.describeNode",
                        json!({"objectId": self.object("element", node).await?}),
                    )
                    .await?;
                string(&described["node"]["frameId"]).to_owned()
            }
        };
        let tab = self.tab()?;
        let session = tab
            .state
            .lock()
            .remote_frames
            .get(&frame)
            .cloned()
            .unwrap_or_else(|| self.session.clone());
        // An element that is moved gets a new frame.
        self.frames.lock().remove(&node);
        let document = tab
            .document_of(&frame, &session, Some((self.clone(), node)))
            .await?;
        self.frames.lock().insert(node, frame);
        Ok(document)
    }

    /// Hands the script the closed shadow roots of the elements that it suspects. False when they had none.
    pub async fn open_closed_roots(&self) -> Result<bool> {
        let suspects = self
            .call_entry("takeSuspects", json!([]), PAGE_DEADLINE)
            .await?;
        let listed = self
            .call(
                "Runtime.getProperties",
                json!({"objectId": suspects["objectId"], "ownProperties": true}),
            )
            .await?;
        let open = async |host: &Value| {
            let described = self
                .call(
                    "DOM.describeNode",
                    json!({"objectId": host, "depth": 0, "pierce": true}),
                )
                .await
                .ok()?;
            let root = items(&described["node"]["shadowRoots"])
                .iter()
                .find(|root| root["shadowRootType"] == "closed")?;
            let request = json!({"backendNodeId": root["backendNodeId"], "executionContextId": self.context, "objectGroup": SCRATCH});
            let resolved = self.call("DOM.resolveNode", request).await.ok()?;
            self.call_entry(
                "adopt",
                json!([{"objectId": resolved["object"]["objectId"]}]),
                PAGE_DEADLINE,
            )
            .await
            .ok()
        };
        let hosts = items(&listed["result"])
            .iter()
            .filter_map(|property| property["value"].get("objectId"));
        Ok(join_all(hosts.map(open).collect::<Vec<_>>())
            .await
            .iter()
            .any(Option::is_some))
    }

    pub fn tell(&self, method: &str, params: Value) {
        self.tab
            .upgrade()
            .inspect(|tab| tab.connection.tell(&self.session, method, params));
    }
}
