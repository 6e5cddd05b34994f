//! A checkpoint as a tar archive, which holds all that it needs. It ends with the entry `end`.
//!
//! ```text
//! deskbox-checkpoint-1     the fleet's record of it
//! layers/DIGEST.tar.zst    its layers, lowest first; or else
//! machine/NAME             a microVM's files, as compressed extents; or else
//! changes.tar.zst          what a pod or a sandbox had changed of its image, as a layer
//! ```

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    path::{Path, PathBuf},
};

use deskbox_proto::{
    Context, Error, Result,
    archive::{self, Chunks},
};
use futures::TryStreamExt;
use tokio_util::io::{ReaderStream, StreamReader};

use super::Checkpoint;
use crate::{Workshop, blocking, image::append, sparse};

const RECORD_PREFIX: &str = "deskbox-checkpoint-";
const VERSION: &str = "1";
const MACHINE_FILES: [&str; 5] = ["base", "disk", "memory", "state", "machine"];
const CHANGES: &str = "changes.tar.zst";
const END: &str = "end";
const MOST_RECORD_BYTES: u64 = 256 << 20;
/// An engine takes no more.
const MOST_LAYERS: usize = 125;

fn append_file(
    archive: &mut tar::Builder<impl Write>,
    name: &str,
    mut file: File,
) -> io::Result<()> {
    file.rewind()?;
    append(archive, name, 0o600, file.metadata()?.len(), file)
}

fn write(
    output: &mut dyn Write,
    record: &[u8],
    layers: Vec<(String, File)>,
    folder: &Path,
) -> io::Result<()> {
    let mut archive = tar::Builder::new(output);
    append(
        &mut archive,
        format!("{RECORD_PREFIX}{VERSION}"),
        0o600,
        record.len() as u64,
        record,
    )?;
    for (name, layer) in layers {
        append_file(&mut archive, &name, layer)?;
    }
    for name in MACHINE_FILES
        .into_iter()
        .filter(|name| folder.join(name).symlink_metadata().is_ok())
    {
        // An entry's length comes before it.
        let mut packed = zstd::Encoder::new(tempfile::tempfile_in(folder)?, 1)?;
        packed.include_checksum(true)?;
        sparse::write(&File::open(folder.join(name))?, &mut packed)?;
        append_file(&mut archive, &format!("machine/{name}"), packed.finish()?)?;
    }
    append(&mut archive, END, 0o600, 0, io::empty())?;
    archive.finish()
}

/// Each with the digest that it claims.
type Layers = Vec<(String, PathBuf)>;

/// Gives the record and the layers.
fn read(input: impl Read, folder: &Path, work: &Path) -> Result<(Vec<u8>, Layers)> {
    let (mut archive, mut record, mut layers) = (tar::Archive::new(input), Vec::new(), Vec::new());
    let mut entries = archive.entries()?;
    let name_of = |entry: &tar::Entry<_>| String::from_utf8_lossy(&entry.path_bytes()).into_owned();
    let first = entries
        .next()
        .and_then(io::Result::ok)
        .filter(|first| name_of(first).starts_with(RECORD_PREFIX));
    let first = first.ok_or_else(|| {
        Error::invalid("that is not an exported checkpoint")
            .with_hint("`deskbox checkpoint export` writes one")
    })?;
    if name_of(&first)[RECORD_PREFIX.len()..] != *VERSION {
        return Err(
            Error::unsupported("a newer deskbox has exported it").with_hint("upgrade deskbox")
        );
    }
    first.take(MOST_RECORD_BYTES).read_to_end(&mut record)?;
    for entry in entries {
        let mut entry = entry.map_err(damaged)?;
        let name = name_of(&entry);
        match name.split_once('/') {
            None if name == END
                && (!layers.is_empty()
                    || work.join("changes").exists()
                    || folder.join("base").exists() && folder.join("disk").exists()) =>
            {
                return Ok((record, layers));
            }
            Some(("layers", name)) if layers.len() < MOST_LAYERS => {
                let path = work.join(layers.len().to_string());
                io::copy(&mut entry, &mut File::create(&path)?).map_err(damaged)?;
                layers.push((name.trim_end_matches(".tar.zst").to_owned(), path));
            }
            _ if name == CHANGES => {
                _ = io::copy(&mut entry, &mut File::create(work.join("changes"))?)
                    .map_err(damaged)?
            }
            Some(("machine", name)) if MACHINE_FILES.contains(&name) => {
                let mut extents = zstd::Decoder::new(entry)?;
                sparse::read(&mut extents, &File::create(folder.join(name))?).map_err(damaged)?;
                // The checksum is met at the very end.
                extents.read(&mut [0]).map_err(damaged).map(drop)?;
            }
            _ => {
                return Err(damaged(io::Error::other(
                    "it has an entry that does not belong there",
                )));
            }
        }
    }
    Err(damaged(io::ErrorKind::UnexpectedEof.into()))
}

fn damaged(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::StorageFull => error.into(),
        _ => Error::invalid(format!("the archive is damaged or cut off: {error}")),
    }
}

impl Workshop {
    /// The checkpoint must be portable. `held` is dropped once the last of it has been read.
    pub async fn export_checkpoint(
        &self,
        checkpoint: &Checkpoint,
        record: Vec<u8>,
        held: impl Send + 'static,
    ) -> Result<Chunks> {
        let (doing, folder) = ("cannot export the checkpoint", checkpoint.folder.clone());
        let layers = if let Some(changes) = self.objects.read(&checkpoint.changes()).await? {
            // An entry's length comes before it.
            let mut file = tokio::fs::File::from_std(
                tempfile::tempfile_in(self.images.folder("work")?).context(doing)?,
            );
            tokio::io::copy_buf(
                &mut StreamReader::new(changes.map_err(io::Error::other)),
                &mut file,
            )
            .await
            .context(doing)?;
            vec![(CHANGES.to_owned(), file.into_std().await)]
        } else if checkpoint.is_a_machine() {
            Vec::new()
        } else {
            let open = |digest: String| {
                File::open(self.images.layer_path(&digest))
                    .map(|file| (format!("layers/{digest}.tar.zst"), file))
            };
            checkpoint
                .portable_layers()?
                .into_iter()
                .map(open)
                .collect::<io::Result<_>>()
                .context(doing)?
        };
        Ok(archive::streamed(move |output| {
            (write(output, &record, layers, &folder).context(doing), held).0
        }))
    }

    /// Fills an empty checkpoint, and returns the record that came with it and whether it holds only changes.
    pub async fn import_checkpoint(
        &self,
        checkpoint: &Checkpoint,
        input: impl Read + Send + 'static,
    ) -> Result<(Vec<u8>, bool)> {
        let (_hold, work) = (self.images.hold().await?, self.images.scratch()?);
        let folders = (checkpoint.folder.clone(), work.path().to_owned());
        let (record, layers) = blocking(move || Ok(read(input, &folders.0, &folders.1))).await??;
        if let Ok(changes) = tokio::fs::File::open(work.path().join("changes")).await {
            let changes = ReaderStream::with_capacity(changes, 1 << 20).map_err(Error::from);
            self.objects
                .write(&checkpoint.changes(), Box::pin(changes))
                .await?;
            return Ok((record, true));
        }
        let mut digests = Vec::new();
        for (claimed, layer) in layers {
            digests.push(self.images.store_layer(layer).await?);
            // Marking them as they come lets a failed import take them away again.
            self.mark_portable(checkpoint, &digests)?;
            if digests.last() != Some(&claimed) {
                return Err(damaged(io::Error::other(
                    "a layer does not match its digest",
                )));
            }
        }
        Ok((record, false))
    }
}
