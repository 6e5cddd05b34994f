//! A program that runs beside a test, and ends with it.

use std::{
    fs::{self, File},
    process::{Child, Command, Stdio},
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open},
};

pub struct Daemon {
    child: Child,
    log: String,
    /// What asks it to end.
    pub farewell: Signal,
}

impl Daemon {
    pub fn start(command: &mut Command, log: &str) -> Self {
        let file = File::create(log).unwrap();
        let spawned = command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn();
        Self {
            child: spawned.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}")),
            log: log.to_owned(),
            farewell: Signal::TERM,
        }
    }

    pub fn said(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if !self.has_ended() {
            let pid = Pid::from_child(&self.child);
            let handle = pidfd_open(pid, PidfdFlags::empty()).unwrap();
            let _ = kill_process(pid, self.farewell);
            let _ = poll(
                &mut [PollFd::new(&handle, PollFlags::IN)],
                crate::PATIENCE.try_into().ok().as_ref(),
            );
            let _ = self.child.kill();
            let _ = self.child.wait();
        }
    }
}
