//! The updates that keep one viewer's picture equal to the screen.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Result,
    v1::{Patch, Point, Rect, ScreenUpdate, Size},
};

use super::{
    Tap,
    patches::{self, rows_of},
    scroll,
};
use crate::{
    Screen,
    activity::Trail,
    backend::{Capture, Frame, Sprite},
    encode::{self, png::PngEncoder},
};

const FRAME: Duration = Duration::from_micros(16_667);
/// A program draws one change in several steps, and none of those should wait for the next frame.
const BURST: u32 = 4;
/// A patch that is over both of these as a PNG shows a photo or a video.
const PHOTO_BYTES: usize = 30_000;
const PHOTO_BYTES_PER_PIXEL: f64 = 0.8;
const ROUGH_QUALITY: u8 = 70;
/// A photo that has not changed for this long is sent again without loss.
const SHARPEN_AFTER: Duration = Duration::from_millis(300);

pub struct Mirror {
    tap: Tap<Shown>,
    /// When the next look would be due if they were evenly spaced.
    due: Instant,
    sharpen_at: Option<Instant>,
}

/// What the viewer has.
#[derive(Default)]
struct Shown {
    pixels: Vec<u32>,
    size: Size,
    /// Where it has only a JPEG of those pixels, and since when.
    rough: Option<(Rect, Instant)>,
    trail: Option<Trail>,
    encoder: PngEncoder,
}

impl Mirror {
    pub async fn open(screen: Arc<Screen>) -> Result<Self> {
        Ok(Self {
            tap: Tap::open(screen).await?,
            due: Instant::now(),
            sharpen_at: None,
        })
    }

    /// Resolves when there may be something to send. It is safe to cancel, if [`Self::update`] comes next.
    pub async fn changed(&mut self) -> Result<()> {
        // A timer takes a millisecond even when its time has passed.
        if self.due > Instant::now() + FRAME * BURST {
            tokio::time::sleep_until((self.due - FRAME * BURST).into()).await;
        }
        match self.sharpen_at {
            Some(time) => tokio::time::timeout_at(time.into(), self.tap.changed())
                .await
                .unwrap_or(Ok(())),
            None => self.tap.changed().await,
        }
    }

    /// It is empty when nothing has changed.
    pub async fn update(&mut self) -> Result<ScreenUpdate> {
        self.due = self.due.max(Instant::now()) + FRAME;
        let look = |capture: &mut dyn Capture, shown: &mut Shown, trail| {
            let mut update = shown.follow(&capture.grab()?)?;
            shown.follow_pointer(capture, trail, &mut update)?;
            Ok((update, shown.rough.map(|(_, since)| since + SHARPEN_AFTER)))
        };
        let (update, sharpen_at) = self.tap.look(look).await?;
        self.sharpen_at = sharpen_at;
        Ok(update)
    }
}

impl Shown {
    fn follow(&mut self, frame: &Frame) -> Result<ScreenUpdate> {
        let (width, mut update) = (frame.size.width as usize, ScreenUpdate::default());
        if self.size != frame.size {
            (self.size, self.pixels, self.rough) = (frame.size, frame.pixels.to_vec(), None);
            update.size = Some(frame.size);
            update.patches.push(self.patch(frame.size.into(), true)?);
            return Ok(update);
        }
        let mut areas =
            patches::differences(&self.pixels, frame.pixels, width, frame.changed.clone());
        update.shift = scroll::find(&self.pixels, frame.pixels, width, &areas);
        if let Some(shift) = update.shift {
            scroll::apply(shift, &mut self.pixels, width);
            if self.rough.is_some() {
                self.roughen(shift.to.unwrap_or_default());
            }
            areas = patches::differences(&self.pixels, frame.pixels, width, frame.changed.clone());
        }
        for area in areas {
            rows_of(area, width)
                .for_each(|row| self.pixels[row.clone()].copy_from_slice(&frame.pixels[row]));
            update.patches.push(self.patch(area, true)?);
        }
        if let Some((area, _)) = self
            .rough
            .take_if(|(_, since)| since.elapsed() >= SHARPEN_AFTER)
        {
            update.patches.push(self.patch(area, false)?);
        }
        Ok(update)
    }

    fn roughen(&mut self, area: Rect) {
        self.rough = Some((
            self.rough.map_or(area, |(earlier, _)| earlier.union(area)),
            Instant::now(),
        ));
    }

    fn patch(&mut self, area: Rect, may_be_rough: bool) -> Result<Patch> {
        let rows: Vec<_> = rows_of(area, self.size.width as usize)
            .map(|row| &self.pixels[row])
            .collect();
        let (pixels, height) = (rows.concat(), area.height as usize);
        let mut data = self
            .encoder
            .encode(&pixels, area.width as usize, height, 0..height);
        if may_be_rough
            && data.len() > PHOTO_BYTES
            && data.len() as f64 > pixels.len() as f64 * PHOTO_BYTES_PER_PIXEL
        {
            data = encode::jpeg(&pixels, area.size(), ROUGH_QUALITY)?;
            self.roughen(area);
        }
        Ok(Patch {
            area: Some(area),
            data: data.into(),
        })
    }

    fn follow_pointer(
        &mut self,
        capture: &dyn Capture,
        trail: Trail,
        update: &mut ScreenUpdate,
    ) -> Result<()> {
        let before = self.trail.replace(trail);
        if before.is_none_or(|before| before.sprites != trail.sprites) {
            let sprite = capture.sprite()?;
            update.pointer = before.is_none().then_some(sprite.tip);
            update.sprite = Some(picture_of(&sprite)?);
        }
        if let Some(before) = before {
            update.pointer = trail.at.filter(|_| trail.at != before.at);
            update.click = trail
                .click
                .filter(|_| trail.click != before.click)
                .map(|(_, at)| at);
        }
        Ok(())
    }
}

fn picture_of(Sprite { place, tip, pixels }: &Sprite) -> Result<Patch> {
    let origin = Point {
        x: place.x - tip.x,
        y: place.y - tip.y,
    };
    Ok(Patch {
        area: Some(Rect::new(origin, place.size())),
        data: encode::translucent_png(pixels, place.size())?.into(),
    })
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const SIZE: Size = Size {
        width: 403,
        height: 301,
    };
    const WIDTH: usize = SIZE.width as usize;

    fn some_area(random: &mut Rng) -> Rect {
        let (x, y) = (random.usize(..400), random.usize(..300));
        patches::rect(x..random.usize(x + 1..=403), y..random.usize(y + 1..=301))
    }

    fn scribble(pixels: &mut [u32], area: Rect, random: &mut Rng) {
        rows_of(area, WIDTH).flatten().for_each(|at| {
            pixels[at] = if random.u8(..8) == 0 {
                0x20_3040
            } else {
                0xff_ffff
            }
        });
    }

    fn draw(update: &ScreenUpdate, canvas: &mut [u32]) {
        update
            .shift
            .into_iter()
            .for_each(|shift| scroll::apply(shift, canvas, WIDTH));
        for patch in &update.patches {
            let decoded = image::load_from_memory(&patch.data).unwrap().into_rgb8();
            for (at, image::Rgb([red, green, blue])) in rows_of(patch.area.unwrap(), WIDTH)
                .flatten()
                .zip(decoded.pixels())
            {
                canvas[at] = u32::from_be_bytes([0, *red, *green, *blue]);
            }
        }
    }

    fn follow(shown: &mut Shown, pixels: &[u32]) -> ScreenUpdate {
        shown
            .follow(&Frame {
                pixels,
                size: SIZE,
                changed: 0..301,
            })
            .unwrap()
    }

    #[test]
    fn the_viewer_has_the_screen_after_any_drawing_and_scrolling() {
        let (mut random, mut shown) = (Rng::with_seed(7), Shown::default());
        let (mut screen, mut canvas, mut shifts) = (vec![0; WIDTH * 301], vec![1; WIDTH * 301], 0);
        for _ in 0..150 {
            let to = some_area(&mut random);
            match random.bool() {
                true => (0..random.u8(..60)).for_each(|_| {
                    scribble(
                        &mut screen,
                        Rect {
                            height: 1,
                            width: 1,
                            ..some_area(&mut random)
                        },
                        &mut random,
                    )
                }),
                false => scribble(&mut screen, to, &mut random),
            }
            if random.bool() {
                let to = patches::rect(random.usize(..50)..380, 60..240);
                scroll::apply(
                    deskbox_proto::v1::Shift {
                        to: Some(to),
                        from_y: random.i32(0..120),
                    },
                    &mut screen,
                    WIDTH,
                );
            }
            let update = follow(&mut shown, &screen);
            draw(&update, &mut canvas);
            shifts += usize::from(update.shift.is_some());
            assert!(canvas == screen);
            assert_eq!(follow(&mut shown, &screen), ScreenUpdate::default());
        }
        assert!(shifts > 30, "{shifts}");
    }

    #[test]
    fn a_photo_comes_rough_and_then_exact() {
        let (mut random, mut shown) = (Rng::with_seed(7), Shown::default());
        let screen: Vec<_> = (0..WIDTH * 301).map(|_| random.u32(..1 << 24)).collect();
        let mut canvas = vec![0; screen.len()];
        draw(&follow(&mut shown, &screen), &mut canvas);
        assert!(canvas != screen);
        shown.rough.as_mut().unwrap().1 -= SHARPEN_AFTER;
        draw(&follow(&mut shown, &screen), &mut canvas);
        assert!(canvas == screen && shown.rough.is_none());
    }
}
