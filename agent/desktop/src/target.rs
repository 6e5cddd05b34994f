//! Targets, and the images whose pixels they may be given in.

use std::{fmt, str::FromStr};

use deskbox_elements::Target;
use deskbox_proto::{
    Error, Result, text,
    v1::{Point, Rect, Size},
};

/// Which part of the screen an image shows, and at which size.
#[derive(Clone, Copy)]
pub struct Transform {
    pub source: Rect,
    pub size: Size,
}

impl fmt::Display for Transform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.source, self.size)
    }
}

impl FromStr for Transform {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parts = written.split_once('@').and_then(|(source, size)| {
            Some(Self {
                source: source.parse().ok()?,
                size: size.parse().ok()?,
            })
        });
        parts
            .filter(|transform| {
                transform.source.area() > 0 && Rect::from(transform.size).area() > 0
            })
            .ok_or_else(|| {
                Error::invalid(format!(
                    "{:?} is not a transform",
                    text::shorten(written, 64)
                ))
                .with_hint("pass on a screenshot's own, such as 0,0,1280x800@640x400")
            })
    }
}

impl Transform {
    /// The part of the image that shows a part of the screen.
    pub fn to_image(self, rect: Rect) -> Option<Rect> {
        let shown = rect.intersection(self.source)?;
        let scaled = |length: u32, image: u32, screen: u32| {
            u32::try_from(u64::from(length) * u64::from(image) / u64::from(screen)).unwrap_or(0)
        };
        let across = |length| scaled(length, self.size.width, self.source.width);
        let down = |length| scaled(length, self.size.height, self.source.height);
        Some(Rect {
            x: across(shown.x.abs_diff(self.source.x)).cast_signed(),
            y: down(shown.y.abs_diff(self.source.y)).cast_signed(),
            width: across(shown.width).max(1),
            height: down(shown.height).max(1),
        })
    }

    /// The screen's pixel under the middle of an image's pixel.
    fn to_screen(self, point: Point) -> Result<Point> {
        self.size.check_holds(point, "image")?;
        let along = |position: i32, image: u32, start: i32, screen: u32| {
            let offset =
                (2 * i128::from(position) + 1) * i128::from(screen) / (2 * i128::from(image));
            i32::try_from(i128::from(start) + offset).unwrap_or(i32::MAX)
        };
        Ok(Point {
            x: along(point.x, self.size.width, self.source.x, self.source.width),
            y: along(point.y, self.size.height, self.source.y, self.source.height),
        })
    }
}

/// A target, with a point in the screen's pixels. An empty transform means that it is given in those.
pub fn resolve(target: &str, transform: &str) -> Result<Target> {
    match target.parse()? {
        Target::Point(point) if !transform.is_empty() => transform
            .parse::<Transform>()?
            .to_screen(point)
            .map(Target::Point),
        target => Ok(target),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pixel_of_an_image_maps_into_its_source() {
        let mut random = fastrand::Rng::with_seed(9);
        for _ in 0..2000 {
            let source = Rect {
                x: random.i32(0..500),
                y: random.i32(0..500),
                width: random.u32(1..4000),
                height: random.u32(1..4000),
            };
            let (width, height) = (random.i32(1..4000), random.i32(1..4000));
            let transform = format!("{source}@{width}x{height}");
            let point = Point {
                x: [0, width - 1, random.i32(0..width)][random.usize(..3)],
                y: random.i32(0..height),
            };
            assert!(
                matches!(resolve(&point.to_string(), &transform), Ok(Target::Point(point)) if source.contains(point))
            );
            assert!(resolve(&format!("{width},0"), &transform).is_err());
        }
        assert_eq!(
            resolve("10,20", "100,200,50x60@50x60"),
            Ok(Target::Point(Point { x: 110, y: 220 }))
        );
    }
}
