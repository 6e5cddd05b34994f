use std::{process::Stdio, time::Instant};

use deskbox_tests::{Home, Site, TestBox, eventually, repetitions};
use serde_json::Value;

const CHANGES: &str = "rm /usr/bin/jq; rm -r /usr/share/nano; mkdir /usr/share/nano; cd /srv; echo first > /usr/share/nano/only
    echo first > kept; ln kept twin; ln -s kept link; mkfifo pipe; truncate -s 20M holes; chown 7:8 kept; chmod 4751 kept; touch -d @86400 kept
    echo 127.0.0.1 mine >> /etc/hosts";
const SURVEY: &str = "cd /srv; type -t jq || echo no jq; ls /usr/share/nano; cat twin; stat -c '%u:%g %a %Y' kept; stat -c '%F %s' link pipe holes";
const SURVEYED: &str =
    "no jq\nonly\nfirst\n7:8 4751 86400\nsymbolic link 4\nfifo 0\nregular file 20971520";

#[track_caller]
pub fn forks_of<'a>(desk: &TestBox<'a>, flags: &[&str]) -> Vec<TestBox<'a>> {
    desk.ok("fork", flags)
        .lines()
        .map(|id| TestBox {
            home: desk.home,
            id: id.to_owned(),
        })
        .collect()
}

pub fn listed(home: &Home) -> Vec<Value> {
    home.run(&["checkpoint", "ls", "--json"]).json()["checkpoints"]
        .as_array()
        .unwrap()
        .clone()
}

fn kind_on(site: &Site) -> &'static str {
    if site.runtime == "microvm" {
        "memory"
    } else {
        "files"
    }
}

pub fn forks_keep_files_deletions_and_logins(site: &Site) {
    let (home, (address, way)) = (site.home(), site.web_server());
    let desk = home.start_online(&[
        &way[0],
        &way[1],
        "--label",
        "run=7",
        "--setup",
        "echo once >> setups",
    ]);
    desk.as_root(CHANGES).ok();
    desk.ok("open", &[&format!("{address}/first")]);
    desk.ok(
        "eval",
        &["document.cookie = 'old=1; max-age=999'; sessionStorage.tab = 'first'"],
    );
    desk.ok("open", &[&format!("{address}/second"), "--new-tab"]);
    desk.ok("tab switch", &["t1"]);
    desk.ok("eval", &["document.cookie = 'old=; max-age=0'; document.cookie = 'who=ada'; localStorage.who = 'ada'"]);

    let flags = ["--count", "2", "--request-id", "once"];
    let forks = forks_of(&desk, &flags);
    assert_eq!(
        desk.ok("fork", &flags),
        format!("{}\n{}", forks[0].id, forks[1].id)
    );
    for fork in &forks {
        let info = fork.json("inspect", &[]);
        assert_eq!(
            (
                &info["restored"],
                &info["labels"]["run"],
                site.warnings_of(&info)
            ),
            (&kind_on(site).into(), &"7".into(), vec![])
        );
        assert_eq!(fork.as_root(SURVEY).ok(), SURVEYED);
        assert_eq!(fork.shell("cat setups"), "once");
        assert_eq!(fork.ok("eval", &["[location.pathname, document.cookie, localStorage.who, sessionStorage.tab].join()"]), "\"/first,who=ada,ada,first\"");
        assert!(fork.ok("tab ls", &[]).contains("/second"));
    }
    // An engine writes this file at each start.
    assert!(site.has_containers() || forks[0].shell("cat /etc/hosts").contains("mine"));

    // A fork of a fork has the changes of both, and needs neither.
    forks[0].as_root("pkill chromium; cd /usr/share; rm -r nano /srv/pipe; mkdir nano ../bin/jq; echo second > /srv/more").ok();
    forks[0].ok("stop", &[]);
    let [later] = &forks_of(&forks[0], &[])[..] else {
        panic!()
    };
    for other in [&desk, &forks[1]] {
        assert_eq!(other.as_root(SURVEY).ok(), SURVEYED);
    }
    home.run(&["rm", &desk.id, &forks[0].id, &forks[1].id]).ok();
    assert_eq!(listed(&home).len(), 1);
    assert_eq!(
        later
            .as_root("ls -A /usr/share/nano /usr/bin/jq /srv | xargs; cat /srv/kept")
            .ok(),
        "/srv: holes kept link more twin /usr/bin/jq: /usr/share/nano:\nfirst"
    );
    later.ok("rm", &[]);
    assert_eq!((listed(&home), home.objects("checkpoints")), (vec![], 0));
}

pub fn a_checkpoint_outlives_its_box_and_its_server(site: &Site) {
    let home = site.home();
    let desk = home.start(&["--size", "900x600", "--env", "MOTTO=mine"]);
    desk.run("reset", &[])
        .refused(1, &["no checkpoint to go back to"]);
    desk.as_root(CHANGES).ok();
    assert_eq!(
        desk.json("checkpoint save", &["Ready"])["kind"],
        kind_on(site)
    );
    desk.run("checkpoint save", &["ready"])
        .refused(1, &["there is a checkpoint \"ready\" already"]);
    let assert_is_as_saved = |desk: &TestBox| {
        assert_eq!(desk.as_root(SURVEY).ok(), SURVEYED);
        assert_eq!(
            (
                desk.shell("echo $MOTTO; ls /tmp/later 2>/dev/null || true"),
                desk.picture(&[]).width
            ),
            ("mine".to_owned(), 900)
        );
    };
    for _ in 0..2 {
        desk.as_root("touch /tmp/later; rm /srv/twin").ok();
        assert_eq!(desk.ok("reset", &[]), desk.id);
        assert_is_as_saved(&desk);
        desk.ok("stop", &[]);
        desk.ok("resume", &[]);
    }
    let remove = |home: &Home| home.run(&["checkpoint", "rm", "ready"]);
    remove(&home).refused(1, &[&format!("needed by box {}", desk.id)]);
    desk.ok("rm", &[]);
    home.kill_server();

    home.run(&["pool", "set", "warm", "--from", "ready"]).ok();
    eventually(1, || {
        home.run(&["pool", "ls", "--json"]).json()["pools"][0]["ready"].take()
    });
    let pooled = home.run(&["ls", "--pooled"]).ok();
    let taken = home.start_online(&["--from", "ready"]);
    assert!(pooled.contains(&taken.id));
    assert_is_as_saved(&taken);
    taken.ok("rm", &[]);
    remove(&home).refused(1, &["needed by pool warm"]);
    home.run(&["pool", "rm", "warm"]).ok();
    home.run(&["new", "--from", "ready", "--minimal"])
        .refused(1, &["has its own image"]);

    let (file, other) = (home.scratch("ready.tar"), site.home());
    home.run(&["checkpoint", "export", "ready", &file]).ok();
    eventually(0, || remove(&home).status);
    assert_eq!(other.run(&["checkpoint", "import", &file]).ok(), "ready");
    let imported = other.start_online(&["--from", "ready"]);
    assert_eq!(imported.json("inspect", &[])["restored"], kind_on(site));
    assert_is_as_saved(&imported);
    assert_is_as_saved(&forks_of(&imported, &[])[0]);
}

pub fn a_killed_server_leaves_no_frozen_box_and_no_broken_checkpoint(site: &Site) {
    let home = site.home();
    let desk = home.start(&[]);
    let proof = desk.shell("head -c 60M /dev/urandom > large; cksum large");
    let began = Instant::now();
    desk.ok("checkpoint save", &["trial"]);
    let (length, mut cut_short) = (began.elapsed(), 0);
    let rounds = if site.is_quick() {
        12
    } else {
        repetitions(4, 12)
    };
    for round in 1..=rounds {
        let saving = desk
            .command("checkpoint save", &[&format!("round{round}")])
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        std::thread::sleep(length.mul_f64(round as f64 / (rounds + 1) as f64));
        home.kill_server();
        cut_short += usize::from(!saving.wait_with_output().unwrap().status.success());
        assert_eq!(
            (desk.state(), desk.shell("echo runs")),
            ("ready".into(), "runs".into())
        );
    }
    assert!(cut_short >= rounds / 3, "only {cut_short} were cut short");
    let whole = listed(&home);
    for info in &whole {
        let copy = home.start_online(&["--from", info["name"].as_str().unwrap()]);
        assert_eq!(copy.shell("cksum large"), proof);
        copy.ok("rm", &[]);
    }
    eventually(whole.len(), || home.objects("checkpoints"));
    desk.picture(&[]).assert_painted();
}
