//! Screen leases.

use deskbox_tests::{Home, Page};
use serde_json::json;

#[test]
fn a_lease_keeps_other_programs_off_its_screen() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "input.html");
    let holder = desk.ok("lease take", &[]);
    let leased = ["screen 0 is leased to", &holder];
    desk.ok("type", &["mine", "--holder", &holder]);
    desk.run("type", &["theirs"]).refused(1, &leased);
    desk.run("eval", &["field.value = ''", "--holder", "other"])
        .refused(1, &leased);
    desk.run("lease take", &[]).refused(1, &leased);
    desk.run("lease release", &[]).refused(1, &leased);
    let call = json!({"type": "tool_use", "id": "1", "name": "computer", "input": {"action": "type", "text": "!"}}).to_string();
    desk.feed("tool call", &["-"], call.as_bytes())
        .refused(1, &leased);
    desk.feed("tool call", &["-", "--holder", &holder], call.as_bytes())
        .ok();
    page.expect("field.value", "mine!");
    desk.picture(&[]);
    desk.ok("click", &["5,5", "--screen", "1"]);

    // One that its holder has forgotten ends by itself, and whoever waits gets the screen.
    desk.ok("lease take", &["--holder", &holder, "--ttl", "1s"]);
    assert_eq!(
        desk.ok("lease take", &["--holder", "next", "--timeout", "30s"]),
        "next"
    );
    desk.run("type", &["a", "--holder", &holder])
        .refused(1, &["leased to \"next\""]);
    desk.ok("lease release", &["--force"]);
    desk.ok("type", &["?"]);
    page.expect("field.value", "mine!?");
}
