//! What a runtime tells the agent when it starts a box.

use std::{collections::BTreeMap, path::PathBuf, sync::LazyLock, time::Duration};

use serde::{Deserialize, Serialize};
use url::Url;

use crate::{
    Error, Result, guard::SecretHash, policy::Firewall, text, units::lifetime, v1::BoxSpec,
};

/// The environment variable that holds a [`Boot`] as JSON.
pub const BOOT_VARIABLE: &str = "DESKBOX_BOOT";

pub const MAX_SCREENS: u32 = 8;
/// Threads count too.
pub const MAX_PROCESSES: u64 = 4096;
pub const MAX_OPEN_FILES: u64 = 65536;

/// A read-only mount at the top, so that the box's root can neither change nor move what the next boot runs.
pub const AGENT_FOLDER: &str = "/.deskbox";
pub const AGENT_PATH: &str = "/.deskbox/deskbox-agent";
/// The first screen's browser profile, from the user's home.
pub const BROWSER_PROFILE: &str = ".config/deskbox/browser";
/// What init writes to the console when the memory limit has killed one of its programs.
pub const MEMORY_NOTE: &str = "the box has reached its memory limit";
const APPROVAL_TIMEOUT: Duration = Duration::from_secs(120);
/// Where slirp4netns offers the host's name server.
pub const RESOLVER: std::net::Ipv4Addr = std::net::Ipv4Addr::new(10, 0, 2, 3);
/// About how many times longer programs take on an emulated processor.
pub const SLOWNESS: u32 = 10;
/// Where a box listens that runs alone, in a pod or in a sandbox.
pub const LONE_PORT: u16 = 7000;
pub const WELCOME: u8 = 1;
pub const USER_HOME: &str = "/home/user";
/// Where a pod keeps what it has changed outside its home.
pub const KEPT_FOLDER: &str = "/.deskbox-kept";
/// Where the containers that run before a box find the folder that they fill.
pub const FILLED_FOLDER: &str = "/.deskbox-filled";
/// The environment variable with the address of a pod's node.
pub const NODE_VARIABLE: &str = "DESKBOX_NODE";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boot {
    pub width: u32,
    pub height: u32,
    /// How many screens to start at once.
    pub screens: u32,
    pub env: BTreeMap<String, String>,
    /// An XKB layout, or nothing for the display's own.
    pub keyboard: String,
    #[serde(default)]
    pub wayland: bool,
    pub user: Owner,
    pub door: Door,
    pub firewall: Option<Firewall>,
    /// The numbers of the kinds of call that need approval.
    #[serde(default)]
    pub approve: Vec<i32>,
    #[serde(default)]
    pub approval_timeout: Duration,
    #[serde(default)]
    pub attached: Option<Attached>,
}

/// What the owner of a desktop has chosen in attaching it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attached {
    /// For all that the agent keeps. It removes it as it ends.
    pub folder: String,
    pub restore_token: PathBuf,
    pub commands: bool,
    pub files: bool,
    pub uinput: bool,
    pub accessibility: bool,
    /// An agent that makes no call for this long is done.
    pub done_after: Duration,
}

/// The desktop user's ids. They are not the usual ones where a mounted folder's owner decides.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Owner {
    pub uid: u32,
    pub gid: u32,
}

impl Default for Owner {
    fn default() -> Self {
        Self {
            uid: 1000,
            gid: 1000,
        }
    }
}

/// How calls reach the agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Door {
    Inherited {
        /// A listening socket that has no name inside the box.
        listener_fd: i32,
        /// It closes when the box ends, which ends its helpers on the host.
        lifeline_fd: i32,
    },
    /// The engine runs `deskbox-agent relay` in the box, and carries its input and output.
    Relay,
    /// Standard input is a socket that the `guest` role joins to its machine's channel.
    /// The machine is the box's alone, and its firewall is outside.
    Guest,
    /// Standard input is a socket in a folder of the desktop's owner.
    Private,
    /// [`LONE_PORT`] or the port that an owner has chosen, for those who have the token.
    Port {
        token: SecretHash,
        public_url: Option<Url>,
    },
    /// [`LONE_PORT`] of a pod. Each connection starts with the token, and is answered with [`WELCOME`].
    Pod(Pod),
    /// Standard input is a socket that the `doorman` role joins to a cloud vendor's ingress.
    /// Init is not PID 1, and the firewall is the vendor's.
    Sandbox {
        /// What the box is to say of its files.
        warning: Option<String>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pod {
    pub token: SecretHash,
    /// Whether the home and [`KEPT_FOLDER`] outlast the pod.
    pub has_volume: bool,
    /// The first connection brings a checkpoint's changes, and gets a second [`WELCOME`] once they are in place.
    pub awaits_changes: bool,
    /// No program is started, since only its files are wanted.
    pub is_asleep: bool,
}

impl Boot {
    pub fn new(spec: &BoxSpec, door: Door) -> Self {
        let size = spec.size.unwrap_or_default();
        let mut env = BTreeMap::new();
        let mut set = |names: &[&str], value: &str| {
            env.extend(
                names
                    .iter()
                    .map(|name| ((*name).to_owned(), value.to_owned())),
            );
        };
        if !spec.locale.is_empty() {
            set(&["LANG"], &format!("{}.UTF-8", spec.locale));
        }
        if !spec.timezone.is_empty() {
            set(&["TZ"], &spec.timezone);
        }
        if !spec.proxy.is_empty() {
            set(
                &["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"],
                &spec.proxy,
            );
            set(&["no_proxy", "NO_PROXY"], "localhost,127.0.0.1,::1");
        }
        if !spec.ca_certificates.is_empty() {
            // Node and Python's requests carry lists of their own.
            set(
                &["NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"],
                "/etc/ssl/certs/ca-certificates.crt",
            );
        }
        env.extend(spec.env.clone());
        Self {
            width: size.width,
            height: size.height,
            screens: spec.screens,
            env,
            keyboard: spec.keyboard.clone(),
            wayland: spec.wayland,
            user: Owner::default(),
            door,
            firewall: None,
            attached: None,
            approve: spec.approve.clone(),
            approval_timeout: lifetime(spec.approval_timeout).unwrap_or(APPROVAL_TIMEOUT),
        }
    }

    /// As `NAME=VALUE`.
    pub fn variable(&self) -> String {
        format!("{BOOT_VARIABLE}={}", serde_json::json!(self))
    }

    /// The one that this process was started with.
    pub fn own() -> Result<&'static Self> {
        static OWN: LazyLock<Result<Boot>> = LazyLock::new(|| {
            serde_json::from_str(&std::env::var(BOOT_VARIABLE).unwrap_or_default()).map_err(
                |error| Error::invalid(format!("{BOOT_VARIABLE} is missing or wrong: {error}")),
            )
        });
        OWN.as_ref().map_err(Clone::clone)
    }
}

/// A deadline for a program's work, stretched where this very processor is emulated.
pub fn stretched(usual: Duration) -> Duration {
    // Asking is slow under a hypervisor, which answers with its name.
    #[cfg(target_arch = "x86_64")]
    static IS_EMULATED: LazyLock<bool> =
        LazyLock::new(|| std::arch::x86_64::__cpuid(0x4000_0000).ebx.to_le_bytes() == *b"TCGT");
    #[cfg(not(target_arch = "x86_64"))]
    static IS_EMULATED: &bool = &false;
    if *IS_EMULATED {
        usual * SLOWNESS
    } else {
        usual
    }
}

/// The files that name a box and its name server where no engine writes them, from its root.
pub fn network_files() -> [(&'static str, String); 3] {
    [
        ("etc/hostname", "deskbox\n".to_owned()),
        (
            "etc/hosts",
            "127.0.0.1 localhost deskbox\n::1 localhost\n".to_owned(),
        ),
        ("etc/resolv.conf", format!("nameserver {RESOLVER}\n")),
    ]
}

/// Refuses variables that an environment cannot hold.
pub fn check_environment(variables: &BTreeMap<String, String>) -> Result<()> {
    let unfit = |(name, value): &(&String, &String)| {
        name.is_empty() || name.contains(['=', '\0']) || value.contains('\0')
    };
    match variables.iter().find(unfit) {
        Some((name, _)) => Err(Error::invalid(format!(
            "{:?} cannot be an environment variable",
            text::shorten(name, 64)
        ))
        .with_hint("a name is not empty and has no `=`, and neither it nor its value has a NUL")),
        None => Ok(()),
    }
}
