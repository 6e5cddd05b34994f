//! The PNG encoder for screenshots.
//!
//! A frame is cut into stripes of rows that never refer to one another, so they are compressed
//! in parallel and kept until their rows change. Each stripe passes through `scanlines`,
//! `matcher` and `deflate`, and becomes one IDAT chunk.

mod bits;
mod checksum;
mod compare;
mod deflate;
mod huffman;
mod matcher;
mod scanlines;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::Mutex;

use checksum::Adler32;
use matcher::Sequence;
use scanlines::Content;

/// Large enough to repay a stripe's Huffman tables and empty window, and small enough for its
/// scanlines to stay in the second-level cache.
const STRIPE_PIXELS: usize = 80 * 1024;

/// Each worker keeps its buffers, so this bounds idle memory on a host with many cores.
const MAX_WORKERS: usize = 4;

/// Announces deflate with a 32 KiB window.
const ZLIB_HEADER: [u8; 2] = [0x78, 0x01];

/// An empty block marked as the last, which lets every stripe be written alike.
const FINAL_BLOCK: [u8; 2] = [0x03, 0x00];

/// Encodes successive frames of one screen as 8-bit RGB PNG files.
#[derive(Default)]
pub struct PngEncoder {
    size: (usize, usize),
    stripes: Vec<Stripe>,
    workers: Vec<Worker>,
}

impl PngEncoder {
    /// Encodes `pixels`, which are `0xXXRRGGBB` in packed rows. `changed` holds the rows that may
    /// differ from the previous call's frame, and is ignored when the size is new.
    ///
    /// # Panics
    ///
    /// Panics if the frame is empty or `pixels` does not hold `width * height` pixels.
    pub fn encode(
        &mut self,
        pixels: &[u32],
        width: usize,
        height: usize,
        mut changed: Range<usize>,
    ) -> Vec<u8> {
        assert!(!pixels.is_empty(), "a PNG cannot be empty");
        assert_eq!(pixels.len(), width * height, "pixels must fill the frame");

        let stripe_rows = STRIPE_PIXELS.div_ceil(width);
        if self.size != (width, height) {
            self.size = (width, height);
            self.stripes = vec![Stripe::default(); height.div_ceil(stripe_rows)];
            changed = 0..height;
        }
        changed.end = changed.end.min(height);
        if !changed.is_empty() {
            let stale = changed.start / stripe_rows..changed.end.div_ceil(stripe_rows);
            let sources = pixels.chunks(stripe_rows * width).skip(stale.start);
            let jobs = self.stripes[stale].iter_mut().zip(sources);
            compress_stripes(&mut self.workers, jobs, width);
        }
        self.assemble()
            .expect("a frame of a valid size can be written to memory")
    }

    fn assemble(&self) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
        // A chunk adds 12 bytes, and the parts around the stripes take fewer than 128.
        let chunk_sizes = self.stripes.iter().map(|stripe| stripe.deflated.len() + 12);
        let mut file = Vec::with_capacity(chunk_sizes.sum::<usize>() + 128);

        let (width, height) = self.size;
        let mut encoder = png::Encoder::new(&mut file, width.try_into()?, height.try_into()?);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_chunk(png::chunk::IDAT, &ZLIB_HEADER)?;
        let mut checksum = Adler32::default();
        for stripe in &self.stripes {
            writer.write_chunk(png::chunk::IDAT, &stripe.deflated)?;
            checksum.append(stripe.checksum);
        }
        let trailer = [&FINAL_BLOCK[..], &checksum.to_bytes()].concat();
        writer.write_chunk(png::chunk::IDAT, &trailer)?;
        writer.finish()?;
        Ok(file)
    }
}

#[derive(Clone, Default)]
struct Stripe {
    deflated: Vec<u8>,
    checksum: Adler32,
}

/// The buffers that one thread reuses from stripe to stripe.
#[derive(Default)]
struct Worker {
    scanlines: Vec<u8>,
    sequences: Vec<Sequence>,
}

impl Worker {
    fn compress(&mut self, pixels: &[u32], width: usize, stripe: &mut Stripe) {
        let content = Content::of(pixels, width);
        let scanlines = scanlines::write(pixels, width, content, &mut self.scanlines);
        let stride = scanlines::stride(width);
        matcher::parse(scanlines, stride, content, &mut self.sequences);
        deflate::compress(scanlines, &self.sequences, &mut stripe.deflated);
        stripe.checksum = Adler32::of(scanlines);
    }
}

/// The calling thread takes stripes too, so work starts before the pool has woken and a small
/// change does not wake it at all.
fn compress_stripes<'a>(
    workers: &mut Vec<Worker>,
    jobs: impl ExactSizeIterator<Item = (&'a mut Stripe, &'a [u32])> + Send,
    width: usize,
) {
    let count = rayon::current_num_threads()
        .min(MAX_WORKERS)
        .min(jobs.len());
    workers.resize_with(count.max(workers.len()), Worker::default);

    let jobs = Mutex::new(jobs);
    let next_job = || jobs.lock().expect("taking a job cannot panic").next();
    let work = |worker: &mut Worker| {
        while let Some((stripe, pixels)) = next_job() {
            worker.compress(pixels, width, stripe);
        }
    };
    rayon::in_place_scope(|scope| {
        let (own, helpers) = workers[..count].split_at_mut(1);
        for helper in helpers {
            scope.spawn(|_| work(helper));
        }
        work(&mut own[0]);
    });
}
