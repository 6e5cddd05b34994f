use deskbox_tests::{Home, Page};
use serde_json::json;

#[test]
fn clicks_arrive_with_their_button_count_and_modifiers() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    for (index, button) in ["left", "middle", "right", "back", "forward"]
        .into_iter()
        .enumerate()
    {
        let target = format!("{},500", 100 + index * 50);
        desk.ok("click", &[&target, "--button", button]);
        page.expect(
            "received.splice(0, received.length > 1 ? 9 : 0)",
            json!([
                format!("mousedown {index} at {target}"),
                format!("mouseup {index} at {target}")
            ]),
        );
    }
    desk.ok(
        "click",
        &["640,600", "--count", "2", "--hold", "ctrl+shift"],
    );
    page.expect(
        "only('dblclick')",
        json!(["dblclick 0 at 640,600 with ctrl+shift"]),
    );
    desk.ok("click", &["700,600"]);
    page.expect("received.at(-1)", "mouseup 0 at 700,600");
}

#[test]
fn the_wheel_turns_by_notches_on_both_axes() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.ok("scroll", &["down", "--at", "600,500"]);
    page.expect("wheel", json!([0, 3]));
    desk.ok("scroll", &["up", "1"]);
    page.expect("wheel", json!([0, 2]));
    desk.ok("scroll", &["right", "5"]);
    desk.ok("scroll", &["left", "1"]);
    page.expect("wheel", json!([4, 2]));
    desk.ok("move", &["321,543"]);
    page.expect("path.at(-1)", json!([321, 543]));
}

#[test]
fn the_corners_are_on_the_screen_and_nothing_beyond() {
    let home = Home::default();
    let desk = home.start(&[]);
    assert_eq!(
        desk.json("click", &["0,0"])["pointer"],
        json!({"x": 0, "y": 0})
    );
    assert_eq!(
        desk.json("move", &["1279,799"])["pointer"],
        json!({"x": 1279, "y": 799})
    );
    for outside in ["1280,0", "0,800", "-1,5", "70000,70000"] {
        desk.run("click", &[outside])
            .refused(1, &["outside the 1280x800 screen", "x runs from 0 to 1279"]);
    }
    desk.run("click", &["middle"])
        .refused(1, &["is not a point"]);
    assert_eq!(
        desk.json("key", &["shift"])["pointer"],
        json!({"x": 1279, "y": 799})
    );
}
