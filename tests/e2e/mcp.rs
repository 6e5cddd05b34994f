use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_tests::{Home, Isolation, McpClient, Page, Picture, TestBox, eventually, isolated};
use serde_json::{Value, json};

use crate::http::fetch;

#[track_caller]
fn text_of(result: &Value, is_error: bool) -> String {
    assert_eq!(result["isError"], is_error, "{result}");
    let texts = result["content"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|block| block["text"].as_str());
    texts.collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn text(result: &Value) -> String {
    text_of(result, false)
}

#[track_caller]
fn error(result: &Value) -> Value {
    text_of(result, true).parse().unwrap()
}

fn picture(result: &Value) -> Picture {
    assert!(result["structuredContent"].is_null() && text(result).len() < 300);
    Picture::decode(
        &BASE64
            .decode(result["content"][0]["data"].as_str().unwrap())
            .unwrap(),
    )
}

/// A model's boxes have a network, so this leaves them none to reach.
fn offline(test: impl FnOnce(&Home) + Send) {
    Home::default().run(&["image", "build"]).ok();
    isolated(Isolation::MountsAndNetwork, || test(&Home::default()));
}

fn create<'a>(home: &'a Home, model: &mut McpClient, arguments: Value) -> TestBox<'a> {
    TestBox {
        home,
        id: text(&model.call("create_box", arguments))
            .split(' ')
            .nth(1)
            .unwrap()
            .to_owned(),
    }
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
    let list = |flags: &[&str]| {
        McpClient::spawn(home.command(&[&["mcp"], flags].concat())).request("tools/list", json!({}))
            ["tools"]
            .take()
    };
    let usual = list(&[]);
    assert!(
        usual.to_string().len() < 12_000 && usual.as_array().unwrap().len() <= 15,
        "{}",
        usual.to_string().len()
    );
    for tool in usual.as_array().unwrap() {
        let is_among = |names: &[&str]| names.contains(&tool["name"].as_str().unwrap());
        assert_eq!(
            tool["annotations"]["readOnlyHint"],
            is_among(&["list_boxes", "screenshot", "snapshot", "read"]),
            "{tool}"
        );
        assert_eq!(
            tool["annotations"]["destructiveHint"],
            is_among(&["remove_box", "exec", "act"]),
            "{tool}"
        );
    }
    for tool in [usual, list(&["--toolset", "all"])]
        .iter()
        .flat_map(|tools| tools.as_array().unwrap())
    {
        assert_plain(&tool["inputSchema"]);
    }
    let for_one = list(&["--box", "work", "--toolset", "Files"]).to_string();
    assert!(
        for_one.contains("write_file") && !for_one.contains("_box") && !for_one.contains("\"box\"")
    );
    home.run(&["mcp", "--toolset", "tab"])
        .refused(2, &["'tabs'"]);
}

#[test]
fn a_model_drives_a_large_screen_by_the_pixels_that_it_sees() {
    offline(|home| {
        let mut model = McpClient::spawn(home.command(&["mcp"]));
        let desk = create(home, &mut model, json!({"size": "1920x1080"}));
        let id = &desk.id;
        let shot = picture(&model.call("screenshot", json!({"box": id})));
        assert_eq!((shot.width, shot.height), (1436, 807));

        let page = Page::open(&desk, "input.html");
        model.call("click", json!({"box": id, "target": "500,600"}));
        model.call("act", json!({"box": id, "steps": [{"click": "900,650"}]}));
        let part = text(&model.call(
            "screenshot",
            json!({"box": id, "capture": {"region": "500,600,100x100"}}),
        ));
        model.call(
            "click",
            json!({"box": id, "target": "1,1", "transform": part.split('"').nth(1).unwrap()}),
        );
        page.expect(
            "only('mousedown')",
            json!([
                "mousedown 0 at 669,803",
                "mousedown 0 at 1204,870",
                "mousedown 0 at 670,804"
            ]),
        );

        model.call("click", json!({"box": id, "target": "css:#field"}));
        assert!(
            text(&model.call("type", json!({"box": id, "text": "wrong"})))
                .contains("the screen changed at")
        );
        model.call("key", json!({"box": id, "keys": ["CTRL", "A"]}));
        let stopped = text_of(
            &model.call(
                "act",
                json!({"box": id, "steps": [{"type": "Жук"}, {"click": "@e9999"}, {"type": "!"}]}),
            ),
            true,
        );
        assert!(
            stopped.contains("2. failed")
                && stopped.contains("3. skipped")
                && stopped.contains("hint for step 2"),
            "{stopped}"
        );
        page.expect("field.value", "Жук");
        assert_eq!(
            error(&model.call("key", json!({"box": id, "keys": "Entr"})))["hint"],
            "did you mean `Enter`?"
        );

        model.call(
            "act",
            json!({"box": id, "steps": [{"resize": "1280x800"}, {"move": "700,500"}]}),
        );
        assert_eq!(desk.ok("pointer", &[]), "700,500");
        let hint = |result: Value| error(&result)["hint"].to_string();
        assert!(
            hint(model.call(
                "open",
                json!({"box": id, "url": "about:blank", "tab": "Input"})
            ))
            .contains("t1 at")
        );
        assert!(hint(model.call("snapshot", json!({"box": "nothing"}))).contains("`list_boxes`"));

        home.kill_server();
        assert_eq!(
            text(&model.call("list_boxes", json!({}))),
            format!("box {id} is ready, with a 1920x1080 screen")
        );
        model.call("remove_box", json!({"box": id}));
        assert!(home.boxes().is_empty());
    });
}

#[test]
fn a_model_reaches_the_host_only_as_its_owner_allows() {
    offline(|home| {
        let folder = home.scratch("shared");
        deskbox_tests::shell(&format!("mkdir {folder} && echo secret > {folder}/file"));
        let mount = format!("{folder}:/shared:ro");
        let mut model = McpClient::spawn(home.command(&["mcp", "--toolset", "elements"]));
        for wish in [
            json!({"spec": {"network": "unrestricted"}}),
            json!({"spec": {"imageDir": "/"}}),
            json!({"spec": {"proxy": "localhost:22"}}),
            json!({"placement": {"mounts": [mount]}}),
            json!({"placement": {"hostPorts": [22]}}),
            json!({"labels": {"mcp": "yes"}}),
        ] {
            assert_eq!(
                error(&model.call("create_box", wish))["code"],
                "permission_denied"
            );
        }
        assert_eq!(
            error(&model.call("wait", json!({"box": "any", "js": "close()"})))["code"],
            "permission_denied"
        );

        let (mounted, plain) = (home.start(&["--mount", &mount]), home.start(&[]));
        let read = |desk: &TestBox| json!({"box": desk.id, "argv": ["cat", "/shared/file"]});
        assert!(
            error(&model.call("exec", read(&mounted)))["message"]
                .as_str()
                .unwrap()
                .contains("has mounts")
        );
        assert_eq!(
            text(&model.call("list_boxes", json!({}))),
            format!("box {} is ready, with a 1280x800 screen", plain.id)
        );
        assert!(text(&model.call("exec", read(&plain))).ends_with("Exit status 1."));
        assert_eq!(
            error(&model.call("remove_box", json!({"box": plain.id})))["code"],
            "permission_denied"
        );

        let mut for_one = McpClient::spawn(home.command(&["mcp", "--box", &mounted.id]));
        assert!(
            text(&for_one.call("exec", json!({"argv": ["cat", "/shared/file"]})))
                .contains("\nsecret\n")
        );
        assert_eq!(
            error(&for_one.call("exec", read(&plain)))["code"],
            "permission_denied"
        );
        mounted.ok("touch", &["--label", "mcp=yes"]);
        assert!(text(&model.call("exec", read(&mounted))).contains("\nsecret\n"));

        let site = std::net::TcpListener::bind("127.0.0.1:3000").unwrap();
        home.configure(&format!("[mcp]\nmounts = [{mount:?}]\nsize = \"800x600\""));
        let mut trusted =
            McpClient::spawn(home.command(&["mcp", "--host-port", "3000", "--size", "900x700"]));
        let given = create(home, &mut trusted, json!({}));
        assert!(text(&trusted.call("exec", read(&given))).contains("\nsecret\n"));
        trusted.call(
            "exec",
            json!({"box": given.id, "argv": ["bash", "-c", "echo hello >/dev/tcp/localhost/3000"]}),
        );
        assert_eq!(
            std::io::read_to_string(site.accept().unwrap().0).unwrap(),
            "hello\n"
        );
        assert_eq!(given.picture(&[]).width, 900);
    });
}

#[test]
fn an_idle_box_stops_with_its_files_and_resumes_on_use() {
    offline(|home| {
        let usual = create(
            home,
            &mut McpClient::spawn(home.command(&["mcp"])),
            json!({}),
        );
        assert_eq!(
            usual.json("inspect", &[])["placement"]["idle_stop"],
            "3600s"
        );
        let mut model =
            McpClient::spawn(home.command(&["mcp", "--idle-stop", "1s", "--toolset", "files"]));
        let desk = create(home, &mut model, json!({}));
        model.call(
            "write_file",
            json!({"box": desk.id, "path": "notes/a.txt", "text": "kept"}),
        );
        eventually("stopped", || desk.state());
        home.run(&["shutdown"]).ok();
        let read = text(&model.call("read_file", json!({"box": desk.id, "path": "notes/a.txt"})));
        assert!(
            read.contains("\nkept\n") && read.contains("was started again"),
            "{read}"
        );
        eventually("stopped", || desk.state());
        assert!(
            text_of(&model.call("snapshot", json!({"box": desk.id})), true)
                .contains("was started again")
        );
        // An open call is use.
        assert_eq!(desk.shell("sleep 2; echo awake"), "awake");
    });
}

#[test]
fn no_call_is_lost_to_a_box_that_stops_by_itself() {
    let home = Home::default();
    let desk = home.start(&["--idle-stop", "20ms", "--idle", "3s"]);
    std::thread::scope(|scope| {
        for seed in 0..3 {
            let (desk, mut random) = (&desk, fastrand::Rng::with_seed(seed));
            scope.spawn(move || {
                for _ in 0..deskbox_tests::repetitions(10, 100) {
                    desk.shell("echo >> calls");
                    std::thread::sleep(std::time::Duration::from_millis(random.u64(..200)));
                }
            });
        }
    });
    assert_eq!(
        desk.shell("wc -l < calls"),
        (3 * deskbox_tests::repetitions(10, 100)).to_string()
    );
    eventually(0, || home.boxes().len());
}

#[test]
fn the_same_tools_are_served_over_http_and_on_an_exposed_port() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&[]);
    let call = |url: &str, token: &str, name: &str, arguments: Value| {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}).to_string();
        let flags = [
            "--oauth2-bearer",
            token,
            "-H",
            "Accept: application/json, text/event-stream",
            "-H",
            "Content-Type: application/json",
            "-d",
            &body,
        ];
        fetch(url, &flags).json(200)
    };
    let (url, listing) = (
        format!("http://{}/mcp", server.address),
        json!({"box": desk.id, "path": "/etc/deskbox"}),
    );
    assert!(
        call(&url, &server.token, "select", json!({}))["error"]["message"]
            .as_str()
            .unwrap()
            .contains("step of `act`")
    );
    assert!(
        text(
            &call(
                &format!("{url}?toolset=tabs,files"),
                &server.token,
                "list_files",
                listing
            )["result"]
        )
        .contains("session.toml")
    );

    let exposed = desk.json("expose", &[]);
    let [url, token] = ["url", "token"].map(|field| exposed[field].as_str().unwrap());
    assert!(
        text(
            &call(
                &format!("{url}/mcp"),
                token,
                "exec",
                json!({"argv": ["id", "-un"]})
            )["result"]
        )
        .contains("\nuser\n")
    );
}

#[test]
fn every_further_tool_works_from_text_alone() {
    let home = Home::default();
    let desk = home.start(&[]);
    let page = Page::open(&desk, "form.html");
    let mut model = McpClient::spawn(home.command(&["mcp", "--toolset", "all", "--box", &desk.id]));
    let mut says = |tool: &str, arguments: Value, expected: &str| {
        let said = text(&model.call(tool, arguments));
        assert!(
            said.starts_with("<content-") && said.contains(expected),
            "{tool}: {said}"
        );
    };
    says("snapshot", json!({}), "\n  @e4 textbox \"Name\"");
    says("fill", json!({"target": "@e4", "value": "Ada"}), "\"Ada\"");
    says(
        "select",
        json!({"target": "Size", "options": ["Medium"]}),
        "Medium",
    );
    says(
        "check",
        json!({"target": "Gift"}),
        "checkbox \"Gift\" [checked",
    );
    page.expect(
        "['name', 'size', 'gift'].map(field)",
        json!(["Ada", "m", "on"]),
    );
    says("read", json!({"limit": 7}), "ask again with `offset` 7");
    says(
        "screenshot",
        json!({"capture": {"marks": true}}),
        "button \"Save\"",
    );
    says(
        "eval",
        json!({"script": "'x'.repeat(200000)"}),
        "cut at 100000 characters",
    );
    says("list_tabs", json!({}), "form.html");
    says(
        "read_file",
        json!({"path": "/var/lib/dpkg/status"}),
        "These are 32000 of",
    );
    says(
        "spawn",
        json!({"name": "job", "start": ["sleep", "100"]}),
        "\"running\":true",
    );
}
