//! A checkpoint as an engine's image.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::{Path, PathBuf},
};

use bollard::{
    models::ContainerConfig,
    query_parameters::{
        CommitContainerOptions, ExportImageOptions, InspectImageOptions, RemoveImageOptions,
    },
};
use deskbox_proto::{Context, Result};
use futures::{StreamExt, TryStreamExt};
use tokio::sync::Mutex;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::client::{Engine, explain, if_found};
use crate::{Checkpoint, Images, blocking, image::Image};

const REPOSITORY: &str = "localhost/deskbox-checkpoint";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const ZSTD_MAGIC: [u8; 2] = [0x28, 0xb5];

fn tag_of(checkpoint: &Checkpoint) -> String {
    format!("{REPOSITORY}:{}", checkpoint.id)
}

impl Engine {
    async fn size_of(&self, reference: &str) -> Result<i64> {
        let found = if_found(
            self.api
                .inspect_image(reference, None::<InspectImageOptions>)
                .await,
        )?;
        Ok(found.and_then(|image| image.size).unwrap_or(0))
    }

    /// Gives what the checkpoint adds to `image`.
    pub async fn commit(
        &self,
        container: &str,
        image: &str,
        checkpoint: &Checkpoint,
    ) -> Result<u64> {
        let options = CommitContainerOptions {
            container: Some(container.to_owned()),
            repo: Some(REPOSITORY.to_owned()),
            tag: Some(checkpoint.id.clone()),
            pause: false,
            ..CommitContainerOptions::default()
        };
        self.patient()
            .commit_container(options, ContainerConfig::default())
            .await
            .map_err(explain)?;
        Ok(
            (self.size_of(&tag_of(checkpoint)).await? - self.size_of(image).await?)
                .try_into()
                .unwrap_or(0),
        )
    }

    /// Returns its reference. One from elsewhere is loaded first.
    pub async fn ensure_checkpoint(
        &self,
        images: &Images,
        checkpoint: &Checkpoint,
        transfers: &Mutex<()>,
    ) -> Result<String> {
        let tag = tag_of(checkpoint);
        if self.image_config(&tag).await?.is_none() {
            let _transferring = transfers.lock().await;
            if self.image_config(&tag).await?.is_none() {
                self.load_archive(images.export(
                    &Image::of_layers(checkpoint.portable_layers()?),
                    tag.clone(),
                    None,
                )?)
                .await?;
            }
        }
        Ok(tag)
    }

    /// Stores its layers, and returns their digests. The caller must hold the cache.
    pub async fn fetch_layers(
        &self,
        images: &Images,
        checkpoint: &Checkpoint,
    ) -> Result<Vec<String>> {
        let saved = self
            .patient()
            .export_image(&tag_of(checkpoint), None::<ExportImageOptions>)
            .map_err(io::Error::other)
            .boxed();
        let (saved, work) = (
            SyncIoBridge::new(StreamReader::new(saved)),
            images.scratch()?,
        );
        let folder = work.path().to_owned();
        let files = blocking(move || split(saved, &folder))
            .await
            .context("cannot get the checkpoint out of the engine")?;
        let mut stored = HashMap::new();
        for file in &files {
            if !stored.contains_key(file) {
                stored.insert(file, images.store_layer(file.clone()).await?);
            }
        }
        Ok(files.iter().map(|file| stored[file].clone()).collect())
    }

    pub async fn forget_checkpoint(&self, checkpoint: &Checkpoint) -> Result<()> {
        if_found(
            self.api
                .remove_image(&tag_of(checkpoint), None::<RemoveImageOptions>, None)
                .await,
        )
        .map(drop)
    }
}

/// Compresses each file of what `docker save` writes into `folder`, and gives the layers, lowest first.
/// Which files those are is told only at the end.
fn split(saved: impl Read, folder: &Path) -> io::Result<Vec<PathBuf>> {
    let (mut archive, mut files, mut links) =
        (tar::Archive::new(saved), HashMap::new(), HashMap::new());
    let mut manifest = serde_json::Value::Null;
    for entry in archive.entries()? {
        let entry = entry?;
        let name = entry.path()?.into_owned();
        if let Some(target) = entry.link_name()? {
            links.insert(
                name,
                target.strip_prefix("..").unwrap_or(&target).to_owned(),
            );
        } else if name == Path::new("manifest.json") {
            manifest = serde_json::from_reader(entry)?;
        } else if entry.header().entry_type().is_file() {
            let (path, mut contents) =
                (folder.join(files.len().to_string()), BufReader::new(entry));
            let plain: Box<dyn Read> = match contents.fill_buf()?.first_chunk() {
                Some(&GZIP_MAGIC) => Box::new(flate2::bufread::MultiGzDecoder::new(contents)),
                Some(&ZSTD_MAGIC) => Box::new(zstd::Decoder::with_buffer(contents)?),
                _ => Box::new(contents),
            };
            zstd::stream::copy_encode(plain, File::create(&path)?, 1)?;
            files.insert(name, path);
        }
    }
    let names: Vec<PathBuf> = serde_json::from_value(manifest[0]["Layers"].clone())?;
    let find = |name| {
        files
            .get(links.get(name).unwrap_or(name))
            .cloned()
            .ok_or_else(|| io::Error::other("a layer is missing"))
    };
    names.iter().map(find).collect()
}
