//! Commands that wait for a screen, or put something on it.

use std::path::PathBuf;

use clap::Subcommand;
use deskbox_proto::{
    Result,
    v1::{LaunchRequest, OpenRequest, ResizeRequest, Size, WaitRequest, WallpaperRequest},
};

use super::{
    Context, OnScreen,
    acting::{self, Acting, read_input},
};
use crate::values;

#[derive(Subcommand)]
pub enum Command {
    /// Wait for a window, or until the screen stops changing
    Wait {
        #[command(flatten)]
        place: OnScreen,
        /// How long the screen must stay unchanged [default: 300ms, without other conditions]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        still: Option<prost_types::Duration>,
        /// Wait for a window of this class
        #[arg(long)]
        class: Option<String>,
        /// That window must have the focus
        #[arg(long, requires = "class")]
        active: bool,
        /// Wait until no window has that class
        #[arg(long, requires = "class", conflicts_with = "active")]
        gone: bool,
        /// When to give up [default: 10s]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
    },
    /// Show a page in the browser
    Open {
        #[command(flatten)]
        place: OnScreen,
        /// An address, a bare host name, or the absolute path of a file in the box
        url: String,
        /// Keep the current tab's page
        #[arg(long)]
        new_tab: bool,
        /// How long to wait for the page [default: 30s]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
        #[command(flatten)]
        acting: Acting,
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
            } => {
                let request = WaitRequest {
                    r#box,
                    class: class.unwrap_or_default(),
                    active,
                    gone,
                    still,
                    timeout,
                    screen,
                    ..WaitRequest::default()
                };
                context.output.response(
                    context.client.desktop().wait(request).await?.get_ref(),
                    acting::describe,
                )
            }
            Self::Open {
                place: OnScreen { r#box, screen },
                url,
                new_tab,
                timeout,
                acting,
            } => {
                let request = OpenRequest {
                    r#box,
                    url,
                    new_tab,
                    timeout,
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.browser().open(request).await?,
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
