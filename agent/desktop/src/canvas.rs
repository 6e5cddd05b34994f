//! The screen of a display that sends frames: each monitor's latest, side by side.
//!
//! It is in the compositor's logical pixels, as windows and widgets are, so a scaled monitor is shrunk.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    boot::stretched,
    v1::{Point, Rect, Size},
};
use parking_lot::Mutex;

use crate::{
    activity::{Activity, Event, display_lost},
    backend::{Capture, Frame, Input, Sprite},
};

const LONGEST_EDGE: u32 = 16384;
const FIRST_FRAME_DEADLINE: Duration = Duration::from_secs(10);

/// Compositors do not give the pointer's picture, so it is always this one.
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

pub struct Canvas {
    latest: Mutex<Latest>,
    pub activity: Arc<Activity>,
}

#[derive(Default)]
struct Latest {
    pixels: Vec<u32>,
    size: Size,
    monitors: Vec<Rect>,
    /// The monitors of which there is no picture.
    dark: Vec<Rect>,
    frames: u64,
    /// For each row, the frame in which it last changed.
    changed_in: Vec<u64>,
}

/// The same places, moved so that together they begin at 0,0.
pub fn from_corner(places: &[Rect]) -> Vec<Rect> {
    let all = places
        .iter()
        .copied()
        .reduce(Rect::union)
        .unwrap_or_default();
    places
        .iter()
        .map(|place| Rect {
            x: place.x - all.x,
            y: place.y - all.y,
            ..*place
        })
        .collect()
}

impl Latest {
    /// Takes in `rows` of a monitor's frame, and gives the areas that differ.
    fn absorb(&mut self, place: Rect, pixels: &[u32], rows: Range<usize>) -> Vec<Rect> {
        self.frames += 1;
        let (width, mut areas) = (place.width as usize, Vec::<Rect>::new());
        for (new, top) in pixels
            .chunks(width)
            .zip(place.y..place.bottom())
            .take(rows.end)
            .skip(rows.start)
        {
            let row = top.unsigned_abs() as usize;
            let old = &mut self.pixels
                [row * self.size.width as usize + place.x.unsigned_abs() as usize..][..width];
            if old == new {
                continue;
            }
            let differs = |(old, new): (&u32, &u32)| old != new;
            let ends = [
                old.iter().zip(new).position(differs),
                old.iter().zip(new).rposition(differs),
            ];
            old.copy_from_slice(new);
            self.changed_in[row] = self.frames;
            let [left, right] =
                ends.map(|end| place.x + end.and_then(|end| i32::try_from(end).ok()).unwrap_or(0));
            let line = Rect::between(left, top, right + 1, top + 1);
            match areas.last_mut().filter(|above| above.bottom() == top) {
                Some(above) => *above = above.union(line),
                None => areas.push(line),
            }
        }
        areas
    }
}

impl Canvas {
    pub fn new(activity: Arc<Activity>) -> Arc<Self> {
        Arc::new(Self {
            latest: Mutex::default(),
            activity,
        })
    }

    /// Starts afresh with monitors at these places, which begin at 0,0.
    pub fn arrange(&self, monitors: Vec<Rect>) -> Result<()> {
        let size = monitors
            .iter()
            .copied()
            .reduce(Rect::union)
            .unwrap_or_default()
            .size();
        if monitors.is_empty()
            || monitors.iter().any(|monitor| monitor.area() == 0)
            || size.width.max(size.height) > LONGEST_EDGE
        {
            return Err(Error::unsupported(format!(
                "the monitors span {size}, and each edge must be from 1 to {LONGEST_EDGE}"
            )));
        }
        let latest = &mut *self.latest.lock();
        let frames = latest.frames + 1;
        *latest = Latest {
            pixels: vec![0; size.width as usize * size.height as usize],
            size,
            dark: monitors.clone(),
            monitors,
            frames,
            changed_in: vec![frames; size.height as usize],
        };
        self.activity.record(Event::Resized(size));
        Ok(())
    }

    pub fn monitors(&self) -> Vec<Rect> {
        self.latest.lock().monitors.clone()
    }

    /// `pixels` fill the monitor at `place`, and can differ from its last only in `rows`.
    pub fn paint(&self, place: Rect, pixels: &[u32], rows: Range<usize>) {
        let mut latest = self.latest.lock();
        let mut areas = latest.absorb(place, pixels, rows);
        areas.extend(latest.dark.extract_if(.., |dark| *dark == place));
        drop(latest);
        areas
            .into_iter()
            .for_each(|area| self.activity.record(Event::Damage(area)));
    }

    pub fn darken(&self, place: Rect) {
        let dark = &mut self.latest.lock().dark;
        dark.extend((!dark.contains(&place)).then_some(place));
    }

    pub fn await_picture(&self) -> Result<()> {
        if self.activity.is_closed() {
            return Err(display_lost());
        }
        let is_whole = || Ok(self.latest.lock().dark.is_empty().then_some(()));
        self.activity
            .until(Instant::now() + stretched(FIRST_FRAME_DEADLINE), is_whole)?
            .ok_or_else(|| {
                Error::precondition("a monitor gives no picture")
                    .with_hint("it may be asleep, which input ends")
            })
    }

    pub fn capture(self: &Arc<Self>, input: Arc<dyn Input>) -> Box<dyn Capture> {
        Box::new(Copy {
            canvas: self.clone(),
            input,
            pixels: Vec::new(),
            frames: 0,
        })
    }
}

/// One capture's own copy, which stays still while it is read.
struct Copy {
    canvas: Arc<Canvas>,
    input: Arc<dyn Input>,
    pixels: Vec<u32>,
    frames: u64,
}

impl Capture for Copy {
    fn grab(&mut self) -> Result<Frame<'_>> {
        self.canvas.await_picture()?;
        let latest = self.canvas.latest.lock();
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
        let tip: Point = self.input.pointer().unwrap_or_default();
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
        let (mut random, canvas) = (fastrand::Rng::with_seed(9), Canvas::new(Arc::default()));
        let places = from_corner(&[Rect::between(-5, -3, 0, 2), Rect::between(0, 0, 16, 12)]);
        canvas.arrange(places.clone()).unwrap();
        let (mut latest, mut pixels) = (canvas.latest.lock(), vec![0; 16 * 12]);
        for colour in 1..200 {
            let points: Vec<_> = (0..random.usize(..6))
                .map(|_| Point {
                    x: random.i32(5..21),
                    y: random.i32(3..15),
                })
                .collect();
            points.iter().for_each(|at| {
                pixels[((at.y - 3) * 16 + at.x - 5).unsigned_abs() as usize] = colour
            });
            let areas = latest.absorb(places[1], &pixels, 0..usize::MAX);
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
            assert!(
                points
                    .iter()
                    .all(|at| latest.pixels[(at.y * 21 + at.x).unsigned_abs() as usize] == colour)
            );
        }
    }
}
