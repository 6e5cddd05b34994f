//! The box's limits, as it finds them itself.

use std::{fs, net::UdpSocket, time::Duration};

use deskbox_proto::{
    boot::{Boot, Door, MAX_PROCESSES},
    v1::{ConfinementResponse, Limit},
};
use rustix::thread::{CapabilitySet, capability_is_in_bounding_set};
use tokio::{net::TcpStream, time::timeout};

/// cgroup v1 writes "no limit" as a number near 2^63.
const NO_LIMIT: u64 = 1 << 62;
/// The discard port of an address that is reserved, and so is nobody's.
const RESERVED: &str = "240.0.0.1:9";
const REFUSAL_PATIENCE: Duration = Duration::from_secs(5);

/// The words of the first of these cgroup files that exists. Version 2's name comes first.
fn cgroup_words(names: &[&str]) -> Vec<String> {
    let text = names
        .iter()
        .find_map(|name| fs::read_to_string(format!("/sys/fs/cgroup/{name}")).ok());
    text.unwrap_or_default()
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

fn count_of(event: &str, files: &[&str]) -> u64 {
    cgroup_words(files)
        .iter()
        .skip_while(|word| *word != event)
        .nth(1)
        .and_then(|count| count.parse().ok())
        .unwrap_or(0)
}

/// How often the box has run into its limits.
pub struct Tally {
    memory_kills: u64,
    refused_forks: u64,
}

impl Tally {
    pub fn now() -> Self {
        Self {
            memory_kills: count_of("oom_kill", &["memory.events", "memory/memory.oom_control"]),
            refused_forks: count_of("max", &["pids.events", "pids/pids.events"]),
        }
    }

    /// For a program that started when this was taken.
    pub fn limit_behind(&self, exit_code: i32) -> Option<Limit> {
        let now = (exit_code != 0).then(Self::now)?;
        if exit_code == 128 + libc::SIGKILL && now.memory_kills > self.memory_kills {
            return Some(Limit::Memory);
        }
        // The limit on the desktop user keeps no count of its refusals.
        let tasks = cgroup_words(&["pids.current", "pids/pids.current"])
            .first()
            .and_then(|count| count.parse().ok());
        (now.refused_forks > self.refused_forks || tasks >= Some(MAX_PROCESSES))
            .then_some(Limit::Processes)
    }
}

fn cpus() -> Option<f64> {
    let words = [
        cgroup_words(&["cpu.max", "cpu/cpu.cfs_quota_us"]),
        cgroup_words(&["cpu/cpu.cfs_period_us"]),
    ]
    .concat();
    let (quota, period): (u32, u32) = (words.first()?.parse().ok()?, words.get(1)?.parse().ok()?);
    Some(f64::from(quota) / f64::from(period))
}

pub fn mount_points() -> Vec<String> {
    let mounts = fs::read_to_string("/proc/self/mounts").unwrap_or_default();
    mounts
        .lines()
        .filter_map(|line| Some(line.split(' ').nth(1)?.replace("\\040", " ")))
        .collect()
}

/// Sends a packet only where a firewall should stop it.
async fn reaches_reserved(boot: &Boot) -> bool {
    let Ok(socket) =
        UdpSocket::bind("0.0.0.0:0").and_then(|socket| socket.connect(RESERVED).map(|()| socket))
    else {
        return false;
    };
    match (&boot.firewall, &boot.door) {
        (None, _) => true,
        // A firewall outside the machine shows only in how it answers.
        (Some(_), Door::Guest) => {
            let answer = timeout(REFUSAL_PATIENCE, TcpStream::connect(RESERVED)).await;
            !matches!(answer, Ok(Err(_)))
        }
        (Some(_), _) => socket.send(b"").is_ok(),
    }
}

pub async fn confinement(boot: &Boot) -> ConfinementResponse {
    let memory = cgroup_words(&["memory.max", "memory/memory.limit_in_bytes"]);
    ConfinementResponse {
        memory_bytes: memory
            .first()
            .and_then(|bytes| bytes.parse().ok())
            .filter(|bytes| *bytes < NO_LIMIT)
            .unwrap_or(0),
        cpus: cpus().unwrap_or(0.0),
        disk_bytes: rustix::fs::statvfs("/").map_or(0, |usage| usage.f_blocks * usage.f_frsize),
        mount_points: mount_points(),
        reaches_reserved: reaches_reserved(boot).await,
        may_change_firewall: !matches!(boot.door, Door::Guest)
            && capability_is_in_bounding_set(CapabilitySet::NET_ADMIN).unwrap_or(true),
    }
}
