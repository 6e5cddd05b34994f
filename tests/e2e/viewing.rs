//! Links for watching, and what comes through them. `tests/clients` has the pages in a real browser.

use std::time::{Duration, Instant};

use deskbox_tests::{Home, Page, Picture, TestBox, Viewer, eventually};
use serde_json::json;

use crate::devtools::status_of;

#[track_caller]
pub fn assert_shows_the_screen(viewer: &mut Viewer, desk: &TestBox) {
    eventually(true, || {
        while viewer.receive(Instant::now() + Duration::from_millis(50)) {}
        viewer.picture == desk.picture(&[])
    });
}

#[test]
fn a_viewer_has_the_exact_screen_and_an_idle_one_costs_nothing() {
    let home = Home::default();
    let created = home.run(&["new", "--network", "none"]);
    let desk = TestBox {
        home: &home,
        id: created.ok(),
    };
    let link = created.stderr.split_whitespace().last().unwrap();
    assert!(
        desk.ok("inspect", &[])
            .contains("watch         http://127.0.0.1:")
    );
    let mut viewer = Viewer::open(link);

    desk.shell("seq 3000 | xargs -n 20 > /tmp/numbers.txt");
    desk.ok("open", &["/tmp/numbers.txt"]);
    assert_shows_the_screen(&mut viewer, &desk);
    let (before, whole) = (viewer.bytes(), desk.run("screenshot", &["-"]).stdout.len());
    desk.ok("scroll", &["down", "1", "--at", "600,400"]);
    assert_shows_the_screen(&mut viewer, &desk);
    assert!(
        viewer.bytes() - before < whole / 2,
        "a scroll took {} of {whole} bytes",
        viewer.bytes() - before
    );

    desk.feed("wallpaper", &["-"], &Picture::noise(640, 400))
        .ok();
    desk.ok("key", &["ctrl+w"]);
    desk.ok("resize", &["1000x700"]);
    assert_shows_the_screen(&mut viewer, &desk);
    // The panel's clock, if it has one, changes at most once in two tries.
    eventually(false, || {
        viewer.receive(Instant::now() + Duration::from_secs(2))
    });

    desk.as_root("pkill -KILL -x 'Xvfb|sway'; pkill -KILL -f '[d]eskbox-agent serve'");
    desk.launch(&["mousepad"]);
    desk.ok("pause", &[]);
    viewer.until(|viewer| viewer.status["state"] == "paused");
    desk.ok("resume", &[]);
    assert_shows_the_screen(&mut viewer, &desk);
    desk.ok("rm", &[]);
    assert_eq!(viewer.ending().0, 4404);
}

#[test]
fn a_slow_viewer_skips_frames_and_holds_nothing_up() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let mut viewer = Viewer::open(&desk.ok("view", &[]));
    viewer.keeps_up = false;
    for _ in 0..20 {
        desk.ok("type", &["abc"]);
    }
    page.expect("field.value.length", 60);
    while viewer.receive(Instant::now() + Duration::from_millis(200)) {}
    assert!(viewer.updates <= 4, "{}", viewer.updates);
    viewer.keeps_up = true;
    viewer.send(&json!({"drawn": true}));
    assert_shows_the_screen(&mut viewer, &desk);
    assert!(viewer.updates < 20, "{}", viewer.updates);
}

#[test]
fn a_link_is_good_for_its_own_right_and_time() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let link = desk.ok("view", &[]);
    desk.ok("takeover", &["--shared"]);
    let input = json!({"input": {"text": "no"}});
    for message in [
        input,
        json!({"take_over": true}),
        json!({"hand_back": ""}),
        json!({"allow": true}),
    ] {
        let mut viewer = Viewer::open(&link);
        viewer.send(&message);
        assert_eq!(
            viewer.ending(),
            (4403, "this link is only for watching".to_owned())
        );
    }
    // This one has a grant, which counts only once it has taken over.
    let mut helper = Viewer::open(&desk.ok("view", &["--may-help"]));
    helper.input(json!({"text": "no"}));
    helper.send(&json!({"take_over": true}));
    helper.send(&json!({"screen": 8}));
    assert_eq!(helper.ending().0, 4400);
    desk.ok("type", &["yes"]);
    page.expect("field.value", "yes");

    let upgrade = [
        "-H",
        "Connection: upgrade",
        "-H",
        "Upgrade: websocket",
        "-H",
        "Sec-WebSocket-Version: 13",
        "-H",
        "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==",
        "-m",
        "1",
    ];
    let foreign = [&upgrade[..], &["-H", "Origin: http://evil.test"]].concat();
    assert_eq!(status_of(&format!("{link}/screen"), &foreign), "403");
    assert_eq!(
        status_of(
            &format!("{}/check", desk.ok("view", &["--embed"])),
            &foreign
        ),
        "204"
    );
    for route in ["calls", "cdp"] {
        assert_eq!(status_of(&format!("{link}/{route}"), &upgrade), "401");
    }
    assert_eq!(status_of(&link.replace("/t/CAIS", "/t/CAMS"), &[]), "401");
    assert_eq!(
        status_of(&format!("http://{}/", server.address), &[]),
        "401"
    );

    assert_eq!(
        Viewer::open(&desk.ok("view", &["--ttl", "3s"])).ending().0,
        1008
    );
    let token = home.run(&["token", "new", "guest", "--scope", "read"]).ok();
    let mut guest = Viewer::open(
        &home
            .run_at(&server.address, &token, &["view", &desk.id])
            .ok(),
    );
    home.run_at(&server.address, &token, &["view", &desk.id, "--may-help"])
        .refused(1, &["may only read"]);
    home.run(&["token", "rm", "guest"]).ok();
    assert_eq!(guest.ending().0, 1008);

    let locked = desk
        .feed("view", &["--password"], "sésame\r\n".as_bytes())
        .ok();
    Viewer::greet(&locked, "sésame").until(|viewer| viewer.updates > 0);
    for guess in ["", "1", "2", "3", "4", "5"] {
        let mut guesser = Viewer::greet(&locked, guess);
        assert_eq!(
            (
                guesser.ending().0,
                guesser.updates,
                guesser.status.is_null()
            ),
            (4401, 0, true)
        );
    }
    assert!(
        Viewer::greet(&locked, "sésame")
            .ending()
            .1
            .contains("too many")
    );
}

#[test]
fn watching_does_not_keep_a_box_from_going_idle() {
    let home = Home::default();
    let desk = home.start(&["--idle-stop", "3s"]);
    let mut person = Viewer::open(&desk.ok("takeover", &[]));
    let mut onlooker = Viewer::open(&desk.ok("view", &[]));
    let deadline = Instant::now() + Duration::from_secs(5);
    while person.receive(deadline) {}
    assert_eq!(desk.state(), "ready");
    drop(person);
    onlooker.until(|viewer| viewer.status["state"] == "stopped");
}
