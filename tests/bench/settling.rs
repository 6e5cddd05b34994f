use deskbox_proto::v1::{Capture, ClickRequest, Observe};
use deskbox_tests::{Home, Page, Picture};
use serde_json::json;

use crate::{
    interfaces::{CLI, GRPC, Interfaces, MCP},
    peers::Arena,
    report::{Race, timed},
};

const PLAYWRIGHT: &str = "Playwright MCP, click alone";
const ROUNDS: usize = 15;

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let mut arena = Arena::start(home, "1280x800");
    let desk = arena.desk.clone();
    let page = Page::open(&desk, "settle.html");
    let (target, file) = (page.point_of("quick"), home.scratch("settled.png"));
    let mut race = Race::new("Click, settle and screenshot: each shows the button's effect");
    for contender in [GRPC, MCP, CLI].repeat(ROUNDS) {
        page.ask("reset()");
        arena.rest();
        let mut picture = Vec::new();
        let sample = timed(|| match contender {
            GRPC => {
                let observe = Some(Observe {
                    settle: true,
                    screenshot: Some(Capture::default()),
                    ..Observe::default()
                });
                let request = ClickRequest {
                    r#box: desk.id.clone(),
                    target: target.clone(),
                    observe,
                    ..ClickRequest::default()
                };
                picture = interfaces
                    .grpc(interfaces.client.desktop().click(request))
                    .screenshot
                    .unwrap()
                    .data
                    .into();
            }
            MCP => {
                interfaces
                    .mcp
                    .call("click", json!({"box": desk.id, "target": target}));
                let shot = interfaces.mcp.call("screenshot", json!({"box": desk.id}));
                picture = base64::Engine::decode(
                    &base64::prelude::BASE64_STANDARD,
                    shot["content"][0]["data"].as_str().unwrap(),
                )
                .unwrap();
            }
            _ => {
                desk.ok("click", &[&target, "--screenshot", &file]);
                picture = std::fs::read(&file).unwrap();
            }
        });
        assert_eq!(Picture::decode(&picture).pixel(600, 400), 0x00_ff00);
        race.add(contender, sample);
    }

    arena.install_playwright();
    desk.ok("window close", &[&desk.windows()[0]["id"].to_string()]);
    arena.playwright(
        "browser_navigate",
        json!({"url": "http://localhost:8000/settle.html"}),
    );
    for _ in 0..ROUNDS {
        page.ask("reset()");
        arena.rest();
        race.add(
            PLAYWRIGHT,
            arena.playwright("browser_click", json!({"target": "#quick"})),
        );
        assert_eq!(page.ask("lamp.style.background"), "rgb(0, 255, 0)");
    }
    race.print();
    race.expect_faster(MCP, PLAYWRIGHT, 4.0);
}
