//! Files that commands write.

use std::{
    fs::{File, Permissions},
    io::{self, IsTerminal, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use deskbox_proto::{Context as _, Error, Result};
use futures::{Stream, TryStreamExt};
use tempfile::NamedTempFile;

use crate::output::write_data;

pub fn folder_of(path: &Path) -> io::Result<PathBuf> {
    let folder = std::path::absolute(path)?.with_file_name("");
    folder.metadata().map(|_| folder)
}

/// A file that is replaced whole or not at all. A device or a pipe is simply written to.
enum Replacement {
    Partial(NamedTempFile, PathBuf),
    Direct(File),
}

impl Replacement {
    fn begin(path: &Path, permissions: Permissions) -> io::Result<Self> {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return File::create(path).map(Self::Direct);
        }
        let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        Ok(Self::Partial(
            tempfile::Builder::new()
                .permissions(permissions)
                .tempfile_in(folder_of(&real)?)?,
            real,
        ))
    }

    fn write(&mut self, data: &[u8]) -> io::Result<()> {
        match self {
            Self::Partial(partial, _) => partial.as_file_mut().write_all(data),
            Self::Direct(file) => file.write_all(data),
        }
    }

    fn finish(self) -> io::Result<()> {
        match self {
            Self::Partial(partial, real) => Ok(partial.persist(real).map(drop)?),
            Self::Direct(_) => Ok(()),
        }
    }
}

fn replace(path: &Path, data: &[u8], permissions: Permissions) -> Result<()> {
    let written = Replacement::begin(path, permissions)
        .and_then(|mut file| file.write(data).and_then(|()| file.finish()));
    written.context(format_args!("cannot save {}", path.display()))
}

fn usual_permissions(path: &Path) -> Permissions {
    path.metadata()
        .map_or(Permissions::from_mode(0o666), |existing| {
            existing.permissions()
        })
}

pub fn save(path: &Path, data: &[u8]) -> Result<()> {
    replace(path, data, usual_permissions(path))
}

/// Only its owner can read it, whatever was there before.
pub fn save_privately(path: &Path, data: &[u8]) -> Result<()> {
    replace(path, data, Permissions::from_mode(0o600))
}

/// The named file, nothing for `-`, or else a new file.
fn destination(file: Option<PathBuf>, extension: &str) -> Result<Option<PathBuf>> {
    match file {
        Some(path) if path == Path::new("-") && io::stdout().is_terminal() => Err(Error::invalid(
            format!("a {extension} file cannot be written to a terminal"),
        )
        .with_hint("name a file")),
        Some(path) => Ok((path != Path::new("-")).then_some(path)),
        None => {
            let file = tempfile::Builder::new()
                .prefix("deskbox-")
                .suffix(extension)
                .disable_cleanup(true)
                .tempfile();
            Ok(Some(
                file.context("cannot make a temporary file")?
                    .path()
                    .to_owned(),
            ))
        }
    }
}

/// Writes to the named file, to standard output for `-`, or else to a new file. Gives the file's path.
pub fn deliver(file: Option<PathBuf>, extension: &str, data: &[u8]) -> Result<Option<PathBuf>> {
    let path = destination(file, extension)?;
    path.as_ref()
        .map_or_else(|| write_data(data), |path| save(path, data))
        .map(|()| path)
}

/// The same for what is too large to hold. With `is_private`, only its owner can read it.
pub async fn deliver_parts<Part: AsRef<[u8]>>(
    file: Option<PathBuf>,
    extension: &str,
    is_private: bool,
    mut parts: impl Stream<Item = Result<Part>> + Unpin,
) -> Result<Option<PathBuf>> {
    let Some(path) = destination(file, extension)? else {
        return parts
            .try_for_each(|part| std::future::ready(write_data(part.as_ref())))
            .await
            .map(|()| None);
    };
    let doing = format!("cannot save {}", path.display());
    let permissions = if is_private {
        Permissions::from_mode(0o600)
    } else {
        usual_permissions(&path)
    };
    let mut file = Replacement::begin(&path, permissions).context(&doing)?;
    while let Some(part) = parts.try_next().await? {
        file.write(part.as_ref()).context(&doing)?;
    }
    file.finish().context(&doing).map(|()| Some(path))
}
