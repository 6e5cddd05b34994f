//! Anthropic's bash tool: one shell for each screen, which keeps its folder, variables and jobs between calls.

use std::{collections::HashMap, sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    excerpt::Excerpt,
    guard::random_hex,
    transport::Transport,
    units::{show_duration, to_wire},
    v1::{
        ExecRequest, ExecStreamRequest, ExecStreamResponse, exec_stream_response::Event,
        processes_client::ProcessesClient,
    },
};
use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tokio_util::task::AbortOnDropHandle;
use tonic::Streaming;

use crate::{Admission, arguments::Arguments};

const DEADLINE: Duration = Duration::from_secs(120);
const STATUS_DIGITS: usize = 3;

pub struct Shells {
    by_screen: Mutex<HashMap<u32, Arc<tokio::sync::Mutex<Option<Shell>>>>>,
    admission: Admission,
}

/// Dropping it ends the shell and its jobs.
struct Shell {
    commands: mpsc::UnboundedSender<ExecStreamRequest>,
    endings: mpsc::Receiver<Ending>,
    output: Arc<Mutex<Splitter>>,
    _reading: AbortOnDropHandle<()>,
}

enum Ending {
    Command(String, i32),
    Shell(i32),
}

impl Shells {
    pub fn new(admission: Admission) -> Self {
        Self {
            by_screen: Mutex::default(),
            admission,
        }
    }

    pub async fn answer(
        &self,
        api: &Transport,
        screen: u32,
        input: Arguments<'_>,
    ) -> Result<String> {
        let argv = [
            "bash",
            "-c",
            input
                .optional("command", Arguments::text)?
                .unwrap_or("exit"),
        ]
        .map(str::to_owned)
        .into();
        (self.admission)(ExecRequest {
            argv,
            screen,
            ..ExecRequest::default()
        })
        .await?;
        let slot = self.by_screen.lock().entry(screen).or_default().clone();
        let mut slot = slot.lock().await;
        if input.optional("restart", Arguments::flag)? == Some(true) {
            *slot = None;
            if !input.has("command") {
                return Ok("The shell has been restarted.".to_owned());
            }
        }
        let command = input.text("command")?;
        if command.contains('\0') {
            return Err(Error::invalid("a command cannot hold a NUL character"));
        }
        // Between commands, only its own end is reported.
        let mut shell = match slot
            .take()
            .filter(|shell| shell.endings.is_empty() && !shell.endings.is_closed())
        {
            Some(shell) => shell,
            None => Shell::start(api.clone(), screen).await?,
        };
        let _ = shell.commands.send(ExecStreamRequest {
            stdin: format!("{command}\0").into(),
            ..ExecStreamRequest::default()
        });
        let ending = tokio::time::timeout(DEADLINE, shell.endings.recv()).await;
        let with_output = |note: String| joined(&shell.output.lock().rest(), &note);
        match ending {
            Ok(Some(Ending::Command(output, status))) => {
                *slot = Some(shell);
                Ok(if status == 0 {
                    output
                } else {
                    joined(&output, &format!("[exit status {status}]"))
                })
            }
            Ok(Some(Ending::Shell(status))) => Ok(with_output(format!(
                "[the shell ended with status {status}; the next command gets a new one]"
            ))),
            Ok(None) => Err(Error::unavailable(with_output(
                "the shell was lost".to_owned(),
            ))),
            Err(_) => Err(Error::timeout(with_output(format!(
                "the command still ran after {}, so the shell was restarted",
                show_duration(DEADLINE)
            )))
            .with_hint("run long work in the background, with `&`")),
        }
    }
}

fn joined(output: &str, note: &str) -> String {
    format!("{}\n{note}", output.trim_end())
        .trim_start_matches('\n')
        .to_owned()
}

impl Shell {
    async fn start(api: Transport, screen: u32) -> Result<Self> {
        let marker = random_hex::<16>()?;
        let start = ExecRequest {
            argv: ["bash", "-c", include_str!("shell.sh"), "bash", &marker]
                .map(str::to_owned)
                .into(),
            timeout: Some(to_wire(Duration::ZERO)),
            screen,
            ..ExecRequest::default()
        };
        let (commands, queued) = mpsc::unbounded_channel();
        let requests = stream::iter([ExecStreamRequest {
            start: Some(start),
            ..ExecStreamRequest::default()
        }])
        .chain(UnboundedReceiverStream::new(queued));
        let events = ProcessesClient::new(api.unhindered())
            .exec_stream(requests)
            .await?
            .into_inner();
        let (output, (ended, endings)) = (
            Arc::new(Mutex::new(Splitter::new(marker))),
            mpsc::channel(1),
        );
        let reading = AbortOnDropHandle::new(tokio::spawn(read(events, output.clone(), ended)));
        Ok(Self {
            commands,
            endings,
            output,
            _reading: reading,
        })
    }
}

/// It reads between commands too, or a job that prints would stall.
async fn read(
    mut events: Streaming<ExecStreamResponse>,
    output: Arc<Mutex<Splitter>>,
    ended: mpsc::Sender<Ending>,
) {
    while let Ok(Some(ExecStreamResponse { event })) = events.message().await {
        let ending = match event {
            Some(Event::Stdout(bytes)) => output
                .lock()
                .push(&bytes)
                .map(|(text, status)| Ending::Command(text, status)),
            Some(Event::Exit(exit)) => Some(Ending::Shell(exit.exit_code)),
            // A command's errors go with its output. This is only the trace of our own loop, under `set -x`.
            _ => None,
        };
        if let Some(ending) = ending {
            let _ = ended.send(ending).await;
        }
    }
}

/// Cuts a shell's output at its markers.
struct Splitter {
    marker: String,
    kept: Excerpt,
    /// It may be the start of a marker.
    held_back: Vec<u8>,
}

impl Splitter {
    fn new(marker: String) -> Self {
        Self {
            marker,
            kept: Excerpt::default(),
            held_back: Vec::new(),
        }
    }

    /// Returns a command's output and status once its marker is whole.
    fn push(&mut self, bytes: &[u8]) -> Option<(String, i32)> {
        self.held_back.extend(bytes);
        let length = self.marker.len() + STATUS_DIGITS;
        let found = memchr::memmem::find(&self.held_back, self.marker.as_bytes())
            .filter(|start| start + length <= self.held_back.len());
        let passed = found.unwrap_or(self.held_back.len().saturating_sub(length));
        self.kept.push(self.held_back.drain(..passed).as_slice());
        found?;
        let status = String::from_utf8_lossy(
            &self.held_back.drain(..length).as_slice()[self.marker.len()..],
        )
        .parse()
        .unwrap_or(-1);
        Some((std::mem::take(&mut self.kept).finish().0, status))
    }

    fn rest(&mut self) -> String {
        self.kept.push(&std::mem::take(&mut self.held_back));
        std::mem::take(&mut self.kept).finish().0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_however_the_bytes_arrive() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let mut text = || {
                (0..random.usize(..30))
                    .map(|_| ["ab", "abc", "€", "\n"][random.usize(..4)])
                    .collect::<String>()
            };
            let (before, after) = (text(), text());
            let mut splitter = Splitter::new("abcd".to_owned());
            let whole = format!("{before}abcd127{after}");
            let endings: Vec<_> = whole
                .as_bytes()
                .chunks(random.usize(1..20))
                .filter_map(|chunk| splitter.push(chunk))
                .collect();
            assert_eq!((endings, splitter.rest()), (vec![(before, 127)], after));
        }
    }
}
