//! Outside clients, which share the pipe. Each has a browser session of its own, and sees no other.

use std::{collections::HashMap, sync::Arc};

use deskbox_proto::{Error, Result};
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{Semaphore, mpsc};

use crate::{
    Browser,
    cdp::{Message, ROOT, payload, string},
};

/// A client that is this far behind is cut off.
const MOST_UNREAD_BYTES: usize = 256 << 20;
const MOST_CLIENTS: usize = 32;

struct Route {
    root: String,
    outbox: mpsc::UnboundedSender<String>,
    room: Arc<Semaphore>,
}

/// By session.
#[derive(Default)]
pub struct Routes(Mutex<HashMap<String, Arc<Route>>>);

/// One client's conversation. Its sessions end when it is dropped.
pub struct Relay {
    browser: Arc<Browser>,
    root: String,
    inbox: mpsc::UnboundedReceiver<String>,
    room: Arc<Semaphore>,
}

impl Routes {
    /// False for a message that is not a client's.
    pub fn forward(&self, message: &Message) -> bool {
        let routes = &mut *self.0.lock();
        let Some(route) = routes.get(&*message.session_id).cloned() else {
            return false;
        };
        let session = || string(&payload(message.params)["sessionId"]).to_owned();
        match &*message.method {
            "Target.attachedToTarget" => drop(routes.insert(session(), route.clone())),
            "Target.detachedFromTarget" => drop(routes.remove(&session())),
            _ => {}
        }
        let session_id = if message.session_id == route.root {
            ROOT
        } else {
            &message.session_id
        };
        let seen = Message {
            session_id: session_id.into(),
            method: message.method.as_ref().into(),
            ..*message
        };
        if !route.deliver(serde_json::to_string(&seen).unwrap_or_default()) {
            routes.retain(|_, other| other.root != route.root);
        }
        true
    }

    pub fn close(&self) {
        self.0.lock().clear();
    }
}

impl Route {
    fn deliver(&self, text: String) -> bool {
        let room = u32::try_from(text.len())
            .ok()
            .and_then(|bytes| self.room.try_acquire_many(bytes).ok());
        room.map(|room| room.forget()).is_some() && self.outbox.send(text).is_ok()
    }
}

impl Browser {
    pub async fn relay(self: &Arc<Self>) -> Result<Relay> {
        if self
            .relays
            .0
            .lock()
            .iter()
            .filter(|(session, route)| **session == route.root)
            .count()
            >= MOST_CLIENTS
        {
            return Err(Error::exhausted(format!(
                "a browser takes at most {MOST_CLIENTS} DevTools clients"
            )));
        }
        // Clients expect a page to be there.
        self.tab("", &[]).await?;
        let root =
            string(&self.call("Target.attachToBrowserTarget", json!({})).await?["sessionId"])
                .to_owned();
        let ((outbox, inbox), room) = (
            mpsc::unbounded_channel(),
            Arc::new(Semaphore::new(MOST_UNREAD_BYTES)),
        );
        self.relays.0.lock().insert(
            root.clone(),
            Arc::new(Route {
                root: root.clone(),
                outbox,
                room: room.clone(),
            }),
        );
        Ok(Relay {
            browser: self.clone(),
            root,
            inbox,
            room,
        })
    }
}

/// Whether it only reads, or is what a client must send for a new tab or a paused request to go on.
fn is_passive(command: &Message) -> bool {
    const VERBS: [&str; 16] = [
        "enable",
        "disable",
        "get",
        "capture",
        "release",
        "detach",
        "continue",
        "fulfill",
        "failRequest",
        "runIfWaitingForDebugger",
        "setAutoAttach",
        "setLifecycleEventsEnabled",
        "setFocusEmulationEnabled",
        "setEmulatedMedia",
        "setDeviceMetricsOverride",
        "createIsolatedWorld",
    ];
    match command.method.split_once('.').unwrap_or_default().1 {
        "addScriptToEvaluateOnNewDocument" => payload(command.params)["source"] == "",
        name => VERBS.iter().any(|verb| name.starts_with(verb)),
    }
}

impl Relay {
    /// A command that could change a page is answered with an error, if `may_act` gives one.
    pub fn send(&self, text: &str, may_act: impl FnOnce() -> Result<()>) -> Result<()> {
        let command = serde_json::from_str::<Message>(text)
            .ok()
            .filter(|command| command.id.is_some_and(|id| i32::try_from(id).is_ok()));
        let mut command = command.ok_or_else(|| {
            Error::invalid("a DevTools command is a JSON object with an `id` and a `method`")
        })?;
        if command.session_id == ROOT {
            command.session_id = self.root.as_str().into();
        }
        let routes = self.browser.relays.0.lock();
        let (code, message) = match routes
            .get(&*command.session_id)
            .filter(|route| route.root == self.root)
        {
            None => (-32001, "Session with given id not found.".to_owned()),
            Some(_) => match if is_passive(&command) {
                Ok(())
            } else {
                may_act()
            } {
                Ok(()) => {
                    self.browser.connection.send(&command);
                    return Ok(());
                }
                Err(error) => (-32000, error.message),
            },
        };
        let mut refusal = json!({"id": command.id, "error": {"code": code, "message": message}});
        if code == -32000 && command.session_id != self.root {
            refusal["sessionId"] = command.session_id.into();
        }
        routes
            .get(&self.root)
            .inspect(|route| _ = route.deliver(refusal.to_string()));
        Ok(())
    }

    /// Nothing once the browser has closed.
    pub async fn next(&mut self) -> Option<String> {
        self.inbox
            .recv()
            .await
            .inspect(|text| self.room.add_permits(text.len()))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.browser
            .relays
            .0
            .lock()
            .retain(|_, route| route.root != self.root);
        self.browser.connection.tell(
            ROOT,
            "Target.detachFromTarget",
            json!({"sessionId": self.root}),
        );
    }
}
