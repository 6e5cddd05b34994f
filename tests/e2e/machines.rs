//! What only a microVM does, under emulation.

use std::time::{SystemTime, UNIX_EPOCH};

use deskbox_tests::{
    Home, TestBox, on_runtime, shell,
    world::{HOST, PRIVATE},
};

use crate::conformance::checkpoints::forks_of;

fn text_of(desk: &TestBox) -> String {
    desk.json("find", &["role:textbox"])["elements"][0]["value"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
#[ignore = "it needs QEMU"]
fn unsaved_text_forks_into_three_that_then_diverge() {
    on_runtime("microvm", |site| {
        let home = site.home();
        let desk = home.start_online(&[]);
        assert_eq!(desk.shell("curl -s site.test"), "<title>hello</title>");
        assert_ne!(desk.shell("uname -r"), shell("uname -r"));
        desk.launch(&["mousepad"]);
        desk.ok("type", &["unsaved"]);
        desk.ok("checkpoint save", &["typed"]);
        let screen = desk.picture(&[]);
        let forks = forks_of(&desk, &["--count", "3"]);
        home.kill_server();

        let mut randomness = std::collections::HashSet::new();
        for (fork, word) in forks.iter().zip([" one", " two", " three"]) {
            assert!(fork.picture(&[]) == screen);
            assert_eq!(text_of(fork), "unsaved");
            fork.ok("type", &[word]);
            fork.shell(&format!("echo{word} >> word"));
            assert!(randomness.insert(fork.shell("od -N16 -x /dev/urandom")));
        }
        for (fork, word) in forks.iter().zip(["one", "two", "three"]) {
            assert_eq!(
                (text_of(fork), fork.shell("cat word")),
                (format!("unsaved {word}"), word.to_owned())
            );
        }
        assert_eq!(
            (text_of(&desk), desk.shell("ls word 2>/dev/null || true")),
            ("unsaved".to_owned(), String::new())
        );

        // What a fork has changed of its memory is saved over what it shares.
        assert_eq!(text_of(&forks_of(&forks[0], &[])[0]), "unsaved one");
        forks[1].ok("reset", &["typed"]);
        let now = || {
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap()
                .as_secs()
        };
        let (before, its_time, after) = (now(), forks[1].shell("date +%s").parse().unwrap(), now());
        assert!((before - 1..=after + 1).contains(&its_time));
        assert_eq!(
            (text_of(&forks[1]), forks[1].shell("curl -s site.test")),
            ("unsaved".to_owned(), "<title>hello</title>".to_owned())
        );
    });
}

#[test]
#[ignore = "it needs QEMU"]
fn memory_that_does_not_fit_gives_way_to_the_files() {
    on_runtime("microvm", |site| {
        let home = site.home();
        let desk = home.start_online(&[]);
        desk.shell("echo kept > proof");
        desk.ok("checkpoint save", &["saved"]);
        desk.ok("rm", &[]);
        let assert_boots = |flags: &[&str], reason: &str| {
            let started = home.run(&[&["new", "--from", "saved"], flags].concat());
            assert!(
                started.stderr.contains("started from the files of saved")
                    && started.stderr.contains(reason),
                "{started:?}"
            );
            assert_eq!(
                TestBox {
                    home: &home,
                    id: started.ok()
                }
                .shell("cat proof"),
                "kept"
            );
        };
        assert_boots(&["--memory", "1g"], "another spec");
        shell(&format!(
            "truncate -s 100 {}/checkpoints/*/state",
            home.path.display()
        ));
        assert_boots(&[], "QEMU");
        home.run(&["new", "--from", "saved", "--runtime", "local"])
            .refused(1, &["runs only as one"]);
    });
}

pub fn root_has_the_machine_and_nothing_beyond(home: &Home) {
    let desk = home.start_online(&["--allow-domain", "site.test"]);
    desk.as_root(r#"python3 -c "import ctypes; assert ctypes.CDLL(None).mount(b'own', b'/mnt', b'tmpfs', 0, None) == 0""#).ok();
    // In a container, this mark would let a connection past the domain list.
    for address in [
        HOST,
        PRIVATE[0],
        "10.0.3.2",
        "10.0.2.2",
        deskbox_tests::world::PUBLIC,
    ] {
        let script = format!(
            "import socket; s = socket.socket(); s.setsockopt(1, socket.SO_MARK, 1); s.connect(('{address}', 80)); s.send(b'GET / HTTP/1.0\\r\\n\\r\\n'); print(s.recv(99))"
        );
        let outcome = desk.run("exec", &["--root", "--", "python3", "-c", &script]);
        assert!(
            outcome.text() == "b''" || outcome.stderr.contains("Connection"),
            "{address}: {outcome:?}"
        );
    }
    desk.as_root("head -c 1200k /dev/zero | tr '\\0' x > /dev/console")
        .ok();
    assert_eq!(
        shell(&format!(
            "find {} -name console.log -size +1100k",
            home.path.display()
        )),
        ""
    );

    let qemu = shell(&format!("pgrep -P $(pgrep -P {})", desk.init_pid()));
    let status = shell(&format!(
        "grep -E '^(Uid|CapEff|NoNewPrivs|Seccomp):' /proc/{qemu}/status | cut -f2 | xargs"
    ));
    assert_eq!(
        status,
        format!("{} 0000000000000000 1 2", 0x7000_0000 + 1000)
    );
    assert_eq!(
        shell(&format!(
            "ls /proc/{qemu}/root/etc; ls /proc/{qemu}/root/{{home,root,var,run}} 2>/dev/null || true"
        )),
        "ld.so.cache"
    );
}
