//! Input through XTEST.

use std::sync::Arc;

use deskbox_proto::{
    Error, Result,
    v1::{Button, Direction, Point},
};
use x11rb::{
    CURRENT_TIME,
    connection::Connection,
    protocol::{
        xinput::{ConnectionExt as _, Device},
        xkb::{self, ConnectionExt as _},
        xproto::{self, ConnectionExt as _, ModMask},
        xtest::ConnectionExt as _,
    },
};

use super::{Link, Reply, attempt, keymap, narrow};
use crate::{
    backend::Input,
    keys::{KeyCode, Keymap, Locks, SpareKey},
};

pub struct XTestInput {
    link: Arc<Link>,
    /// The device that our keys come from. Its keymap can differ from a real keyboard's.
    keyboard: xkb::DeviceSpec,
}

impl XTestInput {
    pub(super) fn new(link: Arc<Link>) -> Reply<Self> {
        let connection = &link.connection;
        connection.xkb_use_extension(1, 0)?.reply()?;
        connection.xinput_xi_query_version(2, 0)?.reply()?;
        // A program that grabs the server and stalls must not hold input up.
        connection.xtest_grab_control(true)?;
        let devices = connection
            .xinput_xi_query_device(Device::ALL)?
            .reply()?
            .infos;
        let keyboard = devices
            .iter()
            .find(|device| device.name == b"Virtual core XTEST keyboard");
        let keyboard = keyboard
            .ok_or_else(|| Error::unsupported("the display has no XTEST keyboard"))?
            .deviceid;
        let input = Self { link, keyboard };
        input.release_everything()?;
        Ok(input)
    }

    /// A server that crashed may have left keys and buttons down.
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
            self.link.connection.xtest_fake_input(
                kind,
                detail,
                CURRENT_TIME,
                self.link.root,
                x,
                y,
                0,
            )?;
            Ok(())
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
        Ok(keymap::bind(&self.link, self.keyboard, keys)?)
    }

    fn flush(&self) -> Result<()> {
        attempt(|| Ok(self.link.connection.flush()?))
    }

    fn keymap(&self) -> Result<Keymap> {
        Ok(keymap::read(&self.link, self.keyboard)?)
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
