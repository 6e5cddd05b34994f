//! The start and the end of an output of any length.

use std::collections::VecDeque;

const KEPT_BYTES: usize = 32 << 10;

#[derive(Default)]
pub struct Excerpt {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    omitted: u64,
}

impl Excerpt {
    pub fn push(&mut self, bytes: &[u8]) {
        let (head, rest) = bytes.split_at(bytes.len().min(KEPT_BYTES - self.head.len()));
        self.head.extend(head);
        self.tail.extend(rest);
        let excess = self.tail.len().saturating_sub(KEPT_BYTES);
        self.tail.drain(..excess);
        self.omitted += excess as u64;
    }

    /// The text, with a marker where bytes were left out, and how many were.
    pub fn finish(mut self) -> (String, u64) {
        if self.omitted > 0 {
            self.head
                .extend(format!("\n[{} bytes omitted]\n", self.omitted).bytes());
        }
        self.head.extend(self.tail);
        (
            String::from_utf8_lossy(&self.head).into_owned(),
            self.omitted,
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_does_not_depend_on_how_the_bytes_arrive() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..50 {
            let text = "€".repeat(random.usize(..40_000));
            let mut excerpt = Excerpt::default();
            text.as_bytes()
                .chunks(random.usize(1..70_000))
                .for_each(|chunk| excerpt.push(chunk));
            let (kept, omitted) = excerpt.finish();
            assert_eq!(omitted, text.len().saturating_sub(2 * KEPT_BYTES) as u64);
            assert!(if omitted == 0 {
                kept == text
            } else {
                kept.contains(&format!("[{omitted} bytes omitted]"))
            });
        }
    }
}
