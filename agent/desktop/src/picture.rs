//! A picture that did not come from the screen, sized and encoded as a screenshot is.

use deskbox_proto::{
    Error, Result,
    v1::{Image, Size},
};

use crate::{
    Shot,
    backend::{Capture, Frame, Sprite},
    camera::Camera,
};

struct Picture {
    pixels: Vec<u32>,
    size: Size,
}

impl Capture for Picture {
    fn grab(&mut self) -> Result<Frame<'_>> {
        Ok(Frame {
            pixels: &self.pixels,
            size: self.size,
            changed: 0..self.size.height as usize,
        })
    }

    fn sprite(&self) -> Result<Sprite> {
        Err(Error::invalid("the capture of a page has no pointer"))
    }
}

impl Shot {
    /// Takes this shot of a PNG. It blocks.
    pub fn of_picture(&self, png: &[u8]) -> Result<Image> {
        let decoded = image::load_from_memory(png)
            .map_err(|error| Error::internal(format!("cannot read the page's picture: {error}")))?
            .into_rgb8();
        let size = Size {
            width: decoded.width(),
            height: decoded.height(),
        };
        let pixels = decoded
            .pixels()
            .map(|image::Rgb([red, green, blue])| u32::from_be_bytes([0, *red, *green, *blue]))
            .collect();
        drop(decoded);
        let image = Camera::new(Box::new(Picture { pixels, size })).shoot(self)?;
        // Points of it are no points of the screen.
        Ok(Image {
            transform: String::new(),
            ..image
        })
    }
}
