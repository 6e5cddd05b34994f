//! The tests in `tests/clients`: the SDKs, the vendors' tools, and other people's clients.

use std::process::Command;

use deskbox_tests::{Home, Isolation, Outcome, by_display, checkout, executable, isolated, tool};

/// Runs a program with a server of its own, where neither it nor its boxes can reach a network.
fn run(program: impl AsRef<std::ffi::OsStr> + Send, arguments: &[&str]) {
    Home::default()
        .run(by_display(
            &["image", "build"][..],
            &["image", "build", "--wayland"],
        ))
        .ok();
    isolated(Isolation::MountsAndNetwork, || {
        let home = Home::default();
        let server = home.listen(&[]);
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(checkout().join("tests/clients"));
        command
            .env_remove("DESKBOX_SERVER")
            .env("DESKBOX_HOME", &home.path)
            .env("DESKBOX_EXECUTABLE", executable("deskbox"));
        command
            .env("TEST_URL", format!("http://{}", server.address))
            .env("TEST_TOKEN", &server.token);
        command
            .env("PYTHONPATH", checkout().join("sdk/python/src"))
            .env("PYTHONDONTWRITEBYTECODE", "1");
        Outcome::of(&mut command, b"").ok();
    });
}

fn pytest(file: &str) {
    run(
        tool("python/bin/python"),
        &[
            "-m",
            "pytest",
            "--quiet",
            "--tb=short",
            "-p",
            "no:cacheprovider",
            "-p",
            "no:schemathesis",
            file,
        ],
    );
}

#[test]
fn the_python_sdk() {
    pytest("test_python_sdk.py");
}

#[test]
fn the_typescript_sdk() {
    run("node", &["--test", "typescript_sdk.test.js"]);
}

#[test]
fn the_viewer_in_a_browser() {
    run("node", &["--test", "viewer.test.js"]);
}

#[test]
fn the_dashboard_in_a_browser() {
    run("node", &["--test", "dashboard.test.js"]);
}

#[test]
fn the_screen_as_an_mcp_app() {
    run("node", &["--test", "mcp_app.test.js"]);
}

#[test]
fn the_examples_of_every_sdk() {
    pytest("test_examples.py");
}

#[test]
fn every_action_of_anthropic() {
    pytest("test_anthropic.py");
}

#[test]
fn every_action_of_openai() {
    pytest("test_openai.py");
}

#[test]
fn every_action_of_gemini() {
    pytest("test_gemini.py");
}

#[test]
fn the_official_mcp_clients() {
    pytest("test_mcp_clients.py");
}

#[test]
fn the_mcp_conformance_suite() {
    run("node", &["mcp_conformance.js"]);
}

#[test]
fn a_client_that_grpcio_generates() {
    pytest("test_grpcio.py");
}

#[test]
fn schemathesis() {
    pytest("test_schemathesis.py");
}
