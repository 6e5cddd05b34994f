//! The desktop session: who runs its programs, and in which environment.

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::LazyLock,
};

pub use deskbox_proto::boot::USER_HOME;
use deskbox_proto::{
    Context, Error, Result,
    boot::{Attached, BOOT_VARIABLE, Boot, Door, MAX_SCREENS},
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

const DESCRIPTION_PATH: &str = "/etc/deskbox/session.toml";
const USUAL_DESCRIPTION: &str =
    include_str!("../../images/session/minimal/etc/deskbox/session.toml");
pub const PROGRAMS_FOLDER: &str = "/etc/deskbox/programs";
const SEARCH_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
pub const NO_ROOT: &str = "the box has no root, because its agent was started as the desktop user";
pub const CONTROL_SOCKET: &str = "/run/deskbox.sock";
/// Where an agent that is not root has its folders.
const UNPRIVILEGED_FOLDER: &str = "/var/tmp/.deskbox";

/// Present on somebody's own desktop.
pub fn attached() -> Option<&'static Attached> {
    Boot::own().ok()?.attached.as_ref()
}

/// Whether the box is in a cloud vendor's sandbox, among processes that are not its own.
pub fn is_in_sandbox() -> bool {
    Boot::own().is_ok_and(|boot| matches!(boot.door, Door::Sandbox { .. }))
}

/// Whether the box's agent was started as the desktop user. A launcher, which is told nothing, can ask too.
pub fn is_unprivileged() -> bool {
    static IS: LazyLock<bool> = LazyLock::new(|| {
        attached().is_none()
            && !rustix::process::getuid().is_root()
            && !Path::new(CONTROL_SOCKET).exists()
    });
    *IS
}

/// A folder of a box's, or else its like in the own folder of an agent that is not root.
pub fn folder(in_a_box: &str) -> String {
    let own = match attached() {
        Some(attached) => &attached.folder,
        None if is_unprivileged() => UNPRIVILEGED_FOLDER,
        None => "",
    };
    format!("{own}{in_a_box}")
}

pub fn runtime_folder() -> String {
    folder("/run/user/1000")
}

pub fn blank_cursors() -> PathBuf {
    folder("/run/deskbox/cursors").into()
}

/// It exists when the kernel refuses the namespaces that Chromium's sandbox needs.
pub fn no_sandbox_marker() -> PathBuf {
    folder("/run/deskbox/no-sandbox").into()
}

/// What the agent must still know after a restart of its server.
pub fn state_folder() -> String {
    folder("/run/deskbox")
}

#[derive(Clone, Copy, PartialEq)]
pub struct User {
    pub id: u32,
    pub group: u32,
    pub name: &'static str,
    pub home: &'static str,
}

impl User {
    pub const ROOT: Self = Self {
        id: 0,
        group: 0,
        name: "root",
        home: "/root",
    };

    pub fn desktop() -> Self {
        static OWN_HOME: LazyLock<String> =
            LazyLock::new(|| std::env::var("HOME").unwrap_or_else(|_| "/".to_owned()));
        let owner = Boot::own().map(|boot| boot.user).unwrap_or_default();
        Self {
            id: owner.uid,
            group: owner.gid,
            name: "user",
            home: if attached().is_some() {
                &OWN_HOME
            } else {
                USER_HOME
            },
        }
    }

    /// An attached agent has its owner's rights, and no others to take on.
    pub fn is_another(self) -> Result<bool> {
        match attached() {
            Some(_) if self != Self::desktop() => Err(Error::denied(
                "an attached desktop is used as its owner, and never as root",
            )),
            None if is_unprivileged() && self != Self::desktop() => {
                Err(Error::unsupported(NO_ROOT))
            }
            attached => Ok(attached.is_none() && !is_unprivileged()),
        }
    }

    /// Who owns what the agent keeps.
    pub fn agent() -> Self {
        Self::chosen(!is_unprivileged())
    }

    pub fn chosen(root: bool) -> Self {
        if root { Self::ROOT } else { Self::desktop() }
    }

    /// A relative path, and one that starts with `~`, begin at the home.
    pub fn resolve(self, path: &str) -> PathBuf {
        Path::new(self.home).join(if path == "~" {
            ""
        } else {
            path.strip_prefix("~/").unwrap_or(path)
        })
    }
}

/// One of a box's screens.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "u32")]
pub struct ScreenId(u32);

impl TryFrom<u32> for ScreenId {
    type Error = Error;

    fn try_from(number: u32) -> Result<Self> {
        match number < MAX_SCREENS {
            _ if number > 0 && attached().is_some() => Err(Error::unsupported(
                "an attached desktop is one screen, across all its monitors",
            )),
            true => Ok(Self(number)),
            false => Err(Error::invalid(format!("there is no screen {number}"))
                .with_hint(format!("a box has screens 0 to {}", MAX_SCREENS - 1))),
        }
    }
}

impl ScreenId {
    pub fn first(count: u32) -> impl Iterator<Item = Self> {
        (0..count.clamp(1, MAX_SCREENS)).map(Self)
    }

    /// The screen of this process's own windows.
    pub fn of_environment() -> Self {
        let display = std::env::var("DISPLAY").unwrap_or_default();
        let number = display
            .trim_start_matches(':')
            .split('.')
            .next()
            .and_then(|number| number.parse::<u32>().ok());
        number
            .and_then(|number| number.try_into().ok())
            .unwrap_or_default()
    }

    pub fn number(self) -> u32 {
        self.0
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn display(self) -> String {
        format!(":{}", self.0)
    }

    pub fn wayland_socket(self) -> String {
        format!("{}/{}", runtime_folder(), self.name("screen"))
    }

    pub fn sway_socket(self) -> String {
        format!("{}/{}", runtime_folder(), self.name("sway"))
    }

    /// Each screen has a bus of its own, or a second copy of a program would open on the first one's screen.
    pub fn bus_address(self) -> String {
        if attached().is_some() {
            let usual = || format!("unix:path=/run/user/{}/bus", User::desktop().id);
            return std::env::var("DBUS_SESSION_BUS_ADDRESS").unwrap_or_else(|_| usual());
        }
        format!("unix:path={}/{}", runtime_folder(), self.name("bus"))
    }

    /// The name of this screen's copy of a program.
    pub fn name(self, program: &str) -> String {
        if self.0 == 0 {
            program.to_owned()
        } else {
            format!("{program}-{}", self.0)
        }
    }
}

pub struct Session {
    pub boot: &'static Boot,
    pub description: Description,
}

/// What the image says about its session. What it leaves out is as in our own image.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Description {
    environment: BTreeMap<String, String>,
    /// An X server in place of Xvfb.
    pub display: Option<Program>,
    pub browser: Program,
}

#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// Empty where an app has switched the program off.
    pub command: Vec<String>,
    /// It runs once for the box, and not for each screen.
    #[serde(default)]
    pub once: bool,
}

pub fn read_toml<T: DeserializeOwned>(path: impl AsRef<Path>) -> Result<T> {
    let shown = path.as_ref().display();
    let text = std::fs::read_to_string(&path).context(&shown)?;
    toml::from_str(&text).map_err(|error| Error::invalid(error.to_string()).within(shown))
}

/// The programs that always run, by name.
pub fn programs() -> Result<BTreeMap<String, Program>> {
    let mut programs = BTreeMap::new();
    for entry in std::fs::read_dir(PROGRAMS_FOLDER)
        .into_iter()
        .flatten()
        .flatten()
    {
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".toml") {
            programs.insert(name.to_owned(), read_toml::<Program>(entry.path())?);
        }
    }
    programs.retain(|_, program| !program.command.is_empty());
    Ok(programs)
}

impl Session {
    pub fn load() -> Result<Self> {
        let mut description: Description = match Path::new(DESCRIPTION_PATH).exists() {
            true => read_toml(DESCRIPTION_PATH)?,
            false => Description::default(),
        };
        if description.browser.command.is_empty() {
            let usual: Description =
                toml::from_str(USUAL_DESCRIPTION).expect("our own image has it");
            description.browser = usual.browser;
            description.environment = usual
                .environment
                .into_iter()
                .chain(description.environment)
                .collect();
        }
        Ok(Self {
            boot: Boot::own()?,
            description,
        })
    }

    /// Whether the desktop's own parts would find `program`.
    pub fn has_program(&self, program: &str) -> bool {
        let own = self
            .boot
            .env
            .get("PATH")
            .or(self.description.environment.get("PATH"));
        let folders = own
            .into_iter()
            .flat_map(|path| path.split(':'))
            .chain(SEARCH_PATH.split(':'));
        folders
            .map(Path::new)
            .any(|folder| folder.join(program).is_file())
    }

    /// A command that runs as `user`, in a session and a process group of its own.
    pub fn command(&self, user: User, screen: ScreenId, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut command = Command::new(argv.first().map_or(OsStr::new(""), AsRef::as_ref));
        command.args(argv.iter().skip(1)).stdin(Stdio::null());
        match attached() {
            Some(_) => drop(
                command
                    .env_remove(BOOT_VARIABLE)
                    .current_dir(User::desktop().home),
            ),
            None => self.enter_box(&mut command, user, screen),
        }
        // SAFETY: `setsid` is async-signal-safe.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        command
    }

    fn enter_box(&self, command: &mut Command, user: User, screen: ScreenId) {
        command
            .env_clear()
            .envs([
                ("HOME", user.home),
                ("USER", user.name),
                ("LOGNAME", user.name),
            ])
            .envs([("SHELL", "/bin/bash"), ("PATH", SEARCH_PATH)])
            .envs(&self.description.environment);
        if self.boot.wayland {
            command
                .env("XDG_SESSION_TYPE", "wayland")
                .env("XCURSOR_PATH", blank_cursors())
                .envs([
                    ("WAYLAND_DISPLAY", screen.wayland_socket()),
                    ("SWAYSOCK", screen.sway_socket()),
                ]);
        }
        command
            .envs(&self.boot.env)
            .env("DISPLAY", screen.display())
            .current_dir(user.home)
            .uid(user.id)
            .gid(user.group);
        if user.id == User::desktop().id {
            command
                .env("XDG_RUNTIME_DIR", runtime_folder())
                .env("DBUS_SESSION_BUS_ADDRESS", screen.bus_address());
        }
    }

    /// Like [`Self::command`], for the desktop's own parts, which the user's `PATH` must not hide.
    pub fn service(&self, screen: ScreenId, argv: &[impl AsRef<OsStr>]) -> Command {
        let mut command = self.command(User::desktop(), screen, argv);
        if let Some(path) = self.boot.env.get("PATH") {
            command.env("PATH", format!("{path}:{SEARCH_PATH}"));
        }
        command
    }
}
