//! The boxes of one orchestrator: their records, and their lives from creation to removal.

mod adoption;
mod attachment;
mod checkpoints;
mod creation;
mod custody;
mod doctor;
mod entry;
mod host_ports;
mod hosts;
mod images;
mod lifecycle;
mod lifetimes;
mod logins;
mod masks;
mod metrics;
mod mounts;
mod pools;
mod profiles;
mod provision;
mod registry;
mod removal;
mod request;
mod running;
mod scheduler;
mod secrets;
mod store;
mod tokens;
mod traces;
mod vault;

use std::{path::PathBuf, sync::Arc, time::Duration};

use deskbox_proto::{
    Result,
    transport::Transport,
    v1::{BoxEvent, BoxInfo, ListBoxesRequest, Log, Pool, RuntimeConfig},
};
use deskbox_runtime::{Images, Workshop};
use futures::stream::BoxStream;
use tokio::sync::{Semaphore, watch};

pub use entry::Visit;
use hosts::Hosts;
pub use lifetimes::stops_itself;
pub use metrics::Metrics;
use registry::Registry;
pub use registry::is_wanted;
pub use request::way_to_the_host;
use scheduler::Scheduler;
use store::Store;
pub use tokens::Token;
pub use traces::{Call, Recorded, Repetition, Retention, Traces};
pub use vault::{SIGNATURE_BYTES, Vault};

/// What the server's owner has set.
pub struct Settings {
    pub database: PathBuf,
    /// It seals secrets and logins, and signs tickets.
    pub key: String,
    /// Where local boxes and browser profiles get folders.
    pub state: PathBuf,
    pub agent: PathBuf,
    pub images: Images,
    pub runtimes: Vec<RuntimeConfig>,
    pub pools: Vec<Pool>,
    pub rules: Rules,
}

pub struct Rules {
    pub default_ttl: Option<Duration>,
    pub default_idle: Option<Duration>,
    /// How many requests may wait for room, and for how long.
    pub queue_length: usize,
    pub queue_wait: Duration,
    pub retention: Retention,
}

pub struct Fleet {
    workshop: Workshop,
    profiles: PathBuf,
    rules: Rules,
    hosts: Hosts,
    store: Store,
    registry: Registry,
    scheduler: Arc<Scheduler>,
    /// More boots at once than this only make each of them slower.
    boots: Semaphore,
    requests: creation::Requests,
    pools: pools::Pools,
    tokens: tokens::Tokens,
    checkpoints: checkpoints::Checkpoints,
    pub traces: Traces,
    /// It changes whenever a pool may have lost a box or gained room.
    stirred: watch::Sender<()>,
    pub metrics: Metrics,
    pub vault: Vault,
}

impl Fleet {
    /// Opens the store, adopts the boxes in it, and clears away those that a crash left half made.
    pub async fn open(settings: Settings) -> Result<Arc<Self>> {
        let store = Store::open(&settings.database).await?;
        let workshop = Workshop {
            server_id: store.server_id().await?,
            boxes: settings.state.join("boxes"),
            images: settings.images.into(),
            agent: settings.agent,
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let traces = Traces::open(
            settings.state.join("traces"),
            settings.rules.retention,
            Vault::new(&settings.key),
        );
        let fleet = Arc::new(Self {
            hosts: Hosts::open(&workshop, settings.runtimes, &store).await?,
            tokens: tokens::Tokens::open(&store).await?,
            profiles: settings.state.join("profiles"),
            rules: settings.rules,
            registry: Registry::new(traces.clone()),
            checkpoints: checkpoints::Checkpoints::new(settings.state.join("checkpoints")),
            traces,
            scheduler: Arc::default(),
            boots: Semaphore::new(cores * 4),
            requests: Default::default(),
            pools: Default::default(),
            stirred: Default::default(),
            metrics: Metrics::default(),
            vault: Vault::new(&settings.key),
            workshop,
            store,
        });
        fleet.traces.mask_also(fleet.all_masks().await?);
        let unfinished = fleet.open_checkpoints().await?;
        fleet.adopt(unfinished).await?;
        fleet.traces.end_all_but(
            fleet
                .registry
                .entries()
                .iter()
                .map(|entry| entry.id.clone())
                .collect(),
        );
        fleet.keep_pruning_retired();
        fleet.open_pools(settings.pools).await?;
        Ok(fleet)
    }

    pub fn list(&self, filter: &ListBoxesRequest) -> Vec<BoxInfo> {
        let boxes = self
            .registry
            .entries()
            .into_iter()
            .map(|entry| entry.info());
        boxes.filter(|info| is_wanted(filter, info)).collect()
    }

    pub fn watch(&self, filter: ListBoxesRequest) -> BoxStream<'static, Result<BoxEvent>> {
        self.registry.watch(filter)
    }

    pub fn get(&self, selector: &str) -> Result<BoxInfo> {
        Ok(self.registry.find(selector)?.info())
    }

    pub async fn console(&self, selector: &str) -> Result<Log> {
        let entry = self.registry.find(selector)?;
        entry.host.runtime.console(&entry.id).await
    }

    /// The connection to a box that is ready for a short call.
    pub async fn agent(self: &Arc<Self>, selector: &str) -> Result<Transport> {
        Ok(self.visit(selector).await?.agent())
    }

    /// Like [`Self::visit`], for somebody who only looks on. The box can go idle meanwhile, and is not resumed.
    pub fn glance(&self, selector: &str) -> Result<Visit> {
        let entry = self.registry.find(selector)?;
        entry.check_is_ready().map(|()| entry.begin_glance())
    }

    /// Resolves when the box has been removed.
    pub fn removal(&self, selector: &str) -> Result<impl Future<Output = ()> + use<>> {
        Ok(self.registry.find(selector)?.gone.clone().cancelled_owned())
    }
}
