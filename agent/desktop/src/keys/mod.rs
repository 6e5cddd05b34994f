//! From key names and text to key presses.

mod chord;
mod keyboard;
mod keymap;
mod symbol;

pub use chord::{Chord, parse_held};
pub use keyboard::{KeyReader, Keyboard};
pub use keymap::{KeyCode, Keymap, Locks, SpareKey, Stroke};
pub use symbol::{Symbol, symbols_of_text};
