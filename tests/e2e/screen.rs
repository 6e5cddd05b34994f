use deskbox_tests::{Home, Page, Picture, by_display, repetitions};

#[test]
fn the_first_screenshot_is_a_painted_desktop() {
    let home = Home::default();
    for size in [[1280, 800], [321, 203], [3840, 2160]]
        .into_iter()
        .cycle()
        .take(repetitions(6, 60))
    {
        let desk = home.start(&["--size", &format!("{}x{}", size[0], size[1])]);
        let picture = desk.picture(&[]);
        assert_eq!([picture.width, picture.height], size);
        picture.assert_painted();
        desk.ok("rm", &[]);
    }
}

#[test]
fn screenshots_follow_each_change_pixel_for_pixel() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    // A blinking caret would differ between the two captures.
    page.ask("field.blur()");
    let changes = [
        "pad.style.background = '#1e90ff'",
        "field.value = 'Жук 東京 🙂'",
        "pad.style.background = 'conic-gradient(red, blue)'",
    ];
    let mut previous = desk.picture(&[]);
    for change in changes {
        page.ask(change);
        desk.ok("wait", &[]);
        let picture = desk.picture(&[]);
        let grab = by_display(
            "ffmpeg -v error -f x11grab -draw_mouse 0 -i :0 -frames:v 1 -f rawvideo -pix_fmt rgb24 -",
            "grim -t ppm - | tail -n +4",
        );
        assert!(
            picture.rgb == desk.run("exec", &["--", "sh", "-c", grab]).stdout,
            "{change}"
        );
        assert!(
            picture != previous && picture == desk.picture(&[]),
            "{change}"
        );
        previous = picture;
    }
}

#[test]
fn a_screenshot_goes_where_it_is_asked_to() {
    let home = Home::default();
    let desk = home.start(&[]);
    let file = home.scratch("shot.png");
    assert_eq!(desk.ok("screenshot", &[&file]), file);
    Picture::decode(&std::fs::read(&file).unwrap()).assert_painted();
    let unnamed = desk.ok("screenshot", &[]);
    assert_eq!(
        std::fs::read(&unnamed).unwrap(),
        std::fs::read(&file).unwrap()
    );
    std::fs::remove_file(unnamed).unwrap();
    desk.run("screenshot", &[&home.scratch("shot.gif")])
        .refused(1, &["cannot be saved as gif"]);
    desk.run("screenshot", &["/no/such/folder/shot.png"])
        .refused(1, &["cannot save /no/such/folder/shot.png"]);
}

#[test]
fn waiting_for_a_restless_screen_times_out() {
    let home = Home::default();
    let desk = home.start(&[]);
    Page::open(&desk, "input.html").ask(
        "void pad.animate({background: ['red', 'blue']}, {duration: 500, iterations: Infinity})",
    );
    desk.run("wait", &["--still", "900ms", "--timeout", "1s"])
        .refused(1, &["not still for 900ms within 1s"]);
    desk.run("wait", &["--still", "5"])
        .refused(2, &["is not a duration"]);
}

#[test]
fn a_screenshot_can_be_a_part_scaled_bounded_or_with_the_pointer() {
    let home = Home::default();
    let desk = home.start(&[]);
    let window = desk.launch(&["editor"]);
    let whole = desk.picture(&[]);
    let assert_part = |flags: &[&str], [x, y, width, height]: [usize; 4]| {
        let part = desk.picture(flags);
        assert_eq!([part.width, part.height], [width, height]);
        assert!((0..height).all(|row| {
            (0..width).all(|column| part.pixel(column, row) == whole.pixel(x + column, y + row))
        }));
    };
    assert_part(&["--region", "7,700,301x99"], [7, 700, 301, 99]);
    let frame = desk.windows()[0]["frame"].clone();
    assert_part(
        &["--window", &window],
        ["x", "y", "width", "height"].map(|name| frame[name].to_string().parse().unwrap()),
    );
    for (flags, size) in [
        (["--scale", "0.5"], [640, 400]),
        (["--max-size", "1000"], [1000, 625]),
        (["--max-size", "5000"], [1280, 800]),
    ] {
        let scaled = desk.picture(&flags);
        assert_eq!([scaled.width, scaled.height], size);
        assert_eq!(scaled.pixel(scaled.width - 5, scaled.height - 5), 0x16_1d2a);
    }
    desk.ok("move", &["100,100"]);
    let around =
        |flags: &[&str], region: &str| desk.picture(&[flags, &["--region", region]].concat());
    assert!(around(&["--pointer"], "90,90,40x40") != around(&[], "90,90,40x40"));
    assert!(around(&["--pointer"], "140,90,40x40") == around(&[], "140,90,40x40"));

    let jpeg = home.scratch("shot.jpg");
    desk.ok("screenshot", &[&jpeg]);
    let decoded = desk
        .feed(
            "exec",
            &[
                "-i", "--", "ffmpeg", "-f", "mjpeg", "-i", "-", "-f", "rawvideo", "-pix_fmt",
                "rgb24", "-",
            ],
            &std::fs::read(jpeg).unwrap(),
        )
        .stdout;
    let error: usize = decoded
        .iter()
        .zip(&whole.rgb)
        .map(|(lossy, exact)| usize::from(lossy.abs_diff(*exact)))
        .sum();
    assert!(
        decoded.len() == whole.rgb.len() && error < 3 * decoded.len(),
        "{error}"
    );

    desk.feed("wallpaper", &["-"], &Picture::noise(1280, 800))
        .ok();
    for flags in [&[][..], &["--format", "png"]] {
        let bounded = desk
            .run(
                "screenshot",
                &[&["-", "--max-bytes", "50k"], flags].concat(),
            )
            .stdout;
        assert!(
            (20_000..=51_200).contains(&bounded.len())
                && bounded.starts_with(b"\x89PNG") != flags.is_empty(),
            "{}",
            bounded.len()
        );
    }
    desk.run("screenshot", &["--region", "1200,0,81x10"])
        .refused(1, &["not within the 1280x800 screen"]);
    desk.run("screenshot", &["--scale", "7"])
        .refused(1, &["over 8192 pixels"]);
    desk.run("screenshot", &["--window", "999"])
        .refused(1, &["no window 999"]);
}

#[test]
fn frames_come_on_change_and_only_then() {
    use std::io::BufRead;
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "settle.html");
    let mut stream = desk
        .command(
            "frames",
            &[
                &home.scratch("frames"),
                "--count",
                "3",
                "--region",
                "500,350,50x50",
            ],
        )
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut paths = std::io::BufReader::new(stream.stdout.take().unwrap()).lines();
    let mut next =
        || Picture::decode(&std::fs::read(paths.next().unwrap().unwrap()).unwrap()).pixel(0, 0);
    assert_eq!(next(), 0xff_0000);
    desk.ok("click", &[&page.point_of("field")]);
    desk.ok("click", &[&page.point_of("quick")]);
    assert_eq!(next(), 0x00_ff00);
    page.ask("reset()");
    assert_eq!(next(), 0xff_0000);
    assert!(stream.wait().unwrap().success());
}

#[test]
fn a_running_screen_is_resized_with_its_windows_and_wallpaper() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    desk.ok("type", &["kept"]);
    for [width, height] in [[1920, 1080], [800, 600], [3840, 2160], [1280, 800]] {
        desk.ok(
            "resize",
            &[&format!("{width}x{height}"), "--settle-timeout", "30s"],
        );
        let picture = desk.picture(&[]);
        assert_eq!(
            [
                picture.width,
                picture.height,
                picture.pixel(width - 9, height - 9) as usize
            ],
            [width, height, 0x16_1d2a]
        );
        page.expect(
            "[innerWidth, screen.height, field.value]",
            serde_json::json!([width, height, "kept"]),
        );
        desk.ok("click", &[&format!("{},400", width - 50)]);
        page.expect(
            "only('mouseup').at(-1)",
            format!("mouseup 0 at {},400", width - 50),
        );
    }
    let (too_large, limit) =
        by_display(("4000x800", "can grow to 3840x2160"), ("9000x800", "8192"));
    desk.run("resize", &[too_large]).refused(1, &[limit]);

    desk.ok("window close", &[&desk.windows()[0]["id"].to_string()]);
    let noise = Picture::noise(1280, 800);
    desk.feed("wallpaper", &["-"], &noise).ok();
    assert!(desk.picture(&[]).rgb[..2_000_000] == Picture::decode(&noise).rgb[..2_000_000]);
    let orange = desk
        .run(
            "exec",
            &[
                "--",
                "sh",
                "-c",
                "ffmpeg -f lavfi -i color=0xff8000:64x64 -frames:v 1 -f mjpeg -",
            ],
        )
        .stdout;
    desk.feed("wallpaper", &["-"], &orange).ok();
    desk.feed("wallpaper", &["-"], b"GIF89a")
        .refused(1, &["not a usable PNG or JPEG"]);
    desk.ok("resize", &["1600x900"]);
    let [_, red, green, blue] = desk.picture(&[]).pixel(1500, 20).to_be_bytes();
    assert!(red > 245 && green.abs_diff(128) < 10 && blue < 10);
}

#[test]
fn each_of_eight_screens_has_its_own_windows_clipboard_and_browser() {
    let home = Home::default();
    let desk = home.start(&["--screens", "2"]);
    assert_eq!(
        desk.shell(by_display("pgrep -cx Xvfb", "pgrep -cx sway")),
        "2"
    );
    for screen in (0..8).map(|number| number.to_string()) {
        desk.picture(&["--screen", &screen]).assert_painted();
        desk.ok("clipboard set", &[&screen, "--screen", &screen]);
    }
    for screen in (0..8).map(|number| number.to_string()) {
        assert_eq!(
            desk.ok(
                "exec",
                &[
                    "--screen",
                    &screen,
                    "--",
                    "sh",
                    "-c",
                    by_display("xclip -o -selection clipboard", "wl-paste")
                ]
            ),
            screen
        );
    }
    desk.run("screenshot", &["--screen", "8"])
        .refused(1, &["screens 0 to 7"]);

    let page = Page::open(&desk, "input.html");
    page.ask("document.cookie = 'who=first'");
    desk.launch(&["editor"]);
    desk.launch(&["editor", "--screen", "5"]);
    desk.ok(
        "open",
        &["localhost:8000/input.html?fifth", "--screen", "5"],
    );
    desk.ok("type", &["five", "--screen", "5"]);
    page.expect(
        "[location.search, document.cookie, field.value]",
        serde_json::json!(["?fifth", "", "five"]),
    );
    let count = |screen: &str| {
        desk.json("window ls", &["--screen", screen])["windows"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!(["0", "5", "6"].map(count), [2, 2, 0]);
}
