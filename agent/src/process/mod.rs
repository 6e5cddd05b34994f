//! Programs that callers run and wait for.

pub mod family;
mod group;
mod output;
pub mod table;
mod terminal;

use std::{io, time::Duration};

use bytes::Bytes;
use deskbox_proto::{
    Error, Result,
    excerpt::Excerpt,
    v1::{ExecRequest, ExecResponse, Exit, Size, exec_stream_response::Event},
};
use futures::{Stream, StreamExt, stream};
use tokio::{io::AsyncWriteExt, net::unix::pipe, process::Child, sync::mpsc};

use crate::{
    invocation::{Invocation, TIMEOUT_STATUS, exit_code},
    limits::Tally,
    session::{Session, User},
};

pub use group::{Group, end_abandoned};
use output::Output;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// Chunks in flight. A slow reader holds the program up, and costs no memory.
const BACKLOG: usize = 4;

/// Bytes for a program, and a new size for its terminal.
pub type Input = (Bytes, Option<Size>);

/// Starts a program. Its events end with its exit, and dropping them kills it.
pub fn start(
    session: &Session,
    request: ExecRequest,
    terminal: Option<Size>,
    input: impl Stream<Item = Input> + Send + 'static,
) -> Result<mpsc::Receiver<Event>> {
    // A person at a terminal is not cut off.
    let invocation = Invocation::read(
        &request,
        if terminal.is_some() {
            Duration::ZERO
        } else {
            DEFAULT_TIMEOUT
        },
    )?;
    let running = Running::spawn(invocation.command(session)?, &invocation, terminal)
        .map_err(|error| invocation.explain(error))?;
    let input = stream::iter([(Bytes::from(request.stdin), None)]).chain(input);
    let (sender, events) = mpsc::channel(BACKLOG);
    tokio::spawn(running.attend(input, invocation.expiry(), sender));
    Ok(events)
}

/// Runs a program to its end, and keeps the start and the end of what it prints.
pub async fn run(session: &Session, request: ExecRequest) -> Result<ExecResponse> {
    let mut events = start(session, request, None, stream::empty())?;
    let (mut stdout, mut stderr) = (Excerpt::default(), Excerpt::default());
    while let Some(event) = events.recv().await {
        match event {
            Event::Stdout(bytes) => stdout.push(&bytes),
            Event::Stderr(bytes) => stderr.push(&bytes),
            Event::Exit(Exit {
                exit_code,
                timed_out,
                limit,
            }) => {
                let (stdout, stdout_omitted_bytes) = stdout.finish();
                let (stderr, stderr_omitted_bytes) = stderr.finish();
                return Ok(ExecResponse {
                    exit_code,
                    timed_out,
                    limit,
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
    group: Group,
    stdin: pipe::Sender,
    stdout: Output,
    stderr: Output,
    has_terminal: bool,
    tally: Tally,
}

/// A pipe that `user` can also open by name, as in `echo > /dev/stderr`.
pub fn pipe_for(user: User) -> io::Result<(pipe::Sender, pipe::Receiver)> {
    let (writer, reader) = pipe::pipe()?;
    std::os::unix::fs::fchown(&reader, Some(user.id), Some(user.group))?;
    Ok((writer, reader))
}

impl Running {
    fn spawn(
        mut command: std::process::Command,
        invocation: &Invocation,
        terminal: Option<Size>,
    ) -> io::Result<Self> {
        let user = User::chosen(invocation.root);
        let (errors, stderr) = pipe_for(user)?;
        let (stdin, stdout) = match terminal {
            Some(size) => terminal::attach(&mut command, user, size)?,
            None => {
                let ((stdin, input), (output, stdout)) = (pipe_for(user)?, pipe_for(user)?);
                command
                    .stdin(input.into_blocking_fd()?)
                    .stdout(output.into_blocking_fd()?)
                    .stderr(errors.into_blocking_fd()?);
                (stdin, stdout)
            }
        };
        let tally = Tally::now();
        let child = tokio::process::Command::from(command).spawn()?;
        Ok(Self {
            group: Group::led_by(child.id().unwrap_or_default()),
            child,
            stdin,
            stdout: Output::new(stdout, Event::Stdout),
            stderr: Output::new(stderr, Event::Stderr),
            has_terminal: terminal.is_some(),
            tally,
        })
    }

    async fn attend(
        self,
        input: impl Stream<Item = Input> + Send + 'static,
        expiry: impl Future<Output = ()>,
        events: mpsc::Sender<Event>,
    ) {
        let Self {
            mut child,
            group,
            stdin,
            mut stdout,
            mut stderr,
            has_terminal,
            tally,
        } = self;
        let feeding = tokio::spawn(feed(stdin, input, has_terminal));
        // The program's exit ends the call, even if a background child keeps the pipes open.
        let timed_out = tokio::select! {
            _ = child.wait() => false,
            () = expiry => true,
            () = events.closed() => false,
            never = stdout.forward(&events) => match never {},
            never = stderr.forward(&events) => match never {},
        };
        // The id is there until the leader is reaped, so it cannot be another group's.
        if child.id().is_some() {
            group.kill();
        }
        let status = child.wait().await;
        drop(group);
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
                    limit: tally
                        .limit_behind(exit_code)
                        .filter(|_| !timed_out)
                        .map(Into::into),
                }))
                .await;
        }
    }
}

async fn feed(
    mut stdin: pipe::Sender,
    input: impl Stream<Item = Input>,
    has_terminal: bool,
) -> io::Result<()> {
    let mut input = std::pin::pin!(input);
    while let Some((bytes, size)) = input.next().await {
        if let Some(size) = size.filter(|_| has_terminal) {
            terminal::resize(&stdin, size)?;
        }
        stdin.write_all(&bytes).await?;
    }
    if has_terminal {
        stdin.write_all(terminal::END_OF_INPUT).await?;
    }
    Ok(())
}
