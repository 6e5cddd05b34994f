//! A box's changes of state.
//!
//! The store learns of a pause, a stop or a removal before it is made, and of a start after. So the
//! record is never livelier than the box should be, and the next server can finish any of them.

use std::sync::Arc;

use deskbox_proto::{
    Result,
    serve::to_the_end,
    v1::{BoxChange, BoxInfo, BoxState, Capability},
};

use crate::{Fleet, entry::Entry};

impl Fleet {
    /// Runs `change` in the box's turn, and to its end even if the caller leaves.
    pub(crate) async fn change<Done: Future<Output = Result<()>> + Send>(
        self: &Arc<Self>,
        selector: &str,
        change: impl FnOnce(Arc<Self>, Arc<Entry>) -> Done + Send + 'static,
    ) -> Result<BoxInfo> {
        let (fleet, entry) = (self.clone(), self.registry.find(selector)?);
        entry.check_is_handed_out()?;
        to_the_end(async move {
            let _turn = entry.turn().await?;
            fleet.complete_trace(&entry).await;
            change(fleet, entry.clone()).await.map(|()| entry.info())
        })
        .await
    }

    pub async fn pause(self: &Arc<Self>, selector: &str) -> Result<BoxInfo> {
        self.change(selector, async |fleet, entry| {
            if entry.state() == BoxState::Paused {
                return Ok(());
            }
            entry.check_is_ours().and(entry.check_is_ready())?;
            entry
                .host
                .check_can(Capability::Pause, "pause the box")
                .await?;
            fleet.freeze(&entry).await
        })
        .await
    }

    pub(crate) async fn freeze(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<()> {
        self.set_state(entry, BoxState::Paused).await?;
        let paused = entry.host.runtime.set_paused(&entry.id, true).await;
        if paused.is_err() {
            self.wake(entry).await?;
        }
        paused
    }

    pub async fn stop(self: &Arc<Self>, selector: &str) -> Result<BoxInfo> {
        self.change(selector, async |fleet, entry| {
            fleet.put_to_rest(&entry).await
        })
        .await
    }

    pub(crate) async fn put_to_rest(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<()> {
        entry.check_is_ours()?;
        if entry.state() == BoxState::Ready
            || entry.host.is_cloud() && entry.state() != BoxState::Stopped
        {
            entry
                .host
                .check_can(Capability::Stop, "stop the box")
                .await?;
            // It does so again as it ends, but then nobody could be told that its volume is too small.
            entry.host.runtime.keep_files(&entry.id).await?;
        }
        if matches!(entry.state(), BoxState::Ready | BoxState::Paused)
            && let Err(error) = self.save_profile(entry).await
        {
            // It is still among the box's files, and removing the box tries again.
            tracing::warn!(
                id = entry.id,
                error = error.message,
                "a profile was not saved"
            );
        }
        self.set_state(entry, BoxState::Stopped).await?;
        let halted = self.halt(entry).await;
        halted.inspect_err(|error| self.show_failure(entry, error.message.clone()))
    }

    pub async fn resume(self: &Arc<Self>, selector: &str) -> Result<BoxInfo> {
        self.change(selector, async |fleet, entry| fleet.wake(&entry).await)
            .await
    }

    pub async fn set_exposure(
        self: &Arc<Self>,
        selector: &str,
        address: String,
    ) -> Result<BoxInfo> {
        self.change(selector, async |fleet, entry| {
            fleet.commit(&entry, |info| info.exposed_at = address).await
        })
        .await
    }

    pub(crate) async fn save(&self, entry: &Entry, info: &BoxInfo) -> Result<()> {
        let notes = entry.notes.lock().clone();
        self.store
            .save(
                &BoxInfo {
                    custody: None,
                    ..info.clone()
                },
                &notes,
            )
            .await
    }

    /// Changes the record: in the store, then in memory, and then for those who watch.
    pub(crate) async fn commit(
        &self,
        entry: &Entry,
        change: impl FnOnce(&mut BoxInfo),
    ) -> Result<()> {
        let mut info = entry.info();
        change(&mut info);
        self.save(entry, &info).await?;
        self.show(entry, info);
        Ok(())
    }

    fn show(&self, entry: &Entry, info: BoxInfo) {
        {
            // Its custody may have changed while the rest was being saved.
            let mut shown = entry.info.lock();
            let custody = shown
                .custody
                .take()
                .filter(|_| matches!(info.state(), BoxState::Ready | BoxState::Paused));
            *shown = BoxInfo { custody, ..info };
        }
        self.registry.announce(BoxChange::Updated, entry, "");
        entry.clock.rethink();
        self.stirred.send_replace(());
    }

    pub(crate) async fn set_state(&self, entry: &Entry, state: BoxState) -> Result<()> {
        tracing::info!(
            id = entry.id,
            state = state.as_str_name(),
            "a box changes its state"
        );
        self.commit(entry, |info| {
            (info.state, info.failure) = (state.into(), String::new())
        })
        .await
    }

    pub(crate) fn show_failure(&self, entry: &Entry, failure: String) {
        tracing::warn!(id = entry.id, error = failure, "a box has failed");
        self.show(
            entry,
            BoxInfo {
                state: BoxState::Failed.into(),
                failure,
                ..entry.info()
            },
        );
    }
}
