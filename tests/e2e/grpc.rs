//! The API as a stock gRPC client sees it, with nothing but reflection.

use std::process::Command;

use base64::{Engine, engine::general_purpose::STANDARD as BASE64};
use deskbox_tests::{Home, Outcome, Picture};
use serde_json::json;

#[test]
fn grpcurl_drives_a_box() {
    let home = Home::default();
    let server = home.listen(&[]);
    let credentials = format!("authorization: Bearer {}", server.token);
    let grpcurl = |flags: &[&str], what: &str| {
        Outcome::of(
            Command::new("grpcurl")
                .arg("-plaintext")
                .args(flags)
                .args([&server.address, what]),
            b"",
        )
    };
    let call = |method: &str, request: serde_json::Value| {
        grpcurl(&["-H", &credentials, "-d", &request.to_string()], method)
    };

    let services = grpcurl(&["-H", &credentials], "list").ok();
    for service in [
        "deskbox.v1.Fleet",
        "deskbox.v1.Desktop",
        "deskbox.v1.Processes",
        "grpc.health.v1.Health",
    ] {
        assert!(services.contains(service), "{services}");
    }
    assert_eq!(
        call(
            "grpc.health.v1.Health/Check",
            json!({"service": "deskbox.v1.Desktop"})
        )
        .json()["status"],
        "SERVING"
    );

    let id = call(
        "deskbox.v1.Fleet/CreateBox",
        json!({"spec": {"network": "NETWORK_NONE"}}),
    )
    .json()["id"]
        .clone();
    let shot = call("deskbox.v1.Desktop/Screenshot", json!({"box": id})).json();
    Picture::decode(
        &BASE64
            .decode(shot["image"]["data"].as_str().unwrap())
            .unwrap(),
    )
    .assert_painted();
    assert_eq!(
        call(
            "deskbox.v1.Desktop/Click",
            json!({"box": id, "target": "7,9"})
        )
        .json()["pointer"],
        json!({"x": 7, "y": 9})
    );
    let streamed = call(
        "deskbox.v1.Processes/ExecStream",
        json!({"box": id, "start": {"argv": ["rev"]}, "stdin": BASE64.encode("olleh\n")}),
    )
    .ok();
    assert!(
        streamed.contains(&BASE64.encode("hello\n")) && streamed.contains("\"exit\""),
        "{streamed}"
    );

    let refusal = call(
        "deskbox.v1.Desktop/Click",
        json!({"box": id, "target": "5000,1"}),
    );
    refusal.refused(
        67,
        &[
            "InvalidArgument",
            "deskbox.v1.Error",
            "x runs from 0 to 1279",
        ],
    );
    grpcurl(&[], "list").refused(1, &["Unauthenticated"]);
    grpcurl(&["-H", "authorization: Bearer wrong"], "list").refused(1, &["the token is wrong"]);
}

#[test]
fn the_cli_reaches_another_server_by_address_and_token() {
    let (there, here) = (Home::default(), Home::default());
    let server = there.listen(&[]);
    let desk = there.start(&[]);
    let list = |address: &str, token: &str| {
        Outcome::of(
            here.command(&["ls"])
                .env("DESKBOX_SERVER", address)
                .env("DESKBOX_TOKEN", token),
            b"",
        )
    };
    assert!(
        list(&format!("http://{}", server.address), &server.token)
            .ok()
            .contains(&desk.id)
    );
    assert!(
        list(&format!("unix:{}/server.sock", there.path.display()), "")
            .ok()
            .contains(&desk.id)
    );
    list(&server.address, "").refused(1, &["a token is needed", "DESKBOX_TOKEN"]);
    list("127.0.0.1:9", "").refused(1, &["cannot reach the server at 127.0.0.1:9"]);
    assert!(!here.path.exists());
    there
        .run(&["serve"])
        .refused(1, &["already running", "deskbox shutdown"]);
}
