use deskbox_tests::{Home, Page};
use serde_json::json;

use crate::{
    interfaces::{CLI, Interfaces, MCP},
    peers::Arena,
    report::{Race, timed, verdict},
};

const XDOTOOL: &str = "xdotool";
const CUA: &str = "cua-driver";
const ROUNDS: usize = 3;

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let ascii = |round: usize| {
        ('!'..='~')
            .chain([' '])
            .cycle()
            .skip(round)
            .take(500)
            .collect::<String>()
    };
    // No round can use the keys that an earlier one was lent.
    let han = |round: usize| ('一'..).skip(round * 300).take(300).collect::<String>();
    race(
        home,
        interfaces,
        "500 ASCII characters into Chromium",
        ascii,
        &[CLI, MCP, XDOTOOL, CUA],
    )
    .expect_faster(CLI, XDOTOOL, 6.0);
    race(
        home,
        interfaces,
        "300 distinct Han characters into Chromium",
        han,
        &[CLI, MCP, CUA],
    )
    .expect_faster(MCP, CUA, 3.0);
}

/// Ours includes settling. The peers are timed only until they have sent their keys.
fn race(
    home: &Home,
    interfaces: &mut Interfaces,
    title: &str,
    text_of: impl Fn(usize) -> String,
    contenders: &[&str],
) -> Race {
    let mut arena = Arena::start(home, "1280x800");
    let desk = arena.desk.clone();
    let page = Page::open(&desk, "input.html");
    let window = desk.windows()[0]["id"].to_string();
    let mut race = Race::new(title);
    let (mut all_exact, mut slowest_answer) = (true, 0.0f64);
    for (round, &contender) in contenders
        .iter()
        .flat_map(|contender| [contender; ROUNDS])
        .enumerate()
    {
        let text = text_of(round);
        page.ask("field.value = ''");
        arena.rest();
        race.add(
            contender,
            match contender {
                CLI => timed(|| desk.ok("type", &["--", &text])),
                MCP => timed(|| {
                    interfaces
                        .mcp
                        .call("type", json!({"box": desk.id, "text": text}))
                }),
                XDOTOOL => arena.run(&["xdotool", "type", "--", &text]),
                _ => {
                    arena
                        .cua("type_text", json!({"scope": "desktop", "text": text}))
                        .0
                }
            },
        );
        if matches!(contender, CLI | MCP) {
            slowest_answer = slowest_answer
                .max(timed(|| desk.ok("window focus", &[&window, "--no-wait"])).seconds);
            all_exact &= page.ask("field.value") == text;
        }
    }
    race.print();
    verdict(
        all_exact,
        "each of our texts was in the page, exactly, when the call returned",
    );
    verdict(
        slowest_answer < 1.0,
        &format!(
            "the window manager then answered within {:.0} ms; the target is 1 s",
            slowest_answer * 1e3
        ),
    );
    race
}
