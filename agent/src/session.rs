//! The desktop session: who runs its programs, and in which environment.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{BOOT_VARIABLE, Boot},
};
use serde::Deserialize;

const DESCRIPTION_PATH: &str = "/etc/deskbox/session.toml";
const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub const DISPLAY: &str = ":1";
pub const RUNTIME_FOLDER: &str = "/run/user/1000";
pub const BUS_ADDRESS: &str = "unix:path=/run/user/1000/bus";

#[derive(Clone, Copy)]
pub struct User {
    /// The user id, and the group id too.
    pub id: u32,
    pub name: &'static str,
    pub home: &'static str,
}

impl User {
    pub const DESKTOP: Self = Self {
        id: 1000,
        name: "user",
        home: "/home/user",
    };
    pub const ROOT: Self = Self {
        id: 0,
        name: "root",
        home: "/root",
    };
}

pub struct Session {
    pub boot: Boot,
    pub description: Description,
}

/// What the image says about its session.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    environment: BTreeMap<String, String>,
    pub browser: Browser,
    #[serde(rename = "program")]
    pub programs: Vec<Program>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Browser {
    pub command: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    pub name: String,
    pub command: Vec<String>,
}

impl Session {
    pub fn load() -> Result<Self> {
        let boot = serde_json::from_str(&std::env::var(BOOT_VARIABLE).unwrap_or_default())
            .map_err(|error| {
                Error::invalid(format!("{BOOT_VARIABLE} is missing or wrong: {error}"))
            })?;
        let text = std::fs::read_to_string(DESCRIPTION_PATH).context(DESCRIPTION_PATH)?;
        let description = toml::from_str(&text)
            .map_err(|error| Error::invalid(error.to_string()).within(DESCRIPTION_PATH))?;
        Ok(Self { boot, description })
    }

    /// A command that runs as `user`, in a session and a process group of its own.
    pub fn command(&self, user: User, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(argv.first().map_or(OsStr::new(""), AsRef::as_ref));
        command
            .args(argv.iter().skip(1))
            .env_clear()
            .envs([
                ("HOME", user.home),
                ("USER", user.name),
                ("LOGNAME", user.name),
            ])
            .envs([
                ("SHELL", "/bin/bash"),
                ("PATH", SEARCH_PATH),
                ("DISPLAY", DISPLAY),
            ])
            .envs(&self.description.environment)
            .current_dir(user.home)
            .uid(user.id)
            .gid(user.id)
            .stdin(Stdio::null());
        if user.id == User::DESKTOP.id {
            command.envs([
                ("XDG_RUNTIME_DIR", RUNTIME_FOLDER),
                ("DBUS_SESSION_BUS_ADDRESS", BUS_ADDRESS),
            ]);
        }
        command.envs(&self.boot.env);
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command
    }

    /// Like [`Self::command`], for the desktop's own parts, which the user's `PATH` must not hide.
    pub fn service(&self, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.command(User::DESKTOP, argv);
        if let Some(path) = self.boot.env.get("PATH") {
            command.env("PATH", format!("{path}:{SEARCH_PATH}"));
        }
        command.env("DISPLAY", DISPLAY);
        command
    }
}
