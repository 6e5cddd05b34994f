//! How the server and the desktop's launchers ask init for a program.
//!
//! Each connection carries one request as a line of JSON, and one answer, which may come with a descriptor.

use std::{
    io::{IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::fd::{BorrowedFd, OwnedFd},
};

use deskbox_browser::resolve_address;
use deskbox_proto::{Context, Error, Result, transport::connect_unix};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Interest},
    net::UnixStream,
};

use crate::{invocation::Invocation, session::ScreenId};

const MAX_REQUEST_BYTES: u64 = 4 << 20;

/// All but `Browse` are for root alone.
#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Starts a screen unless it runs, and is answered once its display takes connections.
    Display(ScreenId),
    /// Starts the browser unless it runs, and is answered with its DevTools pipe.
    DevTools(ScreenId),
    /// Answered with that pipe once somebody has started the browser.
    AwaitBrowser(ScreenId),
    /// Answered once the browser is not running.
    AwaitBrowserEnd(ScreenId),
    /// Shows pages in the browser, or a new window when there are none.
    Browse(ScreenId, Vec<String>),
    /// Starts a job. Without a name, it takes one from its program.
    Spawn(String, Invocation),
    Jobs,
    /// Answered once the job with this process id has ended.
    AwaitJob(u32),
}

/// A named background process.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub name: String,
    pub pid: u32,
    pub command: String,
    pub root: bool,
    pub exit_code: Option<i32>,
}

pub struct Answer {
    pub jobs: Vec<Job>,
    pub descriptor: Option<OwnedFd>,
}

/// The jobs, or an error's code, message and hint.
type OnTheWire = Result<Vec<Job>, (i32, String, String)>;

/// Only the agent can open its own. Asking the kernel who calls would not do, since gVisor says "you".
pub fn socket(is_agents: bool) -> std::path::PathBuf {
    crate::session::folder(if is_agents {
        "/run/deskbox-agent.sock"
    } else {
        crate::session::CONTROL_SOCKET
    })
    .into()
}

pub async fn ask(request: &Request) -> Result<Answer> {
    let doing = "cannot reach the box's init";
    let mut stream =
        connect_unix(&socket(!matches!(request, Request::Browse(..)))).context(doing)?;
    let line = serde_json::to_string(request).context(doing)? + "\n";
    stream.write_all(line.as_bytes()).await.context(doing)?;

    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let receive = || {
        let mut ancillary = RecvAncillaryBuffer::new(&mut space);
        recvmsg(
            &stream,
            &mut [IoSliceMut::new(&mut [0])],
            &mut ancillary,
            RecvFlags::CMSG_CLOEXEC,
        )?;
        let descriptor = ancillary.drain().find_map(|message| match message {
            RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
            _ => None,
        });
        Ok(descriptor)
    };
    let descriptor = stream
        .async_io(Interest::READABLE, receive)
        .await
        .context(doing)?;
    let mut text = Vec::new();
    stream.read_to_end(&mut text).await.context(doing)?;
    match serde_json::from_slice::<OnTheWire>(&text).context(doing)? {
        Ok(jobs) => Ok(Answer { jobs, descriptor }),
        Err((code, message, hint)) => Err(Error {
            code,
            message,
            hint,
            retryable: false,
        }),
    }
}

/// Asks something that is answered with one job.
pub async fn ask_for_job(request: &Request) -> Result<Job> {
    ask(request)
        .await?
        .jobs
        .pop()
        .ok_or_else(|| Error::internal("init named no job"))
}

pub async fn read_request(stream: &mut UnixStream) -> Option<Request> {
    let mut line = String::new();
    BufReader::new(stream.take(MAX_REQUEST_BYTES))
        .read_line(&mut line)
        .await
        .ok()?;
    serde_json::from_str(&line).ok()
}

/// The first byte is there to carry the descriptor.
pub async fn answer(
    mut stream: UnixStream,
    jobs: Result<Vec<Job>>,
    descriptor: Option<BorrowedFd<'_>>,
) -> std::io::Result<()> {
    {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut ancillary = SendAncillaryBuffer::new(&mut space);
        if descriptor.is_some() {
            ancillary.push(SendAncillaryMessage::ScmRights(descriptor.as_slice()));
        }
        sendmsg(
            &stream,
            &[IoSlice::new(b" ")],
            &mut ancillary,
            SendFlags::NOSIGNAL,
        )?;
    }
    let outcome: OnTheWire = jobs.map_err(|error| (error.code, error.message, error.hint));
    stream.write_all(&serde_json::to_vec(&outcome)?).await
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
    ask(&Request::Browse(
        ScreenId::of_environment(),
        urls.collect::<Result<_>>()?,
    ))
    .await
    .map(drop)
}
