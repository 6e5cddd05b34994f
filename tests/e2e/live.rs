//! A box at a real vendor, for somebody who has a key: `make test-live ONLY=PROVIDER`. The vendor charges for it.

use deskbox_tests::{Home, Page, TestBox, Viewer};

fn a_box_lives_at(provider: &str) {
    assert!(
        std::env::var_os("DESKBOX_TEST_LIVE").is_some(),
        "only `make test-live` may reach a vendor"
    );
    let mut home = Home::default();
    home.launcher = vec![deskbox_tests::cloud::stripped_deskbox()];
    home.run(&["runtime", "add", provider]).ok();
    let desk = home.start(&["--runtime", provider, "--ttl", "30m"]);
    println!("{}", desk.ok("doctor", &[]));
    let page = Page::open(&desk, "input.html");
    desk.ok("click", &["css:#field"]);
    desk.ok("type", &["Жук 東京"]);
    page.expect("field.value", "Жук 東京");
    crate::viewing::assert_shows_the_screen(&mut Viewer::open(&desk.ok("view", &[])), &desk);
    assert_ne!(
        desk.run("exec", &["--", "curl", "-sm", "10", "https://example.com"])
            .status,
        0
    );

    desk.shell("echo kept > proof");
    home.kill_server();
    let fork = TestBox {
        home: &home,
        id: desk.ok("fork", &[]),
    };
    desk.ok("stop", &[]);
    desk.ok("resume", &[]);
    assert_eq!(
        [desk.shell("cat proof"), fork.shell("cat proof")],
        ["kept"; 2]
    );
    home.run(&["rm", &desk.id, &fork.id]).ok();

    let listed = home.start_online(&[
        "--runtime",
        provider,
        "--ttl",
        "30m",
        "--allow-domain",
        "example.com",
    ]);
    let fetch = |address| {
        listed
            .run("exec", &["--", "curl", "-sfm", "10", address])
            .status
            == 0
    };
    assert_eq!(
        [fetch("https://example.com"), fetch("https://example.org")],
        [true, false]
    );
    listed.ok("rm", &[]);
    deskbox_tests::eventually(true, || {
        home.run(&["doctor"])
            .text()
            .contains("each with this server's label belongs to a box")
    });
}

macro_rules! live {
    ($($provider:ident),*) => {$(
        #[test]
        #[ignore = "it needs a key, and costs money"]
        fn $provider() {
            a_box_lives_at(stringify!($provider));
        }
    )*};
}

live!(e2b, daytona, vercel, modal);
