//! Which processes are the box's. In a vendor's sandbox, others run beside them.

use std::collections::{HashMap, HashSet};

use deskbox_desktop::Task;
use rustix::process::{Pid, Signal, kill_process};

use crate::session::is_in_sandbox;

/// A process may start another between being listed and being stopped.
const ROUNDS: usize = 10;

fn signal(id: u32, signal: Signal) {
    if let Some(pid) = Pid::from_raw(id.cast_signed()) {
        let _ = kill_process(pid, signal);
    }
}

/// Parents come before their children.
fn descendants(ancestor: u32) -> Vec<Task> {
    let mut children = HashMap::<_, Vec<_>>::new();
    for process in Task::all().into_values() {
        children.entry(process.parent).or_default().push(process);
    }
    let mut found = children.remove(&ancestor).unwrap_or_default();
    let mut next = 0;
    while let Some(parent) = found.get(next) {
        found.extend(children.remove(&parent.id).unwrap_or_default());
        next += 1;
    }
    found
}

/// The id of init, for the server.
pub fn init() -> u32 {
    if is_in_sandbox() {
        std::os::unix::process::parent_id()
    } else {
        1
    }
}

/// The box's processes, for the server. Parents come first.
pub fn all() -> Vec<Task> {
    descendants(if is_in_sandbox() { init() } else { 0 })
}

/// For a process that orphans fall to, and so stay below.
pub fn signal_descendants(chosen: Signal) {
    if std::process::id() == 1 {
        // SAFETY: `kill` takes no pointers. From PID 1, -1 means every other process in the box.
        unsafe { libc::kill(-1, chosen.as_raw()) };
    } else {
        descendants(std::process::id())
            .iter()
            .for_each(|process| signal(process.id, chosen));
    }
}

/// The processes that were stopped, children after their parents.
pub struct Stillness(Vec<u32>);

impl Stillness {
    /// For the server: every other program.
    pub fn begin() -> Self {
        Self::of(|| {
            all()
                .into_iter()
                .filter(|process| ![init(), std::process::id()].contains(&process.id))
                .collect()
        })
    }

    /// For the doorman. The agent runs on, or its callers would take it for dead.
    pub fn below() -> Self {
        Self::of(|| {
            descendants(std::process::id())
                .into_iter()
                .filter(|process| process.name != "deskbox-agent")
                .collect()
        })
    }

    fn of(list: impl Fn() -> Vec<Task>) -> Self {
        let (mut stopped, mut known) = (Vec::new(), HashSet::new());
        for _ in 0..ROUNDS {
            let more: Vec<_> = list()
                .iter()
                .filter(|process| process.state != 'T' && known.insert(process.id))
                .map(|process| process.id)
                .collect();
            if more.is_empty() {
                break;
            }
            more.iter().for_each(|id| signal(*id, Signal::STOP));
            stopped.extend(more);
        }
        Self(stopped)
    }
}

impl Drop for Stillness {
    /// A shell that woke before its job would take that for suspended.
    fn drop(&mut self) {
        self.0.iter().rev().for_each(|id| signal(*id, Signal::CONT));
    }
}
