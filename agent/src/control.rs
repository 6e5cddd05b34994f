//! How the server and the desktop's launchers ask init for a program.
//!
//! Each connection carries one request as a line of JSON, and one answer, which may hold a descriptor.

use std::{
    io::{IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{BorrowedFd, OwnedFd},
};

use deskbox_browser::resolve_address;
use deskbox_proto::{Context, Error, Result};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest},
    net::UnixStream,
};

pub const SOCKET: &str = "/run/deskbox.sock";
const MAX_REQUEST_BYTES: u64 = 1 << 20;
const MAX_ANSWER_BYTES: usize = 4096;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Answered once the display takes connections.
    Display,
    /// Starts the browser unless it runs, and answers with its DevTools pipe. For root alone.
    DevTools,
    /// Shows pages in the browser, or a new window when there are none.
    Browse(Vec<String>),
}

pub async fn ask(request: &Request) -> Result<Option<OwnedFd>> {
    let doing = "cannot reach the box's init";
    let mut stream = UnixStream::connect(SOCKET).await.context(doing)?;
    let line = serde_json::to_string(request).context(doing)? + "\n";
    stream.write_all(line.as_bytes()).await.context(doing)?;

    let mut bytes = [0; MAX_ANSWER_BYTES];
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let receive = || {
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        let received = recvmsg(
            &stream,
            &mut [IoSliceMut::new(&mut bytes)],
            &mut ancillary,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        let descriptor = ancillary.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Ok((received.bytes, descriptor))
    };
    let (length, descriptor) = stream
        .async_io(Interest::READABLE, receive)
        .await
        .context(doing)?;
    let answer: Result<(), String> = serde_json::from_slice(&bytes[..length]).context(doing)?;
    answer.map(|()| descriptor).map_err(Error::precondition)
}

pub async fn read_request(stream: &mut UnixStream) -> Option<Request> {
    let mut line = String::new();
    BufReader::new(stream.take(MAX_REQUEST_BYTES))
        .read_line(&mut line)
        .await
        .ok()?;
    serde_json::from_str(&line).ok()
}

pub fn answer(stream: &UnixStream, outcome: Result<Option<BorrowedFd>>) {
    let descriptors = Vec::from_iter(outcome.as_ref().ok().copied().flatten());
    let text = serde_json::json!(outcome.map(drop).map_err(|error| error.message)).to_string();
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut ancillary = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        ancillary.push(SendAncillaryMessage::ScmRights(&descriptors));
    }
    // The asker may have left, and then nobody needs the answer.
    let _ = sendmsg(
        stream,
        &[IoSlice::new(text.as_bytes())],
        &mut ancillary,
        SendFlags::NOSIGNAL,
    );
}

/// The `browser` role. Its arguments are addresses, or files relative to the working folder.
pub async fn show_browser(arguments: &[String]) -> Result<()> {
    let absolute = |argument: &String| match std::fs::canonicalize(argument) {
        Ok(path) => path.to_string_lossy().into_owned(),
        Err(_) => argument.clone(),
    };
    let urls = arguments
        .iter()
        .map(|argument| resolve_address(&absolute(argument)));
    ask(&Request::Browse(urls.collect::<Result<_>>()?))
        .await
        .map(drop)
}
