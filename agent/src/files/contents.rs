//! Reading and replacing one file.

use std::{
    fs::{self, File, Permissions},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::Path,
};

use deskbox_proto::{Context, Error, Result, v1::UploadResponse};

/// Opening a pipe or a device could wait for ever.
fn open_regular(path: &Path, options: &mut fs::OpenOptions) -> Result<File> {
    let found = path.metadata().context(path.display())?;
    let problem = if found.is_dir() {
        "a folder"
    } else {
        "not a regular file"
    };
    match found.is_file() {
        true => options
            .custom_flags(libc::O_NONBLOCK)
            .open(path)
            .context(path.display()),
        false => Err(Error::precondition(format!(
            "{} is {problem}",
            path.display()
        ))),
    }
}

/// The file's size, and the part that was asked for.
pub fn read(path: &Path, offset: u64, limit: u64) -> Result<(u64, impl Read + use<>)> {
    let mut file = open_regular(path, File::options().read(true))?;
    let size = file.metadata().context(path.display())?.len();
    file.seek(SeekFrom::Start(offset))
        .context("cannot go to that offset")?;
    Ok((size, file.take(if limit == 0 { u64::MAX } else { limit })))
}

pub fn replace(path: &Path, mut contents: impl Read) -> Result<UploadResponse> {
    let doing = format!("cannot write {}", path.display());
    if path.as_os_str().as_encoded_bytes().ends_with(b"/") {
        return Err(Error::invalid("that is a folder's path").within(doing));
    }
    // A rename would also replace a file that may not be written.
    let old = path
        .symlink_metadata()
        .is_ok()
        .then(|| open_regular(path, File::options().write(true)))
        .transpose()?;
    let write = || {
        let path = if old.is_some() {
            path.canonicalize()?
        } else {
            path.to_owned()
        };
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        let staged = tempfile::Builder::new()
            .prefix(".deskbox-")
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(folder);
        // Its own error would name the temporary file.
        let mut staged = staged.map_err(|error| io::Error::from(error.kind()))?;
        let found = old.as_ref().map(File::metadata).transpose()?;
        if let Some(old) = &found {
            // Only root can give a file away.
            let _ = fchown(&staged, Some(old.uid()), Some(old.gid()));
            staged.as_file().set_permissions(old.permissions())?;
        }
        let size_bytes = io::copy(
            &mut io::BufReader::with_capacity(1 << 19, &mut contents),
            staged.as_file_mut(),
        )?;
        match old.filter(|_| found.is_some_and(|found| found.nlink() > 1)) {
            // A rename would leave its other names with the old contents.
            Some(linked) => linked.set_len(io::copy(&mut staged.reopen()?, &mut &linked)?)?,
            None => drop(staged.persist(&path)?),
        }
        io::Result::Ok(UploadResponse {
            path: path.to_string_lossy().into_owned(),
            size_bytes,
        })
    };
    write().context(doing)
}
