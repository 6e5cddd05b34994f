//! Copying files and folders to, from and between boxes.

use std::path::PathBuf;

use bytes::Bytes;
use deskbox_proto::{
    Context, Error, Result,
    archive::{self, ChunkReader, Chunks},
    transport::until_failure,
    v1::{DownloadRequest, UploadRequest, UploadResponse},
};
use futures::{StreamExt, TryStreamExt, stream};
use tokio::task::spawn_blocking;

use crate::Client;

pub enum Place {
    Host(PathBuf),
    Box(BoxPath),
}

pub struct BoxPath {
    pub r#box: String,
    pub path: String,
    /// Acts as the box's root, and not as the desktop user.
    pub root: bool,
}

impl Client {
    /// Copies as `cp -r` does. `progress` gets the bytes so far, and about how many there will be.
    pub async fn copy(
        &self,
        from: Place,
        to: Place,
        mut progress: impl FnMut(u64, u64) + Send + 'static,
    ) -> Result<UploadResponse> {
        // The name is never taken from the archive, which a box could forge.
        let (name, (total, chunks)) = match from {
            Place::Host(path) => (
                archive::name_of(&path.to_string_lossy()).to_owned(),
                read_host(path).await?,
            ),
            Place::Box(source) => (
                archive::name_of(&source.path).to_owned(),
                self.read_box(source).await?,
            ),
        };
        let mut done = 0;
        let count = move |chunk: &Bytes| {
            done += chunk.len() as u64;
            progress(done, total);
        };
        match to {
            Place::Host(path) => write_host(chunks.inspect_ok(count).boxed(), path, &name).await,
            Place::Box(target) => {
                self.write_box(chunks.inspect_ok(count).boxed(), target, name)
                    .await
            }
        }
    }

    async fn read_box(&self, BoxPath { r#box, path, root }: BoxPath) -> Result<(u64, Chunks)> {
        let mut responses = self
            .files()
            .download(DownloadRequest { r#box, path, root })
            .await?
            .into_inner();
        let first = responses.message().await?.unwrap_or_default();
        let chunks = stream::iter([Ok(first.archive)])
            .chain(responses.map(|response| Ok(response?.archive)));
        Ok((first.expected_bytes, chunks.boxed()))
    }

    async fn write_box(
        &self,
        chunks: Chunks,
        BoxPath { r#box, path, root }: BoxPath,
        name: String,
    ) -> Result<UploadResponse> {
        let first = UploadRequest {
            r#box,
            path,
            name,
            root,
            ..UploadRequest::default()
        };
        let parts = chunks.map_ok(|archive| UploadRequest {
            archive,
            ..UploadRequest::default()
        });
        let whole = stream::iter([Ok(first)])
            .chain(parts)
            .chain(stream::iter([Ok(UploadRequest {
                end: true,
                ..UploadRequest::default()
            })]));
        // A source that fails ends the requests early, and the box then keeps nothing.
        let (requests, failure) = until_failure(whole);
        let mut files = self.files();
        tokio::select! {
            biased;
            error = failure => Err(error),
            uploaded = files.upload(requests) => Ok(uploaded?.into_inner()),
        }
    }
}

async fn read_host(path: PathBuf) -> Result<(u64, Chunks)> {
    let measured = path.clone();
    let total = spawn_blocking(move || archive::expected_bytes(&measured))
        .await
        .context("cannot measure the copy")??;
    Ok((
        total,
        archive::streamed(move |output| archive::pack(&path, output)),
    ))
}

async fn write_host(mut chunks: Chunks, target: PathBuf, name: &str) -> Result<UploadResponse> {
    let destination = archive::destination(&target, name)?;
    let (sender, reader) = ChunkReader::new();
    let unpacking = spawn_blocking(move || archive::unpack(reader, &destination));
    let received = async move {
        while let Some(chunk) = chunks.try_next().await? {
            if sender.send(Some(chunk)).await.is_err() {
                break;
            }
        }
        let _ = sender.send(None).await;
        Ok::<_, Error>(())
    };
    let received = received.await;
    let unpacked = unpacking.await.context("cannot unpack the copy")?;
    received.and(unpacked).map(|unpacked| UploadResponse {
        path: unpacked.path.to_string_lossy().into_owned(),
        size_bytes: unpacked.size_bytes,
    })
}
