//! Desktops that exist already. Each is a real session of an ordinary user's, inside a box.

mod desktops;
mod devices;

use deskbox_tests::{Home, Outcome, Picture, Session, TestBox, eventually};
use serde_json::json;

const FOREIGN: &str = "zy@ Жук 東京 🙂";
const FRAME: u32 = 0xff_2070;

/// What serves each part, or the verdict on it.
fn parts(desk: &TestBox) -> Vec<String> {
    let checks = desk.json("doctor", &[])["checks"].take();
    let word = |check: &serde_json::Value| match check["verdict"].as_str().unwrap() {
        "ok" => check["detail"]
            .as_str()
            .unwrap()
            .split(':')
            .next()
            .unwrap()
            .to_owned(),
        verdict => verdict.to_owned(),
    };
    checks.as_array().unwrap()[1..7].iter().map(word).collect()
}

/// Input arrives where a screenshot shows its target. The session must show input.html.
fn assert_is_driven(session: &Session, desk: &TestBox, text: &str) {
    let page = &session.page;
    page.ask(
        "pad.style.background = 'linear-gradient(#0f0, #0f0) no-repeat 630px 190px / 20px 20px'",
    );
    eventually([1280, 800, 0x00_ff00, 0xff_ffff, 0xff_ffff], || {
        let picture = desk.picture(&[]);
        let [inside, before, after] =
            [(634, 394), (627, 387), (680, 430)].map(|(x, y)| picture.pixel(x, y) as usize);
        [picture.width, picture.height, inside, before, after]
    });
    for target in ["640,400", "1200,700", "100,100"] {
        desk.ok("click", &[target]);
        page.expect("only('mouseup').at(-1)", format!("mouseup 0 at {target}"));
    }
    desk.ok("type", &[text]);
    page.expect("field.value", text);
    desk.ok("key", &["ctrl+a", "Backspace"]);
    desk.ok("clipboard set", &["kept"]);
    desk.ok("type", &[FOREIGN, "--paste"]);
    page.expect("field.value", FOREIGN);
    assert_eq!(desk.ok("clipboard get", &[]), "kept");
    desk.ok("key", &["ctrl+a", "ctrl+x"]);
    eventually(FOREIGN, || desk.ok("clipboard get", &[]));
    desk.ok("scroll", &["down", "2", "--at", "640,400"]);
    page.expect("Math.sign(wheel[1])", 1);
    desk.ok("click", &["300,500", "--count", "2"]);
    page.expect("only('dblclick')", json!(["dblclick 0 at 300,500"]));
    desk.ok("drag", &["200,600", "900,650"]);
    page.expect(
        "only('mouse').slice(-2)",
        json!(["mousedown 0 at 200,600", "mouseup 0 at 900,650"]),
    );
}

/// The session must have no window that covers others.
fn assert_has_widgets(session: &Session, desk: &TestBox, scale: u32) {
    session.start(&format!("env GDK_SCALE={scale} mousepad --disable-server"));
    eventually(true, || desk.ok("window ls", &[]).contains("Mousepad"));
    desk.ok("window max", &[&desk.windows()[0]["id"].to_string()]);
    desk.ok("fill", &["role:textbox", "by name", "--timeout", "20s"]);
    desk.ok("click", &["Edit"]);
    desk.ok("click", &["Select All"]);
    desk.ok("type", &["by point"]);
    assert_eq!(
        desk.ok("read", &["--scope", "role:textbox", "--format", "text"]),
        "by point"
    );
    session.shell("pkill -x mousepad; rm -rf ~/.local/share/Mousepad");
    eventually(0, || desk.windows().len());
}

#[test]
fn an_x_session_is_driven_and_left_as_it_was() {
    let home = Home::default();
    let machine = home.start(&[]);
    let session = Session::log_in(&machine, &["x11"], false);
    let state = || {
        session.shell("xkbcomp -xkb $DISPLAY - | cksum; gsettings get org.gnome.desktop.interface toolkit-accessibility")
    };
    session.shell("gsettings set org.gnome.desktop.interface toolkit-accessibility false");
    let before = state();
    let desk = session.attach(&["--accessibility", "--done-after", "5s"]);
    assert_eq!(
        parts(&desk),
        [
            "MIT-SHM",
            "XTEST",
            "XTEST",
            "EWMH",
            "X11 selections",
            "AT-SPI"
        ]
    );
    assert_has_widgets(&session, &desk, 1);
    assert_has_widgets(&session, &desk, 2);
    session.show("input.html");
    desk.ok("record start", &[]);
    assert_is_driven(&session, &desk, FOREIGN);
    desk.ok("record stop", &["/tmp/seen.mp4"]);
    assert_eq!(
        session.shell("ffprobe -v error -show_entries stream=width -of csv=p=0 /tmp/seen.mp4"),
        "1280"
    );

    // The owner sees a frame while an agent acts, and is told when it has stopped.
    let corner = || {
        session.shell("ffmpeg -v error -f x11grab -i $DISPLAY -frames:v 1 -vf format=rgb24,crop=1:1:600:1 -f rawvideo - | od -An -tx1")
    };
    assert_eq!(desk.picture(&[]).pixel(600, 1), FRAME);
    desk.ok("click", &["1,500", "--no-wait"]);
    assert_eq!(corner(), " ff 20 70");
    session
        .page
        .expect("only('mouseup').at(-1)", "mouseup 0 at 1,500");
    eventually(false, || corner() == " ff 20 70");
    eventually(true, || {
        session
            .shell("cat /tmp/session/notices")
            .contains("The agent is done")
    });

    let launch = json!([{"move": "5,5"}, {"launch": {"app": "mousepad"}}]).to_string();
    desk.feed("act", &["-"], launch.as_bytes())
        .refused(1, &["has not allowed commands"]);
    desk.run("exec", &["--", "true"])
        .refused(125, &["has not allowed commands", "--allow commands"]);
    desk.run("file ls", &[])
        .refused(1, &["has not allowed files"]);
    desk.run("open", &["file:///etc/passwd"])
        .refused(1, &["no browser of deskbox's"]);
    for verb in ["pause", "stop", "fork", "reset"] {
        desk.run(verb, &[])
            .refused(1, &["an attached desktop cannot"]);
    }
    desk.run("resize", &["800x600"])
        .refused(1, &["not for an attached desktop"]);
    desk.run("screenshot", &["-", "--screen", "1"])
        .refused(1, &["one screen"]);

    session.shell("printf mine | xclip -selection clipboard >/dev/null 2>&1");
    desk.ok("clipboard set", &["the agent's"]);
    session
        .home
        .run(&["attach"])
        .refused(1, &["this desktop is attached already"]);
    let mut model =
        deskbox_tests::JsonLines::spawn(session.home.command(&["mcp", "--box", &desk.id]));
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let greeting =
        model.ask(&json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}));
    assert!(
        greeting["result"]["instructions"]
            .as_str()
            .unwrap()
            .contains("is a person's own")
    );

    desk.ok("click", &["100,100"]);
    desk.ok("hold", &["shift", "--for", "60s"]);
    std::thread::scope(|scope| {
        let typing = scope.spawn(|| desk.run("type", &[&"жЖ".repeat(250), "--delay", "100ms"]));
        session.page.expect("field.value.length > 0", true);
        desk.ok("rm", &[]);
        let stopped = typing.join().unwrap();
        assert!(
            stopped.status == 1 && !stopped.stderr.contains("taken over"),
            "{stopped:?}"
        );
    });
    eventually("consent", || {
        session.shell("ls ~/.local/state/deskbox/attached")
    });
    session.page.expect("only('key').at(-1)", "keyup Shift");
    assert_eq!(
        (state(), session.shell("xclip -o -selection clipboard")),
        (before, "mine".to_owned())
    );
    session.shell("for name in clipboard primary; do printf next | xclip -selection $name >/dev/null 2>&1; done");
    eventually(1, || {
        session.run("pgrep -f '[d]eskbox-agent attach'").status
    });
}

#[test]
fn a_sway_session_at_scale_two_is_driven_across_its_monitors() {
    let home = Home::default();
    let machine = home.start(&["--wayland"]);
    let session = Session::log_in(&machine, &["sway", "2"], false);
    let desk = session.attach(&["--accessibility", "--allow", "commands,files"]);
    let devices = "wlroots virtual devices";
    assert_eq!(
        parts(&desk),
        [
            "wlr-screencopy",
            devices,
            devices,
            "sway",
            "wlr-data-control",
            "AT-SPI"
        ]
    );
    assert_has_widgets(&session, &desk, 1);
    session.show("input.html");
    assert_eq!(session.page.ask("devicePixelRatio"), 2);
    assert_is_driven(&session, &desk, FOREIGN);
    assert_eq!(desk.picture(&[]).pixel(600, 1), FRAME);

    assert_eq!(
        desk.shell("echo $HOME $(id -u) > note; cat note"),
        "/tmp/session/home 1000"
    );
    assert!(desk.ok("file ls", &[]).contains("note"));
    desk.run("exec", &["--root", "--", "id"])
        .refused(125, &["never as root"]);

    // A second monitor, to the left and higher up, moves the first one's points.
    session.shell("swaymsg 'create_output; output HEADLESS-1 pos 0 0; output HEADLESS-2 mode 600x400 scale 1 pos -600 -100'");
    eventually("1880x900", || {
        let picture = desk.picture(&[]);
        format!("{}x{}", picture.width, picture.height)
    });
    desk.ok("click", &["1240,500"]);
    session
        .page
        .expect("only('mouseup').at(-1)", "mouseup 0 at 640,400");
    assert_eq!(
        desk.windows()[0]["frame"],
        json!({"x": 600, "y": 100, "width": 1280, "height": 800})
    );
    desk.run("click", &["100,800"])
        .refused(1, &["100,800 is on no monitor", "0,0,600x400"]);

    session.shell("swaymsg 'output HEADLESS-2 disable'");
    for turn in ["90", "180", "flipped-270"] {
        session.shell(&format!(
            "swaymsg 'output HEADLESS-1 scale 1 mode 1280x800 transform {turn}'"
        ));
        eventually(true, || {
            desk.picture(&[]) == Picture::decode(&session.run("grim -").stdout)
        });
    }

    let program = desk.launch(&["mousepad"]);
    session.shell("wl-copy mine >/dev/null 2>&1");
    desk.ok("clipboard set", &["the agent's"]);
    desk.ok("rm", &[]);
    assert_eq!(session.shell("wl-paste"), "mine");
    session.shell(&format!("swaymsg '[con_id={program}] focus'"));
}

#[test]
fn an_agent_elsewhere_is_attached_by_its_address_and_token() {
    let home = Home::default();
    let machine = home.start(&[]);
    let session = Session::log_in(&machine, &["x11"], false);
    let listen = || {
        session
            .start("env DESKBOX_AGENT_TOKEN=sesame-street deskbox attach --listen 127.0.0.1:7000")
    };
    let attach = |token: &str| {
        Outcome::of(
            &mut session.home.command(&["attach", "127.0.0.1:7000"]),
            token.as_bytes(),
        )
    };
    session
        .run("env -u DISPLAY deskbox attach")
        .refused(1, &["there is no desktop here"]);
    attach("sesame-street").refused(1, &["cannot reach the agent at 127.0.0.1:7000"]);
    listen();
    eventually(true, || attach("wrong").stderr.contains("token is wrong"));
    let desk = TestBox {
        home: &session.home,
        id: attach("sesame-street\r\n").ok(),
    };
    attach("sesame-street").refused(1, &["attached already"]);
    assert_eq!(session.home.boxes().len(), 1);

    // It outlasts the server, and is found again after its own end.
    session.home.run(&["shutdown"]).ok();
    desk.ok("move", &["640,400"]);
    assert_eq!(
        session.run("grep -rq sesame-street ~/.local/state").status,
        1
    );
    session.shell("pkill -f '[d]eskbox-agent attach'");
    eventually("failed", || desk.state());
    desk.run("pointer", &[])
        .refused(1, &["cannot reach the agent"]);
    listen();
    eventually("640,400", || desk.run("pointer", &[]).text());

    desk.ok("rm", &[]);
    attach("sesame-street").ok();
    session.shell("pkill -f '[X]vfb :9'");
    eventually(1, || {
        session.run("pgrep -f '[d]eskbox-agent attach'").status
    });
}
