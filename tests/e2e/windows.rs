use deskbox_tests::{Home, TestBox, by_display};
use serde_json::{Value, json};

/// The client's rectangle, as the display's own tool gives it.
fn measured(desk: &TestBox, id: &str) -> Value {
    let inside = ".rect.x + .window_rect.x, .rect.y + .window_rect.y, .window_rect.width, .window_rect.height";
    let numbers = desk.shell(&by_display(
        format!("xwininfo -id {id} | grep -E 'Absolute|Width|Height' | cut -d: -f2"),
        format!("swaymsg -t get_tree | jq '.. | objects | select(.id == {id}) | {inside}'"),
    ));
    let numbers: Vec<i32> = numbers
        .split_whitespace()
        .map(|number| number.parse().unwrap())
        .collect();
    json!({"x": numbers[0], "y": numbers[1], "width": numbers[2], "height": numbers[3]})
}

#[test]
fn a_window_moved_to_where_it_is_does_not_drift() {
    let home = Home::default();
    let desk = home.start(&[]);
    let editor = desk.launch(&["editor"]);
    let browser = desk.launch(&["browser"]);
    for id in [&editor, &browser] {
        desk.ok("window resize", &[id, "700x500"]);
        let placed = desk.json("window move", &[id, "300,200"])["window"].take();
        assert_eq!(
            placed["frame"],
            json!({"x": 300, "y": 200, "width": 700, "height": 500})
        );
        assert_eq!(placed["client"], measured(&desk, id));
        for _ in 0..10 {
            let frame = desk
                .windows()
                .into_iter()
                .find(|window| id.parse().ok() == window["id"].as_u64())
                .unwrap()["frame"]
                .take();
            let moved = desk.json(
                "window move",
                &[id, &format!("{},{}", frame["x"], frame["y"]), "--no-wait"],
            );
            assert_eq!(moved["window"]["frame"], placed["frame"]);
        }
    }
    let smallest = desk.json("window resize", &[&browser, "10x10"])["window"].take();
    assert!(smallest["frame"]["width"].as_u64() > Some(100));
    assert_eq!(smallest["client"], measured(&desk, &browser));
}

#[test]
fn windows_are_focused_maximised_minimised_restored_and_closed() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.run("window active", &[])
        .refused(1, &["no window has the focus"]);
    let (editor, terminal) = (desk.launch(&["editor"]), desk.launch(&["terminal"]));
    let listed = desk.windows();
    assert_eq!(
        [
            &listed[0]["class"],
            &listed[1]["class"],
            &listed[1]["title"]
        ],
        [
            by_display("Lxterminal", "lxterminal"),
            by_display("Mousepad", "mousepad"),
            "Untitled 1 - Mousepad"
        ]
    );
    assert_eq!(
        listed[1]["pid"].to_string(),
        desk.shell("pgrep -x mousepad")
    );

    let change = |verb: &str| desk.json(&format!("window {verb}"), &[&editor]);
    assert_eq!(
        change("focus")["report"]["focused"]["id"].to_string(),
        editor
    );
    assert_eq!(
        change("max")["window"]["frame"],
        json!({"x": 0, "y": 0, "width": 1280, "height": 756})
    );
    assert_eq!(change("min")["window"]["minimized"], true);
    assert_eq!(desk.json("window active", &[])["id"].to_string(), terminal);
    assert_eq!(change("restore")["window"]["maximized"], true);
    assert_eq!(change("restore")["window"]["frame"], listed[1]["frame"]);

    desk.ok("type", &["unsaved"]);
    let refused = change("close");
    assert_eq!(
        [
            &refused["window"]["class"],
            &refused["report"]["opened"][0]["dialog"]
        ],
        [&json!(by_display("Mousepad", "mousepad")), &json!(true)]
    );
    let closed = desk.json("window close", &[&terminal]);
    assert!(
        closed["window"].is_null()
            && closed["report"]["closed"][0]["class"] == by_display("Lxterminal", "lxterminal")
    );
    desk.run("window focus", &[&terminal])
        .refused(1, &["there is no window"]);
}

#[test]
fn waiting_for_a_class_and_hearing_of_what_happened_between_calls() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.ok("move", &["5,5"]);
    desk.shell("(sleep 0.5; exec lxterminal --title $'a\\e[2J\\nsettled') &");
    assert_eq!(
        desk.json("wait", &["--class", "LXTERMINAL", "--active"])["window"]["class"],
        by_display("Lxterminal", "lxterminal")
    );
    let report = desk.ok("move", &["6,6"]);
    assert!(
        report.starts_with("opened window")
            && !report.contains('\x1b')
            && !report.contains("\nsettled\""),
        "{report}"
    );
    desk.run("wait", &["--class", "gimp", "--timeout", "200ms"])
        .refused(
            1,
            &[
                "no window of the class \"gimp\" appeared",
                by_display("Lxterminal", "lxterminal"),
            ],
        );
    desk.shell("(sleep 0.3; pkill lxterminal) &");
    desk.ok("wait", &["--class", "lxterminal", "--gone"]);
    assert!(desk.windows().is_empty());
}

#[test]
fn a_held_button_and_one_move_drag_a_window_by_its_title() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.ok("window move", &[&desk.launch(&["editor"]), "100,100"]);
    let steps = json!([{"move": "400,115"}, {"hold": "button:left"}, {"move": "500,215"}]);
    desk.feed("act", &["-"], steps.to_string().as_bytes()).ok();
    let frame = desk.windows()[0]["frame"].take();
    assert_eq!([&frame["x"], &frame["y"]], [200, 200]);
}
