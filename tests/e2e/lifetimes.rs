//! Lifetimes, labels, events and repeated requests.

use std::time::Duration;

use deskbox_proto::{
    units::to_wire,
    v1::{BoxSpec, CreateBoxRequest, Network, Placement},
};
use deskbox_sdk::Client;
use deskbox_tests::{Daemon, Home, TestBox, eventually};
use serde_json::Value;

use crate::http::curl;

fn exists(desk: &TestBox) -> bool {
    desk.run("inspect", &[]).status == 0
}

#[test]
fn a_box_ends_only_by_a_lifetime_that_was_set_and_the_stream_says_why() {
    let home = Home::default();
    let lasting = home.start(&["--name", "lasting"]);
    home.run(&["shutdown"]).ok();
    home.configure("[defaults]\nidle = '3s'\n");
    let watch = Daemon::start(
        &mut home.command(&["ls", "--watch", "--json"]),
        &home.scratch("events"),
    );
    eventually(true, || watch.said().contains("current"));

    let [unused, busy, stopped] = ["unused", "busy", "stopped"].map(|name| {
        let desk = home.start(&["--name", name, "--idle", "1m"]);
        if name == "stopped" {
            desk.ok("stop", &[]);
        }
        desk
    });
    let (exempt, by_default) = (
        home.start(&["--idle", "0s"]),
        home.start(&["--name", "default"]),
    );
    let timed = home.start(&["--name", "timed", "--idle", "0s", "--ttl", "1h"]);
    home.run(&["touch", "unused", "busy", "stopped", "--idle", "3s"])
        .ok();
    timed.ok("touch", &["--ttl", "1s"]);
    busy.shell("sleep 4");
    assert!(exists(&busy));
    eventually(false, || {
        [&unused, &by_default, &timed, &busy]
            .into_iter()
            .any(exists)
    });
    assert!([&lasting, &exempt, &stopped].into_iter().all(exists));
    home.run(&["pointer", "unused"])
        .refused(1, &["no box \"unused\"", "it was idle"]);

    let story = |name: &str| {
        let said = watch.said();
        let events = said
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap())
            .filter(|event| event["box"]["name"] == name);
        let mut steps: Vec<_> = events
            .map(|event| {
                format!(
                    "{} {} {}",
                    event["change"], event["box"]["state"], event["reason"]
                )
                .replace('"', "")
                .trim()
                .to_owned()
            })
            .collect();
        steps.dedup();
        steps.join(", ")
    };
    assert_eq!(story("lasting"), "existing ready");
    assert_eq!(
        story("unused"),
        "created starting, updated ready, removed ready it was idle"
    );
    assert!(
        story("timed").ends_with("its time to live ended")
            && story("stopped").ends_with("updated stopped")
    );

    // Time runs while no server does.
    exempt.ok("touch", &["--ttl", "1s"]);
    drop(watch);
    home.kill_server();
    eventually(false, || exists(&exempt));
}

#[test]
pub fn a_leased_box_ends_with_its_holder() {
    let home = Home::default();
    home.run(&["image", "build"]).ok();
    let holder = tokio::runtime::Runtime::new().unwrap();
    let request = CreateBoxRequest {
        spec: Some(BoxSpec {
            network: Network::None.into(),
            ..BoxSpec::default()
        }),
        placement: Some(Placement {
            lease: Some(to_wire(Duration::from_secs(2))),
            ..Placement::default()
        }),
        ..CreateBoxRequest::default()
    };
    let lease = holder
        .block_on(async {
            Client::socket(home.path.join("server.sock"))
                .lease(request)
                .await
        })
        .unwrap();
    let desk = TestBox {
        home: &home,
        id: lease.info.id.clone(),
    };
    desk.shell("sleep 5");
    drop(lease);
    // Calls do not renew it.
    eventually(1, || desk.run("pointer", &[]).status);
    eventually(0, || home.box_folders());
}

#[test]
pub fn a_repeated_request_gives_the_same_box() {
    let home = Home::default();
    let flags = ["--request-id", "job-1", "--name", "once"];
    let ids = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| home.start(&flags).id))
            .map(|caller| caller.join().unwrap())
    });
    home.kill_server();
    let server = home.listen(&[]);
    assert!(ids.iter().all(|id| *id == home.start(&flags).id));
    home.run(&["new", "--request-id", "job-1"])
        .refused(1, &["from another request"]);
    let post = || {
        curl(
            &server,
            "/v1/boxes",
            &[
                "-H",
                "Idempotency-Key: job-2",
                "-d",
                r#"{"spec": {"network": "none"}, "labels": {"job": 2}}"#,
            ],
        )
        .json(200)["id"]
            .take()
    };
    assert_eq!((post(), home.boxes().len()), (post(), 2));
    assert_eq!(
        curl(&server, "/v1/boxes?labels=job=2&labels=job", &[]).json(200)["boxes"][0]["id"],
        post()
    );
}

#[test]
fn labels_choose_what_is_listed_and_pruned() {
    let home = Home::default();
    let [running, doomed, spared] =
        ["team=a", "team=a", "team=b"].map(|label| home.start(&["--label", label]));
    home.run(&["stop", &doomed.id, &spared.id]).ok();
    running.ok("touch", &["--label", "team=", "--label", "note=x"]);
    let listed = |label: &str| home.run(&["ls", "--label", label]).ok().lines().count() - 1;
    assert_eq!(
        ["team", "team=a", "note=x", "team=c"].map(listed),
        [2, 1, 1, 0]
    );
    assert_eq!(
        home.run(&["prune", "--dry-run"]).ok(),
        format!("{}\n{}", doomed.id, spared.id)
    );
    assert_eq!(home.run(&["prune", "--older-than", "1h"]).ok(), "");
    assert_eq!(home.run(&["prune", "--label", "team=a"]).ok(), doomed.id);
    assert_eq!(
        [&running, &doomed, &spared].map(exists),
        [true, false, true]
    );
}

#[test]
fn a_start_that_nobody_waits_for_leaves_no_box() {
    let home = Home::default();
    let start = |name: &str, flags: &[&str]| {
        let setup = [
            "new",
            "--network",
            "none",
            "--name",
            name,
            "--setup",
            "sleep 999",
        ];
        let starting = Daemon::start(
            &mut home.command(&[&setup, flags].concat()),
            &home.scratch(name),
        );
        eventually(0, || home.run(&["inspect", name]).status);
        starting
    };
    let (kept, interrupted) = (
        start("kept", &["--request-id", "1"]),
        start("interrupted", &[]),
    );
    drop((kept, interrupted));
    eventually(1, || home.boxes().len());
    assert_eq!(home.boxes()[0]["name"], "kept");
    home.run(&["rm", "kept"]).ok();
    assert_eq!(home.box_folders(), 0);
}

#[test]
fn a_name_without_a_box_does_not_mean_a_box_whose_id_starts_so() {
    let home = Home::default();
    let precious = home.start(&[]);
    home.run(&["rm", &precious.id[..2]])
        .refused(1, &["no box", "at least 4 characters"]);
    home.start(&["--name", &precious.id[..5]]).ok("rm", &[]);
    home.run(&["rm", &precious.id[..5]])
        .refused(1, &["has been removed"]);
    home.run(&["inspect", &precious.id[..4]]).ok();
}
