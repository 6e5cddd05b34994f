//! The `local` runtime: runc or crun over an overlay, with no daemon and no registry.

mod cgroups;
mod checks;
mod config;
mod folder;
mod network;
mod process;
mod start;
mod teardown;

use std::{path::PathBuf, sync::Arc, time::Duration};

use async_trait::async_trait;
use deskbox_proto::{
    Context, Error, Result,
    transport::connect_unix,
    v1::{BoxInfo, BoxSpec, Check, Log},
};

use crate::{
    Connection, Images, Progress, Runtime,
    helper::{self, Job},
    host::{self, IdRange},
};
use cgroups::Cgroups;
use folder::BoxFolder;
use network::Uplink;
use process::Process;
pub use start::Start;
pub use teardown::Teardown;

/// Enough for a desktop to start and for a browser's profile.
const START_BYTES: u64 = 64 << 20;
const START_DEADLINE: Duration = Duration::from_secs(120);

pub struct LocalRuntime {
    boxes: PathBuf,
    images: Arc<Images>,
    agent: PathBuf,
}

impl LocalRuntime {
    /// Boxes get a folder each in `boxes`, and run the executable `agent`.
    pub fn new(boxes: PathBuf, images: Arc<Images>, agent: PathBuf) -> Self {
        // A box's processes become our children, so that we reap them even where PID 1 would not.
        let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
        Self {
            boxes,
            images,
            agent,
        }
    }

    fn folder(&self, id: &str) -> BoxFolder {
        BoxFolder(self.boxes.join(id))
    }

    fn agent(&self) -> Result<PathBuf> {
        self.agent.canonicalize().map_err(|error| {
            Error::precondition(format!(
                "cannot find the agent at {}: {error}",
                self.agent.display()
            ))
            .with_hint("keep deskbox-agent in the same folder as deskbox")
        })
    }
}

fn engine() -> Result<PathBuf> {
    // crun refuses hybrid cgroups, and runc runs everywhere.
    host::tool("runc", "runc").or_else(|missing| host::tool("crun", "crun").map_err(|_| missing))
}

#[async_trait]
impl Runtime for LocalRuntime {
    async fn check(&self) -> Vec<Check> {
        checks::run(self).await
    }

    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String> {
        // What is missing should be said before a build of minutes, and not after it.
        let ids = IdRange::find()?;
        engine()?;
        self.agent()?;
        Uplink::plan(spec.network())?;
        let hold = self.images.hold().await?;
        let image = self.images.ensure(spec, refresh, progress).await?;
        self.images.unpacked(&image, ids, progress).await?;
        drop(hold);
        if refresh {
            self.images.sweep().await?;
        }
        Ok(image.name)
    }

    async fn create(&self, info: &mut BoxInfo) -> Result<()> {
        let ids = IdRange::find()?;
        let cgroups = Cgroups::find(ids.rootless);
        cgroups.settle_limits(info)?;
        let network = info.spec.as_ref().map(BoxSpec::network).unwrap_or_default();
        host::private_folder(&self.boxes)?;
        host::require_space(&self.boxes, START_BYTES, "a box")?;

        let hold = self.images.hold().await?;
        let image = self.images.get(&info.image).ok_or_else(|| {
            Error::unavailable("the image was removed meanwhile").with_retry(true)
        })?;
        let layers = self.images.unpacked(&image, ids, &|_, _| {}).await?;
        let folder = self.folder(&info.id);
        host::private_folder(&folder.0)?;
        self.images.pin(&info.id, &image, &folder.layer_list())?;
        drop(hold);

        let job = Job::Start(Start {
            config: config::build(info, ids, &cgroups, network::firewall(network)?),
            id: info.id.clone(),
            engine: engine()?,
            agent: self.agent()?,
            uplink: Uplink::plan(network)?,
            shift: ids.shift(),
            layers,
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

    async fn ended(&self, id: &str) -> Result<()> {
        all_ended(self.folder(id).processes()?).await
    }

    async fn console(&self, id: &str) -> Result<Log> {
        Log::tail_of(&self.folder(id).console()).context("cannot read the box's console")
    }

    async fn remove(&self, id: &str) -> Result<()> {
        let folder = self.folder(id);
        let processes = folder.processes()?;
        if folder.0.exists() {
            helper::run(
                &Job::Teardown(Teardown {
                    id: id.to_owned(),
                    engine: engine().ok(),
                    shift: IdRange::find()?.shift(),
                    folder,
                }),
                |_, _| {},
            )
            .await?;
        }
        self.images.unpin(id);
        all_ended(processes).await
    }
}

async fn all_ended(processes: Vec<Process>) -> Result<()> {
    for process in processes {
        process.ended().await.context("cannot watch the box")?;
    }
    Ok(())
}
