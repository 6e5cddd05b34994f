//! Entering text through the clipboard.

use std::time::{Duration, Instant};

use bytes::Bytes;
use deskbox_proto::{Error, Result};
use xkeysym::Keysym;

use super::{Hands, PATIENCE, UNPINGABLE_STILLNESS};
use crate::{
    backend::{Backend, Selection, TEXT},
    clipboard,
    keys::{Chord, KeyReader, Keyboard, Symbol},
};

const PASTE_DEADLINE: Duration = Duration::from_secs(3);

impl Hands<'_> {
    /// Terminals paste the primary selection on Shift+Insert, and everything else the clipboard.
    pub(super) fn paste(&self, text: &Bytes, keyboard: &mut Keyboard) -> Result<()> {
        let Backend {
            selections,
            activity,
            ..
        } = self.backend;
        for selection in clipboard::both(&**selections) {
            selections.offer(selection, vec![(TEXT.to_owned(), text.clone())])?;
        }
        let before = activity.pastes();
        // Without the primary selection, a terminal would paste whatever its owner has selected.
        let keys = if selections.has(Selection::Primary) {
            [Keysym::Shift_L, Keysym::Insert]
        } else {
            [Keysym::Control_L, Keysym::v]
        };
        keyboard.press(&Chord(keys.map(Symbol::of_keysym).into()))?;
        self.input.flush()?;
        let taken = activity.until(Instant::now() + PASTE_DEADLINE, || {
            Ok((activity.pastes() > before).then_some(()))
        })?;
        taken.ok_or_else(|| {
            Error::precondition("nothing took the pasted text")
                .with_hint("click into a text field first")
        })
    }

    pub(super) fn paste_and_put_back(&self, text: &Bytes, keyboard: &mut Keyboard) -> Result<()> {
        let Backend {
            selections,
            activity,
            ..
        } = self.backend;
        let kept: Vec<_> = clipboard::both(&**selections)
            .map(|selection| clipboard::everything(&**selections, selection))
            .collect::<Result<_>>()?;
        let began = Instant::now();
        let pasted = self.paste(text, keyboard).and_then(|()| {
            // A clipboard manager takes the text too, and a program that came late would paste the owner's.
            activity.until(began + PASTE_DEADLINE, || {
                Ok((activity.last_drawing() > Some(began)).then_some(()))
            })?;
            self.wait_for_keys()?;
            activity
                .still(UNPINGABLE_STILLNESS, Instant::now() + PATIENCE)
                .map(drop)
        });
        clipboard::both(&**selections)
            .zip(kept)
            .map(|(selection, contents)| selections.offer(selection, contents))
            .fold(pasted, Result::and)
    }
}
