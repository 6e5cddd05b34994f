//! Input from devices that work like real ones: they send key codes, and the desktop's layout decides what those mean.

use deskbox_proto::{
    Error, Result,
    v1::{Button, Direction, Point, Rect, Size},
};
use parking_lot::Mutex;
use xkeysym::Keysym;

use crate::{
    backend::Input,
    keys::{CAPS_LOCK, CODE_OFFSET, KeyCode, Keymap, Locks, SpareKey, Symbol},
};

pub trait Devices: Send + Sync {
    fn move_pointer(&self, to: Point) -> Result<()>;
    fn button(&self, code: evdev::KeyCode, down: bool) -> Result<()>;
    fn turn_wheel(&self, direction: Direction) -> Result<()>;
    fn key(&self, code: evdev::KeyCode, down: bool) -> Result<()>;
    /// Makes the keyboard the one whose layout the display gives, and says whether Caps Lock is on if it can tell.
    fn wake_keyboard(&self) -> Result<Option<bool>>;
}

/// Reads the desktop's keymap. It is given the locks as far as they are known.
pub type Layout = Box<dyn Fn(Locks) -> Result<Keymap> + Send + Sync>;

pub struct PlainInput {
    devices: Box<dyn Devices>,
    layout: Layout,
    /// Nothing tells where the pointer is, so it is where we last put it.
    at: Mutex<Point>,
    caps: Mutex<Caps>,
}

#[derive(Default)]
struct Caps {
    key: Option<KeyCode>,
    is_on: bool,
}

pub fn button_code(button: Button) -> evdev::KeyCode {
    match button {
        Button::Unspecified | Button::Left => evdev::KeyCode::BTN_LEFT,
        Button::Right => evdev::KeyCode::BTN_RIGHT,
        Button::Middle => evdev::KeyCode::BTN_MIDDLE,
        Button::Back => evdev::KeyCode::BTN_SIDE,
        Button::Forward => evdev::KeyCode::BTN_EXTRA,
    }
}

/// Whether it is sideways, and the notches: down and right are positive.
pub fn wheel_turn(direction: Direction) -> (bool, i32) {
    match direction {
        Direction::Up => (false, -1),
        Direction::Unspecified | Direction::Down => (false, 1),
        Direction::Left => (true, -1),
        Direction::Right => (true, 1),
    }
}

impl PlainInput {
    pub fn new(devices: Box<dyn Devices>, layout: Layout, screen: Size) -> Self {
        Self {
            devices,
            layout,
            at: Rect::from(screen).middle().into(),
            caps: Mutex::default(),
        }
    }
}

impl Input for PlainInput {
    fn move_pointer(&self, to: Point) -> Result<()> {
        self.devices.move_pointer(to).map(|()| *self.at.lock() = to)
    }

    fn button(&self, button: Button, down: bool) -> Result<()> {
        self.devices.button(button_code(button), down)
    }

    fn turn_wheel(&self, direction: Direction) -> Result<()> {
        self.devices.turn_wheel(direction)
    }

    fn key(&self, code: KeyCode, down: bool) -> Result<()> {
        let mut caps = self.caps.lock();
        self.devices.key(
            evdev::KeyCode(code.saturating_sub(CODE_OFFSET).into()),
            down,
        )?;
        caps.is_on ^= down && caps.key == Some(code);
        Ok(())
    }

    fn set_locks(&self, locks: Locks) -> Result<()> {
        let Caps { key, is_on } = *self.caps.lock();
        match key.filter(|_| is_on != (locks & CAPS_LOCK != 0)) {
            Some(key) => self.key(key, true).and_then(|()| self.key(key, false)),
            None => Ok(()),
        }
    }

    fn bind(&self, _: &[SpareKey]) -> Result<()> {
        Err(Error::unsupported("the desktop's keymap cannot be changed"))
    }

    fn flush(&self) -> Result<()> {
        Ok(())
    }

    fn keymap(&self) -> Result<Keymap> {
        let mut caps = self.caps.lock();
        let keymap = (self.layout)(if self.devices.wake_keyboard()?.unwrap_or(caps.is_on) {
            CAPS_LOCK
        } else {
            0
        })?;
        let key = keymap
            .stroke(Symbol::Function(Keysym::Caps_Lock))
            .filter(|stroke| stroke.with == [None; 2]);
        *caps = Caps {
            key: key.map(|stroke| stroke.code),
            is_on: keymap.locks & CAPS_LOCK != 0,
        };
        Ok(keymap)
    }

    fn pointer(&self) -> Result<Point> {
        Ok(*self.at.lock())
    }
}
