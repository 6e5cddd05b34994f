//! Starting a box. This runs in a helper, which exits once the box is on its own.

use std::{
    ffi::CString,
    fs::{self, File, Permissions},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{
            fs::{PermissionsExt, chown},
            net::UnixListener,
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use deskbox_proto::{
    Context, Error, Result, boot::AGENT_PATH, transport::with_socket_address, v1::Log,
};
use rustix::mount::{MountFlags, mount, mount_bind, mount_remount};
use serde::{Deserialize, Serialize};

use super::{
    folder::BoxFolder,
    network::{RESOLVER, Uplink},
    process::Process,
};
use crate::helper;

/// The box's root user must be able to reach its root folder, and cannot enter ours. So the overlay
/// covers one of these, which only the helper's own mounts see.
const STAGES: [&str; 4] = ["/mnt", "/media", "/srv", "/opt"];

#[derive(Serialize, Deserialize)]
pub struct Start {
    pub id: String,
    pub folder: BoxFolder,
    pub engine: PathBuf,
    pub agent: PathBuf,
    /// Lowest first.
    pub layers: Vec<PathBuf>,
    pub shift: u32,
    pub config: serde_json::Value,
    pub uplink: Option<Uplink>,
}

impl Start {
    pub fn run(mut self) -> Result<()> {
        let _starting = self.folder.lock().context("the box was removed")?;
        self.write_own_files()
            .context("cannot write the box's files")?;
        helper::private_mounts()?;
        let stage = self.stage()?;
        self.mount_overlay(stage).map_err(|error| {
            let place = self.folder.0.display();
            Error::precondition(format!("cannot mount an overlay on {place}: {error}"))
                .with_hint("it needs Linux 5.11, and DESKBOX_HOME on a local filesystem such as ext4, XFS or Btrfs")
        })?;
        self.place_agent(stage)
            .context("cannot put the agent in the box")?;
        self.config["root"] = serde_json::json!({"path": stage});

        let (lifeline, held_by_box) = io::pipe().context("cannot make a pipe")?;
        let pid = self.run_engine(held_by_box.into())?;
        match &self.uplink {
            Some(uplink) => uplink.start(pid, lifeline.into(), &self.folder),
            None => Ok(()),
        }
    }

    fn write_own_files(&self) -> io::Result<()> {
        let files = self.folder.files();
        let own = |path: &Path| chown(path, Some(self.shift), Some(self.shift));
        for folder in ["", "etc", "usr", "usr/local", "usr/local/bin"] {
            fs::create_dir(files.join(folder))?;
            own(&files.join(folder))?;
        }
        let contents = [
            ("etc/hostname", "deskbox\n".to_owned()),
            (
                "etc/hosts",
                "127.0.0.1 localhost deskbox\n::1 localhost\n".to_owned(),
            ),
            ("etc/resolv.conf", format!("nameserver {RESOLVER}\n")),
            (&AGENT_PATH[1..], String::new()),
        ];
        for (name, text) in contents {
            fs::write(files.join(name), text)?;
            own(&files.join(name))?;
        }
        fs::create_dir(self.folder.overlay_work())
    }

    fn stage(&self) -> Result<&'static Path> {
        let needed = [&self.folder.0, &self.engine, &self.agent]
            .map(|path| path.canonicalize().unwrap_or_default());
        let free = |stage: &&Path| {
            stage.canonicalize().is_ok_and(|real| real == *stage)
                && !needed.iter().any(|path| path.starts_with(stage))
        };
        let found = STAGES.map(Path::new).into_iter().find(free);
        found.ok_or_else(|| {
            Error::precondition(format!(
                "a box needs one of these folders to exist: {}",
                STAGES.join(", ")
            ))
        })
    }

    fn mount_overlay(&self, stage: &Path) -> io::Result<()> {
        // Folders are named by descriptor, because the options cannot hold a comma or a colon.
        let folders = [self.folder.files(), self.folder.overlay_work()]
            .into_iter()
            .chain(self.layers.iter().rev().cloned());
        let handles = folders.map(File::open).collect::<io::Result<Vec<_>>>()?;
        let names: Vec<_> = handles
            .iter()
            .map(|handle| format!("/proc/self/fd/{}", handle.as_raw_fd()))
            .collect();
        // Without `volatile`, ending a box would wait for the host's whole disk to be flushed.
        let options = format!(
            "upperdir={},workdir={},lowerdir={},userxattr,volatile",
            names[0],
            names[1],
            names[2..].join(":")
        );
        Ok(mount(
            "overlay",
            stage,
            "overlay",
            MountFlags::NODEV,
            &*CString::new(options)?,
        )?)
    }

    /// The agent is the host's own file, so a new one needs no new image, and boxes share its memory.
    fn place_agent(&self, stage: &Path) -> io::Result<()> {
        let place = stage.join(&AGENT_PATH[1..]);
        let open_to_all = 0o005;
        if fs::metadata(&self.agent)?.permissions().mode() & open_to_all != open_to_all {
            return fs::copy(&self.agent, &place)
                .and_then(|_| fs::set_permissions(&place, Permissions::from_mode(0o755)));
        }
        mount_bind(&self.agent, &place)?;
        Ok(mount_remount(
            &place,
            MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV,
            "",
        )?)
    }

    /// Returns the host's id of the box's first process.
    fn run_engine(&self, lifeline: OwnedFd) -> Result<i32> {
        let folder = &self.folder;
        let pid_file = folder.0.join("pid");
        let run = || -> io::Result<bool> {
            fs::write(folder.config(), self.config.to_string())?;
            // The box gets this socket without its name, so its programs can neither call nor replace it.
            let listener =
                with_socket_address(&folder.socket(), |address| UnixListener::bind(address))?;
            let console = File::options()
                .create(true)
                .append(true)
                .open(folder.console())?;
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

/// Gives a child these as its descriptors 3 and 4, and a session of its own.
pub fn pass_descriptors(command: &mut Command, descriptors: [OwnedFd; 2]) -> io::Result<()> {
    let [first, second] =
        descriptors.map(|descriptor| rustix::io::fcntl_dupfd_cloexec(descriptor, 5));
    let places = [(first?, 3), (second?, 4)];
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
