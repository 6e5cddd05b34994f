//! uinput, in a microVM, whose kernel has it.

use deskbox_tests::{Session, eventually, on_runtime};

const PACKAGES: [&str; 3] = ["--wayland", "--package", "udev"];
/// The kernel's types of event, and of what.
const KEY: u16 = 1;
const ABSOLUTE: u16 = 3;
const LEFT_BUTTON: u16 = 0x110;
const KEY_Y: u16 = 21;

#[test]
#[ignore = "it needs QEMU"]
fn uinput_drives_a_display_that_reads_real_devices() {
    deskbox_tests::Home::default()
        .run(&[&["image", "build"][..], &PACKAGES].concat())
        .ok();
    on_runtime("microvm", |site| {
        let home = site.home();
        let machine = home.start(&PACKAGES);
        machine.as_root("/usr/lib/systemd/systemd-udevd --daemon >/dev/null 2>&1; udevadm trigger -s input; udevadm settle").ok();
        let session = Session::log_in(&machine, &["sway-with-devices"], true);
        let desk = session.attach(&["--uinput"]);
        for name in ["pointer", "keyboard"] {
            let node = format!(
                "/dev/input/$(basename $(dirname $(grep -lx 'deskbox {name}' /sys/class/input/input*/name))/event*)"
            );
            session.start(&format!("dd if={node} of=/tmp/{name} bs=24"));
        }
        session.start("sh -c 'exec stdbuf -oL xev -event mouse -event keyboard > /tmp/events'");
        eventually(1, || desk.windows().len());
        eventually("2", || {
            session.shell("swaymsg -t get_inputs | grep -c '\"name\": \"deskbox' || true")
        });
        session.shell("swaymsg fullscreen enable");
        let found =
            |pattern: &str| session.shell(&format!("grep -oP '{pattern}' /tmp/events | tail -n 1"));
        // Each is its type, its code and its value, without the time and the ends of reports.
        let read = |name: &str| -> Vec<(u16, u16, i32)> {
            let bytes = session.run(&format!("cat /tmp/{name}")).stdout;
            let parse = |&[.., a, b, c, d, e, f, g, h]: &[u8; 24]| {
                (
                    u16::from_ne_bytes([a, b]),
                    u16::from_ne_bytes([c, d]),
                    i32::from_ne_bytes([e, f, g, h]),
                )
            };
            bytes
                .as_chunks()
                .0
                .iter()
                .map(parse)
                .filter(|event| event.0 != 0)
                .collect()
        };

        desk.ok("click", &["640,400"]);
        eventually("root:(640,400)", || found(r"root:\(.*\)"));
        eventually("button 1", || found(r"button \d"));
        assert_eq!(
            read("pointer"),
            [
                (ABSOLUTE, 0, 32769),
                (ABSOLUTE, 1, 32769),
                (KEY, LEFT_BUTTON, 1),
                (KEY, LEFT_BUTTON, 0)
            ]
        );
        for corner in ["0,0", "1279,799"] {
            desk.ok("move", &[corner]);
            eventually(format!("root:({corner})"), || found(r"root:\(.*\)"));
        }
        desk.ok("scroll", &["down", "1"]);
        eventually("button 5", || found(r"button \d"));

        // The session's layout is German, where z is on the key that is y elsewhere.
        desk.ok("type", &["zÄ@"]);
        eventually("zÄ@", || {
            session.shell(r#"grep -A4 ^KeyPress /tmp/events | grep -oP 'XLookupString.*"\K.+(?=")' | tr -d '\n'"#)
        });
        assert!(
            read("keyboard")
                .windows(2)
                .any(|pair| pair == [(KEY, KEY_Y, 1), (KEY, KEY_Y, 0)])
        );
        desk.run("type", &["東"])
            .refused(1, &["character 1", "--paste"]);
        assert_eq!(super::parts(&desk)[1..3], ["uinput", "uinput"]);
        desk.ok("rm", &[]);
        eventually(1, || {
            session
                .run("grep -q deskbox /proc/bus/input/devices")
                .status
        });
    });
}
