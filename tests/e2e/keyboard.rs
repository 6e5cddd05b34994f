use deskbox_tests::{Home, Outcome, Page, TestBox, eventually, is_wayland};
use serde_json::json;

const MIXED: &str = "Жук 東京 🙂 ÉéÑñØ";

fn han(count: usize) -> String {
    ('一'..).step_by(7).take(count).collect()
}

fn ascii() -> String {
    (' '..='~').collect()
}

#[track_caller]
fn assert_typed(desk: &TestBox, page: &Page, text: &str) {
    page.ask("field.value = ''");
    desk.ok("type", &["--", text]);
    page.expect("field.value", text);
}

#[test]
fn any_text_arrives_exactly() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    for text in [MIXED, &ascii(), &han(300), "e\u{301} 👩‍👩‍👧 ß€\u{a0}אב", MIXED] {
        assert_typed(&desk, &page, text);
    }
    desk.ok("key", &["🙂"]);
    page.expect("field.value", format!("{MIXED}🙂"));
}

#[test]
fn a_busy_page_loses_no_character() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    page.ask("void (field.oninput = () => { for (const end = performance.now() + 5; performance.now() < end; ); })");
    assert_typed(&desk, &page, &han(300));
}

#[test]
fn text_is_exact_under_other_layouts_and_locks() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    if is_wayland() {
        assert!(!desk.ok("inspect", &[]).contains("keyboard_layouts"));
        home.run(&["new", "--wayland", "--keyboard", "de"])
            .refused(1, &["only for an X11 box"]);
    }
    for layout in ["de", "fr", "ru", "us -variant intl"]
        .into_iter()
        .filter(|_| !is_wayland())
    {
        desk.shell(&format!("setxkbmap {layout}"));
        assert_typed(&desk, &page, &format!("zy@^ {} {MIXED}", ascii()));
        desk.ok("key", &["ctrl+a", "Backspace"]);
        page.expect("field.value", "");
    }
    desk.shell("setxkbmap us");
    desk.ok("key", &["CapsLock", "NumLock"]);
    page.ask("void (onkeydown = (event) => { window.caps = event.getModifierState('CapsLock'); })");
    assert_typed(&desk, &page, &format!("aB1! {MIXED}"));
    desk.ok("key", &["Home"]);
    page.expect("caps", true);
}

#[test]
fn a_terminal_reads_the_same_text() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.launch(&["terminal", "--", "-e", "sh -c 'cat > typed'"]);
    let text = format!("{MIXED} {} {}", ascii(), han(300));
    Outcome::of(
        &mut desk.command("type", &["-"]),
        format!("\u{feff}{text}\r\nsecond\n").as_bytes(),
    )
    .ok();
    eventually(format!("{text}\nsecond"), || desk.shell("cat typed"));
}

#[test]
fn line_breaks_are_one_enter_each() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.ok("type", &["a\nb\r\nc"]);
    page.expect("field.value", "a\nb\nc");
    assert_eq!(page.ask("only('keydown Enter').length"), 2);
}

#[test]
fn key_names_and_chords_arrive_as_meant() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    page.ask("field.blur()");
    for (keys, expected) in [
        (&["ENTER"][..], "Enter"),
        (&["Return"], "Enter"),
        (&["ArrowLeft"], "ArrowLeft"),
        (&["PageUp"], "PageUp"),
        (&["F7"], "F7"),
        (&["cmd+a"], "a with ctrl"),
        (&["ControlOrMeta+a"], "a with ctrl"),
        (&["CTRL", "A"], "a with ctrl"),
        (&["CTRL+A"], "a with ctrl"),
        (&["ctrl+shift+a"], "A with ctrl+shift"),
        (&["+"], "+ with shift"),
        (&["ctrl++"], "+ with ctrl+shift"),
        (&["--hold", "alt", "x"], "x with alt"),
        (&["é"], "é"),
    ] {
        page.ask("received.length = 0");
        desk.ok("key", keys);
        page.expect("only('keydown').at(-1)", format!("keydown {expected}"));
        page.expect("only('keydown').length === only('keyup').length", true);
    }
}

#[test]
fn a_bad_key_or_text_sends_nothing() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.run("key", &["a", "Entr", "b"])
        .refused(1, &["unknown key \"Entr\"", "did you mean `Enter`?"]);
    desk.run("type", &["ab\x1bc"])
        .refused(1, &["character 3 is the control code"]);
    desk.run("type", &[&"x".repeat(100_001)])
        .refused(1, &["the limit is 100000"]);
    desk.ok("type", &["z"]);
    page.expect("received", json!(["keydown z", "keyup z"]));
}

#[test]
fn a_window_opens_at_once_after_much_foreign_text_and_saves_it() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.launch(&["editor"]);
    let text = format!("{MIXED} {} {}", ascii(), han(600));
    desk.ok("type", &[&text, "--no-wait"]);
    let report = desk.json("key", &["ctrl+s"])["report"].take();
    assert_eq!(report["opened"][0]["title"], "Save As", "{report}");
    desk.ok("type", &["résumé.txt\n"]);
    assert_eq!(desk.shell("cat résumé.txt"), text);
}

#[test]
fn paced_typing_repeats_no_key() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    page.ask("times = [], void (field.oninput = (event) => times.push(event.timeStamp))");
    desk.ok("type", &["abc", "--delay", "1.5s"]);
    assert_eq!(
        page.ask("[field.value, only('keydown').length, times[2] - times[0] > 2000]"),
        json!(["abc", 3, true])
    );
    desk.run("type", &["abc", "--delay", "6m"])
        .refused(1, &["takes 12m", "the limit is 10m"]);
}

#[test]
fn pasting_reaches_pages_and_terminals_or_says_that_nothing_took_it() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.run("type", &["x", "--paste"])
        .refused(1, &["nothing took the pasted text"]);
    let page = Page::open(&desk, "input.html");
    desk.ok("type", &[&format!("{MIXED}\nline"), "--paste"]);
    page.expect("field.value", format!("{MIXED}\nline"));
    desk.launch(&["terminal", "--", "-e", "sh -c 'cat > pasted'"]);
    desk.ok("type", &[&format!("{MIXED}\n"), "--paste"]);
    eventually(MIXED, || desk.shell("cat pasted"));
}

#[test]
fn a_hold_lasts_until_its_release_its_time_or_a_crash() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    page.ask("field.blur()");
    let ups = "only('keyup').map((line) => line.split(' ')[1])";
    desk.ok("hold", &["shift"]);
    desk.ok("key", &["shift+a", "b"]);
    desk.ok("click", &["600,500"]);
    assert_eq!(
        page.ask(&format!("[{ups}, only('mouseup')]")),
        json!([["A", "B"], ["mouseup 0 at 600,500 with shift"]])
    );
    desk.ok("release", &["Shift"]);
    page.expect(ups, json!(["A", "B", "Shift"]));

    // Whoever held this has gone, as every CLI call does.
    page.ask("received.length = 0");
    desk.ok("hold", &["alt", "--for", "300ms", "--no-wait"]);
    page.expect(ups, json!(["Alt"]));
    desk.ok("hold", &["ctrl", "--for", "60s"]);
    desk.ok("hold", &["button:left", "--for", "60s"]);
    desk.as_root("kill -9 $PPID");
    // On Wayland the devices go with the server, and a page hears of that only as a loss of focus.
    if !is_wayland() {
        page.expect(
            &format!("[{ups}, only('mouseup').length]"),
            json!([["Alt", "Control"], 1]),
        );
    }
    desk.ok("click", &["700,500"]);
    page.expect(
        "only('mouse').slice(-2)",
        json!(["mousedown 0 at 700,500", "mouseup 0 at 700,500"]),
    );
    desk.run("hold", &["alt", "--for", "61s"])
        .refused(1, &["between 0s and 1m"]);
    desk.run("hold", &["button:lft"])
        .refused(1, &["did you mean `left`?"]);
}
