use deskbox_tests::{Site, TestBox, eventually, repetitions, shell};

/// The host's ids of the processes whose environment holds `mark`, of which init's is the first.
pub fn marked(mark: &str) -> String {
    shell(&format!(
        "grep -lsa '{mark}' /proc/[0-9]*/environ | cut -d/ -f3 | sort -n"
    ))
}

pub fn kill_init(mark: &str) {
    let init = marked(mark)
        .lines()
        .find(|pid| {
            shell(&format!("tr '\\0' ' ' < /proc/{pid}/cmdline || true"))
                .ends_with("deskbox-agent init")
                && shell(&format!("cat /proc/{pid}/comm")) == "deskbox-agent"
        })
        .unwrap()
        .to_owned();
    shell(&format!("kill -KILL {init}"));
}

pub fn a_box_pauses_stops_fails_and_resumes(site: &Site) {
    let home = site.home();
    let mark = home.scratch("mark");
    let desk = home.start_online(&["--env", &format!("MARK={mark}")]);
    let ticking = "while :; do date +%s%3N >> ticks; sleep 0.02; done";
    desk.ok(
        "exec",
        &[
            "--detach",
            "--",
            "sh",
            "-c",
            &format!("trap 'echo saved > farewell; exit' TERM; {ticking}"),
        ],
    );
    eventually(0, || {
        desk.run("exec", &["--", "test", "-s", "ticks"]).status
    });

    if let Some(refusal) = site.pause_refusal() {
        desk.run("pause", &[]).refused(1, &[refusal]);
    } else {
        desk.ok("pause", &[]);
        desk.ok("pause", &[]);
        desk.run("screenshot", &["-"])
            .refused(1, &["is paused", "deskbox resume"]);
        home.kill_server();
        assert_eq!(desk.state(), "paused");
        std::thread::sleep(std::time::Duration::from_secs(2));
        desk.ok("resume", &[]);
        let longest_gap = "awk 'NR > 1 && $1 - last > gap { gap = $1 - last } { last = $1 } END { print (gap >= 2000) }' ticks";
        eventually("1", || desk.shell(longest_gap));

        desk.ok("pause", &[]);
    }
    desk.ok("stop", &[]);
    assert_eq!(
        (desk.state(), marked(&mark)),
        ("stopped".into(), String::new())
    );
    desk.run("pause", &[]).refused(1, &["is stopped"]);
    if site.is_cluster() {
        home.kill_server();
    } else {
        home.run(&["shutdown"]).ok();
    }
    desk.ok("resume", &[]);
    assert_eq!(
        desk.shell("cat farewell; curl -s site.test"),
        "saved\n<title>hello</title>"
    );

    // It dies with its browser's and its display's locks in place.
    desk.ok("open", &["http://site.test"]);
    kill_init(&mark);
    eventually("failed", || desk.state());
    assert!(desk.ok("logs", &[]).contains("is starting"));
    desk.ok("resume", &[]);
    assert_eq!(
        desk.json("open", &["http://site.test"])["page"]["title"],
        "hello"
    );

    assert_eq!(
        desk.run("pause", &[]).status,
        i32::from(site.pause_refusal().is_some())
    );
    desk.ok("rm", &[]);
    // A cluster ends a pod in its own time.
    if site.is_cluster() {
        eventually("", || marked(&mark));
    }
    assert_eq!(
        (marked(&mark), home.box_folders(), site.containers()),
        (String::new(), 0, vec![])
    );
}

pub fn a_profile_outlives_its_boxes(site: &Site) {
    let (home, (address, way)) = (site.home(), site.web_server());
    let start = || home.start_online(&["--profile", "Work", "--url", &address, &way[0], &way[1]]);
    let remember = |desk: &TestBox, value: &str| {
        desk.ok(
            "eval",
            &[&format!(
                "document.cookie = 'who={value}; max-age=999'; localStorage.who = '{value}'"
            )],
        )
    };
    let recall = |desk: &TestBox| desk.ok("eval", &["document.cookie + ' ' + localStorage.who"]);

    let first = start();
    remember(&first, "ada");
    home.run(&["new", "--profile", "work"])
        .refused(1, &[&first.id, "holds the profile"]);
    home.run(&["profile", "rm", "work"])
        .refused(1, &["holds the profile"]);
    first.ok("rm", &[]);

    let second = start();
    assert_eq!(recall(&second), "\"who=ada ada\"");
    remember(&second, "bob");
    second.ok("stop", &[]);
    assert_eq!(home.run(&["prune"]).ok(), second.id);

    // A box that has failed is started once more for its profile.
    let third = start();
    assert_eq!(recall(&third), "\"who=bob bob\"");
    third.as_root("touch /home/user/.config/deskbox/browser/last; pkill -f '[d]eskbox-agent init'");
    eventually("failed", || third.state());
    third.ok("rm", &[]);
    let fourth = start();
    fourth.shell("test -e .config/deskbox/browser/last");

    fourth
        .as_root("install -m 600 /dev/null /home/user/.config/deskbox/browser/unreadable")
        .ok();
    fourth
        .run("rm", &[])
        .refused(1, &["cannot save", "unreadable", "--force"]);
    fourth.ok("rm", &["--force"]);
    assert_eq!(recall(&start()), "\"who=bob bob\"");
}

pub fn many_clients_at_once_get_one_server_and_a_box_each(site: &Site) {
    let home = site.home();
    let count = match () {
        () if site.is_quick() => 30,
        () if site.has_engine() => repetitions(6, 30),
        () => 6,
    };
    std::thread::scope(|scope| {
        for _ in 0..count {
            scope.spawn(|| {
                let desk = home.start_online(&[]);
                desk.picture(&[]).assert_painted();
                assert_eq!(desk.shell("curl -s site.test"), "<title>hello</title>");
            });
        }
    });
    let boxes = home.boxes();
    let ids = boxes.iter().map(|info| info["id"].as_str().unwrap());
    assert_eq!(
        home.run(&["rm"].into_iter().chain(ids).collect::<Vec<_>>())
            .ok()
            .lines()
            .count(),
        count
    );
    assert_eq!((home.box_folders(), site.containers()), (0, vec![]));
}
