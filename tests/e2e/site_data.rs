//! Cookies, contexts and logins.

use std::{fs, os::unix::fs::PermissionsExt};

use deskbox_tests::{Home, Page, TestBox};
use serde_json::{Value, json};

pub const SIGN_IN: &str = "localStorage.token = 'é1'; sessionStorage.step = '2';
    const opening = indexedDB.open('app'); opening.onupgradeneeded = () => opening.result.createObjectStore('keys').put({at: new Date(5), raw: Uint8Array.of(7)}, 'k');
    await new Promise((done) => { opening.onsuccess = done }); opening.result.close()";
pub const KEPT: &str = "(async () => { const opening = indexedDB.open('app'); await new Promise((done) => { opening.onsuccess = done });
    const reading = opening.result.transaction('keys').objectStore('keys').get('k'); await new Promise((done) => { reading.onsuccess = done });
    return [document.cookie, localStorage.token, sessionStorage.step ?? null, reading.result.at.getTime(), reading.result.raw[0]] })()";

fn cookies(desk: &TestBox, flags: &[&str]) -> Vec<String> {
    let pair = |cookie: &Value| {
        format!(
            "{}={}",
            cookie["name"].as_str().unwrap(),
            cookie["value"].as_str().unwrap()
        )
    };
    desk.json("cookies get", flags)["cookies"]
        .as_array()
        .unwrap()
        .iter()
        .map(pair)
        .collect()
}

#[test]
fn cookies_are_set_listed_and_cleared_in_each_context() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.run("cookies set", &["a=1"])
        .refused(1, &["no site is open"]);
    let page = Page::open(&desk, "form.html");
    desk.ok("cookies set", &["a=1=2"]);
    desk.ok("cookies set", &["hidden=3", "--http-only", "--ttl", "1h"]);
    desk.feed(
        "cookies set",
        &["--curl", "-"],
        b"curl 'https://other.test/x' \\\r\n -b '__Host-id=4; b=5'\r\n",
    )
    .ok();
    page.expect("document.cookie", "a=1=2");
    assert_eq!(
        cookies(&desk, &["--url", "other.test"]),
        ["__Host-id=4", "b=5"]
    );
    desk.run(
        "cookies set",
        &["c=6", "--same-site", "none", "--url", "http://plain.test"],
    )
    .refused(1, &["did not keep"]);
    desk.ok("cookies clear", &["--url", "other.test"]);
    assert_eq!(cookies(&desk, &[]), ["a=1=2", "hidden=3"]);

    desk.ok("context new", &["guest"]);
    desk.ok("open", &["localhost:8000/form.html", "--context", "guest"]);
    assert_eq!(
        desk.ok("eval", &["document.cookie = 'g=7'; document.cookie"]),
        "\"g=7\""
    );
    desk.ok("click", &["Save"]);
    assert_eq!(desk.run("eval", &["clicks"]).json(), json!(["save"]));
    desk.ok("click", &["Card", "--tab", "t1"]);
    assert_eq!(desk.run("eval", &["clicks"]).json(), json!(["card"]));
    assert_eq!(
        (
            cookies(&desk, &["--context", "guest"]),
            cookies(&desk, &[]).len()
        ),
        (vec!["g=7".to_owned()], 2)
    );
    desk.ok("tab switch", &["t2"]);
    desk.ok("cookies clear", &[]);
    assert_eq!(
        (
            cookies(&desk, &[]).len(),
            cookies(&desk, &["--context", "default"]).len()
        ),
        (0, 2)
    );
    for _ in 0..6 {
        assert_eq!(
            desk.json(
                "open",
                &[
                    "localhost:8000/slow.html?0",
                    "--new-tab",
                    "--context",
                    "guest"
                ]
            )["page"]["loaded"],
            true
        );
    }
    desk.ok("context rm", &["guest"]);
    assert_eq!(desk.ok("context ls", &[]), "");
    deskbox_tests::eventually(1, || desk.windows().len());
}

#[test]
pub fn a_login_moves_between_boxes_by_file_and_by_name() {
    let home = Home::default();
    let (first, file) = (home.start(&[]), home.scratch("login.json"));
    Page::open(&first, "form.html");
    first.ok("cookies set", &["id=secret"]);
    first.ok("cookies set", &["foreign=1", "--url", "other.test"]);
    first.ok("eval", &[SIGN_IN]);
    fs::write(&file, "").unwrap();
    for login in [&file, "Work"] {
        let said = first.ok(
            "login save",
            &[login, "localhost:8000", "--session-storage", "--indexed-db"],
        );
        assert_eq!(
            said,
            "1 cookies and 3 stored entries for http://localhost:8000"
        );
    }
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o600
    );
    first
        .run("login save", &["work", "nowhere.test"])
        .refused(1, &["keeps nothing"]);
    assert!(!first.ok("key", &["shift"]).contains("tab"));
    first.ok("rm", &[]);
    home.run(&["shutdown"]).ok();

    let listed = home.run(&["login", "ls", "--json"]).ok();
    fs::write(
        &file,
        fs::read_to_string(&file)
            .unwrap()
            .replace(r#""domain":"localhost""#, r#""domain":"LocalHost""#),
    )
    .unwrap();
    assert!(listed.contains("\"work\"") && !listed.contains("secret"));
    fs::write(
        &file,
        format!("\u{feff}{}\r\n", fs::read_to_string(&file).unwrap()),
    )
    .unwrap();
    for login in [&file, "work"] {
        let second = home.start(&[]);
        assert!(
            second
                .ok("login load", &[login])
                .starts_with("1 cookies and 3")
        );
        Page::open(&second, "form.html").expect(KEPT, json!(["id=secret", "é1", "2", 5, 7]));
        assert_eq!(cookies(&second, &[]).len(), 1);
        fs::write(home.scratch("bad.json"), r#"{"cookies": [{"name": "a"}]}"#).unwrap();
        second
            .run("login load", &[&home.scratch("bad.json")])
            .refused(1, &["not a storage state"]);
        second.ok("rm", &[]);
    }
    home.run(&["login", "rm", "work"]).ok();
    home.run(&["login", "rm", "work"]).refused(1, &["no login"]);
    assert!(!home.has_stored(r#""value":"secret""#));
}
