//! A box's OCI configuration.

use deskbox_proto::{
    boot::{AGENT_PATH, BOOT_VARIABLE, Boot, Firewall},
    v1::BoxInfo,
};
use rustix::process::{Resource, getrlimit};
use serde_json::{Value, json};

use super::cgroups::Cgroups;
use crate::host::{ID_COUNT, IdRange};

const MAX_PROCESSES: u64 = 4096;
const MAX_OPEN_FILES: u64 = 65536;
const CPU_PERIOD_MICROSECONDS: f64 = 100_000.0;

/// What the box's root needs to run programs as the desktop user, and to install packages.
const CAPABILITIES: [&str; 7] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_KILL",
    "CAP_SETGID",
    "CAP_SETUID",
];
/// Init installs the firewall with these, and drops them before it starts any program.
const BOOT_CAPABILITIES: [&str; 2] = ["CAP_NET_ADMIN", "CAP_SETPCAP"];

/// The helper that starts the box adds `root`.
pub fn build(info: &BoxInfo, ids: IdRange, cgroups: &Cgroups, firewall: Option<Firewall>) -> Value {
    let spec = info.spec.clone().unwrap_or_default();
    let size = spec.size.unwrap_or_default();
    let mut capabilities = CAPABILITIES.to_vec();
    capabilities.extend(firewall.iter().flat_map(|_| BOOT_CAPABILITIES));
    let boot = Boot {
        width: size.width,
        height: size.height,
        screens: spec.screens,
        env: spec.env,
        listener_fd: 3,
        lifeline_fd: 4,
        firewall,
    };
    let mapping = json!([{"containerID": 0, "hostID": ids.shift(), "size": ID_COUNT}]);
    let namespaces = ["user", "pid", "mount", "network", "ipc", "uts", "cgroup"]
        .map(|kind| json!({"type": kind}));
    json!({
        "ociVersion": "1.0.2",
        "hostname": "deskbox",
        "process": {
            "args": [AGENT_PATH, "init"],
            "env": [format!("{BOOT_VARIABLE}={}", json!(boot))],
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
        "mounts": mounts(),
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
        #[expect(
            clippy::cast_possible_truncation,
            reason = "the fleet bounds the number of cores"
        )]
        let [quota, period] =
            [placement.cpus, 1.0].map(|cores| (cores * CPU_PERIOD_MICROSECONDS) as i64);
        resources["cpu"] = json!({"quota": quota, "period": period});
    }
    resources
}

fn seccomp() -> Value {
    let lines = include_str!("syscalls.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let names: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let mut rules = vec![json!({"names": names, "action": "SCMP_ACT_ALLOW"})];
    // Other families, such as vsock, ignore network namespaces.
    rules.extend([libc::AF_UNIX, libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK].map(|family| {
        json!({"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "value": family, "op": "SCMP_CMP_EQ"}]})
    }));
    json!({"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": libc::ENOSYS, "syscalls": rules})
}
