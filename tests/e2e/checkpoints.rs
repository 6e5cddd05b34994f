//! What checkpoints do alike on every runtime. The conformance suite has the rest.

use std::fs;

use deskbox_tests::{Home, Outcome, TestBox, on_runtime, shell};

use crate::conformance::checkpoints::{forks_of, listed};

#[test]
pub fn an_import_is_whole_or_nothing_and_gives_no_way_to_the_host() {
    let (home, other) = (Home::default(), Home::default());
    let (file, folder) = (home.scratch("file.tar"), home.scratch("folder"));
    fs::create_dir(&folder).unwrap();
    let desk = home.start(&["--mount", &format!("{folder}:/shared"), "--host-port", "9"]);
    desk.ok("checkpoint save", &["one"]);
    home.run(&["checkpoint", "export", "one", &file]).ok();
    assert_eq!(shell(&format!("stat -c %a {file}")), "600");

    let whole = fs::read(&file).unwrap();
    let import =
        |archive: &[u8]| Outcome::of(&mut other.command(&["checkpoint", "import", "-"]), archive);
    let mut changed = whole.clone();
    changed[whole.len() / 2] ^= 1;
    import(b"hello").refused(1, &["not an exported checkpoint"]);
    import(&whole[..1 << 20]).refused(1, &["damaged or cut off"]);
    import(&changed).refused(1, &["does not match its digest"]);
    assert_eq!(
        (
            listed(&other),
            shell(&format!("ls {}/checkpoints", other.path.display()))
        ),
        (vec![], String::new())
    );

    assert!(import(&whole).stderr.contains("its box had mounts"));
    let placement = other.start_online(&["--from", "one"]).json("inspect", &[])["placement"].take();
    assert_eq!(
        [&placement["mounts"], &placement["host_ports"]],
        [&serde_json::json!([]); 2]
    );
}

#[test]
fn a_copy_gets_no_right_that_its_caller_lacks() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&["--host-port", "9"]);
    desk.ok("checkpoint save", &["open"]);
    let [operator, guest] = [&["operator"][..], &["guest", "--box", &desk.id]]
        .map(|flags| home.run(&[&["token", "new"], flags].concat()).ok());
    for command in [
        &["fork", &desk.id][..],
        &["new", "--from", "open"],
        &["checkpoint", "export", "open", "-"],
    ] {
        home.run_at(&server.address, &operator, command)
            .refused(1, &["admin"]);
    }
    home.run_at(&server.address, &guest, &["reset", &desk.id, "open"])
        .refused(1, &["cannot choose a checkpoint"]);
    home.run_at(&server.address, &guest, &["reset", &desk.id])
        .ok();
    desk.ok("takeover", &[]);
    for verb in ["fork", "reset"] {
        desk.run(verb, &[]).refused(1, &["a person has taken over"]);
    }
}

#[test]
pub fn forks_come_all_or_none_and_keep_secrets_masked() {
    let home = Home::default();
    home.configure("[runtimes.local]\nmax_boxes = 3\n[queue]\nlength = 0\n");
    Outcome::of(
        &mut home.command(&["secret", "set", "pass"]),
        b"open-sesame",
    )
    .ok();
    let desk = home.start(&["--disk", "300m"]);
    desk.launch(&["terminal"]);
    desk.ok("type", &["echo > kept "]);
    desk.ok("type", &["--secret", "pass"]);
    desk.ok("key", &["Enter"]);
    desk.run("fork", &["--count", "3"])
        .refused(1, &["no room for a box"]);
    assert_eq!((home.boxes().len(), listed(&home)), (1, vec![]));
    assert_eq!(forks_of(&desk, &[])[0].shell("cat kept"), "[secret:pass]");
}

/// Files that are written in turn must agree, also with a large one between them.
pub fn assert_is_saved_at_one_moment(desk: &TestBox) {
    let count = "mkdir -p counts; for ((n = 1; ; n++)); do for file in counts/{a..z}; do echo $n >> $file; done; done";
    desk.ok(
        "exec",
        &["--detach", "--name", "counter", "--", "bash", "-c", count],
    );
    desk.shell("head -c 30M /dev/zero > counts/large; until [ -s counts/z ]; do :; done");
    let [fork] = &forks_of(desk, &[])[..] else {
        panic!()
    };
    let gap = fork.shell("echo $(($(tail -1 counts/a) - $(tail -1 counts/z)))");
    assert!(["0", "1"].contains(&gap.as_str()), "{gap}");
    desk.shell("before=$(wc -l < counts/a); until [ $(wc -l < counts/a) != $before ]; do :; done");
    desk.ok("kill", &["counter"]);
    fork.ok("rm", &[]);
}

#[test]
fn files_are_saved_at_one_moment() {
    assert_is_saved_at_one_moment(&Home::default().start(&[]));
}

#[test]
#[ignore = "it needs Docker"]
fn files_move_between_runtimes() {
    on_runtime("docker", |site| {
        let home = site.home();
        home.configure(&format!(
            "[runtimes.docker]\nendpoint = '{}'\n",
            site.endpoint()
        ));
        let first = home.start(&["--runtime", "local"]);
        first.as_root("rm /usr/bin/jq; echo local > /srv/way").ok();
        first.ok("checkpoint save", &["first"]);
        let second = home.start_online(&["--from", "first", "--runtime", "docker"]);
        second
            .as_root("rm -r /usr/share/nano; mkdir /usr/share/nano; echo docker >> /srv/way")
            .ok();
        second.ok("checkpoint save", &["second"]);
        first.ok("reset", &["second"]);
        assert_eq!(
            first.shell("cat /srv/way; ls /usr/share/nano; type -t jq || true"),
            "local\ndocker"
        );
        home.run(&["rm", &first.id, &second.id]).ok();
        home.run(&["checkpoint", "rm", "first", "second"]).ok();
        assert!(!site.client(&["images"]).ok().contains("checkpoint"));
    });
}

#[test]
fn a_page_from_a_file_keeps_its_storage() {
    let home = Home::default();
    let desk = home.start(&["--url", "/usr/share/deskbox/welcome.html"]);
    desk.ok(
        "eval",
        &["localStorage.who = 'ada'; sessionStorage.tab = 'first'"],
    );
    assert_eq!(
        forks_of(&desk, &[])[0].ok("eval", &["localStorage.who + sessionStorage.tab"]),
        "\"adafirst\""
    );
}
