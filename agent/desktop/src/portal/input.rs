//! Input through the RemoteDesktop portal.

use std::{
    fs,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Result,
    v1::{Direction, Point},
};
use evdev::KeyCode;
use parking_lot::Mutex;

use super::{Portal, REMOTE_DESKTOP};
use crate::{
    devices::{Devices, wheel_turn},
    session_bus::Options,
};

/// After this long, the owner may have moved the pointer.
const TRUST: Duration = Duration::from_millis(500);

pub struct PortalDevices {
    portal: Arc<Portal>,
    is_scaled: bool,
    pointer: Mutex<Pointer>,
}

#[derive(Default)]
struct Pointer {
    last: Option<(Point, Instant)>,
    buttons_down: u32,
}

macro_rules! notify {
    ($devices:expr, $method:literal, $($argument:expr),*) => {
        $devices.portal.call::<()>(REMOTE_DESKTOP, $method, (&$devices.portal.session, Options::new(), $($argument),*))
    };
}

impl PortalDevices {
    pub fn new(portal: Arc<Portal>, is_scaled: bool) -> Result<Self> {
        let devices = Self {
            portal,
            is_scaled,
            pointer: Mutex::default(),
        };
        // GNOME makes each device at its first event, which programs then miss.
        notify!(devices, "NotifyPointerMotion", 0.0, 0.0)?;
        [true, false]
            .into_iter()
            .try_for_each(|down| devices.key(KeyCode::KEY_UNKNOWN, down))?;
        Ok(devices)
    }
}

impl Devices for PortalDevices {
    /// On a scaled monitor, desktops differ in whether a position is in its own pixels or in logical ones.
    /// They agree on its corner, and on distances.
    fn move_pointer(&self, to: Point) -> Result<()> {
        let Some(&(node, place)) = self
            .portal
            .streams
            .iter()
            .find(|(_, place)| place.contains(to))
        else {
            return Ok(());
        };
        let mut pointer = self.pointer.lock();
        let from = match pointer.last.replace((to, Instant::now())) {
            _ if !self.is_scaled => {
                return notify!(
                    self,
                    "NotifyPointerMotionAbsolute",
                    node,
                    f64::from(to.x - place.x),
                    f64::from(to.y - place.y)
                );
            }
            Some((last, at))
                if place.contains(last) && (at.elapsed() < TRUST || pointer.buttons_down > 0) =>
            {
                last
            }
            _ => notify!(self, "NotifyPointerMotionAbsolute", node, 0.0, 0.0)
                .map(|()| place.origin())?,
        };
        notify!(
            self,
            "NotifyPointerMotion",
            f64::from(to.x - from.x),
            f64::from(to.y - from.y)
        )
    }

    fn button(&self, code: KeyCode, down: bool) -> Result<()> {
        let mut pointer = self.pointer.lock();
        pointer.buttons_down =
            pointer
                .buttons_down
                .saturating_add_signed(if down { 1 } else { -1 });
        notify!(
            self,
            "NotifyPointerButton",
            i32::from(code.0),
            u32::from(down)
        )
    }

    fn turn_wheel(&self, direction: Direction) -> Result<()> {
        let (is_sideways, notches) = wheel_turn(direction);
        notify!(
            self,
            "NotifyPointerAxisDiscrete",
            u32::from(is_sideways),
            notches
        )
    }

    fn key(&self, code: KeyCode, down: bool) -> Result<()> {
        notify!(
            self,
            "NotifyKeyboardKeycode",
            i32::from(code.0),
            u32::from(down)
        )
    }

    /// These desktops have one Caps Lock for all keyboards, and only its light tells of it.
    fn wake_keyboard(&self) -> Result<Option<bool>> {
        let lights = fs::read_dir("/sys/class/leds")
            .into_iter()
            .flatten()
            .flatten();
        let caps =
            lights.filter(|light| light.file_name().to_string_lossy().ends_with("::capslock"));
        Ok(caps
            .filter_map(|light| fs::read_to_string(light.path().join("brightness")).ok())
            .map(|level| level.trim() != "0")
            .max())
    }
}
