use deskbox_tests::{Site, eventually, peak_kilobytes};
use serde_json::Value;

pub fn a_runaway_box_harms_only_itself(site: &Site) {
    let home = site.home();
    let neighbour = home.start(&[]);
    let check_neighbour = || {
        neighbour.picture(&[]).assert_painted();
        assert_eq!(
            neighbour.shell("seq 50 | xargs -P50 -n1 true; echo fine"),
            "fine"
        );
    };

    let greedy = home.start(&["--memory", "256m", "--cpus", "1"]);
    greedy
        .run("exec", &["--", "python3", "-c", "b'x' * (2500 << 20)"])
        .refused(137, &["reached its memory limit", "--memory"]);
    assert!(
        !greedy
            .run("exec", &["--", "sh", "-c", "kill -KILL $$"])
            .stderr
            .contains("memory")
    );
    greedy.picture(&[]).assert_painted();
    // Memory that no process holds is freed by no kill, so in the end the box itself dies.
    greedy.run(
        "exec",
        &[
            "--detach",
            "--",
            "sh",
            "-c",
            "while :; do cat /dev/zero >> /dev/shm/hoard; done",
        ],
    );
    eventually("failed", || greedy.state());
    check_neighbour();
    // A vendor does not say why a sandbox has died.
    if !site.is_cloud() {
        greedy
            .run("screenshot", &["-"])
            .refused(1, &["ran out of its 256.0 MiB of memory"]);
        greedy.ok("resume", &[]);
    }
    greedy.ok("rm", &[]);

    let breeder = home.start(&[]);
    let breed = "import os, time\nwhile True:\n  try: os.posix_spawn('/bin/sleep', ['sleep', '999'], {})\n  except OSError: time.sleep(0.01)";
    breeder.ok("exec", &["--detach", "--", "python3", "-c", breed]);
    eventually(true, || {
        breeder
            .run("exec", &["--", "sh", "-c", "true | true"])
            .stderr
            .contains("the box is at its limit of processes")
    });
    check_neighbour();
    breeder.ok("kill", &["python3"]);
    eventually(0, || {
        breeder
            .run("exec", &["--", "sh", "-c", "true | true"])
            .status
    });
    breeder.picture(&[]).assert_painted();
    breeder.ok("rm", &[]);

    let talker = home.start(&[]);
    talker.ok("exec", &["--detach", "--", "yes"]);
    talker.as_root("(yes > /proc/1/fd/2 &) 2>/dev/null; true");
    let before = peak_kilobytes(home.server_pid());
    let mut flood = talker.command("exec", &["--timeout", "3s", "--", "yes"]);
    let flooded = flood.stdout(std::process::Stdio::null()).output().unwrap();
    assert!(
        flooded.status.code() == Some(124)
            && String::from_utf8_lossy(&flooded.stderr).contains("timed out")
    );
    assert!(peak_kilobytes(home.server_pid()) < before + 50_000);
    assert!(
        talker
            .shell("stat -c %s /var/log/deskbox/yes.log")
            .parse::<u64>()
            .unwrap()
            < 2 << 20
    );
    assert!(
        deskbox_tests::shell(&format!(
            "find {} -name console.log -size +2M",
            home.scratch("")
        ))
        .is_empty()
    );
    check_neighbour();
}

pub fn a_disk_limit_holds_or_is_refused(site: &Site) {
    let home = site.home();
    let capabilities = home.start(&[]).json("inspect", &[])["capabilities"].clone();
    if !capabilities
        .as_array()
        .unwrap()
        .contains(&Value::from("disk_limit"))
    {
        assert!(site.has_containers(), "as root, it has loop devices");
        return home
            .run(&["new", "--runtime", site.runtime, "--disk", "200m"])
            .refused(1, &["limits a disk only"]);
    }
    let desk = home.start(&["--disk", "200m"]);
    desk.run(
        "exec",
        &[
            "--",
            "sh",
            "-c",
            "echo kept > proof; cat /dev/zero > filler",
        ],
    )
    .refused(1, &["No space left"]);
    assert!((100..=200).contains(&desk.shell("du -m filler | cut -f1").parse::<u32>().unwrap()));
    desk.shell("for n in $(seq 300); do sync; head -c 4096 /dev/zero > crumb$n || break; done 2>/dev/null; true");
    desk.ok("stop", &[]);
    desk.ok("resume", &[]);
    assert_eq!(desk.shell("rm filler; cat proof"), "kept");
    assert!(desk.ok("doctor", &[]).contains("ok  disk limit"));
    desk.ok("rm", &[]);
    eventually("", || {
        deskbox_tests::shell(&format!("losetup --all | grep {} || true", desk.id))
    });
}
