//! Listing, adding and removing runtimes.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    units::count,
    v1::{ListRuntimesResponse, RuntimeConfig, RuntimeInfo},
};
use deskbox_runtime::Keys;
use futures::future::join_all;

use crate::{
    Fleet, Vault,
    hosts::{Host, Origin, capabilities, is_same_place},
    store::{Kind, Store},
};

/// A vendor tells nobody when it has finished an order that timed out.
const SWEEP_EVERY: Duration = Duration::from_secs(10);

fn key_label(runtime: &str) -> Vec<u8> {
    format!("vendor key {runtime}").into_bytes()
}

/// The store is asked each time, so that every replica and every box has a new key at once.
pub fn stored_keys(store: Store, vault: Arc<Vault>) -> Keys {
    Arc::new(move |runtime| {
        let (store, vault) = (store.clone(), vault.clone());
        Box::pin(async move {
            let sealed = store.record::<Vec<u8>>(Kind::VendorKey, &runtime).await?.ok_or_else(|| {
                Error::precondition(format!("the server has no key for a runtime {runtime}"))
                    .with_hint("for one in config.toml, keep it there under that name, and start the server with the vendor's variable set: run `deskbox shutdown` first")
            })?;
            vault
                .open(&key_label(&runtime), &sealed)
                .map_err(|error| error.within(format_args!("the key of runtime {runtime}")))
        })
    })
}

impl Fleet {
    async fn describe_host(&self, host: &Host) -> RuntimeInfo {
        let offer = host.offer().await;
        RuntimeInfo {
            config: Some(host.config.clone()),
            fallback: host.is_fallback(),
            boxes: self.scheduler.load(&host.config.name).boxes,
            capabilities: offer.as_ref().map(capabilities).unwrap_or_default(),
            problem: offer.err().map(|error| error.message).unwrap_or_default(),
        }
    }

    pub async fn runtimes(&self) -> ListRuntimesResponse {
        let runtimes = join_all(self.hosts.all().iter().map(|host| self.describe_host(host))).await;
        ListRuntimesResponse {
            runtimes,
            queued: count(self.scheduler.queued()),
        }
    }

    pub async fn add_runtime(&self, config: RuntimeConfig) -> Result<RuntimeInfo> {
        let key = config.cloud.as_ref().map(|cloud| cloud.key.clone());
        let mut host = Host::open(&self.workshop, config, Origin::Added)?;
        let name = &host.config.name.clone();
        let gives_way = |known: &Host| match known.origin {
            Origin::BuiltIn => true,
            Origin::Added => known.is_cloud() && is_same_place(&known.config, &host.config),
            Origin::Settings => false,
        };
        if self.hosts.get(name).is_ok_and(|known| !gives_way(&known)) {
            return Err(Error::taken(format!("there is a runtime {name:?} already"))
                .with_hint(match host.is_cloud() {
true => "a cloud can be added again only with the same provider, endpoint and settings, and not over config.toml's",
false => "choose another name, or remove it first",
}));
        }
        // The server itself is well, so this is no `unavailable`.
        host.offer()
            .await
            .map_err(|error| Error::precondition(error.message).with_hint(error.hint))?;
        if let Some(key) = key.filter(|key| !key.is_empty()) {
            self.store
                .put(
                    Kind::VendorKey,
                    name,
                    &self.vault.seal(&key_label(name), key)?,
                )
                .await?;
            host = Host::open(&self.workshop, host.config.clone(), Origin::Added)?;
        }
        self.store.put(Kind::Runtime, name, &host.config).await?;
        self.hosts.insert(host.clone());
        self.stirred.send_replace(());
        Ok(self.describe_host(&host).await)
    }

    pub async fn remove_runtime(&self, name: &str) -> Result<()> {
        let boxes = self
            .registry
            .entries()
            .iter()
            .filter(|entry| entry.host.config.name == name)
            .count();
        match self.hosts.get(name)?.origin {
            Origin::BuiltIn => {
                return Err(
                    Error::precondition(format!("runtime {name} is built in")).with_hint(format!(
                        "`deskbox runtime add {name} --max-boxes 0` keeps boxes off it"
                    )),
                );
            }
            Origin::Settings => {
                return Err(
                    Error::precondition(format!("runtime {name} is in config.toml"))
                        .with_hint("remove it there, and restart the server"),
                );
            }
            Origin::Added if boxes > 0 => {
                return Err(Error::precondition(format!(
                    "runtime {name} still has boxes ({boxes})"
                ))
                .with_hint("`deskbox ls --pooled` lists them"));
            }
            Origin::Added => {
                self.hosts.get(name)?.runtime.check_can_go().await?;
                self.store.delete(Kind::Runtime, name).await?;
            }
        }
        if let Some(host) = self.hosts.remove(&self.workshop, name) {
            host.runtime.release().await;
        }
        self.store.delete(Kind::VendorKey, name).await
    }

    pub(crate) fn keep_sweeping(self: &Arc<Self>) {
        let fleet = self.clone();
        tokio::spawn(async move {
            loop {
                join_all(fleet.hosts.all().into_iter().map(async |host| {
                    if let Err(error) = host.runtime.sweep().await {
                        tracing::warn!(
                            runtime = host.config.name,
                            error = error.message,
                            "cannot look for lost sandboxes"
                        );
                    }
                }))
                .await;
                fleet.halt_again().await;
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        });
    }
}
