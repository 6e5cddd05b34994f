//! Taking over the boxes of an earlier server, and finishing what it had begun.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Result,
    v1::{BoxInfo, BoxState, RuntimeConfig},
};
use futures::{StreamExt, stream};
use tokio_util::sync::CancellationToken;

use crate::{
    Fleet, attachment,
    checkpoints::Held,
    entry::{Entry, Notes},
    host_ports,
    hosts::memory_of,
    store::Kind,
};

/// A runtime that does not answer must not keep the others from use.
const START_PATIENCE: Duration = Duration::from_secs(5);
/// An engine may still be carrying out the dead server's last request, and tells nobody when it is done.
const SECOND_LOOK: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 16;

impl Fleet {
    /// Everything that only the leader does starts here.
    pub(crate) async fn take_charge(self: &Arc<Self>) -> Result<()> {
        self.hosts
            .add_stored(&self.workshop, self.store.records(Kind::Runtime).await?)?;
        self.tokens
            .replace_all(self.store.records(Kind::Token).await?);
        self.traces.begin_keeping(self.vault.clone()).await?;
        self.traces.mask_also(self.all_masks().await?);
        self.adopt(self.open_checkpoints().await?).await?;
        self.traces.end_all_but(
            self.registry
                .entries()
                .iter()
                .map(|entry| entry.id.clone())
                .collect(),
        );
        self.keep_pruning_retired();
        self.keep_sweeping();
        self.open_pools(self.configured_pools.clone()).await
    }

    /// The box that a record describes. One that this replica has mirrored keeps its connection, and the calls on it.
    pub(crate) fn entry_for(&self, info: BoxInfo, notes: Notes) -> Result<Arc<Entry>> {
        let runs = matches!(info.state(), BoxState::Ready | BoxState::Paused);
        let entry = if let Some(entry) = self.registry.get(&info.id) {
            *entry.info.lock() = info;
            *entry.notes.lock() = notes;
            entry
        } else {
            let config = notes.runtime.clone().unwrap_or_else(|| RuntimeConfig {
                name: info.runtime.clone(),
                ..RuntimeConfig::default()
            });
            let host = match info.address.as_str() {
                "" => self.hosts.as_it_was(&self.workshop, config)?,
                address => attachment::host(
                    address,
                    &self
                        .vault
                        .open(info.id.as_bytes(), &notes.agent_token)
                        .unwrap_or_default(),
                )?,
            };
            Entry::new(info, notes, host)
        };
        self.load_masks(&entry);
        match &mut *entry.run.lock() {
            run if !runs => run.cancel(),
            run if run.is_cancelled() => *run = CancellationToken::new(),
            _ => {}
        }
        Ok(entry)
    }

    async fn adopt(self: &Arc<Self>, unfinished: Vec<Arc<Held>>) -> Result<()> {
        let (mut unsettled, records) = (Vec::new(), self.store.load().await?);
        let whole = records
            .iter()
            .filter(|(info, _)| info.state() != BoxState::Starting);
        self.drop_all_but(&whole.map(|(info, _)| info.id.clone()).collect());
        for (mut info, notes) in records {
            let (state, name) = (info.state(), info.name.clone());
            info.custody = self
                .registry
                .get(&info.id)
                .and_then(|mirrored| mirrored.info.lock().custody.clone());
            let entry = self.entry_for(info, notes)?;
            *entry.origin.lock() = self
                .origin_of(entry.info.lock().spec.as_ref())
                .unwrap_or_default();
            if state != BoxState::Starting {
                self.registry.insert(&entry, &name)?;
                self.traces.resume(entry.info());
                self.keep_time(&entry);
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
