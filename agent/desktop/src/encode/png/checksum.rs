//! The checksum of a zlib stream, built from the checksums of its parts.

const MODULUS: u64 = 65_521;

/// The Adler-32 of some bytes. The default is that of no bytes.
#[derive(Clone, Copy)]
pub struct Adler32 {
    /// One plus the sum of the bytes.
    low: u64,
    /// The sum of the values that `low` had after each byte.
    high: u64,
    length: u64,
}

impl Default for Adler32 {
    fn default() -> Self {
        Self::of(&[])
    }
}

impl Adler32 {
    pub fn of(bytes: &[u8]) -> Self {
        let value = u64::from(simd_adler32::adler32(&bytes));
        Self {
            low: value & 0xffff,
            high: value >> 16,
            length: bytes.len() as u64,
        }
    }

    pub fn append(&mut self, next: Self) {
        // Had `next` continued from here, each of its `low` values would be greater by this much.
        let sum = self.low + MODULUS - 1;
        self.low = (next.low + sum) % MODULUS;
        self.high = (self.high + next.high + sum * next.length) % MODULUS;
        self.length += next.length;
    }

    pub fn to_bytes(self) -> [u8; 4] {
        let [.., a, b, c, d] = (self.high << 16 | self.low).to_be_bytes();
        [a, b, c, d]
    }
}
