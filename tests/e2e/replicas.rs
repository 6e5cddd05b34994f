//! Several servers on one database.

use std::{
    process::Command,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use deskbox_tests::{
    Daemon, Home, Outcome, TestBox, Viewer, eventually, shell,
    stores::{TOKEN, with_stores},
};
use serde_json::{Value, json};

use crate::traces::steps_of;

const PORTS: [&str; 2] = ["7100", "7200"];

fn serve(homes: &[Home; 2], which: usize) -> Daemon {
    let home = &homes[which];
    home.run(&["shutdown"]);
    let server = Daemon::start(
        &mut home.command(&["serve", "--listen", PORTS[which], "--drain", "20s"]),
        &home.scratch("serve.log"),
    );
    eventually(true, || get(which, "/v1/health").status == 0);
    server
}

fn curl(which: usize, path: &str, flags: &[&str]) -> Outcome {
    let mut curl = Command::new("curl");
    curl.args([
        "-sS",
        "--fail-with-body",
        "-m",
        "60",
        "--oauth2-bearer",
        TOKEN,
    ])
    .args(flags);
    Outcome::of(curl.arg(format!("localhost:{}{path}", PORTS[which])), b"")
}

fn get(which: usize, path: &str) -> Outcome {
    curl(which, path, &[])
}

fn leads(which: usize) -> bool {
    get(which, "/metrics").text().contains("deskbox_leading 1")
}

/// As a client behind a load balancer would: to each replica in turn, with one key, until one answers.
fn post(first: usize, path: &str, key: &str, body: &Value, retries: &AtomicUsize) -> Value {
    let (mut which, mut answer) = (first, Value::Null);
    eventually("", || {
        which += 1;
        let outcome = curl(
            which % 2,
            path,
            &[
                "-H",
                &format!("Idempotency-Key: {key}"),
                "--json",
                &body.to_string(),
            ],
        );
        answer = serde_json::from_slice(&outcome.stdout).unwrap_or_default();
        retries.fetch_add(usize::from(outcome.status != 0), Relaxed);
        if outcome.status == 0 {
            String::new()
        } else {
            outcome.text() + &outcome.stderr
        }
    });
    answer
}

#[test]
fn killing_one_or_the_database_loses_no_box_and_no_step_and_repeats_no_action() {
    with_stores(|stores| {
        let homes = stores.replicas::<2>();
        let mut servers = [0, 1].map(|which| serve(&homes, which));
        homes[1]
            .run(&[
                "pool",
                "set",
                "warm",
                "--count",
                "2",
                "--network",
                "none",
                "--size",
                "800x600",
            ])
            .ok();
        let desks = [0, 1].map(|which| homes[which].start(&[]));
        let (is_over, retries, calls, made) = (
            AtomicBool::default(),
            AtomicUsize::default(),
            [const { AtomicUsize::new(0) }; 2],
            AtomicUsize::default(),
        );
        std::thread::scope(|scope| {
            let (is_over, retries, made) = (&is_over, &retries, &made);
            for (desk, count) in desks.iter().zip(&calls) {
                scope.spawn(move || {
                    while !is_over.load(Relaxed) {
                        let (number, path) = (count.load(Relaxed), format!("/v1/boxes/{}", desk.id));
                        let script = json!({"argv": ["sh", "-c", format!("echo {number} | tee -a log; sleep 0.02")]});
                        assert_eq!(post(number, &format!("{path}/exec"), &number.to_string(), &script, retries)["stdout"], format!("{number}\n"));
                        // Each size gives another image.
                        post(number, &format!("{path}/screenshot"), "", &json!({"capture": {"scale": 0.05 + (number % 100) as f64 / 1e3}}), retries);
                        count.fetch_add(1, Relaxed);
                    }
                });
            }
            scope.spawn(move || {
                while !is_over.load(Relaxed) {
                    let number = made.load(Relaxed);
                    let order = json!({"spec": {"network": "none", "size": "800x600"}, "labels": {"made": number.to_string()}});
                    let id = post(number, "/v1/boxes", &format!("box{number}"), &order, retries)["id"].take();
                    post(number + 1, &format!("/v1/boxes/{}/stop", id.as_str().unwrap()), "", &json!({}), retries);
                    made.fetch_add(1, Relaxed);
                }
            });
            let go_on = || {
                let before = calls.each_ref().map(|count| count.load(Relaxed));
                eventually(true, || {
                    calls
                        .iter()
                        .zip(before)
                        .all(|(count, before)| count.load(Relaxed) > before + 10)
                });
            };
            let upheavals = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                for is_leader in [true, false, true] {
                    go_on();
                    let victim = usize::from(leads(1) == is_leader);
                    homes[victim].kill_server();
                    go_on();
                    eventually(true, || leads(1 - victim));
                    servers[victim] = serve(&homes, victim);
                }
                // Calls to boxes need no database, and their steps wait for it.
                stores.stop_database();
                go_on();
                stores.start_database();
                let before = made.load(Relaxed);
                eventually(true, || made.load(Relaxed) > before + 1);
                assert!(!servers.iter_mut().any(Daemon::has_ended));
            }));
            is_over.store(true, Relaxed);
            upheavals.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });

        assert!(retries.load(Relaxed) > 0);
        for (desk, count) in desks.iter().zip(&calls) {
            let expected: String = (0..count.load(Relaxed))
                .map(|number| format!("{number}\n"))
                .collect();
            let steps = steps_of(desk);
            let outputs = steps
                .iter()
                .filter(|step| step["name"] == "exec")
                .filter_map(|step| step["result"]["stdout"].as_str());
            assert_eq!(outputs.collect::<String>(), expected);
            assert_eq!(desk.shell("cat log") + "\n", expected);
            assert!(
                steps
                    .iter()
                    .zip(1..)
                    .all(|(step, number)| step["number"] == number && step["kind"] != "gap")
            );
            assert!(
                desk.ok("trace", &["--export", "-"])
                    .matches("data:image/png")
                    .count()
                    >= count.load(Relaxed)
            );
        }
        for home in &homes {
            let labels: Vec<_> = home
                .boxes()
                .iter()
                .filter_map(|info| info["labels"]["made"].as_str()?.parse::<usize>().ok())
                .collect();
            assert_eq!(labels, Vec::from_iter(0..made.load(Relaxed)));
            eventually(2, || {
                home.run(&["ls", "--pooled", "--json"]).json()["boxes"]
                    .as_array()
                    .unwrap()
                    .len()
                    - home.boxes().len()
            });
        }
        eventually(made.load(Relaxed) + 4, || homes[0].box_folders());
    });
}

#[test]
fn each_replica_knows_at_once_what_another_has_done() {
    with_stores(|stores| {
        let homes = stores.replicas::<2>();
        let _servers = [0, 1].map(|which| serve(&homes, which));
        let at = |which: usize, token: &str, arguments: &[&str]| {
            homes[0].run_at(&format!("localhost:{}", PORTS[which]), token, arguments)
        };
        for which in [0, 1] {
            let other = 1 - which;
            let id = at(
                which,
                TOKEN,
                &["new", "--network", "none", "--name", "work"],
            )
            .ok();
            let token = at(which, TOKEN, &["token", "new", "reader", "--scope", "read"]).ok();
            at(other, &token, &["screenshot", "work", "-"]).ok();
            at(other, &token, &["rm", "work"]).refused(1, &["may only read"]);
            let link = at(which, &token, &["view", "work"])
                .ok()
                .replace(PORTS[which], PORTS[other]);
            crate::viewing::assert_shows_the_screen(
                &mut Viewer::open(&link),
                &TestBox {
                    home: &homes[0],
                    id,
                },
            );
            assert!(
                at(other, &token, &["trace", "work", "--json"])
                    .ok()
                    .contains("\"caller\":\"reader\"")
            );
            at(which, TOKEN, &["token", "rm", "reader"]).ok();
            at(other, &token, &["ls"]).refused(1, &["has ended"]);
            at(which, TOKEN, &["rm", "work"]).ok();
            at(other, TOKEN, &["screenshot", "work", "-"]).refused(1, &["has been removed"]);
        }

        // The leader keeps the time of a box that is used only through the other.
        let desk = homes[1].start(&["--idle-stop", "2s"]);
        desk.shell("sleep 4; echo kept > proof");
        eventually("stopped", || desk.state());
        assert_eq!(desk.shell("cat proof"), "kept");

        let mut stranger = Home::default();
        stranger.variables = [
            &homes[0].variables[..],
            &[("DESKBOX_KEY", "another".to_owned())],
        ]
        .concat();
        stranger.run(&["serve"]).refused(1, &["another key"]);
        *stranger.variables.last_mut().unwrap() =
            ("DESKBOX_OBJECTS", "s3://bucket/another".to_owned());
        stranger
            .run(&["serve"])
            .refused(1, &["another object store"]);
        let port = shell(&format!(
            "grep -o 'leader=\"http://[0-9.:]*' {} | cut -d/ -f3",
            homes[1].scratch("serve.log")
        ));
        homes[0]
            .run_at(&port, TOKEN, &["ls"])
            .refused(1, &["the token is wrong"]);
    });
}

#[test]
fn a_leader_drains_as_it_stops_and_one_that_freezes_is_replaced() {
    with_stores(|stores| {
        let homes = stores.replicas::<2>();
        let mut servers = [0, 1].map(|which| serve(&homes, which));
        let desk = homes[1].start(&[]);
        std::thread::scope(|scope| {
            let call = scope.spawn(|| {
                homes[0].run(&[
                    "exec",
                    &desk.id,
                    "--",
                    "sh",
                    "-c",
                    "touch began; until [ -e go ]; do sleep 0.1; done; echo whole",
                ])
            });
            eventually(0, || {
                desk.run("exec", &["--", "test", "-e", "began"]).status
            });
            shell(&format!("kill {}", homes[0].server_pid()));
            eventually(7, || get(0, "/v1/health").status);
            homes[1].start(&[]);
            std::thread::sleep(Duration::from_secs(4));
            desk.shell("touch go");
            assert_eq!(call.join().unwrap().ok(), "whole");
        });
        eventually(true, || servers[0].has_ended() && leads(1));

        servers[0] = serve(&homes, 0);
        let frozen = homes[1].server_pid();
        shell(&format!("kill -STOP {frozen}"));
        let desk = TestBox {
            home: &homes[0],
            id: desk.id,
        };
        desk.shell("true");
        eventually(true, || leads(0));
        desk.ok("stop", &[]);
        shell(&format!("kill -CONT {frozen}"));
        eventually(true, || servers[1].has_ended());
        assert!(servers[1].said().contains("another server has taken over"));
        assert_eq!(
            (desk.state(), homes[0].boxes().len()),
            ("stopped".to_owned(), 2)
        );
    });
}
