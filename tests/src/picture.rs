//! A decoded screenshot.

#[derive(PartialEq)]
pub struct Picture {
    pub width: usize,
    pub height: usize,
    pub rgb: Vec<u8>,
}

impl Picture {
    pub fn decode(file: &[u8]) -> Self {
        let mut reader = png::Decoder::new(std::io::Cursor::new(file))
            .read_info()
            .unwrap();
        let mut rgb = vec![0; reader.output_buffer_size().unwrap()];
        let info = reader.next_frame(&mut rgb).unwrap();
        assert_eq!(info.color_type, png::ColorType::Rgb);
        Self {
            width: info.width as usize,
            height: info.height as usize,
            rgb,
        }
    }

    /// A PNG file of noise, which does not compress.
    pub fn noise(width: u32, height: u32) -> Vec<u8> {
        let mut pixels = vec![0; (width * height * 3) as usize];
        fastrand::Rng::with_seed(12).fill(&mut pixels);
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::NoCompression);
        encoder
            .write_header()
            .unwrap()
            .write_image_data(&pixels)
            .unwrap();
        file
    }

    pub fn black(width: usize, height: usize) -> Self {
        Self {
            width,
            height,
            rgb: vec![0; width * height * 3],
        }
    }

    pub fn paste(&mut self, (x, y): (usize, usize), width: usize, rgb: &[u8]) {
        for (row, pixels) in rgb.chunks(width * 3).enumerate() {
            self.rgb[((y + row) * self.width + x) * 3..][..width * 3].copy_from_slice(pixels);
        }
    }

    pub fn copy(
        &mut self,
        (x, y): (usize, usize),
        to: (usize, usize),
        (width, height): (usize, usize),
    ) {
        let rows: Vec<_> = (y..y + height)
            .map(|y| &self.rgb[(y * self.width + x) * 3..][..width * 3])
            .collect();
        self.paste(to, width, &rows.concat());
    }

    /// As `0xRRGGBB`.
    pub fn pixel(&self, x: usize, y: usize) -> u32 {
        self.rgb[(y * self.width + x) * 3..][..3]
            .iter()
            .fold(0, |colour, channel| colour << 8 | u32::from(*channel))
    }

    /// Checks for the wallpaper, the panel, and the launchers on it.
    #[track_caller]
    pub fn assert_painted(&self) {
        assert_eq!(self.pixel(self.width / 2, 0), 0x2b_3a55, "the wallpaper");
        assert_eq!(
            self.pixel(self.width - 10, self.height - 10),
            0x16_1d2a,
            "the panel"
        );
        let colours: std::collections::HashSet<_> =
            (0..80).map(|x| self.pixel(x, self.height - 22)).collect();
        assert!(colours.len() > 8, "the launchers");
    }
}
