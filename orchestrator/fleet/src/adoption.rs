//! Taking over the boxes of an earlier server, and finishing what it had begun.

use std::{collections::HashMap, sync::Arc, time::Duration};

use deskbox_proto::{
    Result,
    v1::{BoxState, RuntimeConfig},
};
use futures::{StreamExt, stream};

use crate::{
    Fleet, attachment,
    checkpoints::Held,
    entry::Entry,
    host_ports,
    hosts::{Host, Origin, memory_of},
};

/// A runtime that does not answer must not keep the others from use.
const START_PATIENCE: Duration = Duration::from_secs(5);
/// An engine may still be carrying out the dead server's last request, and tells nobody when it is done.
const SECOND_LOOK: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 16;

impl Fleet {
    pub(crate) async fn adopt(self: &Arc<Self>, unfinished: Vec<Arc<Held>>) -> Result<()> {
        let (mut unsettled, mut former_hosts) = (Vec::new(), HashMap::new());
        for (info, notes) in self.store.load().await? {
            let (state, name) = (info.state(), info.name.clone());
            let config = notes.runtime.clone().unwrap_or_else(|| RuntimeConfig {
                name: info.runtime.clone(),
                ..RuntimeConfig::default()
            });
            let host = match info.address.as_str() {
                "" => self.host_for(config, &mut former_hosts)?,
                address => attachment::host(
                    address,
                    &self
                        .vault
                        .open(info.id.as_bytes(), &notes.agent_token)
                        .unwrap_or_default(),
                )?,
            };
            let entry = Entry::new(info, notes, host);
            self.load_masks(&entry);
            *entry.origin.lock() = self
                .origin_of(entry.info.lock().spec.as_ref())
                .unwrap_or_default();
            if state != BoxState::Starting {
                self.registry.insert(&entry, &name)?;
                if !entry.is_pooled() {
                    self.keep_time(&entry);
                }
            }
            if matches!(state, BoxState::Ready | BoxState::Paused) {
                *entry.slot.lock() = Some(
                    self.scheduler
                        .occupy(&entry.host.config.name, memory_of(&entry.placement())),
                );
                self.watch_run(&entry);
                host_ports::reopen(&entry);
            }
            if state != BoxState::Ready {
                unsettled.push(entry);
            }
        }
        let (fleet, (done, first_look)) = (self.clone(), tokio::sync::oneshot::channel());
        tokio::spawn(async move {
            fleet.settle_all(&unsettled, false).await;
            fleet.clear_unfinished(&unfinished, false).await;
            fleet.forget_unneeded().await;
            let _ = done.send(());
            if !unsettled.is_empty() || !unfinished.is_empty() {
                tokio::time::sleep(SECOND_LOOK).await;
                fleet.settle_all(&unsettled, true).await;
                fleet.clear_unfinished(&unfinished, true).await;
                fleet.forget_unneeded().await;
            }
        });
        let _ = tokio::time::timeout(START_PATIENCE, first_look).await;
        Ok(())
    }

    /// The runtime that a box was made on, even if its name now means another place or none.
    pub(crate) fn host_for(
        &self,
        config: RuntimeConfig,
        former: &mut HashMap<(String, String), Arc<Host>>,
    ) -> Result<Arc<Host>> {
        let key = (config.name.clone(), config.endpoint.clone());
        let current = self
            .hosts
            .get(&config.name)
            .ok()
            .filter(|host| host.config.endpoint == config.endpoint);
        match current.or_else(|| former.get(&key).cloned()) {
            Some(host) => Ok(host),
            None => Ok(former
                .entry(key)
                .or_insert(Host::open(&self.workshop, config, Origin::Added)?)
                .clone()),
        }
    }

    async fn settle_all(&self, entries: &[Arc<Entry>], is_last: bool) {
        stream::iter(entries.to_vec())
            .for_each_concurrent(AT_ONCE, |entry| async move {
                if let Err(error) = self.settle(&entry, is_last).await {
                    tracing::error!(
                        id = entry.id,
                        error = error.message,
                        "a box is not as its record says"
                    );
                }
            })
            .await;
    }

    /// A half-made box that cannot be cleared away keeps its record, for the next server to try.
    async fn settle(&self, entry: &Entry, is_last: bool) -> Result<()> {
        let Ok(_turn) = entry.turn().await else {
            return Ok(());
        };
        match entry.state() {
            BoxState::Starting => {
                self.revoke_tokens_of(&entry.id).await;
                entry.host.runtime.remove(&entry.id).await?;
                entry.origin.lock().take();
                if is_last {
                    self.store.forget(&entry.id).await
                } else {
                    Ok(())
                }
            }
            BoxState::Paused => entry.host.runtime.set_paused(&entry.id, true).await,
            BoxState::Stopped | BoxState::Failed => self.halt(entry).await,
            _ => Ok(()),
        }
    }
}
