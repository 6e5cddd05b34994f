use deskbox_tests::{Home, Outcome, Page, TestBox, eventually};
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
    for layout in ["de", "fr", "ru", "us -variant intl"] {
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
    desk.shell("mkfifo up; lxterminal -e 'sh -c \"echo > up; cat > typed\"' & read -r < up");
    eventually(true, || {
        desk.shell("xprop -id $(xprop -root _NET_ACTIVE_WINDOW | cut -d'#' -f2) WM_CLASS || true")
            .contains("lxterminal")
    });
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
