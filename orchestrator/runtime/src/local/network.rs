//! A box's way out. slirp4netns turns its packets into the host's own connections, so the host
//! needs no bridge, no forwarding and no firewall rule, and no box can address another.

use std::{
    fs::File,
    io::Read,
    os::fd::OwnedFd,
    path::PathBuf,
    process::{Command, Stdio},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::RESOLVER,
    policy::Firewall,
    v1::{BoxSpec, Log, Network},
};

use serde::{Deserialize, Serialize};

use super::{folder::BoxFolder, process::Process, start::pass_descriptors};
use crate::host;

const TUN_DEVICE: &str = "/dev/net/tun";

/// The one that a spec asks for, behind an uplink.
pub async fn firewall(spec: &BoxSpec) -> Result<Option<Firewall>> {
    Ok(crate::policy::firewall(spec, &[])
        .await?
        .map(|rules| Firewall {
            resolvers: vec![RESOLVER],
            ..rules
        }))
}

#[derive(Serialize, Deserialize)]
pub struct Uplink {
    program: PathBuf,
    reaches_host: bool,
}

impl Uplink {
    pub fn plan(network: Network) -> Result<Option<Self>> {
        if network == Network::None {
            return Ok(None);
        }
        let program = host::tool("slirp4netns", "slirp4netns")?;
        File::options().read(true).write(true).open(TUN_DEVICE).map_err(|error| {
            Error::precondition(format!("a box's network needs {TUN_DEVICE}: {error}"))
                .with_hint(format!("give it its usual mode with `sudo chmod 666 {TUN_DEVICE}`, or use --network none"))
        })?;
        Ok(Some(Self {
            program,
            reaches_host: network == Network::Unrestricted,
        }))
    }

    /// Connects the network namespace of `pid`, until the other end of `lifeline` closes.
    pub fn start(&self, pid: i32, lifeline: OwnedFd, folder: &BoxFolder) -> Result<()> {
        let doing = "cannot start the box's network";
        let log_path = folder.0.join("uplink.log");
        let (mut ready, ready_writer) = std::io::pipe().context(doing)?;
        let mut command = Command::new(&self.program);
        command
            .args([
                "--configure",
                "--mtu=65520",
                "--enable-sandbox",
                "--enable-seccomp",
                "--ready-fd=3",
                "--exit-fd=4",
            ])
            .args((!self.reaches_host).then_some("--disable-host-loopback"))
            .args([&pid.to_string(), "eth0"])
            .env_clear()
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(File::create(&log_path).context(doing)?);
        pass_descriptors(&mut command, [ready_writer.into(), lifeline]).context(doing)?;
        let uplink = command.spawn().context(doing)?.id();
        drop(command);
        Process::record(uplink.cast_signed(), &folder.uplink_record()).context(doing)?;
        ready.read_exact(&mut [0]).map_err(|_| {
            Error::precondition(Log::tail_of(&log_path).unwrap_or_default().last_words())
                .within(doing)
        })
    }
}
