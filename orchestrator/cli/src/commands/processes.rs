//! `exec` and `logs`.

use std::{io::Write, process::ExitCode};

use clap::Args;
use deskbox_proto::{
    Context as _, Error, Result,
    v1::{
        BoxRequest, ExecRequest, ExecStreamRequest, Exit, LogsRequest, exec_stream_response::Event,
    },
};
use futures::{StreamExt, stream};
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use super::{Context, Selector};
use crate::{
    output::{note, write_data},
    values,
};

const CHUNK_BYTES: usize = 256 << 10;

#[derive(Args)]
pub struct Exec {
    #[command(flatten)]
    selector: Selector,
    /// When to kill it and its process group, or 0s for never [default: 2m]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    timeout: Option<prost_types::Duration>,
    /// Run it as the box's root
    #[arg(long)]
    root: bool,
    /// Pass standard input on to it
    #[arg(short, long)]
    interactive: bool,
    /// An environment variable
    #[arg(long, value_name = "K=V", value_parser = values::pair)]
    env: Vec<(String, String)>,
    /// The working directory [default: the user's home]
    #[arg(long, value_name = "DIR")]
    cwd: Option<String>,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    argv: Vec<String>,
}

impl Exec {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let request = ExecRequest {
            r#box: self.selector.r#box,
            argv: self.argv,
            env: self.env.into_iter().collect(),
            cwd: self.cwd.unwrap_or_default(),
            root: self.root,
            timeout: self.timeout,
            stdin: String::new(),
        };
        let exit_code = match context.output.json {
            true => buffered(context, request, self.interactive).await?,
            false => streamed(context, request, self.interactive).await?,
        };
        Ok(ExitCode::from(u8::try_from(exit_code).unwrap_or(u8::MAX)))
    }
}

async fn buffered(context: &Context, mut request: ExecRequest, interactive: bool) -> Result<i32> {
    if interactive {
        tokio::io::stdin()
            .read_to_string(&mut request.stdin)
            .await
            .context("cannot read the input")?;
    }
    let response = context.client.processes().exec(request).await?.into_inner();
    context.output.response(&response, |_| String::new())?;
    Ok(response.exit_code)
}

async fn streamed(context: &Context, request: ExecRequest, interactive: bool) -> Result<i32> {
    let first = ExecStreamRequest {
        r#box: request.r#box.clone(),
        start: Some(request),
        ..ExecStreamRequest::default()
    };
    let chunks = stream::iter(
        interactive.then(|| ReaderStream::with_capacity(tokio::io::stdin(), CHUNK_BYTES)),
    )
    .flatten();
    let input = tokio_stream::StreamExt::map_while(chunks, |chunk| {
        Some(ExecStreamRequest {
            stdin: chunk.ok()?,
            ..ExecStreamRequest::default()
        })
    });
    let mut responses = context
        .client
        .processes()
        .exec_stream(stream::iter([first]).chain(input))
        .await?
        .into_inner();
    while let Some(response) = responses.message().await? {
        match response.event {
            Some(Event::Stdout(bytes)) => write_data(&bytes)?,
            Some(Event::Stderr(bytes)) => std::io::stderr()
                .write_all(&bytes)
                .context("cannot write the output")?,
            Some(Event::Exit(Exit {
                exit_code,
                timed_out,
            })) => {
                if timed_out {
                    note(
                        "error: the program timed out and was killed\nhint: allow more time with --timeout",
                    );
                }
                return Ok(exit_code);
            }
            None => {}
        }
    }
    Err(Error::unavailable("the call ended before the program did"))
}

#[derive(Args)]
pub struct Logs {
    #[command(flatten)]
    selector: Selector,
    /// A program, such as display, window-manager or browser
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
