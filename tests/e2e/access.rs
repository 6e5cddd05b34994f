//! Tokens, boxes' own ports, TLS, metrics and logs.

use std::{fs, os::unix::net::UnixDatagram, process::Command};

use deskbox_tests::{Daemon, Home, Outcome, Picture, eventually, peer_packages, world::Authority};
use serde_json::{Value, json};

use crate::http::{curl, fetch};

fn call_tool(url: &str, token: &str, name: &str, arguments: Value) -> String {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}).to_string();
    let headers = [
        "Accept: application/json, text/event-stream",
        "MCP-Protocol-Version: 2025-06-18",
        "Content-Type: application/json",
    ];
    let flags = [
        headers.map(|header| ["-H", header]).concat(),
        vec!["--oauth2-bearer", token, "-d", &call],
    ]
    .concat();
    fetch(&format!("{url}/mcp"), &flags).json(200)["result"].to_string()
}

#[test]
fn a_token_does_only_what_its_scope_allows_on_every_interface() {
    let home = Home::default();
    let server = home.listen(&[]);
    let (desk, url) = (home.start(&[]), format!("http://{}", server.address));
    let [reader, operator, admin] = ["read", "operate", "admin"]
        .map(|scope| home.run(&["token", "new", scope, "--scope", scope]).ok());
    let run = |token: &str, arguments: &[&str]| home.run_at(&url, token, arguments);

    run(&reader, &["pointer", &desk.id]).ok();
    run(&reader, &["wait", &desk.id, "--still", "10ms"]).ok();
    run(&reader, &["wait", &desk.id, "--js", "close()"]).refused(1, &["cannot run a script"]);
    for forbidden in [
        &["click", &desk.id, "1,1"][..],
        &["rm", &desk.id],
        &["cdp", &desk.id],
        &["new"],
        &["tunnel", &desk.id, "--to-host", "1"],
    ] {
        run(&reader, forbidden).refused(1, &["may only read"]);
    }
    assert_eq!(
        fetch(
            &format!("{url}/v1/boxes/{}/exec", desk.id),
            &["--oauth2-bearer", &reader, "-d", r#"["id"]"#]
        )
        .status,
        403
    );
    assert!(
        call_tool(
            &url,
            &reader,
            "exec",
            json!({"box": desk.id, "argv": ["id"]})
        )
        .contains("may only read")
    );
    assert!(
        call_tool(
            &url,
            &operator,
            "exec",
            json!({"box": desk.id, "argv": ["id"]})
        )
        .contains("uid=1000")
    );

    run(
        &operator,
        &["rm", &run(&operator, &["new", "--network", "none"]).ok()],
    )
    .ok();
    for way in [
        ["--mount", "/etc:/host"],
        ["--host-port", "9"],
        ["--network", "unrestricted"],
        ["--proxy", "localhost:9"],
        ["--image-dir", "/"],
    ] {
        run(&operator, &[&["new"], &way[..]].concat()).refused(1, &["only an admin's token"]);
    }
    let mounting =
        json!({"placement": {"mounts": [{"source": "/etc", "target": "/host"}]}}).to_string();
    assert_eq!(
        fetch(
            &format!("{url}/v1/boxes"),
            &["--oauth2-bearer", &operator, "-d", &mounting]
        )
        .status,
        403
    );
    for forbidden in [
        &["token", "new", "more"][..],
        &["shutdown"],
        &["runtime", "add", "docker"],
        &["pool", "set", "p"],
        &["expose", &desk.id],
    ] {
        run(&operator, forbidden).refused(1, &["is not an admin's"]);
    }

    // Revoking ends what the token has open, and what it has asked for.
    let ticket = run(&operator, &["cdp", &desk.id]).ok();
    let mut sleeping = Daemon::start(
        &mut home.command_at(
            &url,
            &operator,
            &[
                "exec",
                &desk.id,
                "--",
                "sh",
                "-c",
                "echo up; exec sleep 999",
            ],
        ),
        &home.scratch("log"),
    );
    eventually("up\n", || sleeping.said());
    run(&admin, &["token", "rm", "operate"]).ok();
    eventually(true, || {
        sleeping.has_ended() && sleeping.said().contains("the token has ended")
    });
    eventually("", || desk.shell("pgrep -x sleep || true"));
    assert_eq!(fetch(&format!("{ticket}/json/version"), &[]).status, 401);
    run(&operator, &["ls"]).refused(1, &["the token is wrong, or has ended"]);

    let brief = home.run(&["token", "new", "brief", "--ttl", "1s"]).ok();
    eventually(1, || run(&brief, &["ls"]).status);
    let stored = ["store.db", "store.db-wal"]
        .map(|name| String::from_utf8_lossy(&fs::read(home.path.join(name)).unwrap()).into_owned())
        .concat();
    assert!(!(stored + &fs::read_to_string(home.scratch("serve.log")).unwrap()).contains(&admin));
}

#[test]
fn a_box_has_a_port_and_a_token_of_its_own() {
    let home = Home::default();
    let (desk, other) = (
        home.start(&["--name", "mine"]),
        home.start(&["--name", "theirs"]),
    );
    let expose = |desk: &deskbox_tests::TestBox, flags: &[&str]| {
        let exposed = desk.json("expose", flags);
        ["url", "token"].map(|key| exposed[key].as_str().unwrap().to_owned())
    };
    let ([url, token], [_, other_token]) = (expose(&desk, &[]), expose(&other, &[]));
    let get = |path: &str, flags: &[&str]| {
        fetch(
            &format!("{url}{path}"),
            &[&["--oauth2-bearer", &token], flags].concat(),
        )
    };
    let run = |arguments: &[&str]| home.run_at(&url, &token, arguments);

    Picture::decode(&get("/v1/boxes/mine/screenshot", &[]).body).assert_painted();
    assert_eq!(run(&["exec", "mine", "--", "whoami"]).ok(), "user");
    assert!(
        call_tool(&url, &token, "exec", json!({"box": "mine", "argv": ["id"]}))
            .contains("uid=1000")
    );
    assert!(run(&["cdp", "mine"]).ok().starts_with(&url));
    assert_eq!(
        get("/v1/boxes", &[]).json(200)["boxes"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
    for (verb, rest) in [
        ("pointer", ""),
        ("inspect", ""),
        ("logs", ""),
        ("stop", ""),
        ("cdp", ""),
        ("doctor", ""),
        ("touch", ""),
        ("type", "x"),
    ] {
        for name in ["theirs", "absent"] {
            run(&[verb, name, rest][..2 + rest.len()]).refused(1, &["only for box"]);
        }
    }
    for forbidden in [
        &["new"][..],
        &["rm", "mine"],
        &["prune"],
        &["login", "ls"],
        &["touch", "mine", "--ttl", "0s"],
    ] {
        run(forbidden).refused(1, &["the token"]);
    }
    assert_eq!(get("/metrics", &[]).status, 403);
    assert_eq!(get("/v1/boxes", &["-H", "Host: evil.test"]).status, 403);
    assert_eq!(
        get("/v1/boxes", &["-H", "Origin: http://evil.test"]).status,
        403
    );
    for flags in [
        &[][..],
        &["--oauth2-bearer", &other_token],
        &["-H", "Connection: Upgrade", "-H", "Upgrade: websocket"],
    ] {
        assert_eq!(fetch(&format!("{url}/v1/boxes"), flags).status, 401);
    }

    home.kill_server();
    desk.state();
    assert_eq!(
        get("/v1/boxes/mine", &[]).json(200)["exposed_at"],
        url["http://".len()..]
    );
    let port = url.rsplit(':').next().unwrap();
    other
        .run("expose", &["--port", port])
        .refused(1, &["cannot listen on", port]);
    let [same_url, new_token] = expose(&desk, &["--port", port]);
    assert_eq!((same_url, get("/v1/boxes", &[]).status), (url.clone(), 401));
    home.run_at(&url, &new_token, &["ls"]).ok();
    desk.ok("rm", &[]);
    eventually(false, || {
        std::net::TcpStream::connect(&url["http://".len()..]).is_ok()
    });
    // A port that another program has taken meanwhile must not be given a token that works.
    let address = other.json("inspect", &[])["exposed_at"].take();
    home.run(&["shutdown"]).ok();
    let _squatter = std::net::TcpListener::bind(address.as_str().unwrap()).unwrap();
    assert_eq!(other.json("inspect", &[])["exposed_at"], "");
    expose(&other, &[]);
    other.ok("expose", &["--close"]);
    assert_eq!(
        home.run(&["token", "ls", "--json"]).json()["tokens"],
        json!([])
    );
}

#[test]
fn the_listener_speaks_tls_logs_json_and_gives_metrics() {
    let (home, authority) = (Home::default(), Authority::default());
    let [ca, cert, key] = ["ca.pem", "cert.pem", "key.pem"].map(|name| authority.file(name));
    home.run(&[
        "serve",
        "--listen",
        "0",
        "--tls-cert",
        &cert,
        "--tls-key",
        &authority.file("ca-key.pem"),
    ])
    .refused(1, &["cannot serve TLS"]);
    home.configure(&format!(
        "[server]\ntls_cert = '{cert}'\ntls_key = '{key}'\nlog_format = 'json'\n"
    ));
    let server = home.listen(&[]);
    let (desk, url) = (home.start(&[]), format!("https://{}", server.address));
    let trusting = |url: &str, token: &str, arguments: &[&str]| {
        Outcome::of(
            home.command_at(url, token, arguments)
                .env("SSL_CERT_FILE", &ca),
            b"",
        )
    };

    trusting(&url, &server.token, &["pointer", &desk.id]).ok();
    trusting(&url, &server.token, &["click", &desk.id, "9999,9999"]).refused(1, &[]);
    home.run_at(&url, &server.token, &["ls"])
        .refused(1, &["certificate", "SSL_CERT_FILE"]);
    assert_eq!(
        curl(&server, "/v1/boxes", &[]).json(400)["message"],
        "this port speaks TLS"
    );
    home.run_at(&server.address, "", &["ls"])
        .refused(1, &["use https://"]);
    assert!(
        trusting(&url, &server.token, &["cdp", &desk.id, "--ws"])
            .ok()
            .starts_with("wss://")
    );
    let exposed = desk.json("expose", &[]);
    assert!(exposed["url"].as_str().unwrap().starts_with("https://"));
    trusting(
        exposed["url"].as_str().unwrap(),
        exposed["token"].as_str().unwrap(),
        &["ls"],
    )
    .ok();

    assert_eq!(
        fetch(&format!("{url}/metrics"), &["--cacert", &ca]).status,
        401
    );
    let metrics = fetch(
        &format!("{url}/metrics"),
        &["--cacert", &ca, "--oauth2-bearer", &server.token],
    )
    .body;
    let parse = "import sys; from prometheus_client.openmetrics.parser import text_string_to_metric_families as read\n\
        for family in read(sys.stdin.read()):\n for s in family.samples: print(s.name, *s.labels.values(), s.value)";
    let samples = Outcome::of(
        Command::new("python3")
            .args(["-c", parse])
            .env("PYTHONPATH", peer_packages().parent().unwrap()),
        &metrics,
    )
    .ok();
    for sample in [
        "deskbox_boxes local ready 1",
        "deskbox_boxes local failed 0",
        "deskbox_creations_total ok 1",
        "deskbox_box_calls_total pointer ok 1",
        "deskbox_box_calls_total click invalid_argument 1",
    ] {
        assert!(
            samples.lines().any(|line| line == sample),
            "{sample} is not in:\n{samples}"
        );
    }
    let log = fs::read_to_string(home.scratch("serve.log")).unwrap();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["message"] == "a box is ready" && line["id"] == *desk.id),
        "{log}"
    );
}

#[test]
fn systemd_is_told_when_the_server_answers() {
    let home = Home::default();
    let socket = UnixDatagram::bind(home.scratch("notify")).unwrap();
    socket
        .set_read_timeout(Some(std::time::Duration::from_secs(30)))
        .unwrap();
    let _server = Daemon::start(
        home.command(&["serve"])
            .env("NOTIFY_SOCKET", home.scratch("notify")),
        &home.scratch("log"),
    );
    let mut message = [0; 7];
    socket.recv(&mut message).unwrap();
    assert!(&message == b"READY=1" && home.path.join("server.sock").exists());
}
