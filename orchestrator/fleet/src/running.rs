//! Starting and ending a box's processes, and noticing when they end by themselves.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    boot::{SLOWNESS, stretched},
    text,
    units::show_bytes,
    v1::{BoxRequest, BoxState, ReadyResponse, agent_client::AgentClient},
};
use deskbox_runtime::Ending;
use tokio_util::sync::CancellationToken;

use crate::{
    Fleet,
    creation::{UNLIMITED, unless_aborted},
    entry::Entry,
    host_ports,
    lifetimes::begin_run,
    mounts,
};

const UNSTOPPED: &str = "cannot stop the box";
const READY_DEADLINE: Duration = Duration::from_secs(90);
/// An agent's connection breaks a moment before its box is seen to have ended.
const LAST_WORDS_PATIENCE: Duration = Duration::from_secs(2);
/// An agent that restarts has nothing to wait on.
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

impl Fleet {
    /// Makes a box ready from any state.
    pub(crate) async fn wake(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<()> {
        let runtime = &entry.host.runtime;
        entry.clock.touch();
        match entry.state() {
            // Somebody may have paused it through its engine.
            BoxState::Ready => return runtime.set_paused(&entry.id, false).await,
            BoxState::Paused => {
                begin_run(entry);
                runtime.set_paused(&entry.id, false).await?;
                return self.set_state(entry, BoxState::Ready).await;
            }
            _ => self.halt(entry).await?,
        }
        let (placement, abort) = (entry.placement(), CancellationToken::new());
        placement
            .mounts
            .iter()
            .try_for_each(mounts::check_is_unmoved)?;
        *entry.abort.lock() = abort.clone();
        // Its runtime's limits may have changed since it was made.
        let host = self
            .hosts
            .get(&entry.host.config.name)
            .unwrap_or_else(|_| entry.host.clone());
        let slot = unless_aborted(&abort, self.reserve(vec![&host], &placement)).await?;
        *entry.slot.lock() = Some(slot);
        self.start_again(entry).await
    }

    /// For a box that has room, and does not run or is to be reset.
    pub(crate) async fn start_again(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<()> {
        let (runtime, is_resetting) = (&entry.host.runtime, entry.notes.lock().is_resetting);
        // The others were about its last run.
        entry
            .info
            .lock()
            .warnings
            .retain(|warning| warning.starts_with(UNLIMITED));
        let restart = async {
            if is_resetting {
                runtime.remove(&entry.id).await?;
                self.boot(entry, self.create_on_runtime(entry)).await?;
                self.restore_browsers(entry).await?;
                entry.notes.lock().is_resetting = false;
            } else {
                self.boot(entry, runtime.restart(&entry.info())).await?;
            }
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
        let (runtime, abort) = (&entry.host.runtime, entry.abort.lock().clone());
        let _booting = if runtime.is_remote() {
            None
        } else {
            Some(self.boots.acquire().await)
        };
        *entry.run.lock() = CancellationToken::new();
        begin_run(entry);
        if runtime.is_remote() {
            unless_aborted(&abort, start).await
        } else {
            start.await
        }?;
        let mut agent = AgentClient::new(entry.agent.clone());
        let ready = async {
            match agent.ready(BoxRequest::default()).await {
                // Through a proxy, the connection to the last run is found broken only by its use.
                Err(status) if runtime.is_remote() && Error::carried_by(&status).is_none() => {
                    agent.ready(BoxRequest::default()).await
                }
                answer => answer,
            }
            .map_err(Error::from)
        };
        let ready = tokio::time::timeout(
            stretched(READY_DEADLINE)
                * if entry.host.config.emulate {
                    SLOWNESS
                } else {
                    1
                },
            ready,
        )
        .await
        .unwrap_or_else(|_| Err(Error::timeout("its agent did not answer")));
        let ReadyResponse {
            warnings,
            features,
            size,
            ..
        } = match ready {
            Ok(ready) => ready.into_inner(),
            Err(error) if entry.is_attached() => return Err(error),
            Err(error) => return Err(explain_failed_boot(entry, error).await),
        };
        {
            let info = &mut *entry.info.lock();
            info.features = features;
            info.image = runtime
                .pinned_image(&entry.id)
                .unwrap_or(info.image.clone());
            if !info.address.is_empty() {
                info.spec.get_or_insert_default().size = size;
                info.warnings.clear();
            }
            let known = &mut info.warnings;
            known.retain(|warning| !warnings.contains(warning));
            known.extend(warnings);
        }
        host_ports::open(entry).await
    }

    /// Ends the box's processes, and frees its room.
    pub(crate) async fn halt(&self, entry: &Entry) -> Result<()> {
        entry.run.lock().cancel();
        let stopped = entry.host.runtime.stop(&entry.id).await;
        entry.is_unhalted.store(stopped.is_err(), Ordering::Relaxed);
        stopped.map_err(|error| error.within(UNSTOPPED))?;
        entry.slot.lock().take();
        self.stirred.send_replace(());
        Ok(())
    }

    /// A sandbox that could not be stopped costs money, and may have the only copy of its box's files.
    pub(crate) async fn halt_again(&self) {
        let is_due =
            |entry: &Arc<Entry>| entry.host.is_cloud() && entry.is_unhalted.load(Ordering::Relaxed);
        let retry = async |entry: Arc<Entry>| {
            let _turn = entry.turn().await?;
            if is_due(&entry) {
                self.halt(&entry).await?;
                if entry.info().failure.starts_with(UNSTOPPED) {
                    self.set_state(&entry, BoxState::Stopped).await?;
                }
            }
            Ok::<_, Error>(())
        };
        futures::future::join_all(
            self.registry
                .entries()
                .into_iter()
                .filter(is_due)
                .map(retry),
        )
        .await;
    }

    /// Runs `work` again and again while the box is ready, until its run ends.
    pub(crate) fn keep_up<Work: Future<Output = ()> + Send + 'static>(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        work: fn(Arc<Self>, Arc<Entry>) -> Work,
    ) {
        let (fleet, entry, run) = (self.clone(), entry.clone(), entry.run.lock().clone());
        tokio::spawn(run.run_until_cancelled_owned(async move {
            let (mut changes, mut pause) = (fleet.stirred.subscribe(), FIRST_PAUSE);
            while changes
                .wait_for(|()| entry.state() == BoxState::Ready)
                .await
                .is_ok()
            {
                let began = Instant::now();
                work(fleet.clone(), entry.clone()).await;
                pause = if began.elapsed() > pause.max(FIRST_PAUSE * 50) {
                    FIRST_PAUSE
                } else {
                    (pause * 2).min(LONGEST_PAUSE)
                };
                tokio::time::sleep(pause).await;
            }
        }));
    }

    /// A box that its vendor has paused is shown so, and watched again once it runs. In a pool it is of no more use.
    async fn ending_of(&self, entry: &Entry) -> Result<Ending> {
        let runtime = &entry.host.runtime;
        loop {
            match runtime.ended(&entry.id).await? {
                Ending::Paused if !entry.is_pooled() => {}
                ending => return Ok(ending),
            }
            let turn = entry.turn().await?;
            if entry.state() == BoxState::Ready && runtime.is_paused(&entry.id).await {
                self.set_state(entry, BoxState::Paused).await?;
            }
            drop(turn);
            let _ = self
                .stirred
                .subscribe()
                .wait_for(|()| entry.state() == BoxState::Ready)
                .await;
        }
    }

    /// Marks the box as failed if it ends without being asked to.
    pub(crate) fn watch_run(self: &Arc<Self>, entry: &Arc<Entry>) {
        self.follow_custody(entry);
        self.follow_journal(entry);
        let (fleet, entry, run) = (self.clone(), entry.clone(), entry.run.lock().clone());
        tokio::spawn(async move {
            let failure = match run.run_until_cancelled(fleet.ending_of(&entry)).await {
                None => return,
                Some(Err(error)) => {
                    return tracing::error!(
                        id = entry.id,
                        error = error.message,
                        "a box cannot be watched"
                    );
                }
                Some(Ok(Ending::OutOfMemory)) => out_of_memory(&entry),
                Some(Ok(Ending::Unreachable)) => {
                    "its agent has ended, or is out of reach".to_owned()
                }
                Some(Ok(Ending::Told(cause))) => cause,
                Some(Ok(Ending::Paused)) => "its vendor has paused it".to_owned(),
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
        (Ok(_), Some(verdict)) => Error::precondition(text::shorten(verdict, 1000)),
        _ => Error::new(
            error.code(),
            format!("{error}; its console ends with: {}", console.last_words()),
        )
        .with_hint("`deskbox doctor` checks this host"),
    };
    error.within("the box did not start")
}
