//! Finds the repeats in a stripe's scanlines (LZ77).
//!
//! The search is greedy and moves a pixel at a time. It tries only the places where screens
//! repeat: the pixel to the left, the row above, and the last sight of the same glyph.

use multiversion::multiversion;

use super::compare::{BLOCK, Block, common_prefix};
use super::scanlines::{Content, PIXEL};

/// The longest match that deflate can express.
pub const MAX_LENGTH: usize = 258;

/// The farthest that deflate can refer back.
const WINDOW: usize = 32 * 1024;

const HASH_BITS: usize = 12;

/// Some literal bytes, followed by a copy of `length` bytes from `distance` bytes back.
pub struct Sequence {
    literals: u32,
    pub length: u16,
    pub distance: u16,
}

impl Sequence {
    /// Moves `bytes` past this sequence, and returns its literals.
    #[inline(always)]
    pub fn take_literals<'a>(&self, bytes: &mut &'a [u8]) -> &'a [u8] {
        let (literals, rest) = bytes.split_at(self.literals as usize);
        *bytes = &rest[self.length.into()..];
        literals
    }
}

/// Replaces `sequences` with those of `bytes`. Whatever follows the last of them is literal.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn parse(bytes: &[u8], stride: usize, content: Content, sequences: &mut Vec<Sequence>) {
    // Filtered bytes are cheap as literals, and their short matches are mere chance. The search
    // lengthens its step by a pixel for every `1 << patience` bytes without a match.
    let (min_length, patience) = match content {
        Content::Drawn => (2 * PIXEL, 5),
        Content::Photographic => (4 * PIXEL, 2),
    };
    let mut by_short_prefix = History::new();
    let mut by_long_prefix = History::new();
    sequences.clear();

    let mut literals_start = 0;
    let mut position = 1 + PIXEL;
    while let Some(here) = bytes.get(position..).and_then(<[u8]>::first_chunk) {
        let (short_prefix, long_prefix) = prefixes(here);
        let above = if stride <= position.min(WINDOW) {
            stride
        } else {
            PIXEL
        };
        // Ranking by one integer picks the longest and then the nearest without a branch, which
        // would be mispredicted at every glyph.
        let rank = |distance: usize| {
            common_prefix(here, block_at(bytes, position - distance)) << 16 | (0xffff - distance)
        };
        let best = rank(PIXEL)
            .max(rank(above))
            .max(rank(by_short_prefix.visit(short_prefix, position)))
            .max(rank(by_long_prefix.visit(long_prefix, position)));
        let (mut length, mut distance) = (best >> 16, 0xffff - (best & 0xffff));

        if length < min_length {
            position += PIXEL * (1 + ((position - literals_start) >> patience).min(32));
            continue;
        }
        if length == BLOCK {
            length = match_length(bytes, position, distance);
            if length < MAX_LENGTH && rank(above) >> 16 == BLOCK {
                // The row above must be longer by enough to pay for its greater distance.
                let length_above = match_length(bytes, position, above);
                if length_above > length + 2 * PIXEL {
                    (length, distance) = (length_above, above);
                }
            }
        }
        loop {
            #[expect(
                clippy::cast_possible_truncation,
                reason = "bounded by stripe and window"
            )]
            sequences.push(Sequence {
                literals: (position - literals_start) as u32,
                length: length as u16,
                distance: distance as u16,
            });
            position += length;
            literals_start = position;
            // No search can improve on a run of one colour that goes on for another whole match.
            if length < MAX_LENGTH
                || distance != PIXEL
                || match_length(bytes, position, PIXEL) < MAX_LENGTH
            {
                break;
            }
        }
    }
}

/// Returns keys for the first two pixels, which find a glyph, and for the first sixteen bytes,
/// which tell apart the glyphs of a font that has few colours.
#[inline(always)]
fn prefixes(block: &Block) -> (u64, u64) {
    let words = block.as_chunks().0;
    let (first, second) = (u64::from_le_bytes(words[0]), u64::from_le_bytes(words[1]));
    (first << 16, scramble(first) ^ second.rotate_left(23))
}

#[inline(always)]
fn scramble(key: u64) -> u64 {
    key.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// The low bits of the position at which each hash was last seen.
struct History([u16; 1 << HASH_BITS]);

impl History {
    fn new() -> Self {
        Self([0; _])
    }

    /// Records `key` at `position`, which is not zero, and returns the distance to its last visit.
    /// A stale or colliding entry gives a wrong distance, but one within the stripe and the window.
    #[inline(always)]
    #[expect(clippy::cast_possible_truncation, reason = "only low bits are needed")]
    fn visit(&mut self, key: u64, position: usize) -> usize {
        let slot = &mut self.0[(scramble(key) >> (64 - HASH_BITS)) as usize];
        let previous = std::mem::replace(slot, position as u16);
        (position - usize::from(previous) - 1) % WINDOW + 1
    }
}

#[inline(always)]
fn block_at(bytes: &[u8], position: usize) -> &Block {
    let block = &bytes[position..position + BLOCK];
    block.try_into().expect("the slice is one block long")
}

#[inline(always)]
fn match_length(bytes: &[u8], position: usize, distance: usize) -> usize {
    let here = bytes[position..].as_chunks().0;
    let there = bytes[position - distance..].as_chunks().0;
    let mut length = 0;
    for (here, there) in here.iter().zip(there).take(MAX_LENGTH.div_ceil(BLOCK)) {
        let common = common_prefix(here, there);
        if common < BLOCK {
            return (length + common).min(MAX_LENGTH);
        }
        length += BLOCK;
    }
    length.min(MAX_LENGTH)
}
