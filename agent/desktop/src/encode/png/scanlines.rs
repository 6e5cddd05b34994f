//! Turns pixels into PNG scanlines: a filter byte, then the row's filtered RGB bytes.

use multiversion::multiversion;

const FILTER_NONE: u8 = 0;
const FILTER_SUB: u8 = 1;
const FILTER_PAETH: u8 = 4;

/// The bytes in one pixel.
pub const PIXEL: usize = 3;

/// What a stripe mostly shows. A filter shrinks gentle shading, but hides the repeats of glyphs.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    /// Text, lines and flat colour, which are left unfiltered.
    Drawn,
    Photographic,
}

impl Content {
    /// Judges by whether a sample of pixels differs from its neighbours gently or sharply.
    pub fn of(pixels: &[u32], width: usize) -> Self {
        const SHARP_STEP: u8 = 24;

        let (mut gentle, mut sharp) = (0, 0);
        let rows = pixels.chunks_exact(width);
        for (above, row) in rows.clone().zip(rows.skip(1)).step_by(13) {
            for x in (1..width).step_by(13) {
                let left = largest_step(row[x], row[x - 1]);
                let up = largest_step(row[x], above[x]);
                gentle += usize::from((left.min(up) > 0) & (left.max(up) < SHARP_STEP));
                sharp += usize::from(left >= SHARP_STEP);
            }
        }
        // The margin keeps a few shadows from deciding for a stripe that is nearly blank.
        if gentle > sharp / 2 + 4 {
            Self::Photographic
        } else {
            Self::Drawn
        }
    }
}

/// Returns the greatest difference in any one channel.
fn largest_step(from: u32, to: u32) -> u8 {
    let step = |channel: usize| from.to_le_bytes()[channel].abs_diff(to.to_le_bytes()[channel]);
    step(0).max(step(1)).max(step(2))
}

/// The bytes in one scanline.
pub fn stride(width: usize) -> usize {
    1 + PIXEL * width
}

/// Writes the scanlines of a stripe to the start of `buffer`, and returns them.
pub fn write<'a>(
    pixels: &[u32],
    width: usize,
    content: Content,
    buffer: &'a mut Vec<u8>,
) -> &'a [u8] {
    let stride = stride(width);
    let size = pixels.len() / width * stride;
    if buffer.len() < size {
        *buffer = vec![0; size];
    }
    let lines = buffer.chunks_exact_mut(stride);
    let rows = pixels.chunks_exact(width).zip(lines);

    if content == Content::Photographic {
        // Both rows begin with the black pixel that PNG imagines left of the image.
        let mut current = vec![0; PIXEL * (1 + width)];
        let mut above = current.clone();
        for (index, (row, line)) in rows.enumerate() {
            // With black above, Paeth equals Sub, which needs nothing from the previous stripe.
            line[0] = if index == 0 { FILTER_SUB } else { FILTER_PAETH };
            pack_rgb(row, &mut current[PIXEL..]);
            filter_paeth(&current, &above, &mut line[1..]);
            std::mem::swap(&mut current, &mut above);
        }
    } else {
        for (row, line) in rows {
            line[0] = FILTER_NONE;
            pack_rgb(row, &mut line[1..]);
        }
    }
    &buffer[..size]
}

#[multiversion(targets("x86_64+avx2"))]
fn pack_rgb(pixels: &[u32], bytes: &mut [u8]) {
    for (pixel, rgb) in pixels.iter().zip(bytes.as_chunks_mut().0) {
        let [blue, green, red, _] = pixel.to_le_bytes();
        *rgb = [red, green, blue];
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn filter_paeth(current: &[u8], above: &[u8], filtered: &mut [u8]) {
    let current = current.iter().zip(&current[PIXEL..]);
    let above = above.iter().zip(&above[PIXEL..]);
    for (output, ((&left, &byte), (&corner, &up))) in filtered.iter_mut().zip(current.zip(above)) {
        *output = byte.wrapping_sub(predict_paeth(left, up, corner));
    }
}

/// Returns the neighbour nearest to `left + up - corner`, without widening, so that a vector
/// holds as many lanes as it can.
#[inline(always)]
fn predict_paeth(left: u8, up: u8, corner: u8) -> u8 {
    let left_error = up.abs_diff(corner);
    let up_error = left.abs_diff(corner);
    let corner_error = if (left < corner) == (up < corner) {
        u8::MAX
    } else {
        left_error.abs_diff(up_error)
    };
    let nearer = if left_error <= up_error { left } else { up };
    if left_error.min(up_error) <= corner_error {
        nearer
    } else {
        corner
    }
}
