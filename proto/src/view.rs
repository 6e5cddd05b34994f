//! The size at which a capture shows its source.

use crate::v1::{Capture, Rect, Size};

impl Size {
    #[must_use]
    pub fn scaled(self, scale: f64) -> Self {
        self.with_edges(|length| (length * scale).round())
    }

    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the cast saturates"
    )]
    fn with_edges(self, change: impl Fn(f64) -> f64) -> Self {
        let edge = |length: u32| change(length.into()).max(1.0) as u32;
        Self {
            width: edge(self.width),
            height: edge(self.height),
        }
    }
}

impl Rect {
    /// The part of an image of size `to` that shows the same as this part of one of size `from`.
    #[must_use]
    pub fn rescaled(self, from: Size, to: Size) -> Self {
        let along = |position: i32, from: u32, to: u32| {
            i32::try_from(
                (i64::from(position) * i64::from(to) + i64::from(from / 2)) / i64::from(from),
            )
            .unwrap_or(i32::MAX)
        };
        let [left, right] = [self.x, self.right()].map(|x| along(x, from.width, to.width));
        let [top, bottom] = [self.y, self.bottom()].map(|y| along(y, from.height, to.height));
        Self::between(left, top, right, bottom)
    }
}

impl Capture {
    /// What every vision model takes as it is. The tightest limit is Anthropic's: 1568 pixels long, and 1568 patches of 28x28.
    pub fn within_model_limits() -> Self {
        Self {
            max_size: 1568,
            max_pixels: 1_160_000,
            ..Self::default()
        }
    }

    /// The size of the image, unless `max_bytes` shrinks it further.
    pub fn size_of(&self, source: Size) -> Size {
        let limit = |most: u32| {
            if most == 0 {
                f64::INFINITY
            } else {
                most.into()
            }
        };
        let (width, height) = (f64::from(source.width), f64::from(source.height));
        let asked = if self.scale == 0.0 { 1.0 } else { self.scale };
        let scale = asked.min(limit(self.max_size) / width.max(height));
        let size = source.scaled(scale);
        match Rect::from(size).area() as f64 <= limit(self.max_pixels) {
            true => size,
            false => source.with_edges(|length| {
                (length * scale.min((limit(self.max_pixels) / (width * height)).sqrt())).floor()
            }),
        }
    }

    /// The `transform` of this capture of a whole screen.
    pub fn transform_of(&self, screen: Size) -> String {
        format!("{}@{}", Rect::from(screen), self.size_of(screen))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_source_fits_the_limits_of_models() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..20_000 {
            let source = Size {
                width: random.u32(1..=8192),
                height: random.u32(1..=8192),
            };
            let capture = Capture {
                scale: [1.0, 8.0][random.usize(..2)],
                ..Capture::within_model_limits()
            };
            let Size { width, height } = capture.size_of(source);
            assert!(
                width.max(height) <= 1568 && width * height <= capture.max_pixels,
                "{source}"
            );
            assert!(width.div_ceil(28) * height.div_ceil(28) <= 1568, "{source}");
        }
        for usual in ["1280x800", "1366x768", "1024x768"] {
            let screen = usual.parse().unwrap();
            assert_eq!(Capture::within_model_limits().size_of(screen), screen);
        }
    }
}
