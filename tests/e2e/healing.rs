use deskbox_tests::{Home, Page, by_display, eventually, repetitions, shell};

#[test]
fn a_killed_display_comes_back_painted() {
    let home = Home::default();
    let desk = home.start(&["--url", "about:blank"]);
    for _ in 0..repetitions(3, 30) {
        desk.shell(
            "pid=$(pgrep -x 'Xvfb|sway'); kill -9 $pid; while kill -0 $pid 2>/dev/null; do :; done",
        );
        desk.picture(&[]).assert_painted();
    }
    let page = Page::open(&desk, "input.html");
    desk.ok("type", &["again"]);
    page.expect("field.value", "again");
    assert!(desk.ok("logs", &[]).contains("display ended (signal: 9"));
}

#[test]
fn a_killed_server_comes_back_to_the_same_browser() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.ok("type", &["before "]);
    let browser = desk.shell("pgrep -ox chromium");
    for _ in 0..3 {
        desk.as_root(
            "sleep 300 & until [ -e /run/deskbox/group-$$ ]; do :; done; kill -9 $PPID; wait",
        )
        .refused(125, &["may or may not have taken effect"]);
        desk.picture(&[]);
    }
    eventually("0", || desk.shell("pgrep -cx sleep || true"));
    desk.ok("type", &["after"]);
    page.expect("field.value", "before after");
    page.go("input.html?again");
    assert_eq!(desk.shell("pgrep -ox chromium"), browser);
}

#[test]
fn the_window_manager_panel_and_bus_are_restarted() {
    let home = Home::default();
    let desk = home.start(&[]);
    for program in by_display(
        &["openbox", "tint2", "dbus-daemon"][..],
        &["waybar", "dbus-daemon"],
    ) {
        let before = desk.shell(&format!("pgrep -ox {program}"));
        desk.shell(&format!("kill -9 {before}"));
        eventually("1", || {
            desk.shell(&format!("pgrep -x {program} | grep -cvx {before} || true"))
        });
    }
    desk.ok("wait", &["--still", "500ms"]);
    desk.picture(&[]).assert_painted();
}

#[test]
fn killed_browsers_leave_no_zombies_and_start_again() {
    let home = Home::default();
    let desk = home.start(&[]);
    for round in 0..repetitions(3, 100) {
        desk.ok("open", &["about:blank"]);
        desk.shell("pkill -9 -x chromium; while pgrep -x chromium >/dev/null; do :; done");
        let status = round % 200;
        assert_eq!(
            desk.run("exec", &["--", "sh", "-c", &format!("exit {status}")])
                .status
                .to_string(),
            status.to_string()
        );
    }
    eventually("0", || desk.shell("ps -eo stat= | grep -c Z || true"));
}

#[test]
fn sigterm_ends_a_box_cleanly() {
    let home = Home::default();
    let desk = home.start(&["--url", "about:blank"]);
    desk.shell("mkfifo armed; (trap 'echo saved > goodbye; exit' TERM; echo > armed; sleep 300 & wait) & read -r < armed");
    shell(&format!("kill -TERM {}", desk.init_pid()));
    eventually("failed", || home.boxes()[0]["state"].clone());

    let files = home
        .path
        .join(format!("boxes/{}/disk/files/home/user", desk.id));
    assert_eq!(
        std::fs::read_to_string(files.join("goodbye")).unwrap(),
        "saved\n"
    );
    let preferences =
        std::fs::read_to_string(files.join(".config/deskbox/browser/Default/Preferences")).unwrap();
    assert!(!preferences.contains(r#""exit_type":"Crashed""#));
    assert!(desk.ok("logs", &[]).ends_with("every program has ended"));
    desk.run("click", &["1,1"])
        .refused(1, &["is not running", "deskbox logs"]);
    desk.ok("rm", &[]);
    assert_eq!(home.box_folders(), 0);
}
