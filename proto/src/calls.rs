//! A call's messages, as a trace wants them. The orchestrator collects them, or else the agent does.

use bytes::Bytes;

use crate::{Error, v1::CallMessages};

/// It asks an agent to keep a call in its journal, and holds the name of the caller's token.
pub const KEEP_CALL: http::HeaderName = http::HeaderName::from_static("deskbox-keep-call");
/// Of a stream in each direction. Beyond it, only the last message is kept.
const MOST_BYTES: u64 = 8 << 20;

impl CallMessages {
    pub fn push(&mut self, message: Bytes) {
        if self.bytes > MOST_BYTES && self.kept.len() > 1 {
            self.kept.pop();
            self.is_cut = true;
        }
        // Even an empty message takes room.
        self.bytes += (message.len() + size_of::<Bytes>()) as u64;
        self.kept.push(message);
    }

    pub fn is_empty(&self) -> bool {
        self.kept.is_empty()
    }
}

pub fn abandoned() -> Error {
    Error::unavailable("its caller left before the answer")
}
