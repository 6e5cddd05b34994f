//! A fixture page in a box's Chromium, which can be asked what it has received.

use serde_json::Value;

use crate::{TestBox, eventually, fixture};

pub struct Page<'a> {
    desk: &'a TestBox<'a>,
}

impl<'a> Page<'a> {
    /// Starts the fixtures' web server in the box, and opens one of its pages.
    pub fn open(desk: &'a TestBox<'a>, name: &str) -> Self {
        let page = Self::serve(desk);
        page.go(name);
        page
    }

    /// The same for a browser that the test starts by itself.
    pub fn serve(desk: &'a TestBox<'a>) -> Self {
        desk.put(&fixture(""), &["."], "/tmp/fixtures");
        // The server prints a line once it listens.
        desk.shell("read -r _ < <(python3 /tmp/fixtures/server.py 2>/tmp/server.log)");
        Self { desk }
    }

    pub fn go(&self, name: &str) {
        self.desk.ok("open", &[&format!("localhost:8000/{name}")]);
    }

    /// The value of a JavaScript expression in the page.
    #[track_caller]
    pub fn ask(&self, expression: &str) -> Value {
        self.desk
            .run(
                "exec",
                &[
                    "--",
                    "curl",
                    "-fsS",
                    "--data-raw",
                    expression,
                    "localhost:8000/ask",
                ],
            )
            .json()
    }

    #[track_caller]
    pub fn expect(&self, expression: &str, expected: impl Into<Value>) {
        eventually(expected.into(), || self.ask(expression));
    }

    /// The middle of an element on the screen, as a target.
    pub fn point_of(&self, id: &str) -> String {
        self.ask(&format!("pointOf('{id}')"))
            .as_str()
            .unwrap()
            .to_owned()
    }
}
