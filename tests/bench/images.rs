use deskbox_proto::v1::{Capture, ImageFormat, ScreenshotRequest};
use deskbox_tests::Home;

use crate::{
    interfaces::Interfaces,
    peers::{Arena, LARGE_PAGE},
    report::{Race, weighed},
};

const ROUNDS: usize = 5;

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let jpeg = Capture {
        format: ImageFormat::Jpeg.into(),
        ..Capture::default()
    };
    let half = Capture {
        scale: 0.5,
        ..Capture::default()
    };
    let forms: [(&str, Capture, &[&str]); 3] = [
        ("PNG", Capture::default(), &["png:-"]),
        ("JPEG", jpeg, &["-quality", "80", "jpeg:-"]),
        ("PNG at half size", half, &["-resize", "50%", "png:-"]),
    ];
    for (size, is_photo) in [
        ("1280x800", false),
        ("1920x1080", false),
        ("3840x2160", false),
        ("1280x800", true),
    ] {
        let mut arena = Arena::start(home, size);
        let desk = arena.desk.clone();
        if is_photo {
            desk.shell("for n in 0 1; do convert -seed $n -size 1280x800 plasma:fractal -blur 0x1 -depth 8 $n.png; done; echo '<body style=margin:0><img src=0.png style=display:block><img src=1.png>' > photo.html");
        }
        desk.ok(
            "open",
            &[if is_photo {
                "/home/user/photo.html"
            } else {
                LARGE_PAGE
            }],
        );
        let mut race = Race::new(&format!(
            "A wholly changed {size} screen of {}",
            if is_photo {
                "a photo-like picture"
            } else {
                "the large page"
            }
        ));
        let mut keys = ["PageDown", "PageUp"].into_iter().cycle();
        for (form, capture, import) in forms.repeat(ROUNDS) {
            desk.ok("key", &[keys.next().unwrap()]);
            arena.rest();
            let request = ScreenshotRequest {
                r#box: desk.id.clone(),
                capture: Some(capture),
                ..ScreenshotRequest::default()
            };
            race.add(
                &format!("deskbox, {form}"),
                weighed(|| {
                    interfaces
                        .grpc(interfaces.client.desktop().screenshot(request))
                        .image
                        .unwrap()
                        .data
                        .len()
                }),
            );
            race.add(
                &format!("import, {form}"),
                arena.run(&[&["import", "-silent", "-window", "root"], import].concat()),
            );
        }
        race.print();
        for (form, ..) in forms {
            race.expect_faster(&format!("deskbox, {form}"), &format!("import, {form}"), 2.0);
        }
    }
}
