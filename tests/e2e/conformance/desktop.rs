use std::fs;

use deskbox_tests::{Page, Site, Viewer, eventually, shell};

pub fn a_desktop_takes_input_and_carries_bytes(site: &Site) {
    let home = site.home();
    let desk = home.start(&["--cpus", "1.5", "--memory", "2g"]);
    let info = desk.json("inspect", &[]);
    assert_eq!(
        (info["runtime"].as_str(), site.warnings_of(&info)),
        (Some(site.runtime), vec![])
    );
    desk.picture(&[]).assert_painted();

    assert_eq!(desk.shell("umask; whoami; hostname"), "0022\nuser\ndeskbox");

    let page = Page::open(&desk, "input.html");
    desk.ok("click", &["css:#field"]);
    desk.ok("type", &["Жук 東京 <ok>"]);
    page.expect("document.getElementById('field').value", "Жук 東京 <ok>");
    let renderer = desk.shell("cat /proc/$(pgrep -nf -- '[-]-type=renderer')/status");
    assert!(
        // A container has a filter of its own.
        renderer.contains(if site.runtime == "microvm" || site.is_cloud() {
            "Seccomp_filters:\t1"
        } else {
            "Seccomp_filters:\t2"
        }),
        "Chromium has lost its sandbox: {renderer}"
    );

    let [sent, returned] = ["sent", "returned"].map(|name| home.scratch(name));
    shell(&format!("head -c 30000000 /dev/urandom > {sent}"));
    home.run(&["cp", &sent, &format!("{}:copy", desk.id)]).ok();
    home.run(&["cp", &format!("{}:copy", desk.id), &returned])
        .ok();
    assert!(fs::read(sent).unwrap() == fs::read(returned).unwrap());
    assert_eq!(
        desk.feed("exec", &["-i", "--", "cat"], b"\xff\0\xfe\r\n\x10\x11")
            .stdout,
        b"\xff\0\xfe\r\n\x10\x11"
    );

    desk.as_root("pkill -KILL -f '[d]eskbox-agent serve'");
    desk.picture(&[]);
    let report = desk.ok("doctor", &[]);
    for check in [
        "capture",
        "pointer",
        "keyboard",
        "clipboard",
        "accessibility",
        "memory limit",
        "CPU limit",
        "network",
        "pause",
    ] {
        assert_eq!(
            report.lines().any(|line| line
                .strip_prefix("ok")
                .is_some_and(|rest| rest.trim_start().starts_with(check))),
            match check {
                "pause" => site.pause_refusal().is_none(),
                "memory limit" | "CPU limit" | "network" => !site.is_cloud(),
                _ => true,
            },
            "{report}"
        );
    }
    desk.ok("rm", &[]);
    assert_eq!((home.box_folders(), site.containers()), (0, vec![]));
}

pub fn a_box_is_as_its_spec_says(site: &Site) {
    let home = site.home();
    let spec = "size: 1000x700\ntimezone: Asia/Tokyo\nkeyboard: de\nenv: {PORT: 3000}\nnetwork: none\n\
        files:\n- {path: ~/bin/greet, source: greet.sh, executable: true}\n- {path: /etc/motto, text: \"é $(x)\", root: true}\n\
        setup:\n- bin/greet > greeting\n- {run: id -u > /etc/setter, root: true}\n";
    fs::write(home.scratch("box.yaml"), spec).unwrap();
    fs::write(home.scratch("greet.sh"), "#!/bin/sh\necho hello $PORT\n").unwrap();
    let desk = home.start_online(&["--spec", &home.scratch("box.yaml"), "--url", "about:blank"]);
    assert_eq!(
        desk.shell("cat greeting /etc/setter /etc/motto"),
        "hello 3000\n0\né $(x)"
    );
    assert_eq!(
        desk.ok(
            "eval",
            &["[Intl.DateTimeFormat().resolvedOptions().timeZone, screen.width].join()"]
        ),
        "\"Asia/Tokyo,1000\""
    );
    desk.shell("rm greeting");
    desk.ok("stop", &[]);
    desk.ok("resume", &[]);
    assert_eq!(
        desk.shell(
            "date +%Z; setxkbmap -query | grep ^layout | xargs; ls greeting 2>/dev/null || true"
        ),
        "JST\nlayout: de"
    );

    let refused = |flags: &[&str], words: &[&str]| {
        home.run(&[&["new", "--network", "none"], flags].concat())
            .refused(1, words)
    };
    refused(
        &["--setup", "true", "--setup", "echo no luck >&2; exit 3"],
        &["set-up command 2", "status 3: no luck"],
    );
    refused(
        &["--timezone", "Mars/Olympus"],
        &["no time zone \"Mars/Olympus\""],
    );
    refused(
        &["--keyboard", "klingon"],
        &["no keyboard layout \"klingon\""],
    );
    assert_eq!(home.boxes().len(), 1);
    assert!(home.box_folders() + site.containers().len() == 1);
}

pub fn root_reaches_neither_the_agent_nor_the_firewall(site: &Site) {
    let home = site.home();
    if site.runtime == "microvm" {
        return crate::machines::root_has_the_machine_and_nothing_beyond(&home);
    }
    if let Some(cloud) = &site.cloud {
        return crate::clouds::root_has_the_sandbox_and_nothing_beyond(&home, cloud);
    }
    let desk = home.start_online(&["--url", "about:blank", "--allow-domain", "site.test"]);
    let rights = desk
        .as_root(
            "grep -E '^(CapEff|CapBnd|NoNewPrivs|Seccomp):' /proc/self/status | cut -f2 | xargs",
        )
        .ok();
    assert_eq!(rights, "00000000000000fb 00000000000000fb 1 2");
    let call_agent = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('\\0deskbox-agent'); s.send(b'GET / HTTP/1.0\\r\\n\\r\\n'); assert s.recv(9)";
    for attempt in [
        "mv /.deskbox /moved",
        "touch /.deskbox/more",
        "rm /.deskbox/deskbox-agent",
        "chmod 777 /.deskbox/deskbox-agent",
        "head -c1 /proc/1/maps",
        "head -c1 /proc/$(pgrep -f '[d]eskbox-agent relay' || echo none)/maps",
        "python3 -c 'import socket; socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_MARK, 1)'",
        "python3 -c 'import socket; socket.socket(socket.AF_PACKET, socket.SOCK_RAW)'",
        &format!("python3 -c \"{call_agent}\""),
        "python3 -c \"import socket; s = socket.create_connection(('localhost', 7000)); s.send(b'0' * 64); assert s.recv(1)\"",
    ] {
        let outcome = desk.as_root(attempt);
        assert!(
            outcome.status == 1 && !outcome.stderr.contains("Syntax"),
            "{attempt}: {outcome:?}"
        );
    }
    if site.is_cluster() {
        desk.as_root("head -c1 /proc/$(pgrep -f '[d]eskbox-agent serve')/maps")
            .refused(1, &["denied"]);
    }
    // The keeper of the domain list listens on loopback, and only a pod's agent anywhere else.
    assert_eq!(
        desk.shell("awk '$4 == \"0A\" { print substr($2, 1, 8) }' /proc/net/tcp /proc/net/tcp6 | sort | xargs"),
        if site.is_cluster() { "00000000 0100007F" } else { "0100007F" }
    );
}

pub fn a_person_takes_over_while_it_is_recorded(site: &Site) {
    let home = site.home();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.ok("record start", &[]);
    let script = desk.shell("setsid sleep 600 >/dev/null 2>&1 & echo $!");
    let mut person = Viewer::open(&desk.ok("takeover", &[]));
    desk.run("key", &["a"])
        .refused(1, &["a person has taken over"]);
    person.input(serde_json::json!({"text": "Жук 東京"}));
    eventually(true, || {
        desk.ok("find", &["css:#field"]).contains("Жук 東京")
    });
    let state = desk.ok("file grep", &["^State", &format!("/proc/{script}/status")]);
    assert!(state.contains("stopped"), "{state}");
    crate::viewing::assert_shows_the_screen(&mut person, &desk);
    desk.ok("handback", &[]);
    page.expect("field.value", "Жук 東京");
    let video = fs::read(desk.ok("record stop", &[&home.scratch("video.mp4")])).unwrap();
    assert_eq!(&video[4..8], b"ftyp");
}

pub fn an_outside_client_drives_its_browser(site: &Site) {
    crate::devtools::assert_playwright_drives(&site.home());
}
