//! Tabs, and what they report: dialogs, downloads, logs, captures and crashes.

use std::fs;

use deskbox_tests::{Home, Page, Picture, eventually, shell};
use serde_json::json;

use crate::pages::assert_has;

#[test]
fn tabs_have_labels_and_histories() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.run("snapshot", &[])
        .refused(1, &["no window has the focus"]);
    desk.run("back", &[])
        .refused(1, &["the browser is not running"]);
    Page::open(&desk, "form.html");
    assert_has(
        &desk.ok("click", &["Next page"]),
        &["tab t1 went to \"http://localhost:8000/input.html\""],
    );
    assert_eq!(desk.json("back", &[])["page"]["title"], "Form");
    desk.ok("click", &["Save"]);
    assert_eq!(desk.json("forward", &[])["page"]["title"], "Input");
    desk.run("forward", &[]).refused(1, &["no later page"]);

    assert_has(
        &desk.ok(
            "open",
            &[
                "data:text/html,<title>one</title>",
                "--new-tab",
                "--label",
                "Docs",
            ],
        ),
        &["opened tab t2"],
    );
    desk.ok("tab switch", &["t1"]);
    assert_eq!(
        desk.json(
            "open",
            &[
                "data:text/html,<title>two</title><p>Behind",
                "--label",
                "docs"
            ]
        )["page"]["tab"],
        "t2"
    );
    desk.ok("key", &["ctrl+1"]);
    assert_eq!(desk.ok("read", &["--tab", "docs"]), "Behind");
    let tabs = desk.json("tab ls", &[])["tabs"].take();
    assert_eq!(
        json!([
            tabs[0]["active"],
            tabs[1]["active"],
            tabs[1]["label"],
            tabs[1]["title"]
        ]),
        json!([true, false, "docs", "two"])
    );
    assert_has(&desk.ok("tab close", &["docs"]), &["closed tab t2"]);
    desk.run("snapshot", &["--tab", "docs"])
        .refused(1, &["there is no tab \"docs\""]);
}

#[test]
fn a_dialog_is_reported_and_named_until_it_is_answered() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "form.html");
    for (verb, answer, outcome) in [
        ("click", "dialog accept", "Agreed"),
        ("invoke", "dialog dismiss", "Refused"),
    ] {
        let report = desk.json(verb, &["Ask"])["report"].take();
        assert_eq!(
            json!([
                report["settled"],
                report["notices"][0]["kind"],
                report["notices"][0]["subject"]
            ]),
            json!([true, "dialog", "Sure?"])
        );
        for (verb, arguments) in [
            ("snapshot", &[][..]),
            ("click", &["Save"]),
            ("eval", &["1"]),
        ] {
            desk.run(verb, arguments)
                .refused(1, &["shows a dialog: confirm \"Sure?\"", "dialog accept"]);
        }
        assert_has(&desk.ok(answer, &[]), &[outcome]);
    }
    desk.ok("eval", &["window.given = prompt('Who?')"]);
    desk.ok("dialog accept", &["Ada"]);
    assert_eq!(desk.ok("eval", &["given"]), "\"Ada\"");
    desk.run("dialog accept", &[])
        .refused(1, &["shows no dialog"]);

    desk.ok(
        "eval",
        &["onbeforeunload = (event) => event.preventDefault()"],
    );
    assert_has(
        &desk.ok("open", &["localhost:8000/input.html"]),
        &["asks whether it may be left"],
    );
    assert_has(&desk.ok("dialog accept", &[]), &["went to"]);
}

#[test]
fn a_late_popup_is_in_this_report_or_the_next() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "form.html");
    let first = desk.ok("click", &["Popup"]);
    eventually(2, || {
        desk.json("tab ls", &[])["tabs"].as_array().unwrap().len()
    });
    assert_eq!(
        (first + &desk.ok("key", &["shift"]))
            .matches("opened tab t2")
            .count(),
        1
    );
}

#[test]
fn files_go_in_and_come_out_whole() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    for name in ["Ada", "Grace"] {
        desk.ok("fill", &["Name", name]);
        assert_has(
            &desk.ok("click", &["Export", "--settle-timeout", "20s"]),
            &["downloaded \"/home/user/Downloads/résumé"],
        );
    }
    let downloads = desk.json("downloads", &["--wait", "10s"])["downloads"].take();
    for (download, name) in downloads.as_array().unwrap().iter().zip(["Ada", "Grace"]) {
        let copy = home.scratch(name);
        home.run(&[
            "cp",
            &format!("{}:{}", desk.id, download["path"].as_str().unwrap()),
            &copy,
        ])
        .ok();
        assert_eq!(
            fs::read_to_string(copy).unwrap(),
            format!("name,{name}\nsize,s\ngift,\n")
        );
    }

    let (from_host, from_box) = (
        home.scratch("my phöto.txt"),
        format!("{}:Downloads/résumé.csv", desk.id),
    );
    fs::write(&from_host, "from the host").unwrap();
    let held = |field: &str| {
        format!(
            "Promise.all([...{field}.files].map(async (file) => `${{file.name}}: ${{(await file.text()).slice(0, 8)}}`))"
        )
    };
    desk.ok("upload", &["Photo", &from_host]);
    page.expect(&held("order.photo"), json!(["my phöto.txt: from the"]));
    desk.ok("upload", &["Attach papers", &from_box, &from_host]);
    page.expect(
        &held("papers"),
        json!(["résumé.csv: name,Ada", "my phöto.txt: from the"]),
    );
    assert_eq!(desk.windows().len(), 1);
    desk.run("upload", &["Photo", &from_box, &from_host])
        .refused(1, &["takes one file"]);
    desk.run("upload", &["Photo", &format!("{}:/missing", desk.id)])
        .refused(1, &["cannot read /missing"]);
}

#[test]
fn a_page_is_captured_behind_others_in_tiles_and_in_print() {
    let home = Home::default();
    let desk = home.start(&[]);
    let bands: String = (0..12)
        .map(|band| format!("<div style='height:1000px;background:rgb({band},0,255)'></div>"))
        .collect();
    desk.ok(
        "open",
        &[&format!("data:text/html,<body style=margin:0>{bands}")],
    );
    desk.ok("open", &["data:text/html,<body bgcolor=red>", "--new-tab"]);
    assert_eq!(desk.picture(&["--tab", "t1"]).pixel(50, 50), 0x00_00ff);
    assert_eq!(
        desk.picture(&["--tab", "t1", "--full"]).pixel(50, 11_999),
        0x0b_00ff
    );
    let files = desk.ok(
        "screenshot",
        &[
            &home.scratch("page.png"),
            "--tab",
            "t1",
            "--full",
            "--tile-height",
            "500",
        ],
    );
    let colours: Vec<_> = files
        .lines()
        .map(|file| Picture::decode(&fs::read(file).unwrap()).pixel(50, 499))
        .collect();
    assert_eq!(
        colours,
        Vec::from_iter((0..24).map(|tile| (tile / 2) << 16 | 0xff))
    );
    assert_eq!(desk.picture(&[]).pixel(600, 400), 0xff_0000);

    let mut model = deskbox_tests::McpClient::spawn(home.command(&["mcp"]));
    let tiles = model.call(
        "screenshot",
        json!({"box": desk.id, "tab": "t1", "full": true}),
    );
    assert_eq!(
        tiles["content"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|block| block["type"] == "image")
            .count(),
        14
    );

    let pdf = fs::read(desk.ok("pdf", &[&home.scratch("page.pdf"), "--tab", "t1"])).unwrap();
    assert!(
        pdf.starts_with(b"%PDF")
            && String::from_utf8_lossy(&pdf)
                .matches("/Type /Page\n")
                .count()
                > 10
    );
}

#[test]
fn scripts_run_and_the_logs_are_kept() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "form.html");
    for (script, value) in [
        ("document.title", json!("Form")),
        ("const a = await Promise.resolve(2); a * 3", json!(6)),
        ("const a = 1; a", json!(1)),
        ("({b: [1, null]})", json!({"b": [1, null]})),
        (
            "fetch('/slow/1').then((answer) => answer.text())",
            json!("done"),
        ),
        ("undefined", json!(null)),
        ("'\\u009b\\ud83d'", json!("\u{9b}\u{fffd}")),
        (
            "c = {s: new Set([1n])}; c.c = c",
            json!({"s": ["1"], "c": "[circular]"}),
        ),
        ("card.firstChild", json!("Card")),
    ] {
        assert_eq!(desk.run("eval", &[script]).json(), value, "{script}");
    }
    desk.run("eval", &["nothing.here"])
        .refused(1, &["threw ReferenceError: nothing is not defined"]);
    desk.run("eval", &["for (;;);", "--timeout", "500ms"])
        .refused(1, &[]);
    assert_eq!(
        desk.run("cdp", &["Runtime.evaluate", r#"{"expression": "6 * 7"}"#])
            .json()["result"]["value"],
        42
    );
    desk.run("cdp", &["No.such"]).refused(1, &["wasn't found"]);

    desk.ok("eval", &["console.log('%d cups', 3, {hot: true}); setTimeout(() => { throw new Error('Spilt') }); await fetch('/missing')"]);
    eventually(true, || {
        desk.ok("console", &["--errors"])
            .contains("error: Uncaught Error: Spilt")
    });
    assert_eq!(
        desk.ok("console", &["--filter", "CUPS"]),
        "log: 3 cups {hot: true}"
    );
    let failed = desk.json("requests", &["--errors", "--filter", "missing"])["requests"].take();
    assert_eq!(
        json!([failed[0]["status"], failed[0]["kind"], failed[1]]),
        json!([404, "fetch", null])
    );
}

#[test]
fn a_crashed_tab_is_named_and_a_restarted_server_finds_the_tabs() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    desk.shell("pkill -9 -f -- '[-]-type=renderer'");
    eventually(true, || {
        desk.json("tab ls", &[])["tabs"][0]["crashed"].take()
    });
    desk.run("snapshot", &[])
        .refused(1, &["tab t1 has crashed", "reload"]);
    assert_has(&desk.ok("reload", &[]), &["\"Form\" at"]);

    let save = crate::pages::reference(&desk, "Save");
    shell(&format!("kill -9 {}", desk.server_pid()));
    eventually(0, || desk.run("click", &["Card"]).status);
    desk.run("click", &[&save]).refused(1, &["is stale"]);
    page.expect("clicks", json!(["card"]));
    assert_has(&desk.ok("click", &["Ask"]), &["shows a dialog"]);
}
