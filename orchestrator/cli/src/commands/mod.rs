//! The commands. Each turns its arguments into a request, and its response into text.

mod access;
mod acting;
mod attach;
mod boxes;
mod browser;
mod capacity;
mod checkpoints;
mod clipboard;
mod contexts;
mod controls;
mod cookies;
mod elements;
mod files;
mod images;
mod inspect;
mod keyboard;
mod leases;
mod lifecycle;
mod logins;
mod models;
mod ordering;
mod people;
mod pointer;
mod processes;
mod recording;
mod runtimes;
mod saving;
mod screen;
mod screenshots;
mod secrets;
mod serve;

mod server;
mod traces;
mod windows;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use deskbox_proto::{Context as _, Result, v1::ScreenRequest};
use deskbox_sdk::{Client, HOLDER_VARIABLE, Home};

use crate::output::Output;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Start a box, and print its id
    New(Box<boxes::New>),
    /// Make a box of this desktop, or of one whose agent listens elsewhere, and print its id
    Attach(attach::Attach),
    /// List the boxes
    #[command(alias = "list")]
    Ls(boxes::List),
    /// Describe a box
    Inspect(Selector),
    /// Show a box's console, or the log of one of its programs
    Logs(processes::Logs),
    #[command(flatten)]
    Lifecycle(lifecycle::Command),
    #[command(flatten)]
    Branching(checkpoints::Command),
    /// Show, follow or export all that was done with a box, also after its removal
    Trace(traces::Trace),
    /// Make a trace's calls again on a new box, up to the first whose outcome differs
    Replay(traces::Replay),
    /// Give a box a port of its own, and a token for that box alone
    Expose(access::Expose),
    /// Carry TCP connections into or out of a box, until interrupted
    Tunnel(access::Tunnel),

    /// Save a picture of the screen
    Screenshot(screenshots::Screenshot),
    /// Save a picture each time that the screen changes
    Frames(screenshots::Frames),
    #[command(flatten)]
    Elements(elements::Command),
    #[command(flatten)]
    Pointer(pointer::Command),
    #[command(flatten)]
    Keyboard(keyboard::Command),
    #[command(flatten)]
    Controls(controls::Command),
    #[command(flatten)]
    Screen(screen::Command),
    /// Run a list of actions in one call
    Act(acting::Act),
    /// Show a box's recent actions and their results
    Events(acting::Events),
    /// List and arrange windows
    #[command(subcommand)]
    Window(windows::Command),
    /// Read and replace the clipboard
    #[command(subcommand)]
    Clipboard(clipboard::Command),

    #[command(flatten)]
    Browser(browser::Command),
    #[command(flatten)]
    Page(inspect::Command),
    /// List, set and delete cookies
    #[command(subcommand)]
    Cookies(cookies::Cookies),
    /// Move logins between boxes
    #[command(subcommand)]
    Login(logins::Login),
    /// Make and remove isolated browser contexts
    #[command(subcommand)]
    Context(contexts::Contexts),

    #[command(flatten)]
    People(people::Command),
    /// Keep other programs' actions off a screen
    #[command(subcommand)]
    Lease(leases::Lease),
    /// Record a screen as a video or a timelapse
    #[command(subcommand)]
    Record(recording::Record),
    /// Store the values that `type` and `fill` take by name
    #[command(subcommand)]
    Secret(secrets::Secret),

    /// Run a program in a box
    Exec(processes::Exec),
    /// Open a shell in a box
    Shell(processes::Setting),
    /// List a box's processes
    Ps(Selector),
    /// End a process
    Kill(processes::Kill),
    /// Copy files and folders to, from or between boxes
    Cp(files::Copy),
    /// List and search a box's files
    #[command(subcommand)]
    File(files::Command),

    /// List the app catalog
    Apps,
    /// Build, export, list and remove images
    #[command(subcommand)]
    Image(images::Command),
    /// List, add and remove the places where boxes run
    #[command(subcommand)]
    Runtime(runtimes::Runtimes),
    /// Keep boxes started ahead of time
    #[command(subcommand)]
    Pool(capacity::Pools),
    /// List and remove the browser profiles that outlive boxes
    #[command(subcommand)]
    Profile(capacity::Profiles),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(access::Tokens),
    /// Run the server in the foreground. Other commands start one by themselves
    Serve(serve::Serve),
    /// Stop the server, and leave the boxes running
    Shutdown,
    /// Serve MCP on standard input and output
    Mcp(Box<models::Mcp>),
    /// Carry out the computer-use calls of Anthropic's, OpenAI's and Google's models
    #[command(subcommand)]
    Tool(models::Tool),
    /// Print a skill file that teaches an agent this command line
    Skill,
    /// Print a script that completes commands in a shell
    Completions { shell: clap_complete::Shell },
    /// Check that this host can run boxes, or that a box can do what it claims
    Doctor {
        /// The box's id or name. It is paused for a moment
        #[arg(value_name = "BOX")]
        r#box: Option<String>,
    },
}

#[derive(Args)]
pub struct Selector {
    /// The box's id or name
    #[arg(value_name = "BOX")]
    r#box: String,
}

#[derive(Args)]
pub struct OnScreen {
    /// The box's id or name
    #[arg(value_name = "BOX")]
    r#box: String,
    /// Which of its screens, from 0 to 7
    #[arg(long, value_name = "N", default_value_t = 0, display_order = 90)]
    screen: u32,
}

impl OnScreen {
    fn request(self) -> ScreenRequest {
        ScreenRequest {
            r#box: self.r#box,
            screen: self.screen,
        }
    }
}

pub struct Context {
    output: Output,
    client: Client,
    is_remote: bool,
    has_holder: bool,
}

/// With links resolved, since the agent is beside the file itself.
fn this_executable() -> Result<std::path::PathBuf> {
    std::env::current_exe()
        .and_then(std::fs::canonicalize)
        .context("cannot find this executable")
}

impl Context {
    pub fn new(output: Output, holder: Option<String>) -> Result<Self> {
        let (client, is_remote) = match Client::from_environment()? {
            Some(client) => (client, true),
            None => (Client::local(Home::locate()?, this_executable()?), false),
        };
        let holder = holder
            .or_else(|| std::env::var(HOLDER_VARIABLE).ok())
            .filter(|name| !name.trim().is_empty());
        let client = holder
            .iter()
            .try_fold(client, |client, name| client.with_holder(name))?;
        Ok(Self {
            output,
            client,
            is_remote,
            has_holder: holder.is_some(),
        })
    }
}

impl Command {
    /// `exec` keeps 1 for the program that it runs.
    pub fn failure_status(&self) -> ExitCode {
        if matches!(self, Self::Exec(_) | Self::Shell(_)) {
            ExitCode::from(125)
        } else {
            ExitCode::FAILURE
        }
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        match self {
            Self::Exec(command) => return command.run(context).await,
            Self::Shell(setting) => return setting.shell(context).await,
            Self::Act(command) => return command.run(context).await,
            Self::Lifecycle(command) => return command.run(context).await,
            Self::Doctor { r#box } => return server::doctor(context, r#box).await,
            Self::Replay(command) => return command.run(context).await,
            Self::Branching(command) => command.run(context).await,
            Self::Trace(command) => command.run(context).await,
            Self::New(command) => command.run(context).await,
            Self::Attach(command) => command.run(context).await,
            Self::Ls(command) => command.run(context).await,
            Self::Expose(command) => command.run(context).await,
            Self::Tunnel(command) => command.run(context).await,
            Self::Runtime(command) => command.run(context).await,
            Self::Pool(command) => command.run(context).await,
            Self::Profile(command) => command.run(context).await,
            Self::Token(command) => command.run(context).await,

            Self::Inspect(selector) => boxes::inspect(context, selector).await,
            Self::Logs(command) => command.run(context).await,
            Self::Screenshot(command) => command.run(context).await,
            Self::Frames(command) => command.run(context).await,
            Self::Pointer(command) => command.run(context).await,
            Self::Keyboard(command) => command.run(context).await,
            Self::Screen(command) => command.run(context).await,
            Self::Elements(command) => command.run(context).await,
            Self::Controls(command) => command.run(context).await,
            Self::Browser(command) => command.run(context).await,
            Self::Page(command) => command.run(context).await,
            Self::Cookies(command) => command.run(context).await,
            Self::Login(command) => command.run(context).await,
            Self::Context(command) => command.run(context).await,
            Self::Events(command) => command.run(context).await,
            Self::Window(command) => command.run(context).await,
            Self::Clipboard(command) => command.run(context).await,
            Self::People(command) => command.run(context).await,
            Self::Lease(command) => command.run(context).await,
            Self::Record(command) => command.run(context).await,
            Self::Secret(command) => command.run(context).await,
            Self::Kill(command) => command.run(context).await,
            Self::Cp(command) => command.run(context).await,
            Self::File(command) => command.run(context).await,
            Self::Ps(selector) => processes::list(context, selector).await,
            Self::Apps => images::apps(context).await,
            Self::Image(command) => command.run(context).await,
            Self::Serve(command) => command.run().await,
            Self::Shutdown => server::shutdown(context).await,
            Self::Mcp(command) => command.run(context).await,
            Self::Tool(command) => return command.run(context).await,
            Self::Skill => models::skill(),
            Self::Completions { shell } => crate::print_completions(shell),
        }
        .map(|()| ExitCode::SUCCESS)
    }
}
