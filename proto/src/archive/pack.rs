//! From files to an archive.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::unix::fs::MetadataExt,
    path::Path,
};

use tar::{EntryType, Header};
use walkdir::{DirEntry, WalkDir};

use super::refuse;
use crate::{Context, Result};

const BLOCK_BYTES: u64 = 512;

/// A link that is named is followed. One that is found inside is copied as a link.
fn walk(source: &Path) -> walkdir::IntoIter {
    WalkDir::new(source).sort_by_file_name().into_iter()
}

/// About how long the archive of `source` will be. It refuses what cannot be copied at all.
pub fn expected_bytes(source: &Path) -> Result<u64> {
    let metadata = source.metadata().context(source.display())?;
    if !metadata.is_dir() {
        return match metadata.is_file() {
            true => Ok(metadata.len() + BLOCK_BYTES),
            false => refuse(format!(
                "{} is neither a file nor a folder",
                source.display()
            )),
        };
    }
    let size = |entry: DirEntry| {
        entry
            .metadata()
            .ok()
            .filter(|found| found.is_file())
            .map_or(0, |file| file.len())
    };
    Ok(walk(source)
        .flatten()
        .map(|entry| BLOCK_BYTES + size(entry).next_multiple_of(BLOCK_BYTES))
        .sum())
}

/// Sockets, pipes and devices are left out, since they have no contents to copy.
pub fn pack(source: &Path, output: impl Write) -> Result<()> {
    let mut archive = tar::Builder::new(output);
    for entry in walk(source) {
        let entry = entry.context("cannot read")?;
        let name = Path::new(source.file_name().unwrap_or("copy".as_ref()))
            .join(entry.path().strip_prefix(source).unwrap_or(Path::new("")));
        append(&mut archive, &entry, name.components().as_path())
            .context(entry.path().display())?;
    }
    archive
        .into_inner()
        .and_then(|mut output| output.flush())
        .context("cannot send the copy")
}

fn append(archive: &mut tar::Builder<impl Write>, entry: &DirEntry, name: &Path) -> io::Result<()> {
    let path = entry.path();
    let metadata = if entry.depth() == 0 {
        path.metadata()
    } else {
        path.symlink_metadata()
    }?;
    let mut header = Header::new_gnu();
    header.set_mode(metadata.mode() & 0o777);
    header.set_mtime(metadata.mtime().try_into().unwrap_or(0));
    header.set_uid(0);
    header.set_gid(0);
    header.set_size(0);
    if metadata.is_dir() {
        header.set_entry_type(EntryType::Directory);
        archive.append_data(&mut header, name, io::empty())
    } else if metadata.is_symlink() {
        header.set_entry_type(EntryType::Symlink);
        archive.append_link(&mut header, name, path.read_link()?)
    } else if metadata.is_file() {
        append_file(archive, header, name, File::open(path)?)
    } else {
        Ok(())
    }
}

fn append_file(
    archive: &mut tar::Builder<impl Write>,
    mut header: Header,
    name: &Path,
    mut file: File,
) -> io::Result<()> {
    const UNSIZED_BYTES: u64 = 16 << 20;
    let size = file.metadata()?.len();
    // The files of /proc claim to be empty.
    if size == 0 {
        let mut contents = Vec::new();
        (&mut file).take(UNSIZED_BYTES).read_to_end(&mut contents)?;
        header.set_size(contents.len() as u64);
        return archive.append_data(&mut header, name, &contents[..]);
    }
    // The builder would copy in small pieces, and would not notice a file that shrinks meanwhile.
    header.set_size(size);
    archive.append_data(&mut header, name, io::empty())?;
    super::copy_exactly(file, archive.get_mut(), size)?;
    io::copy(
        &mut io::repeat(0).take(size.next_multiple_of(BLOCK_BYTES) - size),
        archive.get_mut(),
    )
    .map(drop)
}
