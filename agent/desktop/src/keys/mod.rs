//! From key names and text to key presses.

mod chord;
mod keyboard;
mod keymap;
mod symbol;
pub mod xkb;

pub use chord::{Chord, parse_held};
pub use keyboard::{KeyReader, Keyboard};
pub use keymap::{CAPS_LOCK, CODE_OFFSET, KeyCode, Keymap, Locks, NUM_LOCK, SpareKey, Stroke};
pub use symbol::{Symbol, symbols_of_text};
