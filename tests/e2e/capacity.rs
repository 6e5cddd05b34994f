//! The scheduler, its queue and warm pools.

use std::collections::HashSet;

use deskbox_tests::{Daemon, Home, TestBox, eventually};
use serde_json::Value;

fn runtime_of(desk: &TestBox) -> String {
    desk.json("inspect", &[])["runtime"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn pooled(home: &Home) -> HashSet<String> {
    let listed = home.run(&["ls", "--pooled", "--json"]).json();
    let waiting = listed["boxes"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|info| info["pool"] != "" && info["state"] == "ready");
    waiting
        .map(|info| info["id"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn boxes_go_where_there_is_room_and_then_wait_or_are_refused() {
    let home = Home::default();
    home.configure("[queue]\nlength = 1\n[runtimes.local]\nmax_boxes = 2\n");
    home.run(&[
        "runtime",
        "add",
        "small",
        "--kind",
        "local",
        "--label",
        "zone=a",
        "--max-memory",
        "1g",
    ])
    .ok();
    home.run(&[
        "runtime",
        "add",
        "away",
        "--kind",
        "docker",
        "--endpoint",
        "unix:///absent",
    ])
    .refused(1, &["does not answer"]);
    home.run(&["shutdown"]).ok();
    let new = |flags: &[&str]| home.run(&[&["new", "--network", "none"], flags].concat());
    new(&["--runtime-label", "zone=b"]).refused(
        1,
        &[
            "runtime local: it lacks the label zone=b",
            "runtime small: it lacks",
        ],
    );
    new(&["--runtime", "small"]).refused(1, &["4.0 GiB is more than its 1.0 GiB"]);

    let (labelled, large) = (
        home.start(&["--runtime-label", "zone=a", "--memory", "768m"]),
        home.start(&[]),
    );
    let rest = [
        home.start(&["--memory", "512m"]),
        home.start(&["--memory", "256m"]),
    ];
    assert_eq!(
        [&labelled, &large, &rest[0], &rest[1]].map(runtime_of),
        ["small", "local", "local", "small"]
    );
    home.run(&["runtime", "rm", "small"])
        .refused(1, &["still has boxes"]);

    let queued = || home.run(&["runtime", "ls", "--json"]).json()["queued"].clone();
    let wait_as = |name: &str| {
        Daemon::start(
            &mut home.command(&["new", "--network", "none", "--name", name]),
            &home.scratch(name),
        )
    };
    let quitter = wait_as("quitter");
    eventually(1, queued);
    drop(quitter);
    eventually(0, queued);
    let mut patient = wait_as("patient");
    eventually(1, queued);
    new(&[]).refused(
        1,
        &[
            "local is at its max_boxes with 2 running",
            "the queue of 1 is full",
        ],
    );
    large.ok("stop", &[]);
    eventually(true, || patient.has_ended());
    assert_eq!(
        home.run(&["exec", "patient", "--", "echo", "in"]).ok(),
        "in"
    );
    home.run(&["inspect", "quitter"]).refused(1, &["no box"]);
    let mut resuming = Daemon::start(&mut large.command("resume", &[]), &home.scratch("resuming"));
    eventually(1, queued);
    home.run(&["shutdown"]).ok();
    eventually(true, || {
        resuming.has_ended() && resuming.said().contains("the server stopped")
    });

    // The next server counts the boxes that it adopts.
    home.run(&["shutdown"]).ok();
    home.configure("[queue]\nwait = '200ms'\n[runtimes.local]\nmax_boxes = 2\n");
    large
        .run("resume", &[])
        .refused(1, &["none came free within 200ms"]);
    assert_eq!(large.state(), "stopped");
    home.run(&["shutdown"]).ok();
    home.configure("[runtimes.local]\nmax_boxes = 2\n");
    let resuming = Daemon::start(&mut large.command("resume", &[]), &home.scratch("resuming"));
    eventually(1, queued);
    large.ok("rm", &[]);
    eventually(true, || resuming.said().contains("broken off by a removal"));
}

#[test]
fn a_pooled_box_is_handed_out_once_and_replaced() {
    let home = Home::default();
    home.configure("[pools.warm]\ncount = 3\nnetwork = 'none'\nsetup = ['date +%N > stamp']\n");
    let flags = ["--setup", "date +%N > stamp"];
    eventually(3, || pooled(&home).len());
    let waiting = pooled(&home);
    assert_eq!(home.boxes(), Vec::<Value>::new());
    home.run(&["pointer", waiting.iter().next().unwrap()])
        .refused(1, &["waits in a warm pool"]);
    assert!(!waiting.contains(&home.start(&[]).id));

    let taken: HashSet<_> = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| home.start(&flags).id))
            .map(|taker| taker.join().unwrap())
    })
    .into();
    assert!(taken.len() == 8 && taken.is_superset(&waiting));
    eventually(3, || pooled(&home).len());
    let refilled = pooled(&home);
    home.kill_server();
    assert!(pooled(&home) == refilled && refilled.is_disjoint(&taken));

    let named = home.start(
        &[
            &flags[..],
            &[
                "--name",
                "n",
                "--label",
                "a=b",
                "--ttl",
                "1h",
                "--url",
                "about:blank",
            ],
        ]
        .concat(),
    );
    let info = home.run(&["inspect", "n", "--json"]).json();
    assert!(
        refilled.contains(&named.id)
            && info["labels"]["a"] == "b"
            && info["expires_at"].is_string(),
        "{info}"
    );
    assert_eq!(named.ok("eval", &["location.href"]), "\"about:blank\"");
    named.shell("test -s stamp");

    eventually(3, || pooled(&home).len());
    let doomed = TestBox {
        home: &home,
        id: pooled(&home).into_iter().next().unwrap(),
    };
    deskbox_tests::shell(&format!("kill -KILL {}", doomed.init_pid()));
    eventually(true, || {
        pooled(&home).len() == 3 && doomed.run("inspect", &[]).status == 1
    });
    home.run(&["pool", "rm", "warm"])
        .refused(1, &["config.toml"]);
}

#[test]
fn a_pool_gives_way_and_says_what_is_wrong() {
    let home = Home::default();
    home.configure("[queue]\nlength = 0\n[runtimes.local]\nmax_boxes = 2\n");
    home.run(&["pool", "set", "p", "--count", "5", "--network", "none"])
        .ok();
    eventually(2, || pooled(&home).len());
    let others = [(); 2].map(|()| home.start(&["--size", "800x600"]));
    assert_eq!(pooled(&home).len(), 0);
    others[0].ok("rm", &[]);
    eventually(1, || pooled(&home).len());

    home.run(&["pool", "set", "p", "--network", "none", "--setup", "exit 7"])
        .ok();
    eventually(true, || home.run(&["pool", "ls"]).ok().contains("status 7"));
    home.run(&["pool", "set", "q", "--mount", "/usr:/host"])
        .refused(1, &["a pool cannot have"]);
    home.run(&["pool", "rm", "p"]).ok();
    eventually(1, || home.box_folders());
}
