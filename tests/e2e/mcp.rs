use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_tests::{Home, Isolation, McpClient, Page, Picture, TestBox, isolated};
use serde_json::{Value, json};

use crate::http::curl;

fn text(result: &Value) -> Value {
    serde_json::from_str(
        result["content"].as_array().unwrap().last().unwrap()["text"]
            .as_str()
            .unwrap(),
    )
    .unwrap()
}

/// Each of these makes some client drop every tool.
fn assert_plain(schema: &Value) {
    assert!(schema["type"].is_string(), "{schema}");
    for (keyword, value) in schema.as_object().unwrap() {
        assert!(
            !["$ref", "oneOf", "anyOf", "allOf"].contains(&keyword.as_str()),
            "{schema}"
        );
        match keyword.as_str() {
            "properties" => value.as_object().unwrap().values().for_each(assert_plain),
            "items" | "additionalProperties" => assert_plain(value),
            _ => {}
        }
    }
}

#[test]
fn the_tool_list_is_small_and_plain() {
    let home = Home::default();
    let tools =
        McpClient::spawn(home.command(&["mcp"])).request("tools/list", json!({}))["tools"].take();
    assert!(
        tools.to_string().len() < 12_000 && tools.as_array().unwrap().len() <= 15,
        "{}",
        tools.to_string().len()
    );
    for tool in tools.as_array().unwrap() {
        assert_plain(&tool["inputSchema"]);
        let reads = ["list_boxes", "screenshot", "snapshot", "wait"]
            .contains(&tool["name"].as_str().unwrap());
        assert_eq!(tool["annotations"]["readOnlyHint"], reads, "{tool}");
    }
}

#[test]
fn a_model_drives_a_box_over_stdio() {
    Home::default().run(&["image", "build"]).ok();
    isolated(Isolation::MountsAndNetwork, || {
        let home = Home::default();
        let mut model = McpClient::spawn(home.command(&["mcp"]));
        let widened = model.call("create_box", json!({"spec": {"network": "unrestricted"}}));
        assert_eq!(
            [&widened["isError"], &text(&widened)["code"]],
            [&json!(true), &json!("permission_denied")]
        );

        let id = text(&model.call("create_box", json!({})))["id"]
            .as_str()
            .unwrap()
            .to_owned();
        let shot = model.call("screenshot", json!({"box": id}));
        assert!(
            shot["structuredContent"].is_null()
                && shot["content"][1]["text"].as_str().unwrap().len() < 300
        );
        Picture::decode(
            &BASE64
                .decode(shot["content"][0]["data"].as_str().unwrap())
                .unwrap(),
        )
        .assert_painted();

        let desk = TestBox {
            home: &home,
            id: id.clone(),
        };
        let page = Page::open(&desk, "input.html");
        model.call(
            "click",
            json!({"box": id, "target": page.point_of("field")}),
        );
        assert!(
            text(&model.call("type", json!({"box": id, "text": "wrong"})))["report"]
                .as_str()
                .unwrap()
                .contains("the screen changed at")
        );
        model.call("key", json!({"box": id, "keys": ["CTRL", "A"]}));
        model.call("type", json!({"box": id, "text": "Жук"}));
        page.expect("field.value", "Жук");
        assert_eq!(
            text(&model.call("key", json!({"box": id, "keys": ["Entr"]})))["hint"],
            "did you mean `Enter`?"
        );

        home.kill_server();
        assert_eq!(
            text(&model.call("list_boxes", json!({})))["boxes"][0]["id"],
            id
        );
        model.call("remove_box", json!({"box": id}));
        assert!(home.boxes().is_empty());
    });
}

#[test]
fn the_same_tools_are_served_over_http() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&[]);
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "exec", "arguments": {"box": desk.id, "argv": ["id", "-un"]}}});
    let flags = [
        "-H",
        "Accept: application/json, text/event-stream",
        "-H",
        "MCP-Protocol-Version: 2025-06-18",
        "-H",
        "Content-Type: application/json",
        "-d",
        &call.to_string(),
    ];
    assert_eq!(
        text(&curl(&server, "/mcp", &flags).json(200)["result"])["stdout"],
        "user\n"
    );
}

#[test]
fn a_model_works_from_text_alone() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let mut model = McpClient::spawn(home.command(&["mcp", "--all-tools"]));
    let snapshot = model.call("snapshot", json!({"box": desk.id}))["content"][0]["text"].take();
    let snapshot = snapshot.as_str().unwrap();
    assert!(
        snapshot.starts_with("<content-") && snapshot.contains("\n  @e4 textbox \"Name\""),
        "{snapshot}"
    );
    model.call(
        "fill",
        json!({"box": desk.id, "target": "@e4", "value": "Ada"}),
    );
    model.call(
        "select",
        json!({"box": desk.id, "target": "Size", "options": ["Medium"]}),
    );
    let checked = text(&model.call("check", json!({"box": desk.id, "target": "Gift"})));
    assert!(
        checked["report"]
            .as_str()
            .unwrap()
            .contains("checkbox \"Gift\" [checked"),
        "{checked}"
    );
    page.expect(
        "['name', 'size', 'gift'].map(field)",
        json!(["Ada", "m", "on"]),
    );
}
