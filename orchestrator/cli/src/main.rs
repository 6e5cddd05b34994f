//! The `deskbox` command.

mod commands;
mod input;
mod output;
mod settings;
mod spec_file;
mod terminal;
mod values;

use std::{process::ExitCode, time::Duration};

use clap::{CommandFactory, Parser};
use deskbox_proto::{Context as _, Result};
use tokio::runtime::Builder;

use commands::{Command, Context};
use output::Output;

/// Disposable Linux desktops for AI agents.
#[derive(Parser)]
#[command(name = "deskbox", version, max_term_width = 100)]
#[command(
    after_help = "BOX is a box's id, a unique prefix of it, or its name. Start with: deskbox new"
)]
struct Arguments {
    /// Print the API's response as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
    /// The name under which a screen was leased [env: DESKBOX_HOLDER]
    #[arg(
        long,
        global = true,
        value_name = "NAME",
        display_order = 100,
        hide_short_help = true
    )]
    holder: Option<String>,
    #[command(subcommand)]
    command: Command,
}

fn main() -> ExitCode {
    #[cfg(target_os = "linux")]
    if std::env::args_os()
        .nth(1)
        .is_some_and(|first| first == deskbox_runtime::HELPER_ARGUMENT)
    {
        return deskbox_runtime::helper_main();
    }
    let Arguments {
        json,
        holder,
        command,
    } = Arguments::parse();
    let (output, failure) = (Output { json }, command.failure_status());
    run(command, output, holder).unwrap_or_else(|error| {
        output.error(&error);
        failure
    })
}

fn print_completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "deskbox", &mut script);
    output::write_data(&script)
}

fn run(command: Command, output: Output, holder: Option<String>) -> Result<ExitCode> {
    // A client makes a call or two, and starting threads would be much of its time.
    let mut builder = if matches!(command, Command::Serve(_)) {
        Builder::new_multi_thread()
    } else {
        Builder::new_current_thread()
    };
    let runtime = builder.enable_all().build().context("cannot start")?;
    let is_copy = matches!(command, Command::Cp(_));
    let status = runtime.block_on(async { command.run(&Context::new(output, holder)?).await });
    // A read of standard input may wait for ever, but an interrupted copy has files to clear away.
    runtime.shutdown_timeout(Duration::from_secs(if is_copy { 30 } else { 0 }));
    status
}
