//! Recordings. They are checked by the ffprobe and ffmpeg of the box.

use std::time::{Duration, Instant};

use deskbox_tests::{Home, Picture, TestBox, by_display, eventually};
use serde_json::Value;

/// Saves the recording on the host, and describes a copy of that file, which the box then has as `/tmp/NAME`.
fn saved(desk: &TestBox, name: &str) -> Value {
    let file = desk.home.scratch(name);
    assert_eq!(desk.ok("record stop", &[&file]), file);
    desk.home
        .run(&["cp", &file, &format!("{}:/tmp/{name}", desk.id)])
        .ok();
    assert_eq!(desk.shell(&format!("ffmpeg -v error -i /tmp/{name} -fps_mode passthrough -enc_time_base demux -f null - 2>&1")), "");
    desk.shell(&format!(
        "ffprobe -v error -show_streams -show_format -of json /tmp/{name}"
    ))
    .parse()
    .unwrap()
}

fn seconds_of(described: &Value) -> f64 {
    described["duration"].as_str().unwrap().parse().unwrap()
}

fn frame_at(desk: &TestBox, name: &str, seconds: f64) -> Picture {
    let extract = format!(
        "ffmpeg -v error -i /tmp/{name} -vf fps=20 -ss {seconds} -frames:v 1 -pix_fmt rgb24 -c:v png -f image2pipe -"
    );
    Picture::decode(&desk.run("exec", &["--", "sh", "-c", &extract]).stdout)
}

#[track_caller]
fn assert_colour(picture: &Picture, (x, y): (usize, usize), expected: u32) {
    let (found, wanted) = (picture.pixel(x, y).to_be_bytes(), expected.to_be_bytes());
    assert!(
        found
            .iter()
            .zip(wanted)
            .all(|(found, wanted)| found.abs_diff(wanted) < 12),
        "{found:x?} at {x},{y} is not {expected:x}"
    );
}

/// Shows a page of one colour for two seconds, and gives the time of their middle.
fn show(desk: &TestBox, colour: u32, since: Instant) -> f64 {
    desk.ok(
        "open",
        &[&format!(
            "data:text/html,<body style='background:%23{colour:06x}'>"
        )],
    );
    let middle = since.elapsed().as_secs_f64() + 1.0;
    std::thread::sleep(Duration::from_secs(2));
    middle
}

#[test]
fn a_recording_has_the_right_length_and_outlives_crashes() {
    let home = Home::default();
    let desk = home.start(&["--size", "1001x701"]);
    assert_eq!(desk.ok("record status", &[]), "not recording");
    desk.run("record stop", &[])
        .refused(1, &["has not been recorded"]);
    desk.ok("move", &["700,500"]);
    let asked = Instant::now();
    desk.ok("record start", &[]);
    let start_up = asked.elapsed().as_secs_f64();
    desk.run("record start", &[])
        .refused(1, &["being recorded already"]);
    let mut shown = vec![(show(&desk, 0xd0_2040, asked), 0xd0_2040)];
    for (crash, colour) in [
        ("ffmpeg", 0x20_b060),
        (by_display("Xvfb", "sway"), 0x20_40e0),
        ("-f '[d]eskbox-agent serve'", 0xf0_d020),
    ] {
        desk.as_root(&format!("pkill -KILL {crash}"));
        eventually(0, || desk.run("open", &["about:blank"]).status);
        shown.push((show(&desk, colour, asked), colour));
    }
    assert!(desk.ok("record status", &[]).starts_with("recording: "));
    desk.run("record stop", &["video.avi"])
        .refused(1, &["cannot be saved as avi"]);
    let length = asked.elapsed().as_secs_f64();
    let video = saved(&desk, "video.mp4");

    let (stream, seconds) = (&video["streams"][0], seconds_of(&video["format"]));
    assert_eq!(
        (
            &stream["codec_name"],
            &stream["width"],
            video["streams"][1].is_null()
        ),
        (&"h264".into(), &1002.into(), true)
    );
    assert!(
        (length - start_up - 0.2..length + 1.0).contains(&seconds),
        "{seconds} is not {length}"
    );
    for (time, colour) in &shown {
        assert_colour(&frame_at(&desk, "video.mp4", *time), (300, 400), *colour);
    }
    let pointed = frame_at(&desk, "video.mp4", shown[0].0);
    assert!(
        (500..520).any(|y| pointed.pixel(703, y) >> 16 < 0x60),
        "the pointer is missing"
    );
}

#[test]
fn a_timelapse_skips_idle_time_and_a_stop_of_the_box_loses_nothing() {
    let home = Home::default();
    let desk = home.start(&[]);
    desk.ok(
        "open",
        &["data:text/html,<body style='background:%23d02040'><input autofocus>"],
    );
    desk.ok("record start", &[]);
    std::thread::sleep(Duration::from_secs(8));
    desk.ok("eval", &["document.body.style.background = '#2040e0'"]);
    desk.ok("resize", &["800x800"]);
    std::thread::sleep(Duration::from_secs(2));
    desk.ok("stop", &[]);
    desk.ok("resume", &[]);
    assert!(
        desk.ok("record status", &[])
            .ends_with("it ended because the box stopped")
    );
    desk.run("record start", &[])
        .refused(1, &["has not been saved"]);

    assert!(seconds_of(&saved(&desk, "video.mp4")["format"]) > 9.0);
    let seconds = seconds_of(&saved(&desk, "lapse.GIF")["format"]);
    assert!(seconds < 6.5, "{seconds}");
    assert_colour(&frame_at(&desk, "lapse.GIF", 0.0), (480, 400), 0xd0_2040);
    let last = frame_at(&desk, "lapse.GIF", seconds - 1.9);
    assert_colour(&last, (480, 400), 0x20_40e0);
    assert_colour(&last, (50, 400), 0);

    desk.ok("record start", &["--limit", "1s"]);
    eventually(true, || {
        desk.ok("record status", &[])
            .contains("it reached its limit of 1s")
    });
}

#[test]
fn a_box_with_audio_records_its_sound_in_time() {
    let home = Home::default();
    let desk = home.start(&["--minimal", "--app", "geany", "--audio"]);
    desk.run("record start", &[])
        .refused(1, &["needs ffmpeg", "--package ffmpeg"]);

    let desk = home.start(&["--audio"]);
    let asked = Instant::now();
    desk.ok("record start", &[]);
    std::thread::sleep(Duration::from_secs(3));
    let before = asked.elapsed().as_secs_f64();
    desk.shell("head -c 352800 /dev/urandom | pacat --raw --latency-msec 30");
    let after = asked.elapsed().as_secs_f64();
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(saved(&desk, "video.mp4")["streams"][1]["codec_name"], "aac");
    let noise = "ffmpeg -i /tmp/video.mp4 -af silencedetect=d=0.3 -f null - 2>&1 | grep -om1 'silence_end: [0-9.]*' | cut -c14-";
    let began: f64 = desk.shell(noise).parse().unwrap();
    assert!(
        (before - 0.3..after - 1.7).contains(&began),
        "the sound of {before} to {after} begins at {began}"
    );
}

#[test]
pub fn a_video_outlives_its_box() {
    let home = Home::default();
    let (desk, [given, kept]) = (
        home.start(&[]),
        ["given.mp4", "kept.mp4"].map(|name| home.scratch(name)),
    );
    desk.ok("record start", &[]);
    desk.launch(&["editor"]);
    desk.ok("record stop", &[&given]);
    desk.ok("rm", &[]);
    desk.ok("trace", &["--export", &kept]);
    assert!(std::fs::read(given).unwrap() == std::fs::read(kept).unwrap());
    desk.run("trace", &["--export", &home.scratch("kept.gif")])
        .refused(1, &["no .gif recording"]);
    assert_eq!(home.objects("traces/videos"), 1);
    desk.ok("trace rm", &[]);
    assert_eq!(home.objects("traces/videos"), 0);
}
