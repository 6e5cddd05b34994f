//! Programs that speak JSON, a line at a time.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
};

use serde_json::{Value, json};

pub struct JsonLines {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl JsonLines {
    pub fn spawn(mut command: Command) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            output: BufReader::with_capacity(1 << 20, child.stdout.take().unwrap()),
            child,
        }
    }

    pub fn send(&mut self, message: &Value) {
        self.child
            .stdin
            .as_mut()
            .unwrap()
            .write_all(format!("{message}\n").as_bytes())
            .unwrap();
    }

    #[track_caller]
    pub fn receive(&mut self) -> Value {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line:?}"))
    }

    #[track_caller]
    pub fn ask(&mut self, message: &Value) -> Value {
        self.send(message);
        self.receive()
    }

    pub fn end(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Drop for JsonLines {
    fn drop(&mut self) {
        self.end();
    }
}

pub struct McpClient {
    lines: JsonLines,
    calls: u32,
}

impl McpClient {
    pub fn spawn(command: Command) -> Self {
        let mut client = Self {
            lines: JsonLines::spawn(command),
            calls: 0,
        };
        let about = json!({"name": "test", "version": "1"});
        client.request(
            "initialize",
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": about}),
        );
        client
            .lines
            .send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut answer = self
            .lines
            .ask(&json!({"jsonrpc": "2.0", "id": self.calls, "method": method, "params": params}));
        assert!(answer["error"].is_null(), "{answer}");
        answer["result"].take()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }
}
