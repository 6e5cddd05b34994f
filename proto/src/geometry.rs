//! The written forms of points, sizes and rectangles, and their arithmetic.

use std::{fmt, str::FromStr};

use crate::{
    Error, Result,
    v1::{Point, Rect, Size},
};

fn pair<T: FromStr>(text: &str, separators: &[char]) -> Option<(T, T)> {
    let (first, second) = text.split_once(separators)?;
    Some((first.trim().parse().ok()?, second.trim().parse().ok()?))
}

impl FromStr for Point {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bare = text
            .trim()
            .trim_start_matches(['(', '['])
            .trim_end_matches([')', ']']);
        let (x, y) = pair(bare, &[',']).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a point"))
                .with_hint("write X,Y in whole pixels, such as 640,400")
        })?;
        Ok(Self { x, y })
    }
}

impl FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (width, height) = pair(text, &['x', 'X', '×']).ok_or_else(|| {
            Error::invalid(format!("{text:?} is not a size"))
                .with_hint("write WIDTHxHEIGHT, such as 1280x800")
        })?;
        Ok(Self { width, height })
    }
}

impl FromStr for Rect {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.rsplit_once(',')
            .and_then(|(origin, size)| Some(Self::new(origin.parse().ok()?, size.parse().ok()?)))
            .ok_or_else(|| {
                Error::invalid(format!("{text:?} is not a rectangle"))
                    .with_hint("write X,Y,WIDTHxHEIGHT, such as 0,0,640x400")
            })
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{},{}", self.x, self.y)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}x{}", self.width, self.height)
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{},{}", self.origin(), self.size())
    }
}

impl From<Size> for Rect {
    fn from(size: Size) -> Self {
        Self::new(Point::default(), size)
    }
}

impl Size {
    /// `what` names the thing that has this size.
    pub fn check_holds(self, point: Point, what: &str) -> Result<()> {
        if Rect::from(self).contains(point) {
            return Ok(());
        }
        let hint = format!(
            "x runs from 0 to {}, and y from 0 to {}",
            self.width - 1,
            self.height - 1
        );
        Err(Error::invalid(format!("{point} is outside the {self} {what}")).with_hint(hint))
    }
}

impl Rect {
    pub fn new(Point { x, y }: Point, Size { width, height }: Size) -> Self {
        Self {
            x,
            y,
            width,
            height,
        }
    }

    pub fn origin(&self) -> Point {
        Point {
            x: self.x,
            y: self.y,
        }
    }

    pub fn size(&self) -> Size {
        Size {
            width: self.width,
            height: self.height,
        }
    }

    /// The first column past the rectangle.
    pub fn right(&self) -> i32 {
        self.x.saturating_add_unsigned(self.width)
    }

    /// The first row past the rectangle.
    pub fn bottom(&self) -> i32 {
        self.y.saturating_add_unsigned(self.height)
    }

    pub fn middle(&self) -> Point {
        Point {
            x: self.x.saturating_add_unsigned(self.width / 2),
            y: self.y.saturating_add_unsigned(self.height / 2),
        }
    }

    pub fn area(&self) -> u64 {
        u64::from(self.width) * u64::from(self.height)
    }

    pub fn between(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self {
            x: left,
            y: top,
            width: right.abs_diff(left),
            height: bottom.abs_diff(top),
        }
    }

    /// The smallest rectangle around both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self::between(
            self.x.min(other.x),
            self.y.min(other.y),
            self.right().max(other.right()),
            self.bottom().max(other.bottom()),
        )
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        let (left, top) = (self.x.max(other.x), self.y.max(other.y));
        let (right, bottom) = (
            self.right().min(other.right()),
            self.bottom().min(other.bottom()),
        );
        (left < right && top < bottom).then(|| Self::between(left, top, right, bottom))
    }

    /// Larger by `margin` on every side.
    #[must_use]
    pub fn grown(self, margin: i32) -> Self {
        Self::between(
            self.x - margin,
            self.y - margin,
            self.right() + margin,
            self.bottom() + margin,
        )
    }

    pub fn covers(self, other: Self) -> bool {
        self.intersection(other) == Some(other)
    }

    pub fn contains(&self, point: Point) -> bool {
        (self.x..self.right()).contains(&point.x) && (self.y..self.bottom()).contains(&point.y)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_forms_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..1000 {
            let rect = Rect {
                x: random.i32(..),
                y: random.i32(..),
                width: random.u32(..),
                height: random.u32(..),
            };
            assert_eq!(rect.to_string().parse(), Ok(rect));
        }
    }

    #[test]
    fn forms_that_people_type_are_read() {
        for text in ["640,400", " 640, 400 ", "(640, 400)", "[640,400]"] {
            assert_eq!(text.parse(), Ok(Point { x: 640, y: 400 }));
        }
        for text in ["1280x800", "1280X800", "1280 × 800"] {
            assert_eq!(
                text.parse(),
                Ok(Size {
                    width: 1280,
                    height: 800
                })
            );
        }
        for text in ["", "640", "640,", "1.5,2", "1,2,3", "Save"] {
            assert!(text.parse::<Point>().is_err(), "{text}");
        }
    }
}
