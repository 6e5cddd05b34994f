//! DevTools messages: JSON, each ended by a NUL byte.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use deskbox_proto::{Error, Result};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    io::AsyncWriteExt,
    net::{
        UnixStream,
        unix::{OwnedReadHalf, OwnedWriteHalf},
    },
    sync::{mpsc, oneshot},
};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};

const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Clone)]
pub struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    shared: Arc<Shared>,
    /// The attached target that calls go to. The browser itself has none.
    session: Option<String>,
}

struct Shared {
    next_id: AtomicU32,
    /// Gone once the pipe has closed.
    waiting: Mutex<Option<Waiting>>,
}

#[derive(Default)]
struct Waiting {
    calls: HashMap<u32, oneshot::Sender<Incoming>>,
    listeners: Vec<(Option<String>, mpsc::UnboundedSender<Event>)>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Incoming {
    id: Option<u32>,
    session_id: Option<String>,
    method: Option<String>,
    #[serde(default, alias = "params")]
    result: Value,
    error: Option<Value>,
}

pub struct Event {
    pub method: String,
    pub params: Value,
}

pub struct Events(mpsc::UnboundedReceiver<Event>);

fn browser_closed() -> Error {
    Error::unavailable("the browser closed").with_hint(
        "it needs about 512 MiB of memory; `open` starts it again, and its log is named `browser`",
    )
}

impl Connection {
    pub fn over(pipe: UnixStream) -> Self {
        // Answers to an earlier server may still be in the pipe, and must match none of our calls.
        let first_id = (std::process::id() % 1024) << 20;
        let shared = Arc::new(Shared {
            next_id: AtomicU32::new(first_id),
            waiting: Mutex::new(Some(Waiting::default())),
        });
        let (outgoing, queue) = mpsc::unbounded_channel();
        // This ends whatever message that server had begun.
        let _ = outgoing.send(b" \0".to_vec());
        let (reader, writer) = pipe.into_split();
        tokio::spawn(write_messages(writer, queue));
        tokio::spawn(read_messages(reader, shared.clone()));
        Self {
            outgoing,
            shared,
            session: None,
        }
    }

    pub fn in_session(&self, session: &str) -> Self {
        Self {
            session: Some(session.to_owned()),
            ..self.clone()
        }
    }

    pub fn is_closed(&self) -> bool {
        self.shared.waiting.lock().is_none()
    }

    /// Sends at once. The answer need not be awaited.
    pub fn call(
        &self,
        method: &'static str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let id = self.shared.next_id.fetch_add(1, Ordering::Relaxed);
        let (answer, answered) = oneshot::channel();
        if let Some(waiting) = &mut *self.shared.waiting.lock() {
            waiting.calls.retain(|_, call| !call.is_closed());
            waiting.calls.insert(id, answer);
        }
        let mut message = json!({"id": id, "method": method, "params": params});
        if let Some(session) = &self.session {
            message["sessionId"] = session.as_str().into();
        }
        let _ = self.outgoing.send(format!("{message}\0").into_bytes());
        async move {
            let answer: Incoming = answered.await.map_err(|_| browser_closed())?;
            match answer.error {
                None => Ok(answer.result),
                Some(error) => {
                    let reason = error["message"].as_str().unwrap_or("no reason given");
                    Err(Error::precondition(format!(
                        "the browser refused {method}: {reason}"
                    )))
                }
            }
        }
    }

    /// This session's events from now on.
    pub fn events(&self) -> Events {
        let (sender, receiver) = mpsc::unbounded_channel();
        if let Some(waiting) = &mut *self.shared.waiting.lock() {
            waiting.listeners.push((self.session.clone(), sender));
        }
        Events(receiver)
    }
}

impl Events {
    pub async fn next(&mut self) -> Result<Event> {
        self.0.recv().await.ok_or_else(browser_closed)
    }
}

async fn write_messages(mut writer: OwnedWriteHalf, mut queue: mpsc::UnboundedReceiver<Vec<u8>>) {
    while let Some(message) = queue.recv().await {
        if writer.write_all(&message).await.is_err() {
            break;
        }
    }
    // Shutting the socket down would close the browser, which outlives us.
    writer.forget();
}

async fn read_messages(reader: OwnedReadHalf, shared: Arc<Shared>) {
    let codec = AnyDelimiterCodec::new_with_max_length(vec![0], Vec::new(), MAX_MESSAGE_BYTES);
    let mut messages = FramedRead::new(reader, codec);
    while let Some(Ok(message)) = messages.next().await {
        if let (Ok(incoming), Some(waiting)) = (
            serde_json::from_slice(&message),
            &mut *shared.waiting.lock(),
        ) {
            waiting.deliver(incoming);
        }
    }
    shared.waiting.lock().take();
}

impl Waiting {
    fn deliver(&mut self, incoming: Incoming) {
        if let Some(method) = &incoming.method {
            self.listeners.retain(|(_, listener)| !listener.is_closed());
            for (_, listener) in self
                .listeners
                .iter()
                .filter(|(session, _)| *session == incoming.session_id)
            {
                let _ = listener.send(Event {
                    method: method.clone(),
                    params: incoming.result.clone(),
                });
            }
        } else if let Some(call) = incoming.id.and_then(|id| self.calls.remove(&id)) {
            let _ = call.send(incoming);
        }
    }
}
