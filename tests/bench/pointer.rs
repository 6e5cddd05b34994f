use deskbox_proto::v1::ClickRequest;
use deskbox_tests::{Home, Page};
use serde_json::json;

use crate::{
    interfaces::{CLI, GRPC, HTTP, Interfaces},
    peers::Arena,
    report::{Race, timed},
};

const CUA: &str = "cua-driver";
const XDOTOOL: &str = "xdotool";
const ROUNDS: usize = 30;

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let mut arena = Arena::start(home, "1280x800");
    let desk = arena.desk.clone();
    let page = Page::open(&desk, "input.html");
    interfaces.reconnect();
    let mut clicks = 0;
    let mut click = |contender: &str, arena: &mut Arena| {
        clicks += 1;
        let (x, y) = (200 + clicks % 7 * 100, 500);
        let (id, target) = (desk.id.clone(), format!("{x},{y}"));
        match contender {
            GRPC => {
                let request = ClickRequest {
                    r#box: id,
                    target,
                    ..ClickRequest::default()
                };
                timed(|| interfaces.grpc(interfaces.client.desktop().click(request)))
            }
            HTTP => timed(|| {
                interfaces.http(
                    "POST",
                    &format!("/v1/boxes/{id}/click"),
                    &json!({"target": target}).to_string(),
                )
            }),
            CLI => timed(|| {
                desk.command("click", &[&target, "--no-wait"])
                    .output()
                    .unwrap()
            }),
            CUA => {
                arena
                    .cua("click", json!({"scope": "desktop", "x": x, "y": y}))
                    .0
            }
            _ => arena.run(&[
                "xdotool",
                "mousemove",
                &x.to_string(),
                &y.to_string(),
                "click",
                "1",
            ]),
        }
    };

    for (title, rests) in [
        ("Click, sent, one after another", false),
        ("Click, sent, each on a machine that has gone idle", true),
    ] {
        let mut race = Race::new(title);
        for contender in [GRPC, HTTP, CLI, CUA, XDOTOOL] {
            page.ask("received.length = 0");
            for round in 0..ROUNDS {
                if rests || round == 0 {
                    arena.rest();
                }
                race.add(contender, click(contender, &mut arena));
            }
            page.expect("only('mouseup').length", ROUNDS);
        }
        race.print();
        race.expect_faster(GRPC, CUA, 50.0);
    }
}
