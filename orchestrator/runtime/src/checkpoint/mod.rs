//! A checkpoint's folder. Each runtime saves in its own quickest way, and converts only when it must.
//!
//! ```text
//! layers      the image under `files` or `disk`
//! files/      from `local`: all that the box has changed, as an overlay's layer
//! base, disk  from a microVM: its image's disk, and its own
//! memory, state, machine    its memory, its devices, and what kind of machine those fit
//! portable    the layers of all its files, for any runtime
//! ```
//!
//! A pod's or a sandbox's has nothing here. Its changes are in the object store, and its image is elsewhere.

mod archive;

use std::path::PathBuf;

use deskbox_proto::{Context, Result, v1::CheckpointKind};

use crate::{
    Workshop,
    helper::{self, Job},
    image::read_list,
};

#[derive(Clone)]
pub struct Checkpoint {
    pub id: String,
    pub folder: PathBuf,
}

/// What a box has got from a checkpoint.
pub struct Restored {
    pub kind: CheckpointKind,
    /// Why that is less than the checkpoint has.
    pub warning: Option<String>,
}

impl Restored {
    pub(crate) const FILES: Self = Self {
        kind: CheckpointKind::Files,
        warning: None,
    };
}

impl Checkpoint {
    pub(crate) fn layer_list(&self) -> PathBuf {
        self.folder.join("layers")
    }

    pub(crate) fn changes(&self) -> String {
        format!("checkpoints/{}/changes.tar.zst", self.id)
    }

    pub fn browser_notes(&self) -> String {
        format!("checkpoints/{}/browsers", self.id)
    }

    pub(crate) fn files(&self) -> PathBuf {
        self.folder.join("files")
    }

    fn portable_list(&self) -> PathBuf {
        self.folder.join("portable")
    }

    fn portable_pin(&self) -> String {
        format!("{}-portable", self.id)
    }

    pub(crate) fn portable_layers(&self) -> Result<Vec<String>> {
        read_list(&self.portable_list()).context("the checkpoint's files are gone")
    }

    /// Whether only a microVM can run it.
    pub fn is_a_machine(&self) -> bool {
        self.folder.join("disk").exists()
    }

    pub fn is_portable(&self) -> bool {
        self.is_a_machine() || self.portable_list().exists()
    }

    /// Makes sure that it outlasts a power cut.
    pub async fn flush(&self) -> Result<()> {
        let folder = self.folder.clone();
        let flush = move || {
            #[cfg(target_os = "linux")]
            rustix::fs::syncfs(std::fs::File::open(&folder)?)?;
            std::fs::File::open(folder)?.sync_all()
        };
        crate::blocking(flush)
            .await
            .context("cannot write the checkpoint")
    }
}

impl Workshop {
    /// The caller must hold the cache.
    pub(crate) fn mark_portable(&self, checkpoint: &Checkpoint, layers: &[String]) -> Result<()> {
        // The list must appear whole, since its presence is the mark.
        crate::write_whole(&checkpoint.portable_list(), layers.join("\n").as_bytes())?;
        self.images
            .link_pin(&checkpoint.portable_pin(), &checkpoint.portable_list())
    }

    /// Deletes its folder, and the layers that only it has used.
    pub async fn discard(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.objects
            .remove(vec![checkpoint.changes(), checkpoint.browser_notes()])
            .await?;
        let has_own_layers = checkpoint.portable_list().exists();
        if checkpoint.files().exists() {
            helper::run(&Job::Delete(vec![checkpoint.folder.clone()]), |_, _| {}).await?;
        } else if checkpoint.folder.exists() {
            tokio::fs::remove_dir_all(&checkpoint.folder)
                .await
                .context(checkpoint.folder.display())?;
        }
        self.images.unpin(&checkpoint.id);
        self.images.unpin(&checkpoint.portable_pin());
        if has_own_layers {
            self.images.sweep().await
        } else {
            Ok(())
        }
    }
}
