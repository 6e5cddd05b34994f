//! A Wayland box, beside Wayland's own tools and beside an X11 box.

use deskbox_proto::v1::ScreenshotRequest;
use deskbox_tests::{Home, Page, TestBox, eventually};

use crate::{
    interfaces::Interfaces,
    peers::{Arena, LARGE_PAGE},
    report::{Race, timed, verdict, weighed},
    startup,
};

const WAYLAND: &str = "deskbox on Wayland";
const X11: &str = "deskbox on X11";
const GRIM: &str = "grim";
const WTYPE: &str = "wtype";
const ROUNDS: usize = 15;
const TYPING_ROUNDS: usize = 5;

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let mut starts = Race::new("`new`, until the desktop is painted");
    for (name, flags) in [(WAYLAND, &["--wayland"][..]), (X11, &[])].repeat(7) {
        let mut desk = None;
        starts.add(name, timed(|| desk = Some(home.start(flags))));
        desk.unwrap().ok("rm", &[]);
    }
    starts.print();
    startup::idle_with(home, &["--wayland"]);

    let mut arena = Arena::within(home.start(&["--wayland", "--package", "wtype"]));
    let (wayland, x11) = (arena.desk.clone(), Arena::within(home.start(&[])));
    let desks = [(WAYLAND, &wayland), (X11, &x11.desk)];
    interfaces.reconnect();
    for size in ["1280x800", "3840x2160"] {
        screenshots(&mut arena, desks, interfaces, size);
    }
    for (_, desk) in desks {
        desk.ok("resize", &["1280x800"]);
    }
    let pages = desks.map(|(_, desk)| Page::open(desk, "input.html"));
    let ascii = |round| ('!'..='~').cycle().skip(round).take(500).collect();
    typing(
        &mut arena,
        desks,
        &pages,
        "500 ASCII characters into Chromium",
        ascii,
    );
    let han = |round| ('一'..).skip(round * 300).take(300).collect();
    typing(
        &mut arena,
        desks,
        &pages,
        "300 distinct Han characters into Chromium",
        han,
    );
}

fn screenshots(
    arena: &mut Arena,
    desks: [(&str, &TestBox); 2],
    interfaces: &mut Interfaces,
    size: &str,
) {
    for (_, desk) in desks {
        desk.ok("resize", &[size]);
        desk.ok("open", &[LARGE_PAGE]);
    }
    let mut race = Race::new(&format!(
        "PNG of a changed {size} screen, over gRPC: the large page, a screenful further each round"
    ));
    for (name, desk) in desks.repeat(ROUNDS) {
        desk.ok("key", &["PageDown"]);
        desk.ok("wait", &["--still", "300ms"]);
        let request = ScreenshotRequest {
            r#box: desk.id.clone(),
            ..ScreenshotRequest::default()
        };
        race.add(
            name,
            weighed(|| {
                interfaces
                    .grpc(interfaces.client.desktop().screenshot(request))
                    .image
                    .unwrap()
                    .data
                    .len()
            }),
        );
        if name == WAYLAND {
            race.add(GRIM, arena.run(&["grim", "-"]));
        }
    }
    race.print();
    race.expect_faster(WAYLAND, GRIM, 5.0);
    let ratio = race.seconds(WAYLAND) / race.seconds(X11);
    verdict(
        ratio <= 2.0,
        &format!("it takes {ratio:.2}x as long as on X11; the target is at most 2x"),
    );
}

/// Ours includes settling. wtype is timed only until it has sent its keys.
fn typing(
    arena: &mut Arena,
    desks: [(&str, &TestBox); 2],
    pages: &[Page; 2],
    title: &str,
    text_of: impl Fn(usize) -> String,
) {
    let (mut race, mut exact) = (Race::new(title), [0; 3]);
    for (round, contender) in [0, 1, 2].repeat(TYPING_ROUNDS).into_iter().enumerate() {
        let ((name, desk), page, text) =
            (desks[contender % 2], &pages[contender % 2], text_of(round));
        page.ask("field.value = '', received.length = 0");
        desk.ok("wait", &["--still", "300ms"]);
        if contender < 2 {
            race.add(name, timed(|| desk.ok("type", &["--", &text])));
        } else {
            race.add(WTYPE, arena.run(&["wtype", "--", &text]));
            desk.ok("wait", &["--still", "300ms"]);
        }
        exact[contender] += usize::from(page.ask("field.value") == text);
        // Chromium takes some of wtype's key codes for shortcuts, such as F1.
        if contender == 2 {
            desk.shell("pkill -KILL -x chromium; while pgrep -x chromium; do :; done");
            eventually(0, || desk.run("open", &["about:blank"]).status);
            page.go("input.html");
        }
    }
    race.print();
    race.expect_faster(WAYLAND, WTYPE, 2.0);
    verdict(
        exact[..2] == [TYPING_ROUNDS; 2],
        &format!(
            "of {TYPING_ROUNDS} texts, {} of ours arrived exactly on Wayland, and {} of wtype's",
            exact[0], exact[2]
        ),
    );
}
