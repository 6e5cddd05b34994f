//! Removing boxes.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    ErrorCode, Result,
    serve::to_the_end,
    units::bounded_duration,
    v1::{BoxChange, BoxInfo, BoxState, ListBoxesRequest, PruneBoxesRequest},
};
use futures::{FutureExt, StreamExt, future::BoxFuture, stream};

use crate::{
    Fleet,
    entry::{Entry, Turn},
    registry::is_wanted,
};

const REMOVALS_AT_ONCE: usize = 8;

impl Fleet {
    /// Returns the box's id.
    pub async fn remove(self: &Arc<Self>, selector: &str, force: bool) -> Result<String> {
        let entry = self.registry.find(selector)?;
        entry.abort.lock().cancel();
        self.remove_if(entry.clone(), force, |_| Some("a caller asked for that"))
            .await?;
        Ok(entry.id.clone())
    }

    /// `reason` is asked in the box's turn. Returns whether it gave one.
    /// The result is boxed, because saving a profile can need room, and making room removes boxes.
    pub(crate) fn remove_if(
        self: &Arc<Self>,
        entry: Arc<Entry>,
        force: bool,
        reason: impl FnOnce(&Entry) -> Option<&'static str> + Send + 'static,
    ) -> BoxFuture<'static, Result<bool>> {
        let fleet = self.clone();
        to_the_end(async move {
            let Ok(mut turn) = entry.turn().await else {
                return Ok(false);
            };
            let Some(reason) = reason(&entry) else {
                return Ok(false);
            };
            fleet.complete_trace(&entry).await;
            match fleet.save_profile(&entry).await {
                Err(error) if force => tracing::warn!(
                    id = entry.id,
                    error = error.message,
                    "a profile was not saved"
                ),
                saved => saved.map_err(|error| {
                    error
                        .within("cannot save the box's browser profile")
                        .with_hint("`deskbox rm --force` keeps the one that was last saved")
                })?,
            }
            fleet
                .destroy(&entry, &mut turn, reason)
                .await
                .map(|()| true)
        })
        .boxed()
    }

    pub async fn prune(self: &Arc<Self>, request: PruneBoxesRequest) -> Result<Vec<BoxInfo>> {
        let age = bounded_duration(
            "older_than",
            request.older_than,
            Duration::ZERO,
            crate::request::LONGEST_LIFE,
        )?;
        let is_dead = |entry: &Entry| matches!(entry.state(), BoxState::Stopped | BoxState::Failed);
        let is_old = |info: &BoxInfo| {
            info.created_at
                .and_then(|at| SystemTime::try_from(at).ok())
                .is_some_and(|at| at + age <= SystemTime::now())
        };
        let filter = ListBoxesRequest {
            labels: request.labels,
            ..ListBoxesRequest::default()
        };
        let mut doomed = self.registry.entries();
        doomed.retain(|entry| {
            is_dead(entry) && is_old(&entry.info()) && is_wanted(&filter, &entry.info())
        });
        let (fleet, dry_run) = (self.clone(), request.dry_run);
        let removals = stream::iter(doomed).map(move |entry| {
            let fleet = fleet.clone();
            async move {
                let info = entry.info();
                let is_removed = dry_run
                    || fleet
                        .remove_if(entry, false, move |entry| {
                            is_dead(entry).then_some("it was pruned")
                        })
                        .await
                        .map_err(|error| error.within(&info.id))?;
                Ok(is_removed.then_some(info))
            }
        });
        let outcomes: Vec<Result<_>> = removals.buffered(REMOVALS_AT_ONCE).collect().await;
        outcomes.into_iter().filter_map(Result::transpose).collect()
    }

    pub(crate) fn drop_entry(&self, entry: &Entry, reason: &str) {
        entry.run.lock().cancel();
        self.registry.remove(entry);
        entry.slot.lock().take();
        entry.gone.cancel();
        self.registry.announce(BoxChange::Removed, entry, reason);
        self.stirred.send_replace(());
    }

    pub(crate) async fn destroy(&self, entry: &Entry, turn: &mut Turn, reason: &str) -> Result<()> {
        // To the next server, a box that was being removed is one that is half made. If the disk is
        // too full to say so, removing the box is the cure, and must go ahead.
        let half_made = BoxInfo {
            state: BoxState::Starting.into(),
            ..entry.info()
        };
        match self.save(entry, &half_made).await {
            // Another server may have taken over, and have the box in use.
            Err(error)
                if self.store.is_shared
                    && error.code() != ErrorCode::ResourceExhausted
                    && entry.state() != BoxState::Starting =>
            {
                return Err(error);
            }
            _ => {}
        }
        entry.removal_reason.get_or_init(|| reason.to_owned());
        entry.run.lock().cancel();
        if let Err(error) = entry.host.runtime.remove(&entry.id).await {
            self.show_failure(entry, format!("it could not be removed: {error}"));
            return Err(error);
        }
        **turn = false;
        self.drop_entry(entry, reason);
        self.revoke_tokens_of(&entry.id).await;
        tracing::info!(id = entry.id, reason, "a box is removed");
        self.store.forget(&entry.id).await?;
        if entry.origin.lock().take().is_some() {
            self.forget_unneeded().await;
        }
        Ok(())
    }
}
