//! Carries out actions with a backend's primitives.

mod paste;

use std::time::{Duration, Instant};

use deskbox_proto::{
    Error, Result,
    boot::stretched,
    v1::{Button, Feature, Motion, Point},
};
use fastrand::Rng;
use xkeysym::Keysym;

use crate::{
    Task,
    action::{Action, Gesture, Holdable},
    backend::{Backend, Input, Peer},
    borrowed,
    holds::{Held, Holds},
    keys::{Chord, KeyReader, Keyboard, Symbol, symbols_of_text},
    motion::{self, STEP},
};

/// How long input waits for a stalled program before it goes ahead without it.
const PATIENCE: Duration = Duration::from_secs(2);
const READ_DEADLINE: Duration = Duration::from_secs(30);
/// Chromium takes two presses with the same timestamp for one.
const CLICK_INTERVAL: Duration = Duration::from_millis(5);
/// GTK's file dialog enables its button 150 ms after the last key, and until then ignores Enter.
const DIALOG_CHECK: Duration = Duration::from_millis(200);
/// A GTK button that a key has pushed stays down for 250 ms before it acts, and the file dialog pushes twice.
const DIALOG_BUTTON: Duration = Duration::from_millis(800);
const CELL_MOVE: Duration = Duration::from_millis(40);
/// Drag and drop needs a few frames to learn what is under the pointer.
const DRAG_REST: Duration = Duration::from_millis(60);
/// A program that cannot be pinged has read its keys once it has stopped drawing for this long.
const UNPINGABLE_STILLNESS: Duration = Duration::from_millis(100);

/// A screen's pointer and keyboard, for the length of one action.
pub struct Hands<'a> {
    pub backend: &'a Backend,
    pub input: &'a dyn Input,
    pub holds: &'a Holds,
    /// The desktop is somebody's own, whose clipboard and keymap are put back.
    pub is_borrowed: bool,
    /// A person sets their own pace.
    pub are_a_persons: bool,
}

impl Gesture {
    pub fn uses_keys(&self) -> bool {
        matches!(
            self,
            Self::Type { .. } | Self::Paste(_) | Self::Press(_) | Self::Hold(Holdable::Keys(_), _)
        )
    }
}

impl Backend {
    /// Whether a program has read all its events in time, or nothing when it cannot be asked.
    pub fn caught_up(&self, whom: Peer, patience: Duration) -> Result<Option<bool>> {
        let ping = self.shell.ping(whom)?;
        ping.map(|ping| self.activity.answered(ping, Instant::now() + patience))
            .transpose()
    }
}

impl Hands<'_> {
    /// Returns where the pointer is, once every event has been sent.
    pub fn perform(&self, action: &Action, after_click: bool) -> Result<Point> {
        let input = self.input;
        action.check_fits(self.backend.activity.size())?;
        if self.is_borrowed && !action.path.is_empty() {
            borrowed::check_on_monitors(&action.path, &self.backend.shell.monitors()?)?;
        }
        if after_click && action.gesture.uses_keys() {
            // The window manager holds a click back while it moves the focus, and keys would overtake it.
            self.backend
                .caught_up(Peer::WindowManager, stretched(PATIENCE))?;
        }
        let mut random = action
            .seed
            .map_or_else(Rng::new, |seed| Rng::with_seed(seed.into()));
        // Under a held button a move is a drag, and those begin only after some motion.
        let motion = if action.motion == Motion::Unspecified && self.holds.has_button() {
            Motion::Smooth
        } else {
            action.motion
        };
        match (action.path.first(), motion) {
            (None, _) => {}
            (Some(&to), Motion::Unspecified | Motion::Instant) => input.move_pointer(to)?,
            (Some(&to), motion) => self.travel(input.pointer()?, to, motion, &mut random)?,
        }
        let mut keyboard = Keyboard::new(input, self);
        let sent = keyboard
            .hold(&action.held)
            .and_then(|_| self.send(action, &mut keyboard, &mut random));
        let released = keyboard.finish(self.is_borrowed && self.holds.is_empty());
        self.backend.activity.record(crate::activity::Event::Input);
        sent.and(released).and(input.flush())?;
        action
            .path
            .last()
            .copied()
            .map_or_else(|| input.pointer(), Ok)
    }

    fn send(&self, action: &Action, keyboard: &mut Keyboard, random: &mut Rng) -> Result<()> {
        let input = self.input;
        match &action.gesture {
            Gesture::Hover => Ok(()),
            Gesture::Click { button, count } => (0..*count).try_for_each(|earlier| {
                if earlier > 0 {
                    self.pause(CLICK_INTERVAL)?;
                }
                input.button(*button, true)?;
                input.button(*button, false)
            }),
            Gesture::Drag(button) => self.drag(action, *button, random),
            Gesture::Scroll { direction, notches } => {
                (0..*notches).try_for_each(|_| input.turn_wheel(*direction))
            }
            Gesture::Type { symbols, delay } => self.type_text(symbols, *delay, keyboard),
            Gesture::Paste(text) if self.is_borrowed => self.paste_and_put_back(text, keyboard),
            Gesture::Paste(text) => {
                self.minding_dialog(DIALOG_CHECK, || self.paste(text, keyboard))
            }
            Gesture::Press(chords) => {
                let after_move = self.after_move()?;
                chords
                    .iter()
                    .try_for_each(|chord| self.press(chord, keyboard).and_then(|()| after_move()))
            }
            Gesture::Hold(what, duration) => self.hold(what, Instant::now() + *duration, keyboard),
            Gesture::Release(what) => self.holds.release(input, |held, _| match (what, held) {
                (None, _) => true,
                (Some(Holdable::Keys(symbols)), Held::Key(_, symbol)) => symbols
                    .iter()
                    .any(|named| named.with_case(false) == symbol.with_case(false)),
                (Some(Holdable::Button(named)), Held::Button(button)) => *named == button,
                _ => false,
            }),
        }
    }

    fn pause(&self, duration: Duration) -> Result<()> {
        self.input.flush()?;
        self.backend.activity.pause_until(Instant::now() + duration)
    }

    fn type_text(&self, text: &[Symbol], delay: Duration, keyboard: &mut Keyboard) -> Result<()> {
        let after_move = self.after_move()?;
        let pause = |typed: Symbol| {
            if matches!(typed, Symbol::Function(_)) {
                after_move()?;
            }
            if delay.is_zero() {
                Ok(())
            } else {
                self.pause(delay)
            }
        };
        let (body, last_enter) = text.split_at(
            text.len() - usize::from(text.last() == Some(&Symbol::Function(Keysym::Return))),
        );
        if let Some(&last) = body.last() {
            self.minding_dialog(DIALOG_CHECK, || self.type_symbols(body, keyboard, pause))?;
            last_enter.iter().try_for_each(|_| pause(last))?;
        }
        last_enter
            .iter()
            .try_for_each(|enter| self.press(&Chord(vec![*enter]), keyboard))?;
        after_move()
    }

    /// On Wayland, Chromium keeps only 16 bits of a key's character. A wider one is entered by its number, as a person would.
    fn type_symbols(
        &self,
        text: &[Symbol],
        keyboard: &mut Keyboard,
        pause: impl Fn(Symbol) -> Result<()>,
    ) -> Result<()> {
        let is_wide = |symbol: &Symbol| matches!(symbol, Symbol::Character('\u{10000}'..));
        let cuts_characters = || {
            Ok::<_, Error>(
                self.backend
                    .windows
                    .list()?
                    .iter()
                    .any(|window| window.active && Task::is_chromium(window.pid)),
            )
        };
        if !self.backend.parts.extras.contains(&Feature::AnyText)
            || !self.backend.hides_positions
            || !text.iter().any(is_wide)
            || !cuts_characters()?
        {
            return keyboard.type_text(text, pause);
        }
        for run in text.chunk_by(|one, next| !is_wide(one) && !is_wide(next)) {
            match run {
                [wide @ Symbol::Character(character)] if is_wide(wide) => {
                    keyboard.press(&Chord::parse("ctrl+shift+u")?)?;
                    keyboard.type_text(
                        &symbols_of_text(&format!("{:x} ", u32::from(*character)))?,
                        |_| Ok(()),
                    )?;
                }
                _ => keyboard.type_text(run, &pause)?,
            }
        }
        Ok(())
    }

    /// What to do after a key that may have moved a cursor, before the next key.
    ///
    /// LibreOffice Calc merges and accelerates moves that come faster than a person's, and so puts
    /// what follows in the wrong cell.
    fn after_move(&self) -> Result<impl Fn() -> Result<()>> {
        let is_calc = !self.are_a_persons
            && self
                .backend
                .windows
                .list()?
                .iter()
                .any(|window| window.active && window.class == "libreoffice-calc");
        Ok(move || match is_calc {
            true => self.wait_for_keys().and_then(|()| self.pause(CELL_MOVE)),
            false => Ok(()),
        })
    }

    fn press(&self, chord: &Chord, keyboard: &mut Keyboard) -> Result<()> {
        let pushes_buttons = |symbol: &Symbol| {
            matches!(
                symbol.keysym(),
                Keysym::Return | Keysym::KP_Enter | Keysym::Alt_L
            )
        };
        match chord.0.iter().any(pushes_buttons) {
            true => self.minding_dialog(DIALOG_BUTTON, || keyboard.press(chord)),
            false if matches!(chord.0[..], [Symbol::Character('\u{10000}'..)]) => {
                self.type_symbols(&chord.0, keyboard, |_| Ok(()))
            }
            false => keyboard.press(chord),
        }
    }

    /// Sends keys. If they went to a dialog, it then gets `time` for its timers, which no signal shows.
    fn minding_dialog(&self, time: Duration, send: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.are_a_persons {
            return send();
        }
        let dialog = || {
            Ok(self
                .backend
                .windows
                .list()?
                .into_iter()
                .find(|window| window.active && window.dialog)
                .map(|window| window.id))
        };
        let before = dialog()?;
        send()?;
        if before.is_some() {
            self.backend
                .caught_up(Peer::FocusedClient, stretched(PATIENCE))?;
            self.backend.activity.until(Instant::now() + time, || {
                dialog().map(|now| (now != before).then_some(()))
            })?;
        }
        Ok(())
    }

    fn travel(&self, from: Point, to: Point, motion: Motion, random: &mut Rng) -> Result<()> {
        motion::way(from, to, motion, random, self.backend.activity.size())
            .into_iter()
            .try_for_each(|point| {
                self.input.move_pointer(point)?;
                self.pause(STEP)
            })
    }

    fn drag(&self, action: &Action, button: Button, random: &mut Rng) -> Result<()> {
        let input = self.input;
        let motion = if action.motion == Motion::Unspecified {
            Motion::Smooth
        } else {
            action.motion
        };
        let rest = || {
            self.pause(DRAG_REST)?;
            self.backend
                .caught_up(Peer::FocusedClient, stretched(PATIENCE))
                .map(drop)
        };
        input.button(button, true)?;
        let dragged = rest().and_then(|()| {
            action
                .path
                .windows(2)
                .try_for_each(|leg| self.travel(leg[0], leg[1], motion, random))?;
            rest()?;
            // A program that was slow to begin the drag has missed the motion so far.
            action
                .path
                .last()
                .map_or(Ok(()), |end| input.move_pointer(*end))?;
            rest()
        });
        dragged.and(input.button(button, false))
    }

    fn hold(&self, what: &Holdable, until: Instant, keyboard: &mut Keyboard) -> Result<()> {
        match what {
            Holdable::Button(button) => {
                // A person's double click can come in one batch.
                let last = self.backend.activity.trail.borrow().click;
                last.and_then(|(at, _)| CLICK_INTERVAL.checked_sub(at.elapsed()))
                    .map_or(Ok(()), |left| self.pause(left))?;
                self.input.button(*button, true)?;
                self.holds.add(Held::Button(*button), until);
            }
            Holdable::Keys(symbols) => {
                for (stroke, symbol) in keyboard.hold(symbols)?.iter().zip(symbols) {
                    stroke
                        .codes()
                        .for_each(|code| self.holds.add(Held::Key(code, *symbol), until));
                }
            }
        }
        Ok(())
    }
}

impl KeyReader for Hands<'_> {
    fn wait_for_keymap(&self) -> Result<()> {
        // Chromium looks keys up through a second connection, which takes it one more turn to read.
        for _ in 0..2 {
            self.backend
                .caught_up(Peer::FocusedClient, stretched(PATIENCE))?;
        }
        Ok(())
    }

    fn wait_for_keys(&self) -> Result<()> {
        match self.backend.caught_up(Peer::FocusedClient, READ_DEADLINE)? {
            Some(true) => Ok(()),
            Some(false) => Err(Error::timeout(
                "the focused program has stopped reading its keys",
            )),
            None => self
                .backend
                .activity
                .still(UNPINGABLE_STILLNESS, Instant::now() + stretched(PATIENCE))
                .map(drop),
        }
    }

    fn is_held(&self, code: crate::keys::KeyCode) -> bool {
        self.holds.has_key(code)
    }
}
