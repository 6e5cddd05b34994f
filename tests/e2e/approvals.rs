//! Calls that need a person's consent.

use std::{io::Write, process::Stdio};

use deskbox_tests::{Home, Page, Viewer, eventually};
use serde_json::json;

use crate::{
    pages::assert_has,
    takeover::{custody, next_post, webhook},
};

#[test]
pub fn denial_timeout_and_nobody_to_ask_all_refuse() {
    let home = Home::default();
    let desk = home.start(&[
        "--approve",
        "input",
        "--approval-timeout",
        "4s",
        "--url",
        "about:blank",
    ]);
    desk.run("type", &["a"])
        .refused(1, &["`type` needs a person's approval", "nobody to ask"]);
    desk.picture(&[]);

    let log = home.scratch("approve.log");
    let mut approver = desk
        .command("approve", &[])
        .stdin(Stdio::piped())
        .stderr(std::fs::File::create(&log).unwrap())
        .spawn()
        .unwrap();
    let (mut answers, said) = (approver.stdin.take().unwrap(), || {
        std::fs::read_to_string(&log).unwrap()
    });
    eventually(true, || said().contains("waiting"));
    answers.write_all(b"y\nno\nYes\r\n").unwrap();
    let page = Page::open(&desk, "input.html");
    desk.ok("exec", &["--", "true"]);
    desk.run("type", &["denied"])
        .refused(1, &["they denied it"]);
    desk.ok("fill", &["css:#field", "hunter2"]);
    desk.run("key", &["Backspace"])
        .refused(1, &["none came within 4s"]);
    page.expect("field.value", "hunter2");
    assert_has(
        &said(),
        &[
            "fill target=\"css:#field\" value=\"•••• (7 characters)\"",
            "allowed",
            "denied",
        ],
    );
    assert!(!said().contains("hunter2"));
    drop(answers);
    approver.wait().unwrap();
}

#[test]
fn a_program_cannot_approve_itself() {
    let (home, (address, posts)) = (Home::default(), webhook());
    let server = home.listen(&["--webhook", &address]);
    let desk = home.start(&["--approve", "all", "--setup", "touch /tmp/set-up"]);
    let token = home.run(&["token", "new", "program"]).ok();
    let program = |arguments: &[&str]| home.run_at(&server.address, &token, arguments);
    for verb in ["takeover", "view"] {
        program(&[verb, &desk.id]).refused(1, &["only an admin's token"]);
    }
    assert_eq!(
        program(&["inspect", &desk.id, "--json"]).json()["view_url"],
        ""
    );

    std::thread::scope(|scope| {
        let running = scope.spawn(|| program(&["exec", &desk.id, "--", "ls", "/tmp/set-up"]));
        let post = next_post(&posts);
        assert_eq!(
            [
                &post["approval"]["operation"],
                &post["approval"]["arguments"]
            ],
            ["exec", "ls /tmp/set-up"]
        );
        program(&[
            "approve",
            &desk.id,
            "--allow",
            post["approval"]["id"].as_str().unwrap(),
        ])
        .refused(1, &["is not an admin's"]);
        let mut person = Viewer::open(post["url"].as_str().unwrap());
        person.send(&json!({"allow": true}));
        assert_eq!(running.join().unwrap().ok(), "/tmp/set-up");

        // That link was for that one call.
        let looking = scope.spawn(|| program(&["screenshot", &desk.id, "-"]));
        let post = next_post(&posts);
        person.send(&json!({"allow": true}));
        person.input(json!({"text": "a"}));
        assert_eq!(person.ending().0, 4403);
        desk.ok(
            "approve",
            &["--deny", post["approval"]["id"].as_str().unwrap()],
        );
        looking
            .join()
            .unwrap()
            .refused(1, &["`screenshot` needs", "denied"]);
    });
    assert_eq!(custody(&desk)["approvals"], json!([]));
}

#[test]
fn each_command_of_a_models_shell_is_asked_about() {
    let (home, (address, posts)) = (Home::default(), webhook());
    let _server = home.listen(&["--webhook", &address]);
    let desk = home.start(&["--approve", "commands"]);
    for (command, verdict, status) in [("cd /tmp", "--allow", 0), ("touch ran", "--deny", 1)] {
        let call =
            json!({"type": "tool_use", "id": "1", "name": "bash", "input": {"command": command}})
                .to_string();
        std::thread::scope(|scope| {
            let calling = scope.spawn(|| desk.feed("tool call", &["-"], call.as_bytes()));
            let approval = next_post(&posts)["approval"].take();
            assert_eq!(approval["arguments"], format!("bash -c '{command}'"));
            desk.ok("approve", &[verdict, approval["id"].as_str().unwrap()]);
            assert_eq!(calling.join().unwrap().status, status);
        });
    }
    desk.run("file ls", &["/tmp/ran"])
        .refused(1, &["No such file"]);
    desk.ok("click", &["300,300"]);
}
