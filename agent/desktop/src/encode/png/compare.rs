//! Measures how far two blocks of bytes agree.

pub const BLOCK: usize = 32;

pub type Block = [u8; BLOCK];

/// Returns how many leading bytes are equal.
#[cfg(all(target_arch = "x86_64", target_feature = "sse2"))]
#[inline(always)]
pub fn common_prefix(left: &Block, right: &Block) -> usize {
    use std::arch::x86_64::{_mm_cmpeq_epi8, _mm_loadu_si128, _mm_movemask_epi8};

    let equal_bytes = |half: usize| {
        let left: &[u8; 16] = &left.as_chunks().0[half];
        let right: &[u8; 16] = &right.as_chunks().0[half];
        // SAFETY: The target has SSE2, and each unaligned load reads exactly one 16-byte array.
        unsafe {
            let left = _mm_loadu_si128(left.as_ptr().cast());
            let right = _mm_loadu_si128(right.as_ptr().cast());
            _mm_movemask_epi8(_mm_cmpeq_epi8(left, right))
        }
    };
    (equal_bytes(0) | equal_bytes(1) << 16).trailing_ones() as usize
}

#[cfg(not(all(target_arch = "x86_64", target_feature = "sse2")))]
pub use portable_common_prefix as common_prefix;

/// Returns how many leading bytes are equal.
#[cfg(any(test, not(all(target_arch = "x86_64", target_feature = "sse2"))))]
#[inline(always)]
pub fn portable_common_prefix(left: &Block, right: &Block) -> usize {
    let equal_bytes = |half: usize| {
        let word = |block: &Block| u128::from_le_bytes(block.as_chunks().0[half]);
        (word(left) ^ word(right)).trailing_zeros() as usize / 8
    };
    let (first, second) = (equal_bytes(0), equal_bytes(1));
    first + if first == 16 { second } else { 0 }
}
