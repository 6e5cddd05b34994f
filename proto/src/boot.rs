//! What a runtime tells the agent when it starts a box.

use std::{collections::BTreeMap, net::Ipv4Addr};

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, text};

/// The environment variable that holds a [`Boot`] as JSON.
pub const BOOT_VARIABLE: &str = "DESKBOX_BOOT";

pub const MAX_SCREENS: u32 = 8;

/// Where the agent's executable is in a box.
pub const AGENT_PATH: &str = "/usr/local/bin/deskbox-agent";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Boot {
    pub width: u32,
    pub height: u32,
    /// How many screens to start at once.
    pub screens: u32,
    pub env: BTreeMap<String, String>,
    /// An inherited listening socket to serve on. It has no name inside the box.
    pub listener_fd: i32,
    /// An inherited descriptor that closes when the box ends, which ends its helpers on the host.
    pub lifeline_fd: i32,
    pub firewall: Option<Firewall>,
}

/// Limits on outgoing traffic, installed before any other program runs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Firewall {
    /// Its port 53 stays open even inside a blocked range.
    pub resolver: Ipv4Addr,
    pub blocked: Vec<Ipv4Net>,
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
