//! Storing layers, unpacking them, and deleting those that nothing uses.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
};

use deskbox_proto::{Context, Result};
use sha2::{Digest, Sha256};

use super::{BUILD_SHARE, Images, Progress};
use crate::{
    helper::{self, Job},
    host::{self, IdRange, Sharing},
};

pub fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
}

/// The digests in a file that [`Images::pin`] has written.
pub fn read_list(list: &Path) -> io::Result<Vec<String>> {
    Ok(fs::read_to_string(list)?
        .lines()
        .map(str::to_owned)
        .collect())
}

/// The hash of all that `source` gives, and its length.
pub(super) fn digest_of(source: impl io::Read) -> io::Result<(String, u64)> {
    let mut source = BufReader::with_capacity(1 << 20, source);
    let (mut hash, mut total) = (Sha256::new(), 0);
    while let chunk @ [_, ..] = source.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        source.consume(length);
        total += length as u64;
    }
    Ok((hex::encode(hash.finalize()), total))
}

impl Images {
    pub(crate) fn layer_path(&self, digest: &str) -> PathBuf {
        self.root.join(format!("layers/{digest}.tar.zst"))
    }

    /// Moves a finished layer into the cache, and returns its digest.
    pub(crate) async fn store_layer(&self, file: PathBuf) -> Result<String> {
        let doing = "cannot store a layer";
        let source = file.clone();
        let (digest, _) = tokio::task::spawn_blocking(move || digest_of(File::open(source)?))
            .await
            .context(doing)?
            .context(doing)?;
        fs::rename(file, self.layer_path(&digest)).context(doing)?;
        Ok(digest)
    }

    /// The folders of an image's layers, lowest first. The caller must [`Self::hold`] the cache.
    #[cfg(target_os = "linux")]
    pub(crate) async fn unpacked(
        &self,
        digests: &[String],
        ids: IdRange,
        progress: &Progress,
    ) -> Result<Vec<PathBuf>> {
        let parent = self.folder(format!("unpacked/{}-{}", ids.first_uid, ids.first_gid))?;
        let folders: Vec<_> = digests.iter().map(|digest| parent.join(digest)).collect();
        if folders.iter().all(|folder| folder.exists()) {
            return Ok(folders);
        }
        let _unpacking = host::lock(&parent, Sharing::Exclusive).await?;
        for (digest, folder) in digests
            .iter()
            .zip(&folders)
            .filter(|(_, folder)| !folder.exists())
        {
            let job = Job::Unpack(super::Unpack {
                layer: self.layer_path(digest),
                destination: folder.clone(),
                shift: ids.shift(),
            });
            helper::run(&job, |step, fraction| {
                progress(step, BUILD_SHARE + fraction * (1.0 - BUILD_SHARE))
            })
            .await?;
        }
        Ok(folders)
    }

    /// Keeps layers for as long as the file `list`, which this writes, exists.
    pub(crate) fn pin(&self, owner: &str, layers: &[String], list: &Path) -> Result<()> {
        fs::write(list, layers.join("\n")).context(list.display())?;
        self.link_pin(owner, list)
    }

    pub(crate) fn link_pin(&self, owner: &str, list: &Path) -> Result<()> {
        self.unpin(owner);
        std::os::unix::fs::symlink(list, self.folder("pins")?.join(owner))
            .context("cannot record which layers are in use")
    }

    /// The folder for what microVMs make of these layers. It is deleted with any of them.
    pub(crate) fn machine_folder(&self, layers: &[String]) -> Result<PathBuf> {
        let list = layers.join("\n");
        let folder = self.folder(format!(
            "machines/{}",
            &hex::encode(Sha256::digest(&list))[..32]
        ))?;
        fs::write(folder.join("layers"), list)
            .context(folder.display())
            .map(|()| folder)
    }

    pub(crate) fn unpin(&self, owner: &str) {
        // A link that is left behind points nowhere, and keeps nothing.
        let _ = fs::remove_file(self.root.join("pins").join(owner));
    }

    /// Deletes what no image, box or checkpoint uses.
    pub(crate) async fn sweep(&self) -> Result<()> {
        let _alone = host::lock(&self.folder("layers")?, Sharing::Exclusive).await?;
        let mut used: HashSet<String> = self
            .all()
            .into_iter()
            .flat_map(|image| image.layers)
            .collect();
        for pin in children(&self.root.join("pins")) {
            match read_list(&pin) {
                Ok(list) => used.extend(list),
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    fs::remove_file(&pin).context(pin.display())?
                }
                Err(error) => return Err(error).context(pin.display()),
            }
        }
        let unused = |path: &PathBuf| {
            !used.contains(&*path.file_prefix().unwrap_or_default().to_string_lossy())
        };
        for layer in children(&self.root.join("layers")).filter(unused) {
            fs::remove_file(&layer).context(layer.display())?;
        }
        let mut folders: Vec<_> = children(&self.root.join("work")).collect();
        let is_orphan = |machine: &PathBuf| {
            !read_list(&machine.join("layers"))
                .is_ok_and(|list| list.iter().all(|layer| used.contains(layer)))
        };
        for folder in children(&self.root.join("unpacked"))
            .flat_map(|ids| children(&ids))
            .filter(unused)
            .chain(children(&self.root.join("machines")).filter(is_orphan))
        {
            // Half a folder must not keep the name of a whole one.
            let doomed = folder.with_extension("deleted");
            folders.push(fs::rename(&folder, &doomed).map_or(folder, |()| doomed));
        }
        if cfg!(target_os = "linux") {
            return helper::run(&Job::Delete(folders), |_, _| {}).await;
        }
        folders
            .iter()
            .try_for_each(fs::remove_dir_all)
            .context("cannot clear the cache")
    }
}
