use deskbox_proto::v1::ScreenshotRequest;
use deskbox_tests::Home;
use serde_json::{Value, json};

use crate::{
    interfaces::{CLI, GRPC, HTTP, Interfaces, MCP},
    peers::{Arena, LARGE_PAGE},
    report::{Race, Sample, verdict, weighed},
};

const IMPORT: &str = "ImageMagick import";
const SCROT: &str = "scrot";
const CUA_WINDOW: &str = "cua-driver, window";
const CUA_DESKTOP: &str = "cua-driver, desktop";
const ROUNDS: usize = 15;

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let mut arena = Arena::start(home, "1280x800");
    arena.desk.ok("open", &[LARGE_PAGE]);
    let mut window = arena.browser_window();
    window["include_accessibility_tree"] = false.into();
    interfaces.reconnect();

    let mut changed = Race::new(
        "PNG of a changed 1280x800 screen: the large page, a screenful further each round",
    );
    for _ in 0..ROUNDS {
        arena.desk.ok("key", &["PageDown"]);
        for contender in [GRPC, HTTP, MCP, CLI, IMPORT, SCROT, CUA_WINDOW, CUA_DESKTOP] {
            // Every contender meets the same pixels. Before that, our cache is filled with others.
            arena.desk.ok("key", &["PageUp"]);
            arena.rest();
            arena.desk.picture(&[]);
            arena.desk.ok("key", &["PageDown"]);
            arena.rest();
            changed.add(contender, shoot(contender, &mut arena, interfaces, &window));
        }
    }
    changed.print();
    changed.expect_faster(GRPC, IMPORT, 30.0);
    changed.expect_faster(GRPC, CUA_WINDOW, 7.0);
    let size = changed.bytes(GRPC) / changed.bytes(IMPORT);
    verdict(
        size <= 1.5,
        &format!("the file is {size:.2}x the size of import's; the target is at most 1.5x"),
    );

    let mut unchanged = Race::new("PNG of an unchanged screen");
    for contender in [GRPC, HTTP, MCP, CLI, IMPORT] {
        for _ in 0..if contender == IMPORT { ROUNDS } else { 200 } {
            unchanged.add(contender, shoot(contender, &mut arena, interfaces, &window));
        }
    }
    unchanged.print();
    unchanged.expect_faster(GRPC, IMPORT, 150.0);
}

fn shoot(
    contender: &str,
    arena: &mut Arena,
    interfaces: &mut Interfaces,
    window: &Value,
) -> Sample {
    let id = arena.desk.id.clone();
    match contender {
        GRPC => {
            let request = ScreenshotRequest {
                r#box: id,
                ..ScreenshotRequest::default()
            };
            weighed(|| {
                interfaces
                    .grpc(interfaces.client.desktop().screenshot(request))
                    .image
                    .unwrap()
                    .data
                    .len()
            })
        }
        HTTP => weighed(|| interfaces.http("GET", &format!("/v1/boxes/{id}/screenshot"), "")),
        MCP => weighed(|| {
            interfaces.mcp.call("screenshot", json!({"box": id}))["content"][0]["data"]
                .as_str()
                .unwrap()
                .len()
                * 3
                / 4
        }),
        CLI => weighed(|| {
            arena
                .desk
                .command("screenshot", &["-"])
                .output()
                .unwrap()
                .stdout
                .len()
        }),
        IMPORT => arena.run(&["import", "-silent", "-window", "root", "png:-"]),
        SCROT => arena.run(&["scrot", "-"]),
        CUA_WINDOW => arena.cua("get_window_state", window.clone()).0,
        _ => arena.cua("get_desktop_state", json!({})).0,
    }
}
