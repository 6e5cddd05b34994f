//! DevTools messages: JSON, each ended by a NUL byte.

use std::{
    borrow::Cow,
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
};

use deskbox_proto::{Error, Result};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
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
/// The browser's own session.
pub const ROOT: &str = "";

pub struct Connection {
    outgoing: mpsc::UnboundedSender<Vec<u8>>,
    next_id: AtomicU32,
    /// Gone once the pipe has closed.
    calls: Mutex<Option<HashMap<u32, Call>>>,
}

struct Call {
    session: String,
    answer: oneshot::Sender<Result<Value, String>>,
}

/// A command, an answer or an event. Its payload is parsed only by whoever needs it.
#[derive(Default, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    #[serde(default, borrow, skip_serializing_if = "str::is_empty")]
    pub method: Cow<'a, str>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub params: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub result: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing_if = "Option::is_none")]
    pub error: Option<&'a RawValue>,
    #[serde(default, borrow, skip_serializing_if = "str::is_empty")]
    pub session_id: Cow<'a, str>,
}

/// What arrives on a pipe.
pub struct Inbox(FramedRead<OwnedReadHalf, AnyDelimiterCodec>);

pub fn browser_closed() -> Error {
    Error::precondition("the browser closed").with_hint(
        "it needs about 512 MiB of memory; `open` starts it again, and its log is named `browser`",
    )
}

/// A field that the protocol says is a string.
pub fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// JavaScript's strings may hold half of a surrogate pair, which Rust's cannot.
pub fn mend_surrogates(json: &str) -> String {
    let unit = |at: usize| u16::from_str_radix(json.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut copied, mut at) = (String::new(), 0, 0);
    while let Some(offset) = json
        .as_bytes()
        .get(at..)
        .and_then(|rest| rest.iter().position(|byte| *byte == b'\\'))
    {
        at += offset;
        at += match (unit(at), unit(at + 6)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => 12,
            (Some(0xd800..0xe000), _) => {
                mended.extend([&json[copied..at], "\u{fffd}"]);
                copied = at + 6;
                6
            }
            _ => 2,
        };
    }
    mended + &json[copied..]
}

pub fn parse<T: serde::de::DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&mend_surrogates(json)))
}

pub fn payload(raw: Option<&RawValue>) -> Value {
    raw.and_then(|raw| parse(raw.get()).ok())
        .unwrap_or_default()
}

impl Connection {
    pub fn over(pipe: UnixStream) -> (Arc<Self>, Inbox) {
        let (outgoing, queue) = mpsc::unbounded_channel();
        // This ends whatever message an earlier server had begun.
        let _ = outgoing.send(b" \0".to_vec());
        let (reader, writer) = pipe.into_split();
        tokio::spawn(write_messages(writer, queue));
        let connection = Self {
            outgoing,
            // Answers to that server may still be in the pipe, and must match none of our calls.
            next_id: AtomicU32::new((std::process::id() % 64) << 24),
            calls: Mutex::new(Some(HashMap::new())),
        };
        let codec = AnyDelimiterCodec::new_with_max_length(vec![0], Vec::new(), MAX_MESSAGE_BYTES);
        (Arc::new(connection), Inbox(FramedRead::new(reader, codec)))
    }

    pub fn is_closed(&self) -> bool {
        self.calls.lock().is_none()
    }

    pub fn close(&self) {
        self.calls.lock().take();
    }

    pub fn send(&self, message: &Message) {
        let mut bytes = serde_json::to_vec(message).unwrap_or_default();
        bytes.push(0);
        let _ = self.outgoing.send(bytes);
    }

    fn command(&self, session: &str, method: &str, params: &Value) -> u32 {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed) & (u32::MAX >> 1);
        self.send(&Message {
            id: Some(id.into()),
            method: method.into(),
            params: serde_json::value::to_raw_value(params).ok().as_deref(),
            session_id: session.into(),
            ..Message::default()
        });
        id
    }

    /// Sends a command whose answer does not matter.
    pub fn tell(&self, session: &str, method: &str, params: Value) {
        self.command(session, method, &params);
    }

    /// Sends at once, before it is awaited.
    pub fn call(
        &self,
        session: &str,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value>> + use<> {
        let (answer, answered) = oneshot::channel();
        if let Some(calls) = &mut *self.calls.lock() {
            calls.retain(|_, call| !call.answer.is_closed());
            calls.insert(
                self.command(session, method, &params),
                Call {
                    session: session.to_owned(),
                    answer,
                },
            );
        }
        let method = method.to_owned();
        async move {
            let answer = answered.await.map_err(|_| browser_closed())?;
            answer.map_err(|reason| {
                Error::precondition(format!("the browser refused {method}: {reason}"))
            })
        }
    }

    pub fn deliver_answer(&self, message: &Message) {
        let id = message.id.and_then(|id| u32::try_from(id).ok());
        let Some(call) = id.and_then(|id| self.calls.lock().as_mut()?.remove(&id)) else {
            return;
        };
        let _ = call.answer.send(match message.error {
            None => Ok(payload(message.result)),
            error => {
                let error = payload(error);
                Err([string(&error["message"]), string(&error["data"])]
                    .join(" ")
                    .trim()
                    .to_owned())
            }
        });
    }

    /// The browser never answers the calls of a session that has ended.
    pub fn abandon(&self, session: &str) {
        for (_, call) in self
            .calls
            .lock()
            .iter_mut()
            .flat_map(|calls| calls.extract_if(|_, call| call.session == session))
        {
            let _ = call.answer.send(Err("its target has gone".to_owned()));
        }
    }
}

impl Inbox {
    /// Ends when the pipe does.
    pub async fn read_each(mut self, mut take: impl FnMut(&Message)) {
        while let Some(Ok(bytes)) = self.0.next().await {
            if let Ok(message) = serde_json::from_slice(&bytes) {
                take(&message);
            }
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_string_of_a_page_is_read_as_a_lossy_decoder_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let units = [0xd83d, 0xde00, u16::from(b'\\'), u16::from(b'u'), 0xe9];
        for _ in 0..3000 {
            let text: Vec<_> = (0..random.usize(..7))
                .map(|_| units[random.usize(..5)])
                .collect();
            let written = text.iter().map(|unit| match unit {
                0x5c => "\\\\".to_owned(),
                0x75 | 0xe9 => String::from_utf16_lossy(&[*unit]),
                _ => format!("\\u{unit:04x}"),
            });
            let json = format!("\"{}\"", written.collect::<String>());
            assert_eq!(
                parse::<String>(&json).unwrap(),
                String::from_utf16_lossy(&text)
            );
        }
    }
}
