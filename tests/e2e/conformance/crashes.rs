use std::{collections::BTreeMap, process::Stdio, time::Instant};

use deskbox_tests::{Site, TestBox, cache_folder, eventually, repetitions, shell};

use super::lifecycle::marked;

pub fn a_killed_server_loses_no_box_and_leaks_nothing(site: &Site) {
    let (home, bystanders) = (site.home(), site.home());
    let bystander = bystanders.start(&[]);
    let mark = home.scratch("mark");
    let variable = format!("MARK={mark}");
    let create = [
        "new",
        "--env",
        &variable,
        "--setup",
        "echo kept > proof",
        "--name",
    ];
    let command = |verb: &str, name: &str| match verb {
        "new" => home.command(&[&create[..], &[name]].concat()),
        _ => home.command(&[verb, name]),
    };
    let states = || -> BTreeMap<String, String> {
        home.boxes()
            .iter()
            .map(|info| {
                ["name", "state"]
                    .map(|key| info[key].as_str().unwrap().to_owned())
                    .into()
            })
            .collect()
    };
    // Kills fall anywhere within the time that each command takes here.
    home.start(&[]).ok("rm", &[]);
    let pause = if site.pause_refusal().is_some() {
        "inspect"
    } else {
        "pause"
    };
    let lengths = BTreeMap::from(["new", "stop", "resume", pause, "rm"].map(|verb| {
        let began = Instant::now();
        assert!(command(verb, "trial").output().unwrap().status.success());
        (verb, began.elapsed())
    }));

    let (mut random, mut ids, mut cut_short) = (fastrand::Rng::with_seed(6), Vec::new(), 0);
    let rounds = if site.is_quick() {
        50
    } else {
        repetitions(15, 50)
    };
    for round in 0..rounds {
        let before = states();
        let (verb, name) = match random
            .choice(&before)
            .filter(|_| random.usize(..4) < before.len())
        {
            Some((name, state)) if state == "ready" => (
                ["stop", "stop", "rm", "rm", pause][random.usize(..5)],
                name.clone(),
            ),
            Some((name, _)) => (["resume", "rm"][random.usize(..2)], name.clone()),
            None => ("new", format!("box{round}")),
        };
        let running = command(verb, &name)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        std::thread::sleep(lengths[verb].mul_f64(random.f64() * 1.3));
        home.kill_server();
        let was_promised = running.wait_with_output().unwrap().status.success();
        cut_short += usize::from(!was_promised);

        let mut after = states();
        let done = match verb {
            "stop" => Some("stopped"),
            "pause" => Some("paused"),
            "rm" => None,
            _ => Some("ready"),
        };
        let (mut others, found) = (before, after.remove(&name));
        let earlier = others.remove(&name);
        assert!(
            found.as_deref() == done || !was_promised && found == earlier,
            "round {round}: {verb} left {found:?}"
        );
        assert_eq!(after, others, "round {round}");
        ids.extend(
            home.boxes()
                .iter()
                .map(|info| info["id"].as_str().unwrap().to_owned()),
        );
        if found.as_deref() == Some("ready") {
            assert_eq!(
                TestBox {
                    home: &home,
                    id: name
                }
                .shell("cat proof"),
                "kept"
            );
        }
    }
    assert!(
        cut_short >= rounds / 3,
        "only {cut_short} commands were cut short"
    );

    for name in states().into_keys() {
        let desk = TestBox {
            home: &home,
            id: name,
        };
        desk.ok("resume", &[]);
        assert_eq!(desk.shell("cat proof"), "kept");
        desk.picture(&[]).assert_painted();
        desk.ok("rm", &[]);
    }
    eventually(usize::from(site.has_containers()), || {
        site.containers().len()
    });
    eventually("", || marked(&mark));
    assert_eq!(home.box_folders(), 0);
    // Nor do the relays of dead servers pile up in a box.
    for _ in 0..3 {
        bystanders.kill_server();
        bystander.picture(&[]).assert_painted();
    }
    eventually(usize::from(site.has_engine()), || {
        bystander
            .shell("ps -eo args")
            .matches("deskbox-agent relay")
            .count()
    });
    let traces = shell(&format!(
        "find /sys/fs/cgroup -maxdepth 2 -name 'deskbox-*' 2>/dev/null; ls {}/pins",
        cache_folder().display()
    ));
    assert!(!ids.iter().any(|id| traces.contains(id)), "{traces}");
}
