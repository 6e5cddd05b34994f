//! What the doorman keeps on the sandbox's disk, and what the box has changed there.

use std::{
    fs::{self, File, Permissions},
    io::{self, Seek},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use bytes::Bytes;
use deskbox_proto::{
    Context, Result,
    boot::{AGENT_FOLDER, KEPT_FOLDER, USER_HOME},
};
use futures::Stream;
use tokio_util::io::{StreamReader, SyncIoBridge};

use crate::{
    layer::{self, Baseline},
    process::family::Stillness,
    session::{folder, is_unprivileged},
};

/// They belong to one sandbox, or to its vendor.
const NOT_THE_BOX: [&str; 7] = [
    AGENT_FOLDER,
    KEPT_FOLDER,
    "/run",
    "/var/log/journal",
    "/etc/hostname",
    "/etc/hosts",
    "/etc/resolv.conf",
];

fn kept(name: &str) -> PathBuf {
    Path::new(&folder(KEPT_FOLDER)).join(name)
}

pub fn console() -> PathBuf {
    kept("console.log")
}

pub fn socket() -> PathBuf {
    kept("calls")
}

/// Whether a box has ever run here.
pub fn is_in_use() -> bool {
    console().exists()
}

/// All that the box can change, and what in there is left out.
fn tree() -> (&'static Path, Vec<PathBuf>) {
    let mut skipped = layer::mounts();
    skipped.extend(NOT_THE_BOX.map(PathBuf::from));
    (
        Path::new(if is_unprivileged() { USER_HOME } else { "/" }),
        skipped,
    )
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Notes what the image has, at the sandbox's first start.
pub async fn prepare() -> Result<()> {
    let prepared = blocking(|| {
        fs::create_dir_all(kept(""))?;
        fs::set_permissions(kept(""), Permissions::from_mode(0o700))?;
        if !kept("baseline").exists() {
            let (root, skipped) = tree();
            Baseline::record(root, &skipped, &kept("unfinished"))?;
            fs::rename(kept("unfinished"), kept("baseline"))?;
        }
        Ok(())
    });
    prepared.await.context("cannot list the image's files")
}

/// It goes to a file first, so that programs do not stand still for as long as a network takes.
pub async fn pack() -> Result<File> {
    let packed = blocking(|| {
        let ((root, skipped), baseline) = (tree(), Baseline::read(&kept("baseline"))?);
        let mut output = zstd::Encoder::new(tempfile::tempfile_in(kept(""))?, 1)?;
        (
            Stillness::below(),
            layer::pack(root, &baseline, &skipped, &[], &mut output),
        )
            .1?;
        let mut file = output.finish()?;
        file.rewind().map(|()| file)
    });
    packed.await.context("cannot pack the box's files")
}

pub async fn apply(
    chunks: impl Stream<Item = io::Result<Bytes>> + Send + Unpin + 'static,
) -> Result<()> {
    let input = SyncIoBridge::new(StreamReader::new(chunks));
    blocking(move || layer::apply(tree().0, zstd::Decoder::new(input)?))
        .await
        .context("cannot unpack the box's files")
}
