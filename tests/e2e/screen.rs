use deskbox_tests::{Home, Page, Picture, repetitions};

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
        let grab = "ffmpeg -v error -f x11grab -draw_mouse 0 -i :1 -frames:v 1 -f rawvideo -pix_fmt rgb24 -";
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
