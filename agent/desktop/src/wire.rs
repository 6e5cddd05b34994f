//! What all input passes through on its way to a backend. It can be cut, and it leaves the pointer's trail.

use std::time::Instant;

use deskbox_proto::{
    Error, Result,
    v1::{Button, Direction, Point},
};
use tokio_util::sync::CancellationToken;

use crate::{
    backend::{Backend, Input},
    keys::{KeyCode, Keymap, Locks, SpareKey},
};

pub struct Wire<'a> {
    pub backend: &'a Backend,
    /// Once it is cancelled, keys and buttons can only come up.
    pub cut: &'a CancellationToken,
}

impl Wire<'_> {
    fn live(&self, is_release: bool) -> Result<&dyn Input> {
        match is_release || !self.cut.is_cancelled() {
            true => Ok(&*self.backend.input),
            false => Err(Error::precondition("the box has changed hands")),
        }
    }
}

impl Input for Wire<'_> {
    fn move_pointer(&self, to: Point) -> Result<()> {
        self.live(false)?.move_pointer(to)?;
        self.backend
            .activity
            .trail
            .send_if_modified(|trail| trail.at.replace(to) != Some(to));
        Ok(())
    }

    fn button(&self, button: Button, down: bool) -> Result<()> {
        self.live(!down)?.button(button, down)?;
        if down {
            self.backend
                .activity
                .trail
                .send_modify(|trail| trail.click = trail.at.map(|at| (Instant::now(), at)));
        }
        Ok(())
    }

    fn turn_wheel(&self, direction: Direction) -> Result<()> {
        self.live(false)?.turn_wheel(direction)
    }

    fn key(&self, code: KeyCode, down: bool) -> Result<()> {
        self.live(!down)?.key(code, down)
    }

    fn set_locks(&self, locks: Locks) -> Result<()> {
        self.backend.input.set_locks(locks)
    }

    fn bind(&self, keys: &[SpareKey]) -> Result<()> {
        self.live(keys.iter().all(SpareKey::is_empty))?.bind(keys)
    }

    fn flush(&self) -> Result<()> {
        self.backend.input.flush()
    }

    fn keymap(&self) -> Result<Keymap> {
        self.backend.input.keymap()
    }

    fn pointer(&self) -> Result<Point> {
        self.backend.input.pointer()
    }

    fn shut_others_out(&self, are_shut_out: bool) -> Result<()> {
        self.backend.input.shut_others_out(are_shut_out)
    }
}
