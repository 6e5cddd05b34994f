//! Secrets: where they go, and where they do not show.

use deskbox_tests::{Home, Outcome, Page, TestBox, by_display};
use serde_json::json;

use crate::pages::assert_has;

const VALUE: &str = "Tr0ub4dor&\"3\" é東";

fn set(home: &Home, arguments: &[&str], value: &str) -> Outcome {
    Outcome::of(
        &mut home.command(&[&["secret", "set"], arguments].concat()),
        value.as_bytes(),
    )
}

/// A page's value, in a form that is not masked.
#[track_caller]
fn assert_holds(page: &Page, expression: &str, expected: &str) {
    page.expect(
        &format!("[...{expression}]"),
        json!(expected.chars().collect::<Vec<_>>()),
    );
}

#[test]
pub fn a_secret_reaches_its_field_and_no_result() {
    let home = Home::default();
    set(&home, &["Pass"], &format!("\u{feff}{VALUE}\r\n")).ok();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let mut said = desk.ok("fill", &["Name", "--secret", "pass"]);
    desk.ok("focus", &["Notes"]);
    said += &desk.ok("type", &["--secret", "PASS"]);
    said += &desk
        .feed(
            "act",
            &["-"],
            br#"[{"fill": {"target": "Password", "secret": "pass"}}]"#,
        )
        .ok();
    for name in ["name", "notes", "secret"] {
        assert_holds(&page, &format!("field('{name}')"), VALUE);
    }
    let too_long = desk.run("fill", &["Code", "--secret", "pass"]);
    assert_eq!(too_long.status, 1);
    desk.ok("fill", &["Code", ""]);
    said += &too_long.stderr;

    // It stays masked for as long as the box lasts.
    home.run(&["secret", "rm", "pass"]).ok();
    home.kill_server();
    desk.ok("eval", &["console.log(field('name')); fetch('/?' + new URLSearchParams({ p: field('name') })); document.title = field('name')"]);
    for (verb, arguments) in [
        ("snapshot", &[][..]),
        ("snapshot", &["--json"]),
        ("eval", &["field('name')"]),
        ("console", &[]),
        ("requests", &[]),
        ("tab ls", &[]),
        ("events", &["--json"]),
        ("exec", &["--", "cat", "/tmp/server.log"]),
    ] {
        let result = desk.ok(verb, arguments);
        assert!(result.contains("[secret:pass]"), "{verb}: {result}");
        said += &result;
    }
    said += &desk.run("eval", &["throw new Error(field('name'))"]).stderr;
    assert!(!said.contains("Tr0u"), "{said}");
    assert!(!home.has_stored("Tr0u"));
    desk.run("type", &["--secret", "pass"])
        .refused(1, &["there is no secret \"pass\""]);
}

fn type_in(desk: &TestBox, field: &str, secret: &str) -> Outcome {
    desk.ok("click", &[field]);
    desk.run("type", &["--secret", secret])
}

#[test]
fn a_bound_secret_goes_only_to_its_origin_or_its_app() {
    let home = Home::default();
    set(
        &home,
        &["site", "--origin", "http://localhost:8000/login"],
        "for-the-site",
    )
    .ok();
    set(&home, &["editor", "--app", "Mousepad"], "an earlier value").ok();
    set(&home, &["editor"], "for-the-editor").ok();
    assert_has(
        &home.run(&["secret", "ls"]).ok(),
        &["http://localhost:8000", "mousepad"],
    );
    let desk = home.start(&[]);
    let page = Page::open(&desk, "nested.html");
    let foreign = [
        "is only for http://localhost:8000",
        "a page of \"http://127.0.0.1:8000\"",
    ];
    desk.run("fill", &["Foreign field", "--secret", "site"])
        .refused(1, &foreign);
    type_in(&desk, "Foreign field", "site").refused(1, &foreign);
    type_in(&desk, "Near field", "editor").refused(1, &["is only for mousepad"]);
    desk.ok("key", &["ctrl+l"]);
    desk.run("type", &["--secret", "site"])
        .refused(1, &["the app", "hromium"]);
    desk.ok("key", &["Escape", "Escape"]);
    type_in(&desk, "Near field", "site").ok();
    assert_holds(
        &page,
        "frames[0].document.querySelector('input').value",
        "for-the-site",
    );
    assert_eq!(
        desk.json("find", &["Foreign field"])["elements"][0]["value"],
        ""
    );

    desk.launch(&["mousepad", "/tmp/note"]);
    desk.run("type", &["--secret", "site"]).refused(
        1,
        &[by_display("the app \"Mousepad\"", "the app \"mousepad\"")],
    );
    desk.run("fill", &["role:textbox", "--secret", "site"])
        .refused(
            1,
            &[by_display("the app \"Mousepad\"", "the app \"mousepad\"")],
        );
    desk.ok("fill", &["role:textbox", "--secret", "editor"]);
    desk.ok("key", &["ctrl+End"]);
    desk.ok("type", &["--secret", "editor"]);
    desk.ok("key", &["ctrl+s"]);
    assert_eq!(
        desk.shell("tr a-z A-Z < /tmp/note"),
        "FOR-THE-EDITORFOR-THE-EDITOR"
    );
}

#[test]
fn secrets_are_refused_clearly() {
    let home = Home::default();
    let server = home.listen(&[]);
    set(&home, &["a"], "\n").refused(1, &["the value is empty"]);
    set(&home, &["a", "value"], "").refused(1, &["no argument"]);
    set(&home, &["a", "--origin", "ftp://x"], "v").refused(1, &["not an origin"]);
    set(&home, &["a"], &"v".repeat(5000)).refused(1, &["4096 bytes"]);
    set(&home, &["a"], &"v".repeat(4096)).ok();
    let desk = home.start(&[]);
    desk.ok("type", &["--secret", "a", "--no-wait"]);
    let token = home.run(&["token", "new", "one", "--box", &desk.id]).ok();
    home.run_at(
        &server.address,
        &token,
        &["type", &desk.id, "--secret", "a"],
    )
    .refused(1, &["cannot use a secret"]);
    desk.feed(
        "act",
        &["-"],
        br#"[{"type": {"secret": "a", "paste": true}}]"#,
    )
    .refused(1, &["cannot be pasted"]);
    drop(server);
    std::fs::write(home.path.join("key"), "another").unwrap();
    desk.run("type", &["--secret", "a"])
        .refused(1, &["another key"]);
}
