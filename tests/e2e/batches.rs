use std::process::Stdio;

use deskbox_tests::{Home, Outcome, Page, Picture, TestBox};
use serde_json::{Value, json};

fn act(desk: &TestBox, flags: &[&str], steps: &Value) -> Outcome {
    desk.feed(
        "act",
        &[&["-"], flags].concat(),
        steps.to_string().as_bytes(),
    )
}

#[test]
fn a_batch_works_through_dialogs_and_returns_one_observation() {
    let home = Home::default();
    let desk = home.start(&[]);
    let steps = json!([{"launch": "editor"}, {"type": "Жук"}, {"key": "ctrl+s"}, {"type": {"text": "note.txt\n"}}, {"wait": {"still": "50ms"}}]);
    let (file, shot) = (home.scratch("steps.json"), home.scratch("end.png"));
    std::fs::write(
        &file,
        format!("\u{feff}{steps:#}\n\n").replace('\n', "\r\n"),
    )
    .unwrap();
    let response = desk.json("act", &[&file, "--screenshot", &shot]);
    assert_eq!(desk.shell("cat note.txt"), "Жук");
    assert_eq!(
        response["steps"][2]["result"]["report"]["opened"][0]["title"],
        "Save As"
    );
    let opened = response["observation"]["report"]["opened"]
        .as_array()
        .unwrap();
    assert!(
        opened.len() == 1 && opened[0]["title"].as_str().unwrap().contains("note.txt"),
        "{opened:?}"
    );
    assert!(Picture::decode(&std::fs::read(shot).unwrap()) == desk.picture(&[]));

    let events = desk.ok("events", &["--json"]);
    let events: Vec<Value> = events
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert_eq!(
        (events.len(), &events[1]["step"]["type"]["text"]),
        (5, &json!("Жук"))
    );
    assert_eq!(events[2]["outcome"], response["steps"][2]);
}

#[test]
fn a_batch_is_checked_whole_and_stops_at_a_failure() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let refuse = |step: Value, words: &[&str]| {
        act(&desk, &[], &json!([{"type": "x"}, step])).refused(1, &[words, &["step 2"]].concat())
    };
    refuse(json!({"key": ["a", "Entr"]}), &["did you mean `Enter`?"]);
    refuse(json!({"click": "1280,5"}), &["outside the 1280x800 screen"]);
    refuse(json!({"clik": "1,1"}), &["did you mean `click`?"]);
    refuse(json!({"click": "1,1", "type": "a"}), &["not both"]);
    refuse(
        json!({"click": {"target": "1,1", "screen": 3}}),
        &["takes its screen"],
    );
    refuse(json!({"wallpaper": "AAAA"}), &["not a usable PNG"]);
    refuse(json!({}), &["names no action"]);
    assert_eq!(page.ask("received"), json!([]));

    let steps = json!([{"type": "a"}, {"change_window": {"window": 999, "change": "focus"}}, {"type": "b"}]);
    let stopped = act(&desk, &[], &steps);
    stopped.refused(1, &["step 2: there is no window 999"]);
    assert!(stopped.text().contains("3. skipped"));
    assert_eq!(act(&desk, &["--keep-going"], &steps).status, 1);
    assert_eq!(page.ask("field.value"), "aab");
}

#[test]
fn a_batch_holds_the_screen_and_ends_its_holds() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    std::thread::scope(|scope| {
        scope.spawn(|| act(&desk, &["--no-wait"], &json!([{"hold": "shift"}, {"key": "a"}, {"wait": {"duration": "1s"}}, {"key": "b"}])).ok());
        page.expect("field.value.startsWith('A')", true);
        desk.ok("type", &["c"]);
    });
    page.expect("field.value", "ABc");
}

#[test]
fn a_retry_with_the_same_request_id_types_one_copy() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let text = "0123456789".repeat(20);
    let arguments = [&text, "--delay", "10ms", "--request-id", "first"];
    let mut cut_off = desk
        .command("type", &arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    page.expect("field.value.length > 0", true);
    home.kill_server();
    cut_off.wait().unwrap();
    let report = desk.ok("type", &arguments);
    assert_eq!(desk.ok("type", &arguments), report);
    assert_eq!(page.ask("field.value"), text);

    desk.run("type", &["other", "--request-id", "first"])
        .refused(1, &["used for another request"]);
    desk.as_root("kill -9 $PPID");
    desk.picture(&[]);
    desk.run("type", &arguments)
        .refused(1, &["has already been made"]);
    let append = || {
        desk.run(
            "exec",
            &["--request-id", "second", "--", "sh", "-c", "echo x >> runs"],
        )
    };
    append().ok();
    append().refused(125, &["has already been made"]);
    assert_eq!(
        (desk.shell("cat runs"), page.ask("field.value")),
        ("x".to_owned(), json!(text))
    );
}

#[test]
fn events_can_be_followed() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.ok("move", &["1,1"]);
    let mut events =
        deskbox_tests::JsonLines::spawn(desk.command("events", &["--follow", "--json"]));
    let first = events.receive();
    desk.run("window close", &["5"]);
    let second = events.receive();
    assert_eq!(
        [
            &first["step"]["move"]["target"],
            &second["outcome"]["error"]["code"]
        ],
        ["1,1", "not_found"]
    );
    assert_eq!(
        second["sequence"].as_u64().unwrap(),
        first["sequence"].as_u64().unwrap() + 1
    );
}
