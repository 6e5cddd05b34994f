use std::fs;

use deskbox_tests::{Home, Page, executable, shell};

#[test]
fn the_agent_is_static() {
    let agent = executable("deskbox-agent").display().to_string();
    let headers = shell(&format!("readelf --program-headers --dynamic {agent}"));
    assert!(headers.contains("LOAD") && !headers.contains("INTERP") && !headers.contains("NEEDED"));
    let home = Home::default();
    let empty = home.scratch("empty");
    let version = shell(&format!(
        "mkdir {empty} && cp {agent} {empty} && chroot {empty} /deskbox-agent --version"
    ));
    assert_eq!(version, format!("deskbox-agent {}", deskbox_proto::VERSION));
}

#[test]
fn root_in_a_box_is_nobody_special() {
    let home = Home::default();
    let desk = home.start(&[]);
    for pid in desk.host_pids() {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        assert!(!status.contains("Uid:\t0\t"), "{status}");
    }
    assert_eq!(
        desk.shell("ps -o user= -C Xvfb,openbox,tint2,dbus-daemon | sort -u"),
        "user"
    );
    let rights = desk
        .as_root(
            "grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | xargs",
        )
        .ok();
    assert_eq!(rights, "00000000000000fb 00000000000000fb 1 2");
    for attempt in [
        "mount -t tmpfs none /mnt",
        "unshare -Urm mount -t tmpfs none /mnt",
        "mknod /tmp/disk b 8 0",
        "echo x >> /.deskbox/deskbox-agent",
        "python3 -c 'import socket; socket.socket(socket.AF_VSOCK)'",
    ] {
        assert_ne!(desk.as_root(attempt).status, 0, "{attempt}");
    }
}

#[test]
fn programs_in_a_box_reach_neither_the_agent_nor_devtools() {
    let home = Home::default();
    let desk = home.start(&["--url", "about:blank"]);
    assert_eq!(desk.shell("ls /proc/self/fd | xargs"), "0 1 2 3");
    assert_eq!(desk.shell("find / /run -xdev -name agent.sock 2>/dev/null || true; tail -qn+2 /proc/net/tcp /proc/net/tcp6"), "");
    assert_only_the_agent_asks_init(&desk);
}

pub fn assert_only_the_agent_asks_init(desk: &deskbox_tests::TestBox) {
    let knock = "import socket; socket.socket(socket.AF_UNIX).connect('/run/deskbox-agent.sock')";
    desk.run("exec", &["--", "python3", "-c", knock])
        .refused(1, &["PermissionError"]);
    let ask = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('/run/deskbox.sock'); s.send(b'{\"DevTools\":0}\\n'); passed = socket.recv_fds(s, 1, 1)[1]; print((s.recv(999), passed))";
    let answer = desk.ok("exec", &["--", "python3", "-c", ask]);
    assert!(
        answer.contains("only the agent") && answer.ends_with("[])"),
        "{answer}"
    );
}

#[test]
fn chromium_keeps_its_own_sandbox() {
    let home = Home::default();
    let desk = home.start(&[]);
    assert_eq!(
        Page::open(&desk, "input.html").ask("navigator.webdriver"),
        false
    );
    let renderer = desk.shell("pgrep -nf -- '[-]-type=renderer'");
    let field =
        |name: &str| desk.shell(&format!("grep ^{name}: /proc/{renderer}/status | cut -f2-"));
    // One filter is the box's, and the second is Chromium's. It also has a PID namespace of its own.
    assert_eq!(field("Seccomp_filters"), "2");
    assert!(field("NSpid").contains('\t'));
    assert!(!desk.shell("ps -eo args= -ww").contains("--no-sandbox"));
}

#[test]
fn a_program_over_the_limits_fails_and_the_box_lives() {
    let home = Home::default();
    let desk = home.start(&["--memory", "256m", "--cpus", "1.5"]);
    assert_eq!(
        desk.run("exec", &["--", "python3", "-c", "b'x' * (600 << 20)"])
            .status,
        137
    );
    let roomy = home.start(&[]);
    let threads = "import threading as t\nstop = t.Event()\ntry:\n  for n in range(9999): t.Thread(target=stop.wait).start()\nfinally:\n  print(n); stop.set()";
    let started: u32 = roomy
        .run("exec", &["--", "python3", "-c", threads])
        .text()
        .parse()
        .unwrap();
    assert!((4000..4096).contains(&started), "{started}");
    desk.picture(&[]).assert_painted();
    roomy.picture(&[]).assert_painted();
}
