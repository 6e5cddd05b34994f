//! Outside clients, through a ticket.

use std::process::Command;

use deskbox_tests::{Home, Outcome, Page, eventually, fixture, peer_packages};
use serde_json::json;

use crate::{
    pages::assert_has,
    site_data::{KEPT, SIGN_IN},
};

pub fn status_of(url: &str, flags: &[&str]) -> String {
    Outcome::of(
        Command::new("curl")
            .args([
                "-s",
                "--noproxy",
                "*",
                "-o",
                "/dev/null",
                "-w",
                "%{http_code}",
                url,
            ])
            .args(flags),
        b"",
    )
    .ok()
}

/// It shares the box's logins too.
pub fn assert_playwright_drives(home: &Home) {
    let (desk, login) = (home.start(&[]), home.scratch("login.json"));
    let page = Page::open(&desk, "form.html");
    desk.ok("cookies set", &["id=secret"]);
    desk.ok("eval", &[SIGN_IN]);
    desk.ok("login save", &[&login, "localhost:8000", "--indexed-db"]);
    let mut playwright = Command::new("node");
    playwright
        .arg(fixture("playwright.js"))
        .arg(peer_packages())
        .args([&desk.ok("cdp", &[]), &login, KEPT])
        .env("NO_PROXY", "*");
    let kept = json!(["id=secret", "é1", null, 5, 7]);
    assert_eq!(Outcome::of(&mut playwright, b"").json(), kept);
    page.expect("[field('name'), clicks]", json!(["Playwright", ["save"]]));

    // The browser is ours again once the client has left.
    assert_has(
        &desk.ok("click", &["Export", "--settle-timeout", "20s"]),
        &["downloaded \"/home/user/Downloads/résumé.csv\""],
    );
    desk.ok("context new", &["fresh"]);
    desk.ok("login load", &[&login, "--context", "fresh"]);
    desk.ok(
        "open",
        &["localhost:8000/framed.html", "--context", "fresh"],
    );
    assert_eq!(desk.run("eval", &[KEPT]).json(), kept);
}

#[test]
fn agent_browser_drives_a_box() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let (address, folder) = (desk.ok("cdp", &["--ws"]), home.scratch(""));
    let run = |arguments: &[&str]| {
        let mut command = Command::new(peer_packages().join(".bin/agent-browser"));
        command.args(["--cdp", &address]).args(arguments).envs([
            ("HOME", &*folder),
            ("XDG_RUNTIME_DIR", &folder),
            ("NO_PROXY", "*"),
            ("AGENT_BROWSER_IDLE_TIMEOUT_MS", "20000"),
        ]);
        Outcome::of(&mut command, b"").ok()
    };
    assert_has(&run(&["snapshot"]), &["button \"Save\""]);
    run(&["fill", "[name=name]", "Outside"]);
    run(&["click", "#save"]);
    desk.ok("click", &["Card"]);
    page.expect(
        "[field('name'), clicks]",
        json!(["Outside", ["save", "card"]]),
    );
    run(&["close"]);
}

#[test]
fn a_ticket_admits_to_one_browser_until_it_expires() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&[]);
    let (url, origin) = (desk.ok("cdp", &[]), format!("http://{}", server.address));
    let version = format!("{url}/json/version");
    assert!(url.starts_with(&origin));
    assert_eq!(status_of(&version, &[]), "200");
    assert_eq!(
        status_of(&version, &["-H", "Origin: http://evil.test"]),
        "403"
    );
    assert_eq!(status_of(&format!("{url}0/json/version"), &[]), "401");
    let bearer = format!("Authorization: Bearer {}", url.rsplit('/').next().unwrap());
    assert_eq!(
        status_of(&format!("{origin}/v1/boxes"), &["-H", &bearer]),
        "401"
    );
    assert_ne!(
        status_of(&format!("{url}/../../v1/boxes"), &["--path-as-is"]),
        "200"
    );

    // A connection ends with its ticket.
    let brief = desk.json("cdp", &["--ttl", "4s"]);
    let client = "const { ws } = require(process.argv[1] + '/playwright-core/lib/utilsBundle');
        const socket = new ws(process.argv[2]);
        socket.on('open', () => socket.send(JSON.stringify({ id: 1, method: 'Page.close', sessionId: 'another' })));
        socket.on('message', (answer) => console.log(JSON.parse(answer).error?.code ?? String(answer)));
        socket.on('close', (code, reason) => console.log(code, String(reason)));
        socket.on('error', (error) => console.log(error.message));";
    let connect = || {
        Outcome::of(
            Command::new("node")
                .args(["-e", client])
                .arg(peer_packages())
                .arg(brief["websocket_url"].as_str().unwrap()),
            b"",
        )
        .ok()
    };
    assert_eq!(connect(), "-32001\n1008 the ticket has expired");
    assert_has(&connect(), &["401"]);
    eventually("401", || {
        status_of(
            &format!("{}/json/version", brief["url"].as_str().unwrap()),
            &[],
        )
    });
    desk.ok("rm", &[]);
    assert_eq!(status_of(&version, &[]), "404");
}
