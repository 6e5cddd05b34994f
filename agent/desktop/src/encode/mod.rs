//! Scaling and encoding pixels, which are `0xXXRRGGBB` in packed rows.

pub mod png;

use deskbox_proto::{Error, Result, v1::Size};
use fast_image_resize::{
    FilterType, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::U8x4,
};
use jpeg_encoder::{ColorType, Encoder};

#[derive(Clone, Copy, PartialEq)]
pub enum Fit {
    Stretch,
    /// Keeps the proportions, and crops around the middle.
    Cover,
}

fn failed(error: impl std::fmt::Display) -> Error {
    Error::internal(format!("cannot make the image: {error}"))
}

pub fn resized(pixels: &[u32], from: Size, to: Size, fit: Fit) -> Result<Vec<u32>> {
    let mut output = vec![0u32; to.width as usize * to.height as usize];
    let source =
        TypedImageRef::<U8x4>::from_buffer(from.width, from.height, bytemuck::cast_slice(pixels))
            .map_err(failed)?;
    let mut target =
        TypedImage::<U8x4>::from_buffer(to.width, to.height, bytemuck::cast_slice_mut(&mut output))
            .map_err(failed)?;
    // Hamming keeps small text sharp at the cost of a bilinear filter, but only when it shrinks.
    let filter = if to.width < from.width {
        FilterType::Hamming
    } else {
        FilterType::CatmullRom
    };
    let options = ResizeOptions::new()
        .resize_alg(ResizeAlg::Convolution(filter))
        .use_alpha(false);
    let options = if fit == Fit::Cover {
        options.fit_into_destination(None)
    } else {
        options
    };
    Resizer::new()
        .resize_typed(&source, &mut target, &options)
        .map_err(failed)?;
    Ok(output)
}

/// A PNG of pixels that are premultiplied `0xAARRGGBB`.
pub fn translucent_png(pixels: &[u32], size: Size) -> Result<Vec<u8>> {
    let straight = |pixel: &u32| {
        let [alpha, red, green, blue] = pixel.to_be_bytes();
        let undo = |channel: u8| {
            u8::try_from(u32::from(channel) * 255 / u32::from(alpha).max(1)).unwrap_or(u8::MAX)
        };
        [undo(red), undo(green), undo(blue), alpha]
    };
    let (bytes, mut file): (Vec<_>, _) = (pixels.iter().flat_map(straight).collect(), Vec::new());
    let mut encoder = ::png::Encoder::new(&mut file, size.width, size.height);
    encoder.set_color(::png::ColorType::Rgba);
    encoder
        .write_header()
        .and_then(|mut writer| writer.write_image_data(&bytes))
        .map_err(failed)?;
    Ok(file)
}

pub fn jpeg(pixels: &[u32], size: Size, quality: u8) -> Result<Vec<u8>> {
    let (width, height) = (
        size.width.try_into().map_err(failed)?,
        size.height.try_into().map_err(failed)?,
    );
    let mut file = Vec::new();
    Encoder::new(&mut file, quality)
        .encode(bytemuck::cast_slice(pixels), width, height, ColorType::Bgra)
        .map_err(failed)?;
    Ok(file)
}
