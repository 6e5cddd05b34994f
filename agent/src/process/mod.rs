//! Programs that callers run.

mod excerpt;
mod output;

use std::{io, os::unix::process::ExitStatusExt, process::ExitStatus, time::Duration};

use bytes::Bytes;
use deskbox_proto::{
    Context, Error, Result, text,
    units::bounded_duration,
    v1::{ExecRequest, ExecResponse, Exit, exec_stream_response::Event},
};
use futures::{Stream, StreamExt, stream};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{io::AsyncWriteExt, net::unix::pipe, process::Child, sync::mpsc};

use crate::session::{Session, User};
use excerpt::Excerpt;
use output::Output;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(30 * 24 * 3600);
const TIMEOUT_STATUS: i32 = 124;
/// Chunks in flight. A slow reader holds the program up, and costs no memory.
const BACKLOG: usize = 4;

/// Starts a program. Its events end with its exit, and dropping them kills it.
pub fn start(
    session: &Session,
    request: ExecRequest,
    input: impl Stream<Item = Bytes> + Send + 'static,
) -> Result<mpsc::Receiver<Event>> {
    let timeout = bounded_duration("timeout", request.timeout, DEFAULT_TIMEOUT, LONGEST_TIMEOUT)?;
    let running = Running::spawn(session, &request)?;
    let input = stream::iter([Bytes::from(request.stdin)]).chain(input);
    let (sender, events) = mpsc::channel(BACKLOG);
    tokio::spawn(running.attend(input, timeout, sender));
    Ok(events)
}

/// Runs a program to its end, and keeps the start and the end of what it prints.
pub async fn run(session: &Session, request: ExecRequest) -> Result<ExecResponse> {
    let mut events = start(session, request, stream::empty())?;
    let (mut stdout, mut stderr) = (Excerpt::default(), Excerpt::default());
    while let Some(event) = events.recv().await {
        match event {
            Event::Stdout(bytes) => stdout.push(&bytes),
            Event::Stderr(bytes) => stderr.push(&bytes),
            Event::Exit(Exit {
                exit_code,
                timed_out,
            }) => {
                let (stdout, stdout_omitted_bytes) = stdout.finish();
                let (stderr, stderr_omitted_bytes) = stderr.finish();
                return Ok(ExecResponse {
                    exit_code,
                    timed_out,
                    stdout,
                    stderr,
                    stdout_omitted_bytes,
                    stderr_omitted_bytes,
                });
            }
        }
    }
    Err(Error::internal("the program's status was lost"))
}

struct Running {
    child: Child,
    stdin: pipe::Sender,
    stdout: Output,
    stderr: Output,
}

/// A pipe that `user` can also open by name, as in `echo > /dev/stderr`.
fn pipe_for(user: User) -> io::Result<(pipe::Sender, pipe::Receiver)> {
    let (writer, reader) = pipe::pipe()?;
    std::os::unix::fs::fchown(&reader, Some(user.id), Some(user.id))?;
    Ok((writer, reader))
}

impl Running {
    fn spawn(session: &Session, request: &ExecRequest) -> Result<Self> {
        let program = request
            .argv
            .first()
            .ok_or_else(|| Error::invalid("argv is empty"))?;
        deskbox_proto::boot::check_environment(&request.env)?;
        let user = if request.root {
            User::ROOT
        } else {
            User::DESKTOP
        };
        let mut command = session.command(user, &request.argv);
        let folder = std::path::Path::new(user.home).join(&request.cwd);
        std::fs::read_dir(&folder).context(format_args!("cannot work in {}", folder.display()))?;
        command.current_dir(folder).envs(&request.env);

        let spawn = || -> io::Result<Self> {
            let (stdin, stdout, stderr) = (pipe_for(user)?, pipe_for(user)?, pipe_for(user)?);
            command
                .stdin(stdin.1.into_blocking_fd()?)
                .stdout(stdout.0.into_blocking_fd()?)
                .stderr(stderr.0.into_blocking_fd()?);
            Ok(Self {
                child: tokio::process::Command::from(command).spawn()?,
                stdin: stdin.0,
                stdout: Output::new(stdout.1, Event::Stdout),
                stderr: Output::new(stderr.1, Event::Stderr),
            })
        };
        spawn().map_err(|error| explain_spawn(program, error))
    }

    async fn attend(
        self,
        input: impl Stream<Item = Bytes> + Send + 'static,
        timeout: Duration,
        events: mpsc::Sender<Event>,
    ) {
        let Self {
            mut child,
            stdin,
            mut stdout,
            mut stderr,
        } = self;
        let feeding = tokio::spawn(feed(stdin, input));
        let expiry = async {
            match timeout {
                Duration::ZERO => std::future::pending().await,
                _ => tokio::time::sleep(timeout).await,
            }
        };
        // The program's exit ends the call, even if a background child keeps the pipes open.
        let timed_out = tokio::select! {
            _ = child.wait() => false,
            () = expiry => true,
            () = events.closed() => false,
            never = stdout.forward(&events) => match never {},
            never = stderr.forward(&events) => match never {},
        };
        // The id is there until the leader is reaped, so it cannot be another group's.
        if let Some(leader) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
        let status = child.wait().await;
        feeding.abort();
        stdout.finish(&events).await;
        stderr.finish(&events).await;
        if let Ok(status) = status {
            let exit_code = if timed_out {
                TIMEOUT_STATUS
            } else {
                exit_code(status)
            };
            let _ = events
                .send(Event::Exit(Exit {
                    exit_code,
                    timed_out,
                }))
                .await;
        }
    }
}

async fn feed(mut stdin: pipe::Sender, input: impl Stream<Item = Bytes>) {
    let mut input = std::pin::pin!(input);
    while let Some(bytes) = input.next().await {
        if stdin.write_all(&bytes).await.is_err() {
            break;
        }
    }
}

fn exit_code(status: ExitStatus) -> i32 {
    status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

fn explain_spawn(program: &str, error: io::Error) -> Error {
    let shown = text::shorten(program, 100);
    match error.kind() {
        io::ErrorKind::NotFound if program.contains(' ') => {
            Error::not_found(format!("there is no program {shown:?} in the box"))
                .with_hint("give the program and each argument separately, or use: sh -c '...'")
        }
        io::ErrorKind::NotFound => {
            Error::not_found(format!("there is no program {shown:?} in the box"))
        }
        io::ErrorKind::WouldBlock => Error::exhausted(format!(
            "cannot run {shown:?}: the box is at its limit of processes"
        )),
        _ => Error::from(error).within(format_args!("cannot run {shown:?}")),
    }
}
