//! A box's image at a vendor, which is built once for each hash of what goes into it.

use std::{
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use bytes::Bytes;
use deskbox_proto::{Context, Error, Result, v1::BoxSpec};
use flate2::{Compression, write::GzEncoder};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::timeout;

use super::CloudRuntime;
use crate::{
    Images, Progress, blocking,
    image::{BUILD_DEADLINE, Destination, Recipe, agent_layer, architecture},
};

/// What every vendor runs, as ELF numbers it.
const X86_64: [u8; 2] = [62, 0];
const OTHER_AGENT: &str = "deskbox-agent-x86_64";
/// No vendor says how far a build is, so the bar follows its log. Ours has about this many lines.
const USUAL_LINES: f64 = 2500.0;

/// A file to put at the image's root, and a command to run as root after that.
pub struct Step {
    pub file: &'static str,
    pub contents: Bytes,
    pub command: String,
}

pub struct Build {
    /// Of lower-case letters, digits and hyphens.
    pub name: String,
    pub base: String,
    spec: BoxSpec,
    script: String,
    agent: PathBuf,
    images: Arc<Images>,
    /// It is taken by the first try.
    refresh: std::sync::atomic::AtomicBool,
}

pub fn gzip(contents: &[u8]) -> io::Result<Bytes> {
    let mut output = GzEncoder::new(Vec::new(), Compression::fast());
    output.write_all(contents)?;
    output.finish().map(Bytes::from)
}

pub fn sha256(contents: &[u8]) -> String {
    hex::encode(Sha256::digest(contents))
}

/// Shows the last line of a build's log, of which there have been `count`.
pub fn show_log(progress: &Progress, line: &str, count: usize) {
    progress(
        &deskbox_proto::text::shorten(line.trim(), 80),
        1.0 - (-2.0 * count as f64 / USUAL_LINES).exp(),
    );
}

impl Build {
    /// The packages come first, so that a vendor's cache has them when only the agent is new.
    pub async fn steps(&self) -> Result<[Step; 2]> {
        let (session, agent) = (Recipe::of(&self.spec).session, self.agent.clone());
        let files = blocking(move || gzip(&[session, agent_layer(&agent)?].concat()))
            .await
            .context("cannot pack the agent")?;
        let step = |file, contents, command: &str| Step {
            file,
            contents,
            command: format!("{command} /{file} && rm /{file}"),
        };
        Ok([
            step("deskbox-packages.sh", self.script.clone().into(), "sh"),
            step(
                "deskbox-files.tar.gz",
                files,
                "tar --extract --gzip --ignore-zeros --directory / --file",
            ),
        ])
    }

    /// For a vendor that builds nothing itself.
    pub async fn push(&self, to: &Destination, progress: &Progress) -> Result<()> {
        if cfg!(not(target_os = "linux")) || architecture() != "amd64" {
            return Err(Error::unsupported("the vendor builds no images, and this machine cannot build one for it")
                .with_hint("run the same `deskbox image build` once on Linux on x86-64, with this version of deskbox"));
        }
        let refresh = self
            .refresh
            .swap(false, std::sync::atomic::Ordering::Relaxed);
        self.images
            .push(Recipe::of(&self.spec), refresh, &self.agent, to, progress)
            .await
    }
}

/// What the server knows of an image at the vendor.
#[derive(Default, Serialize, Deserialize)]
struct Built {
    /// When it was last built with `--refresh`. Checkpoints need the older one, so that makes a new name.
    refreshed: Option<SystemTime>,
    reference: Option<String>,
}

fn is_x86_64(program: &Path) -> bool {
    let mut machine = [0; 2];
    File::open(program)
        .and_then(|file| std::os::unix::fs::FileExt::read_exact_at(&file, &mut machine, 18))
        .is_ok()
        && machine == X86_64
}

impl CloudRuntime {
    async fn agent(&self) -> Result<&(PathBuf, String)> {
        let find = async || {
            let own = self.workshop.agent()?;
            let other = own.with_file_name(OTHER_AGENT);
            let agent = [own, other.clone()]
                .into_iter()
                .find(|path| is_x86_64(path))
                .ok_or_else(|| {
                    Error::precondition(
                        "cloud vendors run x86-64, and this agent is for another processor",
                    )
                    .with_hint(format!(
                        "put the deskbox-agent of this version's x86_64 archive at {}",
                        other.display()
                    ))
                })?;
            blocking(move || Ok((agent.clone(), sha256(&std::fs::read(agent)?))))
                .await
                .context("cannot read the agent")
        };
        self.agent.get_or_try_init(find).await
    }

    fn image_folder(&self) -> String {
        format!(
            "sandboxes/images/{}",
            &sha256(
                format!(
                    "{} {:?} {}",
                    self.api.endpoint, self.api.settings, self.api.runtime
                )
                .as_bytes()
            )[..12]
        )
    }

    pub(super) async fn ensure_image(
        &self,
        spec: &BoxSpec,
        refresh: bool,
        progress: &Progress,
    ) -> Result<String> {
        let (images, recipe, (agent, agent_hash)) =
            (&self.workshop.images, Recipe::of(spec), self.agent().await?);
        let (base, mut script) = (images.base_of(&recipe), images.script_of(&recipe));
        let inputs = sha256(
            [
                base.as_bytes(),
                script.as_bytes(),
                &recipe.session,
                agent_hash.as_bytes(),
            ]
            .concat()
            .as_slice(),
        );
        let path = format!("{}/{inputs}", self.image_folder());
        let known = async || self.read::<Built>(&path).await;
        if let Some(reference) = known().await?.reference.filter(|_| !refresh) {
            return Ok(reference);
        }
        progress("Waiting for another build", 0.0);
        let _building = self.building.lock().await;
        let mut built = if refresh {
            Built {
                refreshed: Some(SystemTime::now()),
                reference: None,
            }
        } else {
            known().await?
        };
        if let Some(reference) = built.reference {
            return Ok(reference);
        }
        // The vendor's cache must not know the script.
        script.extend(
            built
                .refreshed
                .map(|time| format!("\n# {}\n", prost_types::Timestamp::from(time))),
        );
        let variant = recipe.name.split('-').next().unwrap_or_default();
        let name = format!(
            "deskbox-{variant}-{}",
            &sha256((inputs + &script).as_bytes())[..12]
        );
        let build = Build {
            name,
            base,
            spec: spec.clone(),
            script,
            agent: agent.clone(),
            images: images.clone(),
            refresh: refresh.into(),
        };
        progress(&format!("Building at {}", self.api.provider.title), 0.0);
        tracing::info!(
            runtime = self.api.runtime,
            image = build.name,
            "an image is wanted of a vendor"
        );
        let reference = timeout(
            BUILD_DEADLINE,
            self.ask(|| self.vendor.build(&build, progress)),
        )
        .await;
        let reference = reference
            .map_err(|_| Error::timeout("the image was not built within 2h"))?
            .map_err(|error| error.within("cannot build the image"))?;
        built.reference = Some(reference.clone());
        self.write(&path, &built).await.map(|()| reference)
    }

    /// Somebody has deleted it at the vendor.
    pub(super) async fn forget_image(&self, reference: &str) -> Result<()> {
        let folder = self.image_folder();
        for object in self.workshop.objects.list(&folder).await? {
            let path = format!("{folder}/{}", object.name);
            let mut built: Built = self.read(&path).await?;
            if built
                .reference
                .take_if(|known| known == reference)
                .is_some()
            {
                self.write(&path, &built).await?;
            }
        }
        Ok(())
    }
}
