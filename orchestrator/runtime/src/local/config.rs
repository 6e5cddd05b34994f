//! A box's OCI configuration.

use deskbox_proto::{
    boot::{AGENT_PATH, Boot, Door, MAX_OPEN_FILES, MAX_PROCESSES, Owner},
    policy::Firewall,
    v1::BoxInfo,
};
use rustix::process::{Resource, getrlimit};
use serde_json::{Value, json};

use super::cgroups::Cgroups;
use crate::{
    host::{ID_COUNT, IdRange},
    rights::{BOOT_CAPABILITIES, CAPABILITIES, seccomp},
};

/// The helper that starts the box adds `root`, and the mounts that it stages.
pub fn build(info: &BoxInfo, ids: IdRange, cgroups: &Cgroups, firewall: Option<Firewall>) -> Value {
    let spec = info.spec.clone().unwrap_or_default();

    let mut capabilities = CAPABILITIES.to_vec();
    capabilities.extend(firewall.iter().flat_map(|_| BOOT_CAPABILITIES));
    let mut boot = Boot {
        firewall,
        ..Boot::new(
            &spec,
            Door::Inherited {
                listener_fd: 3,
                lifeline_fd: 4,
            },
        )
    };
    let mut mapping = vec![json!({"containerID": 0, "hostID": ids.shift(), "size": ID_COUNT})];
    // Only root can map a mount's ids. For anyone else, the desktop user has to be that user.
    if ids.rootless
        && info
            .placement
            .as_ref()
            .is_some_and(|placement| !placement.mounts.is_empty())
    {
        mapping.push(json!({"containerID": ID_COUNT, "hostID": 0, "size": 1}));
        boot.user = Owner {
            uid: ID_COUNT,
            gid: ID_COUNT,
        };
    }
    let mut mounts = mounts();
    if cgroups.has_limits() {
        mounts.push(json!({"destination": "/sys/fs/cgroup", "type": "cgroup", "source": "cgroup", "options": ["nosuid", "nodev", "noexec", "ro"]}));
    }
    let namespaces = ["user", "pid", "mount", "network", "ipc", "uts", "cgroup"]
        .map(|kind| json!({"type": kind}));
    json!({
        "ociVersion": "1.0.2",
        "hostname": "deskbox",
        "process": {
            "args": [AGENT_PATH, "init"],
            "env": [boot.variable()],
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "noNewPrivileges": true,
            "capabilities": {"bounding": capabilities, "permitted": capabilities, "effective": capabilities},
            "rlimits": [
                limit("RLIMIT_NOFILE", Resource::Nofile, MAX_OPEN_FILES),
                // This holds without cgroups too, and leaves the agent room to work when it is reached.
                limit("RLIMIT_NPROC", Resource::Nproc, MAX_PROCESSES),
                limit("RLIMIT_CORE", Resource::Core, 0),
            ],
        },
        "mounts": mounts,
        "linux": {
            "namespaces": namespaces,
            "uidMappings": mapping,
            "gidMappings": mapping,
            "cgroupsPath": cgroups.parent.as_ref().map(|parent| parent.join(format!("deskbox-{}", info.id))),
            "resources": resources(info, cgroups),
            "sysctl": {"net.ipv4.ip_unprivileged_port_start": "0"},
            "seccomp": seccomp(),
            "maskedPaths": [
                "/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/sched_debug", "/proc/scsi", "/proc/timer_list",
                "/sys/firmware", "/sys/devices/virtual/powercap",
            ],
            "readonlyPaths": ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"],
        },
    })
}

/// A user namespace cannot raise a hard limit.
fn limit(name: &str, resource: Resource, wanted: u64) -> Value {
    let value = getrlimit(resource)
        .maximum
        .map_or(wanted, |hard| hard.min(wanted));
    json!({"type": name, "soft": value, "hard": value})
}

fn mounts() -> Vec<Value> {
    let mounts: [(&str, &str, &[&str]); 6] = [
        ("/proc", "proc", &["nosuid", "nodev", "noexec"]),
        ("/sys", "sysfs", &["nosuid", "nodev", "noexec", "ro"]),
        ("/dev", "tmpfs", &["nosuid", "mode=755", "size=1m"]),
        (
            "/dev/pts",
            "devpts",
            &[
                "nosuid",
                "noexec",
                "newinstance",
                "ptmxmode=0666",
                "mode=0620",
                "gid=5",
            ],
        ),
        // Chromium keeps its frames here, so it has no size but the box's memory.
        ("/dev/shm", "tmpfs", &["nosuid", "nodev", "mode=1777"]),
        ("/run", "tmpfs", &["nosuid", "nodev", "mode=755"]),
    ];
    mounts.map(|(path, kind, options)| json!({"destination": path, "type": kind, "source": kind, "options": options})).into()
}

fn resources(info: &BoxInfo, cgroups: &Cgroups) -> Value {
    let placement = info.placement.clone().unwrap_or_default();
    let mut resources = json!({});
    if cgroups.has_limits() {
        let bytes = placement.memory_bytes;
        resources["memory"] = json!({"limit": bytes, "swap": cgroups.limits_swap.then_some(bytes)});
        resources["pids"] = json!({"limit": MAX_PROCESSES * 2 + 512});
    }
    if placement.cpus > 0.0 {
        let (quota, period) = crate::rights::cpu_quota(placement.cpus);
        resources["cpu"] = json!({"quota": quota, "period": period});
    }
    resources
}
