//! Screenshots. An unchanged screen is never encoded twice.

use bytes::Bytes;
use deskbox_proto::{Result, v1::Image};

use crate::{backend::Capture, encode::png::PngEncoder};

pub struct Camera {
    capture: Box<dyn Capture>,
    encoder: PngEncoder,
    latest: Bytes,
}

impl Camera {
    pub fn new(capture: Box<dyn Capture>) -> Self {
        Self {
            capture,
            encoder: PngEncoder::default(),
            latest: Bytes::new(),
        }
    }

    pub fn shoot(&mut self) -> Result<Image> {
        let frame = self.capture.grab()?;
        if !frame.changed.is_empty() {
            let (width, height) = (frame.size.width as usize, frame.size.height as usize);
            self.latest = self
                .encoder
                .encode(frame.pixels, width, height, frame.changed)
                .into();
        }
        Ok(Image {
            data: self.latest.clone(),
            mime_type: "image/png".to_owned(),
            size: Some(frame.size),
        })
    }
}
