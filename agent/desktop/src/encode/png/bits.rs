//! Packs bits into bytes, least significant first, as deflate orders them.

/// A string of bits whose first is the lowest of `value`.
#[derive(Clone, Copy, Default)]
pub struct Bits {
    pub value: u64,
    pub count: usize,
}

impl Bits {
    pub const fn new(value: usize, count: usize) -> Self {
        let value = value as u64;
        Self { value, count }
    }

    pub fn then(self, next: Self) -> Self {
        Self {
            value: self.value | next.value << self.count,
            count: self.count + next.count,
        }
    }
}

pub struct BitWriter<'a> {
    buffer: &'a mut [u8],
    position: usize,
    /// The bits, fewer than eight, of the unfinished byte at `position`.
    pending: Bits,
}

impl<'a> BitWriter<'a> {
    /// How much longer than its contents the buffer must be. Every write stores a whole word,
    /// which spares it a branch.
    pub const SLACK: usize = 8;

    pub fn new(buffer: &'a mut [u8]) -> Self {
        Self {
            buffer,
            position: 0,
            pending: Bits::default(),
        }
    }

    /// Writes at most 56 bits.
    #[inline(always)]
    pub fn write(&mut self, bits: Bits) {
        let Bits { value, count } = self.pending.then(bits);
        self.buffer[self.position..self.position + 8].copy_from_slice(&value.to_le_bytes());
        self.position += count / 8;
        self.pending = Bits {
            value: value >> (count & !7),
            count: count % 8,
        };
    }

    pub fn pad_to_byte(&mut self) {
        self.write(Bits::new(0, (8 - self.pending.count) % 8));
    }

    pub fn whole_bytes(&self) -> usize {
        self.position
    }
}
