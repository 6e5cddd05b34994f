//! From an archive, which may be hostile, to files.
//!
//! Everything is first written to a fresh folder beside the destination. An entry is accepted only
//! directly inside a folder that this same archive made, so no name and no link can lead elsewhere.

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{self, Read},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use tar::EntryType;

use super::{copy_exactly, refuse};
use crate::{Context, Error, Result, text};

const MAX_ENTRIES: usize = 1_000_000;
/// The tar crate holds an entry's names and attributes in memory, whatever their size.
const MAX_HEADER_BYTES: u64 = 1 << 20;

pub struct Unpacked {
    pub path: PathBuf,
    pub size_bytes: u64,
}

/// Where a copy named `name` goes when it is sent to `target`, as with `cp -r`.
pub fn destination(target: &Path, name: &str) -> Result<PathBuf> {
    if name.contains('/') || name == ".." {
        return refuse(format!("{name:?} is not the name of a file"));
    }
    let into_folder = target.is_dir() || target.as_os_str().as_encoded_bytes().ends_with(b"/");
    let path = std::path::absolute(if into_folder {
        target.join(name)
    } else {
        target.to_owned()
    })
    .context(target.display())?;
    let is_named = !into_folder || matches!(name, "" | ".");
    match path.symlink_metadata() {
        // Only a link to a folder that the user named is ever followed.
        Ok(_) if is_named && into_folder => path.canonicalize().context(target.display()),
        Ok(found) if found.is_symlink() && is_named => refuse(format!(
            "{} is a link; name what it points to",
            path.display()
        )),
        Ok(found) if !found.is_file() && !found.is_dir() && !found.is_symlink() => {
            refuse(format!("{} is neither a file nor a folder", path.display()))
        }
        _ => Ok(path.components().collect()),
    }
}

pub fn unpack(input: impl Read, destination: &Path) -> Result<Unpacked> {
    let is_folder = destination
        .symlink_metadata()
        .is_ok_and(|found| found.is_dir());
    let parent = destination
        .parent()
        .filter(|_| !is_folder)
        .unwrap_or(destination);
    let doing = format!("cannot write {}", destination.display());
    let existing = parent
        .ancestors()
        .find(|folder| folder.exists())
        .unwrap_or(parent);
    let staging = tempfile::Builder::new()
        .prefix(".deskbox-")
        .tempdir_in(existing)
        .map_err(|error| io::Error::from(error.kind()))
        .context(&doing)?;

    let mut staged = Staged {
        root: staging.path().join("copy"),
        folders: BTreeMap::new(),
        size_bytes: 0,
    };
    staged
        .extract(input)
        .map_err(|error| error.within(&doing))?;
    check_fit(&staged.root, destination)?;
    // A folder that was there keeps its own mode.
    staged.folders.retain(|folder, _| {
        !destination
            .join(folder)
            .symlink_metadata()
            .is_ok_and(|found| found.is_dir())
    });
    fs::create_dir_all(parent)
        .and_then(|()| merge(&staged.root, destination))
        .context(&doing)?;
    for (folder, mode) in staged.folders.iter().rev() {
        fs::set_permissions(destination.join(folder), Permissions::from_mode(*mode))
            .context(&doing)?;
    }
    Ok(Unpacked {
        path: destination.to_owned(),
        size_bytes: staged.size_bytes,
    })
}

struct Staged {
    root: PathBuf,
    /// Relative to the root, with the modes that they get at the end.
    folders: BTreeMap<PathBuf, u32>,
    size_bytes: u64,
}

impl Staged {
    fn extract(&mut self, input: impl Read) -> Result<()> {
        let allowance = Cell::new(MAX_HEADER_BYTES);
        let mut archive = tar::Archive::new(Rationed(input, &allowance));
        let mut top = None;
        for (count, entry) in archive.entries().map_err(malformed)?.enumerate() {
            let mut entry = entry.map_err(malformed)?;
            let name = entry.path().map_err(malformed)?.into_owned();
            let inside = name
                .strip_prefix(top.get_or_insert_with(|| name.clone()))
                .ok()
                .filter(|inside| {
                    let is_plain = inside
                        .components()
                        .all(|part| matches!(part, Component::Normal(_)));
                    count == 0
                        || is_plain
                            && inside
                                .parent()
                                .is_some_and(|parent| self.folders.contains_key(parent))
                });
            let shown = || text::shorten(&name.to_string_lossy(), 200);
            let Some(inside) = inside else {
                return refuse(format!(
                    "the archive's entry {:?} would land outside the copy",
                    shown()
                ));
            };
            if count == MAX_ENTRIES {
                return Err(Error::exhausted(format!(
                    "a copy has at most {MAX_ENTRIES} files"
                )));
            }
            allowance.set(entry.size().saturating_add(MAX_HEADER_BYTES));
            self.write(&mut entry, inside).map_err(|error| {
                error.within(
                    inside
                        .file_name()
                        .unwrap_or("it".as_ref())
                        .to_string_lossy(),
                )
            })?;
            allowance.set(MAX_HEADER_BYTES);
        }
        // Only the sender's own end shows that no entry is missing.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(malformed)?;
        top.map(drop)
            .ok_or_else(|| Error::invalid("the archive is empty"))
    }

    fn write(&mut self, entry: &mut tar::Entry<impl Read>, inside: &Path) -> Result<()> {
        let path: PathBuf = self.root.join(inside).components().collect();
        // Set-uid bits never travel.
        let (mode, modified, size) = (
            entry.header().mode().map_err(malformed)? & 0o777,
            entry.header().mtime().map_err(malformed)?,
            entry.size(),
        );
        match entry.header().entry_type() {
            EntryType::Directory => {
                fs::create_dir(path)?;
                self.folders.insert(inside.to_owned(), mode);
            }
            EntryType::Regular => {
                let mut file = File::create_new(path)?;
                copy_exactly(entry, &mut file, size).map_err(malformed)?;
                file.set_permissions(Permissions::from_mode(mode))?;
                file.set_modified(
                    SystemTime::UNIX_EPOCH + Duration::from_secs(modified.min(u32::MAX.into())),
                )?;
                self.size_bytes += size;
            }
            EntryType::Symlink if inside.file_name().is_some() => symlink(
                entry.link_name().map_err(malformed)?.unwrap_or_default(),
                path,
            )?,
            other => {
                return refuse(format!(
                    "a copy cannot hold an entry of the kind {other:?} there"
                ));
            }
        }
        Ok(())
    }
}

/// The system never gives an error of this kind, so it is the archive's fault.
fn malformed(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::Other | io::ErrorKind::UnexpectedEof => Error::invalid(format!(
            "not a whole, uncompressed tar archive: {}",
            text::shorten(&error.to_string(), 200)
        )),
        _ => error.into(),
    }
}

/// Refuses, before anything moves, a file that would replace a folder or the reverse.
fn check_fit(staged: &Path, destination: &Path) -> Result<()> {
    let Ok(existing) = destination.symlink_metadata() else {
        return Ok(());
    };
    match (staged.symlink_metadata()?.is_dir(), existing.is_dir()) {
        (true, true) => fs::read_dir(staged)?.try_for_each(|child| {
            let child = child?;
            check_fit(&child.path(), &destination.join(child.file_name()))
        }),
        (false, false) => Ok(()),
        (true, false) => Err(Error::precondition(format!(
            "a folder cannot replace the file or link {}",
            destination.display()
        ))),
        (false, true) => Err(Error::precondition(format!(
            "a file cannot replace the folder {}",
            destination.display()
        ))),
    }
}

/// Each file replaces its namesake in one step. A link in the destination is replaced, and never followed.
fn merge(staged: &Path, destination: &Path) -> io::Result<()> {
    if !destination
        .symlink_metadata()
        .is_ok_and(|existing| existing.is_dir())
    {
        return fs::rename(staged, destination);
    }
    fs::read_dir(staged)?.try_for_each(|child| {
        let child = child?;
        merge(&child.path(), &destination.join(child.file_name()))
    })
}

/// A reader that fails once its allowance is used up.
struct Rationed<'a, R>(R, &'a Cell<u64>);

impl<R: Read> Read for Rationed<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let left = self.1.get().checked_sub(count as u64);
        self.1.set(left.ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::InvalidInput,
                "the archive has an oversized header",
            )
        })?);
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Writes names as they are, which the tar crate's own setters refuse to do.
    fn archive_of(entries: &[(String, EntryType, String)]) -> Vec<u8> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, kind, target) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_mode(0o4777);
            header.set_mtime(1);
            let contents = if kind.is_file() { "owned" } else { "" };
            header.set_size(contents.len() as u64);
            header.set_cksum();
            archive.append(&header, contents.as_bytes()).unwrap();
        }
        archive.into_inner().unwrap()
    }

    fn survey(folder: &Path) -> Vec<(PathBuf, u32, Vec<u8>)> {
        let entries = walkdir::WalkDir::new(folder)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "out");
        let describe = |entry: walkdir::DirEntry| {
            (
                entry.path().to_owned(),
                entry
                    .path()
                    .symlink_metadata()
                    .unwrap()
                    .permissions()
                    .mode(),
                fs::read(entry.path()).unwrap_or_default(),
            )
        };
        entries.flatten().map(describe).collect()
    }

    #[test]
    fn no_archive_changes_anything_outside_its_destination() {
        let mut random = fastrand::Rng::with_seed(8);
        let mut accepted = 0;
        for _ in 0..150 {
            let world = tempfile::tempdir().unwrap();
            let (victim, out) = (
                world.path().join("deep/victim"),
                world.path().join("deep/er/out"),
            );
            fs::create_dir_all(&victim)
                .and(fs::create_dir(out.parent().unwrap()))
                .and(fs::write(victim.join("a"), "mine"))
                .unwrap();
            let before = survey(world.path());
            let victim = victim.display().to_string();
            let names = [
                "t/a",
                "t/b",
                "t/a/a",
                "t/a/b",
                "t/b/a",
                "t/..",
                "t/../a",
                "t/a/../../../victim/a",
                "../victim/a",
                "t",
                "a",
                &format!("{victim}/a"),
            ];
            let targets = [
                victim.clone(),
                format!("{victim}/a"),
                "../../victim".into(),
                "..".into(),
                "t/a".into(),
            ];
            let kinds = [
                EntryType::Regular,
                EntryType::Directory,
                EntryType::Symlink,
                EntryType::Symlink,
                EntryType::Link,
                EntryType::Fifo,
            ];
            // Later copies meet the links that earlier ones left.
            for _ in 0..12 {
                let first = if random.u8(..8) == 0 {
                    kinds[random.usize(..4)]
                } else {
                    EntryType::Directory
                };
                let mut entries = vec![("t".to_owned(), first, victim.clone())];
                for _ in 0..random.usize(..4) {
                    let among = if random.bool() { 3 } else { names.len() };
                    entries.push((
                        names[random.usize(..among)].to_owned(),
                        kinds[random.usize(..kinds.len())],
                        targets[random.usize(..targets.len())].clone(),
                    ));
                }
                accepted += usize::from(unpack(&archive_of(&entries)[..], &out).is_ok());
                assert_eq!(survey(world.path()), before, "{entries:?}");
            }
        }
        assert!(accepted > 300, "{accepted}");
    }

    #[test]
    fn a_copy_that_is_cut_off_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let (source, target) = (folder.path().join("source"), folder.path().join("target"));
        fs::write(&source, [7; 5000])
            .and(fs::write(&target, "old"))
            .unwrap();
        let mut archive = Vec::new();
        super::super::pack(&source, &mut archive).unwrap();
        assert!(unpack(&archive[..3000], &target).is_err());
        assert_eq!(
            (
                fs::read(&target).unwrap(),
                fs::read_dir(folder.path()).unwrap().count()
            ),
            (b"old".to_vec(), 2)
        );
        assert_eq!(unpack(&archive[..], &target).unwrap().size_bytes, 5000);
    }
}
