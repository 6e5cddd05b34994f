//! The default background.

use deskbox_proto::v1::Size;

const TOP: [u32; 3] = [0x2b, 0x3a, 0x55];
const BOTTOM: [u32; 3] = [0x4a, 0x6a, 0x8a];
/// A narrow tile saves a screenful of memory, and this is wide enough to repeat quickly.
const TILE_WIDTH: u32 = 64;

/// A vertical gradient, whose flat rows add almost nothing to a screenshot's size.
pub fn gradient(height: u32) -> (Vec<u32>, Size) {
    let colour = |row: u32| {
        let blend =
            |channel: usize| (TOP[channel] * (height - row) + BOTTOM[channel] * row) / height;
        blend(0) << 16 | blend(1) << 8 | blend(2)
    };
    let pixels = (0..height)
        .flat_map(|row| [colour(row); TILE_WIDTH as usize])
        .collect();
    (
        pixels,
        Size {
            width: TILE_WIDTH,
            height,
        },
    )
}
