//! Draws references on a screenshot.

use deskbox_proto::v1::{Element, Point, Rect, Size};

use crate::target::Transform;

/// Each is dark enough for white text, and neighbours differ.
const COLOURS: [u32; 5] = [0xd0_1040, 0x10_50d0, 0x00_7840, 0x80_20b0, 0xb0_5000];
const WHITE: u32 = 0xff_ffff;
/// Five columns of seven dots for each digit and for `e`, with the lowest bit at the top.
const GLYPHS: [[u8; 5]; 11] = [
    [0x3e, 0x41, 0x41, 0x41, 0x3e],
    [0x00, 0x42, 0x7f, 0x40, 0x00],
    [0x62, 0x51, 0x49, 0x49, 0x46],
    [0x22, 0x41, 0x49, 0x49, 0x36],
    [0x18, 0x14, 0x12, 0x7f, 0x10],
    [0x2f, 0x49, 0x49, 0x49, 0x31],
    [0x3e, 0x49, 0x49, 0x49, 0x32],
    [0x01, 0x71, 0x09, 0x05, 0x03],
    [0x36, 0x49, 0x49, 0x49, 0x36],
    [0x26, 0x49, 0x49, 0x49, 0x3e],
    [0x38, 0x54, 0x54, 0x54, 0x58],
];
const DOT: u32 = 2;
const LABEL_HEIGHT: u32 = 7 * DOT + 2;

struct Canvas<'a> {
    pixels: &'a mut [u32],
    size: Size,
}

impl Canvas<'_> {
    fn fill(&mut self, rect: Rect, colour: u32) {
        let Some(rect) = rect.intersection(self.size.into()) else {
            return;
        };
        for y in rect.y..rect.bottom() {
            let start = y.unsigned_abs() as usize * self.size.width as usize
                + rect.x.unsigned_abs() as usize;
            self.pixels[start..][..rect.width as usize].fill(colour);
        }
    }

    fn write(&mut self, text: &str, at: Point) {
        for (place, character) in (0..).zip(text.chars()) {
            let glyph = GLYPHS[character.to_digit(10).unwrap_or(10) as usize];
            for (column, row) in (0..5).flat_map(|column| (0..7).map(move |row| (column, row))) {
                if glyph[column as usize] >> row & 1 == 1 {
                    let (x, y) = (
                        at.x.saturating_add_unsigned((place * 6 + column) * DOT + 1),
                        at.y.saturating_add_unsigned(row * DOT + 1),
                    );
                    self.fill(
                        Rect {
                            x,
                            y,
                            width: DOT,
                            height: DOT,
                        },
                        WHITE,
                    );
                }
            }
        }
    }
}

/// The four bars of a frame just inside `rect`.
pub fn edges(rect: Rect, thickness: u32) -> [Rect; 4] {
    let (flat, upright) = (
        Rect {
            height: thickness,
            ..rect
        },
        Rect {
            width: thickness,
            ..rect
        },
    );
    let (bottom, right) = (
        rect.bottom().saturating_sub_unsigned(thickness),
        rect.right().saturating_sub_unsigned(thickness),
    );
    [
        flat,
        Rect { y: bottom, ..flat },
        upright,
        Rect {
            x: right,
            ..upright
        },
    ]
}

pub fn draw(pixels: &mut [u32], transform: Transform, marks: &[Element]) {
    let mut canvas = Canvas {
        pixels,
        size: transform.size,
    };
    let placed = || {
        marks
            .iter()
            .zip(COLOURS.iter().cycle())
            .filter_map(|(mark, colour)| Some((mark, transform.to_image(mark.rect?)?, *colour)))
    };
    for (_, rect, colour) in placed() {
        edges(rect, 1)
            .into_iter()
            .for_each(|edge| canvas.fill(edge, colour));
    }
    let mut taken: Vec<Rect> = Vec::new();
    for (mark, rect, colour) in placed() {
        let text = mark.r#ref.trim_start_matches('@');
        let width = u32::try_from(text.len()).unwrap_or(0) * 6 * DOT;
        let above = Rect {
            y: rect.y.saturating_sub_unsigned(LABEL_HEIGHT),
            width,
            height: LABEL_HEIGHT,
            ..rect
        };
        let inside = Rect { y: rect.y, ..above };
        // A label goes where it hides the fewest controls and labels.
        let spots = [
            above,
            Rect {
                x: rect.right(),
                ..inside
            },
            Rect {
                x: rect.x.saturating_sub_unsigned(width),
                ..inside
            },
            Rect {
                y: rect.bottom(),
                ..above
            },
            inside,
        ];
        let overlap =
            |spot: Rect, other: Rect| spot.intersection(other).map_or(0, |shared| shared.area());
        let cost = |spot: &Rect| {
            let others = placed()
                .filter(|(_, other, _)| !other.covers(rect) || *other == rect)
                .map(|(_, other, _)| overlap(*spot, other));
            others.sum::<u64>()
                + 4 * (taken
                    .iter()
                    .map(|label| overlap(*spot, *label))
                    .sum::<u64>()
                    + spot.area()
                    - overlap(*spot, transform.size.into()))
        };
        let spot = spots.into_iter().min_by_key(cost).unwrap_or(inside);
        canvas.fill(spot, colour);
        canvas.write(text, spot.origin());
        taken.push(spot);
    }
}
