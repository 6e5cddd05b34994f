//! The HTTP routes, through curl.

use std::{os::unix::fs::PermissionsExt, process::Command};

use deskbox_tests::{
    Home, JsonLines, Listening, Outcome, Picture, eventually, peak_kilobytes, shell,
};
use serde_json::{Value, json};

pub struct Answer {
    pub status: u16,
    pub content_type: String,
    pub body: Vec<u8>,
}

impl Answer {
    #[track_caller]
    pub fn json(&self, status: u16) -> Value {
        assert_eq!(
            self.status,
            status,
            "{}",
            String::from_utf8_lossy(&self.body)
        );
        serde_json::from_slice(&self.body).unwrap()
    }
}

fn anonymous(server: &Listening, path: &str, flags: &[&str]) -> Answer {
    fetch(&format!("http://{}{path}", server.address), flags)
}

pub fn fetch(url: &str, flags: &[&str]) -> Answer {
    let outcome = Outcome::of(
        Command::new("curl")
            .args(["-sS", "-w", "%{stderr}%{http_code} %{content_type}", url])
            .args(flags),
        b"",
    );
    let (status, content_type) = outcome
        .stderr
        .lines()
        .last()
        .unwrap()
        .split_once(' ')
        .unwrap();
    Answer {
        status: status.parse().unwrap(),
        content_type: content_type.to_owned(),
        body: outcome.stdout,
    }
}

pub fn curl(server: &Listening, path: &str, flags: &[&str]) -> Answer {
    anonymous(
        server,
        path,
        &[&["--oauth2-bearer", &server.token], flags].concat(),
    )
}

#[test]
fn curl_drives_a_box() {
    let home = Home::default();
    let server = home.listen(&[]);
    let post = |path: &str, body: Value| curl(&server, path, &["-d", &body.to_string()]);
    let created = post(
        "/v1/boxes",
        json!({"name": "web", "spec": {"size": "800x600", "network": "none"}}),
    )
    .json(200);
    let id = created["id"].as_str().unwrap();
    assert_eq!(
        curl(&server, "/v1/boxes", &[]).json(200)["boxes"][0]["id"],
        id
    );
    assert_eq!(
        curl(&server, "/v1/boxes/web", &[]).json(200)["state"],
        "ready"
    );

    let no_events = post("/v1/boxes/web/events", json!({"no_follow": true}));
    assert_eq!((no_events.status, no_events.body), (200, vec![]));
    post("/v1/boxes/web/tunnel", json!({"port": 9})).json(409);
    post(
        "/v1/runtimes",
        json!({"name": "gone", "kind": "docker", "endpoint": home.scratch("nothing.sock")}),
    )
    .json(409);
    let image = curl(&server, "/v1/boxes/web/screenshot", &[]);
    assert_eq!(image.content_type, "image/png");
    Picture::decode(&image.body).assert_painted();
    assert_eq!(
        post("/v1/boxes/web/screenshot", json!({})).json(200)["image"]["size"],
        json!({"width": 800, "height": 600})
    );
    assert_eq!(
        post(
            "/v1/boxes/web/click",
            json!({"target": "0,30", "button": "left"})
        )
        .json(200)["pointer"],
        json!({"x": 0, "y": 30})
    );
    let ran = post(
        "/v1/boxes/web/exec",
        json!({"argv": ["tr", "a-z", "A-Z"], "stdin": "hi", "timeout": "5s"}),
    )
    .json(200);
    assert_eq!(
        [&ran["stdout"], &ran["exit_code"]],
        [&json!("HI"), &json!(0)]
    );
    let streamed = post(
        "/v1/boxes/web/exec_stream",
        json!({"start": {"argv": ["printf", "hi"]}}),
    );
    assert_eq!(
        String::from_utf8(streamed.body).unwrap(),
        "{\"stdout\":\"aGk=\"}\n{\"exit\":{\"exit_code\":0,\"timed_out\":false}}\n"
    );

    let small = curl(
        &server,
        "/v1/boxes/web/screenshot?format=jpeg&scale=0.5",
        &[],
    );
    assert_eq!(small.content_type, "image/jpeg");
    assert_eq!(
        post("/v1/boxes/web/type", json!({})).json(400)["message"],
        "`text` is missing"
    );
    post(
        "/v1/boxes/web/exec",
        json!({"box": "other", "argv": ["true"]}),
    )
    .json(400);
    let once = || {
        curl(
            &server,
            "/v1/boxes/web/exec",
            &["-H", "Idempotency-Key: a", "-d", r#"{"argv": ["mktemp"]}"#],
        )
        .json(200)
    };
    assert_eq!(once(), once());

    let slip = post("/v1/boxes/web/click", json!({"targit": "1,1"})).json(400);
    assert_eq!(
        slip,
        json!({"code": "invalid_argument", "message": "unknown field \"targit\"", "hint": "did you mean `target`?", "retryable": false})
    );
    assert!(
        post("/v1/boxes/web/clik", json!({})).json(404)["hint"]
            .as_str()
            .unwrap()
            .contains("`click`")
    );
    curl(&server, "/v1/boxes/web/click", &[]).json(405);
    curl(&server, "/v1/boxes/web/click", &["-d", "{"]).json(400);
    curl(
        &server,
        "/v1/boxes/web/click",
        &["-d", &"[".repeat(100_000)],
    )
    .json(400);

    assert_eq!(
        curl(&server, &format!("/v1/boxes/{id}"), &["-X", "DELETE"]).json(200)["id"],
        id
    );
    assert_eq!(
        curl(&server, "/v1/boxes/web", &[]).json(404)["code"],
        "not_found"
    );
}

#[test]
fn openapi_has_every_operation() {
    let home = Home::default();
    let document = curl(&home.listen(&[]), "/v1/openapi.json", &[]).json(200);
    for operation in deskbox_proto::catalog::operations() {
        assert!(
            document
                .to_string()
                .contains(&format!("\"operationId\":\"{}\"", operation.name))
        );
    }
    let click = &document["paths"]["/v1/boxes/{box}/click"]["post"]["requestBody"]["content"]["application/json"]
        ["schema"];
    assert_eq!(click["required"], json!(["target"]));
}

#[test]
fn the_port_wants_a_token_and_its_own_host_and_origin() {
    let home = Home::default();
    let server = home.listen(&[
        "--public-url",
        "https://desk.test",
        "--allow-origin",
        "https://app.test",
    ]);
    assert_eq!(
        anonymous(&server, "/v1/health", &[]).json(200)["status"],
        "ok"
    );
    for path in [
        "/v1/boxes",
        "/v1/openapi.json",
        "/mcp",
        "/v1/health/../boxes",
    ] {
        assert_eq!(
            anonymous(&server, path, &["--path-as-is"]).json(401)["code"],
            "unauthenticated"
        );
    }
    anonymous(
        &server,
        "/v1/boxes",
        &["--oauth2-bearer", &server.token[1..]],
    )
    .json(401);
    for header in [
        "Host: evil.test",
        "Host: 203.0.113.9",
        "Origin: http://evil.test",
        "Origin: null",
        "Origin: http://127.0.0.1:1",
    ] {
        assert_eq!(
            curl(&server, "/v1/boxes", &["-H", header]).json(403)["code"],
            "permission_denied"
        );
    }
    for header in [
        "Host: localhost",
        "Host: desk.test",
        "Origin: https://app.test",
        &format!("Origin: http://{}", server.address),
    ] {
        curl(&server, "/v1/boxes", &["-H", header]).json(200);
    }
    for file in ["token", "server.sock", "store.db"] {
        assert_eq!(
            home.path
                .join(file)
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o077,
            0,
            "{file}"
        );
    }
    assert!(
        !std::fs::read_to_string(home.scratch("serve.log"))
            .unwrap()
            .contains(&server.token)
    );
}

#[test]
fn files_archives_and_images_travel_as_raw_bodies() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&["--name", "web"]);
    let at = |route: &str, flags: &[&str]| curl(&server, &format!("/v1/boxes/web/{route}"), flags);
    let [large, archive, image] = ["large", "archive", "image"].map(|name| home.scratch(name));
    shell(&format!("head -c 100M /dev/urandom > {large}"));
    let before = peak_kilobytes(home.server_pid());
    assert_eq!(
        at("file?path=new/a%20b", &["-T", &large]).json(200),
        json!({"path": "/home/user/new/a b", "size_bytes": 100 << 20})
    );
    assert_eq!(
        desk.shell("sha256sum < 'new/a b'"),
        shell(&format!("sha256sum < {large}"))
    );
    let read = at("file?path=new/a+b", &[]);
    assert!(
        read.content_type == "application/octet-stream"
            && read.body == std::fs::read(&large).unwrap()
    );
    assert!(peak_kilobytes(home.server_pid()) < before + 40_000);

    desk.shell("rm new/*; echo old > new/run; chmod 750 new/run; ln -s run new/link; mkfifo pipe; touch locked; chmod 400 locked");
    at(
        "file?path=/home/user/new/link&root=true",
        &["-X", "PUT", "-d", "new"],
    )
    .json(200);
    assert_eq!(
        desk.shell("stat -c '%U %a' new/run; cat new/link; test -L new/link"),
        "user 750\nnew"
    );
    for (path, status) in [
        ("pipe", 409),
        ("new", 409),
        ("locked", 403),
        ("/etc/new", 403),
        ("other/", 400),
    ] {
        at(&format!("file?path={path}"), &["-X", "PUT", "-d", "x"]).json(status);
    }
    for (path, status) in [
        ("pipe", 409),
        ("/dev/zero", 409),
        ("new", 409),
        ("nothing", 404),
        ("/etc/shadow", 403),
    ] {
        at(&format!("file?path={path}"), &[]).json(status);
    }
    assert_eq!(at("file?path=locked", &[]).body, b"");
    // A body that is cut off changes nothing.
    at(
        "file?path=new/run",
        &[
            "-X",
            "PUT",
            "-d",
            "half",
            "-H",
            "Content-Length: 99",
            "--max-time",
            "0.5",
        ],
    );
    eventually("link\nrun\nnew", || desk.shell("ls -A new; cat new/run"));

    assert_eq!(
        at("archive?path=new", &["-o", &archive]).content_type,
        "application/x-tar"
    );
    assert_eq!(
        shell(&format!("tar -tf {archive}")),
        "new\nnew/link\nnew/run"
    );
    at("archive?path=copy", &["-T", &archive]).json(200);
    at("archive?path=junk", &["-X", "PUT", "-d", "no archive"]).json(400);
    assert_eq!(desk.shell("readlink copy/link; cat copy/run"), "run\nnew");

    desk.ok("open", &["data:text/html,<body bgcolor=123456>"]);
    assert!(at("pdf?paper=a5", &[]).body.starts_with(b"%PDF"));
    at("screenshot?region=600,400,9x9", &["-o", &image]);
    desk.ok("key", &["ctrl+shift+w"]);
    at("wallpaper?settle=true", &["-T", &image]).json(200);
    eventually(0x12_3456, || desk.picture(&[]).pixel(20, 20));
}

#[test]
fn a_program_and_a_screen_are_followed_as_they_change() {
    let home = Home::default();
    let server = home.listen(&[]);
    let desk = home.start(&[]);
    let client = |route: &str, flags: &[&str]| {
        let mut curl = Command::new("curl");
        curl.args([
            "-sN",
            "--oauth2-bearer",
            &server.token,
            &format!("http://{}/v1/boxes/{}/{route}", server.address, desk.id),
        ])
        .args(flags);
        curl
    };
    // With `-T .`, curl sends its input as it comes, and reads the answer meanwhile.
    let mut program = JsonLines::spawn(client(
        "exec_stream",
        &[
            "-X",
            "POST",
            "-T",
            ".",
            "-H",
            "Content-Type: application/x-ndjson",
        ],
    ));
    assert_eq!(
        program.ask(&json!({"start": ["cat"], "stdin": "YQ=="})),
        json!({"stdout": "YQ=="})
    );
    assert_eq!(
        program.ask(&json!({"stdin": "Yg=="})),
        json!({"stdout": "Yg=="})
    );
    assert_eq!(
        program.ask(&json!({"stdn": ""}))["error"]["hint"],
        "did you mean `stdin`?"
    );

    let feed = home.scratch("feed");
    let mut viewer = client("frames?max_size=320", &["-i", "-o", &feed])
        .spawn()
        .unwrap();
    let parts = || {
        let text = String::from_utf8_lossy(&std::fs::read(&feed).unwrap_or_default()).into_owned();
        let boundary = text
            .split_once("multipart/x-mixed-replace; boundary=")?
            .1
            .lines()
            .next()?
            .to_owned();
        let whole = text
            .matches(&format!("--{boundary}\r\nContent-Type: image/jpeg\r\n"))
            .count();
        text.ends_with(&format!("--{boundary}\r\n"))
            .then_some(whole)
    };
    eventually(true, || parts() >= Some(1));
    let before = parts();
    desk.launch(&["terminal"]);
    eventually(true, || parts() > before);
    viewer.kill().unwrap();
    viewer.wait().unwrap();
}
