//! A virtual pointer and keyboard, which last as long as the connection.

use std::{
    os::{fd::AsFd, unix::fs::FileExt},
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Context, Result,
    v1::{Button, Direction, Point, Rect, Size},
};
use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};
use wayland_client::protocol::{
    wl_keyboard::KeymapFormat,
    wl_pointer::{Axis, AxisSource, ButtonState},
    wl_seat::WlSeat,
};
use wayland_protocols_misc::zwp_virtual_keyboard_v1::client::{
    zwp_virtual_keyboard_manager_v1::ZwpVirtualKeyboardManagerV1,
    zwp_virtual_keyboard_v1::ZwpVirtualKeyboardV1,
};
use wayland_protocols_wlr::virtual_pointer::v1::client::{
    zwlr_virtual_pointer_manager_v1::ZwlrVirtualPointerManagerV1,
    zwlr_virtual_pointer_v1::ZwlrVirtualPointerV1,
};

use super::{
    keymap,
    link::{Link, Unheard},
    pings,
    sway::Sway,
};
use crate::{
    activity::{Activity, Event},
    backend::Input,
    devices::{button_code, wheel_turn},
    keys::{CAPS_LOCK, CODE_OFFSET, KeyCode, Keymap, Locks, NUM_LOCK, SpareKey},
    shared_memory::shared_file,
};

/// A full socket is an error, so the compositor must have read before more than this many events are sent.
const MOST_UNREAD: u32 = 200;
/// The compositor ends a program that leaves too many events unread.
const KEYS_AHEAD_OF_READER: u32 = 500;
/// A program that cannot be watched has read its keys once it has stopped drawing for this long.
const UNKNOWN_READER: Duration = Duration::from_millis(50);
const PIXEL: u32 = 128;
/// A press this soon after a move belongs to it, and nobody else has moved the pointer between them.
const SAME_ACTION: Duration = Duration::from_millis(100);
/// How far libinput turns a wheel for each notch.
const NOTCH_DEGREES: f64 = 15.0;

pub struct VirtualInput {
    devices: Mutex<Devices>,
    sway: Option<Arc<Sway>>,
    activity: Arc<Activity>,
}

struct Devices {
    link: Link<()>,
    pointer: ZwlrVirtualPointerV1,
    keyboard: ZwpVirtualKeyboardV1,
    /// Nothing tells where the pointer is, so it is where we last put it.
    at: Option<Point>,
    moved: Instant,
    buttons_down: u32,
    keys_down: Vec<KeyCode>,
    locks: Locks,
    spares: Vec<SpareKey>,
    unread: u32,
    keys_ahead: u32,
}

/// Programs compare an event's time with this clock's milliseconds, which wrap around.
fn now() -> u32 {
    let time = clock_gettime(ClockId::Monotonic);
    u32::try_from((time.tv_sec * 1000 + time.tv_nsec / 1_000_000) & i64::from(u32::MAX))
        .unwrap_or(0)
}

impl Devices {
    fn sent(&mut self) -> Result<()> {
        self.unread += 1;
        if self.unread < MOST_UNREAD {
            Ok(())
        } else {
            self.catch_up()
        }
    }

    fn catch_up(&mut self) -> Result<()> {
        self.unread = 0;
        self.link.catch_up()
    }

    /// It goes a little into the pixel, since the compositor divides by the size and could round to just below its edge.
    fn move_within(&mut self, to: Point, fraction: u32, screen: Size) -> Result<()> {
        let [x, y] = [to.x, to.y].map(|place| place.unsigned_abs() * PIXEL + fraction);
        self.pointer
            .motion_absolute(now(), x, y, screen.width * PIXEL, screen.height * PIXEL);
        self.pointer.frame();
        (self.at, self.moved) = (Some(to), Instant::now());
        self.sent()
    }

    /// The compositor does not work the modifiers out from a virtual keyboard's keys.
    fn send_modifiers(&mut self) -> Result<()> {
        let held = self
            .keys_down
            .iter()
            .fold(0, |all, code| all | keymap::modifier_of(*code))
            & !(CAPS_LOCK | NUM_LOCK);
        self.keyboard
            .modifiers(held.into(), 0, self.locks.into(), 0);
        self.sent()
    }
}

impl VirtualInput {
    pub fn new(display: &Path, sway: Option<Arc<Sway>>, activity: Arc<Activity>) -> Result<Self> {
        let link = Link::open(display)?;
        let seat: WlSeat = link.bind(1..=1)?;
        let devices = Devices {
            pointer: link
                .bind::<ZwlrVirtualPointerManagerV1>(1..=1)?
                .create_virtual_pointer(Some(&seat), &link.handle, Unheard),
            keyboard: link
                .bind::<ZwpVirtualKeyboardManagerV1>(1..=1)?
                .create_virtual_keyboard(&seat, &link.handle, Unheard),
            link,
            at: None,
            moved: Instant::now(),
            buttons_down: 0,
            keys_down: Vec::new(),
            locks: 0,
            spares: Vec::new(),
            unread: 0,
            keys_ahead: 0,
        };
        let input = Self {
            devices: Mutex::new(devices),
            sway,
            activity,
        };
        input.bind(&keymap::unlent())?;
        Ok(input)
    }

    pub fn is_offered(link: &Link<()>) -> bool {
        link.offers::<ZwlrVirtualPointerManagerV1>() && link.offers::<ZwpVirtualKeyboardManagerV1>()
    }

    /// Makes ours the seat's keyboard. After another has gone the seat has none, and Chromium crashes as it starts.
    pub fn take_seat(&self) -> Result<()> {
        let mut devices = self.devices.lock();
        // Only a change counts, and Mod3 means nothing to programs.
        devices
            .keyboard
            .modifiers(0, 0, (devices.locks ^ 0x20).into(), 0);
        devices.send_modifiers().and_then(|()| devices.catch_up())
    }

    fn keep_pace_with_reader(&self) -> Result<()> {
        let mut devices = self.devices.lock();
        devices.keys_ahead += 1;
        if devices.keys_ahead < KEYS_AHEAD_OF_READER {
            return Ok(());
        }
        devices.keys_ahead = 0;
        devices.catch_up()?;
        drop(devices);
        match &self.sway {
            Some(sway) => pings::await_readers(&sway.key_readers()?, &self.activity),
            None => self
                .activity
                .still(UNKNOWN_READER, Instant::now() + UNKNOWN_READER * 20)
                .map(drop),
        }
    }
}

impl Input for VirtualInput {
    fn move_pointer(&self, to: Point) -> Result<()> {
        let mut devices = self.devices.lock();
        // What is dragged must not fall short by a rounding either.
        let fraction = if devices.buttons_down > 0 { 3 } else { 1 };
        devices.move_within(to, fraction, self.activity.size())
    }

    fn button(&self, button: Button, down: bool) -> Result<()> {
        let code = button_code(button).0.into();
        let mut devices = self.devices.lock();
        // A move into another surface only enters it, and menus choose their item on motion.
        if let Some(at) = devices
            .at
            .filter(|_| down && devices.moved.elapsed() < SAME_ACTION)
        {
            devices.move_within(at, 2, self.activity.size())?;
        }
        devices.buttons_down =
            devices
                .buttons_down
                .saturating_add_signed(if down { 1 } else { -1 });
        devices.pointer.button(
            now(),
            code,
            if down {
                ButtonState::Pressed
            } else {
                ButtonState::Released
            },
        );
        devices.pointer.frame();
        if down {
            return devices.sent();
        }
        // Sway does not tell of a window that was dragged.
        devices
            .catch_up()
            .inspect(|()| self.activity.record(Event::Windows))
    }

    fn turn_wheel(&self, direction: Direction) -> Result<()> {
        let (is_sideways, notches) = wheel_turn(direction);
        let axis = if is_sideways {
            Axis::HorizontalScroll
        } else {
            Axis::VerticalScroll
        };
        let mut devices = self.devices.lock();
        devices
            .pointer
            .axis_discrete(now(), axis, NOTCH_DEGREES * f64::from(notches), notches);
        devices.pointer.axis_source(AxisSource::Wheel);
        devices.pointer.frame();
        devices.sent()
    }

    fn key(&self, code: KeyCode, down: bool) -> Result<()> {
        let modifier = keymap::modifier_of(code);
        if down && modifier == 0 {
            self.keep_pace_with_reader()?;
        }
        let mut devices = self.devices.lock();
        devices.keys_down.retain(|other| *other != code);
        devices.keys_down.extend(down.then_some(code));
        devices
            .keyboard
            .key(now(), (code - CODE_OFFSET).into(), down.into());
        if down {
            devices.locks ^= modifier & (CAPS_LOCK | NUM_LOCK);
        }
        if modifier == 0 {
            devices.sent()
        } else {
            devices.send_modifiers()
        }
    }

    fn set_locks(&self, locks: Locks) -> Result<()> {
        let mut devices = self.devices.lock();
        devices.locks = locks;
        devices.send_modifiers()
    }

    fn bind(&self, keys: &[SpareKey]) -> Result<()> {
        let text = keymap::text(keys);
        // It ends in a NUL.
        let bytes = u32::try_from(text.len() + 1).unwrap_or(u32::MAX);
        let file = shared_file(bytes.into())?;
        file.write_all_at(text.as_bytes(), 0)
            .context("cannot write a keymap")?;
        let mut devices = self.devices.lock();
        devices
            .keyboard
            .keymap(KeymapFormat::XkbV1.into(), file.as_fd(), bytes);
        devices.spares = keys.to_vec();
        devices.send_modifiers()?;
        devices.catch_up()
    }

    fn flush(&self) -> Result<()> {
        self.devices.lock().link.flush()
    }

    fn keymap(&self) -> Result<Keymap> {
        let devices = self.devices.lock();
        Ok(keymap::read(&devices.spares, devices.locks))
    }

    fn pointer(&self) -> Result<Point> {
        Ok(self
            .devices
            .lock()
            .at
            .unwrap_or(Rect::from(self.activity.size()).middle()))
    }

    /// The compositor may send its first answer before what it has for other programs.
    fn catch_up(&self) -> Result<()> {
        let mut devices = self.devices.lock();
        devices.catch_up().and_then(|()| devices.catch_up())
    }
}
