//! Typing and chords under any layout and lock state.

use deskbox_proto::{Error, Result};

use super::{Chord, KeyCode, Keymap, Locks, Stroke, Symbol};
use crate::backend::Input;

/// The program that has the focus.
pub trait KeyReader {
    /// Returns once it has read every key sent so far. A program looks a key up when it reads it,
    /// so a spare key keeps its symbols until then.
    fn wait_for_keys(&self) -> Result<()>;
    /// Returns once it knows of a change to the keymap.
    fn wait_for_keymap(&self) -> Result<()>;
    /// Whether a hold keeps this key down, so that an action neither presses nor releases it.
    fn is_held(&self, code: KeyCode) -> bool;
}

/// The keyboard for the length of one action.
pub struct Keyboard<'a> {
    input: &'a dyn Input,
    reader: &'a dyn KeyReader,
    /// Read on first use, since most clicks need none.
    keymap: Option<Keymap>,
    /// The locks that we have put in place of the user's.
    locks: Option<Locks>,
    down: Vec<KeyCode>,
    has_lent: bool,
}

impl<'a> Keyboard<'a> {
    pub fn new(input: &'a dyn Input, reader: &'a dyn KeyReader) -> Self {
        Self {
            input,
            reader,
            keymap: None,
            locks: None,
            down: Vec::new(),
            has_lent: false,
        }
    }

    /// `pause` gets the symbol just typed. It falls between keys, so that none is down long enough to repeat.
    pub fn type_text(
        &mut self,
        text: &[Symbol],
        pause: impl Fn(Symbol) -> Result<()>,
    ) -> Result<()> {
        self.keymap()?.check_can_type(text)?;
        let mut typed = 0;
        while typed < text.len() {
            let rest = &text[typed..];
            let count = self
                .lend(|keymap| Some(keymap.lend_levels(rest)).filter(|count| *count > 0))
                .map_err(|error| {
                    error.within(format_args!("typed {typed} of {} characters", text.len()))
                })?;
            for (index, &symbol) in rest[..count].iter().enumerate() {
                if typed + index > 0 {
                    pause(text[typed + index - 1])?;
                }
                let stroke = self
                    .keymap()?
                    .stroke(symbol)
                    .expect("a level was lent to it");
                let before = self.down.len();
                self.strike(stroke)?;
                self.release_to(before)?;
            }
            typed += count;
        }
        Ok(())
    }

    pub fn press(&mut self, chord: &Chord) -> Result<()> {
        let before = self.down.len();
        self.hold(&chord.0)?;
        self.release_to(before)?;
        // The chord may have been Caps Lock or a switch of layout.
        self.restore_locks()?;
        self.keymap = None;
        Ok(())
    }

    /// Puts keys down until [`Self::finish`].
    pub fn hold(&mut self, symbols: &[Symbol]) -> Result<Vec<Stroke>> {
        if symbols.is_empty() {
            return Ok(Vec::new());
        }
        let strokes: Vec<Stroke> = self.lend(|keymap| {
            let stroke = |&symbol| {
                if keymap.chord_stroke(symbol).is_none() {
                    keymap.lend_key(symbol);
                }
                keymap.chord_stroke(symbol)
            };
            symbols.iter().map(stroke).collect()
        })?;
        strokes.iter().try_for_each(|stroke| self.strike(*stroke))?;
        Ok(strokes)
    }

    /// Lets go of every key, and gives the user's locks back. Spare keys are best left lent for the next action.
    pub fn finish(mut self, empties_spares: bool) -> Result<()> {
        self.release_to(0)?;
        self.restore_locks()?;
        if empties_spares && self.has_lent {
            let (input, reader) = (self.input, self.reader);
            let (read, keymap) = (reader.wait_for_keys(), self.keymap()?);
            keymap.take_back_spares();
            return input.bind(&keymap.spares).and(read);
        }
        Ok(())
    }

    fn keymap(&mut self) -> Result<&mut Keymap> {
        if self.keymap.is_none() {
            self.keymap = Some(self.input.keymap()?);
        }
        Ok(self.keymap.as_mut().expect("it was just read"))
    }

    /// Lets `plan` lend spare keys, and takes earlier loans back if it finds no room.
    /// Each change of the keymap costs every program on the screen some time, so this makes one.
    fn lend<T>(&mut self, plan: impl Fn(&mut Keymap) -> Option<T>) -> Result<T> {
        let (input, reader) = (self.input, self.reader);
        let keymap = self.keymap()?;
        let before = keymap.spares.clone();
        let planned = match plan(keymap) {
            Some(planned) => planned,
            None => {
                reader.wait_for_keys()?;
                keymap.take_back_spares();
                plan(keymap).ok_or_else(|| {
                    Error::unsupported(
                        "the keyboard layout lacks a key, and has none to spare for it",
                    )
                })?
            }
        };
        if keymap.spares != before {
            input.bind(&keymap.spares)?;
            self.has_lent = true;
            reader.wait_for_keymap()?;
        }
        Ok(planned)
    }

    fn strike(&mut self, stroke: Stroke) -> Result<()> {
        let users = self.keymap()?.locks;
        if stroke.locks != self.locks.unwrap_or(users) {
            self.input.set_locks(stroke.locks)?;
            self.locks = Some(stroke.locks).filter(|locks| *locks != users);
        }
        for code in stroke.codes() {
            if !self.down.contains(&code) && !self.reader.is_held(code) {
                self.input.key(code, true)?;
                self.down.push(code);
            }
        }
        Ok(())
    }

    fn release_to(&mut self, depth: usize) -> Result<()> {
        self.down
            .drain(depth..)
            .rev()
            .filter(|code| !self.reader.is_held(*code))
            .try_for_each(|code| self.input.key(code, false))
    }

    fn restore_locks(&mut self) -> Result<()> {
        match (self.locks.take(), &self.keymap) {
            (Some(_), Some(keymap)) => self.input.set_locks(keymap.locks),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use deskbox_proto::v1::{Button, Direction, Point};
    use parking_lot::Mutex;

    use super::*;
    use crate::keys::SpareKey;

    /// The slowest program possible: it looks its keys up only when it is made to.
    #[derive(Default)]
    struct LazyReader {
        keymap: Mutex<Keymap>,
        unread: Mutex<Vec<(KeyCode, Locks)>>,
        read: Mutex<Vec<Symbol>>,
    }

    impl KeyReader for LazyReader {
        fn is_held(&self, _: KeyCode) -> bool {
            false
        }

        fn wait_for_keymap(&self) -> Result<()> {
            Ok(())
        }

        fn wait_for_keys(&self) -> Result<()> {
            let keymap = self.keymap.lock();
            let look_up = |(code, locks): (KeyCode, Locks)| {
                keymap.spares[usize::from(code)].levels[usize::from(locks)].unwrap()
            };
            self.read
                .lock()
                .extend(self.unread.lock().drain(..).map(look_up));
            Ok(())
        }
    }

    impl Input for LazyReader {
        fn key(&self, code: KeyCode, down: bool) -> Result<()> {
            let locks = self.keymap.lock().locks;
            self.unread.lock().extend(down.then_some((code, locks)));
            Ok(())
        }
        fn set_locks(&self, locks: Locks) -> Result<()> {
            self.keymap.lock().locks = locks;
            Ok(())
        }
        fn bind(&self, keys: &[SpareKey]) -> Result<()> {
            self.keymap.lock().spares = keys.to_vec();
            Ok(())
        }
        fn keymap(&self) -> Result<Keymap> {
            Ok(self.keymap.lock().clone())
        }
        fn flush(&self) -> Result<()> {
            Ok(())
        }
        fn move_pointer(&self, _: Point) -> Result<()> {
            unreachable!()
        }
        fn button(&self, _: Button, _: bool) -> Result<()> {
            unreachable!()
        }
        fn turn_wheel(&self, _: Direction) -> Result<()> {
            unreachable!()
        }
        fn pointer(&self) -> Result<Point> {
            unreachable!()
        }
    }

    #[test]
    fn a_spare_key_is_never_rebound_before_it_is_read() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..200 {
            let reader = LazyReader::default();
            let locks = random.u8(..4);
            *reader.keymap.lock() = Keymap {
                spares: (0..random.u8(1..4))
                    .map(|code| SpareKey {
                        code,
                        levels: vec![None; 4],
                    })
                    .collect(),
                spare_levels: vec![0, 1, 2, 3],
                locks,
                ..Keymap::default()
            };
            let mut sent = Vec::new();
            for _ in 0..8 {
                let text: Vec<_> = (0..random.usize(1..20))
                    .map(|_| Symbol::Character(random.char('一'..'丠')))
                    .collect();
                let mut keyboard = Keyboard::new(&reader, &reader);
                match text[..] {
                    [single] => keyboard.press(&Chord(vec![single])).unwrap(),
                    _ => keyboard.type_text(&text, |_| Ok(())).unwrap(),
                }
                keyboard.finish(random.bool()).unwrap();
                sent.extend(text);
                assert_eq!(reader.keymap.lock().locks, locks);
            }
            reader.wait_for_keys().unwrap();
            assert_eq!(*reader.read.lock(), sent);
        }
    }
}
