use std::{fs, path::Path};

use deskbox_tests::{Home, Isolation, TestBox, cover_file, isolated, shell};

#[test]
fn a_box_is_listed_described_and_removed() {
    let home = Home::default();
    let desk = home.start(&[
        "--name",
        "work",
        "--size",
        "1024x768",
        "--label",
        "team=a",
        "--env",
        "GREETING=hi there",
    ]);
    let listed = &home.boxes()[0];
    assert_eq!(
        [
            &listed["id"],
            &listed["name"],
            &listed["state"],
            &listed["runtime"]
        ],
        [&desk.id, "work", "ready", "local"]
    );
    for selector in ["work", &desk.id, &desk.id[..4]] {
        assert_eq!(
            home.run(&["inspect", selector, "--json"]).json()["labels"]["team"],
            "a"
        );
    }
    assert!(desk.ok("inspect", &[]).contains("1024x768"));
    assert_eq!(desk.shell("echo $GREETING"), "hi there");
    assert!(desk.ok("logs", &[]).contains("is starting"));
    desk.ok("logs", &["display"]);
    desk.run("logs", &["dispaly"])
        .refused(1, &["did you mean `display`?"]);

    home.run(&["new", "--name", "work"])
        .refused(1, &["already named", "deskbox rm work"]);
    home.run(&["rm", "wrok", "work"])
        .refused(1, &["no box \"wrok\""]);
    assert!(home.boxes().is_empty());
}

#[test]
fn the_minimal_image_keeps_the_browser_and_the_terminal() {
    let home = Home::default();
    let found = |desk: &TestBox| {
        desk.shell("for p in chromium lxterminal mousepad pcmanfm ffmpeg; do type -P $p >/dev/null && printf '%s ' $p; done; true")
    };
    let minimal = home.start(&["--minimal", "--url", "/usr/share/deskbox/welcome.html"]);
    assert_eq!(found(&minimal), "chromium lxterminal");
    assert_eq!(
        minimal.shell("pgrep -cf -- 'chromium.*[r]emote-debugging-pipe.*about:blank'"),
        "1"
    );
    let base = home.start(&[]);
    assert_eq!(found(&base), "chromium lxterminal mousepad pcmanfm ffmpeg");
    assert!(
        base.shell("fc-match :lang=ja; fc-match emoji")
            .contains("NotoColorEmoji")
    );
}

#[test]
fn removal_leaves_no_process_mount_cgroup_or_file() {
    isolated(Isolation::MountsAndNetwork, || {
        let home = Home::default();
        let desk = home.start_online(&["--url", "about:blank"]);
        desk.shell("setsid sleep 300 & mkdir -p a/b && chmod 0 a/b a");
        let pids = desk.host_pids();
        let cache = deskbox_tests::cache_folder().display().to_string();
        let traces = || {
            shell(&format!(
                "find /sys/fs/cgroup {} {cache}/pins -maxdepth 3 -name traces -prune -o -name '*{}*' -print 2>/dev/null || true",
                home.path.display(),
                desk.id
            ))
        };
        assert!(traces().contains("cgroup") && traces().contains("pins") && pids.len() > 10);
        assert!(pids.iter().any(|pid| {
            fs::read_to_string(format!("/proc/{pid}/comm"))
                .is_ok_and(|name| name == "slirp4netns\n")
        }));

        desk.ok("rm", &[]);
        assert_eq!(traces(), "");
        assert_eq!(
            pids.iter()
                .filter(|pid| Path::new(&format!("/proc/{pid}")).exists())
                .count(),
            0
        );
        assert_eq!(
            shell(&format!(
                "grep -ls {} /proc/[0-9]*/mountinfo || true",
                desk.id
            )),
            ""
        );
        assert!(
            !fs::read_to_string(format!("/proc/{}/mountinfo", home.server_pid()))
                .unwrap()
                .contains("/proc/self/fd")
        );
    });
}

#[test]
fn a_home_may_have_a_long_and_odd_path() {
    let mut home = Home::default();
    home.path = home.path.join("a, b: é ".repeat(15));
    assert_eq!(home.start(&[]).shell("echo ok"), "ok");
}

#[test]
fn bad_requests_are_refused_and_leave_nothing() {
    let home = Home::default();
    let new = |flags: &[&str]| home.run(&[&["new", "--network", "none"], flags].concat());
    new(&["--size", "big"]).refused(2, &["is not a size", "1280x800"]);
    new(&["--size", "0x0"]).refused(1, &["cannot be 0x0", "hint: choose a size from"]);
    new(&["--size", "99999x800"]).refused(1, &["cannot be 99999x800"]);
    new(&["--memory", "2"]).refused(1, &["memory limit of 2 B", "such as 2g"]);
    new(&["--name", "../x"]).refused(1, &["cannot be a box's name"]);
    new(&["--runtime", "locl"]).refused(1, &["did you mean `local`?"]);
    new(&["--package", "./evil.deb"]).refused(1, &["not the name of a Debian package"]);
    new(&["--url", "/no/such/page.html"]).refused(1, &["ERR_FILE_NOT_FOUND"]);
    home.run(&["click", "nobody", "1,1"])
        .refused(1, &["no box \"nobody\"", "hint: `deskbox ls`"]);
    let error: serde_json::Value =
        serde_json::from_str(&home.run(&["inspect", "nobody", "--json"]).stderr).unwrap();
    assert_eq!(
        (error["code"].as_str(), error["retryable"].as_bool()),
        (Some("not_found"), Some(false))
    );
    assert_eq!((home.boxes().len(), home.box_folders()), (0, 0));
}

#[test]
fn settings_are_read_as_editors_save_them_and_slips_are_named() {
    let home = Home::default();
    fs::create_dir(&home.path).unwrap();
    fs::write(home.path.join("config.toml"), "[image]\nmiror = 'x'\n").unwrap();
    home.run(&["ls"])
        .refused(1, &["config.toml", "miror", "mirror"]);
    fs::write(
        home.path.join("config.toml"),
        "\u{feff}\r\n[image]\r\nmirror = 'http://localhost:9'\r\n",
    )
    .unwrap();
    home.run(&["ls"]).ok();
}

#[test]
fn a_missing_tool_is_named_with_its_package() {
    isolated(Isolation::Mounts, || {
        let home = Home::default();
        assert!(home.run(&["doctor"]).ok().contains("container engine"));
        cover_file(&shell("command -v slirp4netns"), "");
        home.run(&["new"]).refused(
            1,
            &[
                "`slirp4netns` is not installed",
                "apt-get install slirp4netns",
            ],
        );
        let report = home.run(&["doctor"]);
        assert!(report.status == 1 && report.text().contains("apt-get install slirp4netns"));
        assert_eq!((home.boxes().len(), home.box_folders()), (0, 0));
    });
}

#[test]
fn a_full_disk_is_named_and_removal_still_works() {
    isolated(Isolation::Mounts, || {
        let outer = Home::default();
        let disk = outer.scratch("disk");
        shell(&format!(
            "mkdir {disk} && mount -t tmpfs -o size=80m disk {disk}"
        ));
        let mut home = Home::within(Path::new(&disk));
        let desk = home.start(&[]);
        assert!(
            desk.run("exec", &["--", "sh", "-c", "cat /dev/zero > filler"])
                .stderr
                .contains("No space left")
        );
        home.run(&["new", "--network", "none"])
            .refused(1, &["full", "hint: free some space"]);
        desk.run("screenshot", &[&home.scratch("shot.png")])
            .refused(1, &["No space left", "hint: free some space"]);
        assert!(!Path::new(&home.scratch("shot.png")).exists());
        assert_eq!((home.boxes().len(), home.box_folders()), (1, 1));
        desk.ok("rm", &[]);
        home.start(&[]).ok("rm", &[]);

        home.run(&["shutdown"]).ok();
        home.cache = Some(home.scratch("cache").into());
        home.run(&["image", "build"])
            .refused(1, &["building an image needs", "hint: free some space"]);
        drop(home);
        shell(&format!("umount -l {disk}"));
    });
}
