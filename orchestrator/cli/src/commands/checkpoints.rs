//! `checkpoint`, `fork` and `reset`.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use clap::Subcommand;
use deskbox_proto::{
    Context as _, Error, Result, archive,
    json::short_form,
    transport::until_failure,
    units::show_bytes,
    v1::{
        BoxInfo, CheckpointInfo, CheckpointKind, ForkBoxRequest, ImportCheckpointRequest,
        ListCheckpointsRequest, NameRequest, ResetBoxRequest, SaveCheckpointRequest,
    },
};
use futures::{StreamExt, TryStreamExt, stream};

use super::{Context, Selector, boxes::age, saving};
use crate::{
    output::{headed_table, note},
    values,
};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Save boxes as they are, to start others from
    #[command(subcommand)]
    Checkpoint(Checkpoints),
    /// Start copies of a box as it is now, and print their ids
    Fork {
        #[command(flatten)]
        selector: Selector,
        /// How many, up to 256
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = values::positive::<u32>)]
        count: u32,
        /// A label for the copies, beside those of the box
        #[arg(long, value_name = "K=V", value_parser = values::pair)]
        label: Vec<(String, String)>,
        /// Remove them this long after their start. 0s is never [default: the box's own]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        ttl: Option<prost_types::Duration>,
        /// Make the command safe to repeat: the same id gives the same boxes
        #[arg(long, value_name = "ID")]
        request_id: Option<String>,
    },
    /// Take a box back to a checkpoint. What it has done since is lost
    Reset {
        #[command(flatten)]
        selector: Selector,
        /// [default: the one that it was last saved as or started from]
        checkpoint: Option<String>,
    },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Checkpoints {
    /// Save a box under a name. It stands still meanwhile, and then carries on
    Save {
        #[command(flatten)]
        selector: Selector,
        name: String,
    },
    /// List the checkpoints
    #[command(alias = "list")]
    Ls,
    /// Delete checkpoints that no box and no pool needs
    Rm {
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Write a checkpoint with its image to a file, for another server
    Export {
        name: String,
        /// A file, or - for standard output
        file: PathBuf,
    },
    /// Add an exported checkpoint
    Import {
        /// A file, or - for standard input
        file: PathBuf,
        /// [default: the name that it was exported under]
        name: Option<String>,
    },
}

fn contents(kind: CheckpointKind) -> &'static str {
    if kind == CheckpointKind::Memory {
        "memory and files"
    } else {
        "files"
    }
}

pub fn origin_of(info: &BoxInfo) -> Option<String> {
    let name = info
        .spec
        .as_ref()
        .map(|spec| &spec.checkpoint)
        .filter(|name| !name.is_empty())?;
    Some(format!("the {} of {name}", contents(info.restored())))
}

/// Says each thing once, however many boxes it holds for.
pub fn tell_of_start(boxes: &[BoxInfo]) {
    let origins = boxes
        .iter()
        .filter_map(origin_of)
        .map(|origin| format!("started from {origin}"));
    let warnings = boxes
        .iter()
        .flat_map(|info| &info.warnings)
        .map(|warning| format!("warning: {warning}"));
    origins
        .chain(warnings)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .for_each(note);
}

fn describe(info: &CheckpointInfo) -> String {
    info.warnings
        .iter()
        .for_each(|warning| note(format_args!("warning: {warning}")));
    note(format_args!(
        "it keeps the {}, in {}",
        contents(info.kind()),
        show_bytes(info.size_bytes)
    ));
    info.name.clone()
}

impl Command {
    pub async fn run(self, context @ Context { client, output, .. }: &Context) -> Result<()> {
        match self {
            Self::Checkpoint(command) => command.run(context).await,
            Self::Fork {
                selector: Selector { r#box },
                count,
                label,
                ttl,
                request_id,
            } => {
                let client = request_id
                    .map_or_else(|| Ok(client.clone()), |id| client.with_request_id(&id))?;
                let forks = client
                    .checkpoints()
                    .fork_box(ForkBoxRequest {
                        r#box,
                        count,
                        labels: label.into_iter().collect(),
                        ttl,
                    })
                    .await?;
                output.response(forks.get_ref(), |forks| {
                    tell_of_start(&forks.boxes);
                    forks
                        .boxes
                        .iter()
                        .map(|info| format!("{}\n", info.id))
                        .collect()
                })
            }
            Self::Reset {
                selector: Selector { r#box },
                checkpoint,
            } => {
                let reset = client
                    .checkpoints()
                    .reset_box(ResetBoxRequest {
                        r#box,
                        checkpoint: checkpoint.unwrap_or_default(),
                    })
                    .await?;
                output.response(reset.get_ref(), |info| {
                    tell_of_start(std::slice::from_ref(info));
                    info.id.clone()
                })
            }
        }
    }
}

impl Checkpoints {
    async fn run(self, Context { client, output, .. }: &Context) -> Result<()> {
        let mut checkpoints = client.checkpoints();
        match self {
            Self::Save {
                selector: Selector { r#box },
                name,
            } => output.response(
                checkpoints
                    .save_checkpoint(SaveCheckpointRequest { r#box, name })
                    .await?
                    .get_ref(),
                describe,
            ),
            Self::Ls => output.response(
                checkpoints
                    .list_checkpoints(ListCheckpointsRequest {})
                    .await?
                    .get_ref(),
                |listed| {
                    let row = |info: &CheckpointInfo| {
                        let kind = short_form::<CheckpointKind>(info.kind().as_str_name());
                        [
                            info.name.clone(),
                            kind,
                            info.runtime.clone(),
                            show_bytes(info.size_bytes),
                            age(info.saved_at),
                            info.needed_by.len().to_string(),
                        ]
                    };
                    headed_table(
                        ["NAME", "KIND", "RUNTIME", "SIZE", "AGE", "BOXES"],
                        listed.checkpoints.iter().map(row),
                    )
                },
            ),
            Self::Rm { names } => {
                for name in names {
                    output.response(
                        checkpoints
                            .remove_checkpoint(NameRequest { name })
                            .await?
                            .get_ref(),
                        |_| String::new(),
                    )?;
                }
                Ok(())
            }
            Self::Export { name, file } => {
                let parts = checkpoints
                    .export_checkpoint(NameRequest { name })
                    .await?
                    .into_inner();
                saving::deliver_parts(
                    Some(file),
                    ".tar",
                    true,
                    parts.map_ok(|part| part.data).map_err(Error::from),
                )
                .await
                .map(drop)
            }
            Self::Import { file, name } => {
                let mut input: Box<dyn std::io::Read + Send> = match file == Path::new("-") {
                    true => Box::new(std::io::stdin()),
                    false => Box::new(std::fs::File::open(&file).context(file.display())?),
                };
                let (chunks, failure) = until_failure(archive::streamed(move |output| {
                    std::io::copy(&mut input, output)
                        .map(drop)
                        .context(file.display())
                }));
                let blank = ImportCheckpointRequest::default;
                let requests = stream::iter([ImportCheckpointRequest {
                    name: name.unwrap_or_default(),
                    ..blank()
                }])
                .chain(chunks.map(move |data| ImportCheckpointRequest { data, ..blank() }))
                .chain(stream::iter([ImportCheckpointRequest {
                    end: true,
                    ..blank()
                }]));
                tokio::select! {
                    biased;
                    error = failure => Err(error),
                    imported = checkpoints.import_checkpoint(requests) => output.response(imported?.get_ref(), describe),
                }
            }
        }
    }
}
