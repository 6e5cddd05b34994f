//! Which threads are working on an action.
//!
//! Input reaches the display's clients, what they have started, and the foreground job of a terminal.
//! A build in the background is none of those, however busy it is.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    time::{Duration, Instant},
};

use deskbox_proto::Result;

use super::tasks::Task;

/// Earlier work gets this long to end before the action. What outlasts it is background.
const LEFTOVER_PATIENCE: Duration = Duration::from_millis(100);
/// Beside an animation, only a thread that runs this long without sleeping stands out.
const LONG_TASK: Duration = Duration::from_millis(24);
/// One look can miss a job that is handing its work from one process to the next.
const LOOKS_AT_A_JOB: usize = 5;
const DEEPEST_ANCESTRY: usize = 64;
const INIT: u32 = 1;

#[derive(Default)]
pub struct Workload {
    /// The processes from before the action.
    old: HashSet<u32>,
    /// Terminal jobs that were already at work.
    background_jobs: HashSet<u32>,
    /// Threads that were busy all along.
    background_threads: HashSet<u32>,
    /// For each runnable thread, its count of sleeps and since when it has had that.
    streaks: HashMap<u32, (u64, Instant)>,
}

impl Workload {
    pub fn survey(clients: &[u32], pause: impl Fn() -> Result<()>) -> Result<Self> {
        let mut workload = Self::default();
        let deadline = Instant::now() + LEFTOVER_PATIENCE;
        let mut always: Option<HashSet<u32>> = None;
        let mut looks = 0;
        loop {
            let processes = Task::all();
            let earlier = std::mem::replace(&mut workload.old, processes.keys().copied().collect());
            let (mut runnable, mut has_idle_job) = (HashSet::new(), false);
            looks += 1;
            for process in workload.reached(&processes, clients) {
                let threads = process.runnable_threads();
                // A shell at its prompt leads its session, and is never a job.
                let is_job = process.foreground.is_some() && process.group != process.session;
                let is_newborn = looks > 1 && !earlier.contains(&process.id);
                if is_job && (!threads.is_empty() || is_newborn || process.is_napping()) {
                    workload.background_jobs.insert(process.group);
                } else {
                    has_idle_job |= is_job;
                    runnable.extend(threads.into_iter().map(|(id, _)| id));
                }
            }
            let always = always.get_or_insert_with(|| runnable.clone());
            always.retain(|id| runnable.contains(id));
            if has_idle_job && looks < LOOKS_AT_A_JOB {
                continue;
            }
            if always.is_empty() || Instant::now() >= deadline {
                workload.background_threads = std::mem::take(always);
                return Ok(workload);
            }
            pause()?;
        }
    }

    /// The names of the programs that are working on the action, if any is.
    pub fn busy(&mut self, clients: &[u32], amid_motion: bool) -> Option<String> {
        let processes = Task::all();
        let (now, mut streaks) = (Instant::now(), HashMap::new());
        let mut names = BTreeSet::new();
        for process in self.reached(&processes, clients) {
            let is_new = !self.old.contains(&process.id);
            let mut is_busy = is_new && process.is_napping();
            for (id, sleeps) in process
                .runnable_threads()
                .into_iter()
                .filter(|(id, _)| !self.background_threads.contains(id))
            {
                let since = self
                    .streaks
                    .get(&id)
                    .filter(|(before, _)| *before == sleeps)
                    .map_or(now, |(_, since)| *since);
                streaks.insert(id, (sleeps, since));
                is_busy |= is_new || !amid_motion || now - since >= LONG_TASK;
            }
            if is_busy {
                names.insert(process.name.as_str());
            }
        }
        self.streaks = streaks;
        (!names.is_empty()).then(|| names.into_iter().take(5).collect::<Vec<_>>().join(", "))
    }

    fn reached<'a>(&self, processes: &'a HashMap<u32, Task>, clients: &[u32]) -> Vec<&'a Task> {
        let agent = std::process::id();
        let is_reached = |process: &'a Task| {
            for ancestor in
                std::iter::successors(Some(process), |child| processes.get(&child.parent))
                    .take(DEEPEST_ANCESTRY)
            {
                let is_new = !self.old.contains(&ancestor.id);
                let in_background = ancestor.foreground.is_some_and(|group| {
                    group != ancestor.group && ancestor.group != ancestor.session
                });
                if ancestor.id == agent
                    || self.background_jobs.contains(&ancestor.group)
                    || in_background && !is_new
                {
                    return false;
                }
                // Launchers let go of what they start, so a new orphan is taken to be theirs.
                if clients.contains(&ancestor.id) || is_new && ancestor.parent == INIT {
                    return true;
                }
            }
            false
        };
        processes
            .values()
            .filter(|process| is_reached(process))
            .collect()
    }
}
