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
mod replicas;
mod request;
mod running;
mod runtimes;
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
use deskbox_runtime::{Images, Objects, Workshop};
use futures::stream::BoxStream;
use tokio::sync::{Semaphore, watch};

pub use entry::Visit;
use hosts::Hosts;
pub use lifetimes::stops_itself;
pub use metrics::Metrics;
use registry::Registry;
pub use registry::is_wanted;
pub use replicas::Leading;
pub use request::way_to_the_host;
use scheduler::Scheduler;
use store::Store;
pub use tokens::Token;
pub use traces::{Call, Recorded, Repetition, Retention, Traces};
pub use vault::{SIGNATURE_BYTES, Vault};

/// The SQLite files in the state folder: one for traces, and one for all else.
pub const DATABASE_FILES: [&str; 2] = ["traces.db", "store.db"];

/// What the server's owner has set.
pub struct Settings {
    /// A PostgreSQL database's address, in place of files in `state`.
    pub database: Option<String>,
    /// The same for an S3 bucket.
    pub objects: Option<String>,
    /// Where other replicas reach this server, if it is one.
    pub address: Option<String>,
    /// It seals secrets and logins, and signs tickets.
    pub key: String,
    /// Where local boxes get folders.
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
    membership: replicas::Membership,
    /// Those of the settings, for when this server comes to lead.
    configured_pools: Vec<Pool>,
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
    pub vault: Arc<Vault>,
}

impl Fleet {
    /// Opens the store, and returns once this server has adopted the boxes in it, or follows the one that has.
    pub async fn open(settings: Settings) -> Result<Arc<Self>> {
        let (trace_store, store) = match &settings.database {
            Some(address) => Store::in_server(address)
                .await
                .map(|store| (store.clone(), store))?,
            None => {
                // Traces are written often, and must not keep a box's record waiting.
                let [traces, rest] = DATABASE_FILES.map(|name| settings.state.join(name));
                tokio::try_join!(Store::in_file(&traces, false), Store::in_file(&rest, true))?
            }
        };
        let objects = match &settings.objects {
            Some(address) => Objects::in_bucket(address).await?,
            None => Objects::in_folder(&settings.state)?,
        };
        let vault = Arc::new(Vault::new(&settings.key));
        let workshop = Workshop {
            server_id: store.server_id().await?,
            boxes: settings.state.join("boxes"),
            images: settings.images.into(),
            agent: settings.agent,
            objects: objects.clone(),
            token_key: hex::encode(vault.sign(&[b"tokens of agents"])),
            keys: runtimes::stored_keys(store.clone(), vault.clone()),
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let traces = Traces::new(
            trace_store,
            objects,
            settings.state.clone(),
            settings.rules.retention,
        );
        let fleet = Arc::new(Self {
            hosts: Hosts::open(&workshop, settings.runtimes, settings.address.is_none())?,
            membership: replicas::Membership::new(settings.address)?,
            configured_pools: settings.pools,
            tokens: Default::default(),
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
            vault,
            workshop,
            store,
        });
        fleet.join().await.map(|()| fleet)
    }

    pub fn list(&self, filter: &ListBoxesRequest) -> Vec<BoxInfo> {
        self.registry
            .wanted(filter)
            .iter()
            .map(|entry| entry.info())
            .collect()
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
