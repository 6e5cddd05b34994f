//! Starting a box. This runs in a helper, which exits once the box is on its own.

use std::{
    fs, io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{net::UnixListener, process::CommandExt},
    },
    path::PathBuf,
    process::{Command, Stdio},
};

use deskbox_proto::{Context, Error, Result, transport::with_socket_address, v1::Log};
use serde::{Deserialize, Serialize};

use super::{folder::BoxFolder, network::Uplink, process::Process, shared::SharedFolder, stage};
use crate::{helper, host::IdRange};

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub id: String,
    pub folder: BoxFolder,
    pub engine: PathBuf,
    pub agent: PathBuf,
    /// Lowest first.
    pub layers: Vec<PathBuf>,
    pub ids: IdRange,
    pub disk_bytes: u64,
    pub mounts: Vec<SharedFolder>,
    pub config: serde_json::Value,
    pub uplink: Option<Uplink>,
}

impl Start {
    pub fn run(mut self) -> Result<()> {
        let _starting = self.folder.lock().context("the box was removed")?;
        helper::private_mounts()?;
        let staged = stage::arrange(&self)?;
        self.config["root"] = serde_json::json!({"path": staged.root});
        self.config["mounts"]
            .as_array_mut()
            .expect("every box has some")
            .extend(staged.mounts);

        let (lifeline, held_by_box) = io::pipe().context("cannot make a pipe")?;
        let pid = self.run_engine(held_by_box.into())?;
        match &self.uplink {
            Some(uplink) => uplink.start(pid, lifeline.into(), &self.folder),
            None => Ok(()),
        }
    }

    /// Returns the host's id of the box's first process.
    fn run_engine(&self, lifeline: OwnedFd) -> Result<i32> {
        let folder = &self.folder;
        let pid_file = folder.pid_file();
        let run = || -> io::Result<bool> {
            fs::write(folder.config(), self.config.to_string())?;
            // The box gets this socket without its name, so its programs can neither call nor replace it.
            let listener =
                with_socket_address(&folder.socket(), |address| UnixListener::bind(address))?;
            let console = folder.open_console()?;
            let mut command = folder.engine_command(&self.engine);
            command.args(["run", "--detach", "--no-new-keyring", "--preserve-fds", "2"]);
            command
                .arg("--bundle")
                .arg(&folder.0)
                .arg("--pid-file")
                .arg(&pid_file)
                .arg(&self.id);
            command
                .stdin(Stdio::null())
                .stdout(console.try_clone()?)
                .stderr(console);
            pass_descriptors(&mut command, [listener.into(), lifeline])?;
            Ok(command.status()?.success())
        };
        let doing = "cannot start the container";
        if !run().context(doing)? {
            let words = Log::tail_of(&folder.console())
                .unwrap_or_default()
                .last_words();
            return Err(Error::precondition(words)
                .within(doing)
                .with_hint("`deskbox doctor` checks this host"));
        }
        let pid = fs::read_to_string(&pid_file)
            .context(doing)?
            .trim()
            .parse()
            .map_err(io::Error::other)
            .context(doing)?;
        Process::record(pid, &folder.init_record()).context("the box ended at once")?;
        Ok(pid)
    }
}

/// Gives a child these as its descriptors from 3 on, and a session of its own.
pub fn pass_descriptors(
    command: &mut Command,
    descriptors: impl IntoIterator<Item = OwnedFd>,
) -> io::Result<()> {
    const PAST_THEIR_PLACES: i32 = 16;
    let moved = descriptors
        .into_iter()
        .zip(3..)
        .map(|(descriptor, number)| {
            Ok((
                rustix::io::fcntl_dupfd_cloexec(descriptor, PAST_THEIR_PLACES)?,
                number,
            ))
        });
    let places = moved.collect::<io::Result<Vec<_>>>()?;
    let arrange = move || {
        for (descriptor, number) in &places {
            // SAFETY: `dup2` takes no pointers, and replaces only what exec is about to close.
            if unsafe { libc::dup2(descriptor.as_raw_fd(), *number) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(rustix::process::setsid().map(drop)?)
    };
    // SAFETY: `dup2` and `setsid` are async-signal-safe.
    unsafe { command.pre_exec(arrange) };
    Ok(())
}
