//! An absolute pointer and a keyboard in the kernel, for displays that read real input devices.

use std::{
    io,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::stretched,
    v1::{Button, Direction, Point},
};
use evdev::{
    AbsInfo, AbsoluteAxisCode, AbsoluteAxisEvent, AttributeSet, InputEvent, KeyCode, KeyEvent,
    RelativeAxisCode, RelativeAxisEvent, UinputAbsSetup, uinput::VirtualDevice,
};
use parking_lot::Mutex;

use crate::{
    activity::Activity,
    backend::Input,
    devices::{Devices, Layout, PlainInput, button_code, wheel_turn},
    lacking::Lacking,
};

/// The display spreads this range over its whole screen.
const RANGE: i32 = 1 << 16;
/// Nothing tells when the display has opened a new device, and what is sent before is lost.
const PLUGGING_IN: Duration = Duration::from_secs(1);
/// The kernel drops the events of a reader that is a few dozen behind.
const KEY_PACE: Duration = Duration::from_millis(2);
/// libinput takes a quicker button for one that bounces.
const BUTTON_PACE: Duration = Duration::from_millis(30);
/// The last one that fits in an X11 key code.
const LAST_KEY: u16 = 247;

struct Uinput {
    plugged: Mutex<Plugged>,
    activity: Arc<Activity>,
}

struct Plugged {
    pointer: VirtualDevice,
    keyboard: VirtualDevice,
    next_event: Instant,
    /// The kernel drops a position that is its last, although another device has moved the pointer since.
    is_nudged: bool,
}

/// The input, and its name or else why there is none.
pub fn input(activity: Arc<Activity>, layout: Layout) -> (Arc<dyn Input>, Result<&'static str>) {
    match plug_in() {
        Ok(plugged) => {
            let size = activity.size();
            (
                Arc::new(PlainInput::new(
                    Box::new(Uinput {
                        plugged: plugged.into(),
                        activity,
                    }),
                    layout,
                    size,
                )),
                Ok("uinput"),
            )
        }
        Err(error) => {
            let lack = Error::unsupported(format!("input needs /dev/uinput here: {error}"))
                .with_hint(match error.kind() {
                    io::ErrorKind::PermissionDenied => {
                        "allow it with the udev rule KERNEL==\"uinput\", TAG+=\"uaccess\""
                    }
                    _ => "load it with `sudo modprobe uinput`",
                });
            (Arc::new(Lacking(lack.clone())), Err(lack))
        }
    }
}

fn plug_in() -> io::Result<Plugged> {
    let axis = |code| UinputAbsSetup::new(code, AbsInfo::new(0, 0, RANGE - 1, 0, 0, 0));
    let buttons = [
        Button::Left,
        Button::Right,
        Button::Middle,
        Button::Back,
        Button::Forward,
    ]
    .map(button_code);
    let pointer = VirtualDevice::builder()?
        .name("deskbox pointer")
        .with_keys(&AttributeSet::from_iter(buttons))?
        .with_absolute_axis(&axis(AbsoluteAxisCode::ABS_X))?
        .with_absolute_axis(&axis(AbsoluteAxisCode::ABS_Y))?
        .with_relative_axes(&AttributeSet::from_iter([
            RelativeAxisCode::REL_WHEEL,
            RelativeAxisCode::REL_HWHEEL,
        ]))?
        .build()?;
    let keys = AttributeSet::from_iter((1..=LAST_KEY).map(KeyCode));
    let keyboard = VirtualDevice::builder()?
        .name("deskbox keyboard")
        .with_keys(&keys)?
        .build()?;
    Ok(Plugged {
        pointer,
        keyboard,
        next_event: Instant::now() + stretched(PLUGGING_IN),
        is_nudged: false,
    })
}

impl Uinput {
    fn send(
        &self,
        pace: Duration,
        device: fn(&mut Plugged) -> &mut VirtualDevice,
        events: &[InputEvent],
    ) -> Result<()> {
        let mut plugged = self.plugged.lock();
        self.activity.pause_until(plugged.next_event)?;
        plugged.next_event = Instant::now() + pace;
        device(&mut plugged)
            .emit(events)
            .context("cannot send input")
    }
}

/// The position on an axis that falls a little inside a pixel, so that rounding either way gives that pixel.
fn on_axis(pixel: i32, pixels: u32) -> i32 {
    i32::try_from(
        (i64::from(pixel) * i64::from(RANGE))
            .cast_unsigned()
            .div_ceil(pixels.max(1).into()),
    )
    .unwrap_or(0)
}

impl Devices for Uinput {
    fn move_pointer(&self, to: Point) -> Result<()> {
        let size = self.activity.size();
        let nudge = {
            let is_nudged = &mut self.plugged.lock().is_nudged;
            i32::from(std::mem::replace(is_nudged, !*is_nudged))
        };
        let events = [
            (AbsoluteAxisCode::ABS_X, on_axis(to.x, size.width)),
            (AbsoluteAxisCode::ABS_Y, on_axis(to.y, size.height)),
        ];
        self.send(
            KEY_PACE,
            |plugged| &mut plugged.pointer,
            &events.map(|(axis, place)| *AbsoluteAxisEvent::new(axis, place + 1 + nudge)),
        )
    }

    fn button(&self, code: KeyCode, down: bool) -> Result<()> {
        self.send(
            BUTTON_PACE,
            |plugged| &mut plugged.pointer,
            &[*KeyEvent::new(code, down.into())],
        )
    }

    fn turn_wheel(&self, direction: Direction) -> Result<()> {
        let event = match wheel_turn(direction) {
            (true, notches) => RelativeAxisEvent::new(RelativeAxisCode::REL_HWHEEL, notches),
            (false, notches) => RelativeAxisEvent::new(RelativeAxisCode::REL_WHEEL, -notches),
        };
        self.send(
            stretched(KEY_PACE),
            |plugged| &mut plugged.pointer,
            &[*event],
        )
    }

    fn key(&self, code: KeyCode, down: bool) -> Result<()> {
        self.send(
            stretched(KEY_PACE),
            |plugged| &mut plugged.keyboard,
            &[*KeyEvent::new(code, down.into())],
        )
    }

    /// Each keyboard can have a layout of its own, and the display gives that of the last one used.
    fn wake_keyboard(&self) -> Result<Option<bool>> {
        [true, false]
            .into_iter()
            .try_for_each(|down| self.key(KeyCode::KEY_UNKNOWN, down))
            .map(|()| None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pixel_is_hit_whether_the_display_rounds_or_cuts() {
        for pixels in [1280_u16, 1366, 3840, 7680] {
            for (pixel, nudge) in (0..pixels).flat_map(|pixel| [(pixel, 1), (pixel, 2)]) {
                let place = f64::from(on_axis(pixel.into(), pixels.into()) + nudge)
                    * f64::from(pixels)
                    / f64::from(RANGE);
                assert!(
                    (0.0..0.5).contains(&(place - f64::from(pixel))),
                    "{pixel} of {pixels}"
                );
            }
        }
    }
}
