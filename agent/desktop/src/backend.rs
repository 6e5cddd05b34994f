//! What a display system must supply. Every call may block.

use std::{ops::Range, sync::Arc};

use deskbox_proto::{
    Result,
    v1::{Button, Direction, Point, Size},
};

use crate::{
    activity::Activity,
    keys::{KeyCode, Keymap, Locks, SpareKey},
};

pub struct Backend {
    pub capture: Box<dyn Capture>,
    pub input: Arc<dyn Input>,
    pub shell: Arc<dyn Shell>,
    /// The backend reports its events here.
    pub activity: Arc<Activity>,
}

pub struct Frame<'a> {
    /// Packed rows of `0xXXRRGGBB`.
    pub pixels: &'a [u32],
    pub size: Size,
    /// The rows that may differ from the previous grab's.
    pub changed: Range<usize>,
}

pub trait Capture: Send {
    /// The screen as it is now, without the pointer.
    fn grab(&mut self) -> Result<Frame<'_>>;
}

/// Events are queued in order, and leave with `flush` or with a query.
pub trait Input: Send + Sync {
    fn move_pointer(&self, to: Point) -> Result<()>;
    fn button(&self, button: Button, down: bool) -> Result<()>;
    fn turn_wheel(&self, direction: Direction) -> Result<()>;
    fn key(&self, code: KeyCode, down: bool) -> Result<()>;
    fn set_locks(&self, locks: Locks) -> Result<()>;
    /// Gives spare keys their symbols, all in one change of the keymap.
    fn bind(&self, keys: &[SpareKey]) -> Result<()>;
    fn flush(&self) -> Result<()>;
    fn keymap(&self) -> Result<Keymap>;
    fn pointer(&self) -> Result<Point>;
}

/// The screen as a whole, and the programs on it.
pub trait Shell: Send + Sync {
    /// Repeats `pixels` across the background.
    fn set_wallpaper(&self, pixels: &[u32], size: Size) -> Result<()>;
    /// Brackets the time in which the window manager and the panel start.
    fn set_starting(&self, starting: bool) -> Result<()>;
    /// Whether the window manager runs and the panel is drawn.
    fn is_painted(&self) -> Result<bool>;
    /// Asks a program to answer, through [`Activity`], once it has read all earlier events.
    /// Gives nothing when that program cannot be asked.
    fn ping(&self, whom: Peer) -> Result<Option<Ping>>;
}

#[derive(Clone, Copy)]
pub enum Peer {
    WindowManager,
    FocusedClient,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ping(pub u32);
