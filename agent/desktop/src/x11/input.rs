//! Input through XTEST.

use std::sync::Arc;

use deskbox_proto::{
    Result,
    v1::{Button, Direction, Point},
};
use parking_lot::Mutex;
use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    protocol::{
        xkb::{self, ConnectionExt as _},
        xproto::{self, ConnectionExt as _, ModMask},
        xtest::ConnectionExt as _,
    },
};

use super::{
    Link, Reply, attempt,
    devices::{Devices, OTHER_BUTTONS, Pair},
    keymap, narrow,
};
use crate::{
    backend::Input,
    keys::{KeyCode, Keymap, Locks, SpareKey},
};

pub struct XTestInput {
    link: Arc<Link>,
    devices: Devices,
    /// The pair that our events come from while XTEST's own is grabbed.
    detour: Mutex<Option<Pair>>,
}

impl XTestInput {
    pub(super) fn new(link: Arc<Link>, is_borrowed: bool) -> Reply<Self> {
        let connection = &link.connection;
        connection.xkb_use_extension(1, 0)?.reply()?;

        // A program that grabs the server and stalls must not hold input up.
        connection.xtest_grab_control(true)?;
        let mut devices = Devices::find(&link)?;
        // The other pair is then its owner's.
        devices.other.take_if(|_| is_borrowed);
        let input = Self {
            devices,
            link,
            detour: Mutex::default(),
        };
        // A server that crashed may have left keys and buttons down, on either pair.
        input.shut_others_out(true)?;
        input.shut_others_out(false)?;
        Ok(input)
    }

    /// The device that our keys come from. Its keymap can differ from a real keyboard's.
    fn keyboard(&self) -> xkb::DeviceSpec {
        self.detour.lock().unwrap_or(self.devices.xtest).keyboard
    }

    fn release_everything(&self) -> Reply<()> {
        let keys = self.link.connection.query_keymap()?.reply()?.keys;
        for code in (0..=u8::MAX).filter(|code| keys[usize::from(code / 8)] >> (code % 8) & 1 == 1)
        {
            self.key(code, false)?;
        }
        for number in [1, 2, 3, 8, 9] {
            self.fake_button(number, false)?;
        }
        Ok(self.link.connection.flush()?)
    }

    fn fake(&self, kind: u8, detail: u8, at: Point) -> Result<()> {
        attempt(|| {
            let (x, y) = (narrow(at.x)?, narrow(at.y)?);
            let Link {
                connection, root, ..
            } = &*self.link;
            let send = |kind, device| {
                connection.xtest_fake_input(
                    kind,
                    detail,
                    CURRENT_TIME,
                    *root,
                    x,
                    y,
                    narrow(device)?,
                )?;
                Ok(())
            };
            match (*self.detour.lock(), kind) {
                (None, _) => send(kind, 0),
                (Some(pair), xproto::MOTION_NOTIFY_EVENT) => {
                    self.devices.move_pointer(&self.link, pair.pointer, at)
                }
                (Some(pair), xproto::KEY_PRESS_EVENT | xproto::KEY_RELEASE_EVENT) => {
                    send(self.devices.naming_device(kind), pair.keyboard)
                }
                (Some(pair), _) if detail <= OTHER_BUTTONS => {
                    send(self.devices.naming_device(kind), pair.pointer)
                }
                (Some(_), _) => self.devices.let_through(&self.link, || send(kind, 0)),
            }
        })
    }

    fn fake_button(&self, number: u8, down: bool) -> Result<()> {
        let kind = if down {
            xproto::BUTTON_PRESS_EVENT
        } else {
            xproto::BUTTON_RELEASE_EVENT
        };
        self.fake(kind, number, Point::default())
    }
}

impl Input for XTestInput {
    fn move_pointer(&self, to: Point) -> Result<()> {
        self.fake(xproto::MOTION_NOTIFY_EVENT, 0, to)
    }

    fn button(&self, button: Button, down: bool) -> Result<()> {
        let number = match button {
            Button::Unspecified | Button::Left => 1,
            Button::Middle => 2,
            Button::Right => 3,
            Button::Back => 8,
            Button::Forward => 9,
        };
        self.fake_button(number, down)
    }

    fn turn_wheel(&self, direction: Direction) -> Result<()> {
        let number = match direction {
            Direction::Up => 4,
            Direction::Unspecified | Direction::Down => 5,
            Direction::Left => 6,
            Direction::Right => 7,
        };
        self.fake_button(number, true)?;
        self.fake_button(number, false)
    }

    fn key(&self, code: KeyCode, down: bool) -> Result<()> {
        let kind = if down {
            xproto::KEY_PRESS_EVENT
        } else {
            xproto::KEY_RELEASE_EVENT
        };
        self.fake(kind, code, Point::default())
    }

    fn set_locks(&self, locks: Locks) -> Result<()> {
        attempt(|| {
            let (every, none) = (ModMask::from(u8::MAX), ModMask::from(0u8));
            let core = xkb::ID::USE_CORE_KBD.into();
            self.link.connection.xkb_latch_lock_state(
                core,
                every,
                locks.into(),
                false,
                xkb::Group::M1,
                none,
                false,
                0,
            )?;
            Ok(())
        })
    }

    fn bind(&self, keys: &[SpareKey]) -> Result<()> {
        // Programs see the keymap of the device that was used last, so use ours, to no effect.
        keys.iter()
            .take(1)
            .try_for_each(|key| self.key(key.code, false))?;
        Ok(keymap::bind(&self.link, self.keyboard(), keys)?)
    }

    fn flush(&self) -> Result<()> {
        attempt(|| Ok(self.link.connection.flush()?))
    }

    fn keymap(&self) -> Result<Keymap> {
        Ok(keymap::read(&self.link, self.keyboard())?)
    }

    fn shut_others_out(&self, are_shut_out: bool) -> Result<()> {
        if !are_shut_out && self.detour.lock().is_none() {
            return Ok(());
        }
        let detour = self.devices.other.filter(|_| are_shut_out);
        self.release_everything()?;
        self.devices.grab_xtest(&self.link, detour.is_some())?;
        *self.detour.lock() = detour;
        self.release_everything()?;
        // Once this is answered, the server has done all of that.
        self.pointer().map(drop)
    }

    fn pointer(&self) -> Result<Point> {
        attempt(|| {
            let pointer = self
                .link
                .connection
                .query_pointer(self.link.root)?
                .reply()?;
            self.link.discard_events()?;
            Ok(Point {
                x: pointer.root_x.into(),
                y: pointer.root_y.into(),
            })
        })
    }
}
