//! What a box may do, on every runtime that runs it as a container.

use serde_json::{Value, json};

/// What the box's root needs to run programs as the desktop user, and to install packages.
pub const CAPABILITIES: [&str; 7] = [
    "CAP_CHOWN",
    "CAP_DAC_OVERRIDE",
    "CAP_FOWNER",
    "CAP_FSETID",
    "CAP_KILL",
    "CAP_SETGID",
    "CAP_SETUID",
];
/// Init installs the firewall with these, and drops them before it starts any program.
pub const BOOT_CAPABILITIES: [&str; 2] = ["CAP_NET_ADMIN", "CAP_SETPCAP"];

/// Unix, IPv4, IPv6 and netlink. These are Linux's numbers, and the server's own system may have others.
const SOCKET_FAMILIES: [i32; 4] = [1, 2, 10, 16];
const ENOSYS: i32 = 38;

pub fn seccomp() -> Value {
    let lines = include_str!("syscalls.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let names: Vec<_> = lines.flat_map(str::split_whitespace).collect();
    let mut rules = vec![json!({"names": names, "action": "SCMP_ACT_ALLOW"})];
    // Other families, such as vsock, ignore network namespaces.
    rules.extend(SOCKET_FAMILIES.map(|family| {
        json!({"names": ["socket"], "action": "SCMP_ACT_ALLOW", "args": [{"index": 0, "value": family, "op": "SCMP_CMP_EQ"}]})
    }));
    json!({"defaultAction": "SCMP_ACT_ERRNO", "defaultErrnoRet": ENOSYS, "syscalls": rules})
}

/// How many microseconds a box may run, and in how many.
#[expect(
    clippy::cast_possible_truncation,
    reason = "the fleet bounds the number of cores"
)]
pub fn cpu_quota(cpus: f64) -> (i64, i64) {
    [cpus, 1.0]
        .map(|cores| (cores * 100_000.0).round() as i64)
        .into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn boxes_that_run_alone_get_the_same_system_calls() {
        let deployed: serde_json::Value =
            serde_json::from_str(include_str!("../../../deploy/seccomp.json")).unwrap();
        assert_eq!(deployed, super::seccomp());
    }
}
