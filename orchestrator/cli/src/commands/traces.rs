//! `trace` and `replay`.

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, Subcommand};
use deskbox_proto::{
    Error, Result, json,
    units::{lifetime, show_bytes},
    v1::{
        ExportTraceRequest, ListTracesRequest, PinTraceRequest, ReadTraceRequest,
        ReplayTraceRequest, TraceFormat, TraceInfo, TraceRequest, TraceStep, TraceVideoRequest,
    },
};
use futures::TryStreamExt;
use prost::Message;

use super::{
    Context,
    boxes::{age, pairs},
    saving,
};
use crate::{
    output::{Output, headed_table, note, write_data},
    values,
};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true, subcommand_negates_reqs = true)]
pub struct Trace {
    /// The box's id or name
    #[arg(value_name = "BOX", required = true)]
    r#box: Option<String>,
    /// Keep printing new steps, until the box is removed
    #[arg(short, long)]
    follow: bool,
    /// Write it with its images: a page for .html, and JSON Lines for .jsonl or -. For .mp4 or .gif, write its last such recording
    #[arg(long, value_name = "FILE", conflicts_with = "follow")]
    export: Option<PathBuf>,
    #[command(subcommand)]
    command: Option<Keeping>,
}

#[derive(Subcommand)]
enum Keeping {
    /// List the traces, the latest first
    #[command(alias = "list")]
    Ls {
        /// Only those of boxes with this label
        #[arg(long, value_name = "K[=V]")]
        label: Vec<String>,
        /// The most to list, up to 10,000 [default: 100]
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        limit: Option<u32>,
    },
    /// Keep a trace whatever its age and size
    Pin(Traced),
    /// Let a trace expire again
    Unpin(Traced),
    /// Delete a trace
    Rm(Traced),
}

#[derive(Args)]
struct Traced {
    /// The box's id or name
    #[arg(value_name = "BOX")]
    trace: String,
}

/// With `--json`, each message is one line.
fn print<M: Message>(
    output: Output,
    message: &M,
    describe: impl FnOnce(&M) -> String,
) -> Result<()> {
    match output.json {
        true => write_data(format!("{}\n", json::encode_typed(message)).as_bytes()),
        false => output.response(message, describe),
    }
}

fn heading(step: &TraceStep) -> String {
    format!("{} {}", step.name, step.subject.replace('\n', " "))
        .trim_end()
        .to_owned()
}

/// The indent keeps what a box has said from passing for a step.
fn indented(text: &str) -> String {
    text.lines()
        .map(|line| format!("\n        {line}"))
        .collect()
}

fn describe(step: &TraceStep) -> String {
    let at = prost_types::Timestamp {
        nanos: 0,
        ..step.started_at.unwrap_or_default()
    };
    let length = lifetime(step.duration)
        .map(|length| format!(" ({:.1} ms)", length.as_secs_f64() * 1e3))
        .unwrap_or_default();
    let frames = if step.frames.is_empty() {
        ""
    } else {
        " [frame]"
    };
    let outcome = step.error.as_ref().map_or(step.outcome.clone(), |error| {
        format!("error: {}", error.message)
    });
    format!(
        "{:>4} {at} {}{length}{frames}{}",
        step.number,
        heading(step),
        indented(&outcome)
    )
}

async fn save_video(
    Context { client, .. }: &Context,
    trace: String,
    kind: &str,
    file: PathBuf,
) -> Result<()> {
    let (request, mut last) = (
        ReadTraceRequest {
            trace: trace.clone(),
            ..ReadTraceRequest::default()
        },
        None,
    );
    let mut steps = client.traces().read_trace(request).await?.into_inner();
    while let Some(step) = steps.message().await? {
        last = Some(step.video)
            .filter(|video| video.ends_with(kind))
            .or(last);
    }
    let video = last.ok_or_else(|| {
        Error::not_found(format!("the trace has no .{kind} recording"))
            .with_hint("`deskbox record stop` adds one")
    })?;
    let parts = client
        .traces()
        .get_trace_video(TraceVideoRequest { trace, video })
        .await?
        .into_inner();
    saving::deliver_parts(
        Some(file),
        "",
        false,
        parts.map_ok(|part| part.data).map_err(Error::from),
    )
    .await
    .map(drop)
}

impl Trace {
    pub async fn run(self, context @ Context { client, output, .. }: &Context) -> Result<()> {
        let trace = self.r#box.unwrap_or_default();
        if let Some(command) = self.command {
            return command.run(context).await;
        }
        let Some(file) = self.export else {
            let mut steps = client
                .traces()
                .read_trace(ReadTraceRequest {
                    trace,
                    after: 0,
                    follow: self.follow,
                })
                .await?
                .into_inner();
            while let Some(step) = steps.message().await? {
                print(*output, &step, describe)?;
            }
            return Ok(());
        };
        let format = match file
            .extension()
            .map(|extension| extension.to_string_lossy().to_lowercase())
            .as_deref()
        {
            Some(kind @ ("mp4" | "gif")) => return save_video(context, trace, kind, file).await,
            Some("html" | "htm") => TraceFormat::Html,
            None | Some("jsonl" | "ndjson") => TraceFormat::Jsonl,
            Some(other) => {
                return Err(
                    Error::invalid(format!("a trace cannot be saved as {other}"))
                        .with_hint("name an .html, .jsonl, .mp4 or .gif file"),
                );
            }
        };
        let parts = client
            .traces()
            .export_trace(ExportTraceRequest {
                trace,
                format: format.into(),
            })
            .await?
            .into_inner();
        saving::deliver_parts(
            Some(file),
            ".jsonl",
            false,
            parts.map_ok(|part| part.data).map_err(Error::from),
        )
        .await
        .map(drop)
    }
}

impl Keeping {
    async fn run(self, Context { client, output, .. }: &Context) -> Result<()> {
        let (mut traces, unpin) = (client.traces(), matches!(self, Self::Unpin(_)));
        match self {
            Self::Pin(Traced { trace }) | Self::Unpin(Traced { trace }) => output.response(
                traces
                    .pin_trace(PinTraceRequest { trace, unpin })
                    .await?
                    .get_ref(),
                |info| info.id.clone(),
            ),
            Self::Rm(Traced { trace }) => output.response(
                traces.remove_trace(TraceRequest { trace }).await?.get_ref(),
                |_| String::new(),
            ),
            Self::Ls { label, limit } => output.response(
                traces
                    .list_traces(ListTracesRequest {
                        labels: label,
                        limit: limit.unwrap_or(0),
                    })
                    .await?
                    .get_ref(),
                |listed| {
                    if listed.omitted > 0 {
                        note(format_args!(
                            "{} older ones are left out; --limit gives more",
                            listed.omitted
                        ));
                    }
                    let row = |info: &TraceInfo| {
                        let state = [
                            if info.ended { "ended" } else { "live" },
                            if info.pinned { ", pinned" } else { "" },
                        ]
                        .concat();
                        [
                            info.id.clone(),
                            info.name.clone(),
                            state,
                            info.steps.to_string(),
                            info.failures.to_string(),
                            show_bytes(info.size_bytes),
                            age(info.started_at),
                            pairs(&info.labels),
                        ]
                    };
                    headed_table(
                        [
                            "BOX", "NAME", "STATE", "STEPS", "FAILED", "SIZE", "AGE", "LABELS",
                        ],
                        listed.traces.iter().map(row),
                    )
                },
            ),
        }
    }
}

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    traced: Traced,
    /// Stop after the step of this number, and keep the new box
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    until: Option<u32>,
    /// Carry on after a difference
    #[arg(long)]
    keep_going: bool,
    /// Keep the new box even if nothing has differed
    #[arg(long)]
    keep: bool,
}

impl Replay {
    pub async fn run(self, Context { client, output, .. }: &Context) -> Result<ExitCode> {
        let request = ReplayTraceRequest {
            trace: self.traced.trace,
            until: self.until.unwrap_or(0),
            keep_going: self.keep_going,
            keep: self.keep,
        };
        let (mut steps, mut id, mut differences) = (
            client.traces().replay_trace(request).await?.into_inner(),
            String::new(),
            0,
        );
        while let Some(replayed) = steps.message().await? {
            let (step, is_same) = (
                replayed.step.clone().unwrap_or_default(),
                replayed.difference.is_empty(),
            );
            print(*output, &replayed, |_| {
                format!(
                    "{:>4} {:<7} {}{}",
                    step.number,
                    if is_same { "same" } else { "differs" },
                    heading(&step),
                    indented(&replayed.difference)
                )
            })?;
            (id, differences) = (replayed.r#box, differences + usize::from(!is_same));
        }
        match differences > 0 || self.keep || self.until.is_some() {
            true => note(format_args!("box {id} is kept as the replay has left it")),
            false => note("every step had the same outcome"),
        }
        Ok(if differences == 0 {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}
