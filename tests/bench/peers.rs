//! A box that has the peers in it.

use std::path::{Path, PathBuf};

use deskbox_tests::{Home, JsonLines, TestBox, shell};
use serde_json::{Value, json};

use crate::report::Sample;

pub const PACKAGES: &str = "imagemagick,scrot,xdotool";
pub const LARGE_PAGE: &str = "/tmp/docs/std/vec/struct.Vec.html";
const NO_TELEMETRY: [&str; 3] = [
    "DO_NOT_TRACK=1",
    "CUA_DRIVER_RS_TELEMETRY_ENABLED=false",
    "CUA_DRIVER_RS_UPDATE_CHECK=false",
];

pub struct Arena<'a> {
    stopwatch: JsonLines,
    pub desk: TestBox<'a>,
}

fn peers_folder() -> PathBuf {
    deskbox_tests::peer_packages().with_file_name("")
}

pub fn put_scripts(desk: &TestBox) {
    desk.put(
        &deskbox_tests::fixture("../bench"),
        &["stopwatch.py", "bare_desktop.py"],
        "/tmp/bench",
    );
}

pub fn put_large_page(desk: &TestBox) {
    let docs = shell("echo $(rustc --print sysroot)/share/doc/rust/html");
    desk.put(Path::new(&docs), &["std/vec", "static.files"], "/tmp/docs");
}

impl<'a> Arena<'a> {
    pub fn start(home: &'a Home, size: &str) -> Self {
        let mut flags = vec!["--package", PACKAGES, "--size", size];
        flags.extend(NO_TELEMETRY.iter().flat_map(|variable| ["--env", variable]));
        let desk = home.start(&flags);
        desk.put(
            &peers_folder().join("cua_driver/bin"),
            &["cua-driver"],
            "/tmp/bench",
        );
        Self::within(desk)
    }

    pub fn within(desk: TestBox<'a>) -> Self {
        put_large_page(&desk);
        put_scripts(&desk);
        let stopwatch = JsonLines::spawn(desk.command(
            "exec",
            &[
                "-i",
                "--timeout",
                "0s",
                "--",
                "python3",
                "/tmp/bench/stopwatch.py",
            ],
        ));
        Self { desk, stopwatch }
    }

    fn time(&mut self, job: &Value) -> (Sample, Value) {
        let mut result = self.stopwatch.ask(job);
        let seconds = result["seconds"]
            .as_f64()
            .unwrap_or_else(|| panic!("{job} failed: {}", result["error"]));
        (
            Sample {
                seconds,
                bytes: result["bytes"].as_u64().unwrap().try_into().unwrap(),
            },
            result["data"].take(),
        )
    }

    pub fn run(&mut self, argv: &[&str]) -> Sample {
        self.time(&json!({"run": argv})).0
    }

    /// Without its animated pointer, which would add half a second to each of its clicks.
    pub fn cua(&mut self, tool: &str, arguments: Value) -> (Sample, Value) {
        self.time(&json!({"server": ["/tmp/bench/cua-driver", "mcp", "--no-overlay"], "tool": tool, "arguments": arguments}))
    }

    /// Playwright MCP, with a Chromium of its own on the same display. It needs Node, so it brings the host's.
    pub fn playwright(&mut self, tool: &str, arguments: Value) -> Sample {
        let server = [
            "/tmp/bench/node",
            "/tmp/bench/node_modules/@playwright/mcp/cli.js",
            "--executable-path",
            "/usr/lib/chromium/chromium",
            "--isolated",
        ];
        self.time(&json!({"server": server, "tool": tool, "arguments": arguments}))
            .0
    }

    pub fn install_playwright(&self) {
        self.desk
            .put(&peers_folder(), &["node_modules"], "/tmp/bench");
        self.desk.put(
            Path::new(&shell("dirname $(command -v node)")),
            &["node"],
            "/tmp/bench",
        );
    }

    /// The arguments that name Chromium's window to cua-driver.
    pub fn browser_window(&mut self) -> Value {
        let listed = self.cua("list_windows", json!({})).1;
        let window = listed["windows"]
            .as_array()
            .unwrap()
            .iter()
            .find(|window| window["title"].to_string().contains("Chromium"))
            .unwrap();
        json!({"pid": window["pid"], "window_id": window["window_id"]})
    }

    /// Lets the screen and the cores come to rest, so that no contender pays for the one before it.
    pub fn rest(&self) {
        self.desk.ok("wait", &["--still", "150ms"]);
    }
}

impl Drop for Arena<'_> {
    fn drop(&mut self) {
        self.stopwatch.end();
        self.desk.run("rm", &[]);
    }
}
