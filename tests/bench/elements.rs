use deskbox_proto::v1::SnapshotRequest;
use deskbox_tests::{Home, Page, peer_packages};
use serde_json::json;

use crate::{
    interfaces::{CLI, GRPC, HTTP, Interfaces, MCP},
    peers::{Arena, LARGE_PAGE},
    report::{Race, Sample, timed, verdict, weighed},
};

const PLAYWRIGHT: &str = "Playwright MCP";
const AGENT_BROWSER: &str = "agent-browser";
const CUA: &str = "cua-driver";
const EVERYTHING: &str = "deskbox CLI, every element";

fn command(arena: &Arena, verb: &str, arguments: &[&str]) -> Sample {
    weighed(|| {
        let output = arena.desk.command(verb, arguments).output().unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout.len()
    })
}

fn snapshot(way: &str, arena: &Arena, interfaces: &mut Interfaces) -> Sample {
    let id = arena.desk.id.clone();
    match way {
        GRPC => {
            let request = SnapshotRequest {
                r#box: id,
                text_only: true,
                ..SnapshotRequest::default()
            };
            weighed(|| {
                interfaces
                    .grpc(interfaces.client.elements().snapshot(request))
                    .text
                    .len()
            })
        }
        HTTP => timed(|| {
            interfaces.http(
                "POST",
                &format!("/v1/boxes/{id}/snapshot"),
                r#"{"text_only": true}"#,
            )
        }),
        MCP => timed(|| interfaces.mcp.call("snapshot", json!({"box": id}))),
        EVERYTHING => command(arena, "snapshot", &["--limit", "100000"]),
        _ => command(arena, "snapshot", &[]),
    }
}

pub fn large_page(home: &Home, interfaces: &mut Interfaces) {
    let mut arena = Arena::start(home, "1280x800");
    arena.install_playwright();
    arena.desk.ok("open", &[LARGE_PAGE]);
    interfaces.reconnect();
    let mut race = Race::new("A snapshot of the large page");
    for way in [GRPC, HTTP, MCP, CLI, EVERYTHING]
        .into_iter()
        .cycle()
        .take(50)
    {
        arena.rest();
        race.add(way, snapshot(way, &arena, interfaces));
    }
    let mut fresh = Vec::new();
    for _ in 0..5 {
        arena.desk.ok("reload", &["--no-wait"]);
        arena.rest();
        fresh.push((MCP, snapshot(MCP, &arena, interfaces)));
    }
    let url = format!(
        "http://localhost:8000/{}",
        LARGE_PAGE.trim_start_matches("/tmp/")
    );
    arena
        .desk
        .shell("read -r _ < <(python3 -u -m http.server -b 127.0.0.1 -d /tmp 8000 2>/dev/null)");
    for _ in 0..5 {
        arena.playwright("browser_navigate", json!({"url": url}));
        arena.rest();
        fresh.push((PLAYWRIGHT, arena.playwright("browser_snapshot", json!({}))));
    }
    for _ in 0..7 {
        arena.rest();
        race.add(PLAYWRIGHT, arena.playwright("browser_snapshot", json!({})));
    }
    race.print();
    race.expect_faster(MCP, PLAYWRIGHT, 8.0);
    race.expect_faster(EVERYTHING, PLAYWRIGHT, 8.0);
    verdict(
        race.bytes(CLI) < 20e3,
        &format!(
            "the default output is {:.1} KB; the limit is 20",
            race.bytes(CLI) / 1e3
        ),
    );
    let mut race = Race::new("Its first snapshot after it has loaded");
    fresh
        .into_iter()
        .for_each(|(way, sample)| race.add(way, sample));
    race.print();
    race.expect_faster(MCP, PLAYWRIGHT, 2.0);
}

/// agent-browser runs in the box, beside a Chromium of its own, and its time is taken there.
pub fn small_page(home: &Home, interfaces: &mut Interfaces) {
    let mut arena = Arena::start(home, "1280x800");
    let program = format!(
        "agent-browser-linux-{}",
        if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "x64"
        }
    );
    arena.desk.put(
        &peer_packages().join("agent-browser/bin"),
        &[&program],
        "/tmp/bench",
    );
    let program = format!("/tmp/bench/{program}");
    arena.desk.shell(&format!("chmod +x {program}"));
    let page = Page::open(&arena.desk, "form.html");
    let reference = |name: &str| {
        arena.desk.json("find", &[name])["elements"][0]["ref"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (save, name) = (reference("Save"), reference("Name"));
    interfaces.reconnect();

    let mut times = [(); 3].map(|()| Vec::new());
    for round in 0..40 {
        for way in [GRPC, MCP, CLI] {
            arena.rest();
            times[0].push((way, snapshot(way, &arena, interfaces)));
        }
        for (way, [save, name]) in [
            (CLI, [&*save, &*name]),
            ("deskbox CLI, by name", ["Save", "Name"]),
        ] {
            arena.rest();
            times[1].push((way, command(&arena, "click", &[save, "--no-wait"])));
            arena.rest();
            times[2].push((
                way,
                command(
                    &arena,
                    "fill",
                    &[name, &format!("{way} {round}"), "--no-wait"],
                ),
            ));
        }
    }
    page.expect(
        "[clicks.length, field('name')]",
        json!([80, "deskbox CLI, by name 39"]),
    );

    arena.desk.shell(&format!("{program} --headed --executable-path /usr/lib/chromium/chromium open http://localhost:8000/form.html >/dev/null 2>&1 </dev/null"));
    for round in 0..40 {
        let value = format!("Ada {round}");
        for (job, arguments) in [
            &["snapshot"][..],
            &["click", "#save"],
            &["fill", "[name=name]", &value],
        ]
        .into_iter()
        .enumerate()
        {
            arena.rest();
            times[job].push((
                AGENT_BROWSER,
                arena.run(&[&[&*program], arguments].concat()),
            ));
        }
    }

    for (job, samples) in ["A snapshot", "A click", "A fill"].into_iter().zip(times) {
        let mut race = Race::new(&format!("{job} on a small page"));
        samples
            .into_iter()
            .for_each(|(way, sample)| race.add(way, sample));
        race.print();
        race.expect_faster(CLI, AGENT_BROWSER, 2.0);
    }
}

/// Each first read is of a new Mousepad in a new box, whose accessibility bus neither contender has met.
pub fn widgets(home: &Home, interfaces: &mut Interfaces) {
    let (mut first, mut next) = (Vec::new(), Vec::new());
    for way in [MCP, CLI, CUA].into_iter().cycle().take(15) {
        let mut arena = Arena::start(home, "1280x800");
        let window = arena.desk.json("launch", &["editor"])["window"].take();
        interfaces.reconnect();
        if way == CUA {
            arena.cua("list_windows", json!({}));
        }
        for round in 0..6 {
            arena.rest();
            let sample = match way {
                CUA => arena.cua("get_window_state", json!({"pid": window["pid"], "window_id": window["id"], "include_screenshot": false})).0,
                _ => snapshot(way, &arena, interfaces),
            };
            if round == 0 { &mut first } else { &mut next }.push((way, sample));
        }
    }
    for (title, samples, target) in [
        ("The first read of Mousepad", first, 3.0),
        ("The next reads", next, 10.0),
    ] {
        let mut race = Race::new(title);
        samples
            .into_iter()
            .for_each(|(way, sample)| race.add(way, sample));
        race.print();
        race.expect_faster(MCP, CUA, target);
    }
}

pub fn partial(home: &Home, _: &mut Interfaces) {
    let desk = home.start(&["--app", "libreoffice"]);
    let editor = desk.launch(&["editor"]);
    desk.launch(&["libreoffice", "--", "--calc"]);
    desk.shell("pkill -STOP mousepad");
    let mut race = Race::new("Partial answers, while Mousepad is stopped");
    let subjects = [("Calc", &[][..]), ("Mousepad", &["--window", &editor])];
    for (subject, flags) in subjects.into_iter().cycle().take(10) {
        // A report would leave a listing behind for the snapshot to use.
        desk.ok("key", &["Down", "--no-wait"]);
        race.add(
            subject,
            timed(|| assert!(desk.ok("snapshot", flags).contains("(partial: "))),
        );
    }
    race.print();
    verdict(
        subjects
            .iter()
            .all(|(subject, _)| race.seconds(subject) < 3.0),
        "each must come within 3 s",
    );
    desk.ok("rm", &[]);
}
