//! Memory that a display maps too.

use std::fs::File;

use deskbox_proto::{Context, Result};
use rustix::fs::{MemfdFlags, SealFlags, fcntl_add_seals, memfd_create};

/// It cannot shrink, so that it is safe to map.
pub fn shared_file(bytes: u64) -> Result<File> {
    let make = || {
        let file = File::from(memfd_create(
            "deskbox",
            MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING,
        )?);
        file.set_len(bytes)?;
        fcntl_add_seals(&file, SealFlags::SHRINK)?;
        std::io::Result::Ok(file)
    };
    make().context("cannot share memory with the display")
}
