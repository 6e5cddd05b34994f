//! Reading the end of a log file.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use crate::v1::Log;

const TAIL_BYTES: u64 = 256 << 10;

impl Log {
    pub fn tail_of(path: &Path) -> io::Result<Self> {
        let mut file = File::open(path)?;
        let omitted_bytes = file.metadata()?.len().saturating_sub(TAIL_BYTES);
        file.seek(SeekFrom::Start(omitted_bytes))?;
        let mut tail = Vec::new();
        file.take(TAIL_BYTES).read_to_end(&mut tail)?;
        let text = String::from_utf8_lossy(&tail).into_owned();
        Ok(Self {
            text,
            omitted_bytes,
        })
    }

    /// The last few lines as one, short enough for an error message.
    pub fn last_words(&self) -> String {
        let lines = self
            .text
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty());
        let mut last: Vec<_> = lines
            .rev()
            .take(3)
            .map(|line| crate::text::shorten(line, 300))
            .collect();
        last.reverse();
        last.join(" | ")
    }
}
