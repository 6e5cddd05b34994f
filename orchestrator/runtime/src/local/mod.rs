//! The `local` runtime: runc or crun over an overlay, with no daemon and no registry.

mod cgroups;
mod checks;
mod config;
mod control;
pub mod folder;
pub mod network;
pub mod process;
pub mod shared;
mod snapshot;
pub mod stage;
pub mod start;

use std::{path::PathBuf, time::Duration};

use async_trait::async_trait;
use deskbox_proto::{
    Context, Error, Result,
    transport::connect_unix,
    v1::{BoxInfo, BoxSpec, Capability, Check, Log, Network},
};
use tokio::sync::OnceCell;

use crate::{
    Checkpoint, Connection, Ending, Offer, Progress, Restored, Runtime, Workshop,
    helper::{self, Job},
    host::{self, IdRange},
    image::read_list,
};
use cgroups::Cgroups;
use control::Change;
pub use control::Control;
use folder::BoxFolder;
use network::Uplink;
use process::Process;
pub use snapshot::Snapshot;
pub use start::Start;

/// Enough for a desktop to start and for a browser's profile.
const START_BYTES: u64 = 64 << 20;
const START_DEADLINE: Duration = Duration::from_secs(120);

pub struct LocalRuntime {
    workshop: Workshop,
    has_namespaces: OnceCell<()>,
}

impl LocalRuntime {
    pub fn new(workshop: Workshop) -> Self {
        // A box's processes become our children, so that we reap them even where PID 1 would not.
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self {
            workshop,
            has_namespaces: OnceCell::new(),
        }
    }

    pub fn folder(&self, id: &str) -> BoxFolder {
        BoxFolder(self.workshop.boxes.join(id))
    }

    /// Makes a box's folder, which keeps the layers that `find` gives.
    pub async fn lay_out(
        &self,
        id: &str,
        find: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<BoxFolder> {
        let (Workshop { boxes, images, .. }, folder) = (&self.workshop, self.folder(id));
        host::private_folder(boxes)?;
        host::require_space(boxes, START_BYTES, "a box")?;
        let _hold = images.hold().await?;
        let layers = find()?;
        host::private_folder(&folder.0)?;
        images
            .pin(id, &layers, &folder.layer_list())
            .map(|()| folder)
    }

    pub fn layers_of(&self, image: &str) -> Result<Vec<String>> {
        let found = self.workshop.images.get(image).map(|image| image.layers);
        found.ok_or_else(|| Error::unavailable("the image was removed meanwhile").with_retry(true))
    }

    /// Lets a checkpoint keep the layers that a box has.
    pub fn pass_layers_on(&self, id: &str, checkpoint: &Checkpoint) -> Result<()> {
        self.workshop.images.pin(
            &checkpoint.id,
            &self.folder(id).layers()?,
            &checkpoint.layer_list(),
        )
    }

    async fn control(&self, id: &str, change: Change) -> Result<()> {
        let (folder, shift) = (self.folder(id), IdRange::find()?.shift());
        let job = Job::Control(Control {
            change,
            id: id.to_owned(),
            engine: engine().ok(),
            shift,
            folder,
        });
        helper::run(&job, |_, _| {}).await
    }

    async fn end(&self, id: &str, change: Change) -> Result<()> {
        let folder = self.folder(id);
        let processes = folder.processes()?;
        if folder.0.exists() {
            self.control(id, change).await?;
        }
        all_ended(processes).await
    }
}

pub fn no_engine_images() -> Error {
    Error::unsupported("it runs no engine's images")
        .with_hint("give --image-dir a root filesystem, or use Docker or Podman")
}

fn engine() -> Result<PathBuf> {
    // crun refuses hybrid cgroups, and runc runs everywhere.
    host::tool("runc", "runc").or_else(|missing| host::tool("crun", "crun").map_err(|_| missing))
}

#[async_trait]
impl Runtime for LocalRuntime {
    async fn offer(&self) -> Result<Offer> {
        let ids = IdRange::find()?;
        engine()?;
        self.workshop.agent()?;
        self.workshop.images.check_has_or_can_build()?;
        let probe = async || helper::run(&Job::Probe, |_, _| {}).await;
        self.has_namespaces.get_or_try_init(probe).await?;
        let cgroups = Cgroups::find(ids.rootless);
        Ok(Offer::from([
            (Capability::Pause, cgroups.require(&cgroups::LIMITS)),
            (Capability::Stop, Ok(())),
            (Capability::MemoryLimit, cgroups.require(&cgroups::LIMITS)),
            (Capability::CpuLimit, cgroups.require(&["cpu"])),
            (Capability::DiskLimit, stage::disk_tools().map(drop)),
            (Capability::Mounts, Ok(())),
            (
                Capability::Network,
                Uplink::plan(Network::Internet).map(drop),
            ),
            (Capability::EngineImages, Err(no_engine_images())),
        ]))
    }

    async fn check(&self) -> Vec<Check> {
        checks::run(&self.workshop).await
    }

    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String> {
        let images = &self.workshop.images;
        let hold = images.hold().await?;
        let image = images.ensure(spec, refresh, progress).await?;
        images
            .unpacked(&image.layers, IdRange::find()?, progress)
            .await?;
        drop(hold);
        if refresh {
            images.sweep().await?;
        }
        Ok(image.name)
    }

    async fn create(&self, info: &BoxInfo) -> Result<()> {
        self.lay_out(&info.id, || self.layers_of(&info.image))
            .await?;
        self.restart(info).await
    }

    async fn restore(&self, info: &BoxInfo, checkpoint: &Checkpoint) -> Result<Restored> {
        if checkpoint.files().exists() {
            let folder = self
                .lay_out(&info.id, || Ok(read_list(&checkpoint.layer_list())?))
                .await?;
            std::os::unix::fs::symlink(checkpoint.files(), folder.origin())
                .context("cannot record the box's checkpoint")?;
        } else {
            self.lay_out(&info.id, || checkpoint.portable_layers())
                .await?;
        }
        self.restart(info).await.map(|()| Restored::FILES)
    }

    async fn save(&self, info: &BoxInfo, checkpoint: &Checkpoint, _: bool) -> Result<u64> {
        self.pass_layers_on(&info.id, checkpoint)?;
        let (job, mut bytes) = (
            Snapshot {
                folder: self.folder(&info.id),
                destination: checkpoint.files(),
            },
            0,
        );
        helper::run(&Job::Snapshot(job), |total, _| {
            bytes = total.parse().unwrap_or(0)
        })
        .await?;
        Ok(bytes)
    }

    async fn make_portable(&self, checkpoint: &Checkpoint) -> Result<()> {
        let _hold = self.workshop.images.hold().await?;
        let mut layers = read_list(&checkpoint.layer_list())?;
        layers.push(self.workshop.images.pack(checkpoint.files()).await?);
        self.workshop.mark_portable(checkpoint, &layers)
    }

    async fn restart(&self, info: &BoxInfo) -> Result<()> {
        let (ids, folder) = (IdRange::find()?, self.folder(&info.id));
        let (spec, placement) = (
            info.spec.clone().unwrap_or_default(),
            info.placement.clone().unwrap_or_default(),
        );
        let mut layers = self
            .workshop
            .images
            .unpacked(&folder.layers()?, ids, &|_, _| {})
            .await?;
        layers.extend(folder.origin().read_link());
        let firewall = network::firewall(&spec).await?;
        let job = Job::Start(Start {
            config: config::build(info, ids, &Cgroups::find(ids.rootless), firewall),
            id: info.id.clone(),
            engine: engine()?,
            agent: self.workshop.agent()?,
            uplink: Uplink::plan(spec.network())?,
            layers,
            disk_bytes: placement.disk_bytes,
            mounts: placement.mounts.iter().map(Into::into).collect(),
            ids,
            folder,
        });
        let started = tokio::time::timeout(START_DEADLINE, helper::run(&job, |_, _| {})).await;
        started.map_err(|_| Error::timeout("the container did not start within 2m"))?
    }

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>> {
        match connect_unix(&self.folder(id).socket()) {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(Error::unavailable(format!(
                "box {id} is not running: {error}"
            ))),
        }
    }

    async fn set_paused(&self, id: &str, paused: bool) -> Result<()> {
        match paused {
            true => self.control(id, Change::Freeze).await,
            false if self.folder(id).pause_marker().exists() => {
                self.control(id, Change::Thaw).await
            }
            false => Ok(()),
        }
    }

    async fn stop(&self, id: &str) -> Result<()> {
        self.end(id, Change::Stop).await
    }

    async fn ended(&self, id: &str) -> Result<Ending> {
        let folder = self.folder(id);
        all_ended(folder.processes()?).await?;
        let has_killed = folder
            .cgroup()
            .is_some_and(|cgroup| cgroups::has_killed(&cgroup));
        Ok(if has_killed {
            Ending::OutOfMemory
        } else {
            Ending::Other
        })
    }

    async fn console(&self, id: &str) -> Result<Log> {
        Log::tail_of(&self.folder(id).console()).context("cannot read the box's console")
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.end(id, Change::Remove)
            .await
            .map(|()| self.workshop.images.unpin(id))
    }
}

async fn all_ended(processes: Vec<Process>) -> Result<()> {
    for process in processes {
        process.ended().await.context("cannot watch the box")?;
    }
    Ok(())
}
