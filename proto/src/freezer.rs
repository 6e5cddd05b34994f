//! The freezer of cgroup v2, which pauses a box on a host and in a guest.

use std::{fs, io, path::Path};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// A thread that is stuck in the kernel freezes as it leaves, and does nothing until then.
const PATIENCE: Timespec = Timespec {
    tv_sec: 5,
    tv_nsec: 0,
};

/// Returns once every process stands still.
pub fn freeze(cgroup: &Path) -> io::Result<()> {
    fs::write(cgroup.join("cgroup.freeze"), "1")?;
    loop {
        let events = fs::File::open(cgroup.join("cgroup.events"))?;
        if io::read_to_string(&events)?.contains("frozen 1")
            || poll(&mut [PollFd::new(&events, PollFlags::PRI)], Some(&PATIENCE))? == 0
        {
            return Ok(());
        }
    }
}

pub fn thaw(cgroup: &Path) -> io::Result<()> {
    fs::write(cgroup.join("cgroup.freeze"), "0")
}
