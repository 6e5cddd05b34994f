//! Pseudo-terminals.

use std::{
    io,
    os::{fd::AsFd, unix::process::CommandExt},
    process::Command,
};

use deskbox_proto::v1::Size;
use rustix::{
    pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt},
    termios::{Winsize, tcsetwinsize},
};
use tokio::net::unix::pipe;

use crate::session::User;

/// Ctrl-D twice: the first only ends a line that was begun.
pub const END_OF_INPUT: &[u8] = b"\x04\x04";

/// Gives `command` a terminal, and returns our ends of it.
pub fn attach(
    command: &mut Command,
    user: User,
    size: Size,
) -> io::Result<(pipe::Sender, pipe::Receiver)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    std::os::unix::fs::fchown(&theirs, Some(user.id), None)?;
    resize(&ours, size)?;
    if command.get_envs().all(|(name, _)| name != "TERM") {
        command.env("TERM", "xterm-256color");
    }
    command
        .stdin(theirs.try_clone()?)
        .stdout(theirs.try_clone()?)
        .stderr(theirs);
    // SAFETY: `ioctl` is async-signal-safe. It runs after the `setsid` of every command.
    unsafe { command.pre_exec(|| Ok(rustix::process::ioctl_tiocsctty(rustix::stdio::stdin())?)) };
    rustix::io::ioctl_fionbio(&ours, true)?;
    Ok((
        pipe::Sender::from_owned_fd_unchecked(ours.try_clone()?)?,
        pipe::Receiver::from_owned_fd_unchecked(ours)?,
    ))
}

pub fn resize(terminal: impl AsFd, size: Size) -> io::Result<()> {
    let [ws_col, ws_row] =
        [size.width, size.height].map(|cells| u16::try_from(cells).unwrap_or(u16::MAX));
    Ok(tcsetwinsize(
        terminal,
        Winsize {
            ws_col,
            ws_row,
            ws_xpixel: 0,
            ws_ypixel: 0,
        },
    )?)
}
