//! A hash for each tile of the screen. Programs often redraw what has not changed, and this tells.

use std::ops::Range;

use deskbox_proto::v1::{Rect, Size};

const TILE: usize = 16;
const AREAS_KEPT: usize = 64;

#[derive(Clone, Default)]
pub struct Fingerprint {
    size: Size,
    tiles: Vec<u32>,
}

/// Adds to a list of areas that never grows long.
pub fn add_area(areas: &mut Vec<Rect>, area: Rect) {
    let is_full = areas.len() >= AREAS_KEPT;
    match areas
        .iter_mut()
        .rfind(|known| is_full || known.intersection(area).is_some())
    {
        Some(known) => *known = known.union(area),
        None => areas.push(area),
    }
}

impl Fingerprint {
    pub fn update(&mut self, pixels: &[u32], size: Size, mut rows: Range<usize>) {
        let (width, height) = (size.width as usize, size.height as usize);
        let columns = width.div_ceil(TILE);
        if self.size != size {
            *self = Self {
                size,
                tiles: vec![0; columns * height.div_ceil(TILE)],
            };
            rows = 0..height;
        }
        // Each column of pixels is hashed down the tile first, which the compiler does many at a time.
        let mut lanes = vec![0; width];
        let bands = pixels
            .chunks(width * TILE)
            .zip(self.tiles.chunks_mut(columns));
        for (band, tiles) in bands.take(rows.end.div_ceil(TILE)).skip(rows.start / TILE) {
            lanes.fill(0);
            for row in band.chunks(width) {
                lanes
                    .iter_mut()
                    .zip(row)
                    .for_each(|(lane, pixel)| *lane = mix(*lane, pixel & 0xff_ffff));
            }
            for (tile, lanes) in tiles.iter_mut().zip(lanes.chunks(TILE)) {
                *tile = lanes.iter().copied().fold(0, mix);
            }
        }
    }

    /// A rectangle around the tiles that differ from `earlier` and touch one of `areas`.
    pub fn difference(&self, earlier: &Self, areas: &[Rect]) -> Option<Rect> {
        if self.size != earlier.size {
            return Some(self.size.into());
        }
        let columns = (self.size.width as usize).div_ceil(TILE);
        let changed = self
            .tiles
            .iter()
            .zip(&earlier.tiles)
            .enumerate()
            .filter(|(_, (now, then))| now != then);
        let tiles = changed.filter_map(|(index, _)| {
            let [x, y, side] = [index % columns * TILE, index / columns * TILE, TILE]
                .map(|length| u16::try_from(length).unwrap_or(u16::MAX));
            let tile = Rect {
                x: x.into(),
                y: y.into(),
                width: side.into(),
                height: side.into(),
            };
            areas
                .iter()
                .filter_map(|area| area.intersection(tile))
                .reduce(Rect::union)
        });
        tiles.reduce(Rect::union)?.intersection(self.size.into())
    }
}

fn mix(hash: u32, value: u32) -> u32 {
    (hash ^ value).wrapping_mul(0x9e37_79b1).rotate_left(15)
}

#[cfg(test)]
mod tests {
    use deskbox_proto::v1::Point;

    use super::*;

    #[test]
    fn any_one_pixel_is_found() {
        let mut random = fastrand::Rng::with_seed(11);
        for _ in 0..300 {
            let (width, height) = (random.u8(1..100), random.u8(1..100));
            let size = Size {
                width: width.into(),
                height: height.into(),
            };
            let mut pixels = vec![random.u32(..); usize::from(width) * usize::from(height)];
            let mut before = Fingerprint::default();
            before.update(&pixels, size, 0..0);
            let (x, y) = (random.u8(..width), random.u8(..height));
            pixels[usize::from(y) * usize::from(width) + usize::from(x)] ^= 1 << random.u32(..24);
            let mut after = before.clone();
            after.update(&pixels, size, y.into()..usize::from(y) + 1);
            let found = after.difference(&before, &[size.into()]).unwrap();
            assert!(
                found.contains(Point {
                    x: x.into(),
                    y: y.into()
                }) && found.area() <= 256
            );
            assert_eq!(after.difference(&after, &[size.into()]), None);
        }
    }
}
