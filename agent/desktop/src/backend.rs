//! What a display system must supply. Every call may block.

use std::{ops::Range, sync::Arc};

use bytes::Bytes;
use deskbox_proto::{
    Result,
    v1::{Button, Direction, Feature, Point, Rect, Size, Window, WindowChange},
};

use crate::{
    activity::Activity,
    keys::{KeyCode, Keymap, Locks, SpareKey},
};

pub const BAR_COLOUR: u32 = 0xff_2070;
pub const MAX_WINDOWS: usize = 1000;
pub const MAX_WINDOW_TEXT: usize = 500;

pub struct Backend {
    pub input: Arc<dyn Input>,
    pub shell: Box<dyn Shell>,
    pub windows: Arc<dyn Windows>,
    pub selections: Box<dyn Selections>,
    /// Each capture that it opens has its own idea of what has changed.
    pub open_capture: Box<dyn Fn() -> Result<Box<dyn Capture>> + Send + Sync>,
    /// Programs are not told where their windows are, so their coordinates begin at those.
    pub hides_positions: bool,
    /// The backend reports its events here.
    pub activity: Arc<Activity>,
    pub parts: Parts,
}

/// What serves each part of a desktop, or why nothing does.
#[derive(Clone)]
pub struct Parts {
    pub capture: &'static str,
    pub input: Result<&'static str>,
    pub windows: Result<&'static str>,
    pub clipboard: Result<&'static str>,
    /// What they can do beyond the least.
    pub extras: Vec<Feature>,
}

pub struct Frame<'a> {
    /// Packed rows of `0xXXRRGGBB`.
    pub pixels: &'a [u32],
    pub size: Size,
    /// The rows that may differ from the previous grab's.
    pub changed: Range<usize>,
}

/// The pointer's picture, as premultiplied `0xAARRGGBB`.
pub struct Sprite {
    pub place: Rect,
    /// The point of the screen that it points at.
    pub tip: Point,
    pub pixels: Vec<u32>,
}

pub trait Capture: Send {
    /// The screen as it is now, without the pointer.
    fn grab(&mut self) -> Result<Frame<'_>>;
    fn sprite(&self) -> Result<Sprite>;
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
    /// Makes the display ignore the input that other programs fake, as far as it can.
    fn shut_others_out(&self, _are_shut_out: bool) -> Result<()> {
        Ok(())
    }
    /// Returns once the display has passed all input on, where that can be known.
    fn catch_up(&self) -> Result<()> {
        Ok(())
    }
}

/// The screen as a whole, and the programs on it.
pub trait Shell: Send + Sync {
    fn resize(&self, size: Size) -> Result<()>;
    /// Repeats `pixels` across the background.
    fn set_wallpaper(&self, pixels: &[u32], size: Size) -> Result<()>;
    /// Puts bright bars over everything, and gives their ids. The pointer passes through them.
    fn show_bars(&self, bars: &[Rect]) -> Result<Vec<u32>>;
    fn remove_bars(&self, ids: &[u32]) -> Result<()>;
    /// Whether a program draws a background of its own over ours.
    fn hides_wallpaper(&self) -> Result<bool>;
    /// Brackets the time in which the window manager and the panel start.
    fn set_starting(&self, starting: bool) -> Result<()>;
    /// Whether the window manager runs and the panel is drawn.
    fn is_painted(&self, has_panel: bool) -> Result<bool>;
    /// Asks a program to answer, through [`Activity`], once it has read all earlier events.
    /// Gives nothing when that program cannot be asked.
    fn ping(&self, whom: Peer) -> Result<Option<Ping>>;
    /// The processes that input can reach: the display's own, and its clients.
    fn processes(&self) -> Result<Vec<u32>>;
    /// The parts of the screen that the pointer can reach.
    fn monitors(&self) -> Result<Vec<Rect>>;
}

#[derive(Clone, Copy)]
pub enum Peer {
    WindowManager,
    FocusedClient,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ping(pub u32);

/// Changes are requests, which the window manager carries out later and as it sees fit.
pub trait Windows: Send + Sync {
    /// Front first, without panels, backgrounds and splash screens.
    fn list(&self) -> Result<Vec<Window>>;
    fn change(&self, window: &Window, change: WindowChange) -> Result<()>;
    fn place(&self, window: &Window, frame: Rect) -> Result<()>;
    /// Whether a maximised window must be restored before it can be placed.
    fn pins_maximized(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub enum Selection {
    Clipboard,
    Primary,
}

impl Selection {
    pub const BOTH: [Self; 2] = [Self::Clipboard, Self::Primary];
}

/// The MIME type of UTF-8 text, under whichever names the display system has for it.
pub const TEXT: &str = "text/plain";

/// Each form of what was copied, with its MIME type.
pub type Contents = Vec<(String, Bytes)>;

pub trait Selections: Send + Sync {
    /// The other calls are only for a selection that it has.
    fn has(&self, _: Selection) -> bool {
        true
    }
    fn types(&self, selection: Selection) -> Result<Vec<String>>;
    /// Refuses contents of more than `limit` bytes.
    fn read(&self, selection: Selection, mime_type: &str, limit: usize) -> Result<Vec<u8>>;
    /// Serves `contents` until something else is offered, and tells [`Activity`] each time that they are taken.
    /// With none, it empties the selection.
    fn offer(&self, selection: Selection, contents: Contents) -> Result<()>;
}
