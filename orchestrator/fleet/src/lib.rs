//! The boxes of one orchestrator: their records, and their lives from creation to removal.

mod lifecycle;
mod logins;
mod registry;
mod request;
mod store;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use deskbox_proto::{
    Error, Result, text,
    transport::Transport,
    v1::{App, BoxInfo, BoxSpec, BoxState, Check, Log},
};
use deskbox_runtime::{Images, Progress, Runtime};

use registry::Registry;
use store::Store;

pub const DEFAULT_RUNTIME: &str = "local";

pub type Runtimes = BTreeMap<String, Arc<dyn Runtime>>;

pub struct Fleet {
    runtimes: Runtimes,
    images: Arc<Images>,
    store: Store,
    registry: Registry,
}

impl Fleet {
    /// Opens the store, adopts the boxes in it, and clears away those that a crash left half made.
    pub async fn open(
        database: &Path,
        runtimes: Runtimes,
        images: Arc<Images>,
    ) -> Result<Arc<Self>> {
        let store = Store::open(database).await?;
        let fleet = Arc::new(Self {
            runtimes,
            images,
            store,
            registry: Registry::default(),
        });
        fleet.adopt().await?;
        Ok(fleet)
    }

    pub fn images(&self) -> &Images {
        &self.images
    }

    pub fn apps(&self) -> Vec<App> {
        deskbox_runtime::list_apps()
    }

    pub fn list(&self) -> Vec<BoxInfo> {
        self.registry.list()
    }

    pub fn get(&self, selector: &str) -> Result<BoxInfo> {
        Ok(self.registry.find(selector)?.info())
    }

    pub async fn console(&self, selector: &str) -> Result<Log> {
        let entry = self.registry.find(selector)?;
        entry.runtime.console(&entry.id).await
    }

    /// The connection to a box that is ready for calls.
    pub fn agent(&self, selector: &str) -> Result<Transport> {
        let entry = self.registry.find(selector)?;
        let info = entry.info.lock();
        let id = &entry.id;
        match info.state() {
            BoxState::Ready => Ok(entry.agent.clone()),
            BoxState::Starting => {
                Err(Error::precondition(format!("box {id} is still starting")).with_retry(true))
            }
            _ => Err(
                Error::precondition(format!("box {id} is not running: {}", info.failure))
                    .with_hint(format!(
                        "`deskbox logs {id}` shows its console, and `deskbox rm {id}` removes it"
                    )),
            ),
        }
    }

    /// Makes the image for `spec` ready, and returns its name.
    pub async fn prepare(
        &self,
        runtime: &str,
        spec: BoxSpec,
        refresh: bool,
        progress: &Progress,
    ) -> Result<String> {
        self.runtime(runtime)?
            .prepare(&request::complete_spec(spec)?, refresh, progress)
            .await
    }

    pub async fn check(&self) -> Vec<Check> {
        let mut checks = Vec::new();
        for runtime in self.runtimes.values() {
            checks.extend(runtime.check().await);
        }
        checks
    }

    fn runtime(&self, name: &str) -> Result<&Arc<dyn Runtime>> {
        let name = if name.is_empty() {
            DEFAULT_RUNTIME
        } else {
            name
        };
        self.runtimes.get(name).ok_or_else(|| {
            Error::not_found(format!("there is no runtime {:?}", text::shorten(name, 64)))
                .with_hint(text::suggest(
                    name,
                    &self.runtimes.keys().collect::<Vec<_>>(),
                ))
        })
    }
}
