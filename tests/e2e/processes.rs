use std::{
    io::{BufRead, BufReader},
    process::Stdio,
};

use deskbox_tests::{Home, Outcome, eventually, peak_kilobytes};

#[test]
fn exec_passes_on_status_streams_and_exact_bytes() {
    let home = Home::default();
    let desk = home.start(&[]);
    let run = |script: &str| desk.run("exec", &["--", "bash", "-c", script]);
    let outcome = run(r"printf '\xff\x00\xfe'; echo oops > /dev/stderr; exit 7");
    assert_eq!(
        (outcome.status, &outcome.stdout[..], outcome.stderr.as_str()),
        (7, &b"\xff\x00\xfe"[..], "oops\n")
    );
    assert_eq!(run("kill -TERM $$").status, 143);
    assert_eq!(
        desk.json(
            "exec",
            &[
                "--",
                "bash",
                "-c",
                r"printf '\xe2\x82'; sleep 0.1; printf '\xac'"
            ]
        )["stdout"],
        "€"
    );
    assert_eq!(
        desk.shell("echo $(id -un) $PWD $DISPLAY"),
        "user /home/user :0"
    );
    assert_eq!(
        desk.ok(
            "exec",
            &[
                "--root",
                "--cwd",
                "/etc",
                "--env",
                "A=b=c",
                "sh",
                "-c",
                "echo $(id -un) $PWD $A"
            ]
        ),
        "root /etc b=c"
    );

    desk.run("exec", &["--", "no-such-program"])
        .refused(125, &["there is no program \"no-such-program\""]);
    desk.run("exec", &["--", "ls -l"]).refused(125, &["sh -c"]);
    desk.run("exec", &["--cwd", "/nowhere", "--", "true"])
        .refused(125, &["cannot work in /nowhere"]);
    home.run(&["exec", "nobody", "--", "true"])
        .refused(125, &["no box"]);
}

#[test]
fn input_is_passed_on_request_and_otherwise_empty() {
    let home = Home::default();
    let desk = home.start(&[]);
    assert_eq!(desk.ok("exec", &["--", "cat"]), "");
    let mut random = fastrand::Rng::with_seed(7);
    let noise: Vec<u8> = (0..20 << 20).map(|_| random.u8(..)).collect();
    assert!(Outcome::of(&mut desk.command("exec", &["-i", "--", "cat"]), &noise).stdout == noise);
    assert_eq!(
        Outcome::of(
            &mut desk.command("exec", &["-i", "--", "head", "-c1"]),
            &noise
        )
        .stdout,
        noise[..1]
    );
}

#[test]
fn exec_ends_with_the_program_and_not_with_its_pipes() {
    let home = Home::default();
    let desk = home.start(&[]);
    let script = "mkfifo go; (read -r < go; echo late; touch survived) & sleep 300 & echo ok";
    assert_eq!(desk.shell(script), "ok");
    desk.shell("pgrep -x sleep; echo > go");
    eventually(0, || {
        desk.run("exec", &["--", "test", "-e", "survived"]).status
    });
}

#[test]
fn a_timeout_or_a_vanished_caller_ends_the_whole_group() {
    let home = Home::default();
    let desk = home.start(&[]);
    let sleepers = || desk.shell("pgrep -cx sleep || true");
    let outcome = desk.run(
        "exec",
        &[
            "--timeout",
            "1s",
            "--",
            "sh",
            "-c",
            "echo begun; sleep 300 | sleep 301",
        ],
    );
    outcome.refused(124, &["timed out"]);
    assert_eq!(outcome.text(), "begun");
    eventually("0", sleepers);

    for flags in [&["--"][..], &["-i", "--"]] {
        let mut command = desk.command(
            "exec",
            &[flags, &["sh", "-c", "sleep 300 & echo begun; wait"]].concat(),
        );
        let mut caller = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        assert_eq!(
            BufReader::new(caller.stdout.take().unwrap())
                .lines()
                .next()
                .unwrap()
                .unwrap(),
            "begun"
        );
        caller.kill().unwrap();
        caller.wait().unwrap();
        eventually("0", sleepers);
    }
}

#[test]
fn a_gibibyte_of_output_streams_in_flat_memory() {
    let home = Home::default();
    let desk = home.start(&[]);
    let server = desk.server_pid();
    let before = [server, home.server_pid()].map(peak_kilobytes);
    let mut reader = desk
        .command("exec", &["--", "head", "-c", "1G", "/dev/zero"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    assert_eq!(
        std::io::copy(&mut reader.stdout.take().unwrap(), &mut std::io::sink()).unwrap(),
        1 << 30
    );
    assert!(reader.wait().unwrap().success());

    let buffered = desk.json(
        "exec",
        &[
            "--",
            "sh",
            "-c",
            "echo head; head -c 100M /dev/zero; echo tail",
        ],
    );
    let text = buffered["stdout"].as_str().unwrap();
    assert!(text.starts_with("head\n") && text.ends_with("tail\n"));
    assert_eq!(
        buffered["stdout_omitted_bytes"],
        (100 << 20) + 10 - (64 << 10)
    );
    for (pid, before) in [server, home.server_pid()].into_iter().zip(before) {
        assert!(peak_kilobytes(pid) < before + 40_000);
    }
}

#[test]
fn a_named_process_is_listed_logged_and_killed_even_after_a_crash() {
    let home = Home::default();
    let desk = home.start(&[]);
    let named = |name: &str| {
        desk.json("ps", &[])["processes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|process| process["name"] == name)
            .unwrap()
            .clone()
    };
    let script = "trap '' TERM; echo begun; sleep 300 & wait";
    assert_eq!(
        desk.ok(
            "exec",
            &["--detach", "--name", "worker", "--", "sh", "-c", script]
        ),
        "worker"
    );
    desk.run("exec", &["--detach", "--name", "worker", "--", "true"])
        .refused(125, &["is running"]);
    desk.run("exec", &["--detach", "--", "no-such-program"])
        .refused(125, &["there is no program"]);
    desk.as_root("kill -9 $PPID");
    eventually("begun", || desk.ok("logs", &["worker"]));
    assert_eq!(named("worker")["running"], true);
    assert_eq!(desk.ok("kill", &["worker"]), "exited 137");
    eventually("0", || desk.shell("pgrep -cx sleep || true"));

    assert_eq!(
        desk.ok("exec", &["--detach", "--", "sh", "-c", "exit 3"]),
        "sh"
    );
    eventually(3, || named("sh")["exit_code"].clone());
    desk.ok(
        "exec",
        &["--detach", "--timeout", "100ms", "--", "sleep", "300"],
    );
    eventually(124, || named("sleep")["exit_code"].clone());
    assert_eq!(
        desk.ok(
            "kill",
            &[&desk.shell("sleep 300 & echo $!"), "--signal", "kill"]
        ),
        "ended"
    );
    desk.run("kill", &["wroker"])
        .refused(1, &["did you mean `worker`?"]);
    desk.run("kill", &["1"]).refused(1, &["own agent"]);
}

#[test]
fn a_shell_has_a_terminal_that_follows_resizes_and_ctrl_c() {
    let home = Home::default();
    let desk = home.start(&[]);
    let driver = deskbox_tests::fixture("terminal.py");
    let shell = desk.command("shell", &[]);
    let mut command = std::process::Command::new("python3");
    command
        .arg(driver)
        .arg(shell.get_program())
        .args(shell.get_args())
        .env("DESKBOX_HOME", &home.path);
    assert_eq!(
        Outcome::of(&mut command, b"").ok(),
        "status 7, terminal restored"
    );
    assert!(
        desk.ok("exec", &["-t", "--", "tty"])
            .starts_with("/dev/pts/")
    );
}
