//! Frames through wlr-screencopy.
//!
//! A copy that is asked for waits for the compositor's next frame. So one thread takes each frame
//! as it is drawn, and captures read the latest without asking.

use std::{ops::Range, path::Path, sync::Arc};

use deskbox_proto::{
    Context, Error, Result,
    v1::{Point, Rect, Size},
};
use memmap2::Mmap;
use parking_lot::Mutex;
use wayland_client::{
    Connection, Dispatch, QueueHandle, WEnum,
    protocol::{
        wl_buffer::WlBuffer,
        wl_output::WlOutput,
        wl_shm::{Format, WlShm},
    },
};
use wayland_protocols_wlr::screencopy::v1::client::{
    zwlr_screencopy_frame_v1::{self, ZwlrScreencopyFrameV1},
    zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1,
};

use super::{
    input::VirtualInput,
    link::{Heard, Link},
    start_thread,
};
use crate::{
    activity::{Activity, Event},
    backend::{Capture, Frame, Input, Sprite},
};

/// The protocol does not give the pointer's picture, so it is always this one.
const ARROW: [&str; 17] = [
    "o          ",
    "oo         ",
    "o#o        ",
    "o##o       ",
    "o###o      ",
    "o####o     ",
    "o#####o    ",
    "o######o   ",
    "o#######o  ",
    "o########o ",
    "o#####ooooo",
    "o##o##o    ",
    "o#o o##o   ",
    "oo  o##o   ",
    "o    o##o  ",
    "     o##o  ",
    "      oo   ",
];

/// The screen as it was last drawn.
#[derive(Default)]
pub struct Latest {
    pixels: Vec<u32>,
    size: Size,
    frames: u64,
    /// For each row, the frame in which it last changed.
    changed_in: Vec<u64>,
}

impl Latest {
    /// Takes `rows` of a frame in, and gives the areas that differ. The compositor tells only of one box around them all.
    fn absorb(&mut self, pixels: &[u32], size: Size, rows: Range<usize>) -> Vec<Rect> {
        self.frames += 1;
        if self.size != size {
            (self.pixels, self.size, self.changed_in) = (
                pixels.to_vec(),
                size,
                vec![self.frames; size.height as usize],
            );
            return vec![size.into()];
        }
        let (width, mut areas) = (size.width as usize, Vec::<Rect>::new());
        for row in rows.start..rows.end.min(size.height as usize) {
            let (old, new) = (
                &mut self.pixels[row * width..][..width],
                &pixels[row * width..][..width],
            );
            if old == new {
                continue;
            }
            let differs = |(old, new): (&u32, &u32)| old != new;
            let (first, last) = (
                old.iter().zip(new).position(differs),
                old.iter().zip(new).rposition(differs),
            );
            old.copy_from_slice(new);
            self.changed_in[row] = self.frames;
            let [left, right, top] = [first.unwrap_or(0), last.unwrap_or(0), row]
                .map(|place| i32::try_from(place).unwrap_or(0));
            let line = Rect::between(left, top, right + 1, top + 1);
            match areas.last_mut().filter(|above| above.bottom() == top) {
                Some(above) => *above = above.union(line),
                None => areas.push(line),
            }
        }
        areas
    }
}

#[derive(Default)]
struct Shot {
    /// The size, and whether its rows are packed and in our order of colours.
    offered: Option<(Size, bool)>,
    rows: Option<Range<usize>>,
    is_copied: Option<bool>,
}

impl Dispatch<ZwlrScreencopyFrameV1, ()> for Heard<Shot> {
    fn event(
        Self(shot): &mut Self,
        _: &ZwlrScreencopyFrameV1,
        event: zwlr_screencopy_frame_v1::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        use zwlr_screencopy_frame_v1::Event::{Buffer, Damage, Failed, Ready};
        match event {
            Buffer {
                format,
                width,
                height,
                stride,
            } => {
                shot.offered = Some((
                    Size { width, height },
                    format == WEnum::Value(Format::Xrgb8888) && stride == width * 4,
                ));
            }
            Damage { y, height, .. } => {
                let (top, bottom) = (y as usize, y as usize + height as usize);
                shot.rows = Some(shot.rows.take().map_or(top..bottom, |rows| {
                    rows.start.min(top)..rows.end.max(bottom)
                }));
            }
            Ready { .. } => shot.is_copied = Some(true),
            Failed => shot.is_copied = Some(false),
            _ => {}
        }
    }
}

struct Watcher {
    link: Link<Shot>,
    manager: ZwlrScreencopyManagerV1,
    output: WlOutput,
    shm: WlShm,
    buffer: Option<(WlBuffer, Mmap, Size)>,
    latest: Arc<Mutex<Latest>>,
    activity: Arc<Activity>,
}

pub fn watch(display: &Path, activity: Arc<Activity>) -> Result<Arc<Mutex<Latest>>> {
    let (link, latest) = (Link::open(display)?, Arc::<Mutex<Latest>>::default());
    let mut watcher = Watcher {
        manager: link.bind(2..=2)?,
        output: link.bind(1..=1)?,
        shm: link.bind(1..=1)?,
        link,
        buffer: None,
        latest: latest.clone(),
        activity,
    };
    watcher.take_frame()?;
    start_thread("wayland-frames", move || {
        while watcher.take_frame().is_ok() {}
        watcher.activity.close();
    })?;
    Ok(latest)
}

impl Watcher {
    /// Waits until something is drawn, unless the screen is new or has another size.
    fn take_frame(&mut self) -> Result<()> {
        self.link.heard.0 = Shot::default();
        let frame = self
            .manager
            .capture_output(0, &self.output, &self.link.handle, ());
        let offered = self.link.until(|shot| {
            (shot.offered.is_some() || shot.is_copied.is_some()).then_some(shot.offered)
        })?;
        let Some((size, true)) = offered else {
            return Err(Error::unsupported(
                "the compositor gives no frames in XRGB8888",
            ));
        };
        let (buffer, memory) = match self.buffer.take() {
            Some((buffer, memory, had)) if had == size => {
                frame.copy_with_damage(&buffer);
                (buffer, memory)
            }
            outgrown => {
                outgrown.inspect(|(buffer, ..)| buffer.destroy());
                let (buffer, file) = self.link.buffer(&self.shm, size, Format::Xrgb8888)?;
                frame.copy(&buffer);
                // SAFETY: The file cannot shrink, and the compositor writes to it only while we wait for a copy.
                (
                    buffer,
                    unsafe { Mmap::map(&file) }.context("cannot map a frame")?,
                )
            }
        };
        let is_copied = self.link.until(|shot| shot.is_copied)?;
        frame.destroy();
        // A copy fails when the screen is resized under it.
        if !is_copied {
            buffer.destroy();
            return Ok(());
        }
        let rows = self.link.heard.0.rows.take().unwrap_or(0..usize::MAX);
        let areas = self
            .latest
            .lock()
            .absorb(bytemuck::cast_slice(&memory), size, rows);
        self.buffer = Some((buffer, memory, size));
        if self.activity.size() != size {
            self.activity.record(Event::Resized(size));
        }
        areas
            .into_iter()
            .for_each(|area| self.activity.record(Event::Damage(area)));
        Ok(())
    }
}

/// One capture's own copy, which stays still while it is read.
pub struct Copy {
    latest: Arc<Mutex<Latest>>,
    input: VirtualInput,
    pixels: Vec<u32>,
    frames: u64,
}

impl Copy {
    pub fn new(latest: Arc<Mutex<Latest>>, input: VirtualInput) -> Self {
        Self {
            latest,
            input,
            pixels: Vec::new(),
            frames: 0,
        }
    }
}

impl Capture for Copy {
    fn grab(&mut self) -> Result<Frame<'_>> {
        let latest = self.latest.lock();
        let is_new = |frame: &u64| *frame > self.frames;
        let changed = latest.changed_in.iter().position(is_new).unwrap_or(0)
            ..latest
                .changed_in
                .iter()
                .rposition(is_new)
                .map_or(0, |last| last + 1);
        let width = latest.size.width as usize;
        let part = changed.start * width..changed.end * width;
        self.pixels.resize(latest.pixels.len(), 0);
        self.pixels[part.clone()].copy_from_slice(&latest.pixels[part]);
        self.frames = latest.frames;
        Ok(Frame {
            pixels: &self.pixels,
            size: latest.size,
            changed,
        })
    }

    fn sprite(&self) -> Result<Sprite> {
        let tip: Point = self.input.pointer()?;
        let colour = |mark| match mark {
            b'o' => 0xffff_ffff,
            b'#' => 0xff00_0000,
            _ => 0,
        };
        Ok(Sprite {
            place: Rect::new(
                tip,
                Size {
                    width: 11,
                    height: 17,
                },
            ),
            tip,
            pixels: ARROW.concat().bytes().map(colour).collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_areas_hold_every_changed_pixel_and_no_unchanged_row() {
        let (mut random, size) = (
            fastrand::Rng::with_seed(9),
            Size {
                width: 16,
                height: 12,
            },
        );
        let (mut latest, mut pixels) = (Latest::default(), vec![0; 16 * 12]);
        latest.absorb(&pixels, size, 0..0);
        for colour in 1..200 {
            let points: Vec<_> = (0..random.usize(..6))
                .map(|_| Point {
                    x: random.i32(0..16),
                    y: random.i32(0..12),
                })
                .collect();
            points
                .iter()
                .for_each(|at| pixels[(at.y * 16 + at.x).unsigned_abs() as usize] = colour);
            let areas = latest.absorb(&pixels, size, 0..usize::MAX);
            assert!(
                points
                    .iter()
                    .all(|at| areas.iter().any(|area| area.contains(*at)))
            );
            assert!(
                areas
                    .iter()
                    .flat_map(|area| area.y..area.bottom())
                    .all(|row| points.iter().any(|at| at.y == row))
            );
            assert_eq!(latest.pixels, pixels);
        }
    }
}
