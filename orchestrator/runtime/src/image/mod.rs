//! The cache of built images, which several servers may share.
//!
//! ```text
//! images/NAME.json         an image; writing this file is what completes a build
//! layers/DIGEST.tar.zst    its layers, with a box's own ids
//! unpacked/IDS/DIGEST/     a layer under one range of the host's ids
//! pins/OWNER               a link to a box's or a checkpoint's list of layers, which keeps them while it exists
//! machines/LAYERS/         those layers as a microVM's disk, and the boots that were saved on it
//! work/INPUTS/             a build under way, and its lock
//! ```

#[cfg(target_os = "linux")]
mod bootstrap;
mod description;
mod dockerfile;
mod export;
mod layers;
mod own;
mod push;
#[cfg(target_os = "linux")]
mod unpack;

use std::{
    collections::BTreeMap,
    fs,
    io::Write,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Context, Error, Result,
    v1::{BoxSpec, ImageInfo},
};
use serde::{Deserialize, Serialize};

use crate::{
    helper::{self, Job},
    host::{self, Sharing},
};
#[cfg(target_os = "linux")]
pub use bootstrap::Bootstrap;
pub use description::{Recipe, list_apps, resolve_apps};
pub(crate) use dockerfile::context;
pub(crate) use export::{CONTRACT, agent_layer, append, architecture};
pub(crate) use layers::{children, read_list};
pub use own::{OPAQUE_ATTRIBUTE, OwnFolder, Pack};
pub(crate) use push::Destination;
#[cfg(target_os = "linux")]
pub use unpack::Unpack;

/// The build's tree and downloads, the compressed layer, and room to unpack it.
pub const BUILD_BYTES: u64 = 3 << 30;
pub(crate) const BUILD_DEADLINE: Duration = Duration::from_secs(2 * 3600);
/// The part of the progress bar that building takes. Unpacking has the rest.
const BUILD_SHARE: f64 = 0.9;

/// Receives what is being done, and how much of the whole is done.
pub type Progress = dyn Fn(&str, f64) + Send + Sync;

/// The `[image]` table of the settings.
#[derive(Clone, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ImageSettings {
    /// A Debian mirror, in place of mmdebstrap's default.
    mirror: Option<String>,
    /// The Debian image that an engine builds on, in place of the official one.
    base: Option<String>,
}

pub struct Images {
    root: PathBuf,
    settings: ImageSettings,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    /// Digests, lowest first. The first holds the packages.
    pub layers: Vec<String>,
    /// Images with the same hash here share their package layer.
    package_inputs: String,
    built_at: SystemTime,
    packages: BTreeMap<String, String>,
}

impl Image {
    /// One that only a checkpoint keeps.
    pub(crate) fn of_layers(layers: Vec<String>) -> Self {
        Self {
            name: String::new(),
            layers,
            package_inputs: String::new(),
            built_at: SystemTime::now(),
            packages: BTreeMap::new(),
        }
    }
}

impl Images {
    pub fn new(root: PathBuf, settings: ImageSettings) -> Self {
        Self { root, settings }
    }

    pub fn list(&self) -> Vec<ImageInfo> {
        let describe = |image: Image| ImageInfo {
            size_bytes: image
                .layers
                .iter()
                .filter_map(|digest| fs::metadata(self.layer_path(digest)).ok())
                .map(|file| file.len())
                .sum(),
            name: image.name,
            built_at: Some(image.built_at.into()),
            packages: image.packages,
            runtime: String::new(),
        };
        self.all().into_iter().map(describe).collect()
    }

    /// `name` must be one that [`Self::list`] gives.
    pub async fn remove(&self, name: &str) -> Result<()> {
        fs::remove_file(self.record_path(name)).context(name)?;
        self.sweep().await
    }

    pub(crate) fn check_has_or_can_build(&self) -> Result<()> {
        match children(&self.root.join("images")).next() {
            Some(_) => Ok(()),
            None => host::tool("mmdebstrap", "mmdebstrap").map(drop),
        }
    }

    /// Whether the slow part of an image is built.
    pub(crate) fn has_packages_of(&self, recipe: &Recipe) -> bool {
        self.all()
            .iter()
            .any(|image| image.package_inputs == recipe.packages.hash())
    }

    fn save(&self, image: &Image) -> Result<()> {
        self.folder("images")?;
        write_whole(
            &self.record_path(&image.name),
            serde_json::json!(image).to_string().as_bytes(),
        )
    }

    pub(crate) fn folder(&self, name: impl AsRef<Path>) -> Result<PathBuf> {
        let path = self.root.join(name);
        host::private_folder(&path).map(|()| path)
    }

    /// A folder from which files can be moved into the cache. The caller must [`Self::hold`] that.
    pub(crate) fn scratch(&self) -> Result<tempfile::TempDir> {
        tempfile::tempdir_in(self.folder("work")?).context("cannot write to the cache")
    }

    /// Keeps every layer in place until the result is dropped.
    pub(crate) async fn hold(&self) -> Result<fs::File> {
        host::lock(&self.folder("layers")?, Sharing::Shared).await
    }

    fn record_path(&self, name: &str) -> PathBuf {
        self.root.join(format!("images/{name}.json"))
    }

    /// An image whose layers were deleted by hand counts as not built.
    fn read(&self, path: &Path) -> Option<Image> {
        let image: Image = serde_json::from_slice(&fs::read(path).ok()?).ok()?;
        image
            .layers
            .iter()
            .all(|digest| self.layer_path(digest).exists())
            .then_some(image)
    }

    pub(crate) fn get(&self, name: &str) -> Option<Image> {
        self.read(&self.record_path(name))
    }

    /// Oldest first.
    fn all(&self) -> Vec<Image> {
        let records = children(&self.root.join("images"));
        let mut images: Vec<_> = records
            .filter(|path| path.extension().is_some_and(|end| end == "json"))
            .filter_map(|path| self.read(&path))
            .collect();
        images
            .sort_by(|left, right| (left.built_at, &left.name).cmp(&(right.built_at, &right.name)));
        images
    }

    /// The image for `spec`, built first if need be. The caller must [`Self::hold`] the cache.
    pub(crate) async fn ensure(
        &self,
        spec: &BoxSpec,
        refresh: bool,
        progress: &Progress,
    ) -> Result<Image> {
        if !spec.image_dir.is_empty() {
            return self
                .ensure_own(OwnFolder::read(&spec.image_dir)?, progress)
                .await;
        }
        self.ensure_recipe(Recipe::of(spec), refresh, progress)
            .await
    }

    pub(crate) async fn ensure_recipe(
        &self,
        recipe: Recipe,
        refresh: bool,
        progress: &Progress,
    ) -> Result<Image> {
        if let Some(image) = self.get(&recipe.name).filter(|_| !refresh) {
            return Ok(image);
        }
        let inputs = recipe.packages.hash();
        let workshop = self.folder(format!("work/{inputs}"))?;
        progress("Waiting for another build", 0.0);
        let _building = host::lock(&workshop, Sharing::Exclusive).await?;

        let sibling = self
            .all()
            .into_iter()
            .rfind(|image| image.package_inputs == inputs);
        let mut image = match sibling.filter(|_| !refresh) {
            Some(sibling) => sibling,
            None => {
                self.build_packages(&recipe, &workshop.join("build"), progress)
                    .await?
            }
        };
        if recipe.is_kernel() {
            return self.save(&image).map(|()| image);
        }
        let session = workshop.join("session");
        let compressed =
            zstd::encode_all(&recipe.session[..], 0).context("cannot compress a layer")?;
        write_whole(&session, &compressed)?;
        image.name = recipe.name;
        image.layers = vec![image.layers[0].clone(), self.store_layer(session).await?];
        self.save(&image).map(|()| image)
    }

    #[cfg(not(target_os = "linux"))]
    async fn build_packages(&self, _: &Recipe, _: &Path, _: &Progress) -> Result<Image> {
        Err(host::check_is_linux("build an image without an engine")
            .expect_err("this is not Linux"))
    }

    #[cfg(target_os = "linux")]
    async fn build_packages(
        &self,
        recipe: &Recipe,
        work: &Path,
        progress: &Progress,
    ) -> Result<Image> {
        let program = host::tool("mmdebstrap", "mmdebstrap")?;
        let clear = async || helper::run(&Job::Delete(vec![work.to_owned()]), |_, _| {}).await;
        // An interrupted build leaves its tree here.
        clear().await?;
        host::require_space(&self.root, BUILD_BYTES, "building an image")?;
        host::private_folder(work)?;
        progress("Starting the build", 0.0);
        tracing::info!(image = recipe.name, "building an image");
        let built = async {
            let job = Job::Bootstrap(Bootstrap {
                program,
                inputs: recipe.packages.clone(),
                mirror: self.settings.mirror.clone(),
                is_kernel: recipe.is_kernel(),
                work: work.to_owned(),
            });
            let building = helper::run(&job, |step, fraction| {
                progress(step, fraction * BUILD_SHARE)
            });
            tokio::time::timeout(BUILD_DEADLINE, building)
                .await
                .map_err(|_| Error::timeout("the image was not built within 2h"))??;
            let versions = fs::read_to_string(work.join(bootstrap::VERSIONS_FILE))
                .context("cannot read the package list")?;
            let entry = |line: &str| {
                line.split_once('\t')
                    .map(|(name, version)| (name.to_owned(), version.to_owned()))
            };
            Ok(Image {
                name: recipe.name.clone(),
                layers: vec![self.store_layer(work.join(bootstrap::LAYER_FILE)).await?],
                package_inputs: recipe.packages.hash(),
                built_at: SystemTime::now(),
                packages: versions.lines().filter_map(entry).collect(),
            })
        }
        .await;
        clear().await?;
        built
    }
}

/// Replaces a file in one step, so that no reader and no crash meets half of it.
pub fn write_whole(path: &Path, contents: &[u8]) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(contents)?;
        file.as_file().sync_all()?;
        Ok(file.persist(path).map(drop)?)
    };
    write().context(format_args!("cannot write {}", path.display()))
}
