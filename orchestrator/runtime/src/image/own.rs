//! A user's own image, given as a folder.

use std::{
    collections::HashMap,
    ffi::OsString,
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::PathBuf,
    time::SystemTime,
};

use deskbox_proto::{
    Context, Error, Result,
    archive::{self, Chunks},
};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use super::{Image, Images, Progress};
use crate::{
    helper::{self, Job},
    host::{self, ID_COUNT, IdRange, Sharing},
};

/// How a layer says that a file of those below is deleted, or all that a folder has there.
pub const WHITEOUT_PREFIX: &str = ".wh.";
pub const OPAQUE_MARKER: &str = ".wh..wh..opq";
/// How an overlay says the latter. It says the former with a device whose number is 0.
pub const OPAQUE_ATTRIBUTE: &str = "user.overlay.opaque";

#[derive(Clone, Serialize, Deserialize)]
pub struct OwnFolder {
    path: PathBuf,
    /// Without one, the folder is a root filesystem.
    pub dockerfile: Option<String>,
}

impl OwnFolder {
    pub fn read(given: &str) -> Result<Self> {
        let path = fs::canonicalize(given)
            .context(format_args!("cannot read the image folder {given}"))?;
        let dockerfile = ["Dockerfile", "Containerfile"]
            .into_iter()
            .find(|name| path.join(name).is_file());
        if dockerfile.is_none() && !(path.join("etc").is_dir() && path.join("usr").is_dir()) {
            return Err(Error::invalid(format!(
                "{given} holds neither a Dockerfile nor a root filesystem with /etc and /usr"
            )));
        }
        Ok(Self {
            path,
            dockerfile: dockerfile.map(str::to_owned),
        })
    }

    fn entries(&self) -> walkdir::IntoIter {
        WalkDir::new(&self.path)
            .min_depth(1)
            .same_file_system(true)
            .sort_by_file_name()
            .into_iter()
    }

    /// It changes whenever any file does.
    pub(crate) async fn image_name(&self) -> Result<String> {
        let folder = self.clone();
        let fingerprint = move || {
            let mut hash = Sha256::new();
            for entry in folder.entries().flatten() {
                let stamp = fs::symlink_metadata(entry.path())
                    .map(|found| (found.ino(), found.size(), found.ctime(), found.ctime_nsec()));
                hash.update(format!("{:?} {:?}\n", entry.path(), stamp.ok()));
            }
            format!("own-{}", &hex::encode(hash.finalize())[..12])
        };
        tokio::task::spawn_blocking(fingerprint)
            .await
            .context("cannot read the image folder")
    }

    /// As a build context.
    pub(crate) fn stream(self) -> Chunks {
        archive::streamed(move |output| self.write(output, |_| 0).context(self.path.display()))
    }

    fn write(&self, output: impl Write, owner_in_box: impl Fn(u32) -> u32) -> io::Result<()> {
        let (mut archive, mut first_names) = (tar::Builder::new(output), HashMap::new());
        for entry in self.entries() {
            let path = entry?.into_path();
            let (found, mut header) = (fs::symlink_metadata(&path)?, tar::Header::new_gnu());
            let name = path.strip_prefix(&self.path).expect("it was found below");
            header.set_metadata(&found);
            header.set_uid(owner_in_box(found.uid()).into());
            header.set_gid(owner_in_box(found.gid()).into());
            let first_name = (found.is_file() && found.nlink() > 1).then(|| {
                first_names
                    .entry(found.ino())
                    .or_insert_with(|| name.to_owned())
            });
            if found.file_type().is_char_device() && found.rdev() == 0 {
                let mut marker = OsString::from(WHITEOUT_PREFIX);
                marker.push(name.file_name().unwrap_or_default());
                super::append(
                    &mut archive,
                    name.with_file_name(marker),
                    0o644,
                    0,
                    io::empty(),
                )?;
            } else if let Some(first_name) = first_name.filter(|first| *first != name) {
                header.set_entry_type(tar::EntryType::Link);
                header.set_size(0);
                archive.append_link(&mut header, name, first_name)?;
            } else if found.is_symlink() {
                archive.append_link(&mut header, name, fs::read_link(&path)?)?;
            } else if found.is_dir() {
                archive.append_data(&mut header, name, io::empty())?;
                if rustix::fs::lgetxattr(&path, OPAQUE_ATTRIBUTE, &mut [0; 1]).is_ok() {
                    super::append(
                        &mut archive,
                        name.join(OPAQUE_MARKER),
                        0o644,
                        0,
                        io::empty(),
                    )?;
                }
            } else if found.file_type().is_fifo() {
                archive.append_data(&mut header, name, io::empty())?;
            } else if found.is_file() {
                let file = File::open(&path).map_err(|error| {
                    io::Error::new(error.kind(), format!("{}: {error}", name.display()))
                })?;
                archive.append_data(&mut header, name, io::Read::take(file, found.len()))?;
            }
        }
        archive.finish()
    }
}

/// Makes a layer of a root filesystem. This runs in a helper.
#[derive(Serialize, Deserialize)]
pub struct Pack {
    folder: OwnFolder,
    layer: PathBuf,
    ids: IdRange,
}

impl Pack {
    pub fn run(self) -> Result<()> {
        // A tree may have the ids of an image, or those that it has when it is unpacked for boxes.
        let owner_in_box = |id: u32| {
            Some(id.checked_sub(self.ids.shift()).unwrap_or(id))
                .filter(|id| *id < ID_COUNT)
                .unwrap_or(0)
        };
        let pack = || {
            let mut compressed = zstd::Encoder::new(File::create(&self.layer)?, 1)?;
            self.folder.write(&mut compressed, owner_in_box)?;
            compressed.finish()?.sync_all()
        };
        pack().context(format_args!(
            "cannot make an image of {}",
            self.folder.path.display()
        ))
    }
}

impl Images {
    /// Stores a tree as a layer, and returns its digest. The caller must [`Self::hold`] the cache.
    pub(crate) async fn pack(&self, path: PathBuf) -> Result<String> {
        let work = self.scratch()?;
        let (folder, layer) = (
            OwnFolder {
                path,
                dockerfile: None,
            },
            work.path().join("layer"),
        );
        helper::run(
            &Job::Pack(Pack {
                folder,
                layer: layer.clone(),
                ids: IdRange::find()?,
            }),
            |_, _| {},
        )
        .await?;
        self.store_layer(layer).await
    }

    pub(super) async fn ensure_own(&self, folder: OwnFolder, progress: &Progress) -> Result<Image> {
        if folder.dockerfile.is_some() {
            return Err(Error::unsupported(
                "only a container engine can build a Dockerfile",
            ));
        }
        let name = folder.image_name().await?;
        if let Some(image) = self.get(&name) {
            return Ok(image);
        }
        let workshop = self.folder("work/own")?;
        let _building = host::lock(&workshop, Sharing::Exclusive).await?;
        if let Some(image) = self.get(&name) {
            return Ok(image);
        }
        progress("Reading the image folder", 0.1);
        let image = Image {
            layers: vec![self.pack(folder.path).await?],
            package_inputs: name.clone(),
            built_at: SystemTime::now(),
            packages: Default::default(),
            name,
        };
        self.save(&image).map(|()| image)
    }
}
