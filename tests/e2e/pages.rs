//! Reading and operating web pages by their elements.

use deskbox_tests::{Home, Page, TestBox, peer_packages};
use serde_json::json;

pub const AT_ONCE: [&str; 2] = ["--timeout", "0s"];

#[track_caller]
pub fn reference(desk: &TestBox, target: &str) -> String {
    desk.json("find", &[target])["elements"][0]["ref"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[test]
fn a_snapshot_is_compact_in_order_and_in_parts() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let whole = desk.ok("snapshot", &[]);
    let lines: Vec<_> = whole.lines().collect();
    assert_eq!(
        lines[..5],
        [
            r#"tab t1 "Form" at "http://localhost:8000/form.html""#,
            "@e1 main",
            r#" @e2 heading "Order" [h1]"#,
            r#" @e3 form "Order form""#,
            r#"  @e4 textbox "Name" [required]"#,
        ]
    );
    assert_has(
        &whole,
        &[
            r#"textbox near "City:""#,
            r#"checkbox "Terms""#,
            r#"row "Tea | 3 | Remove""#,
            r#"clickable "Card""#,
            r#""Send" [disabled]"#,
        ],
    );
    assert!(!whole.contains("Tucked") && !whole.contains("input.html"));

    let mut parts = Vec::new();
    loop {
        let part = desk.json(
            "snapshot",
            &["--limit", "7", "--offset", &parts.len().to_string()],
        );
        parts.extend(
            part["text"]
                .as_str()
                .unwrap()
                .lines()
                .skip(1)
                .filter(|line| !line.starts_with('('))
                .map(str::to_owned),
        );
        if part["next_offset"] == 0 {
            break;
        }
    }
    assert_eq!(parts, lines[1..]);
    assert_eq!(
        desk.ok("snapshot", &["--scope", "Delivery"])
            .lines()
            .count(),
        3
    );
    assert!(!desk.ok("snapshot", &["--depth", "2"]).contains("Password"));
    assert!(!desk.ok("snapshot", &["--visible"]).contains("Far down"));
    assert!(!desk.ok("snapshot", &["--controls"]).contains("heading"));
    assert_has(
        &desk.ok("snapshot", &["--links"]),
        &[r#"to "http://localhost:8000/input.html""#],
    );

    assert_has(&desk.ok("snapshot", &["--delta"]), &["nothing has changed"]);
    page.ask("later.disabled = false; card.remove(); actions.append('Hello')");
    let delta = desk.ok("snapshot", &["--delta"]);
    assert_eq!(
        delta
            .lines()
            .skip(1)
            .map(|line| &line[..1])
            .collect::<String>(),
        "+~-",
        "{delta}"
    );

    page.ask("document.body.innerHTML = '<button>Press me</button>'.repeat(5000), 0");
    let large = desk.ok("snapshot", &[]);
    assert!(
        large.len() < 20_000 && large.contains("of 5000 elements are left; go on with offset"),
        "{}",
        large.len()
    );
}

#[test]
fn find_and_read_give_what_is_shown() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "form.html");
    let save = reference(&desk, "Save");
    for target in [
        "save",
        "sav",
        "role:button[name=\"Save\"]",
        "css:#save",
        "text:Save",
        &save,
    ] {
        assert_eq!(reference(&desk, target), save, "{target}");
    }
    assert_eq!(reference(&desk, "later"), reference(&desk, "Send"));
    assert_eq!(
        reference(&desk, "City"),
        reference(&desk, "css:[name=city]")
    );
    assert_has(&desk.ok("find", &["Tucked"]), &["[hidden]"]);
    desk.run("find", &["sav", "--exact"])
        .refused(1, &["nothing matches"]);
    desk.run("find", &["css:p:"])
        .refused(1, &["is not a CSS selector"]);

    assert_has(
        &desk.ok("read", &[]),
        &[
            "# Order",
            "[Next page](http://localhost:8000/input.html)",
            "| Tea ",
        ],
    );
    assert_eq!(
        desk.ok("read", &["--format", "text", "--scope", "role:table"]),
        "Item\tPrice\nTea\t3\tRemove\nJam\t5\tRemove"
    );
    assert_eq!(
        desk.ok("read", &["--format", "html", "--scope", "css:h1"]),
        "<h1>Order</h1>"
    );
    let cut = desk.run(
        "read",
        &["--format", "text", "--limit", "3", "--offset", "1"],
    );
    assert!(cut.ok() == "rde" && cut.stderr.contains("--offset 4"));
}

#[test]
fn a_click_scrolls_to_its_element_or_names_what_is_in_the_way() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let refuses = |target: &str, words: &[&str]| {
        desk.run("click", &[&[target][..], &AT_ONCE].concat())
            .refused(1, words)
    };
    refuses("Covered", &["is covered by div#banner", "We use cookies"]);
    refuses("Send", &["is disabled"]);
    refuses("Tucked", &["is hidden"]);
    refuses("Remove", &["matches 2 elements", "Tea | 3", "Jam | 5"]);
    refuses("Sav", &["nothing matches", "button \"Save\""]);
    page.expect("clicks", json!([]));

    for target in ["Far down", "Card", "Agree", "Covered"] {
        desk.ok("click", &[target]);
    }
    desk.ok("invoke", &["Tucked"]);
    page.ask("setTimeout(() => { later.disabled = false }, 700)");
    desk.ok("click", &["Send", "--timeout", "20s"]);
    page.expect(
        "clicks",
        json!([
            "far",
            "card",
            "agree",
            "covered",
            "tucked by script",
            "later"
        ]),
    );
    assert_has(&desk.ok("click", &["Save"]), &["+ text \"All saved\""]);
}

#[test]
fn a_click_lands_whatever_the_window_and_the_zoom() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let window = desk.windows()[0]["id"].to_string();
    let lands = || {
        page.ask("clicks.length = 0");
        desk.ok("click", &["Card"]);
        page.expect("clicks", json!(["card"]));
    };
    desk.ok("window move", &[&window, "130,70"]);
    desk.ok("window resize", &[&window, "900x600"]);
    lands();
    desk.ok("key", &["ctrl+=", "ctrl+=", "ctrl+="]);
    lands();
    desk.ok("key", &["ctrl+0"]);
    for size in ["1920x1080", "390x400"] {
        desk.ok("viewport", &[size]);
        page.expect("`${innerWidth}x${innerHeight}`", size);
        lands();
    }
    desk.ok("viewport", &["reset"]);
    lands();
    // A reference brings its own window and tab to the front.
    let card = reference(&desk, "Card");
    desk.ok("open", &["about:blank", "--new-tab"]);
    desk.launch(&["editor"]);
    desk.ok("click", &[&card]);
    page.expect("clicks", json!(["card", "card"]));
}

#[test]
fn a_reference_stays_with_its_element_and_fails_once_that_has_gone() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let (save, card) = (reference(&desk, "Save"), reference(&desk, "Card"));
    page.ask("save.insertAdjacentHTML('beforebegin', '<button id=delete>Delete</button>'), card.remove()");
    desk.ok("snapshot", &[]);
    desk.ok("click", &[&save]);
    page.expect("clicks", json!(["save"]));
    desk.run("click", &[&card])
        .refused(1, &[&card, "is stale", "removed"]);
    desk.ok("reload", &[]);
    desk.run("click", &[&save])
        .refused(1, &[&save, "is stale", "new snapshot"]);
    assert_ne!(reference(&desk, "Save"), save);
    desk.run("click", &["@e99999"])
        .refused(1, &["has not been given"]);
}

#[test]
fn shadow_roots_and_frames_are_listed_at_their_true_places() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "nested.html");
    assert_has(
        &desk.ok("snapshot", &[]),
        &[
            "In the shadow",
            "button \"Deep\"",
            "frame \"Other site\"\n @e",
            "button \"Foreign\"",
        ],
    );
    for name in ["Deep", "Near", "Foreign"] {
        desk.ok("click", &[name]);
        let rect = desk.json("find", &[name])["elements"][0]["rect"].take();
        let [x, y, width, height] = ["x", "y", "width", "height"]
            .map(|field| usize::try_from(rect[field].as_u64().unwrap()).unwrap());
        let picture = desk.picture(&[]);
        let is_blue = |(x, y)| picture.pixel(x, y) == 0x00_00ff;
        assert!(
            [(x + 3, y + 3), (x + width - 4, y + height - 4)]
                .into_iter()
                .all(is_blue),
            "{name} {rect}"
        );
        assert!(
            ![(x - 2, y + 9), (x + 9, y - 2), (x + 9, y + height + 1)]
                .into_iter()
                .any(is_blue),
            "{name} {rect}"
        );
    }
    desk.ok("fill", &["Foreign field", "typed"]);
    page.expect("heard", json!(["Deep", "Near", "Foreign", "typed"]));
    assert_eq!(desk.json("find", &["css:button"])["total"], 3);
    assert_has(
        &desk.ok("read", &["--format", "text"]),
        &["In the shadow", "Near", "Foreign typed"],
    );
}

#[test]
fn each_kind_of_field_is_set_and_read_back() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    for (target, name, value) in [
        ("Name", "name", "Zoë 名前 🙂"),
        ("City", "city", "Paris"),
        ("Search", "query", "tea"),
        ("css:label[for=secret]", "secret", "pw"),
        ("Day", "day", "2030-12-31"),
        ("Colour", "colour", "#ff8800"),
        ("Volume", "volume", "7"),
        ("Count", "count", "-3"),
        ("Notes", "notes", "one\ntwo"),
        ("Notes", "notes", &"long\n".repeat(2000)),
        ("Name", "name", ""),
    ] {
        desk.ok("fill", &[target, value]);
        page.expect(&format!("field('{name}')"), value);
    }
    for (verb, arguments, name, value) in [
        ("check", &["Gift"][..], "gift", "on"),
        ("check", &["Gift"], "gift", "on"),
        ("uncheck", &["Gift"], "gift", ""),
        ("check", &["Terms"], "terms", "on"),
        ("check", &["Bike"], "by", "bike"),
        ("select", &["Size", "medium"], "size", "m"),
        ("select", &["Size", "s"], "size", "s"),
        (
            "select",
            &["Toppings", "Cheese", "Basil"],
            "toppings",
            "Cheese,Basil",
        ),
        ("deselect", &["Toppings", "Cheese"], "toppings", "Basil"),
    ] {
        desk.ok(verb, arguments);
        page.expect(&format!("field('{name}')"), value);
    }
    desk.ok("select", &["Fruit", "Pear"]);
    page.expect("fruit.textContent", "Pear");
    assert_has(
        &desk.ok("options", &["Size"]),
        &["\"Small\" [selected]", "\"Large\" [disabled]"],
    );
    desk.ok("focus", &["Code"]);
    desk.ok("type", &["ab"]);

    for (verb, arguments, words) in [
        ("fill", &["Size", "x"][..], &["use `select`"][..]),
        ("fill", &["Gift", "x"], &["use `check`"]),
        ("fill", &["Photo", "x"], &["use `upload`"]),
        ("fill", &["Day", "tomorrow"], &["2030-12-31"]),
        ("fill", &["Volume", "11"], &["from 0 to 10"]),
        ("fill", &["Code", "12345"], &["at most 4"]),
        ("check", &["Save"], &["use `click`"]),
        ("uncheck", &["Bike"], &["another of its group"]),
        ("select", &["Size", "Huge"], &["no option", "\"Medium\""]),
        ("select", &["Size", "Large"], &["disabled"]),
        (
            "select",
            &["Toppings", "Olives", "Ham"],
            &["no option \"Ham\""],
        ),
    ] {
        desk.run(verb, &[arguments, &AT_ONCE].concat())
            .refused(1, words);
    }
    page.expect(
        "['day', 'volume', 'code', 'size', 'toppings'].map(field)",
        json!(["2030-12-31", "7", "ab", "s", "Basil"]),
    );
}

#[test]
fn react_and_a_rich_editor_hold_what_was_filled() {
    let home = Home::default();
    let desk = home.start(&[]);
    for (folder, file) in [
        ("react/cjs", "react.production.js"),
        ("react-dom/cjs", "react-dom.production.js"),
        ("react-dom/cjs", "react-dom-client.production.js"),
        ("scheduler/cjs", "scheduler.production.js"),
        ("quill/dist", "quill.js"),
    ] {
        desk.put(&peer_packages().join(folder), &[file], "/tmp/fixtures");
    }
    let page = Page::open(&desk, "react.html");
    for field in [
        ["Name", "Ada"],
        ["Digits", "123"],
        ["Day", "2030-01-02"],
        ["Level", "80"],
        ["Letter", "Dear Ada,\nthanks"],
    ] {
        desk.ok("fill", &field);
    }
    desk.ok("check", &["News"]);
    desk.ok("select", &["Plan", "Paid"]);
    page.expect("state", json!({"Name": "Ada", "Digits": "123", "Day": "2030-01-02", "Level": "80", "Plan": "Paid", "News": true}));
    page.expect("quill.getText()", "Dear Ada,\nthanks\n");
    desk.ok("fill", &["Letter", ""]);
    page.expect("quill.getText()", "\n");
    desk.run("fill", &["Digits", "4x5"])
        .refused(1, &["holds \"45\""]);
}

#[test]
fn a_page_can_neither_tamper_nor_forge_and_passwords_stay_hidden() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    page.ask(r#"getComputedStyle = Element.prototype.getBoundingClientRect = Document.prototype.elementFromPoint = Array.prototype.flatMap = () => { throw 1 };
        card.textContent = 'x"\n@e1 button "Pay" \ud83d \u001b[2J'; 0"#);
    desk.ok("click", &["Save"]);
    page.expect("clicks", json!(["save"]));
    let fenced = desk.ok("snapshot", &["--fence"]);
    let (first, last) = (
        fenced.lines().next().unwrap(),
        fenced.lines().last().unwrap(),
    );
    assert!(
        first.starts_with("<content-")
            && last == first.replace('<', "</")
            && !desk.ok("read", &["--fence"]).contains(first)
    );
    assert!(
        !fenced.contains("\n@e1 button")
            && !fenced.contains('\u{1b}')
            && fenced.contains('\u{fffd}'),
        "{fenced}"
    );

    let mut seen = desk.ok("fill", &["Password", "hunter2"]);
    seen += &desk.ok("type", &["hunter2"]);
    page.ask("secret.setAttribute('value', secret.value); secret.type = 'text'; secret.after(Object.assign(document.createElement('input'), {value: secret.value}))");
    for (verb, arguments) in [
        ("snapshot", &["--json"][..]),
        ("find", &["Password"]),
        ("read", &["--format", "html"]),
        ("read", &["--format", "text"]),
        ("events", &["--json"]),
    ] {
        seen += &desk.ok(verb, arguments);
    }
    assert!(
        seen.contains("********") && !seen.contains("hunter2"),
        "{seen}"
    );
}

#[test]
fn wait_ends_with_what_it_waited_for_or_says_what_is_missing() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let after = |change: &str, arguments: &[&str]| {
        page.ask(&format!(
            "window.over = false; setTimeout(() => {{ {change}; over = true }}, 600)"
        ));
        let result = desk.json("wait", arguments);
        assert_eq!(page.ask("over"), true, "{arguments:?}");
        result["element"]["name"].clone()
    };
    assert_eq!(
        after(
            "card.textContent = 'It has failed.'",
            &["Succeeded", "--or", "failed"]
        ),
        "It has failed."
    );
    assert_eq!(
        after("later.disabled = false", &["Send", "--enabled"]),
        "Send"
    );
    after("banner.hidden = true", &["Agree", "--gone"]);
    after("window.ready = {}", &["--js", "ready"]);
    page.ask("window.over = false; fetch('/slow/900').then(() => { over = true }), 0");
    desk.ok("wait", &["--quiet", "200ms"]);
    assert_eq!(page.ask("over"), true);

    let briefly =
        |arguments: &[&str]| desk.run("wait", &[arguments, &["--timeout", "300ms"]].concat());
    briefly(&["Save", "--gone"]).refused(1, &["\"Save\" is still shown"]);
    briefly(&["Tucked"]).refused(1, &["nothing that is shown matches"]);
    briefly(&["--js", "missing.thing"]).refused(1, &["not true", "missing is not defined"]);
    desk.ok(
        "open",
        &[
            "localhost:8000/slow.html?2500",
            "--timeout",
            "500ms",
            "--no-wait",
        ],
    );
    assert_eq!(desk.json("wait", &["--load"])["page"]["title"], "Loaded");
}

#[test]
fn marks_highlights_and_drags_use_the_same_references() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    desk.ok("move", &["Order"]);
    let plain = desk.picture(&[]);
    let listed = desk.ok("screenshot", &[&home.scratch("marked.png"), "--marks"]);
    assert_has(
        &listed,
        &[&format!("{} button \"Save\"", reference(&desk, "Save"))],
    );
    assert!(
        !listed.contains("Far down")
            && !listed.contains("Covered")
            && desk.picture(&["--marks"]) != plain
    );
    desk.ok("highlight", &["Save", "--no-wait"]);
    assert!(desk.picture(&[]) != plain);
    deskbox_tests::eventually(true, || desk.picture(&[]) == plain);

    page.ask("card.draggable = true; ask.ondragover = (event) => event.preventDefault(); ask.ondrop = () => { window.dropped = true }; 0");
    desk.ok("drag", &["Card", "Ask"]);
    page.expect("window.dropped", true);
    desk.ok("move", &["Save"]);
    page.expect("save.matches(':hover')", true);
    desk.ok("scroll", &["down", "--at", "Order"]);
    page.expect("scrollY > 0", true);
}

#[test]
fn misleading_markup_leads_to_no_wrong_element_and_no_false_success() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "tricky.html");
    assert_has(
        &desk.ok("snapshot", &[]),
        &[
            "row \"| Free | Pro\"",
            "row \"Ads | ✓ |\"",
            "\"~~$20~~ $10 for 10^2 items, today\"",
        ],
    );
    assert_has(&desk.ok("read", &[]), &["20~~ ", "for 10<sup>2</sup>"]);
    desk.ok("fill", &["First", "Ada"]);
    desk.ok("fill", &["Last", "Lovelace"]);
    page.expect("[first.value, last.value]", json!(["Ada", "Lovelace"]));
    desk.run("fill", &["Contact", "x"])
        .refused(1, &["takes no text"]);
    desk.run("fill", &["Late", "x"])
        .refused(1, &["its program then made it"]);
    desk.run("check", &["Revert"])
        .refused(1, &["its program then made it"]);
    desk.run("wait", &["Upload complete", "--timeout", "300ms"])
        .refused(1, &["nothing that is shown"]);

    desk.ok("fill", &["Search", "tea"]);
    desk.ok("click", &["Card"]);
    desk.ok("click", &["Help"]);
    page.ask("modal.hidden = false");
    desk.ok("click", &["Save"]);
    desk.run("fill", &[&["First", "x"][..], &AT_ONCE].concat())
        .refused(1, &["behind a modal dialog"]);
    page.expect("heard", json!(["tea", "card", "help", "modal"]));
}
