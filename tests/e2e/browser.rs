use deskbox_tests::{Home, Page, by_display, eventually};
use serde_json::json;

#[test]
fn open_returns_a_loaded_page_or_the_reason() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let open = |url: &str| desk.json("open", &[url])["page"].take();
    let redirected =
        open("data:text/html,<script>location = 'http://localhost:8000/input.html?moved'</script>");
    assert_eq!(
        [
            &redirected["url"],
            &redirected["title"],
            &redirected["loaded"]
        ],
        [
            &json!("http://localhost:8000/input.html?moved"),
            &json!("Input"),
            &json!(true)
        ]
    );
    assert_eq!(open("localhost:8000/input.html?moved#part")["loaded"], true);
    page.expect("location.hash", "#part");

    assert_eq!(open("localhost:8000/slow.html?300")["title"], "Loaded");
    assert_eq!(desk.picture(&[]).pixel(640, 400), 0x12_3456);
    let slow = desk.json(
        "open",
        &["localhost:8000/slow.html?9000", "--timeout", "1s"],
    );
    assert_eq!(
        [&slow["page"]["loaded"], &slow["page"]["note"]],
        [&json!(false), &json!("it is still loading")]
    );

    desk.run("open", &["localhost:8001"])
        .refused(1, &["ERR_CONNECTION_REFUSED"]);
    desk.run("open", &["two words"])
        .refused(1, &["is not an address"]);
    assert!(
        !desk
            .ok(
                "open",
                &["data:text/html,<script>document.title='\\u009b2J'</script>"]
            )
            .contains('\u{9b}')
    );
}

#[test]
fn open_uses_the_tab_in_front() {
    let home = Home::default();
    let desk = home.start(&[]);
    let title = || {
        desk.shell(by_display("xprop -id $(xprop -root _NET_ACTIVE_WINDOW | cut -d'#' -f2) _NET_WM_NAME | cut -d'\"' -f2", "swaymsg -t get_tree | jq -r '.. | objects | select(.focused) | .name'"))
    };
    desk.ok("open", &["data:text/html,<title>one</title>"]);
    desk.ok("open", &["data:text/html,<title>two</title>", "--new-tab"]);
    desk.ok("key", &["ctrl+1"]);
    eventually("one - Chromium", title);
    desk.ok("open", &["data:text/html,<title>three</title>"]);
    eventually("three - Chromium", title);
    desk.ok("key", &["ctrl+2"]);
    eventually("two - Chromium", title);
}

#[test]
fn the_panel_starts_the_same_browser_that_open_drives() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.ok("click", &["24,778"]);
    eventually(true, || !desk.windows().is_empty());
    let browser = desk.shell("pgrep -ox chromium");
    let page = Page::open(&desk, "input.html");
    desk.shell("xdg-open 'http://localhost:8000/input.html?second'");
    page.expect("location.search", "?second");
    assert_eq!(desk.shell("pgrep -ox chromium"), browser);
}

#[test]
fn open_says_why_a_page_has_not_loaded_and_gets_past_a_stuck_tab() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "input.html");
    let open = |url: &str| desk.run("open", &[url, "--timeout", "10s", "--no-wait"]);
    let assert_recovers = || {
        let said = open("localhost:8000/input.html").ok();
        assert!(said.starts_with("\"Input\" at "), "{said}");
    };
    assert!(
        open("data:application/zip,PK")
            .ok()
            .contains("it is a download")
    );
    open("data:text/html,<script>location = 'http://localhost:8001'</script>")
        .refused(1, &["went on to", "localhost:8001"]);
    assert!(
        open("data:text/html,<script>alert('Mind')</script>")
            .ok()
            .contains("it shows a dialog: \"Mind\"")
    );
    assert_recovers();
    open("data:text/html,<body onload='setTimeout(() => { for (;;); })'>").ok();
    assert_recovers();
    desk.shell("pkill -9 -f -- '[-]-type=renderer'");
    assert_recovers();
    desk.ok("key", &["ctrl+shift+w", "--no-wait"]);
    eventually(0, || desk.windows().len());
    assert_recovers();
}

#[test]
fn open_waits_for_its_own_page_when_the_last_one_moves_meanwhile() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "input.html");
    for _ in 0..deskbox_tests::repetitions(5, 50) {
        desk.ok("open", &["localhost:8000/input.html", "--no-wait"]);
        desk.ok(
            "eval",
            &["setInterval(() => history.replaceState(0, '', '#' + Math.random()),  20)"],
        );
        let page = &desk.json("open", &["localhost:8000/slow.html?200", "--no-wait"])["page"];
        assert_eq!(
            [&page["title"], &page["loaded"]],
            [&serde_json::json!("Loaded"), &true.into()]
        );
    }
}

#[test]
fn ten_heavy_tabs_all_live() {
    let home = Home::default();
    let desk = home.start(&["--size", "1920x1080"]);
    let heavy = "data:text/html,<body style='margin:0;height:20000px;background:linear-gradient(blue,blue)'>\
        <script>ballast = new Uint8Array(50e6).fill(1)</script>";
    for _ in 0..10 {
        desk.ok("open", &[heavy, "--new-tab"]);
    }
    for _ in 0..9 {
        desk.ok("key", &["ctrl+PageUp"]);
        eventually(0x00_00ff, || {
            desk.picture(&["--region", "900,600,1x1"]).pixel(0, 0)
        });
    }
}

#[test]
fn the_browser_makes_no_requests_of_its_own() {
    deskbox_tests::in_a_made_up_world(|world| {
        let home = Home::default();
        let desk = home.start_online(&[]);
        assert_eq!(
            desk.json("open", &["http://site.test"])["page"]["title"],
            "hello"
        );
        desk.ok(
            "wait",
            &[
                "--still",
                &format!("{}s", deskbox_tests::repetitions(5, 90)),
            ],
        );
        let mut names = world.lookups.lock().unwrap().clone();
        names.dedup();
        assert_eq!(names, ["site.test"]);
        // This comes last, because an error page reloads by itself.
        desk.run(
            "open",
            &[
                "--new-tab",
                &format!("http://{}", deskbox_tests::world::HOST),
            ],
        )
        .refused(1, &["ERR_CONNECTION_REFUSED"]);
    });
}
