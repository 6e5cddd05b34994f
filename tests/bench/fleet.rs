//! Many boxes, warm pools, and a container engine.

use std::time::Duration;

use deskbox_proto::v1::{ClickRequest, ScreenshotRequest};
use deskbox_sdk::Client;
use deskbox_tests::{Home, TestBox, eventually, on_runtime};

use crate::{
    interfaces::{CLI, GRPC, Interfaces},
    peers::put_scripts,
    report::{Race, Sample, timed, verdict},
    startup::{BARE, bare, megabytes_of, time_new},
};

const ROUNDS: usize = 20;
const AT_ONCE: usize = 30;
const CROWD: usize = 100;
const DOCKER_RUN: &str = "docker run, of `true`";

fn screenshot(interfaces: &Interfaces, client: &Client, desk: &TestBox) -> Sample {
    timed(|| {
        interfaces.grpc(client.desktop().screenshot(ScreenshotRequest {
            r#box: desk.id.clone(),
            ..ScreenshotRequest::default()
        }))
    })
}

/// Resizing repaints the whole screen.
fn changed_screenshot(
    interfaces: &Interfaces,
    client: &Client,
    desk: &TestBox,
    round: usize,
) -> Sample {
    desk.ok("resize", &[["1280x802", "1280x800"][round % 2]]);
    screenshot(interfaces, client, desk)
}

pub fn warm(home: &Home, interfaces: &mut Interfaces) {
    let host = home.start(&[]);
    put_scripts(&host);
    home.run(&["pool", "set", "bench", "--count", "2"]).ok();
    let await_pool = || {
        eventually(2, || {
            home.run(&["pool", "ls", "--json"]).json()["pools"][0]["ready"].take()
        })
    };
    let mut race = Race::new("A new box from a warm pool");
    for _ in 0..ROUNDS {
        for contender in [CLI, GRPC] {
            await_pool();
            time_new(home, interfaces, contender, &mut race).ok("rm", &[]);
        }
        await_pool();
        race.add(BARE, bare(&host));
    }
    home.run(&["pool", "rm", "bench"]).ok();
    host.ok("rm", &[]);
    race.print();
    race.expect_faster(CLI, BARE, 1.0);
}

pub fn crowd(home: &Home, interfaces: &mut Interfaces) {
    let (mut race, client) = (
        Race::new(&format!("{CROWD} idle boxes with the default network")),
        &interfaces.client,
    );
    let mut desks = vec![home.start_online(&[])];
    for round in 0..ROUNDS {
        race.add(
            "changed screenshot, one box",
            changed_screenshot(interfaces, client, &desks[0], round),
        );
        race.add(
            "unchanged screenshot, one box",
            screenshot(interfaces, client, &desks[0]),
        );
    }
    let burst = timed(|| {
        std::thread::scope(|scope| {
            desks.extend(
                [(); AT_ONCE]
                    .map(|()| scope.spawn(|| home.start_online(&[])))
                    .map(|caller| caller.join().unwrap()),
            )
        })
    });
    race.add(&format!("{AT_ONCE} boxes at once, in all"), burst);
    while desks.len() < CROWD {
        race.add("one more box", timed(|| desks.push(home.start_online(&[]))));
    }
    desks
        .iter()
        .for_each(|desk| desk.picture(&[]).assert_painted());
    // The agents' spare threads end after ten seconds.
    std::thread::sleep(Duration::from_secs(12));
    let megabytes: f64 = desks
        .iter()
        .flat_map(TestBox::host_pids)
        .map(megabytes_of)
        .sum();
    let server = megabytes_of(home.server_pid());
    for desk in &desks {
        race.add(
            "unchanged screenshot, each in turn",
            screenshot(interfaces, client, desk),
        );
    }
    for desk in &desks {
        race.add(
            "changed screenshot, each in turn",
            changed_screenshot(interfaces, client, desk, 0),
        );
    }
    race.add("ls", timed(|| home.run(&["ls"]).ok()));
    let ids: Vec<_> = desks.iter().map(|desk| desk.id.as_str()).collect();
    race.add(
        "rm of all",
        timed(|| home.run(&[&["rm"], &ids[..]].concat()).ok()),
    );
    race.print();
    let each = megabytes / CROWD as f64;
    verdict(
        each < 80.0,
        &format!(
            "they take {megabytes:.0} MB (PSS), or {each:.1} each, and the server {server:.0} MB; the target is under 80 each"
        ),
    );
}

fn change_states(race: &mut Race, desk: &TestBox) {
    for (name, verb) in [
        ("pause", "pause"),
        ("resume from a pause", "resume"),
        ("stop", "stop"),
        ("resume from a stop", "resume"),
    ] {
        race.add(name, timed(|| desk.ok(verb, &[])));
    }
}

pub fn states(home: &Home, _: &mut Interfaces) {
    let (mut race, desk) = (
        Race::new("Changes of state, by the CLI"),
        home.start_online(&[]),
    );
    (0..ROUNDS).for_each(|_| change_states(&mut race, &desk));
    desk.ok("rm", &[]);
    race.print();
}

/// curl times itself, in the box.
pub fn network(_: &Home, _: &mut Interfaces) {
    on_runtime("local", |site| {
        let home = site.home();
        let (plain, listed) = (
            home.start_online(&["--host-port", "80"]),
            home.start_online(&["--allow-domain", "site.test"]),
        );
        for (what, path) in [("A small page", ""), ("A download of 256 MiB", "large")] {
            let mut race = Race::new(what);
            for _ in 0..ROUNDS / 2 {
                for (way, desk, name) in [
                    ("default network", &plain, "site.test"),
                    ("domain list", &listed, "site.test"),
                    ("host port", &plain, "localhost"),
                ] {
                    let seconds = desk
                        .shell(&format!(
                            "curl -sfo /dev/null -w %{{time_total}} {name}/{path}"
                        ))
                        .parse()
                        .unwrap();
                    race.add(way, Sample { seconds, bytes: 0 });
                }
            }
            race.print();
        }
    });
}

pub fn docker(local: &Home, interfaces: &mut Interfaces) {
    let (near, interfaces) = (local.start(&[]), &*interfaces);
    on_runtime("docker", |site| {
        let home = site.home();
        let far = home.start_online(&[]);
        let image = far.json("inspect", &[])["image"]
            .as_str()
            .unwrap()
            .to_owned();
        let mut race = Race::new("Under Docker, with its default network");
        for _ in 0..ROUNDS {
            let mut desks = Vec::new();
            race.add(CLI, timed(|| desks.push(home.start_online(&[]))));
            desks[0].picture(&[]).assert_painted();
            change_states(&mut race, &desks[0]);
            race.add("deskbox rm", timed(|| desks[0].ok("rm", &[])));
            race.add(
                DOCKER_RUN,
                timed(|| {
                    site.client(&["run", "--name", "no-op", &image, "true"])
                        .ok()
                }),
            );
            site.client(&["rm", "no-op"]).ok();
        }
        let client = interfaces.client_of(&home);
        for round in 0..ROUNDS * 2 {
            for (place, client, desk) in [
                ("local", &interfaces.client, &near),
                ("Docker", &client, &far),
            ] {
                race.add(
                    &format!("changed screenshot, {place}"),
                    changed_screenshot(interfaces, client, desk, round),
                );
                race.add(
                    &format!("unchanged screenshot, {place}"),
                    screenshot(interfaces, client, desk),
                );
                let click = ClickRequest {
                    r#box: desk.id.clone(),
                    target: format!("600,{}", 700 + round),
                    ..ClickRequest::default()
                };
                race.add(
                    &format!("click, {place}"),
                    timed(|| interfaces.grpc(client.desktop().click(click))),
                );
            }
        }
        race.print();
        let ratio = race.seconds(CLI) / race.seconds(DOCKER_RUN);
        verdict(
            ratio <= 2.0,
            &format!(
                "`new` takes {ratio:.2}x as long as `docker run` of a no-op; the target is at most 2x"
            ),
        );
    });
    near.ok("rm", &[]);
}
