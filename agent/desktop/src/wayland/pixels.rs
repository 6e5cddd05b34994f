//! Turning a monitor's own pixels into what a person sees on it.

use std::{borrow::Cow, ops::Range};

use deskbox_proto::{Error, Result, v1::Size};
use wayland_client::{WEnum, protocol::wl_shm::Format};

use super::monitors::Monitor;
use crate::encode::{Fit, resized};

#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    format: WEnum<Format>,
    pub size: Size,
    /// In bytes.
    pub stride: u32,
}

impl Layout {
    pub fn new(format: WEnum<Format>, width: u32, height: u32, stride: u32) -> Self {
        Self {
            format,
            size: Size { width, height },
            stride,
        }
    }

    pub fn format(self) -> Result<Format> {
        match self.format {
            WEnum::Value(
                known @ (Format::Xrgb8888 | Format::Argb8888 | Format::Xbgr8888 | Format::Abgr8888),
            ) => Ok(known),
            other => Err(
                Error::unsupported(format!("the compositor gives frames as {other:?}"))
                    .with_hint("set its monitors to 8 bits a colour"),
            ),
        }
    }

    /// Packed, upright and of the monitor's logical size, with the rows that `changed` has become.
    pub fn as_seen<'a>(
        self,
        raw: &'a [u32],
        changed: Range<usize>,
        is_upside_down: bool,
        monitor: &Monitor,
    ) -> Result<(Cow<'a, [u32]>, Range<usize>)> {
        let is_reversed = matches!(self.format()?, Format::Xbgr8888 | Format::Abgr8888);
        let (pixels, size) = match !is_reversed
            && !is_upside_down
            && monitor.transform == 0
            && self.stride == self.size.width * 4
        {
            true if self.size == monitor.place.size() => return Ok((raw.into(), changed)),
            true => (raw.into(), self.size),
            false => self.upright(raw, is_reversed, is_upside_down, monitor.transform),
        };
        let seen = monitor.place.size();
        if size == seen {
            return Ok((pixels, 0..usize::MAX));
        }
        Ok((
            resized(&pixels, size, seen, Fit::Stretch)?.into(),
            0..usize::MAX,
        ))
    }

    /// `transform` is Wayland's: quarter turns in its two low bits, and a mirroring above them.
    fn upright<'a>(
        self,
        raw: &[u32],
        is_reversed: bool,
        is_upside_down: bool,
        transform: u32,
    ) -> (Cow<'a, [u32]>, Size) {
        let Size { width, height } = self.size;
        let size = if transform % 2 == 1 {
            Size {
                width: height,
                height: width,
            }
        } else {
            self.size
        };
        let pixel = |x: u32, y: u32| {
            let x = if transform >= 4 {
                size.width - 1 - x
            } else {
                x
            };
            let (x, y) = match transform % 4 {
                0 => (x, y),
                1 => (y, height - 1 - x),
                2 => (width - 1 - x, height - 1 - y),
                _ => (width - 1 - y, x),
            };
            let y = if is_upside_down { height - 1 - y } else { y };
            let value = raw[(y * self.stride / 4 + x) as usize];
            if is_reversed {
                value.swap_bytes().rotate_right(8)
            } else {
                value
            }
        };
        (
            (0..size.height)
                .flat_map(|y| (0..size.width).map(move |x| pixel(x, y)))
                .collect(),
            size,
        )
    }
}
