//! The commands. Each turns its arguments into a request, and its response into text.

mod boxes;
mod browser;
mod desktop;
mod images;
mod processes;
mod serve;
mod server;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use deskbox_proto::{Context as _, Result};
use deskbox_sdk::{Client, Home};

use crate::output::Output;

#[derive(Subcommand)]
pub enum Command {
    /// Start a box, and print its id
    New(boxes::New),
    /// List the boxes
    #[command(alias = "list")]
    Ls,
    /// Describe a box
    Inspect(Selector),
    /// Show a box's console, or the log of one of its programs
    Logs(processes::Logs),
    /// End boxes and delete their files
    Rm(boxes::Remove),

    /// Save a picture of the screen
    Screenshot(desktop::Screenshot),
    /// Click at a point
    Click(desktop::Click),
    /// Move the pointer
    Move(desktop::Move),
    /// Turn the wheel
    Scroll(desktop::Scroll),
    /// Type text into whatever has the focus
    Type(desktop::Type),
    /// Press keys or chords, such as Enter or ctrl+a
    Key(desktop::Key),
    /// Wait until the screen stops changing
    Wait(desktop::Wait),
    /// Show a page in the browser
    Open(browser::Open),
    /// Run a program in a box
    Exec(processes::Exec),

    /// Build, list and remove images
    #[command(subcommand)]
    Image(images::Command),
    /// Run the server in the foreground. Other commands start one by themselves
    Serve(serve::Serve),
    /// Stop the server, and leave the boxes running
    Shutdown,
    /// Serve MCP on standard input and output
    Mcp,
    /// Check that this host can run boxes
    Doctor,
}

#[derive(Args)]
pub struct Selector {
    /// The box's id or name
    #[arg(value_name = "BOX")]
    r#box: String,
}

pub struct Context {
    output: Output,
    client: Client,
    is_remote: bool,
}

impl Context {
    pub fn new(output: Output) -> Result<Self> {
        let (client, is_remote) = match Client::from_environment()? {
            Some(client) => (client, true),
            None => (
                Client::local(
                    Home::locate()?,
                    std::env::current_exe().context("cannot find this executable")?,
                ),
                false,
            ),
        };
        Ok(Self {
            output,
            client,
            is_remote,
        })
    }
}

impl Command {
    /// `exec` keeps 1 for the program that it runs.
    pub fn failure_status(&self) -> ExitCode {
        if matches!(self, Self::Exec(_)) {
            ExitCode::from(125)
        } else {
            ExitCode::FAILURE
        }
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Exec(command) => return command.run(context).await,
            Self::Rm(command) => return Ok(command.run(context).await),
            Self::Doctor => return server::doctor(context).await,
            Self::New(command) => command.run(context).await,
            Self::Ls => boxes::list(context).await,
            Self::Inspect(selector) => boxes::inspect(context, selector).await,
            Self::Logs(command) => command.run(context).await,
            Self::Screenshot(command) => command.run(context).await,
            Self::Click(command) => command.run(context).await,
            Self::Move(command) => command.run(context).await,
            Self::Scroll(command) => command.run(context).await,
            Self::Type(command) => command.run(context).await,
            Self::Key(command) => command.run(context).await,
            Self::Wait(command) => command.run(context).await,
            Self::Open(command) => command.run(context).await,
            Self::Image(command) => command.run(context).await,
            Self::Serve(command) => command.run().await,
            Self::Shutdown => server::shutdown(context).await,
            Self::Mcp => deskbox_gateway::mcp::over_stdio(context.client.transport()).await,
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
