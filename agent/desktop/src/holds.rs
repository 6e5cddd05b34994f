//! Keys and buttons that stay down between actions.

use std::time::Instant;

use deskbox_proto::{Result, v1::Button};
use parking_lot::Mutex;

use crate::{
    backend::Input,
    keys::{KeyCode, Symbol},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Held {
    /// A key, with the symbol that it is down for. `+` holds Shift down too.
    Key(KeyCode, Symbol),
    Button(Button),
}

/// It has a lock of its own, so that a hold ends on time even in the middle of a long action.
#[derive(Default)]
pub struct Holds(Mutex<Vec<(Held, Instant)>>);

impl Held {
    fn is_same_switch(self, other: Self) -> bool {
        match (self, other) {
            (Self::Key(left, _), Self::Key(right, _)) => left == right,
            _ => self == other,
        }
    }
}

impl Holds {
    /// Records something that is down. Holding it again sets a new end.
    pub fn add(&self, held: Held, until: Instant) {
        let mut holds = self.0.lock();
        holds.retain(|(other, _)| *other != held);
        holds.push((held, until));
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn has_button(&self) -> bool {
        self.0
            .lock()
            .iter()
            .any(|(held, _)| matches!(held, Held::Button(_)))
    }

    pub fn has_key(&self, code: KeyCode) -> bool {
        self.0
            .lock()
            .iter()
            .any(|(held, _)| matches!(held, Held::Key(down, _) if *down == code))
    }

    /// Lets go of what `ends` picks, latest first.
    pub fn release(&self, input: &dyn Input, ends: impl Fn(Held, Instant) -> bool) -> Result<()> {
        let mut holds = self.0.lock();
        let ended: Vec<_> = holds
            .extract_if(.., |(held, until)| ends(*held, *until))
            .collect();
        for (held, _) in ended.into_iter().rev() {
            match held {
                _ if holds.iter().any(|(other, _)| held.is_same_switch(*other)) => {}
                Held::Key(code, _) => input.key(code, false)?,
                Held::Button(button) => input.button(button, false)?,
            }
        }
        input.flush()
    }
}
