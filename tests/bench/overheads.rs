//! What each interface adds to a call over gRPC.

use std::process::Command;

use deskbox_proto::v1::{ClickRequest, Observe, ScreenshotRequest, SnapshotRequest};
use deskbox_tests::{Home, JsonLines, Page, checkout, executable, tool};
use serde_json::{Value, json};

use crate::{
    interfaces::{CLI, GRPC, HTTP, Interfaces, MCP},
    peers::{Arena, LARGE_PAGE},
    report::{Race, Sample, timed, verdict},
};

const MCP_HTTP: &str = "deskbox, MCP over HTTP";
const MODEL_TOOL: &str = "deskbox, Anthropic's tool by HTTP";
const RUST: &str = "deskbox, Rust SDK";
const PYTHON: &str = "deskbox, Python SDK";
const ASYNC_PYTHON: &str = "deskbox, Python SDK, async";
const TYPESCRIPT: &str = "deskbox, TypeScript SDK";
const PROCESS_START: &str = "deskbox --version";
const CUA_WINDOW: &str = "cua-driver, window";
const WAYS: [&str; 10] = [
    GRPC,
    HTTP,
    MCP,
    MCP_HTTP,
    MODEL_TOOL,
    RUST,
    PYTHON,
    ASYNC_PYTHON,
    TYPESCRIPT,
    CLI,
];
const ALLOWANCE_SECONDS: f64 = 0.002;

#[derive(Clone, Copy, PartialEq)]
enum Job {
    Screenshot,
    Click { x: usize, settle: bool },
    Snapshot,
}

struct Callers<'a> {
    home: &'a Home,
    interfaces: &'a mut Interfaces,
    id: String,
    scripts: [(&'static str, JsonLines); 3],
}

pub fn run(home: &Home, interfaces: &mut Interfaces) {
    let mut arena = Arena::start(home, "1280x800");
    let desk = arena.desk.clone();
    let mut callers = Callers::start(home, interfaces, &desk.id);
    let page = Page::open(&desk, "input.html");
    for (settle, title, rounds) in [(false, "Click, sent", 100), (true, "Click and settle", 15)] {
        let mut turns = 0;
        page.go("input.html");
        callers.race(title, rounds, || {
            turns += 1;
            Job::Click {
                x: 100 + turns % 100 * 10,
                settle,
            }
        });
        // Three of the interfaces have no click that does not settle.
        page.expect(
            "only('mousedown').length",
            rounds * (WAYS.len() - if settle { 0 } else { 3 }),
        );
    }
    page.go("form.html");
    callers.race("Snapshot of the small page", 100, || Job::Snapshot);
    desk.ok("open", &[LARGE_PAGE]);
    callers.race("Snapshot of the large page", 15, || Job::Snapshot);
    desk.ok("key", &["PageDown"]);
    callers.race("Screenshot of the large page, unchanged", 100, || {
        Job::Screenshot
    });

    let mut keys = ["PageDown", "PageUp"].into_iter().cycle();
    let mut scroll = || {
        desk.ok("key", &[keys.next().unwrap()]);
        desk.ok("wait", &["--still", "150ms"]);
        Job::Screenshot
    };
    let mut race = callers.race(
        "Screenshot of the large page, scrolled by a screenful",
        15,
        &mut scroll,
    );
    let mut window = arena.browser_window();
    window["include_accessibility_tree"] = false.into();
    for _ in 0..15 {
        scroll();
        race.add(CUA_WINDOW, arena.cua("get_window_state", window.clone()).0);
    }
    println!(
        "  {CUA_WINDOW:<34} {:>9.2} ms",
        race.seconds(CUA_WINDOW) * 1e3
    );
    race.expect_faster(MCP, CUA_WINDOW, 5.0);
    race.expect_faster(MCP_HTTP, CUA_WINDOW, 5.0);
}

impl<'a> Callers<'a> {
    fn start(home: &'a Home, interfaces: &'a mut Interfaces, id: &str) -> Self {
        let script = |program: &std::path::Path, arguments: &[&str]| {
            let mut command = Command::new(program);
            command
                .args(arguments)
                .current_dir(checkout().join("tests/bench"))
                .env("PYTHONPATH", checkout().join("sdk/python/src"));
            command
                .env("DESKBOX_HOME", &home.path)
                .env("DESKBOX_EXECUTABLE", executable("deskbox"))
                .env_remove("DESKBOX_SERVER");
            JsonLines::spawn(command)
        };
        let python = tool("python/bin/python");
        let scripts = [
            (PYTHON, script(&python, &["sdk_stopwatch.py", "sync"])),
            (
                ASYNC_PYTHON,
                script(&python, &["sdk_stopwatch.py", "async"]),
            ),
            (TYPESCRIPT, script("node".as_ref(), &["sdk_stopwatch.js"])),
        ];
        Self {
            home,
            interfaces,
            id: id.to_owned(),
            scripts,
        }
    }

    /// The interfaces take turns, so that each meets the same machine. `next` prepares a call.
    fn race(&mut self, title: &str, rounds: usize, mut next: impl FnMut() -> Job) -> Race {
        let (mut race, mut ran) = (Race::new(title), Vec::new());
        self.interfaces.reconnect();
        for round in 0..rounds {
            for way in WAYS.iter().cycle().skip(round).take(WAYS.len()) {
                if let Some(sample) = self.call(way, next()) {
                    race.add(way, sample);
                    ran.push(*way);
                }
            }
            race.add(
                PROCESS_START,
                timed(|| self.home.command(&["--version"]).output().unwrap()),
            );
        }
        race.print();
        let added = |way: &str| {
            race.seconds(way)
                - race.seconds(GRPC)
                - if way == CLI {
                    race.seconds(PROCESS_START)
                } else {
                    0.0
                }
        };
        let worst = ran
            .into_iter()
            .max_by(|left, right| added(left).total_cmp(&added(right)))
            .unwrap();
        let most = race.seconds(GRPC).max(ALLOWANCE_SECONDS);
        verdict(
            added(worst) <= most,
            &format!(
                "{worst} adds the most, {:.2} ms; the target is {:.2} ms",
                added(worst) * 1e3,
                most * 1e3
            ),
        );
        race
    }

    /// Nothing where the interface lacks the job: a model's actions always settle, and vendors have no snapshot.
    fn call(&mut self, way: &str, job: Job) -> Option<Sample> {
        let (id, interfaces) = (self.id.as_str(), &mut *self.interfaces);
        let (method, target, settle) = match job {
            Job::Screenshot => ("screenshot", None, true),
            Job::Snapshot => ("snapshot", None, true),
            Job::Click { x, settle } => ("click", Some(format!("{x},600")), settle),
        };
        // MCP and the CLI take a snapshot's text alone, so the others do too.
        let options = match job {
            Job::Screenshot => json!({}),
            Job::Click { .. } => json!({"observe": {"settle": settle}}),
            Job::Snapshot => json!({"text_only": true}),
        };
        let mut arguments = json!({"box": id});
        target
            .iter()
            .for_each(|target| arguments["target"] = target.as_str().into());
        let route = |name: &str| format!("/v1/boxes/{id}/{name}");
        Some(match (way, job) {
            (MCP | MCP_HTTP | MODEL_TOOL, _) if !settle => return None,
            (MODEL_TOOL, Job::Snapshot) => return None,
            (GRPC | RUST, _) => timed(|| call_in_rust(interfaces, way, id, job)),
            (HTTP, Job::Screenshot) => timed(|| interfaces.http("GET", &route(method), "")),
            (HTTP, _) => {
                options
                    .as_object()
                    .unwrap()
                    .iter()
                    .for_each(|(name, value)| arguments[name] = value.clone());
                timed(|| interfaces.http("POST", &route(method), &arguments.to_string()))
            }
            (MCP, _) => {
                timed(|| assert_eq!(interfaces.mcp.call(method, arguments)["isError"], false))
            }
            (MCP_HTTP, _) => {
                let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": method, "arguments": arguments}});
                timed(|| interfaces.http("POST", "/mcp", &call.to_string()))
            }
            (MODEL_TOOL, _) => {
                let (name, input) = if let Job::Click { x, .. } = job {
                    ("left_click", json!({"coordinate": [x, 600]}))
                } else {
                    (method, json!({}))
                };
                let call = json!({"call": {"type": "tool_use", "id": "1", "toolset_name": "computer", "name": name, "input": input}});
                timed(|| interfaces.http("POST", &route("call_tool"), &call.to_string()))
            }
            (CLI, _) => {
                let rest = target
                    .as_deref()
                    .into_iter()
                    .chain((job == Job::Screenshot).then_some("-"))
                    .chain((!settle).then_some("--no-wait"));
                let mut command = self
                    .home
                    .command(&[method, id].into_iter().chain(rest).collect::<Vec<_>>());
                timed(|| assert!(command.output().unwrap().status.success()))
            }
            _ => {
                let script = &mut self
                    .scripts
                    .iter_mut()
                    .find(|(name, _)| *name == way)
                    .unwrap()
                    .1;
                let given: Value = target.into_iter().collect();
                Sample {
                    seconds: script
                        .ask(&json!([id, method, given, options]))
                        .as_f64()
                        .unwrap(),
                    bytes: 0,
                }
            }
        })
    }
}

fn call_in_rust(interfaces: &Interfaces, way: &str, id: &str, job: Job) {
    let (client, desk, r#box) = (
        &interfaces.client,
        interfaces.client.handle(id),
        id.to_owned(),
    );
    match job {
        Job::Screenshot if way == RUST => drop(interfaces.sdk(desk.screenshot())),
        Job::Screenshot => drop(
            interfaces.grpc(client.desktop().screenshot(ScreenshotRequest {
                r#box,
                ..ScreenshotRequest::default()
            })),
        ),
        Job::Snapshot if way == RUST => {
            drop(interfaces.sdk(desk.snapshot().with(|snapshot| snapshot.text_only = true)))
        }
        Job::Snapshot => drop(interfaces.grpc(client.elements().snapshot(SnapshotRequest {
            r#box,
            text_only: true,
            ..SnapshotRequest::default()
        }))),
        Job::Click { x, settle } => {
            let (target, observe) = (
                format!("{x},600"),
                Some(Observe {
                    settle,
                    ..Observe::default()
                }),
            );
            match way {
                RUST => interfaces.sdk(desk.click(target).with(|click| click.observe = observe)),
                _ => interfaces.grpc(client.desktop().click(ClickRequest {
                    r#box,
                    target,
                    observe,
                    ..ClickRequest::default()
                })),
            };
        }
    }
}
