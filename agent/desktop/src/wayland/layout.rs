//! The keymap that the compositor gives to every program.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use deskbox_proto::{Context, Error, Result};
use wayland_client::{
    Connection, Dispatch, QueueHandle, WEnum,
    protocol::{
        wl_keyboard::{self, WlKeyboard},
        wl_seat::{self, Capability, WlSeat},
    },
};

use super::link::{Heard, Link};
use crate::keys::{Keymap, Locks, xkb};

const MOST_BYTES: u32 = 4 << 20;

type Given = Option<(File, u32)>;

impl Dispatch<WlSeat, ()> for Heard<Given> {
    fn event(
        _: &mut Self,
        seat: &WlSeat,
        event: wl_seat::Event,
        (): &(),
        _: &Connection,
        handle: &QueueHandle<Self>,
    ) {
        if matches!(event, wl_seat::Event::Capabilities { capabilities: WEnum::Value(has) } if has.contains(Capability::Keyboard))
        {
            seat.get_keyboard(handle, ());
        }
    }
}

impl Dispatch<WlKeyboard, ()> for Heard<Given> {
    fn event(
        Self(given, _): &mut Self,
        _: &WlKeyboard,
        event: wl_keyboard::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let wl_keyboard::Event::Keymap { fd, size, .. } = event {
            *given = Some((fd.into(), size));
        }
    }
}

pub fn read(display: &Path, locks: Locks) -> Result<Keymap> {
    let mut link = Link::<Given>::open(display)?;
    link.globals
        .bind::<WlSeat, _, _>(&link.handle, 1..=1, ())
        .map_err(|_| Error::unsupported("the compositor has no seat"))?;
    link.catch_up().and_then(|()| link.catch_up())?;
    let (file, bytes) = link
        .heard
        .0
        .take()
        .ok_or_else(|| Error::precondition("the compositor has no keyboard"))?;
    // It ends in a NUL.
    let mut text = vec![0; bytes.min(MOST_BYTES).saturating_sub(1) as usize];
    file.read_exact_at(&mut text, 0)
        .context("cannot read the compositor's keymap")?;
    xkb::read(&text, locks)
}
