//! GNOME, KWin and labwc, from Debian's packages and without a monitor.

use deskbox_tests::{Home, Session, TestBox, eventually};

use serde_json::json;

use super::{assert_is_driven, parts};

const PACKAGES: &str = "gnome-shell,xdg-desktop-portal-gnome,xdg-desktop-portal,labwc,\
    pipewire,wireplumber,gstreamer1.0-pipewire,gstreamer1.0-tools,gstreamer1.0-plugins-base,python3-gi";
const PORTALS: [&str; 3] = [
    "ScreenCast portal",
    "RemoteDesktop portal",
    "RemoteDesktop portal",
];

fn machine(home: &Home) -> TestBox<'_> {
    home.start(&["--package", PACKAGES])
}

fn answer(session: &Session, controls: &str) {
    session.start(&format!("python3 /tmp/fixtures/consent.py {controls}"));
}

fn gnome(scale: &str) {
    let home = Home::default();
    let machine = machine(&home);
    let session = Session::log_in(&machine, &["gnome", scale], false);
    answer(&session, "Cancel");
    session.home.run(&["attach"]).refused(1, &["owner refused"]);
    answer(&session, "Share");
    let watched = session.attach(&[]);
    watched.picture(&[]);
    watched
        .run("click", &["5,5"])
        .refused(1, &["not its pointer and keyboard"]);
    watched.ok("rm", &[]);

    answer(&session, "'Allow Remote Interaction' Share");
    session.attach(&["--forget"]).ok("rm", &[]);
    // Nobody answers this time.
    let desk = session.attach(&[]);
    assert_eq!(
        parts(&desk),
        [&PORTALS[..], &["warning", "Clipboard portal", "warning"]].concat()
    );
    desk.ok("key", &["Escape"]);
    session.show("input.html");
    assert_eq!(session.page.ask("devicePixelRatio").to_string(), scale);
    assert_is_driven(&session, &desk, "Hello, World @1");
    desk.run("type", &["Zoë"])
        .refused(1, &["character 3", "--paste"]);
    desk.run("snapshot", &[])
        .refused(1, &["does not tell of its windows"]);
    desk.ok("rm", &[]);
    eventually(true, || {
        session
            .shell("cat /tmp/session/notices")
            .contains("An agent is using this desktop")
    });
    eventually(1, || session.run("pgrep gst-launch").status);
}

#[test]
#[ignore = "it builds an image with GNOME and labwc"]
fn gnome_shares_itself_through_its_portals() {
    gnome("1");
}

#[test]
#[ignore = "it builds an image with GNOME and labwc"]
fn gnome_at_scale_two() {
    gnome("2");
}

#[test]
#[ignore = "it builds an image with GNOME and labwc"]
fn labwc_lists_its_windows_without_their_places() {
    let home = Home::default();
    let machine = machine(&home);
    let session = Session::log_in(&machine, &["labwc"], false);
    let desk = session.attach(&["--allow", "commands"]);
    assert_eq!(
        parts(&desk)[3..],
        ["wlr-foreign-toplevel", "wlr-data-control", "warning"]
    );
    let (editor, terminal) = (desk.launch(&["mousepad"]), desk.launch(&["lxterminal"]));
    assert_eq!(
        desk.json("window focus", &[&editor])["report"]["focused"]["class"],
        "mousepad"
    );
    desk.run("window move", &[&editor, "5,5"])
        .refused(1, &["lets no program move"]);
    desk.run("click", &["File"])
        .refused(1, &["does not tell where its windows are"]);
    for window in [editor, terminal] {
        desk.ok("window close", &[&window]);
    }
    eventually(0, || desk.windows().len());
}

#[test]
#[ignore = "it builds an image with KWin"]
fn kwin_tells_of_its_windows_and_their_places() {
    let home = Home::default();
    let machine = home.start(&["--wayland", "--package", "kwin-wayland"]);
    let session = Session::log_in(&machine, &["kwin"], false);
    let desk = session.attach(&["--accessibility"]);
    assert_eq!(parts(&desk)[3], "KWin");
    for (count, program) in [(1, "mousepad"), (2, "lxterminal")] {
        session.start(&format!("env WAYLAND_DISPLAY=inner {program}"));
        eventually(count, || desk.windows().len());
    }
    let editor = desk.windows()[1]["id"].to_string();
    let change = |verb: &str, arguments: &[&str]| {
        desk.json(
            &format!("window {verb}"),
            &[&[&*editor], arguments].concat(),
        )["window"]
            .take()
    };
    assert_eq!(change("focus", &[])["active"], true);
    assert_eq!(change("min", &[])["minimized"], true);
    assert_eq!(change("restore", &[])["minimized"], false);
    assert_eq!(
        change("max", &[])["frame"],
        json!({"x": 0, "y": 0, "width": 1280, "height": 800})
    );
    change("resize", &["700x500"]);
    assert_eq!(
        change("move", &["300,200"])["frame"],
        json!({"x": 300, "y": 200, "width": 700, "height": 500})
    );
    desk.ok("click", &["File"]);
    desk.ok("click", &["Close Window"]);
    eventually(1, || desk.windows().len());
}
