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

use crate::{
    checkpoints::Held, hosts::Host, lifetimes::Clock, masks::Masks, scheduler::Slot,
    secrets::Sealed, traces::Videos,
};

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
    /// Those that it has been given.
    #[prost(message, repeated, tag = "6")]
    pub secrets: Vec<Sealed>,
    /// The id of the checkpoint that it was last saved as.
    #[prost(string, tag = "7")]
    pub last_saved: String,
    /// Its next start is from its spec's checkpoint, and not from its files.
    #[prost(bool, tag = "8")]
    pub is_resetting: bool,
    /// The token of an attached desktop's agent, sealed.
    #[prost(bytes, tag = "9")]
    pub agent_token: Vec<u8>,
}

pub struct Entry {
    pub id: String,
    pub info: Mutex<BoxInfo>,
    pub notes: Mutex<Notes>,
    pub host: Arc<Host>,
    /// For our own calls, which neither a takeover nor an approval holds up.
    pub agent: Transport,
    callers_agent: Transport,
    pub masks: Mutex<Arc<Masks>>,
    /// The checkpoint in its spec, which this keeps from being removed.
    pub origin: Mutex<Option<Arc<Held>>>,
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
    /// This replica has told the leader of late that the box is in use.
    pub is_reported: AtomicBool,
    /// The last try to stop it has failed.
    pub is_unhalted: AtomicBool,
    pub videos: Videos,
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
        let agent = host
            .runtime
            .transport()
            .unwrap_or_else(|| Transport::dialing(http::Uri::from_static("http://box"), dial));
        Arc::new(Self {
            id: info.id.clone(),
            info: Mutex::new(info),
            notes: Mutex::new(notes),
            host,
            agent: agent.clone().unhindered(),
            callers_agent: agent,
            masks: Mutex::default(),
            origin: Mutex::default(),
            exists: Arc::new(true.into()),
            slot: Mutex::default(),
            run: Mutex::default(),
            abort: Mutex::default(),
            gone: CancellationToken::new(),
            removal_reason: OnceLock::new(),
            is_evicted: AtomicBool::default(),
            clock: Clock::default(),
            is_reported: AtomicBool::default(),
            is_unhalted: AtomicBool::default(),
            videos: Videos::default(),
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

    pub fn is_attached(&self) -> bool {
        !self.info.lock().address.is_empty()
    }

    /// Refuses what only a box that deskbox has started can have done to it.
    pub fn check_is_ours(&self) -> Result<()> {
        if self.is_attached() {
            Err(crate::attachment::not_ours())
        } else {
            Ok(())
        }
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
            _ if info.failure.starts_with(deskbox_runtime::GONE) => {
                Error::precondition(format!("box {id} is not running: {}", info.failure))
                    .with_hint("`deskbox resume` says whether the server has earlier files of it")
            }
            _ => Error::precondition(format!("box {id} is not running: {}", info.failure))
                .with_hint(format!(
                    "`deskbox logs {id}` shows its console, and `resume` starts it from its files"
                )),
        })
    }

    pub fn begin_visit(self: Arc<Self>) -> Visit {
        self.clock.begin_call();
        Visit {
            entry: self,
            is_use: true,
        }
    }

    pub fn begin_glance(self: Arc<Self>) -> Visit {
        Visit {
            entry: self,
            is_use: false,
        }
    }
}

/// A call to a box that is under way.
pub struct Visit {
    entry: Arc<Entry>,
    /// Whether it keeps the box from going idle.
    is_use: bool,
}

impl Visit {
    pub fn agent(&self) -> Transport {
        self.entry.callers_agent.clone()
    }

    /// For a person whose rights have been checked.
    pub fn own_agent(&self) -> Transport {
        self.entry.agent.clone()
    }

    /// As they are now, since a secret may be given while a stream is open.
    pub fn masks(&self) -> Arc<Masks> {
        self.entry.masks.lock().clone()
    }

    pub(crate) fn entry(&self) -> &Arc<Entry> {
        &self.entry
    }

    /// Why the box takes no calls now, if it has stopped or gone since this one began.
    pub async fn obstacle(&self) -> Option<Error> {
        // A connection breaks a moment before its box is seen to have ended, and why.
        let run = self.entry.run.lock().clone();
        let _ = tokio::time::timeout(VERDICT_PATIENCE, run.cancelled()).await;
        match run.is_cancelled() && self.entry.state() == BoxState::Ready {
            true => Some(self.entry.removed()),
            false => self.entry.check_is_ready().err(),
        }
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        if self.is_use {
            self.entry.clock.end_call();
        }
    }
}
