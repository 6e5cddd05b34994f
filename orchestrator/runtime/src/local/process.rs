//! A process that is found again later, without mistaking another for it.

use std::{
    fs, io,
    os::fd::{AsFd, OwnedFd},
    path::Path,
    time::Duration,
};

use deskbox_proto::{Context, Error, Result};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
    process::{
        Pid, PidfdFlags, Signal, WaitId, WaitIdOptions, pidfd_open, pidfd_send_signal, waitid,
    },
};
use serde::{Deserialize, Serialize};
use tokio::io::{Interest, unix::AsyncFd};

const DEATH_DEADLINE: Timespec = Timespec {
    tv_sec: 60,
    tv_nsec: 0,
};

/// Process ids are reused, but not within one tick of one boot.
#[derive(PartialEq, Serialize, Deserialize)]
struct Identity {
    pid: i32,
    boot: String,
    started: String,
}

impl Identity {
    fn of(pid: i32) -> io::Result<Self> {
        let status = fs::read(format!("/proc/{pid}/stat"))?;
        // The name in brackets can hold anything. The start time is the 20th field after it.
        let fields = String::from_utf8_lossy(
            status
                .rsplit(|byte| *byte == b')')
                .next()
                .unwrap_or_default(),
        );
        let started = fields
            .split_whitespace()
            .nth(19)
            .unwrap_or_default()
            .to_owned();
        Ok(Self {
            pid,
            started,
            boot: fs::read_to_string("/proc/sys/kernel/random/boot_id")?,
        })
    }
}

pub struct Process(OwnedFd);

impl Process {
    pub fn record(pid: i32, path: &Path) -> io::Result<()> {
        fs::write(path, serde_json::to_vec(&Identity::of(pid)?)?)
    }

    /// The recorded process, unless it has gone or was never recorded.
    pub fn recorded(path: &Path) -> Result<Option<Self>> {
        let find = || -> io::Result<Option<Self>> {
            let Ok(identity) = serde_json::from_slice::<Identity>(&fs::read(path)?) else {
                return Ok(None);
            };
            let handle = pidfd_open(
                Pid::from_raw(identity.pid).ok_or(Errno::SRCH)?,
                PidfdFlags::empty(),
            )?;
            Ok((Identity::of(identity.pid)? == identity).then_some(Self(handle)))
        };
        // A reused id may also be a thread's, which gives EINVAL or ENOENT.
        let gone = [Errno::NOENT, Errno::SRCH, Errno::INVAL];
        match find() {
            Err(error)
                if Errno::from_io_error(&error).is_some_and(|errno| gone.contains(&errno)) =>
            {
                Ok(None)
            }
            found => found.context("cannot look for the box's process"),
        }
    }

    /// Waits for its end, and reaps it if it is our child. After a restart of the server it is not.
    pub async fn ended(self) -> io::Result<()> {
        // SAFETY: The descriptor is owned, so it stays open and the same while it is registered.
        let handle = unsafe { AsyncFd::register_with_interest(self.0, Interest::READABLE) }?;
        drop(handle.readable().await?);
        let _ = waitid(
            WaitId::PidFd(handle.as_fd()),
            WaitIdOptions::EXITED | WaitIdOptions::NOHANG,
        );
        Ok(())
    }

    /// Asks it to end, and kills it if it has not after `grace`.
    pub fn end(self, grace: Duration) -> Result<()> {
        if !grace.is_zero() && pidfd_send_signal(&self.0, Signal::TERM).is_ok() {
            let _ = poll(
                &mut [PollFd::new(&self.0, PollFlags::IN)],
                grace.try_into().ok().as_ref(),
            );
        }
        match pidfd_send_signal(&self.0, Signal::KILL) {
            Ok(()) | Err(Errno::SRCH) => {}
            Err(error) => return Err(error).context("cannot end the box"),
        }
        match poll(
            &mut [PollFd::new(&self.0, PollFlags::IN)],
            Some(&DEATH_DEADLINE),
        )
        .context("cannot wait for the box to end")?
        {
            0 => Err(Error::timeout("the box's processes did not end within 1m").with_retry(true)),
            _ => Ok(()),
        }
    }
}
