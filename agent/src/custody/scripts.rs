//! Pausing the scripts that programs have started, while a person has the box.
//!
//! The person needs whatever has a window or serves others, so that runs on, with all that it has started.

use std::{
    collections::{HashMap, HashSet},
    fs,
    sync::LazyLock,
    time::Duration,
};

use deskbox_desktop::Task;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::{sync::watch, time::Instant};

use crate::session::state_folder;

/// It names the state folder in the environment of what `exec` and `spawn` start, and so stays with a script that detaches itself.
pub const MARK: &str = "DESKBOX_SCRIPT";
/// Pasting would hang without them.
const CLIPBOARD_OWNERS: [&str; 3] = ["xclip", "xsel", "wl-copy"];
/// A script can start another process while it is being paused.
const MOST_ROUNDS: usize = 10;
const DEEPEST_ANCESTRY: usize = 64;

static IS_PAUSED: LazyLock<watch::Sender<bool>> = LazyLock::new(Default::default);

/// The paused processes, parents first, for whichever server resumes them.
fn note() -> String {
    format!("{}/paused", state_folder())
}

fn noted() -> Vec<u32> {
    fs::read_to_string(note())
        .unwrap_or_default()
        .lines()
        .filter_map(|line| line.parse().ok())
        .collect()
}

/// As links in `/proc/PID/fd` name them.
fn listening_sockets() -> HashSet<String> {
    // Each table's column and value for a socket that listens, and its column of inodes.
    let tables = [
        ("tcp", 3, "0A", 9),
        ("tcp6", 3, "0A", 9),
        ("unix", 3, "00010000", 6),
    ];
    let mut sockets = HashSet::new();
    for (table, column, listening, inode) in tables {
        for line in
            String::from_utf8_lossy(&fs::read(format!("/proc/net/{table}")).unwrap_or_default())
                .lines()
        {
            let cells: Vec<_> = line.split_whitespace().collect();
            sockets.extend(
                cells
                    .get(inode)
                    .filter(|_| cells[column] == listening)
                    .map(|inode| format!("socket:[{inode}]")),
            );
        }
    }
    sockets
}

fn is_marked(process: &Task) -> bool {
    let environment = process.as_owner(|| fs::read(format!("/proc/{}/environ", process.id)).ok());
    environment.is_some_and(|all| {
        memchr::memmem::find(&all, format!("{MARK}={}\0", state_folder()).as_bytes()).is_some()
    })
}

fn serves(process: &Task, sockets: &HashSet<String>) -> bool {
    let look = || {
        let mut targets = fs::read_dir(format!("/proc/{}/fd", process.id))
            .ok()?
            .filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
        Some(targets.any(|target| sockets.contains(&*target.to_string_lossy())))
    };
    CLIPBOARD_OWNERS.contains(&process.name.as_str()) || process.as_owner(look).unwrap_or(false)
}

/// Parents first, so that no shell sees its job stop.
fn running_scripts(window_owners: &[u32]) -> Vec<u32> {
    let (processes, sockets) = (Task::all(), listening_sockets());
    let marked: HashSet<_> = processes
        .values()
        .filter(|process| is_marked(process))
        .map(|process| process.id)
        .collect();
    let mut needed = HashMap::new();
    let mut depth_of = |process: &Task| {
        let line: Vec<_> =
            std::iter::successors(Some(process), |child| processes.get(&child.parent))
                .take(DEEPEST_ANCESTRY)
                .collect();
        let first = line
            .iter()
            .rposition(|ancestor| marked.contains(&ancestor.id))?;
        let is_needed = |ancestor: &&Task| {
            *needed.entry(ancestor.id).or_insert_with(|| {
                window_owners.contains(&ancestor.id) || serves(ancestor, &sockets)
            })
        };
        (!line[..=first].iter().any(is_needed)).then_some(line.len())
    };
    let running = processes
        .values()
        .filter(|process| !matches!(process.state, 'T' | 'Z'));
    let mut scripts: Vec<_> = running
        .filter_map(|process| Some((depth_of(process)?, process.id)))
        .collect();
    scripts.sort_unstable();
    scripts.into_iter().map(|(_, id)| id).collect()
}

pub fn pause(window_owners: Vec<u32>) {
    IS_PAUSED.send_replace(true);
    let mut paused = noted();
    for _ in 0..MOST_ROUNDS {
        let more: Vec<_> = running_scripts(&window_owners)
            .into_iter()
            .filter(|id| !paused.contains(id))
            .collect();
        if more.is_empty() {
            break;
        }
        paused.extend(&more);
        let _ = fs::write(
            note(),
            paused
                .iter()
                .map(u32::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
        );
        more.iter()
            .for_each(|id| _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGSTOP));
    }
}

pub fn resume() {
    noted()
        .iter()
        .rev()
        .for_each(|id| _ = kill(Pid::from_raw(id.cast_signed()), Signal::SIGCONT));
    let _ = fs::remove_file(note());
    IS_PAUSED.send_replace(false);
}

/// Resolves once scripts have had this much time to run.
pub async fn running_time(mut left: Duration) {
    let mut is_paused = IS_PAUSED.subscribe();
    loop {
        let _ = is_paused.wait_for(|is_paused| !is_paused).await;
        let since = Instant::now();
        if tokio::time::timeout(left, is_paused.wait_for(|is_paused| *is_paused))
            .await
            .is_err()
        {
            return;
        }
        left = left.saturating_sub(since.elapsed());
    }
}
