use deskbox_tests::{Home, TestBox, is_full_run};

/// Launches an app, and checks that one window is there, drawn, with no dialog in front of it.
#[track_caller]
fn assert_launches(desk: &TestBox, arguments: &[&str], title: &str) {
    let before = desk.windows().len();
    let window = desk.json("launch", arguments)["window"].take();
    assert!(
        window["title"].as_str().unwrap().contains(title) && window["active"] == true,
        "{window}"
    );
    let client = &window["client"];
    let picture = desk.picture(&[
        "--region",
        &format!(
            "{},{},{}x{}",
            client["x"], client["y"], client["width"], client["height"]
        ),
    ]);
    let colours: std::collections::HashSet<_> = picture.rgb.chunks(3).collect();
    assert!(
        colours.len() > 20,
        "{arguments:?} has {} colours",
        colours.len()
    );
    assert_eq!(desk.windows().len(), before + 1, "{:?}", desk.windows());
}

#[test]
fn launch_returns_a_drawn_window_or_the_reason() {
    let home = Home::default();
    let desk = home.start(&[]);
    assert_launches(&desk, &["Terminal"], "");
    assert_launches(&desk, &["files"], "user");
    assert_launches(
        &desk,
        &["browser", "/usr/share/deskbox/welcome.html"],
        "Chromium",
    );
    assert_launches(&desk, &["mousepad", ".bashrc"], ".bashrc");
    // A second copy hands its file to the first, and exits.
    assert!(
        desk.json("launch", &["editor", ".profile"])["window"]["title"]
            .as_str()
            .unwrap()
            .contains(".profile")
    );

    desk.run("launch", &["gimp"])
        .refused(1, &["made without gimp", "new --app gimp"]);
    desk.run("launch", &["edtor"])
        .refused(1, &["did you mean `editor`?"]);
    desk.run("launch", &["ls", "/nowhere"])
        .refused(1, &["ended with status 2", "/nowhere"]);
    desk.run("launch", &["sleep", "9", "--timeout", "300ms"])
        .refused(1, &["opened no window within 300ms"]);
    home.run(&["new", "--app", "gimpp"])
        .refused(1, &["did you mean `gimp`?"]);
    assert!(home.run(&["apps"]).ok().contains("libreoffice"));
}

#[test]
fn an_app_and_sound_can_be_added() {
    let home = Home::default();
    let desk = home.start(&["--minimal", "--app", "geany", "--audio"]);
    assert_launches(&desk, &["geany"], "Geany");
    let record = "pacat --raw /dev/urandom & timeout 5 parec --latency-msec 50 | tr -d '\\0' | head -c 1000 | wc -c; kill $!";
    assert_eq!(desk.shell(record), "1000");

    if is_full_run() {
        let desk = home.start(&["--app", "gimp,libreoffice,firefox,vlc,geany,xfce,opengl"]);
        assert_eq!(
            desk.shell("ps -o comm= -C xfwm4,xfce4-panel,openbox | sort | xargs"),
            "xfce4-panel xfwm4"
        );
        assert_launches(&desk, &["gimp"], "GNU Image Manipulation Program");
        assert_launches(&desk, &["vlc"], "VLC");
        assert_launches(&desk, &["firefox"], "Firefox");
        assert_launches(&desk, &["libreoffice", "--", "--writer"], "LibreOffice");
        let text = "Жук 東京 ÉéÑñØ";
        desk.ok("type", &[text]);
        desk.ok("key", &["ctrl+a", "ctrl+c"]);
        assert_eq!(desk.ok("clipboard get", &[]), text);
        let dialog = desk.json("key", &["ctrl+s", "--settle-timeout", "20s"])["report"]["opened"]
            [0]["frame"]
            .take();
        assert!(
            dialog["y"].as_i64().unwrap() + dialog["height"].as_i64().unwrap() <= 800,
            "{dialog}"
        );
        desk.ok("key", &["Escape"]);

        assert_launches(&desk, &["libreoffice", "--", "--calc"], "Calc");
        let table = "a\t\tb\n\tчай\t3\n\t\t東京\n".repeat(5);
        desk.ok("type", &[&table]);
        desk.ok(
            "key",
            &[
                "Right",
                "Right",
                "z",
                "Enter",
                "ctrl+Home",
                "ctrl+shift+End",
                "ctrl+c",
            ],
        );
        assert_eq!(desk.ok("clipboard get", &[]), table + "\t\tz");
        desk.feed("wallpaper", &["-"], &deskbox_tests::Picture::noise(8, 8))
            .refused(1, &["draws its own background"]);
        assert_launches(&desk, &["opengl"], "glxgears");
    }
}
