//! The commands that read a page or a window.

use clap::{Args, Subcommand};
use deskbox_proto::{
    Error, Result,
    v1::{ElementList, FindRequest, OptionsRequest, Pin, ReadRequest, SnapshotRequest, TextFormat},
};

use super::{Context, OnScreen};
use crate::{output::note, values};

pub const TARGET: &str = r#"A reference such as @e12, a name, role:button[name="Save"] or css:#id"#;

#[derive(Args)]
#[command(next_help_heading = "Where to look (the active window by default)")]
pub struct Pinning {
    /// In the tab with this id or label
    #[arg(long, value_name = "T", conflicts_with_all = ["window", "native"])]
    tab: Option<String>,
    /// In this window
    #[arg(long, value_name = "ID", value_parser = values::window_id)]
    window: Option<u32>,
    /// In the browser's own toolbar and menus, and not in its page
    #[arg(long)]
    native: bool,
}

impl Pinning {
    pub fn pin(self) -> Option<Pin> {
        Some(Pin {
            tab: self.tab.unwrap_or_default(),
            window: self.window.unwrap_or(0),
            native: self.native,
        })
    }
}

#[derive(Args)]
pub struct Finding {
    /// How long to wait for the element [default: 3s]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    pub timeout: Option<prost_types::Duration>,
    #[command(flatten)]
    pub pinning: Pinning,
}

#[derive(Args)]
pub struct Portion {
    /// Only this target, and what it contains
    #[arg(long, value_name = "TARGET")]
    scope: Option<String>,
    /// Skip this many, to get the next part
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    offset: u32,
    /// Put the text between markers with a nonce, which the page cannot forge
    #[arg(long)]
    fence: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the controls and the text of a page or a window, with references
    Snapshot {
        #[command(flatten)]
        place: OnScreen,
        /// Only what has changed since the last snapshot
        #[arg(long, conflicts_with_all = ["offset", "depth", "controls", "visible"])]
        delta: bool,
        /// The most elements [default: as many as fit in 16 KB]
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        limit: Option<u32>,
        /// The most levels of nesting
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        depth: Option<u32>,
        /// Leave out what cannot be operated
        #[arg(long)]
        controls: bool,
        /// Leave out what is scrolled away
        #[arg(long)]
        visible: bool,
        /// Add the addresses of links
        #[arg(long)]
        links: bool,
        #[command(flatten)]
        portion: Portion,
        #[command(flatten)]
        pinning: Pinning,
    },
    /// List the elements that match a target, best first
    Find {
        #[command(flatten)]
        place: OnScreen,
        #[arg(help = TARGET)]
        target: String,
        /// The whole name must match
        #[arg(long)]
        exact: bool,
        /// The most elements [default: 20]
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        limit: Option<u32>,
        #[command(flatten)]
        pinning: Pinning,
    },
    /// Print the content of a page or a window
    Read {
        #[command(flatten)]
        place: OnScreen,
        #[arg(long, default_value = "markdown", ignore_case = true, value_parser = values::choice(TextFormat::as_str_name))]
        format: i32,
        /// The most characters [default: 20000]
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        limit: Option<u32>,
        #[command(flatten)]
        portion: Portion,
        #[command(flatten)]
        pinning: Pinning,
    },
    /// List the options of a drop-down or a list
    Options {
        #[command(flatten)]
        place: OnScreen,
        #[arg(help = TARGET)]
        target: String,
        /// The most options [default: 500]
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        limit: Option<u32>,
        #[command(flatten)]
        pinning: Pinning,
    },
}

fn show_list(context: &Context, list: &ElementList, with_places: bool) -> Result<()> {
    context.output.response(list, |list| {
        list.gaps
            .iter()
            .for_each(|gap| note(format_args!("partial: {gap}")));
        if list.elements.len() < list.total as usize {
            note(format_args!(
                "these are {} of {}; --limit gives more",
                list.elements.len(),
                list.total
            ));
        }
        let line = |element: &deskbox_proto::v1::Element| match element.rect.filter(|_| with_places)
        {
            Some(rect) => format!("{element} at {rect}\n"),
            None => format!("{element}\n"),
        };
        list.elements.iter().map(line).collect()
    })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut elements = context.client.elements();
        match self {
            Self::Snapshot {
                place: OnScreen { r#box, screen },
                delta,
                limit,
                depth,
                controls,
                visible,
                links,
                portion:
                    Portion {
                        scope,
                        offset,
                        fence,
                    },
                pinning,
            } => {
                let (scope, limit, depth) = (
                    scope.unwrap_or_default(),
                    limit.unwrap_or(0),
                    depth.unwrap_or(0),
                );
                let (pin, text_only) = (pinning.pin(), !context.output.json);
                let request = SnapshotRequest {
                    r#box,
                    scope,
                    delta,
                    limit,
                    offset,
                    depth,
                    controls,
                    visible,
                    links,
                    pin,
                    fence,
                    text_only,
                    screen,
                };
                context
                    .output
                    .response(elements.snapshot(request).await?.get_ref(), |snapshot| {
                        snapshot.text.clone()
                    })
            }
            Self::Find {
                place: OnScreen { r#box, screen },
                target,
                exact,
                limit,
                pinning,
            } => {
                let found = elements
                    .find(FindRequest {
                        r#box,
                        target,
                        exact,
                        limit: limit.unwrap_or(0),
                        pin: pinning.pin(),
                        screen,
                    })
                    .await?
                    .into_inner();
                show_list(context, &found, true)?;
                match found.total == 0 && !context.output.json {
                    true => Err(Error::not_found("nothing matches")
                        .with_hint("`snapshot` lists what is there")),
                    false => Ok(()),
                }
            }
            Self::Options {
                place: OnScreen { r#box, screen },
                target,
                limit,
                pinning,
            } => {
                let request = OptionsRequest {
                    r#box,
                    target,
                    limit: limit.unwrap_or(0),
                    pin: pinning.pin(),
                    screen,
                };
                show_list(context, elements.options(request).await?.get_ref(), false)
            }
            Self::Read {
                place: OnScreen { r#box, screen },
                format,
                limit,
                portion:
                    Portion {
                        scope,
                        offset,
                        fence,
                    },
                pinning,
            } => {
                let request = ReadRequest {
                    r#box,
                    scope: scope.unwrap_or_default(),
                    format,
                    limit: limit.unwrap_or(0),
                    offset,
                    pin: pinning.pin(),
                    fence,
                    screen,
                };
                let read = elements.read(request).await?.into_inner();
                context.output.response(&read, |read| read.text.clone())?;
                if !context.output.json {
                    read.gaps
                        .iter()
                        .for_each(|gap| note(format_args!("partial: {gap}")));
                    if read.next_offset > 0 {
                        note(format_args!(
                            "there are {} characters; go on with --offset {}",
                            read.total, read.next_offset
                        ));
                    }
                }
                Ok(())
            }
        }
    }
}
