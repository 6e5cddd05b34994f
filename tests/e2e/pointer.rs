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
    desk.ok("scroll", &["down", "--pixels", "300"]);
    page.expect("wheel", json!([4, 5]));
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
    desk.run("click", &["640.5,400"])
        .refused(1, &["is not a point"]);
    assert_eq!(desk.json("pointer", &[]), json!({"x": 1279, "y": 799}));
}

#[test]
fn a_default_drag_moves_a_draggable_and_a_slider() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "drag.html");
    for _ in 0..deskbox_tests::repetitions(2, 30) {
        page.ask("window.dropped = null, knob.style.left = '100px'");
        desk.ok("drag", &[&page.point_of("card"), &page.point_of("bin")]);
        page.expect("dropped", "card");
        desk.ok("drag", &[&page.point_of("knob"), "900,300", "460,577"]);
        page.expect("knob.offsetLeft", 400);
    }
}

#[test]
fn motion_is_instant_smooth_or_human_by_its_seed() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.shell("stdbuf -oL xev -geometry 1200x700+0+0 -event mouse > events &");
    deskbox_tests::eventually(1, || desk.windows().len());
    let way = |flags: &[&str]| {
        desk.ok("move", &["100,300"]);
        let before = desk.shell("wc -l < events");
        desk.ok("move", &[&["1000,300"], flags].concat());
        let points = desk.shell(&format!(
            "tail -n +{before} events | grep -o 'root:([0-9,]*)'"
        ));
        assert!(points.ends_with("(1000,300)"), "{points}");
        points.lines().map(str::to_owned).collect::<Vec<_>>()
    };
    assert_eq!(way(&[]).len(), 1);
    let smooth = way(&["--motion", "smooth"]);
    assert!(smooth.len() > 10 && smooth.iter().all(|point| point.ends_with(",300)")));
    let human = way(&["--motion", "human", "--seed", "7"]);
    assert!(human.len() > 20 && !human.iter().all(|point| point.ends_with(",300)")));
    assert_eq!(human, way(&["--motion", "human", "--seed", "7"]));
    assert_ne!(human, way(&["--motion", "human", "--seed", "8"]));
}

#[test]
fn a_point_on_a_scaled_screenshot_is_mapped_back_once() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let transform = desk.json(
        "screenshot",
        &["--region", "200,400,800x300", "--scale", "0.5"],
    )["image"]["transform"]
        .take();
    let transform = transform.as_str().unwrap();
    desk.ok("click", &["100,50", "--transform", transform]);
    page.expect("only('mouseup')", json!(["mouseup 0 at 401,501"]));
    desk.run("click", &["400,0", "--transform", transform])
        .refused(1, &["outside the 400x150 image"]);
}
