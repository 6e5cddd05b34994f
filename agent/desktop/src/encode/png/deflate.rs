//! Writes parsed bytes as a deflate block with its own Huffman codes (RFC 1951).

use multiversion::multiversion;

use super::bits::{BitWriter, Bits};
use super::huffman;
use super::matcher::{MAX_LENGTH, Sequence};

const END_OF_BLOCK: usize = 256;
const LITERAL_SYMBOLS: usize = 286;
const DISTANCE_SYMBOLS: usize = 30;

const MAX_CODE_BITS: usize = 15;

/// The order in which a header gives the code lengths of its own symbols.
const HEADER_ORDER: [usize; 19] = [
    16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15,
];

/// Bounds the header, at seven bits a symbol, together with the closing empty block.
const MAX_FRAMING_BYTES: usize = LITERAL_SYMBOLS + DISTANCE_SYMBOLS;

/// Replaces `output` with non-final blocks that end on a byte boundary, so that outputs can be
/// concatenated.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn compress(bytes: &[u8], sequences: &[Sequence], output: &mut Vec<u8>) {
    let (literal_counts, distance_counts) = count_symbols(bytes, sequences);
    let literals = huffman::codes(&literal_counts, MAX_CODE_BITS);
    let distances = huffman::codes(&distance_counts, MAX_CODE_BITS);
    let lengths = LENGTH_SYMBOLS.map(|(symbol, extra)| literals[symbol].then(extra));

    // A length and a distance have at most 18 extra bits between them.
    let body_bits = total_bits(&literal_counts, &literals)
        + total_bits(&distance_counts, &distances)
        + 18 * sequences.len();
    let bound = body_bits / 8 + MAX_FRAMING_BYTES + BitWriter::SLACK;
    // Reuse keeps the heap from fragmenting, but a photograph's buffer should not outlive it.
    if !(bound..2 * bound).contains(&output.capacity()) {
        *output = Vec::with_capacity(bound + bound / 8);
    }
    output.resize(bound, 0);
    let mut writer = BitWriter::new(output);
    write_header(&mut writer, &literals, &distances);

    let mut rest = bytes;
    for sequence in sequences {
        write_literals(&mut writer, sequence.take_literals(&mut rest), &literals);
        let (symbol, extra) = distance_symbol(sequence.distance.into());
        let length = lengths[usize::from(sequence.length)];
        writer.write(length.then(distances[symbol].then(extra)));
    }
    write_literals(&mut writer, rest, &literals);
    writer.write(literals[END_OF_BLOCK]);

    // An empty stored block is the only way to reach a byte boundary within a stream.
    writer.write(Bits::new(0, 3));
    writer.pad_to_byte();
    writer.write(Bits::new(0xffff_0000, 32));
    let size = writer.whole_bytes();
    output.truncate(size);
}

#[inline(always)]
fn count_symbols(
    mut bytes: &[u8],
    sequences: &[Sequence],
) -> ([usize; LITERAL_SYMBOLS], [usize; DISTANCE_SYMBOLS]) {
    // Neighbouring bytes are often equal, and would wait for one another on a shared counter.
    let mut lanes = [[0_u32; 256]; 3];
    let mut count_literals = |literals: &[u8]| {
        let (pixels, rest) = literals.as_chunks::<3>();
        for pixel in pixels {
            for (lane, &byte) in lanes.iter_mut().zip(pixel) {
                lane[usize::from(byte)] += 1;
            }
        }
        for &byte in rest {
            lanes[0][usize::from(byte)] += 1;
        }
    };
    let mut literals = [0; LITERAL_SYMBOLS];
    let mut distances = [0; DISTANCE_SYMBOLS];
    for sequence in sequences {
        count_literals(sequence.take_literals(&mut bytes));
        literals[LENGTH_SYMBOLS[usize::from(sequence.length)].0] += 1;
        distances[distance_symbol(sequence.distance.into()).0] += 1;
    }
    count_literals(bytes);
    for lane in &lanes {
        for (total, &count) in literals.iter_mut().zip(lane) {
            *total += count as usize;
        }
    }
    literals[END_OF_BLOCK] = 1;
    (literals, distances)
}

fn total_bits(counts: &[usize], codes: &[Bits]) -> usize {
    let pairs = counts.iter().zip(codes);
    pairs.map(|(count, code)| count * code.count).sum()
}

#[inline(always)]
fn write_literals(writer: &mut BitWriter, bytes: &[u8], codes: &[Bits; LITERAL_SYMBOLS]) {
    let code = |byte: u8| codes[usize::from(byte)];
    let (pixels, rest) = bytes.as_chunks::<3>();
    for &[red, green, blue] in pixels {
        writer.write(code(red).then(code(green).then(code(blue))));
    }
    for &byte in rest {
        writer.write(code(byte));
    }
}

#[inline(always)]
fn write_header(writer: &mut BitWriter, literals: &[Bits], distances: &[Bits]) {
    let all = [literals, distances].concat();
    let mut symbols = Vec::with_capacity(all.len());
    for run in all.chunk_by(|left, right| left.count == right.count) {
        // Symbols 17 and 18 stand for runs of unused codes. Other runs are too rare to matter.
        for run in run.chunks(138) {
            match (run[0].count, run.len()) {
                (0, repeats @ 11..) => symbols.push((18, Bits::new(repeats - 11, 7))),
                (0, repeats @ 3..) => symbols.push((17, Bits::new(repeats - 3, 3))),
                _ => symbols.extend(run.iter().map(|code| (code.count, Bits::default()))),
            }
        }
    }
    let mut counts = [0; HEADER_ORDER.len()];
    for &(symbol, _) in &symbols {
        counts[symbol] += 1;
    }
    let codes = huffman::codes(&counts, 7);

    // The block is not the last, and has dynamic codes.
    writer.write(Bits::new(0b100, 3));
    writer.write(Bits::new(LITERAL_SYMBOLS - 257, 5));
    writer.write(Bits::new(DISTANCE_SYMBOLS - 1, 5));
    writer.write(Bits::new(HEADER_ORDER.len() - 4, 4));
    for symbol in HEADER_ORDER {
        writer.write(Bits::new(codes[symbol].count, 3));
    }
    for (symbol, extra) in symbols {
        writer.write(codes[symbol].then(extra));
    }
}

/// The symbol and the extra bits of each match length.
static LENGTH_SYMBOLS: [(usize, Bits); MAX_LENGTH + 1] = {
    let mut table = [(LITERAL_SYMBOLS - 1, Bits::new(0, 0)); MAX_LENGTH + 1];
    let mut length = 3;
    while length < MAX_LENGTH {
        let (range, extra) = logarithmic_range(length - 3, 2);
        table[length] = (END_OF_BLOCK + 1 + range, extra);
        length += 1;
    }
    table
};

#[inline(always)]
fn distance_symbol(distance: usize) -> (usize, Bits) {
    logarithmic_range(distance - 1, 1)
}

/// Deflate cuts each doubling of a value into `1 << precision` ranges. Returns the number of the
/// range that holds `value`, and the offset within it.
#[inline(always)]
const fn logarithmic_range(value: usize, precision: usize) -> (usize, Bits) {
    let extra_bits = (value | 1 << precision).ilog2() as usize - precision;
    let range = (extra_bits << precision) + (value >> extra_bits);
    (
        range,
        Bits::new(value & ((1 << extra_bits) - 1), extra_bits),
    )
}
