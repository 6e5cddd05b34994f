//! A desktop that deskbox has not started. A box is its machine, on which an ordinary user has logged in and installed deskbox.

use crate::{Home, Outcome, Page, TestBox, eventually, executable, shell};

const AS_LOGGED_IN: &str = r#"exec env -i $(cat /tmp/session/env) PATH=/tmp/bin:/usr/bin "$@""#;

pub struct Session<'a> {
    pub machine: &'a TestBox<'a>,
    pub page: Page<'a>,
    /// That user's own deskbox.
    pub home: Home,
}

impl<'a> Session<'a> {
    /// `arguments` are those of session.sh.
    pub fn log_in(machine: &'a TestBox<'a>, arguments: &[&str], as_root: bool) -> Self {
        let (outer, stripped) = (machine.home, machine.home.scratch("bin"));
        for name in ["deskbox", "deskbox-agent"] {
            shell(&format!(
                "mkdir -p {stripped}; strip -o {stripped}/{name} {}",
                executable(name).display()
            ));
        }
        outer
            .run(&["cp", &stripped, &format!("{}:/tmp/bin", machine.id)])
            .ok();
        let (page, root) = (
            Page::serve(machine),
            if as_root { &["--root"][..] } else { &[] },
        );
        machine.ok(
            "exec",
            &[
                root,
                &[
                    "--detach",
                    "--name",
                    "session",
                    "--",
                    "bash",
                    "/tmp/fixtures/session.sh",
                ],
                arguments,
            ]
            .concat(),
        );
        eventually(0, || machine.as_root("test -e /tmp/session/env").status);
        let (mut home, outer_home) = (
            Home::default(),
            format!("DESKBOX_HOME={}", outer.path.display()),
        );
        let exec = [
            &[
                "env",
                &outer_home,
                &outer.launcher[0],
                "exec",
                &machine.id,
                "-i",
                "--timeout",
                "10m",
            ],
            root,
            &["--", "bash", "-c", AS_LOGGED_IN, "-", "deskbox"],
        ];
        home.launcher = exec.concat().into_iter().map(str::to_owned).collect();
        Self {
            machine,
            page,
            home,
        }
    }

    /// Runs a script in a terminal of that desktop, as it were.
    pub fn run(&self, script: &str) -> Outcome {
        let (program, arguments) = self.home.launcher.split_first().unwrap();
        Outcome::of(
            std::process::Command::new(program)
                .args(&arguments[..arguments.len() - 1])
                .args(["bash", "-ec", script]),
            b"",
        )
    }

    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        self.run(script).ok()
    }

    pub fn start(&self, command: &str) {
        self.shell(&format!("setsid -f {command} >/dev/null 2>&1 </dev/null"));
    }

    /// Shows a fixture on the whole screen, in the user's own Chromium.
    pub fn show(&self, name: &str) {
        let flags = "--disable-gpu --disable-background-networking --no-first-run --password-store=basic --kiosk";
        self.start(&format!("/usr/lib/chromium/chromium --ozone-platform=$XDG_SESSION_TYPE {flags} http://localhost:8000/{name}"));
        self.page.expect(
            "[innerWidth, innerHeight].join('x') === [screen.width, screen.height].join('x')",
            true,
        );
    }

    #[track_caller]
    pub fn attach(&self, flags: &[&str]) -> TestBox<'_> {
        TestBox {
            home: &self.home,
            id: self.home.run(&[&["attach"], flags].concat()).ok(),
        }
    }
}
