//! A box's changes of state.
//!
//! The store learns of a pause, a stop or a removal before it is made, and of a start after. So the
//! record is never livelier than the box should be, and the next server can finish any of them.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Error, ErrorCode, Result,
    serve::to_the_end,
    units::{bounded_duration, show_bytes},
    v1::{
        BoxChange, BoxInfo, BoxRequest, BoxState, Capability, ListBoxesRequest, PruneBoxesRequest,
        agent_client::AgentClient,
    },
};
use deskbox_runtime::Ending;
use futures::{FutureExt, StreamExt, future::BoxFuture, stream};
use tokio_util::sync::CancellationToken;

use crate::{
    Fleet,
    entry::{Entry, Turn},
    host_ports,
    registry::is_wanted,
};

const READY_DEADLINE: Duration = Duration::from_secs(90);
/// An agent's connection breaks a moment before its box is seen to have ended.
const LAST_WORDS_PATIENCE: Duration = Duration::from_secs(2);
const REMOVALS_AT_ONCE: usize = 8;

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
            change(fleet, entry.clone()).await.map(|()| entry.info())
        })
        .await
    }

    pub async fn pause(self: &Arc<Self>, selector: &str) -> Result<BoxInfo> {
        self.change(selector, async |fleet, entry| {
            if entry.state() == BoxState::Paused {
                return Ok(());
            }
            entry.check_is_ready()?;
            let mut offer = entry.host.offer().await?;
            offer
                .remove(&Capability::Pause)
                .unwrap_or(Ok(()))
                .map_err(|error| error.within("cannot pause the box"))?;
            fleet.set_state(&entry, BoxState::Paused).await?;
            let paused = entry.host.runtime.set_paused(&entry.id, true).await;
            if paused.is_err() {
                fleet.wake(&entry).await?;
            }
            paused
        })
        .await
    }

    pub async fn stop(self: &Arc<Self>, selector: &str) -> Result<BoxInfo> {
        self.change(selector, async |fleet, entry| {
            if matches!(entry.state(), BoxState::Ready | BoxState::Paused)
                && let Err(error) = fleet.save_profile(&entry).await
            {
                // It is still among the box's files, and removing the box tries again.
                tracing::warn!(
                    id = entry.id,
                    error = error.message,
                    "a profile was not saved"
                );
            }
            fleet.set_state(&entry, BoxState::Stopped).await?;
            fleet.halt(&entry).await
        })
        .await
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

    /// Returns the box's id.
    pub async fn remove(self: &Arc<Self>, selector: &str, force: bool) -> Result<String> {
        let entry = self.registry.find(selector)?;
        self.remove_if(entry.clone(), force, |_| Some("it was removed on request"))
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
            let Ok(mut turn) = entry.turn().await else { return Ok(false) };
            let Some(reason) = reason(&entry) else { return Ok(false) };
            match fleet.save_profile(&entry).await {
                Err(error) if force => tracing::warn!(id = entry.id, error = error.message, "a profile was not saved"),
                saved => saved.map_err(|error| {
                    error.within("cannot save the box's browser profile").with_hint("`deskbox rm --force` removes the box, and keeps the profile as it was last saved")
                })?,
            }
            fleet.destroy(&entry, &mut turn, reason).await.map(|()| true) }).boxed()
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
            pooled: false,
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

    pub(crate) async fn save(&self, entry: &Entry, info: &BoxInfo) -> Result<()> {
        let notes = entry.notes.lock().clone();
        self.store.save(info, &notes).await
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
        *entry.info.lock() = info;
        self.registry.announce(BoxChange::Updated, entry, "");
        entry.clock.rethink();
        self.stirred.send_replace(());
    }

    async fn set_state(&self, entry: &Entry, state: BoxState) -> Result<()> {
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

    fn show_failure(&self, entry: &Entry, failure: String) {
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

    /// Makes a box ready from any state.
    pub(crate) async fn wake(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<()> {
        let runtime = &entry.host.runtime;
        entry.clock.touch();
        match entry.state() {
            BoxState::Ready => return Ok(()),
            BoxState::Paused => {
                runtime.set_paused(&entry.id, false).await?;
                return self.set_state(entry, BoxState::Ready).await;
            }
            _ => self.halt(entry).await?,
        }
        let slot = self.reserve(vec![&entry.host], &entry.placement()).await?;
        *entry.slot.lock() = Some(slot);
        let restart = async {
            self.boot(entry, runtime.restart(&entry.info())).await?;
            entry.notes.lock().profile_is_saved = false;
            entry.clock.touch();
            self.set_state(entry, BoxState::Ready).await
        };
        let restarted = restart.await;
        match restarted {
            Ok(()) => self.watch_run(entry),
            Err(_) => self.halt(entry).await?,
        }
        restarted
    }

    /// Runs `start`, and waits until the desktop is painted and its host ports are open.
    pub(crate) async fn boot(
        &self,
        entry: &Entry,
        start: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let _booting = self.boots.acquire().await;
        *entry.run.lock() = CancellationToken::new();
        start.await?;
        let mut agent = AgentClient::new(entry.agent.clone());
        let ready = async {
            agent
                .ready(BoxRequest::default())
                .await
                .map_err(Error::from)
        };
        let ready = tokio::time::timeout(READY_DEADLINE, ready)
            .await
            .unwrap_or_else(|_| Err(Error::timeout("its agent did not answer")));
        let warnings = match ready {
            Ok(ready) => ready.into_inner().warnings,
            Err(error) => return Err(explain_failed_boot(entry, error).await),
        };
        {
            let known = &mut entry.info.lock().warnings;
            known.retain(|warning| !warnings.contains(warning));
            known.extend(warnings);
        }
        host_ports::open(entry).await
    }

    /// Ends the box's processes, and frees its room.
    pub(crate) async fn halt(&self, entry: &Entry) -> Result<()> {
        entry.run.lock().cancel();
        if let Err(error) = entry.host.runtime.stop(&entry.id).await {
            return Err(error.within("cannot stop the box"));
        }
        entry.slot.lock().take();
        self.stirred.send_replace(());
        Ok(())
    }

    pub(crate) async fn destroy(&self, entry: &Entry, turn: &mut Turn, reason: &str) -> Result<()> {
        // To the next server, a box that was being removed is one that is half made. If the disk is
        // too full to say so, removing the box is the cure, and must go ahead.
        let _ = self
            .save(
                entry,
                &BoxInfo {
                    state: BoxState::Starting.into(),
                    ..entry.info()
                },
            )
            .await;

        entry.run.lock().cancel();
        if let Err(error) = entry.host.runtime.remove(&entry.id).await {
            self.show_failure(entry, format!("it could not be removed: {error}"));
            return Err(error);
        }
        **turn = false;
        self.registry.remove(entry);
        entry.slot.lock().take();
        entry.gone.cancel();
        self.revoke_tokens_of(&entry.id).await;
        self.registry.announce(BoxChange::Removed, entry, reason);
        self.stirred.send_replace(());
        tracing::info!(id = entry.id, reason, "a box is removed");
        self.store.forget(&entry.id).await
    }

    /// Marks the box as failed if it ends without being asked to.
    pub(crate) fn watch_run(self: &Arc<Self>, entry: &Arc<Entry>) {
        let (fleet, entry, run) = (self.clone(), entry.clone(), entry.run.lock().clone());
        tokio::spawn(async move {
            let failure = match run
                .run_until_cancelled(entry.host.runtime.ended(&entry.id))
                .await
            {
                None => return,
                Some(Err(error)) => {
                    return tracing::error!(
                        id = entry.id,
                        error = error.message,
                        "a box cannot be watched"
                    );
                }
                Some(Ok(Ending::OutOfMemory)) => out_of_memory(&entry),
                Some(Ok(Ending::Other)) => {
                    "its first process ended, by a signal or a restart of the host".to_owned()
                }
            };
            if let Ok(_turn) = entry.turn().await
                && !run.is_cancelled()
            {
                fleet.show_failure(&entry, failure);
                // The next server would find it ended as well.
                let _ = fleet.save(&entry, &entry.info()).await;
                let _ = fleet.halt(&entry).await;
            }
        });
    }
}

fn out_of_memory(entry: &Entry) -> String {
    format!(
        "it ran out of its {} of memory",
        show_bytes(entry.placement().memory_bytes)
    )
}

async fn explain_failed_boot(entry: &Entry, error: Error) -> Error {
    let runtime = &entry.host.runtime;
    let ending = tokio::time::timeout(LAST_WORDS_PATIENCE, runtime.ended(&entry.id)).await;
    let console = runtime.console(&entry.id).await.unwrap_or_default();
    // An agent that gives up says why in its last line.
    let verdict = console
        .text
        .lines()
        .last()
        .and_then(|line| line.strip_prefix("deskbox-agent: "));
    let error = match (ending, verdict) {
        (Ok(Ok(Ending::OutOfMemory)), _) => {
            Error::exhausted(out_of_memory(entry)).with_hint("give it more with --memory")
        }
        (Ok(_), Some(verdict)) => Error::new(
            ErrorCode::FailedPrecondition,
            deskbox_proto::text::shorten(verdict, 1000),
        ),
        _ => Error::new(
            error.code(),
            format!("{error}; its console ends with: {}", console.last_words()),
        )
        .with_hint("`deskbox doctor` checks this host"),
    };
    error.within("the box did not start")
}
