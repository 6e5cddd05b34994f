//! Where boxes run, and the images that they run from. Nothing here knows a desktop operation.

// Elsewhere there are only engines, and what else `local` shares with them goes unused.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod checkpoint;
mod checks;
mod cloud;
mod engine;
mod helper;
mod host;
mod image;
mod kubernetes;
#[cfg(target_os = "linux")]
mod local;
#[cfg(target_os = "linux")]
mod microvm;
mod objects;
mod policy;
mod rights;
mod sparse;

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use async_trait::async_trait;
use deskbox_proto::{
    Error, Result,
    transport::Transport,
    v1::{BoxInfo, BoxSpec, Capability, Check, ImageInfo, Log, RuntimeConfig, RuntimeKind},
};
use tokio::io::{AsyncRead, AsyncWrite};

pub use checkpoint::{Checkpoint, Restored};
pub use cloud::{GONE, Keys, Provider, provider, provider_of};
#[cfg(target_os = "linux")]
pub use helper::{HELPER_ARGUMENT, helper_main};
pub use host::{blocking, free_bytes, private_folder};
pub use image::{ImageSettings, Images, OwnFolder, Progress, list_apps, resolve_apps, write_whole};
pub use objects::{Objects, compressed, decompressed};

pub const DEFAULT_MEMORY_BYTES: u64 = 4 << 30;
pub const DEFAULT_CLOUD_CPUS: f64 = 2.0;

/// Longer than a box's init gives its programs.
const STOP_GRACE: std::time::Duration = std::time::Duration::from_secs(10);

/// A byte stream to a box's agent.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// For each capability, that a runtime has it or why it does not.
pub type Offer = BTreeMap<Capability, Result<()>>;

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    OutOfMemory,
    /// An attached desktop's agent does not answer.
    Unreachable,
    /// In the runtime's own words.
    Told(String),
    /// It has not ended, but its vendor has paused it.
    Paused,
    Other,
}

/// Boxes outlive the orchestrator, so a runtime finds each one again from its id alone.
/// Pausing, stopping and removing can be repeated, which is how a crash is made good.
#[async_trait]
pub trait Runtime: Send + Sync {
    /// Fails if it cannot run boxes at all.
    async fn offer(&self) -> Result<Offer>;

    /// Whether it can run boxes, and what to do where it cannot.
    async fn check(&self) -> Vec<Check>;

    /// Makes the image for `spec` ready to start from, and returns its name.
    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String>;

    /// The images that it keeps outside the server's cache.
    async fn images(&self) -> Result<Vec<ImageInfo>> {
        Ok(Vec::new())
    }

    async fn remove_image(&self, _name: &str) -> Result<()> {
        Ok(())
    }

    /// Refuses while removing the runtime could leave something behind.
    async fn check_can_go(&self) -> Result<()> {
        Ok(())
    }

    /// Clears away what it keeps for boxes that are yet to come.
    async fn release(&self) {}

    /// Clears away what creations that were never answered have made since. The leader calls it again and again.
    async fn sweep(&self) -> Result<()> {
        Ok(())
    }

    /// How long a box may run at a time.
    fn longest_run(&self) -> Option<std::time::Duration> {
        None
    }

    /// Whether its boxes start on machines that others look after. Any number may then start at once,
    /// a start may be dropped, and [`Self::save`] takes a box that runs.
    fn is_remote(&self) -> bool {
        false
    }

    /// The lasting name of the image that a running box has got, where the name that it asked for may come to mean another.
    fn pinned_image(&self, _id: &str) -> Option<String> {
        None
    }

    /// Makes a running box's files outlast its processes, where they do not by themselves. It fails if they are lost.
    async fn keep_files(&self, _id: &str) -> Result<()> {
        Ok(())
    }

    /// Starts a new box. After a failure, the caller removes it.
    async fn create(&self, info: &BoxInfo) -> Result<()>;

    /// Starts a new box from one of its own checkpoints, or from one that has been made portable.
    async fn restore(&self, info: &BoxInfo, checkpoint: &Checkpoint) -> Result<Restored>;

    /// Fills a checkpoint from a box that is paused or stopped, and gives how many bytes that took.
    async fn save(&self, info: &BoxInfo, checkpoint: &Checkpoint, with_memory: bool)
    -> Result<u64>;

    /// Gives one of its checkpoints the form that can be exported, and that other runtimes take.
    async fn make_portable(&self, checkpoint: &Checkpoint) -> Result<()>;

    /// Removes what it has of a checkpoint outside that one's folder.
    async fn forget(&self, _checkpoint: &Checkpoint) -> Result<()> {
        Ok(())
    }

    /// Starts a stopped box from its files.
    async fn restart(&self, info: &BoxInfo) -> Result<()>;

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>>;

    /// Takes the place of `connect` where calls need more than a stream.
    fn transport(&self) -> Option<Transport> {
        None
    }

    async fn set_paused(&self, id: &str, paused: bool) -> Result<()>;

    /// Whether an [`Ending::Paused`] still holds.
    async fn is_paused(&self, _id: &str) -> bool {
        false
    }

    /// Gives a box's programs time to save their work, and keeps its files.
    async fn stop(&self, id: &str) -> Result<()>;

    /// Resolves once the box is not running.
    async fn ended(&self, id: &str) -> Result<Ending>;

    async fn console(&self, id: &str) -> Result<Log>;

    /// Removes all that there is of a box, however far its creation got.
    async fn remove(&self, id: &str) -> Result<()>;
}

/// What all the runtimes of one server share.
#[derive(Clone)]
pub struct Workshop {
    /// It marks what this server has made in an engine that others use too.
    pub server_id: String,
    /// Local boxes get a folder each in here.
    pub boxes: PathBuf,
    pub images: Arc<Images>,
    pub agent: PathBuf,
    pub objects: Objects,
    /// The secret from which the tokens of pods and sandboxes are derived.
    pub token_key: String,
    pub keys: Keys,
}

impl Workshop {
    /// Fills in the endpoint, and takes out a vendor's key. Nothing is contacted yet.
    pub fn open(&self, config: &mut RuntimeConfig) -> Result<Arc<dyn Runtime>> {
        match config.kind() {
            RuntimeKind::Unspecified => Err(Error::invalid("a runtime needs a kind")
                .with_hint("it is one of: local, docker, podman, microvm, kubernetes; a cloud is named with --provider")),
            kind if config.cloud.is_some() && kind != RuntimeKind::Cloud => {
                Err(Error::invalid("only a cloud has a provider, a key and their settings"))
            }
            kind if config.kubernetes.is_some() && kind != RuntimeKind::Kubernetes => {
                Err(Error::invalid("only a cluster has Kubernetes settings"))
            }
            kind if config.emulate && kind != RuntimeKind::Microvm => {
                Err(Error::invalid("only a microVM can be emulated"))
            }
            #[cfg(target_os = "linux")]
            RuntimeKind::Microvm if config.endpoint.is_empty() && config.tls_dir.is_empty() => Ok(
                Arc::new(microvm::MicrovmRuntime::new(self.clone(), config.emulate)),
            ),
            #[cfg(target_os = "linux")]
            RuntimeKind::Local if config.endpoint.is_empty() && config.tls_dir.is_empty() => {
                Ok(Arc::new(local::LocalRuntime::new(self.clone())))
            }
            RuntimeKind::Local | RuntimeKind::Microvm => {
                host::check_is_linux("run boxes without an engine")
                    .and(Err(Error::invalid("only an engine has an endpoint")))
            }
            RuntimeKind::Kubernetes => Ok(Arc::new(kubernetes::KubernetesRuntime::new(
                self.clone(),
                config,
            )?)),
            RuntimeKind::Cloud => Ok(Arc::new(cloud::CloudRuntime::new(self.clone(), config)?)),
 RuntimeKind::Docker | RuntimeKind::Podman => {
                Ok(Arc::new(engine::EngineRuntime::new(self.clone(), config)?))
            }
        }
    }

    pub fn agent(&self) -> Result<PathBuf> {
        let found = self.agent.canonicalize().and_then(|path| {
            let mut magic = [0; 4];
            std::io::Read::read_exact(&mut std::fs::File::open(&path)?, &mut magic)
                .map(|()| (path, magic))
        });
        let (path, magic) = found.map_err(|error| {
            Error::precondition(format!(
                "cannot find the agent at {}: {error}",
                self.agent.display()
            ))
            .with_hint("keep deskbox-agent in the same folder as deskbox")
        })?;
        match &magic {
            b"\x7fELF" => Ok(path),
            _ => Err(
                Error::precondition(format!("{} is not a Linux program", path.display()))
                    .with_hint("install a release archive, which has the agent for boxes"),
            ),
        }
    }
}
