//! Commands that wait for a screen, or put something on it.

use std::path::PathBuf;

use clap::Subcommand;
use deskbox_proto::{
    Result,
    v1::{LaunchRequest, ResizeRequest, Size, WaitRequest, WallpaperRequest},
};

use super::{
    Context, OnScreen,
    acting::Acting,
    elements::{Pinning, TARGET},
};
use crate::{input::read_input, values};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Wait for an element, a page, a window or a still screen
    #[command(group = clap::ArgGroup::new("subject").args(["target", "class"]).multiple(true))]
    Wait {
        #[command(flatten)]
        place: OnScreen,
        #[arg(help = TARGET)]
        target: Option<String>,
        /// Or for this target, whichever comes first
        #[arg(long, value_name = "TARGET", requires = "target")]
        or: Vec<String>,
        /// The element must be enabled
        #[arg(long, requires = "target", conflicts_with = "gone")]
        enabled: bool,
        /// Wait until the page has loaded
        #[arg(long)]
        load: bool,
        /// Wait until this JavaScript expression is true
        #[arg(long, value_name = "E")]
        js: Option<String>,
        /// How long the page must go without a request or a change of its content
        #[arg(long, value_name = "D", value_parser = values::duration)]
        quiet: Option<prost_types::Duration>,
        /// How long the screen must stay unchanged [default: 300ms, without other conditions]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        still: Option<prost_types::Duration>,
        /// Wait for a window of this class
        #[arg(long)]
        class: Option<String>,
        /// That window must have the focus
        #[arg(long, requires = "class")]
        active: bool,
        /// Wait until the target is not shown, or until no window has that class
        #[arg(long, requires = "subject", conflicts_with = "active")]
        gone: bool,
        /// When to give up [default: 10s]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
        #[command(flatten)]
        pinning: Pinning,
    },
    /// Start an app, and wait until its window has drawn
    Launch {
        #[command(flatten)]
        place: OnScreen,
        /// An app that `deskbox apps` lists, or any program
        app: String,
        /// Its arguments. Put -- before any that start with -
        #[arg(value_name = "ARG")]
        arguments: Vec<String>,
        /// How long to wait for its window [default: 60s]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Change the size of a running screen
    Resize {
        #[command(flatten)]
        place: OnScreen,
        #[arg(value_name = "WxH", value_parser = values::parsed::<Size>)]
        size: Size,
        #[command(flatten)]
        acting: Acting,
    },
    /// Set a screen's background
    Wallpaper {
        #[command(flatten)]
        place: OnScreen,
        /// A PNG or JPEG file on this machine
        file: PathBuf,
        #[command(flatten)]
        acting: Acting,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Wait {
                place: OnScreen { r#box, screen },
                still,
                class,
                active,
                gone,
                timeout,
                target,
                or,
                enabled,
                load,
                js,
                quiet,
                pinning,
            } => {
                let request = WaitRequest {
                    r#box,
                    class: class.unwrap_or_default(),
                    active,
                    gone,
                    still,
                    timeout,
                    screen,
                    target: target.unwrap_or_default(),
                    or,
                    enabled,
                    load,
                    js: js.unwrap_or_default(),
                    quiet,
                    pin: pinning.pin(),
                    ..WaitRequest::default()
                };
                context.output.response(
                    context.client.desktop().wait(request).await?.get_ref(),
                    ToString::to_string,
                )
            }
            Self::Launch {
                place: OnScreen { r#box, screen },
                app,
                arguments,
                timeout,
                acting,
            } => {
                let request = LaunchRequest {
                    r#box,
                    app,
                    arguments,
                    timeout,
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.windows().launch(request).await?,
                )
            }
            Self::Resize {
                place: OnScreen { r#box, screen },
                size,
                acting,
            } => {
                let request = ResizeRequest {
                    r#box,
                    size: Some(size),
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().resize(request).await?,
                )
            }
            Self::Wallpaper {
                place: OnScreen { r#box, screen },
                file,
                acting,
            } => {
                let request = WallpaperRequest {
                    r#box,
                    data: read_input(&file)?.into(),
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().wallpaper(request).await?,
                )
            }
        }
    }
}
