//! What a cloud must do beyond the conformance suite, at each vendor's stand-in.

use std::{
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    time::Duration,
};

use deskbox_tests::{
    Cloud, Home, Outcome, Page, Site, TestBox, Viewer, cloud::KEY, eventually, on_runtime,
};
use serde_json::json;

const REVERTED: &str = "its files are as they were when it was last stopped";

macro_rules! at_each_vendor {
    ($($case:ident),* $(,)?) => {
        at_each_vendor!(@at e2b, $($case),*);
        at_each_vendor!(@at daytona, $($case),*);
        at_each_vendor!(@at vercel, $($case),*);
        at_each_vendor!(@at modal, $($case),*);
    };
    (@at $provider:ident, $($case:ident),*) => {
        mod $provider {$(
            #[test]
            #[ignore = "it needs a stand-in"]
            fn $case() {
                super::on_runtime(stringify!($provider), |site| super::$case(site, site.cloud.as_ref().unwrap()));
            }
        )*}
    };
}

at_each_vendor! {
    the_vendors_own_sdk_takes_the_stand_in_for_the_vendor,
    faults_lose_no_box_and_repeat_no_input,
    an_order_that_was_never_answered_leaves_no_sandbox,
    a_key_stays_secret_and_a_refusal_names_its_cause,
    a_box_outlasts_its_vendors_timeouts,
    an_image_is_built_once_for_its_contents,
    only_what_may_spill_over_goes_to_a_vendor,
    the_agent_needs_no_root,
}

fn the_vendors_own_sdk_takes_the_stand_in_for_the_vendor(_: &Site, cloud: &Cloud) {
    cloud.check_with_sdk();
}

/// Runs `work` while every tunnel is cut again and again.
fn while_cutting(cloud: &Cloud, work: impl FnOnce()) {
    struct Finish<'a>(&'a AtomicBool);
    impl Drop for Finish<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                cloud.order("cut", json!({}));
                std::thread::sleep(Duration::from_millis(fastrand::u64(..600)));
            }
        });
        let _finish = Finish(&is_done);
        work();
    });
}

fn faults_lose_no_box_and_repeat_no_input(site: &Site, cloud: &Cloud) {
    let home = site.home();
    home.run(&["image", "build"]).ok();
    // A repeated order then makes a second sandbox, where a name does not forbid it.
    cloud.order("set", json!({"chaos": 0.15, "idempotent": false}));
    cloud.order(
        "fault",
        json!({"on": "create", "status": 502, "after": true}),
    );
    let desk = home.start(&[]);
    let (page, sent) = (Page::open(&desk, "input.html"), home.scratch("sent"));
    let proof = deskbox_tests::shell(&format!("head -c 20M /dev/urandom | tee {sent} | cksum"));
    desk.ok("click", &["css:#field"]);
    let (mut watcher, mut typed) = (Viewer::open(&desk.ok("view", &[])), String::new());
    while_cutting(cloud, || {
        let counting = desk
            .command(
                "exec",
                &[
                    "--timeout",
                    "5m",
                    "--",
                    "sh",
                    "-c",
                    "for n in $(seq 200); do echo $n; sleep 0.02; done",
                ],
            )
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        for number in 0..40 {
            desk.ok("type", &[&format!("{number},")]);
            desk.shell(&format!("printf {number}, >> runs"));
            typed += &format!("{number},");
            if number % 10 == 0 {
                crate::viewing::assert_shows_the_screen(&mut watcher, &desk);
            }
        }
        home.run(&["cp", &sent, &format!("{}:copy", desk.id)]).ok();
        assert_eq!(
            counting.wait_with_output().unwrap().stdout,
            (1..=200)
                .map(|number| format!("{number}\n"))
                .collect::<String>()
                .as_bytes()
        );
    });
    page.expect("field.value", &*typed);
    crate::viewing::assert_shows_the_screen(&mut watcher, &desk);
    let dials = cloud.look()["calls"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|call| *call == "ingress")
        .count();
    assert!(dials > 20, "only {dials} tunnels were opened");

    while_cutting(cloud, || {
        desk.ok("stop", &[]);
        desk.ok("resume", &[]);
    });
    let fork = TestBox {
        home: &home,
        id: desk.ok("fork", &[]),
    };
    for copy in [&desk, &fork] {
        assert_eq!(
            copy.shell("cat runs; cksum < copy"),
            format!("{typed}{proof}")
        );
    }

    // The vendor's API and its ingress are both down for a while.
    cloud.order("fault", json!({"on": ".*", "status": 503, "count": 25}));
    cloud.order("cut", json!({}));
    assert_eq!(
        (desk.shell("echo back"), desk.state(), fork.state()),
        ("back".into(), "ready".into(), "ready".into())
    );
    eventually(2, || site.containers().len());
    home.run(&["rm", &desk.id, &fork.id]).ok();
    assert_eq!(site.containers(), [""; 0]);
    eventually(json!(0), || cloud.look()["remains"].take());
}

fn an_order_that_was_never_answered_leaves_no_sandbox(site: &Site, cloud: &Cloud) {
    let home = site.home();
    let kept = home.start(&[]);
    let count = |what: &str| {
        cloud.look()["calls"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|call| *call == what)
            .count()
    };
    // The sandbox appears only after the next server has looked twice, and after yet another has taken over.
    for (round, is_server_killed) in [(2, true), (3, false)] {
        let orders = count("create");
        cloud.order(
            "fault",
            json!({"on": "create", "delay": if is_server_killed { 12 } else { 2 }}),
        );
        let mut waiting = home
            .command(&["new", "--network", "none"])
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually(orders + 1, || count("create"));
        if is_server_killed {
            home.kill_server();
            assert_eq!(home.boxes().len(), 1);
            home.kill_server();
        }
        waiting.kill().and_then(|()| waiting.wait()).unwrap();
        eventually(1, || home.boxes().len());
        eventually(json!(round), || cloud.look()["made"].take());
        eventually(1, || site.containers().len());
    }
    kept.picture(&[]).assert_painted();
    assert!(
        home.run(&["doctor"])
            .text()
            .contains("each with this server's label belongs to a box")
    );

    // Those that it has lost track of are shown, from every page of the list, and left alone.
    let others = [home.start(&[]), home.start(&[])];
    for desk in &others {
        std::fs::remove_file(home.path.join(format!("sandboxes/{}.json", desk.id))).unwrap();
    }
    eventually(true, || {
        home.run(&["doctor"])
            .text()
            .contains("2 with this server's label belong to no box")
    });
    assert_eq!(site.containers().len(), 3);

    // A runtime is not removed from under its orders.
    let other = site.home();
    other.run(&["image", "build"]).ok();
    let orders = count("create");
    cloud.order("fault", json!({"on": "create", "delay": 3}));
    other
        .run(&[
            "pool",
            "set",
            "warm",
            "--runtime",
            cloud.provider,
            "--network",
            "none",
        ])
        .ok();
    eventually(orders + 1, || count("create"));
    other.run(&["pool", "rm", "warm"]).ok();
    eventually(0, || other.run(&["runtime", "rm", cloud.provider]).status);
    assert_eq!(
        (site.containers().len(), cloud.look()["made"].take()),
        (3, json!(6))
    );
    home.run(&["rm", &kept.id, &others[0].id, &others[1].id])
        .ok();
    home.run(&["runtime", "rm", cloud.provider])
        .refused(1, &["may still make a sandbox", "try again in"]);
}

fn a_key_stays_secret_and_a_refusal_names_its_cause(site: &Site, cloud: &Cloud) {
    let (home, name) = (site.bare_home(), cloud.provider);
    home.run(&["new", "--runtime", name])
        .refused(1, &[&format!("`deskbox runtime add {name}`")]);
    home.run(&["shutdown"]).ok();
    for written in [KEY.to_owned(), format!("'{KEY}'")] {
        home.configure(&format!(
            "[runtimes.{name}]\ncloud = {{ key = {written} }}\n"
        ));
        let refusal = home.run(&["ls"]);
        refusal.refused(1, &["config.toml"]);
        assert!(!refusal.stderr.contains(KEY), "{refusal:?}");
    }
    home.configure("");
    home.run(&["runtime", "add", name])
        .refused(1, &["give it on standard input, or set"]);
    let add = |key: &str| {
        let mut command = cloud.adding(&home, &["--key-stdin"]);
        Outcome::of(
            &mut command,
            format!(
                "\u{feff}{}{key}\r\n",
                if name == "modal" { "ak-1:" } else { "" }
            )
            .as_bytes(),
        )
    };
    let refusal = add("wrong-0123456789");
    refusal.refused(1, &["does not take the key", "[key]"]);
    assert!(!refusal.stderr.contains("0123456789") && !home.has_stored("wrong-0123456789"));
    add(KEY).ok();
    let new = || home.run(&["new", "--runtime", name, "--network", "none"]);
    let desk = TestBox {
        home: &home,
        id: new().ok(),
    };
    add(KEY).ok();
    add("wrong-0123456789").refused(1, &["does not take the key"]);
    home.kill_server();

    cloud.order("set", json!({"quota": 1}));
    let orders = || {
        cloud.look()["calls"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|call| *call == "create")
            .count()
    };
    let before = orders();
    new().refused(1, &["a limit or a quota", "concurrent"]);
    cloud.order("fault", json!({"on": "create", "status": 429, "wait": 3600, "message": format!("slow down, {KEY}")}));
    new().refused(1, &["slow down, [key]", "try again in 1h"]);
    assert_eq!(
        (orders(), home.boxes().len(), site.containers().len()),
        (before + 2, 1, 1)
    );
    cloud.order("set", json!({"quota": 9}));
    cloud.order("fault", json!({"on": "create", "status": 429, "wait": 2}));
    let began = std::time::Instant::now();
    new().ok();
    assert!(began.elapsed() > Duration::from_secs(2));

    let shown = [
        home.run(&["runtime", "ls", "--json"]).ok(),
        desk.ok("inspect", &["--json"]),
        desk.ok("logs", &[]),
        desk.as_root("cat /proc/[0-9]*/{environ,cmdline}").text(),
        cloud.look()["sandboxes"].to_string(),
    ];
    assert!(!shown.concat().contains(KEY) && !home.has_stored(KEY));
    assert_eq!(
        deskbox_tests::shell(&format!("grep -rls {KEY} {} || true", home.path.display())),
        ""
    );
}

fn a_box_outlasts_its_vendors_timeouts(site: &Site, cloud: &Cloud) {
    let (home, pauses) = (site.home(), site.pause_refusal().is_none());
    home.run(&["image", "build"]).ok();
    cloud
        .add_to(
            &home,
            &["--spill", "--keep-alive", "8s", "--lifetime", "25s"],
        )
        .ok();
    let created = home.run(&["new", "--network", "none", "--setup", "echo first > proof"]);
    let (desk, rest) = (
        TestBox {
            home: &home,
            id: created.ok(),
        },
        if pauses { "paused" } else { "stopped" },
    );
    assert!(
        created
            .stderr
            .contains(&format!("lets it run for 20s at a time; it is then {rest}")),
        "{created:?}"
    );
    assert!(desk.ok("inspect", &[]).contains("runs until"));
    // Had it not been kept alive, it would have failed or would have been paused early.
    let until = desk.json("inspect", &[])["runs_until"]
        .as_str()
        .unwrap()
        .to_owned();
    eventually(rest, || desk.state());
    let is_late = deskbox_tests::shell(&format!(
        "echo $(( $(date +%s) >= $(date -d {until} +%s) ))"
    ));
    assert_eq!(is_late, "1");
    eventually(false, || {
        cloud.sandboxes("state").contains(&"running".to_owned())
    });

    cloud.add_to(&home, &["--spill"]).ok();
    home.kill_server();
    desk.ok("resume", &[]);
    desk.shell("echo second >> proof; setsid sleep 999 >/dev/null 2>&1 &");
    // No server is there to extend it.
    home.kill_server();
    cloud.order("expire", json!({}));
    eventually(if pauses { "paused" } else { "failed" }, || desk.state());
    let resumed = desk.run("resume", &[]);
    assert!(!resumed.stderr.contains(REVERTED), "{resumed:?}");
    assert_eq!(desk.shell("xargs < proof"), "first second");
    assert_eq!(cloud.look()["remains"], 0);
    assert_eq!(
        desk.run("exec", &["--", "pgrep", "-f", "sleep 999"]).status == 0,
        pauses
    );

    if cloud.provider == "vercel" {
        cloud.order("die", json!({}));
        eventually("failed", || desk.state());
        assert!(desk.run("resume", &[]).stderr.contains(REVERTED));
    }

    // A stop that the vendor refuses is finished later.
    let other = home.start(&[]);
    cloud.order(
        "fault",
        json!({"on": "rest|remove", "status": 400, "count": 9}),
    );
    other.run("stop", &[]).refused(1, &["cannot stop the box"]);
    cloud.order("calm", json!({}));
    eventually("stopped", || other.state());
    other.ok("resume", &[]);

    cloud.order("lose", json!({}));
    eventually("failed", || other.state());
    other
        .run("screenshot", &["-"])
        .refused(1, &["its sandbox is gone"]);
    other.run("stop", &[]).refused(1, &["its sandbox is gone"]);
    if cloud.provider == "modal" {
        assert!(other.run("resume", &[]).stderr.contains(REVERTED));
    } else {
        other
            .run("resume", &[])
            .refused(1, &["its sandbox is gone", "`deskbox rm`"]);
    }
    home.run(&["rm", &desk.id, &other.id]).ok();
    assert_eq!(cloud.look()["remains"], 0);
    assert_eq!(
        deskbox_tests::shell(&format!(
            "find {}/sandboxes -maxdepth 1 -type f",
            home.path.display()
        )),
        ""
    );
}

fn an_image_is_built_once_for_its_contents(site: &Site, cloud: &Cloud) {
    let (home, other) = (site.home(), site.home());
    let builds = || cloud.look()["builds"].as_u64().unwrap();
    cloud.order("fault", json!({"on": "build", "status": 503, "count": 2}));
    let names = std::thread::scope(|scope| {
        [(); 2]
            .map(|()| scope.spawn(|| home.start(&[]).json("inspect", &[])["image"].take()))
            .map(|start| start.join().unwrap())
    });
    assert_eq!(
        [&names[0], &names[1]],
        [&other.start(&[]).json("inspect", &[])["image"]; 2]
    );
    assert_eq!(builds(), 1);
    // Its registry still has the image, and a new one would be built here, where there is no network.
    if cloud.provider == "vercel" {
        return;
    }
    home.run(&["image", "build", "--package", "absent-package"])
        .refused(1, &["cannot build the image", "absent-package"]);
    let refreshed = home.run(&["image", "build", "--refresh"]).ok();
    assert!(names[0] != refreshed && home.run(&["image", "build"]).ok() == refreshed);
    assert_eq!(builds(), 3);
    cloud.order("forget_images", json!({}));
    home.run(&["new"])
        .refused(1, &["the next new box builds it again"]);
    home.start(&[]).picture(&[]).assert_painted();
}

fn only_what_may_spill_over_goes_to_a_vendor(site: &Site, cloud: &Cloud) {
    let home = site.bare_home();
    home.configure("[runtimes.local]\nmax_boxes = 1\n[queue]\nwait = '200ms'\n");
    let runtime_of = |desk: &TestBox| desk.json("inspect", &[])["runtime"].take();
    cloud.add_to(&home, &[]).ok();
    let first = home.start(&[]);
    home.run(&["new"])
        .refused(1, &["local is at its max_boxes"]);
    cloud.add_to(&home, &["--spill", "--max-boxes", "1"]).ok();
    home.run(&[
        "pool",
        "set",
        "warm",
        "--network",
        "none",
        "--size",
        "900x600",
    ])
    .ok();
    for flags in [
        ["--runtime", "local"],
        ["--network", "unrestricted"],
        ["--mount", "/var:/given:ro"],
    ] {
        let refusal = home.run(&[&["new"], &flags[..]].concat());
        refusal.refused(1, &["local is at its max_boxes"]);
        assert_eq!(
            refusal.stderr.contains("cannot spill over"),
            flags[0] != "--runtime"
        );
    }
    assert_eq!(cloud.look()["made"], 0);
    let second = home.start(&[]);
    assert_eq!(
        [runtime_of(&first), runtime_of(&second)],
        ["local", cloud.provider]
    );
    home.run(&["new"])
        .refused(1, &[&format!("{} is at its max_boxes", cloud.provider)]);
    second.ok("checkpoint save", &["there"]);
    home.run(&["new", "--from", "there", "--runtime", "local"])
        .refused(1, &["runs only there"]);

    // A box that only waits in a pool gives way before anything is paid for.
    home.run(&["rm", &first.id, &second.id]).ok();
    eventually(1, || {
        home.run(&["pool", "ls", "--json"]).json()["pools"][0]["ready"].take()
    });
    assert_eq!(runtime_of(&home.start(&[])), "local");
}

fn the_agent_needs_no_root(site: &Site, cloud: &Cloud) {
    let home = site.home();
    home.run(&["image", "build"]).ok();
    cloud.order("set", json!({"user": "user"}));
    let desk = home.start(&[]);
    assert!(desk.ok("inspect", &[]).contains("the box has no root"));
    assert_eq!(desk.shell("ps -o user= -C deskbox-agent | uniq"), "user");
    desk.as_root("true").refused(125, &["the box has no root"]);
    let page = Page::open(&desk, "input.html");
    desk.ok("record start", &[]);
    desk.ok("click", &["css:#field"]);
    desk.ok("type", &["Жук"]);
    page.expect("field.value", "Жук");
    desk.ok("record stop", &[&home.scratch("video.mp4")]);
    desk.shell("echo kept > proof; x-www-browser file:///etc/passwd");
    eventually(true, || desk.ok("tab ls", &[]).contains("passwd"));
    let fork = TestBox {
        home: &home,
        id: desk.ok("fork", &[]),
    };
    desk.ok("stop", &[]);
    desk.ok("resume", &[]);
    assert_eq!(
        [desk.shell("cat proof"), fork.shell("cat proof")],
        ["kept"; 2]
    );
}

#[test]
#[ignore = "it needs a stand-in"]
fn a_sandbox_that_gets_no_exit_snapshot_keeps_its_files_when_it_is_stopped() {
    on_runtime("modal", |site| {
        let (home, cloud) = (site.bare_home(), site.cloud.as_ref().unwrap());
        cloud.add_to(&home, &["--set", "runtime=vm"]).ok();
        let desk = home.start(&["--runtime", "modal"]);
        desk.shell("echo kept > proof");
        desk.ok("stop", &[]);
        desk.ok("resume", &[]);
        desk.shell("echo lost > proof");
        cloud.order("expire", json!({}));
        eventually("failed", || desk.state());
        assert!(desk.run("resume", &[]).stderr.contains(REVERTED));
        assert_eq!(desk.shell("cat proof"), "kept");
    });
}

/// Modal's sandboxes run on this kernel, which lacks much of Linux.
#[test]
#[ignore = "it needs a stand-in"]
fn a_box_runs_on_gvisor() {
    on_runtime("modal", |site| {
        let home = site.bare_home();
        site.cloud
            .as_ref()
            .unwrap()
            .add_to(&home, &["--set", "runtime=gvisor"])
            .ok();
        let desk = home.start(&["--runtime", "modal"]);
        assert!(desk.shell("dmesg").contains("gVisor"));
        desk.ok("launch", &["mousepad"]);
        desk.ok("type", &["Жук 東京"]);
        eventually(true, || desk.ok("snapshot", &[]).contains("Жук 東京"));
        let page = Page::open(&desk, "input.html");
        desk.ok("record start", &[]);
        desk.ok("click", &["css:#field"]);
        let mut person = Viewer::open(&desk.ok("takeover", &[]));
        person.input(json!({"text": "Жук"}));
        eventually(true, || desk.ok("find", &["css:#field"]).contains("Жук"));
        crate::viewing::assert_shows_the_screen(&mut person, &desk);
        desk.ok("handback", &[]);
        page.expect("field.value", "Жук");
        desk.ok("record stop", &[&home.scratch("video.mp4")]);
        desk.ok("exec", &["--detach", "--", "sleep", "999"]);
        desk.ok("kill", &["sleep"]);
        desk.ok("resize", &["1600x900"]);
        assert_eq!(desk.picture(&[]).width, 1600);
        desk.ok("doctor", &[]);
        crate::isolation::assert_only_the_agent_asks_init(&desk);

        desk.as_root("rm /usr/bin/jq; echo kept > /srv/proof").ok();
        let saved = desk.json("checkpoint save", &["there"]);
        assert!(saved["size_bytes"].as_u64().unwrap() < 50 << 20, "{saved}");
        desk.ok("stop", &[]);
        desk.ok("resume", &[]);
        assert_eq!(desk.shell("type -t jq || cat /srv/proof"), "kept");
    });
}

pub fn root_has_the_sandbox_and_nothing_beyond(home: &Home, cloud: &Cloud) {
    let desk = home.start_online(&["--allow-domain", "site.test"]);
    assert_eq!(
        desk.shell("grep NoNewPrivs /proc/self/status | cut -f2"),
        "1"
    );
    assert_eq!(
        desk.shell(
            "awk '$4 == \"0A\" && $2 !~ /^0100007F/ { print $2 }' /proc/net/tcp /proc/net/tcp6"
        ),
        "00000000:1B58"
    );
    assert_eq!(
        desk.shell("find /usr/local/bin /usr/bin /.deskbox -writable ! -type l"),
        ""
    );
    let knock = |flags: &str| {
        desk.as_root(&format!(
            "curl -s -o /dev/null -w '%{{http_code}}' {flags} localhost:7000/doorman/1?open"
        ))
        .ok()
    };
    let hash = desk.shell("pgrep -axf '/.deskbox/deskbox-agent doorman .*' | grep -o '[0-9a-f]*$'");
    assert_eq!(
        [knock(""), knock(&format!("-H 'deskbox-token: {hash}'"))],
        ["401"; 2]
    );
    let mut from_outside = Command::new("curl");
    from_outside.args([
        "-sk",
        "--noproxy",
        "*",
        "-o",
        "/dev/null",
        "-w",
        "%{http_code}",
        &format!("https://{}/agent/1?open", cloud.sandboxes("address")[0]),
    ]);
    assert!(["401", "403"].contains(&&*Outcome::of(&mut from_outside, b"").ok()));

    // The vendor's own processes are none of the box's.
    assert!(
        desk.shell("cat /proc/1/cmdline")
            .starts_with("vendor-daemon")
            && !desk.ok("ps", &[]).contains("vendor-daemon")
    );
    desk.run("kill", &["1"]).refused(1, &["no process"]);
    // A doorman that is killed takes the box with it, and the next one starts it again.
    desk.shell("echo kept > proof");
    desk.as_root("pkill -KILL -xf '/.deskbox/deskbox-agent doorman .*'");
    eventually("failed", || desk.state());
    desk.ok("resume", &[]);
    assert_eq!(desk.shell("cat proof; pgrep -cx Xvfb"), "kept\n1");
}
