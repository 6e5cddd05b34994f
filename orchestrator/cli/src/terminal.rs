//! This machine's terminal, while a program in a box has it.

use std::io::{self, IsTerminal};

use deskbox_proto::v1::Size;
use futures::{Stream, stream};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetwinsize, tcsetattr};
use tokio::signal::unix::{SignalKind, signal};

const WITHOUT_A_TERMINAL: Size = Size {
    width: 80,
    height: 24,
};

pub fn size() -> Size {
    let known = tcgetwinsize(io::stdout())
        .or_else(|_| tcgetwinsize(io::stdin()))
        .ok()
        .filter(|size| size.ws_col > 0);
    known.map_or(WITHOUT_A_TERMINAL, |size| Size {
        width: size.ws_col.into(),
        height: size.ws_row.into(),
    })
}

pub fn resizes() -> io::Result<impl Stream<Item = Size>> {
    let mut changes = signal(SignalKind::window_change())?;
    Ok(stream::poll_fn(move |context| {
        changes
            .poll_recv(context)
            .map(|change| change.map(|()| size()))
    }))
}

/// Passes every key on untouched, until it is dropped.
pub struct RawMode(Termios);

impl RawMode {
    pub fn enter() -> io::Result<Option<Self>> {
        if !io::stdin().is_terminal() {
            return Ok(None);
        }
        let before = tcgetattr(io::stdin())?;
        let mut raw = before.clone();
        raw.make_raw();
        tcsetattr(io::stdin(), OptionalActions::Now, &raw)?;
        Ok(Some(Self(before)))
    }
}

impl Drop for RawMode {
    fn drop(&mut self) {
        let _ = tcsetattr(io::stdin(), OptionalActions::Drain, &self.0);
    }
}
