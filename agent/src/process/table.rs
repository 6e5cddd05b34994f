//! Listing and signalling the box's processes.

use std::{io::Read, os::fd::OwnedFd, time::Duration};

use deskbox_desktop::Task;
use deskbox_proto::{
    Context, Error, Result, text,
    v1::{KillRequest, ProcessInfo},
};
use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use rustix::process::{PidfdFlags, pidfd_open};
use tokio::{
    io::{Interest, unix::AsyncFd},
    time::timeout,
};

use super::family;
use crate::control::{self, Job, Request};

const GRACE: Duration = Duration::from_secs(3);
const DEATH_PATIENCE: Duration = Duration::from_secs(2);

impl From<Job> for ProcessInfo {
    fn from(
        Job {
            name,
            pid,
            command,
            root,
            exit_code,
        }: Job,
    ) -> Self {
        Self {
            pid,
            name,
            command,
            root,
            running: exit_code.is_none(),
            exit_code,
        }
    }
}

fn describe(process: &Task) -> ProcessInfo {
    let mut line = Vec::new();
    let _ = std::fs::File::open(format!("/proc/{}/cmdline", process.id))
        .and_then(|file| file.take(1000).read_to_end(&mut line));
    let command = String::from_utf8_lossy(&line).replace('\0', " ");
    ProcessInfo {
        pid: process.id,
        command: text::shorten(
            if command.is_empty() {
                &process.name
            } else {
                command.trim_end()
            },
            200,
        ),
        root: process.owner() == Some(0),
        running: true,
        ..ProcessInfo::default()
    }
}

/// By process id.
pub async fn list() -> Result<Vec<ProcessInfo>> {
    let jobs = control::ask(&Request::Jobs).await?.jobs;
    let is_job = |id: u32| {
        jobs.iter()
            .any(|job| job.pid == id && job.exit_code.is_none())
    };
    let mut processes: Vec<_> = family::all()
        .iter()
        .filter(|process| process.state != 'Z' && !is_job(process.id))
        .map(describe)
        .collect();
    processes.extend(jobs.into_iter().map(ProcessInfo::from));
    processes.sort_by_key(|process| process.pid);
    Ok(processes)
}

fn parse_signal(written: &str) -> Result<Signal> {
    let upper = written.trim().to_uppercase();
    let by_number = upper
        .parse::<i32>()
        .ok()
        .and_then(|number| number.try_into().ok());
    by_number
        .or_else(|| {
            format!("SIG{}", upper.trim_start_matches("SIG"))
                .parse()
                .ok()
        })
        .ok_or_else(|| {
            Error::invalid(format!(
                "there is no signal {:?}",
                text::shorten(written, 40)
            ))
            .with_hint("write one such as TERM, INT or KILL")
        })
}

/// gVisor has no handles for processes, and so nothing to wait on.
struct Ending(u32, Option<AsyncFd<OwnedFd>>);

impl Ending {
    fn watch(id: u32) -> std::io::Result<Self> {
        let pid = rustix::process::Pid::from_raw(id.cast_signed()).expect("ids are positive");
        let handle = match pidfd_open(pid, PidfdFlags::empty()) {
            Err(rustix::io::Errno::NOSYS) => return Ok(Self(id, None)),
            handle => handle?,
        };
        // SAFETY: The descriptor is owned, so it stays open and the same while it is registered.
        let handle = unsafe { AsyncFd::register_with_interest(handle, Interest::READABLE) }?;
        Ok(Self(id, Some(handle)))
    }

    async fn wait(&self) {
        match &self.1 {
            Some(handle) => drop(handle.readable().await),
            None => {
                while Task::all()
                    .get(&self.0)
                    .is_some_and(|process| process.state != 'Z')
                {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            }
        }
    }
}

pub async fn signal(request: &KillRequest) -> Result<ProcessInfo> {
    let chosen = (!request.signal.is_empty())
        .then(|| parse_signal(&request.signal))
        .transpose()?;
    let processes = list().await?;
    let wanted = &request.process;
    let matches = |process: &&ProcessInfo| {
        !wanted.is_empty() && process.name == *wanted
            || process.running && process.pid.to_string() == *wanted
    };
    let mut process = processes.iter().find(matches).cloned().ok_or_else(|| {
        let names: Vec<_> = processes
            .iter()
            .map(|process| &process.name)
            .filter(|name| !name.is_empty())
            .collect();
        Error::not_found(format!(
            "there is no process {:?}",
            text::shorten(wanted, 64)
        ))
        .with_hint(text::suggest(wanted, &names))
    })?;
    if [family::init(), std::process::id()].contains(&process.pid) {
        return Err(
            Error::precondition(format!("process {} is the box's own agent", process.pid))
                .with_hint("`rm` ends a box"),
        );
    }
    if !process.running {
        return Ok(process);
    }

    let (pid, is_job) = (process.pid.cast_signed(), !process.name.is_empty());
    let doing = format!("cannot signal process {pid}");
    let ending = Ending::watch(process.pid).context(&doing)?;
    let send = |signal| {
        if is_job {
            killpg(Pid::from_raw(pid), signal)
        } else {
            kill(Pid::from_raw(pid), signal)
        }
    };
    send(chosen.unwrap_or(Signal::SIGTERM)).context(&doing)?;
    match chosen {
        None if timeout(GRACE, ending.wait()).await.is_err() => {
            send(Signal::SIGKILL).context(&doing)?
        }
        None | Some(Signal::SIGTERM | Signal::SIGKILL | Signal::SIGINT | Signal::SIGQUIT) => {}
        // Other signals are seldom meant to end anything.
        Some(_) => return Ok(process),
    }
    process.running = timeout(DEATH_PATIENCE, ending.wait()).await.is_err();
    if is_job && !process.running {
        return Ok(control::ask_for_job(&Request::AwaitJob(process.pid))
            .await?
            .into());
    }
    Ok(process)
}
