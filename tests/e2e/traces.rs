//! Traces, their exports, and replays.

use std::fs;

use deskbox_tests::{
    Daemon, Home, Outcome, Page, Picture, TestBox, Viewer, eventually, fixture, shell,
};
use serde_json::{Value, json};

use crate::pages::assert_has;

pub fn steps_of(desk: &TestBox) -> Vec<Value> {
    desk.ok("trace", &["--json"])
        .lines()
        .map(|line| line.parse().unwrap())
        .collect()
}

fn names_of(desk: &TestBox) -> String {
    steps_of(desk)
        .iter()
        .map(|step| step["name"].as_str().unwrap())
        .collect::<Vec<_>>()
        .join(" ")
}

fn listed(home: &Home) -> Vec<String> {
    let listed = home.run(&["trace", "ls", "--json"]).json();
    listed["traces"]
        .as_array()
        .unwrap()
        .iter()
        .map(|trace| trace["name"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
pub fn a_trace_has_all_that_happened_and_outlives_its_box() {
    let home = Home::default();
    let desk = home.start(&["--name", "work"]);
    let mut follower = Daemon::start(
        &mut desk.command("trace", &["--follow"]),
        &home.scratch("followed"),
    );
    let screen = desk.picture(&[]);
    desk.picture(&[]);
    desk.ok("click", &["300,200"]);
    desk.run("click", &["9000,0"]);
    desk.run("exec", &["--", "sh", "-c", "echo said; exit 3"]);
    home.run(&["cp", "/etc/hostname", "work:copy"]).ok();
    desk.ok("takeover", &[]);
    desk.ok("handback", &[]);
    desk.ok("pause", &[]);
    desk.ok("rm", &[]);
    eventually(true, || follower.has_ended());
    assert_eq!(follower.said().trim_end(), desk.ok("trace", &[]));

    home.kill_server();
    let by_name = TestBox {
        home: &home,
        id: "work".to_owned(),
    };
    assert_eq!(
        names_of(&by_name),
        "created ready screenshot screenshot click click exec upload takeover handback paused pause removed"
    );
    let steps = steps_of(&by_name);
    assert_eq!(
        [
            &steps[4]["arguments"]["target"],
            &steps[4]["result"]["pointer"]["x"]
        ],
        [&json!("300,200"), &json!(300)]
    );
    assert_eq!(
        [&steps[5]["error"]["code"], &steps[6]["result"]],
        [
            &json!("invalid_argument"),
            &json!({"exit_code": 3, "stdout": "said\n"})
        ]
    );
    assert!(steps[2..8].iter().all(|step| step["duration"].is_string()));
    assert_eq!(
        (&steps[2]["frames"], home.objects("traces/frames")),
        (&steps[3]["frames"], 1)
    );

    let exported: Value = desk
        .ok("trace", &["--export", "-"])
        .lines()
        .nth(3)
        .unwrap()
        .parse()
        .unwrap();
    let encoded = exported["images"][0]
        .as_str()
        .unwrap()
        .strip_prefix("data:image/png;base64,")
        .unwrap();
    assert!(
        Picture::decode(
            &Outcome::of(
                std::process::Command::new("base64").arg("-d"),
                encoded.as_bytes()
            )
            .stdout
        ) == screen
    );

    home.start(&["--no-trace", "--name", "quiet"]).picture(&[]);
    assert_eq!(listed(&home), ["work"]);
}

#[test]
pub fn no_secret_is_in_a_trace_or_its_exports() {
    let home = Home::default();
    let set = |name: &str, value: &str| {
        Outcome::of(
            &mut home.command(&["secret", "set", name]),
            value.as_bytes(),
        )
        .ok()
    };
    set("named", "hidden-1");
    let desk = home.start(&["--env", "KEY=hidden-2"]);
    let page = Page::open(&desk, "form.html");
    let password = page.point_of("secret");
    desk.ok(
        "exec",
        &["--env", "TOKEN=hidden-3", "--", "echo", "hidden-1"],
    );
    desk.ok("click", &[&password, "--no-wait"]);
    desk.ok("type", &["hidden-4", "--no-wait"]);
    desk.ok("key", &["§", "Home"]);
    desk.ok("fill", &["Password", "hidden-5"]);
    desk.run("fill", &["Pasword", "hidden-6", "--timeout", "10ms"]);
    desk.feed(
        "act",
        &["-"],
        br#"[{"click": "Name"}, {"type": "plain"}, {"type": "\thidden-7"}]"#,
    )
    .ok();
    let call = json!({"type": "tool_use", "id": "1", "name": "computer", "input": {"action": "type", "text": "hidden-8"}});
    desk.feed("tool call", &["-"], call.to_string().as_bytes())
        .ok();
    desk.ok("fill", &["Notes", "--secret", "named"]);
    desk.ok("eval", &["field('notes')"]);
    desk.ok("cookies set", &["id=hidden-9"]);
    desk.ok("cookies ls", &[]);
    desk.ok("clipboard set", &["hidden-10"]);
    desk.ok("clipboard get", &[]);
    desk.feed("exec", &["-i", "--", "wc"], b"hidden-11").ok();
    let mut person = Viewer::open(&desk.ok("takeover", &[]));
    person.input(json!({"text": "hidden-12"}));
    desk.ok("handback", &[]);
    desk.ok("exec", &["--", "echo", "not-yet-13"]);
    set("later", "not-yet-13");
    desk.ok("exec", &["--", "echo", "not-yet-14", "not-yet-15"]);
    set("changed", "not-yet-14");
    set("changed", "not-yet-15");
    home.run(&["secret", "rm", "changed"]).ok();

    for name in ["trace.jsonl", "trace.html"] {
        desk.ok("trace", &["--export", &home.scratch(name)]);
        let exported = fs::read_to_string(home.scratch(name)).unwrap();
        let leaks: Vec<_> = exported
            .lines()
            .filter(|line| {
                ["hidden-", "not-yet", "§"]
                    .iter()
                    .any(|word| line.contains(word))
            })
            .collect();
        assert!(leaks.is_empty(), "{leaks:#?}");
        assert_has(
            &exported,
            &["\"text\":\"plain\"", "[secret:named]", "[secret:later]"],
        );
    }
    assert!(home.has_stored("secret:named"));
    // The box's own record has its variables.
    assert!(!(1..10).any(|number| number != 2 && home.has_stored(&format!("hidden-{number}"))));
}

#[test]
fn a_native_password_is_masked_although_no_widget_was_asked_for() {
    let home = Home::default();
    let desk = crate::widgets::with_toolkits(&home);
    desk.launch(&["python3", "/tmp/gtk_form.py", "3"]);
    desk.ok("type", &["\thidden", "--no-wait"]);
    desk.launch(&["mousepad"]);
    desk.ok("type", &["plain"]);
    let trace = desk.ok("trace", &[]);
    assert!(
        trace.contains("type ********") && trace.contains("type plain"),
        "{trace}"
    );
}

#[test]
pub fn traces_expire_by_age_and_size_unless_pinned() {
    let home = Home::default();
    let trace_one = |name: &str, noise: &str| {
        let desk = home.start(&["--name", name]);
        desk.picture(&["--scale", noise]);
        desk.shell("head -c 15000 /dev/zero | tr '\\0' x");
        desk
    };
    for (name, scale) in [("pinned", "0.11"), ("old", "0.12"), ("new", "0.13")] {
        trace_one(name, scale).ok("rm", &[]);
    }
    home.run(&["trace", "pin", "pinned"]).ok();
    home.run(&["trace", "rm", "pinned"])
        .refused(1, &["is pinned"]);
    let restart_with = |settings: &str| {
        home.run(&["shutdown"]).ok();
        home.configure(&format!("[traces]\n{settings}"));
    };
    let one = home.run(&["trace", "ls", "--json"]).json()["traces"][0]["size_bytes"]
        .as_u64()
        .unwrap();
    restart_with(&format!("max_size = '{}'", one * 3 / 2));
    assert_eq!(
        (listed(&home), home.objects("traces/frames")),
        (vec!["new".to_owned(), "pinned".to_owned()], 2)
    );

    let living = trace_one("living", "0.14");
    living.shell("head -c 15000 /dev/zero | tr '\\0' x");
    eventually("gap", || names_of(&living));
    living
        .run("replay", &[])
        .refused(1, &["the start of the trace is gone"]);
    restart_with("max_age = '1ms'");
    assert_eq!(listed(&home), ["living", "pinned"]);
}

#[test]
pub fn a_replay_stops_at_the_first_difference() {
    let home = Home::default();
    let given = home.scratch("given");
    shell(&format!("mkdir {given}; echo old > {given}/news"));
    let desk = home.start(&[
        "--mount",
        &format!("{given}:/given:ro"),
        "--setup",
        "echo set up > proof",
    ]);
    home.run(&[
        "cp",
        fixture("").to_str().unwrap(),
        &format!("{}:/tmp/", desk.id),
    ])
    .ok();
    desk.ok("open", &["/tmp/fixtures/form.html"]);
    desk.ok("fill", &[&crate::pages::reference(&desk, "Name"), "Ada"]);
    desk.ok("eval", &["field('name')"]);
    desk.ok("window move", &[&desk.launch(&["mousepad"]), "40,30"]);
    desk.run("click", &["Nothing", "--timeout", "10ms"]);
    desk.feed("exec", &["-i", "--", "tee", "-a", "proof"], b"fed\n")
        .ok();
    for _ in 0..2 {
        desk.ok("type", &["once", "--request-id", "retried"]);
    }
    desk.ok("find", &["role:textbox"]);
    desk.shell("cat proof /given/news");
    desk.shell("touch last");
    desk.ok("rm", &[]);

    let same = desk.run("replay", &[]);
    assert!(
        same.ok().contains("touch last") && home.boxes().is_empty(),
        "{same:?}"
    );

    fs::write(format!("{given}/news"), "new\n").unwrap();
    let differing = desk.run("replay", &[]);
    differing.refused(1, &["is kept as the replay has left it"]);
    assert_has(
        &differing.text(),
        &[r#"the output was "set up\nfed\nold\n", and is now "set up\nfed\nnew\n""#],
    );
    let left = TestBox {
        home: &home,
        id: home.boxes()[0]["id"].as_str().unwrap().to_owned(),
    };
    assert_eq!(
        (
            left.ok("eval", &["field('name')"]),
            left.shell("ls last 2>/dev/null || true")
        ),
        ("\"Ada\"".to_owned(), String::new())
    );

    assert_has(&left.ok("find", &["role:textbox"]), &["= \"once\""]);
    left.ok("fill", &["Password", "hunter2", "--tab", "t1"]);
    assert_has(
        &left.run("replay", &[]).text(),
        &["it typed a password, which is not kept"],
    );
}

#[test]
fn a_replay_resets_to_checkpoints_of_its_own() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.shell("cat /proc/sys/kernel/random/uuid > drawn");
    desk.ok("checkpoint save", &["first"]);
    desk.shell("touch later");
    desk.ok("reset", &["first"]);
    desk.shell("ls later || true");
    let last_same = steps_of(&desk).len().to_string();
    desk.shell("cat drawn");
    desk.ok("rm", &[]);
    home.run(&["checkpoint", "rm", "first"]).ok();

    assert_has(&desk.run("replay", &[]).text(), &["differs exec"]);
    assert_has(&desk.ok("replay", &["--until", &last_same]), &["ls later"]);
}
