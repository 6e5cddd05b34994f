//! One box, as the server holds it in memory.

use std::sync::{Arc, OnceLock, atomic::AtomicBool};

use deskbox_proto::{
    Error, Result,
    transport::Transport,
    v1::{BoxInfo, BoxState, Placement, RuntimeConfig},
};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use crate::{hosts::Host, lifetimes::Clock, scheduler::Slot};

const VERDICT_PATIENCE: std::time::Duration = std::time::Duration::from_secs(1);

/// What is stored with a box, and is no business of callers.
#[derive(Clone, PartialEq, prost::Message)]
pub struct Notes {
    /// So that the box is found again even if its runtime is renamed or moved.
    #[prost(message, optional, tag = "1")]
    pub runtime: Option<RuntimeConfig>,
    /// Equal for requests that the same pooled box can serve.
    #[prost(string, tag = "2")]
    pub likeness: String,
    #[prost(string, tag = "3")]
    pub request_id: String,
    #[prost(string, tag = "4")]
    pub request_hash: String,
    /// Its browser has not run since its profile was saved.
    #[prost(bool, tag = "5")]
    pub profile_is_saved: bool,
}

pub struct Entry {
    pub id: String,
    pub info: Mutex<BoxInfo>,
    pub notes: Mutex<Notes>,
    pub host: Arc<Host>,
    pub agent: Transport,
    /// Held through each change of state. It is false once the box has been removed.
    pub exists: Arc<tokio::sync::Mutex<bool>>,
    /// Its share of its runtime, while it has processes.
    pub slot: Mutex<Option<Slot>>,
    /// Cancelled when its processes are about to end.
    pub run: Mutex<CancellationToken>,
    /// Breaks off a start, or a wait for room, that nobody wants any more.
    pub abort: Mutex<CancellationToken>,
    pub gone: CancellationToken,
    pub removal_reason: OnceLock<String>,
    /// A request that waits for room has begun to remove it from its pool.
    pub is_evicted: AtomicBool,
    pub clock: Clock,
}

/// The right to change a box's state.
pub type Turn = OwnedMutexGuard<bool>;

impl Entry {
    pub fn new(info: BoxInfo, notes: Notes, host: Arc<Host>) -> Arc<Self> {
        let (id, dialer) = (info.id.clone(), host.runtime.clone());
        let dial = move || {
            let (id, runtime) = (id.clone(), dialer.clone());
            async move { runtime.connect(&id).await }
        };
        Arc::new(Self {
            id: info.id.clone(),
            info: Mutex::new(info),
            notes: Mutex::new(notes),
            host,
            agent: Transport::dialing(http::Uri::from_static("http://box"), dial),
            exists: Arc::new(true.into()),
            slot: Mutex::default(),
            run: Mutex::default(),
            abort: Mutex::default(),
            gone: CancellationToken::new(),
            removal_reason: OnceLock::new(),
            is_evicted: AtomicBool::default(),
            clock: Clock::default(),
        })
    }

    pub fn info(&self) -> BoxInfo {
        self.info.lock().clone()
    }

    pub fn state(&self) -> BoxState {
        self.info.lock().state()
    }

    pub fn placement(&self) -> Placement {
        self.info.lock().placement.clone().unwrap_or_default()
    }

    pub fn is_pooled(&self) -> bool {
        !self.info.lock().pool.is_empty()
    }

    pub async fn turn(&self) -> Result<Turn> {
        let turn = self.exists.clone().lock_owned().await;
        if *turn { Ok(turn) } else { Err(self.removed()) }
    }

    pub fn removed(&self) -> Error {
        let reason = self.removal_reason.get().map_or("", String::as_str);
        Error::not_found(
            format!("box {} has been removed: {reason}", self.id).trim_end_matches([':', ' ']),
        )
    }

    /// A box in a pool must reach its first user untouched.
    pub fn check_is_handed_out(&self) -> Result<()> {
        match self.is_pooled() {
            true => Err(
                Error::precondition(format!("box {} waits in a warm pool", self.id))
                    .with_hint("`deskbox new` hands it out"),
            ),
            false => Ok(()),
        }
    }

    pub fn check_is_ready(&self) -> Result<()> {
        self.check_is_handed_out()?;
        let (id, info) = (&self.id, self.info.lock());
        let resting = |how| {
            Error::precondition(format!("box {id} is {how}"))
                .with_hint(format!("`deskbox resume {id}` resumes it"))
        };
        Err(match info.state() {
            BoxState::Ready => return Ok(()),
            BoxState::Starting => {
                Error::precondition(format!("box {id} is still starting")).with_retry(true)
            }
            BoxState::Paused => resting("paused"),
            BoxState::Stopped => resting("stopped"),
            _ => Error::precondition(format!("box {id} is not running: {}", info.failure))
                .with_hint(format!(
                    "`deskbox logs {id}` shows its console, and `resume` starts it from its files"
                )),
        })
    }

    pub fn begin_visit(self: Arc<Self>) -> Visit {
        self.clock.begin_call();
        Visit(self)
    }
}

/// A call to a box that is under way.
pub struct Visit(Arc<Entry>);

impl Visit {
    pub fn agent(&self) -> Transport {
        self.0.agent.clone()
    }

    /// Why the box takes no calls now, if it has stopped or gone since this one began.
    pub async fn obstacle(&self) -> Option<Error> {
        // A connection breaks a moment before its box is seen to have ended, and why.
        let run = self.0.run.lock().clone();
        let _ = tokio::time::timeout(VERDICT_PATIENCE, run.cancelled()).await;
        match run.is_cancelled() && self.0.state() == BoxState::Ready {
            true => Some(self.0.removed()),
            false => self.0.check_is_ready().err(),
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.clock.end_call();
    }
}
