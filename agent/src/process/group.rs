//! The process group of a program that is being waited for.
//!
//! Each is noted in a file, so that a server that follows a crash can end those that nobody waits for.

use std::{fs, path::PathBuf};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::session::state_folder;

const PREFIX: &str = "group-";

pub struct Group(u32);

impl Group {
    pub fn led_by(leader: u32) -> Self {
        let group = Self(leader);
        let _ = fs::write(group.note(), "");
        group
    }

    fn note(&self) -> PathBuf {
        format!("{}/{PREFIX}{}", state_folder(), self.0).into()
    }

    pub fn kill(&self) {
        if let Some(leader) = Pid::from_raw(self.0.cast_signed()) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = fs::remove_file(self.note());
    }
}

pub fn end_abandoned() {
    let notes = fs::read_dir(state_folder()).into_iter().flatten().flatten();
    notes
        .filter_map(|note| {
            note.file_name()
                .to_str()?
                .strip_prefix(PREFIX)?
                .parse()
                .ok()
        })
        .for_each(|leader| Group(leader).kill());
}
