//! Carrying a selection through a pipe, as Wayland and its portals do.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::OwnedFd,
};

use deskbox_proto::{Error, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::{STEP_DEADLINE, check_read};
use crate::{
    activity::{Activity, Event},
    backend::Contents,
};

/// A pipe to another program, which may take only so long over each step.
struct Pipe(File);

impl Pipe {
    fn wait(&self, until: PollFlags) -> io::Result<()> {
        let patience = Timespec::try_from(STEP_DEADLINE).unwrap_or_default();
        match poll(&mut [PollFd::new(&self.0, until)], Some(&patience))? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.wait(PollFlags::IN).and_then(|()| self.0.read(bytes))
    }
}

pub fn take(pipe: OwnedFd, limit: usize) -> Result<Vec<u8>> {
    let mut data = Vec::new();
    let read = Pipe(pipe.into())
        .take(limit as u64 + 1)
        .read_to_end(&mut data);
    read.map_err(|_| Error::timeout("the program that holds the clipboard does not answer"))?;
    check_read(data.len(), limit).map(|()| data)
}

/// Sends the form with this name, and says whether it was taken.
pub fn give(forms: &Contents, name: &str, pipe: OwnedFd, activity: &Activity) -> bool {
    let (mut pipe, form) = (
        Pipe(pipe.into()),
        forms.iter().find(|(known, _)| known == name),
    );
    // A pipe that has room takes this much without blocking.
    let send = |piece| {
        pipe.wait(PollFlags::OUT)
            .and_then(|()| pipe.0.write_all(piece))
            .is_ok()
    };
    let is_taken = form.is_some_and(|(_, data)| data.chunks(rustix::pipe::PIPE_BUF).all(send));
    if is_taken {
        activity.record(Event::Pasted);
    }
    is_taken
}
