//! Collects every child that ends, ours and orphans alike.

use std::{
    collections::HashMap,
    io,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
    time::Duration,
};

use deskbox_proto::{
    boot::{MEMORY_NOTE, stretched},
    v1::Limit,
};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use tokio::{
    signal::unix::{self, SignalKind},
    sync::oneshot,
    time::timeout,
};

use crate::{limits::Tally, process::family};

/// How long programs get to save their work before the box ends under them.
const GRACE: Duration = Duration::from_secs(3);

/// It shares one thread with everything that spawns, so no child ends between a spawn and its entry.
pub struct Reaper {
    waiting: Mutex<HashMap<Pid, oneshot::Sender<ExitStatus>>>,
    child_ended: tokio::sync::Mutex<unix::Signal>,
    tally: Mutex<Tally>,
}

pub struct Child {
    pub pid: Pid,
    ended: oneshot::Receiver<ExitStatus>,
}

impl Child {
    pub async fn ended(self) -> ExitStatus {
        self.ended.await.unwrap_or_default()
    }
}

impl Reaper {
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            waiting: Mutex::default(),
            tally: Tally::now().into(),
            child_ended: unix::signal(SignalKind::child())?.into(),
        })
    }

    /// Takes the command, so that our copies of the child's pipes close with it.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let (sender, ended) = oneshot::channel();
        // An attached agent is also the server, whose children are not ours to collect.
        if crate::session::attached().is_some() {
            let mut child = tokio::process::Command::from(command).spawn()?;
            let pid = child
                .id()
                .and_then(|id| Pid::from_raw(id.cast_signed()))
                .ok_or(io::ErrorKind::NotFound)?;
            tokio::spawn(async move { sender.send(child.wait().await.unwrap_or_default()) });
            return Ok(Child { pid, ended });
        }
        let pid = Pid::from_child(&command.spawn()?);
        self.waiting.lock().insert(pid, sender);
        Ok(Child { pid, ended })
    }

    pub async fn reap_forever(&self) {
        self.reap_until(|_| false).await;
    }

    /// Asks `first` to end, and then everything else. The kernel or the doorman kills what is left when we exit.
    pub async fn end_all(&self, first: &[Pid]) {
        for pid in first {
            let _ = kill_process(*pid, Signal::TERM);
        }
        let _ = timeout(
            stretched(GRACE),
            self.reap_until(|_| {
                first
                    .iter()
                    .all(|pid| !self.waiting.lock().contains_key(pid))
            }),
        )
        .await;
        family::signal_descendants(Signal::TERM);
        let _ = timeout(stretched(GRACE), self.reap_until(|any_left| !any_left)).await;
    }

    async fn reap_until(&self, done: impl Fn(bool) -> bool) {
        let mut child_ended = self.child_ended.lock().await;
        while !done(self.reap()) {
            child_ended.recv().await;
        }
    }

    fn note_memory_kills(&self) {
        let mut tally = self.tally.lock();
        if tally.limit_behind(128 + libc::SIGKILL) == Some(Limit::Memory) {
            super::note(MEMORY_NOTE);
            *tally = Tally::now();
        }
    }

    /// Returns whether any child is still running.
    fn reap(&self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((pid, status))) => {
                    if status.terminating_signal() == Some(libc::SIGKILL) {
                        self.note_memory_kills();
                    }
                    if let Some(waiter) = self.waiting.lock().remove(&pid) {
                        let _ = waiter.send(ExitStatus::from_raw(status.as_raw()));
                    }
                }
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }
}
