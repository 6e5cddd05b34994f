//! Unpacking a layer under the host's ids for a box. This runs in a helper.

use std::{
    cell::Cell,
    ffi::OsStr,
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::{
        ffi::OsStrExt,
        fs::{PermissionsExt, lchown},
    },
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use deskbox_proto::{Context, Error, Result};
use rustix::fs::{CWD, FileType, Mode, XattrFlags, mknodat, setxattr};
use serde::{Deserialize, Serialize};
use tar::EntryType;

use super::own::{OPAQUE_ATTRIBUTE, OPAQUE_MARKER, WHITEOUT_PREFIX};
use crate::{helper, host::ID_COUNT};

const ENTRIES_PER_REPORT: usize = 500;

#[derive(Serialize, Deserialize)]
pub struct Unpack {
    pub layer: PathBuf,
    /// It appears whole or not at all.
    pub destination: PathBuf,
    /// Added to every owner.
    pub shift: u32,
}

impl Unpack {
    pub fn run(self) -> Result<()> {
        let partial = self.destination.with_extension("partial");
        helper::delete(&partial)?;
        let unpacked = self.extract(&partial).and_then(|()| {
            // Otherwise a power cut could leave empty files under the final name.
            rustix::fs::syncfs(File::open(&partial)?)?;
            fs::rename(&partial, &self.destination)
        });
        helper::delete(&partial)?;
        unpacked
            .map_err(with_root_cause)
            .context(format_args!("cannot unpack {}", self.layer.display()))
            .map_err(|error: Error| match error.hint.is_empty() {
                true => error.with_hint("`deskbox image build --refresh` builds the image anew"),
                false => error,
            })
    }

    fn extract(&self, root: &Path) -> io::Result<()> {
        fs::create_dir(root)?;
        lchown(root, Some(self.shift), Some(self.shift))?;
        let file = File::open(&self.layer)?;
        let (total, consumed) = (file.metadata()?.len(), Cell::new(0));
        let mut archive = tar::Archive::new(zstd::Decoder::new(Counted(file, &consumed))?);
        let mut folders = Vec::new();
        for (index, entry) in archive.entries()?.enumerate() {
            let mut entry = entry?;
            let header = entry.header().clone();
            let kind = header.entry_type();
            // The runtime supplies /dev, and a path that would leave the root is refused by `unpack_in`.
            if matches!(kind, EntryType::Char | EntryType::Block) || !entry.unpack_in(root)? {
                continue;
            }
            let path = root.join(entry.path()?.strip_prefix("/").unwrap_or(&entry.path()?));
            if apply_deletion(&path)? {
                continue;
            }
            // It has been unpacked as an empty file.
            if kind.is_fifo() {
                fs::remove_file(&path)?;
                mknodat(CWD, &path, FileType::Fifo, Mode::empty(), 0)?;
            }
            // An imported layer may name a link as a folder, to have the host's folder behind it changed.
            if kind.is_dir() && path.components().collect::<PathBuf>().is_symlink() {
                return Err(io::Error::other("a folder has the name of a link"));
            }
            if kind != EntryType::Link {
                lchown(
                    &path,
                    Some(self.shifted(header.uid()?)?),
                    Some(self.shifted(header.gid()?)?),
                )?;
            }
            // Changing the owner has cleared the set-uid bit.
            if kind.is_file() || kind.is_dir() || kind.is_fifo() {
                fs::set_permissions(&path, Permissions::from_mode(header.mode()?))?;
            }
            if kind.is_dir() {
                folders.push((path, header.mtime()?));
            }
            if index % ENTRIES_PER_REPORT == 0 {
                helper::report_progress(
                    "Unpacking the image",
                    consumed.get() as f64 / total as f64,
                );
            }
        }
        // Font and icon caches are trusted only while their folders keep their times.
        folders.iter().try_for_each(|(path, seconds)| {
            File::open(path)?.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(*seconds))
        })
    }

    fn shifted(&self, id: u64) -> io::Result<u32> {
        let id = u32::try_from(id).ok().filter(|id| *id < ID_COUNT);
        Ok(self.shift
            + id.ok_or_else(|| io::Error::other("a file's owner is outside a box's ids"))?)
    }
}

/// Turns a layer's mark for a deletion into an overlay's. False for any other file.
fn apply_deletion(path: &Path) -> io::Result<bool> {
    let name = path.file_name().unwrap_or_default();
    let Some(deleted) = name.as_bytes().strip_prefix(WHITEOUT_PREFIX.as_bytes()) else {
        return Ok(false);
    };
    fs::remove_file(path)?;
    match name == OPAQUE_MARKER {
        true => setxattr(
            path.with_file_name(""),
            OPAQUE_ATTRIBUTE,
            b"y",
            XattrFlags::empty(),
        )?,
        false => mknodat(
            CWD,
            path.with_file_name(OsStr::from_bytes(deleted)),
            FileType::CharacterDevice,
            Mode::empty(),
            0,
        )?,
    }
    Ok(true)
}

/// The tar crate's own message names only the file.
fn with_root_cause(error: io::Error) -> io::Error {
    io::Error::new(error.kind(), deskbox_proto::root_cause(&error))
}

struct Counted<'a>(File, &'a Cell<u64>);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0
            .read(buffer)
            .inspect(|count| self.1.set(self.1.get() + *count as u64))
    }
}
