//! Everything that the command prints. Data goes to stdout, and all else to stderr.

use std::{
    fmt::Display,
    io::{self, IsTerminal, Write},
};

use deskbox_proto::{Context, Error, Result, json, text::printable};
use indicatif::{ProgressBar, ProgressStyle};
use prost::Message;

/// The status of a program that SIGPIPE ended, which is what a shell expects after `| head`.
const BROKEN_PIPE_STATUS: i32 = 141;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints a response: as JSON if that was asked for, or else as `describe` puts it.
    pub fn response<M: Message>(
        self,
        response: &M,
        describe: impl FnOnce(&M) -> String,
    ) -> Result<()> {
        let text = if self.json {
            format!("{:#}", json::encode_typed(response))
        } else {
            printable(&describe(response))
        };
        match text.trim_end_matches('\n') {
            "" => Ok(()),
            lines => write_data(format!("{lines}\n").as_bytes()),
        }
    }

    pub fn error(self, error: &Error) {
        if self.json {
            return note(json::encode_typed(error));
        }
        note(format_args!("error: {}", error.message));
        if !error.hint.is_empty() {
            note(format_args!("hint: {}", error.hint));
        }
    }
}

pub fn write_data(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
            std::process::exit(BROKEN_PIPE_STATUS)
        }
        written => written.context("cannot write the output"),
    }
}

pub fn note(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", printable(&message.to_string()));
}

/// Aligns rows of cells in columns. A cell stays one cell, whatever it holds.
pub fn table<Row: IntoIterator<Item: Display>>(rows: impl IntoIterator<Item = Row>) -> String {
    let mut writer = tabwriter::TabWriter::new(Vec::new());
    for row in rows {
        let cells: Vec<_> = row
            .into_iter()
            .map(|cell| printable(&cell.to_string()).replace(['\t', '\n'], " "))
            .collect();
        let _ = writeln!(writer, "{}", cells.join("\t"));
    }
    let aligned = writer.into_inner().unwrap_or_default();
    String::from_utf8_lossy(&aligned)
        .lines()
        .map(str::trim_end)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn headed_table<const N: usize>(
    heading: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> String {
    table([heading.map(String::from)].into_iter().chain(rows))
}

/// A bar on a terminal, and elsewhere a line for each tenth of the work.
pub struct Progress {
    bar: ProgressBar,
    tenths_told: u64,
}

impl Progress {
    const STEPS: u64 = 1000;

    pub fn start() -> Self {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {elapsed:>4} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(Self::STEPS)
            .with_style(style)
            .with_finish(indicatif::ProgressFinish::AndClear);
        bar.enable_steady_tick(std::time::Duration::from_millis(500));
        Self {
            bar,
            tenths_told: 0,
        }
    }

    pub fn set(&mut self, step: &str, fraction: f64) {
        #[expect(
            clippy::cast_possible_truncation,
            clippy::cast_sign_loss,
            reason = "it is clamped"
        )]
        let position = (fraction.clamp(0.0, 1.0) * Self::STEPS as f64) as u64;
        self.bar.set_position(position);
        self.bar.set_message(printable(step));
        let tenths = position * 10 / Self::STEPS;
        if !io::stderr().is_terminal() && tenths > self.tenths_told {
            self.tenths_told = tenths;
            note(format_args!("{:>3}% {step}", tenths * 10));
        }
    }
}
