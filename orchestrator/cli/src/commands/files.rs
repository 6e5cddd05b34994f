//! `cp` and `file`.

use std::{io::IsTerminal, path::Path};

use clap::{Args, Subcommand};
use deskbox_proto::{
    Error, Result,
    json::short_form,
    units::show_bytes,
    v1::{FileInfo, FileKind, FileList, GlobRequest, GrepRequest, ListFilesRequest},
};
use deskbox_sdk::{BoxPath, Place};

use super::{Context, Selector};
use crate::{
    output::{Progress, note, table},
    values,
};

/// A shorter copy is over before a bar could be read.
const PROGRESS_FROM_BYTES: u64 = 32 << 20;

#[derive(Args)]
pub struct Copy {
    /// A file or folder: PATH on this machine, or BOX:PATH. FOLDER/. means its contents
    source: String,
    /// Where it goes. If this is a folder or ends in /, it goes inside
    destination: String,
    /// Act as the box's root
    #[arg(long)]
    root: bool,
    /// Folders are always copied whole
    #[arg(short, long, hide = true, short_alias = 'R')]
    recursive: bool,
}

/// A path on this machine that has a colon can be written with ./ in front.
pub fn place(written: &str, root: bool) -> Place {
    match written
        .split_once(':')
        .filter(|(name, _)| !name.is_empty() && !name.contains('/'))
    {
        Some((name, path)) => Place::Box(BoxPath {
            r#box: name.to_owned(),
            path: path.to_owned(),
            root,
        }),
        None => Place::Host(Path::new(written).to_owned()),
    }
}

impl Copy {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (source, destination) = (
            place(&self.source, self.root),
            place(&self.destination, self.root),
        );
        if matches!((&source, &destination), (Place::Host(_), Place::Host(_))) {
            return Err(Error::invalid("neither side is in a box")
                .with_hint("write BOX:PATH, such as work:/tmp"));
        }
        if self.source == "-" || self.destination == "-" {
            return Err(
                Error::invalid("cp does not use standard input or output").with_hint(
                    "use `deskbox exec BOX -i -- tee PATH`, or `deskbox exec BOX -- cat PATH`",
                ),
            );
        }
        let (mut progress, wanted) = (None, std::io::stderr().is_terminal());
        let report = move |done: u64, total: u64| {
            if wanted && total >= PROGRESS_FROM_BYTES {
                progress.get_or_insert_with(Progress::start).set(
                    &format!("{} of {}", show_bytes(done), show_bytes(total)),
                    done as f64 / total as f64,
                );
            }
        };
        // Dropping the copy lets it clear away what it has written so far.
        let copied = tokio::select! {
            copied = context.client.copy(source, destination, report) => copied?,
            _ = tokio::signal::ctrl_c() => return Err(Error::unavailable("the copy was interrupted")),
        };
        context
            .output
            .response(&copied, |copied| copied.path.clone())
    }
}

#[derive(Args)]
pub struct Bounds {
    /// How many results at most [default: 200]
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    limit: Option<u32>,
    /// Act as the box's root
    #[arg(long)]
    root: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List a folder
    Ls {
        #[command(flatten)]
        selector: Selector,
        #[arg(default_value = "~")]
        path: String,
        #[command(flatten)]
        bounds: Bounds,
    },
    /// Find files by a pattern, such as '**/*.txt'
    Glob {
        #[command(flatten)]
        selector: Selector,
        pattern: String,
        /// The folder in which a relative pattern starts
        #[arg(default_value = "~")]
        path: String,
        #[command(flatten)]
        bounds: Bounds,
    },
    /// Find lines by a regular expression
    Grep {
        #[command(flatten)]
        selector: Selector,
        pattern: String,
        /// A file, or a folder to search through
        #[arg(default_value = "~")]
        path: String,
        /// Only files whose names match this, such as '*.py'
        #[arg(long)]
        glob: Option<String>,
        #[arg(short, long)]
        ignore_case: bool,
        #[command(flatten)]
        bounds: Bounds,
    },
}

fn warn_if(truncated: bool) {
    if truncated {
        note("there may be more: narrow the search, or raise --limit");
    }
}

fn details(list: &FileList) -> String {
    let row = |file: &FileInfo| {
        [
            short_form::<FileKind>(file.kind().as_str_name()),
            file.mode.clone(),
            file.size_bytes.to_string(),
            file.path.clone(),
        ]
    };
    table(list.files.iter().map(row))
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut client, output) = (context.client.files(), context.output);
        match self {
            Self::Ls {
                selector: Selector { r#box },
                path,
                bounds: Bounds { limit, root },
            } => {
                let list = client
                    .list_files(ListFilesRequest {
                        r#box,
                        path,
                        limit: limit.unwrap_or(0),
                        root,
                    })
                    .await?
                    .into_inner();
                output
                    .response(&list, details)
                    .map(|()| warn_if(list.truncated))
            }
            Self::Glob {
                selector: Selector { r#box },
                pattern,
                path,
                bounds: Bounds { limit, root },
            } => {
                let list = client
                    .glob(GlobRequest {
                        r#box,
                        pattern,
                        path,
                        limit: limit.unwrap_or(0),
                        root,
                    })
                    .await?
                    .into_inner();
                output
                    .response(&list, |list| {
                        table(list.files.iter().map(|file| [&file.path]))
                    })
                    .map(|()| warn_if(list.truncated))
            }
            Self::Grep {
                selector: Selector { r#box },
                pattern,
                path,
                glob,
                ignore_case,
                bounds: Bounds { limit, root },
            } => {
                let request = GrepRequest {
                    r#box,
                    pattern,
                    path,
                    glob: glob.unwrap_or_default(),
                    ignore_case,
                    limit: limit.unwrap_or(0),
                    root,
                };
                let found = client.grep(request).await?.into_inner();
                let lines: Vec<_> = found
                    .matches
                    .iter()
                    .map(|found| format!("{}:{}:{}", found.path, found.line, found.text))
                    .collect();
                output
                    .response(&found, |_| lines.join("\n"))
                    .map(|()| warn_if(found.truncated))
            }
        }
    }
}
