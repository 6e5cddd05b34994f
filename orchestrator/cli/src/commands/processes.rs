//! `exec`, `shell`, `ps`, `kill` and `logs`.

use std::{io::Write, process::ExitCode};

use clap::Args;
use deskbox_proto::{
    Context as _, Error, Result,
    v1::{
        BoxRequest, ExecRequest, ExecStreamRequest, Exit, KillRequest, Limit, LogsRequest,
        ProcessInfo, SpawnRequest, exec_stream_response::Event,
    },
};
use deskbox_sdk::Client;
use futures::{StreamExt, stream};
use tokio_util::io::ReaderStream;

use super::{Context, OnScreen, Selector};
use crate::{
    input::read_input,
    output::{note, table, write_data},
    terminal::{self, RawMode},
    values,
};

const CHUNK_BYTES: usize = 256 << 10;

// Where and as whom a program runs.
#[derive(Args)]
pub struct Setting {
    #[command(flatten)]
    place: OnScreen,
    /// Run it as the box's root
    #[arg(long)]
    root: bool,
    /// An environment variable
    #[arg(long, value_name = "K=V", value_parser = values::pair)]
    env: Vec<(String, String)>,
    /// The working directory [default: the user's home]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
}

impl Setting {
    fn request(self, argv: Vec<String>) -> ExecRequest {
        let Self {
            place: OnScreen { r#box, screen },
            root,
            env,
            cwd,
        } = self;
        ExecRequest {
            r#box,
            argv,
            env: env.into_iter().collect(),
            cwd: cwd.unwrap_or_default(),
            root,
            screen,
            ..ExecRequest::default()
        }
    }

    pub async fn shell(self, context: &Context) -> Result<ExitCode> {
        streamed(
            &context.client,
            self.request(vec!["bash".into(), "-l".into()]),
            true,
            true,
        )
        .await
        .map(status)
    }
}

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    setting: Setting,
    /// When to kill it and its process group, or 0s for never [default: 2m, and never with -t or --detach]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    timeout: Option<prost_types::Duration>,
    /// Pass standard input on to it
    #[arg(short, long)]
    interactive: bool,
    /// Give it a terminal
    #[arg(short, long, conflicts_with = "json")]
    tty: bool,
    /// Leave it running in the background, and print its name
    #[arg(short, long, conflicts_with_all = ["interactive", "tty"])]
    detach: bool,
    /// Its name for `ps`, `logs` and `kill` [default: the program's]
    #[arg(long, requires = "detach")]
    name: Option<String>,
    /// With the same id, the box runs it only once
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    argv: Vec<String>,
}

fn status(exit_code: i32) -> ExitCode {
    ExitCode::from(u8::try_from(exit_code).unwrap_or(u8::MAX))
}

impl Exec {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let client = self.request_id.map_or(Ok(context.client.clone()), |id| {
            context.client.with_request_id(&id)
        })?;
        let mut request = ExecRequest {
            timeout: self.timeout,
            ..self.setting.request(self.argv)
        };
        if self.detach {
            let request = SpawnRequest {
                r#box: request.r#box.clone(),
                name: self.name.unwrap_or_default(),
                start: Some(request),
            };
            context.output.response(
                client.processes().spawn(request).await?.get_ref(),
                |process| process.name.clone(),
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        if !context.output.json {
            return streamed(&client, request, self.interactive, self.tty)
                .await
                .map(status);
        }
        if self.interactive {
            request.stdin = String::from_utf8(read_input("-".as_ref())?)
                .map_err(|_| Error::invalid("with --json, the input must be text"))?;
        }
        let response = client.processes().exec(request).await?.into_inner();
        context
            .output
            .response(&response, |_| String::new())
            .map(|()| status(response.exit_code))
    }
}

async fn streamed(
    client: &Client,
    request: ExecRequest,
    interactive: bool,
    tty: bool,
) -> Result<i32> {
    let doing = "cannot use the terminal";
    let first = ExecStreamRequest {
        r#box: request.r#box.clone(),
        start: Some(request),
        terminal: tty.then(terminal::size),
        ..ExecStreamRequest::default()
    };
    let chunks = stream::iter(
        interactive.then(|| ReaderStream::with_capacity(tokio::io::stdin(), CHUNK_BYTES)),
    )
    .flatten();
    let input = chunks
        .map(|chunk| {
            Some(ExecStreamRequest {
                stdin: chunk.ok()?,
                ..ExecStreamRequest::default()
            })
        })
        .chain(stream::iter([None]));
    let resizes = stream::iter(tty.then(terminal::resizes).transpose().context(doing)?).flatten();
    let resizes = resizes.map(|size| {
        Some(ExecStreamRequest {
            terminal: Some(size),
            ..ExecStreamRequest::default()
        })
    });
    // The end of the input ends the requests, though resizes never end.
    let later =
        tokio_stream::StreamExt::map_while(stream::select(input, resizes), |request| request);
    let mut responses = client
        .processes()
        .exec_stream(stream::iter([first]).chain(later))
        .await?
        .into_inner();
    let raw_mode = (interactive && tty)
        .then(RawMode::enter)
        .transpose()
        .context(doing)?;
    while let Some(response) = responses.message().await? {
        match response.event {
            Some(Event::Stdout(bytes)) => write_data(&bytes)?,
            Some(Event::Stderr(bytes)) => std::io::stderr()
                .write_all(&bytes)
                .context("cannot write the output")?,
            Some(Event::Exit(
                exit @ Exit {
                    exit_code,
                    timed_out,
                    ..
                },
            )) => {
                drop(raw_mode);
                match exit.limit() {
                    _ if timed_out => note(
                        "error: the program timed out and was killed\nhint: allow more time with --timeout",
                    ),
                    Limit::Memory => note(
                        "error: the box reached its memory limit, and the program was killed\nhint: start a box with more, with --memory",
                    ),
                    Limit::Processes => note(
                        "error: the box is at its limit of processes\nhint: `deskbox ps` lists them, and `deskbox kill` ends one",
                    ),
                    Limit::Unspecified => {}
                }
                return Ok(exit_code);
            }
            None => {}
        }
    }
    Err(Error::unavailable("the call ended before the program did"))
}

fn state(process: &ProcessInfo) -> String {
    match (process.running, process.exit_code) {
        (true, _) => "running".to_owned(),
        (false, Some(code)) => format!("exited {code}"),
        (false, None) => "ended".to_owned(),
    }
}

pub async fn list(context: &Context, Selector { r#box }: Selector) -> Result<()> {
    context.output.response(
        context
            .client
            .processes()
            .list_processes(BoxRequest { r#box })
            .await?
            .get_ref(),
        |listed| {
            let row = |process: &ProcessInfo| {
                let user = if process.root { "root" } else { "user" };
                [
                    process.pid.to_string(),
                    process.name.clone(),
                    user.to_owned(),
                    state(process),
                    deskbox_proto::text::shorten(&process.command, 80),
                ]
            };
            table(
                [["PID", "NAME", "USER", "STATE", "COMMAND"].map(String::from)]
                    .into_iter()
                    .chain(listed.processes.iter().map(row)),
            )
        },
    )
}

#[derive(Args)]
pub struct Kill {
    #[command(flatten)]
    selector: Selector,
    #[arg(value_name = "NAME|PID")]
    process: String,
    /// Such as INT or KILL [default: TERM, and KILL after 3s]
    #[arg(long)]
    signal: Option<String>,
}

impl Kill {
    pub async fn run(self, context: &Context) -> Result<()> {
        let request = KillRequest {
            r#box: self.selector.r#box,
            process: self.process,
            signal: self.signal.unwrap_or_default(),
        };
        context.output.response(
            context.client.processes().kill(request).await?.get_ref(),
            state,
        )
    }
}

#[derive(Args)]
pub struct Logs {
    #[command(flatten)]
    selector: Selector,
    /// A named process, or a program such as display, window-manager or browser
    name: Option<String>,
}

impl Logs {
    pub async fn run(self, context: &Context) -> Result<()> {
        let r#box = self.selector.r#box;
        let log = match self.name {
            Some(name) => {
                context
                    .client
                    .processes()
                    .logs(LogsRequest { r#box, name })
                    .await?
            }
            None => {
                context
                    .client
                    .fleet()
                    .get_console(BoxRequest { r#box })
                    .await?
            }
        };
        context
            .output
            .response(log.get_ref(), |log| log.text.clone())
    }
}
