//! Each observation must show the end state, on an idle machine and on one whose cores are taken.

use std::sync::atomic::{AtomicBool, Ordering};

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_tests::{Home, Page, Picture, TestBox, by_display, is_full_run, repetitions};
use serde_json::Value;

const GREEN: u32 = 0x00_ff00;
/// So long that only something that never stops can make an action miss it.
const PATIENT: [&str; 2] = ["--settle-timeout", "20s"];

fn repeatedly(mut case: impl FnMut()) {
    (0..repetitions(2, 30)).for_each(|_| case());
    if is_full_run() {
        let finished = AtomicBool::new(false);
        std::thread::scope(|scope| {
            for _ in 0..std::thread::available_parallelism().unwrap().get() {
                scope.spawn(|| {
                    while !finished.load(Ordering::Relaxed) {
                        std::hint::spin_loop();
                    }
                });
            }
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                (0..30).for_each(|_| case())
            }));
            finished.store(true, Ordering::Relaxed);
            outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        });
    }
}

/// The report, and the colour of the lamp in the screenshot that came with it.
#[track_caller]
fn click(desk: &TestBox, target: &str) -> (Value, u32) {
    let file = desk.home.scratch("settled.png");
    let mut result = desk.json(
        "click",
        &[&[target, "--screenshot", &file][..], &PATIENT].concat(),
    );
    assert_eq!(
        result["report"]["settled"], true,
        "{}",
        result["report"]["summary"]
    );
    (
        result["report"].take(),
        Picture::decode(&std::fs::read(file).unwrap()).pixel(600, 400),
    )
}

fn lights_the_lamp(button: &str, prepare: impl FnOnce(&TestBox, &Page)) {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "settle.html");
    prepare(&desk, &page);
    let target = page.point_of(button);
    repeatedly(|| {
        // Two frames later, the reset is on the screen.
        page.ask("reset(), new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))");
        deskbox_tests::eventually(0xff_0000, || {
            desk.picture(&["--region", "600,400,1x1"]).pixel(0, 0)
        });
        let (report, lamp) = click(&desk, &target);
        assert_eq!(lamp, GREEN, "{}", report["summary"]);
        assert!(
            report["area"]["width"].as_u64() >= Some(400),
            "{}",
            report["summary"]
        );
    });
}

fn start_spinner(desk: &TestBox, page: &Page) {
    page.ask("spinner.classList.add('turning')");
    assert_eq!(
        desk.run("wait", &["--still", "400ms", "--timeout", "500ms"])
            .status,
        1
    );
}

#[test]
fn a_busy_handler_is_waited_for() {
    lights_the_lamp("busy", |_, _| {});
}

#[test]
fn a_transition_is_waited_for() {
    lights_the_lamp("fade", |_, _| {});
}

#[test]
fn a_request_is_waited_for() {
    lights_the_lamp("request", |_, _| {});
}

#[test]
fn a_debounce_is_waited_for() {
    lights_the_lamp("debounce", |_, _| {});
}

#[test]
fn a_request_after_a_debounce_is_waited_for_beside_polls_and_timers_that_are_not() {
    lights_the_lamp("chain", |_, page| {
        page.ask("(async () => { for (;;) await fetch('/slow/900') })(), (function tick() { setTimeout(tick, 80) })()");
    });
}

#[test]
fn a_navigation_is_waited_for() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "settle.html");
    repeatedly(|| {
        let (report, colour) = click(&desk, "Leave");
        assert_eq!(
            (colour, report["notices"][0]["kind"].as_str()),
            (0x12_3456, Some("navigated")),
            "{}",
            report["summary"]
        );
        desk.ok("open", &["localhost:8000/settle.html"]);
    });
}

#[test]
fn a_spinner_that_was_already_turning_is_not() {
    lights_the_lamp("quick", start_spinner);
}

#[test]
fn a_busy_handler_is_waited_for_beside_a_spinner() {
    lights_the_lamp("busy", start_spinner);
}

#[test]
fn builds_in_the_background_are_not() {
    lights_the_lamp("quick", |desk, _| {
        let build = "while :; do head -c 20M /dev/zero | sha256sum > /dev/null; done";
        desk.ok("exec", &["--detach", "--", "sh", "-c", build]);
        let terminal = desk.launch(&["terminal"]);
        desk.ok("type", &[&format!("sh -c '{build}'\n"), "--no-wait"]);
        desk.ok("window min", &[&terminal, "--no-wait"]);
        deskbox_tests::eventually("2", || desk.shell("pgrep -cx sha256sum || true"));
    });
}

#[test]
fn a_click_on_nothing_beside_a_blinking_caret_reports_nothing() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.shell(r"mkdir -p .config/gtk-4.0; printf '[Settings]\ngtk-cursor-blink=true\n' > .config/gtk-4.0/settings.ini");
    desk.shell("gsettings set org.gnome.desktop.interface cursor-blink true");
    let page = Page::open(&desk, "settle.html");
    let empty = page.point_of("empty");
    click(&desk, &page.point_of("field"));
    click(&desk, &empty);
    page.expect("document.hasFocus() && document.activeElement.id", "field");
    let first = desk.picture(&[]);
    deskbox_tests::eventually(true, || desk.picture(&[]) != first);
    repeatedly(|| {
        let summary = click(&desk, &empty).0["summary"].take();
        assert!(
            summary
                .as_str()
                .unwrap()
                .starts_with("nothing changed within "),
            "{summary}"
        );
    });
    desk.ok("wait", &["--still", "1200ms"]);
}

#[test]
fn a_native_dialog_is_reported_and_drawn() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "settle.html");
    let chooser = page.point_of("chooser");
    repeatedly(|| {
        let (report, middle) = click(&desk, &chooser);
        assert_eq!(
            report["opened"][0]["title"], "Open File",
            "{}",
            report["summary"]
        );
        assert_eq!(middle, 0xff_ffff);
        let closed = desk.json("key", &[&["Escape"][..], &PATIENT].concat());
        assert_eq!(
            closed["report"]["closed"][0]["title"], "Open File",
            "{}",
            closed["report"]["summary"]
        );
    });
}

#[test]
fn a_slow_program_is_waited_for() {
    let home = Home::default();
    let desk = home.start(&[]);
    // The panel's second launcher now sleeps, and then computes, before it shows anything.
    let slow = "#!/bin/sh\nsleep 0.4\nhead -c 100M /dev/zero | cksum >/dev/null\nexec /usr/bin/lxterminal\n";
    desk.as_root(&format!(
        "printf '{slow}' > /usr/local/bin/lxterminal; chmod +x /usr/local/bin/lxterminal"
    ))
    .ok();
    repeatedly(|| {
        let (report, middle) = click(&desk, "66,778");
        assert_eq!(
            report["opened"][0]["class"],
            by_display("Lxterminal", "lxterminal"),
            "{}",
            report["summary"]
        );
        assert_eq!(middle, desk.picture(&[]).pixel(600, 400));
        assert!(middle >> 16 < 0x20 && middle != 0, "{middle:x}");
        desk.ok("window close", &[&report["opened"][0]["id"].to_string()]);
        desk.ok("wait", &["--class", "lxterminal", "--gone"]);
    });
}

#[test]
fn an_endless_animation_returns_at_the_deadline_unsettled() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "settle.html");
    let endless = page.point_of("endless");
    repeatedly(|| {
        page.ask("spinner.classList.remove('turning')");
        desk.ok("wait", &["--still", "200ms"]);
        let report = desk.json("click", &[&endless, "--settle-timeout", "700ms"])["report"].take();
        assert!(
            report["settled"] == false
                && report["busy"]
                    .to_string()
                    .contains("the screen is still changing"),
            "{report}"
        );
    });
}

#[test]
fn a_stopped_program_is_named_and_holds_nothing_else_up() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.launch(&["editor"]);
    desk.shell("pkill -STOP mousepad");
    assert!(
        desk.ok("type", &["late", "--settle-timeout", "500ms"])
            .ends_with("the focused program does not answer")
    );
    let shot = desk.json("screenshot", &[]);
    Picture::decode(
        &BASE64
            .decode(shot["image"]["data"].as_str().unwrap())
            .unwrap(),
    )
    .assert_painted();
    desk.shell("pkill -CONT mousepad");
    desk.ok("key", &["ctrl+a"]);
    assert_eq!(desk.ok("clipboard get", &["--primary"]), "late");
}
