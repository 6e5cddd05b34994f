//! A keyboard layout, and the spare keys that are lent symbols which it lacks.

use std::collections::HashMap;

use deskbox_proto::{Error, Result};

use super::Symbol;

pub type KeyCode = u8;
/// A mask of locked modifiers. Only the backend knows which bit is which.
pub type Locks = u8;

pub const CAPS_LOCK: Locks = 1 << 1;
pub const NUM_LOCK: Locks = 1 << 4;
/// XKB's codes are this much above the kernel's.
pub const CODE_OFFSET: KeyCode = 8;

/// How to produce one symbol.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stroke {
    pub code: KeyCode,
    /// The Shift and AltGr keys, where they must be down.
    pub with: [Option<KeyCode>; 2],
    pub locks: Locks,
}

impl Stroke {
    /// In the order in which they go down.
    pub fn codes(self) -> impl Iterator<Item = KeyCode> {
        self.with.into_iter().flatten().chain([self.code])
    }
}

/// A key that the layout leaves unused, with what each of its levels has been lent.
#[derive(Clone, Debug, PartialEq)]
pub struct SpareKey {
    pub code: KeyCode,
    pub levels: Vec<Option<Symbol>>,
}

impl SpareKey {
    pub fn is_empty(&self) -> bool {
        self.levels.iter().all(Option::is_none)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Keymap {
    pub layout: HashMap<Symbol, Stroke>,
    /// More keys for chords, which programs know by their places under any layout.
    pub shortcuts: HashMap<Symbol, Stroke>,
    pub spares: Vec<SpareKey>,
    /// The locks that select each level of a spare key. Odd levels are the shifted ones.
    pub spare_levels: Vec<Locks>,
    /// The locks in force.
    pub locks: Locks,
}

impl Keymap {
    /// Notes a way to a symbol, unless one is known.
    pub fn add(&mut self, symbol: Symbol, code: KeyCode, with: [Option<KeyCode>; 2]) {
        // Caps Lock is lifted for characters alone, so that its own key still toggles it.
        let locks = if matches!(symbol, Symbol::Character(_)) {
            self.locks & NUM_LOCK
        } else {
            self.locks
        };
        self.layout
            .entry(symbol)
            .or_insert(Stroke { code, with, locks });
    }

    pub fn stroke(&self, symbol: Symbol) -> Option<Stroke> {
        self.layout.get(&symbol).copied().or_else(|| {
            self.spares.iter().find_map(|key| {
                let level = key.levels.iter().position(|lent| *lent == Some(symbol))?;
                Some(Stroke {
                    code: key.code,
                    with: [None; 2],
                    locks: self.spare_levels[level],
                })
            })
        })
    }

    /// Like [`Self::stroke`], but a spare key must give the symbol whichever modifiers are held.
    pub fn chord_stroke(&self, symbol: Symbol) -> Option<Stroke> {
        self.layout
            .get(&symbol)
            .or(self.shortcuts.get(&symbol))
            .copied()
            .or_else(|| {
                let levels = self.whole_key(symbol);
                let key = self.spares.iter().find(|key| key.levels == levels)?;
                Some(Stroke {
                    code: key.code,
                    with: [None; 2],
                    locks: 0,
                })
            })
    }

    /// Without spare keys, only the layout's own symbols can be typed. The error names none, as it may be a secret's.
    pub fn check_can_type(&self, text: &[Symbol]) -> Result<()> {
        let lacks = |symbol| self.spares.is_empty() && !self.layout.contains_key(symbol);
        match text.iter().position(lacks) {
            None => Ok(()),
            Some(index) => Err(Error::unsupported(format!("character {} is not on every one of the desktop's keyboard layouts, so nothing was typed", index + 1))
                .with_hint("paste the text, with --paste")),
        }
    }

    fn whole_key(&self, symbol: Symbol) -> Vec<Option<Symbol>> {
        let level = |index| {
            Some(if index % 2 == 1 {
                symbol.with_case(true)
            } else {
                symbol
            })
        };
        (0..self.spare_levels.len()).map(level).collect()
    }

    /// Lends free levels to the start of `text`, and returns how much of it can then be typed.
    pub fn lend_levels(&mut self, text: &[Symbol]) -> usize {
        let stuck = text.iter().position(|&symbol| {
            if self.stroke(symbol).is_some() {
                return false;
            }
            let mut levels = self.spares.iter_mut().flat_map(|key| &mut key.levels);
            levels
                .find(|level| level.is_none())
                .map(|free| *free = Some(symbol))
                .is_none()
        });
        stuck.unwrap_or(text.len())
    }

    /// Lends a whole spare key to `symbol`, if one is free.
    pub fn lend_key(&mut self, symbol: Symbol) {
        let levels = self.whole_key(symbol);
        if let Some(key) = self.spares.iter_mut().find(|key| key.is_empty()) {
            key.levels = levels;
        }
    }

    pub fn take_back_spares(&mut self) {
        self.spares.iter_mut().for_each(|key| key.levels.fill(None));
    }
}
