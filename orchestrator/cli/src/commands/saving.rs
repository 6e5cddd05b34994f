//! Files that commands write.

use std::{
    fs::Permissions,
    io::{self, IsTerminal, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use deskbox_proto::{Context as _, Error, Result};

use crate::output::write_data;

pub fn folder_of(path: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(path)?.with_file_name("");
    folder.metadata().map(|_| folder)
}

fn replace(path: &Path, data: &[u8], permissions: Permissions) -> Result<()> {
    let write = || {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return std::fs::write(path, data);
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let mut partial = tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(folder_of(&real)?)?;
        partial.as_file_mut().write_all(data)?;
        Ok(partial.persist(real).map(drop)?)
    };
    write().context(format_args!("cannot save {}", path.display()))
}

/// Replaces a file whole or not at all. A device or a pipe is simply written to.
pub fn save(path: &Path, data: &[u8]) -> Result<()> {
    replace(
        path,
        data,
        path.metadata()
            .map_or(Permissions::from_mode(0o666), |existing| {
                existing.permissions()
            }),
    )
}

/// Only its owner can read it, whatever was there before.
pub fn save_privately(path: &Path, data: &[u8]) -> Result<()> {
    replace(path, data, Permissions::from_mode(0o600))
}

/// Writes to the named file, to standard output for `-`, or else to a new file. Gives the file's path.
pub fn deliver(file: Option<PathBuf>, extension: &str, data: &[u8]) -> Result<Option<PathBuf>> {
    let path = match file {
        Some(path) if path == Path::new("-") && io::stdout().is_terminal() => {
            return Err(Error::invalid(format!(
                "a {extension} file cannot be written to a terminal"
            ))
            .with_hint("name a file"));
        }
        Some(path) if path == Path::new("-") => return write_data(data).map(|()| None),
        Some(path) => path,
        None => {
            let file = tempfile::Builder::new()
                .prefix("deskbox-")
                .suffix(extension)
                .disable_cleanup(true)
                .tempfile();
            file.context("cannot make a temporary file")?
                .path()
                .to_owned()
        }
    };
    save(&path, data).map(|()| Some(path))
}
