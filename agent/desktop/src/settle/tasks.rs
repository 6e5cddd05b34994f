//! Processes and threads, as /proc shows them.

use std::{collections::HashMap, fs, io::Read, os::unix::fs::MetadataExt};

use nix::unistd::{setfsgid, setfsuid};

#[derive(Clone)]
pub struct Task {
    pub id: u32,
    pub name: String,
    pub state: char,
    pub parent: u32,
    pub group: u32,
    pub session: u32,
    /// The process group that its terminal's input goes to, if it has a terminal.
    pub foreground: Option<u32>,
    threads: u32,
}

fn ids_in(folder: &str) -> impl Iterator<Item = u32> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
}

/// One `read` is enough for these files, and they are read by the hundred.
fn read_small<const BYTES: usize>(path: &str) -> Option<String> {
    let mut bytes = [0; BYTES];
    let length = fs::File::open(path).ok()?.read(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes[..length]).into_owned())
}

impl Task {
    /// Every process, by its id.
    pub fn all() -> HashMap<u32, Self> {
        ids_in("/proc")
            .filter_map(|id| Some((id, Self::read(id, id)?)))
            .collect()
    }

    fn read(process: u32, id: u32) -> Option<Self> {
        let stat = read_small::<512>(&format!("/proc/{process}/task/{id}/stat"))?;
        // The name is in brackets, and can hold anything.
        let (name, rest) = stat.split_once('(')?.1.rsplit_once(") ")?;
        let fields: Vec<_> = rest.split(' ').take(18).collect();
        let number = |index: usize| fields.get(index)?.parse().ok();
        Some(Self {
            id,
            name: name.to_owned(),
            state: rest.chars().next()?,
            parent: number(1)?,
            group: number(2)?,
            session: number(3)?,
            foreground: number(5),
            threads: number(17)?,
        })
    }

    /// Says whether the threads that pass input along these processes wait for something to do, or have ended.
    pub(crate) fn idleness(processes: &[u32]) -> impl Fn() -> bool + Send + use<> {
        let readers_of = |&process: &u32| {
            // Qt reads on a thread of its own, which then wakes the main one.
            let reads = move |id: &u32| {
                let name = read_small::<16>(&format!("/proc/{process}/task/{id}/comm"))
                    .unwrap_or_default();
                name.starts_with("WaylandEvent") || name.starts_with("QXcbEventQueue")
            };
            ids_in(&format!("/proc/{process}/task"))
                .filter(reads)
                .chain([process])
                .map(move |id| (process, id))
        };
        let readers: Vec<_> = processes.iter().flat_map(readers_of).collect();
        move || {
            readers.iter().all(|&(process, id)| {
                Self::read(process, id).is_none_or(|thread| thread.is_idle(process))
            })
        }
    }

    /// A thread that sleeps on a lock may be waiting for another that works for it.
    fn is_idle(&self, process: u32) -> bool {
        let is_polling = || {
            self.as_owner(|| read_small::<64>(&format!("/proc/{process}/task/{}/wchan", self.id)))
                .is_some_and(|function| function.contains("poll"))
        };
        self.state == 'Z'
            || self.state == 'S'
                && (is_polling()
                    || Self::read(process, process)
                        .is_none_or(|main| main.runnable_threads().is_empty()))
    }

    fn is_runnable(&self) -> bool {
        // Waiting for the disk is work too.
        matches!(self.state, 'R' | 'D')
    }

    /// The runnable threads of this process, each with how often it has gone to sleep.
    pub(super) fn runnable_threads(&self) -> Vec<(u32, u64)> {
        let process = self.id;
        let runnable: Vec<u32> = match self.threads {
            1 => self.is_runnable().then_some(process).into_iter().collect(),
            _ => ids_in(&format!("/proc/{process}/task"))
                .filter(|id| Self::read(process, *id).is_some_and(|thread| thread.is_runnable()))
                .collect(),
        };
        let sleeps = |id: u32| {
            let status = read_small::<4096>(&format!("/proc/{process}/task/{id}/status"))?;
            status
                .lines()
                .find_map(|line| line.strip_prefix("voluntary_ctxt_switches:"))?
                .trim()
                .parse()
                .ok()
        };
        runnable
            .into_iter()
            .filter_map(|id| Some((id, sleeps(id)?)))
            .collect()
    }

    pub fn owner(&self) -> Option<u32> {
        Some(fs::metadata(format!("/proc/{}", self.id)).ok()?.uid())
    }

    /// Runs `look` as the process's own user and group, who alone may see some of its files.
    pub fn as_owner<T>(&self, look: impl FnOnce() -> Option<T>) -> Option<T> {
        let process = fs::metadata(format!("/proc/{}", self.id)).ok()?;
        // These calls affect this thread alone.
        let own = (
            setfsuid(process.uid().into()),
            setfsgid(process.gid().into()),
        );
        let seen = look();
        setfsuid(own.0);
        setfsgid(own.1);
        seen
    }

    /// Whether a process is Chromium, or a program that is built on it.
    pub(crate) fn is_chromium(process: u32) -> bool {
        let program = Self::read(process, process)
            .and_then(|task| task.as_owner(|| fs::read_link(format!("/proc/{process}/exe")).ok()));
        program.is_some_and(|program| program.with_file_name("chrome_100_percent.pak").exists())
    }

    /// Whether it sleeps for a set time, and so will carry on without any input.
    pub(super) fn is_napping(&self) -> bool {
        let waits_in = self.as_owner(|| read_small::<64>(&format!("/proc/{}/wchan", self.id)));
        waits_in.is_some_and(|function| function.contains("nanosleep"))
    }
}
