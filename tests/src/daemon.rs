//! A program that runs beside a test, and ends with it.

use std::{
    fs::{self, File},
    process::{Child, Command, Stdio},
};

use rustix::process::{Pid, Signal, kill_process};

pub struct Daemon {
    child: Child,
    log: String,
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
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            let _ = self.child.wait();
        }
    }
}
