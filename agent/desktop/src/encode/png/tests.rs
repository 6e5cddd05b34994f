use std::io::Cursor;

use fastrand::Rng;

use super::{PngEncoder, STRIPE_PIXELS, compare, deflate, huffman};

#[derive(Clone, Copy, Debug)]
enum Scene {
    Flat,
    Columns,
    Text,
    Photo,
    Noise,
}

const SCENES: [Scene; 5] = [
    Scene::Flat,
    Scene::Columns,
    Scene::Text,
    Scene::Photo,
    Scene::Noise,
];

/// Paints a scene, with garbage in the unused byte of every pixel.
fn paint(scene: Scene, width: usize, height: usize, random: &mut Rng) -> Vec<u32> {
    let background = random.u32(..) & 0x007f_7f7f;
    let inks = [background, background, random.u32(..), random.u32(..)];
    let glyphs: Vec<u32> = (0..16 * 64).map(|_| inks[random.usize(..4)]).collect();
    let columns: Vec<u32> = (0..width).map(|_| random.u32(..)).collect();
    let pixel = |index: usize| {
        let (x, y) = (index % width, index / width);
        let colour = match scene {
            Scene::Flat => background,
            Scene::Columns => columns[x],
            Scene::Text => {
                let glyph = columns[(x / 8 + y / 8 * 37) % width] as usize % 24;
                let ink = glyphs.get(glyph * 64 + y % 8 * 8 + x % 8);
                ink.copied().unwrap_or(background)
            }
            Scene::Photo if x % 500 >= 400 => background,
            Scene::Photo if random.u8(..) < 16 => random.u32(..),
            Scene::Photo => background + (random.u32(..) & 0x0007_0707),
            Scene::Noise => random.u32(..),
        };
        colour & 0x00ff_ffff | random.u32(..) << 24
    };
    (0..width * height).map(pixel).collect()
}

#[track_caller]
fn assert_decodes_to(file: &[u8], pixels: &[u32], width: usize) {
    let mut options = png::DecodeOptions::default();
    options.set_ignore_adler32(false);
    let decoder = png::Decoder::new_with_options(Cursor::new(file), options);
    let mut reader = decoder.read_info().unwrap();
    let mut decoded = vec![0; reader.output_buffer_size().unwrap()];
    let frame = reader.next_frame(&mut decoded).unwrap();
    reader.finish().unwrap();

    assert_eq!(frame.width as usize, width);
    assert_eq!(decoded.len(), pixels.len() * 3);
    for (index, (rgb, pixel)) in decoded.chunks(3).zip(pixels).enumerate() {
        assert_eq!(rgb, &pixel.to_be_bytes()[1..], "pixel {index}");
    }
}

#[test]
fn every_scene_round_trips_at_odd_sizes() {
    let mut random = Rng::with_seed(1);
    let mut sizes = vec![(1, 1), (1, 8192), (8192, 1), (2, 2), (86, 3), (1279, 66)];
    sizes.extend((0..40).map(|_| (random.usize(1..200), random.usize(1..20))));
    // These rows end just inside and just outside the window.
    sizes.extend([(10_922, 3), (10_923, 3)]);

    let mut encoder = PngEncoder::default();
    for scene in SCENES {
        for &(width, height) in &sizes {
            let pixels = paint(scene, width, height, &mut random);
            let file = encoder.encode(&pixels, width, height, 0..height);
            assert_decodes_to(&file, &pixels, width);
        }
    }
}

#[test]
fn partial_changes_give_the_same_file_as_a_fresh_encoder() {
    let mut random = Rng::with_seed(2);
    let width = 8192;
    let rows = STRIPE_PIXELS / width;
    let height = 3 * rows + 1;
    let mut pixels = paint(Scene::Flat, width, height, &mut random);
    let mut encoder = PngEncoder::default();

    let mut changes = vec![0..0, rows - 1..rows, rows..rows + 1, height - 1..height];
    changes.extend((0..8).map(|_| {
        let start = random.usize(..height);
        start..random.usize(start..=height)
    }));
    for (changed, scene) in changes.into_iter().zip(SCENES.into_iter().cycle()) {
        let patch = paint(scene, width, changed.len(), &mut random);
        pixels[changed.start * width..changed.end * width].copy_from_slice(&patch);
        let file = encoder.encode(&pixels, width, height, changed);
        assert!(file == PngEncoder::default().encode(&pixels, width, height, 0..0));
        assert_decodes_to(&file, &pixels, width);
    }
}

#[test]
fn only_a_new_size_or_a_changed_row_is_read() {
    let (black, white) = ([0; 6], [u32::MAX; 6]);
    let mut encoder = PngEncoder::default();
    assert_decodes_to(&encoder.encode(&black, 2, 3, 0..0), &black, 2);
    assert_decodes_to(&encoder.encode(&white, 2, 3, 1..1), &black, 2);
    assert_decodes_to(&encoder.encode(&white, 2, 3, 3..9), &black, 2);
    assert_decodes_to(&encoder.encode(&white, 3, 2, 0..0), &white, 3);
    assert_decodes_to(&encoder.encode(&black, 3, 2, 0..usize::MAX), &black, 3);
}

#[test]
fn every_scene_stays_within_its_size() {
    let mut random = Rng::with_seed(3);
    let (width, height) = (1280, 64);
    for (scene, percent) in SCENES.into_iter().zip([1, 4, 10, 60, 101]) {
        let pixels = paint(scene, width, height, &mut random);
        let file = PngEncoder::default().encode(&pixels, width, height, 0..height);
        let actual = file.len() * 100 / (pixels.len() * 3);
        assert!(actual < percent, "{scene:?} takes {actual}%");
    }
}

#[test]
fn skewed_bytes_round_trip() {
    // Each value is half as common as the last, so the optimal code would be too deep.
    let mut bytes: Vec<u8> = (0..17).flat_map(|bit| vec![bit; 1 << bit]).collect();
    Rng::with_seed(4).shuffle(&mut bytes);
    let pixels: Vec<u32> = (bytes.as_chunks().0.iter())
        .map(|&[red, green, blue]| u32::from_be_bytes([0, red, green, blue]))
        .collect();

    // The filter would flatten the histogram, so the stripe is replaced with an unfiltered one.
    let scanline = [&[0], &bytes[..pixels.len() * 3]].concat();
    let mut deflated = Vec::new();
    deflate::compress(&scanline, &[], &mut deflated);
    let encoder = PngEncoder {
        size: (pixels.len(), 1),
        stripes: vec![super::Stripe {
            deflated,
            checksum: super::Adler32::of(&scanline),
        }],
        workers: Vec::new(),
    };
    assert_decodes_to(&encoder.assemble().unwrap(), &pixels, pixels.len());
}

#[test]
fn codes_are_complete_and_within_the_limit() {
    fn check<const N: usize>(limit: usize, random: &mut Rng) {
        let density = random.u8(..);
        let counts: [usize; N] = std::array::from_fn(|_| {
            usize::from(random.u8(..) < density) << random.u32(..20).min(random.u32(..20))
        });
        let mut space_used = 0;
        for (code, count) in huffman::codes(&counts, limit).into_iter().zip(counts) {
            assert!(code.count <= limit && (code.count > 0 || count == 0));
            space_used += usize::from(code.count > 0) << (limit - code.count);
        }
        assert_eq!(space_used, 1 << limit);
    }
    let mut random = Rng::with_seed(5);
    for _ in 0..300 {
        check::<19>(7, &mut random);
        check::<286>(15, &mut random);
    }
}

#[test]
fn both_comparisons_find_the_first_difference() {
    let mut random = Rng::with_seed(6);
    for expected in 0..=compare::BLOCK {
        let left: compare::Block = std::array::from_fn(|_| random.u8(..));
        let mut right = left;
        for byte in right.iter_mut().skip(expected).step_by(19) {
            *byte ^= 1 << random.u8(..8);
        }
        assert_eq!(compare::common_prefix(&left, &right), expected);
        assert_eq!(compare::portable_common_prefix(&left, &right), expected);
    }
}
