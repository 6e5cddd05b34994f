//! Saving a file that another process has mapped privately, as that process now sees it.
//!
//! A hypervisor's own way would read every page. The kernel knows which ones have been written.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
};

use crate::sparse;

const PAGE_BYTES: usize = 4096;
const PAGES_AT_ONCE: usize = 512;
const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const OF_A_FILE: u64 = 1 << 61;

/// The start, the end and the place in its file of a line of `/proc/PID/maps`.
fn read_mapping(line: &str, path: &str) -> Option<[u64; 3]> {
    let fields: Vec<_> = line.split_whitespace().collect();
    let (start, end) = fields
        .first()
        .filter(|_| fields.get(5) == Some(&path))?
        .split_once('-')?;
    let [start, end, offset] =
        [start, end, fields[2]].map(|digits| u64::from_str_radix(digits, 16).ok());
    Some([start?, end?, offset?])
}

/// `path` is as the process has opened it.
pub fn save(pid: i32, path: &str, saved: &File) -> io::Result<()> {
    let open = |name: &str| File::open(format!("/proc/{pid}/{name}"));
    sparse::copy(&open(&format!("root{path}"))?, saved)?;
    let (maps, pages, memory) = (
        fs::read_to_string(format!("/proc/{pid}/maps"))?,
        open("pagemap")?,
        open("mem")?,
    );
    let (mut buffer, mut mapped) = (vec![0; PAGES_AT_ONCE * PAGE_BYTES], 0);
    let is_changed = |entry: &[u8; 8]| {
        let flags = u64::from_ne_bytes(*entry);
        flags & (PRESENT | SWAPPED) != 0 && flags & OF_A_FILE == 0
    };
    let name = fs::read_link(format!("/proc/{pid}/root"))?.join(&path[1..]);
    for [start, end, offset] in maps
        .lines()
        .filter_map(|line| read_mapping(line, &name.to_string_lossy()))
    {
        mapped += end - start;
        for mut address in (start..end).step_by(buffer.len()) {
            let count = usize::try_from(end - address)
                .map_or(PAGES_AT_ONCE, |left| PAGES_AT_ONCE.min(left / PAGE_BYTES));
            let entries = &mut [[0; 8]; PAGES_AT_ONCE][..count];
            pages.read_exact_at(entries.as_flattened_mut(), address / PAGE_BYTES as u64 * 8)?;
            for run in entries.chunk_by(|left, right| is_changed(left) == is_changed(right)) {
                let bytes = &mut buffer[..run.len() * PAGE_BYTES];
                if is_changed(&run[0]) {
                    memory.read_exact_at(bytes, address)?;
                    saved.write_all_at(bytes, offset + address - start)?;
                }
                address += bytes.len() as u64;
            }
        }
    }
    match mapped == saved.metadata()?.len() {
        true => Ok(()),
        false => Err(io::Error::other("the hypervisor has not mapped all of it")),
    }
}
