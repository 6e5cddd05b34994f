//! Copying what a box has changed into one layer. This runs in a helper.
//!
//! The checkpoint that the box lies over is merged in by hard links, so that forks of forks get no
//! deeper. The box's files are reached only through descriptors, so that no link leads out of them.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::{CStr, CString, OsStr},
    fs::File,
    io,
    os::{fd::OwnedFd, unix::ffi::OsStrExt},
    path::{Path, PathBuf},
};

use deskbox_proto::{Context, Result};
use rustix::{
    fs::{
        self as at, AtFlags, CWD, Dir, FileType, Gid, Mode, OFlags, Stat, Timespec, Timestamps,
        Uid, XattrFlags,
    },
    io::Errno,
};
use serde::{Deserialize, Serialize};

use super::{folder::BoxFolder, stage};
use crate::{helper, image::OPAQUE_ATTRIBUTE, sparse};

/// Each level holds three descriptors.
const MOST_DEPTH: usize = 300;
const READING: OFlags = OFlags::NOFOLLOW
    .union(OFlags::NONBLOCK)
    .union(OFlags::CLOEXEC);

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub folder: BoxFolder,
    pub destination: PathBuf,
}

#[derive(Default)]
struct Merge {
    /// Where each file that has several names was first copied to.
    copies: HashMap<u64, PathBuf>,
    bytes: u64,
}

impl Snapshot {
    /// Its report of progress is the layer's size.
    pub fn run(self) -> Result<()> {
        let _saving = self.folder.lock().context("the box was removed")?;
        if self.folder.disk_image().exists() {
            helper::private_mounts().and_then(|()| stage::mount_disk(&self.folder))?;
        }
        let mut merge = Merge::default();
        let mut copy = || {
            std::fs::create_dir(&self.destination)?;
            let open = |path: &Path| File::open(path).map(OwnedFd::from);
            let (upper, lower) = (
                open(&self.folder.files())?,
                self.folder.origin().read_link().ok(),
            );
            merge.folder(
                Some(&upper),
                lower.as_deref().map(open).transpose()?.as_ref(),
                &open(&self.destination)?,
                &self.destination,
            )
        };
        copy().context("cannot copy the box's files")?;
        helper::report_progress(&merge.bytes.to_string(), 1.0);
        Ok(())
    }
}

fn status(folder: Option<&OwnedFd>, name: &CStr) -> io::Result<Option<Stat>> {
    match folder.map(|folder| at::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)) {
        Some(Err(Errno::NOENT)) => Ok(None),
        found => Ok(found.transpose()?),
    }
}

fn kind_of(found: &Stat) -> FileType {
    FileType::from_raw_mode(found.st_mode)
}

fn is_opaque(folder: &OwnedFd) -> bool {
    at::fgetxattr(folder, OPAQUE_ATTRIBUTE, &mut [0; 1]).is_ok()
}

fn times_of(found: &Stat) -> Timestamps {
    let time = Timespec {
        tv_sec: found.st_mtime,
        tv_nsec: found.st_mtime_nsec.cast_signed(),
    };
    Timestamps {
        last_access: time,
        last_modification: time,
    }
}

fn owner_of(found: &Stat) -> (Option<Uid>, Option<Gid>) {
    (
        Some(Uid::from_raw(found.st_uid)),
        Some(Gid::from_raw(found.st_gid)),
    )
}

/// The owner comes first, since changing it clears the set-uid bit and capabilities.
fn copy_attributes(from: &OwnedFd, to: &OwnedFd) -> io::Result<()> {
    let (found, mut names) = (at::fstat(from)?, [0; 4096]);
    at::fchown(to, owner_of(&found).0, owner_of(&found).1)?;
    at::fchmod(to, Mode::from_raw_mode(found.st_mode))?;
    let length = at::flistxattr(from, &mut names)?;
    for name in names[..length]
        .split(|byte| *byte == 0)
        .filter(|name| !name.is_empty() && !name.starts_with(b"user.overlay."))
    {
        let mut value = vec![0; 64 << 10];
        let length = at::fgetxattr(from, name, &mut value)?;
        at::fsetxattr(to, name, &value[..length], XattrFlags::empty())?;
    }
    Ok(at::futimens(to, &times_of(&found))?)
}

impl Merge {
    fn folder(
        &mut self,
        upper: Option<&OwnedFd>,
        lower: Option<&OwnedFd>,
        target: &OwnedFd,
        path: &Path,
    ) -> io::Result<()> {
        if path.components().count() > MOST_DEPTH {
            return Err(io::Error::other(format!(
                "its folders are nested nearly {MOST_DEPTH} deep"
            )));
        }
        let mut names = BTreeSet::<CString>::new();
        for folder in upper.into_iter().chain(lower) {
            Dir::read_from(folder)?.try_for_each(|entry| {
                entry.map(|entry| _ = names.insert(entry.file_name().to_owned()))
            })?;
        }
        for name in names
            .iter()
            .filter(|name| ![c".", c".."].contains(&name.as_c_str()))
        {
            let path = path.join(OsStr::from_bytes(name.to_bytes()));
            let (above, below) = (
                upper.zip(status(upper, name)?),
                lower.zip(status(lower, name)?),
            );
            let Some((source, found)) = above.or(below) else {
                continue;
            };
            self.bytes += found.st_blocks.cast_unsigned() * 512;
            if kind_of(&found) == FileType::Directory {
                self.subfolder(name, above, below, target, &path)?;
            } else if above.is_some() {
                self.file(source, name, &found, target, path)?;
            } else {
                match at::linkat(source, name, target, name, AtFlags::empty()) {
                    Err(Errno::MLINK) => self.file(source, name, &found, target, path)?,
                    linked => linked?,
                }
            }
        }
        upper
            .or(lower)
            .map_or(Ok(()), |source| copy_attributes(source, target))
    }

    fn subfolder(
        &mut self,
        name: &CStr,
        above: Option<(&OwnedFd, Stat)>,
        below: Option<(&OwnedFd, Stat)>,
        parent: &OwnedFd,
        path: &Path,
    ) -> io::Result<()> {
        let open =
            |folder: &OwnedFd| at::openat(folder, name, READING | OFlags::DIRECTORY, Mode::empty());
        let upper = above.map(|(folder, _)| open(folder)).transpose()?;
        let hides_lower = upper.as_ref().is_some_and(is_opaque)
            || below.is_some_and(|(_, found)| kind_of(&found) != FileType::Directory);
        let lower = below
            .filter(|_| !hides_lower)
            .map(|(folder, _)| open(folder))
            .transpose()?;
        at::mkdirat(parent, name, Mode::RWXU)?;
        let target = open(parent)?;
        if hides_lower || lower.as_ref().is_some_and(is_opaque) {
            at::fsetxattr(&target, OPAQUE_ATTRIBUTE, b"y", XattrFlags::empty())?;
        }
        self.folder(upper.as_ref(), lower.as_ref(), &target, path)
    }

    fn file(
        &mut self,
        source: &OwnedFd,
        name: &CStr,
        found: &Stat,
        target: &OwnedFd,
        path: PathBuf,
    ) -> io::Result<()> {
        match kind_of(found) {
            FileType::RegularFile => {
                if found.st_nlink > 1
                    && let Some(first) = self.copies.insert(found.st_ino, path)
                {
                    return Ok(at::linkat(CWD, first, target, name, AtFlags::empty())?);
                }
                let from = File::from(at::openat(source, name, READING, Mode::empty())?);
                let to = File::from(at::openat(
                    target,
                    name,
                    OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL,
                    Mode::RUSR,
                )?);
                sparse::copy(&from, &to)?;
                return copy_attributes(&from.into(), &to.into());
            }
            FileType::Symlink => {
                at::symlinkat(at::readlinkat(source, name, Vec::new())?, target, name)?
            }
            FileType::Fifo => {
                at::mknodat(target, name, FileType::Fifo, Mode::empty(), 0)?;
                at::chmodat(
                    target,
                    name,
                    Mode::from_raw_mode(found.st_mode),
                    AtFlags::empty(),
                )?;
            }
            // A deletion, or a socket, which nobody would listen on.
            _ => {
                return Ok(at::mknodat(
                    target,
                    name,
                    FileType::CharacterDevice,
                    Mode::empty(),
                    0,
                )?);
            }
        }
        at::chownat(
            target,
            name,
            owner_of(found).0,
            owner_of(found).1,
            AtFlags::SYMLINK_NOFOLLOW,
        )?;
        Ok(at::utimensat(
            target,
            name,
            &times_of(found),
            AtFlags::SYMLINK_NOFOLLOW,
        )?)
    }
}
