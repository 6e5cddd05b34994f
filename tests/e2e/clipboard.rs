use deskbox_tests::{Home, Page, Picture, TestBox, by_display};

fn digest(desk: &TestBox, bytes: &[u8]) -> String {
    desk.feed("exec", &["-i", "--", "sha256sum"], bytes).ok()[..64].to_owned()
}

#[test]
fn twenty_mebibytes_of_text_go_to_a_page_and_back() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "clipboard.html");
    let mut random = fastrand::Rng::with_seed(13);
    let text: String = (0..(20 << 20) / 2)
        .map(|_| random.char('а'..='я'))
        .collect();
    desk.feed("clipboard set", &["-"], text.as_bytes()).ok();
    desk.ok("key", &["ctrl+v", "--settle-timeout", "30s"]);
    page.expect("pasted", digest(&desk, text.as_bytes()));
    desk.ok("key", &["ctrl+c", "--settle-timeout", "30s"]);
    assert!(desk.run("clipboard get", &[]).stdout == format!("{text}!").as_bytes());
    assert!(desk.ok("clipboard types", &[]).starts_with("text/plain\n"));
    assert!(
        desk.ok("clipboard get", &["--type", "text/html"])
            .contains("<b>copied</b>")
    );
}

#[test]
fn a_five_mebibyte_png_goes_both_ways() {
    let home = Home::default();
    let desk = home.start(&[]);
    let picture = Picture::noise(1400, 1250);
    assert!(picture.len() > 5 << 20);
    desk.feed("clipboard set", &["-", "--type", "image/png"], &picture)
        .ok();
    assert_eq!(desk.ok("clipboard types", &[]), "image/png");
    let page = Page::open(&desk, "clipboard.html");
    desk.ok("key", &["ctrl+v", "--settle-timeout", "30s"]);
    page.expect("pasted", digest(&desk, &picture));

    desk.ok("clipboard set", &["something else"]);
    desk.feed(
        "exec",
        &[
            "-i",
            "--",
            "sh",
            "-c",
            by_display(
                "xclip -selection clipboard -t image/png",
                "wl-copy -t image/png",
            ),
        ],
        &picture,
    )
    .ok();
    deskbox_tests::eventually("image/png", || desk.ok("clipboard types", &[]));
    assert!(desk.run("clipboard get", &["--type", "image/png"]).stdout == picture);
    desk.run("clipboard get", &["--type", "text/html"])
        .refused(1, &["does not offer", "it offers: image/png"]);
}

#[test]
fn the_two_selections_are_apart_and_start_empty() {
    let home = Home::default();
    let desk = home.start(&[]);
    assert_eq!(desk.ok("clipboard get", &[]), "");
    desk.launch(&["editor"]);
    desk.ok("clipboard set", &["Жук\r\n"]);
    desk.ok("clipboard set", &["東京", "--primary"]);
    desk.ok("click", &["640,400", "--button", "middle"]);
    desk.ok("key", &["ctrl+a"]);
    assert_eq!(desk.ok("clipboard get", &["--primary"]), "東京");
    assert_eq!(desk.run("clipboard get", &[]).stdout, "Жук\r\n".as_bytes());

    desk.shell("pkill -STOP mousepad");
    desk.run("clipboard get", &["--primary"])
        .refused(1, &["does not answer"]);
    desk.feed("clipboard set", &["-"], &vec![b'x'; (31 << 20) + 1])
        .refused(1, &["at most 31"]);
}
