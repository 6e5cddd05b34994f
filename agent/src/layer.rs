//! What has changed in a tree of files, as an OCI layer.

use std::{
    collections::{BTreeMap, HashMap},
    ffi::OsStr,
    fs::{self, File, Metadata},
    io::{self, BufWriter, Read, Write},
    os::unix::{
        ffi::OsStrExt,
        fs::{FileTypeExt, MetadataExt, PermissionsExt, lchown},
    },
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, Mode, mkfifoat};
use tar::{Archive, Builder, EntryType, Header};
use walkdir::{DirEntry, WalkDir, os::unix::DirEntryExt};

const WHITEOUT: &str = ".wh.";
const OPAQUE: &str = ".wh..wh..opq";

/// A tree as it was. Listing names is far quicker than asking each file for its times.
#[derive(Default)]
pub struct Baseline {
    /// An inode tells a file from one that has taken its place by the move of a folder.
    inodes: BTreeMap<PathBuf, u64>,
    taken: (i64, i64),
}

/// What is mounted below the root, and so is no part of its tree.
pub fn mounts() -> Vec<PathBuf> {
    crate::limits::mount_points()
        .into_iter()
        .filter(|point| point != "/")
        .map(PathBuf::from)
        .collect()
}

fn changed_at(found: &Metadata) -> (i64, i64) {
    (found.ctime(), found.ctime_nsec())
}

/// What vanishes meanwhile is no part of the tree.
fn unless_gone<T>(outcome: io::Result<T>) -> io::Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn walk<'a>(
    root: &Path,
    skipped: &'a [PathBuf],
) -> impl Iterator<Item = io::Result<DirEntry>> + use<'a> {
    WalkDir::new(root)
        .into_iter()
        .filter_entry(|entry| {
            !skipped
                .iter()
                .any(|path| path.as_os_str() == entry.path().as_os_str())
        })
        .filter_map(|entry| unless_gone(entry.map_err(io::Error::from)).transpose())
}

impl Baseline {
    pub fn record(root: &Path, skipped: &[PathBuf], file: &Path) -> io::Result<()> {
        let mut list = BufWriter::new(File::create(file)?);
        for entry in walk(root, skipped) {
            let entry = entry?;
            write!(list, "{} ", entry.ino())?;
            list.write_all(entry.path().as_os_str().as_bytes())?;
            list.write_all(&[0])?;
        }
        // A volume may have another clock than the tree.
        let stamp = tempfile::tempfile_in(root)?.metadata()?;
        write!(list, "{} {}", stamp.ctime(), stamp.ctime_nsec())?;
        list.flush()
    }

    pub fn read(file: &Path) -> io::Result<Self> {
        fn parts<Number: std::str::FromStr>(line: &[u8]) -> Option<(Number, &[u8])> {
            let space = memchr::memchr(b' ', line)?;
            Some((
                str::from_utf8(&line[..space]).ok()?.parse().ok()?,
                &line[space + 1..],
            ))
        }
        let list = fs::read(file)?;
        let mut lines = list.split(|byte| *byte == 0);
        let mut parse = || {
            let (seconds, nanos) = parts(lines.next_back()?)?;
            let entry =
                |line| parts(line).map(|(inode, path)| (OsStr::from_bytes(path).into(), inode));
            Some(Self {
                taken: (seconds, str::from_utf8(nanos).ok()?.parse().ok()?),
                inodes: lines.by_ref().map(entry).collect::<Option<_>>()?,
            })
        };
        parse().ok_or_else(|| io::Error::other("the list of the image's files is damaged"))
    }
}

fn mark(layer: &mut Builder<impl Write>, name: &Path) -> io::Result<()> {
    let mut header = Header::new_gnu();
    header.set_size(0);
    layer.append_data(&mut header, name, io::empty())
}

/// Each folder of `whole` is packed with all that it holds, and replaces what is there.
pub fn pack(
    root: &Path,
    baseline: &Baseline,
    skipped: &[PathBuf],
    whole: &[PathBuf],
    output: &mut dyn Write,
) -> io::Result<()> {
    let (mut layer, mut links) = (Builder::new(output), HashMap::<_, PathBuf>::new());
    let name_of = |path: &Path| Path::new(".").join(path.strip_prefix(root).unwrap_or(path));
    let is_whole = |path: &Path| whole.iter().any(|folder| path.starts_with(folder));
    let mut missing: BTreeMap<&Path, u64> = baseline
        .inodes
        .iter()
        .map(|(path, inode)| (&**path, *inode))
        .collect();
    let mut folders = std::collections::HashSet::new();
    for entry in walk(root, skipped) {
        let entry = entry?;
        let path = entry.path();
        let Some(found) =
            unless_gone(fs::symlink_metadata(path))?.filter(|found| !found.file_type().is_socket())
        else {
            continue;
        };
        if found.is_dir() {
            folders.insert(path.to_owned());
        }
        if missing.remove(path) == Some(entry.ino())
            && changed_at(&found) < baseline.taken
            && !is_whole(path)
        {
            continue;
        }
        let (name, mut header) = (name_of(path), Header::new_gnu());
        header.set_metadata(&found);
        if found.is_symlink() {
            layer.append_link(&mut header, name, fs::read_link(path)?)?;
        } else if !found.is_file() {
            layer.append_data(&mut header, &name, io::empty())?;
            if found.is_dir() && whole.iter().any(|folder| folder == path) {
                mark(&mut layer, &name.join(OPAQUE))?;
            }
        } else if let Some(first) = links.get(&(found.dev(), found.ino())) {
            header.set_entry_type(EntryType::Link);
            header.set_size(0);
            layer.append_link(&mut header, name, first)?;
        } else if let Some(mut file) = unless_gone(File::open(path))? {
            if found.nlink() > 1 {
                links.insert((found.dev(), found.ino()), name.clone());
            }
            match found.blocks() * 512 < found.len() / 2 {
                true => layer.append_file(name, &mut file)?,
                // A log may grow or shrink while it is read.
                false => layer.append_data(
                    &mut header,
                    name,
                    file.chain(io::repeat(0)).take(found.len()),
                )?,
            }
        }
    }
    for path in missing
        .into_keys()
        .filter(|path| !path.parent().is_some_and(is_whole))
    {
        if let Some((folder, name)) = path
            .parent()
            .filter(|folder| folders.contains(*folder))
            .zip(path.file_name())
        {
            mark(
                &mut layer,
                &name_of(folder).join([WHITEOUT.as_ref(), name].join(OsStr::new(""))),
            )?;
        }
    }
    layer.finish()
}

fn remove(path: &Path) -> io::Result<()> {
    match unless_gone(fs::symlink_metadata(path))? {
        Some(found) if found.is_dir() => fs::remove_dir_all(path),
        Some(_) => fs::remove_file(path),
        None => Ok(()),
    }
}

/// It reads to the layer's end and no further. A layer can write wherever we can, which is no more than its box's root can.
pub fn apply(root: &Path, input: impl Read) -> io::Result<()> {
    let mut layer = Archive::new(input);
    layer.set_preserve_permissions(true);
    layer.set_preserve_ownerships(true);
    for entry in layer.entries()? {
        let mut entry = entry?;
        let (path, kind): (PathBuf, _) = (
            root.join(entry.path()?).components().collect(),
            entry.header().entry_type(),
        );
        let name = path.file_name().unwrap_or_default().as_bytes();
        // A user's file of such a name has a mode, and a marker has none.
        let hidden = name
            .strip_prefix(WHITEOUT.as_bytes())
            .filter(|_| entry.header().mode().unwrap_or(0) == 0);
        let mut place = || match hidden {
            Some(_) if name == OPAQUE.as_bytes() => {
                fs::read_dir(path.with_file_name(""))?.try_for_each(|child| remove(&child?.path()))
            }
            Some(hidden) => remove(&path.with_file_name(OsStr::from_bytes(hidden))),
            None => {
                if !(kind.is_dir() && fs::symlink_metadata(&path).is_ok_and(|found| found.is_dir()))
                {
                    remove(&path)?;
                }
                match entry.link_name()? {
                    Some(first) if kind.is_hard_link() => fs::hard_link(root.join(first), &path),
                    _ if kind.is_fifo() => {
                        let (header, id) = (entry.header(), |id: u64| u32::try_from(id).ok());
                        mkfifoat(CWD, &path, Mode::empty())?;
                        lchown(&path, id(header.uid()?), id(header.gid()?))?;
                        fs::set_permissions(&path, fs::Permissions::from_mode(header.mode()?))
                    }
                    _ => entry.unpack(&path).map(drop),
                }
            }
        };
        place().map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", path.display()))
        })?;
    }
    // The reader has stopped at the first of the two empty blocks. Where the input is cut off, the second is missing.
    layer.into_inner().read_exact(&mut [0; 512])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survey(root: &Path) -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
        let describe = |entry: DirEntry| {
            let (path, found) = (entry.path(), fs::symlink_metadata(entry.path()).unwrap());
            let contents = match fs::read_link(path) {
                Ok(target) => target.as_os_str().as_bytes().to_vec(),
                Err(_) if found.is_file() => fs::read(path).unwrap(),
                Err(_) => Vec::new(),
            };
            (
                path.strip_prefix(root).unwrap().to_owned(),
                (found.mode(), contents),
            )
        };
        walk(root, &[]).map(Result::unwrap).map(describe).collect()
    }

    fn scramble(root: &Path, random: &mut fastrand::Rng, steps: usize) {
        for _ in 0..steps {
            let folders: Vec<_> = survey(root)
                .into_iter()
                .filter(|(_, (mode, _))| mode & libc::S_IFMT == libc::S_IFDIR)
                .map(|(path, _)| root.join(path))
                .collect();
            let [path, other] = [(); 2].map(|()| {
                random
                    .choice(&folders)
                    .unwrap()
                    .join(["a", "b", "c d", ".wh.a"][random.usize(..4)])
            });
            let is_pipe = fs::metadata(&path).is_ok_and(|found| found.file_type().is_fifo());
            let _ = match random.u8(..11) {
                0..3 => fs::create_dir(path),
                3 | 4 if !is_pipe => fs::write(path, random.u64(..).to_string()),
                5 => remove(&path),
                6 | 7 => fs::rename(path, other),
                8 => fs::hard_link(path, other),
                9 => std::os::unix::fs::symlink("nowhere/at/all", path),
                _ => mkfifoat(CWD, &path, Mode::RWXU).map_err(Into::into),
            };
        }
    }

    #[test]
    fn a_layer_turns_a_tree_into_what_was_made_of_it() {
        for seed in 0..100 {
            let folder = tempfile::tempdir().unwrap();
            let [changed, fresh, list] =
                ["changed", "fresh", "list"].map(|name| folder.path().join(name));
            for root in [&changed, &fresh] {
                fs::create_dir(root).unwrap();
                scramble(root, &mut fastrand::Rng::with_seed(seed), 30);
            }
            Baseline::record(&changed, &[], &list).unwrap();
            scramble(&changed, &mut fastrand::Rng::with_seed(!seed), 15);
            let (mut layer, whole) = (Vec::new(), [changed.join("b")]);
            pack(
                &changed,
                &Baseline::read(&list).unwrap(),
                &[],
                &whole,
                &mut layer,
            )
            .unwrap();
            apply(&fresh, &layer[..]).unwrap();
            assert_eq!(survey(&fresh), survey(&changed), "seed {seed}");
            assert!(apply(&fresh, &layer[..layer.len() - 1024]).is_err());
        }
    }
}
