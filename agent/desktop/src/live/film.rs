//! Whole frames with the pointer and its clicks, for a recording.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Result,
    v1::{Point, Rect, Size},
};

use super::{Tap, patches::rows_of};
use crate::{
    Screen,
    activity::Trail,
    backend::Capture,
    camera::cut_out,
    encode::{self, Fit},
};

const RING_TIME: Duration = Duration::from_millis(350);
const RING_RADII: std::ops::Range<i32> = 13..17;
const RING_COLOUR: u32 = 0xff_2070;

pub struct Film {
    tap: Tap<()>,
    size: Size,
    /// When the last frame was taken, and where its pointer was.
    last: Option<(Instant, Point)>,
    has_ring: bool,
}

pub struct Still {
    /// Packed rows of `0xXXRRGGBB`.
    pub pixels: Vec<u32>,
    /// Whether more than a caret has changed since the one before.
    pub is_eventful: bool,
}

impl Film {
    /// Every frame has this size, whatever becomes of the screen's.
    pub async fn open(screen: Arc<Screen>, size: Size) -> Result<Self> {
        Ok(Self {
            tap: Tap::open(screen).await?,
            size,
            last: None,
            has_ring: false,
        })
    }

    pub async fn changed(&mut self) -> Result<()> {
        if self.has_ring {
            Ok(())
        } else {
            self.tap.changed().await
        }
    }

    pub async fn take(&mut self) -> Result<Still> {
        let (size, now) = (self.size, Instant::now());
        let look = move |capture: &mut dyn Capture, (): &mut (), trail: Trail| {
            let (sprite, frame) = (capture.sprite()?, capture.grab()?);
            let mut pixels = cut_out(&frame, frame.size.into(), Some(&sprite)).into_owned();
            let click = trail.click.filter(|(at, _)| at.elapsed() < RING_TIME);
            click.inspect(|(_, at)| draw_ring(&mut pixels, frame.size, *at));
            Ok((
                fitted(pixels, frame.size, size)?,
                sprite.tip,
                click.is_some(),
            ))
        };
        let (pixels, tip, has_ring) = self.tap.look(look).await?;
        let drawn = self.tap.screen.backend.activity.last_drawing();
        let is_idle = self
            .last
            .replace((now, tip))
            .is_some_and(|(taken, was)| drawn < Some(taken) && was == tip);
        let had_ring = std::mem::replace(&mut self.has_ring, has_ring);
        Ok(Still {
            pixels,
            is_eventful: !is_idle || has_ring || had_ring,
        })
    }
}

fn draw_ring(pixels: &mut [u32], size: Size, centre: Point) {
    let Some(area) = Rect::new(centre, Size::default())
        .grown(RING_RADII.end)
        .intersection(size.into())
    else {
        return;
    };
    for (row, y) in rows_of(area, size.width as usize).zip(area.y..) {
        for (pixel, x) in pixels[row].iter_mut().zip(area.x..) {
            if RING_RADII.contains(&((x - centre.x).pow(2) + (y - centre.y).pow(2)).isqrt()) {
                *pixel = RING_COLOUR;
            }
        }
    }
}

/// Scales a frame to fit within `to`, on black.
fn fitted(pixels: Vec<u32>, from: Size, to: Size) -> Result<Vec<u32>> {
    if from == to {
        return Ok(pixels);
    }
    let inner = from.scaled(
        (f64::from(to.width) / f64::from(from.width))
            .min(f64::from(to.height) / f64::from(from.height)),
    );
    let inner = Size {
        width: inner.width.min(to.width),
        height: inner.height.min(to.height),
    };
    let origin = Point {
        x: (to.width - inner.width).cast_signed() / 2,
        y: (to.height - inner.height).cast_signed() / 2,
    };
    let (scaled, mut whole) = (
        encode::resized(&pixels, from, inner, Fit::Stretch)?,
        vec![0; to.width as usize * to.height as usize],
    );
    for (row, source) in rows_of(Rect::new(origin, inner), to.width as usize)
        .zip(scaled.chunks(inner.width as usize))
    {
        whole[row].copy_from_slice(source);
    }
    Ok(whole)
}
