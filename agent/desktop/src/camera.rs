//! Screenshots. An unchanged screen is never encoded twice.

use std::{borrow::Cow, ops::Range};

use deskbox_proto::{
    Error, Result,
    units::bounded_count,
    v1::{self, Element, Image, ImageFormat, Point, Rect, Size},
};

use crate::{
    backend::{Capture, Frame, Sprite},
    encode::{self, Fit, png::PngEncoder},
    settle::Fingerprint,
    target::Transform,
};

const LONGEST_EDGE: u32 = 8192;
const LEAST_BYTES: u64 = 2000;
/// Below this, text reads better if the image shrinks instead.
const LEAST_QUALITY: u8 = 50;

/// A checked request for a screenshot.
#[derive(Clone, PartialEq)]
pub struct Shot {
    /// The screen looks this window up, and sets `region` to its frame.
    pub(crate) window: Option<u32>,
    pub(crate) region: Option<Rect>,
    /// It is kept for its limits of size.
    asked: v1::Capture,
    max_bytes: Option<u64>,
    format: ImageFormat,
    quality: u8,
    pointer: bool,
    /// Present when marks are wanted. The caller finds the elements.
    pub marks: Option<Vec<Element>>,
}

impl TryFrom<v1::Capture> for Shot {
    type Error = Error;

    fn try_from(capture: v1::Capture) -> Result<Self> {
        let scale = if capture.scale == 0.0 {
            1.0
        } else {
            capture.scale
        };
        if !(0.01..=8.0).contains(&scale) {
            return Err(Error::invalid(format!(
                "scale is {scale}, and must be between 0.01 and 8"
            )));
        }
        if (1..LEAST_BYTES).contains(&capture.max_bytes) {
            return Err(Error::invalid(format!(
                "max_bytes must be at least {LEAST_BYTES}"
            )));
        }
        if capture.window != 0 && capture.region.is_some() {
            return Err(Error::invalid("give a window or a region, not both"));
        }
        Ok(Self {
            window: (capture.window != 0).then_some(capture.window),
            region: capture.region,
            asked: capture,
            max_bytes: (capture.max_bytes != 0).then_some(capture.max_bytes),
            format: capture.format(),
            quality: bounded_count("quality", capture.quality, 80, 100)?
                .try_into()
                .unwrap_or(100),
            pointer: capture.pointer,
            marks: capture.marks.then(Vec::new),
        })
    }
}

impl Shot {
    pub fn check_fits(&self, screen: Size) -> Result<()> {
        match self
            .region
            .filter(|region| !Rect::from(screen).covers(*region))
        {
            Some(region) => Err(Error::invalid(format!(
                "the region {region} is empty or not within the {screen} screen"
            ))),
            None => Ok(()),
        }
    }

    fn size_of(&self, source: Size) -> Result<Size> {
        let (size, longest) = (self.asked.size_of(source), |size: Size| {
            size.width.max(size.height)
        });
        if longest(size) > LONGEST_EDGE.max(longest(source)) {
            return Err(Error::invalid(format!(
                "at scale {} the image would be over {LONGEST_EDGE} pixels long",
                self.asked.scale
            )));
        }
        Ok(size)
    }
}

pub struct Camera {
    capture: Box<dyn Capture>,
    /// It keeps the stripes of the whole screen.
    encoder: PngEncoder,
    fingerprint: Fingerprint,
    latest: Option<(Shot, Image)>,
    stale: Stale,
}

/// The rows that have changed since each of the camera's caches was filled.
#[derive(Default)]
struct Stale {
    encoder: Range<usize>,
    fingerprint: Range<usize>,
    latest: Range<usize>,
}

impl Stale {
    fn add(&mut self, changed: &Range<usize>) {
        for rows in [&mut self.encoder, &mut self.fingerprint, &mut self.latest]
            .into_iter()
            .filter(|_| !changed.is_empty())
        {
            *rows = if Range::is_empty(rows) {
                changed.clone()
            } else {
                rows.start.min(changed.start)..rows.end.max(changed.end)
            };
        }
    }
}

impl Camera {
    pub fn new(capture: Box<dyn Capture>) -> Self {
        Self {
            capture,
            encoder: PngEncoder::default(),
            fingerprint: Fingerprint::default(),
            latest: None,
            stale: Stale::default(),
        }
    }

    pub fn fingerprint(&mut self) -> Result<Fingerprint> {
        let frame = self.capture.grab()?;
        self.stale.add(&frame.changed);
        self.fingerprint.update(
            frame.pixels,
            frame.size,
            std::mem::take(&mut self.stale.fingerprint),
        );
        Ok(self.fingerprint.clone())
    }

    pub fn look<T>(&mut self, at: impl FnOnce(&[u32], Size) -> T) -> Result<T> {
        let frame = self.capture.grab()?;
        self.stale.add(&frame.changed);
        Ok(at(frame.pixels, frame.size))
    }

    pub fn shoot(&mut self, shot: &Shot) -> Result<Image> {
        let sprite = shot.pointer.then(|| self.capture.sprite()).transpose()?;
        let frame = self.capture.grab()?;
        self.stale.add(&frame.changed);
        if let Some((_, image)) = self
            .latest
            .as_ref()
            .filter(|(earlier, _)| earlier == shot && !shot.pointer && self.stale.latest.is_empty())
        {
            return Ok(image.clone());
        }
        shot.check_fits(frame.size)?;
        let source = shot.region.unwrap_or(frame.size.into());
        let pixels = cut_out(&frame, source, sprite.as_ref());
        let mut attempt = Attempt {
            size: shot.size_of(source.size())?,
            format: shot.format,
            quality: shot.quality,
        };
        let data = loop {
            let Size { width, height } = attempt.size;
            let (width, height) = (width as usize, height as usize);
            let mut resized = (attempt.size != source.size())
                .then(|| encode::resized(&pixels, source.size(), attempt.size, Fit::Stretch))
                .transpose()?;
            if let Some(marks) = &shot.marks {
                let transform = Transform {
                    source,
                    size: attempt.size,
                };
                crate::marks::draw(
                    resized.get_or_insert_with(|| pixels.to_vec()),
                    transform,
                    marks,
                );
            }
            let is_whole_screen = resized.is_none() && matches!(pixels, Cow::Borrowed(_));
            let pixels = resized.as_deref().unwrap_or(&pixels);
            let data = match attempt.format {
                ImageFormat::Jpeg => encode::jpeg(pixels, attempt.size, attempt.quality)?,
                _ if is_whole_screen => self.encoder.encode(
                    pixels,
                    width,
                    height,
                    std::mem::take(&mut self.stale.encoder),
                ),
                _ => PngEncoder::default().encode(pixels, width, height, 0..height),
            };
            match shot.max_bytes.filter(|most| data.len() as u64 > *most) {
                Some(most) => attempt.give_way(most as f64 / data.len() as f64, source.size()),
                None => break data,
            }
        };
        let image = Image {
            data: data.into(),
            mime_type: if attempt.format == ImageFormat::Jpeg {
                "image/jpeg"
            } else {
                "image/png"
            }
            .to_owned(),
            size: Some(attempt.size),
            source: Some(source),
            marks: shot
                .marks
                .iter()
                .flatten()
                .filter(|mark| {
                    mark.rect
                        .is_some_and(|rect| rect.intersection(source).is_some())
                })
                .cloned()
                .collect(),
            transform: Transform {
                source,
                size: attempt.size,
            }
            .to_string(),
        };
        (self.latest, self.stale.latest) = (Some((shot.clone(), image.clone())), 0..0);
        Ok(image)
    }
}

struct Attempt {
    size: Size,
    format: ImageFormat,
    quality: u8,
}

impl Attempt {
    /// Aims for a file that is `share` of the last one's size.
    fn give_way(&mut self, share: f64, source: Size) {
        match self.format {
            ImageFormat::Unspecified => self.format = ImageFormat::Jpeg,
            ImageFormat::Jpeg if self.quality > LEAST_QUALITY => self.quality = LEAST_QUALITY,
            _ => {
                let scale = f64::from(self.size.width.max(self.size.height))
                    / f64::from(source.width.max(source.height));
                self.size = source.scaled(scale * share.sqrt() * 0.95);
            }
        }
    }
}

/// The pixels of `source`, with the pointer over them if it is given.
pub(crate) fn cut_out<'a>(
    frame: &Frame<'a>,
    source: Rect,
    sprite: Option<&Sprite>,
) -> Cow<'a, [u32]> {
    let index = |area: Rect, at: Point| {
        at.y.abs_diff(area.y) as usize * area.width as usize + at.x.abs_diff(area.x) as usize
    };
    let screen = Rect::from(frame.size);
    if source == screen && sprite.is_none() {
        return frame.pixels.into();
    }
    let rows = (source.y..source.bottom())
        .map(|y| &frame.pixels[index(screen, Point { x: source.x, y })..][..source.width as usize]);
    let mut pixels = rows.collect::<Vec<_>>().concat();
    if let Some((sprite, shown)) =
        sprite.and_then(|sprite| Some((sprite, sprite.place.intersection(source)?)))
    {
        for at in (shown.y..shown.bottom())
            .flat_map(|y| (shown.x..shown.right()).map(move |x| Point { x, y }))
        {
            let (over, under) = (
                sprite.pixels[index(sprite.place, at)],
                &mut pixels[index(source, at)],
            );
            let channel = |shift: u32| {
                ((over >> shift & 0xff) + (*under >> shift & 0xff) * (255 - (over >> 24)) / 255)
                    .min(255)
                    << shift
            };
            *under = channel(0) | channel(8) | channel(16);
        }
    }
    pixels.into()
}
