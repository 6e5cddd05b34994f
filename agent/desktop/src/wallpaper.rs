//! Backgrounds.

use std::io::Cursor;

use deskbox_proto::{Error, Result, v1::Size};
use image::{DynamicImage, ImageDecoder, ImageReader};

use crate::encode;

const TOP: [u32; 3] = [0x2b, 0x3a, 0x55];
const BOTTOM: [u32; 3] = [0x4a, 0x6a, 0x8a];
/// A narrow tile saves a screenful of memory, and this is wide enough to repeat quickly.
const TILE_WIDTH: u32 = 64;
const MAX_PIXELS: u64 = 64_000_000;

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

fn refuse(error: image::ImageError) -> Error {
    Error::invalid(format!(
        "the wallpaper is not a usable PNG or JPEG: {error}"
    ))
}

/// Reads no more than the file's header.
pub fn open(file: &[u8]) -> Result<impl ImageDecoder> {
    let decoder = ImageReader::new(Cursor::new(file))
        .with_guessed_format()?
        .into_decoder()
        .map_err(refuse)?;
    match decoder.dimensions() {
        (width, height) if u64::from(width) * u64::from(height) > MAX_PIXELS => {
            Err(Error::invalid(format!(
                "the wallpaper is {width}x{height}, and the limit is 64 megapixels"
            )))
        }
        _ => Ok(decoder),
    }
}

/// A PNG or JPEG file, scaled and cropped to cover the screen.
pub fn cover(file: &[u8], screen: Size) -> Result<(Vec<u32>, Size)> {
    let mut decoder = open(file)?;
    let orientation = decoder.orientation().map_err(refuse)?;
    let mut picture = DynamicImage::from_decoder(decoder).map_err(refuse)?;
    picture.apply_orientation(orientation);
    let size = Size {
        width: picture.width(),
        height: picture.height(),
    };
    let pixels: Vec<u32> = picture
        .into_rgb8()
        .pixels()
        .map(|pixel| u32::from_be_bytes([0, pixel[0], pixel[1], pixel[2]]))
        .collect();
    Ok((
        encode::resized(&pixels, size, screen, encode::Fit::Cover)?,
        screen,
    ))
}
