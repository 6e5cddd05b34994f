//! Who may act in the box just now: programs, one of them, or a person.

mod asking;
pub mod consent;
mod leases;
pub mod scripts;
mod takeover;

use std::time::SystemTime;

use deskbox_proto::{
    Result,
    v1::{Approval, Custody, Decision, HelpWanted, Takeover},
};
use futures::{Stream, stream};
use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

pub use takeover::Seat;

#[derive(Default)]
pub struct Custodian {
    state: watch::Sender<State>,
    /// Held through each change of hands.
    changing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    takeover: Option<Takeover>,
    /// Cancelled for as long as programs are shut out.
    programs: CancellationToken,
    /// Cancelled when the takeover ends.
    person: CancellationToken,
    /// The grant of each viewer.
    seats: Vec<String>,
    help: Vec<(HelpWanted, oneshot::Sender<Result<String>>)>,
    approvals: Vec<(Approval, oneshot::Sender<Decision>)>,
    leases: Vec<leases::Lease>,
    recording: Vec<u32>,
    /// Zero until the first change.
    version: u64,
}

impl State {
    fn describe(&self) -> Custody {
        Custody {
            takeover: self.takeover.clone(),
            help: self.help.iter().map(|(wanted, _)| wanted.clone()).collect(),
            approvals: self
                .approvals
                .iter()
                .map(|(approval, _)| approval.clone())
                .collect(),
            leases: self.leases.iter().map(leases::Lease::describe).collect(),
            recording: self.recording.clone(),
            version: self.version,
        }
    }
}

impl Custodian {
    /// Those who watch are told only if they would see a difference.
    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut outcome = None;
        self.state.send_if_modified(|state| {
            let before = state.describe();
            outcome = Some(change(state));
            let differs = state.describe() != before;
            if differs {
                // With the clock in it, it is above all of an earlier server's.
                let now = SystemTime::UNIX_EPOCH
                    .elapsed()
                    .unwrap_or_default()
                    .as_micros();
                state.version = u64::try_from(now).unwrap_or(0).max(state.version + 1);
            }
            differs
        });
        outcome.expect("it has just run")
    }

    pub fn now(&self) -> Custody {
        self.state.borrow().describe()
    }

    pub fn watch(&self) -> impl Stream<Item = Custody> + use<> {
        let mut changes = self.state.subscribe();
        changes.mark_changed();
        stream::unfold(changes, async |mut changes| {
            changes.changed().await.ok()?;
            let custody = changes.borrow_and_update().describe();
            Some((custody, changes))
        })
    }

    pub fn set_recording(&self, screen: u32, is_recording: bool) {
        self.change(|state| {
            state.recording.retain(|other| *other != screen);
            state.recording.extend(is_recording.then_some(screen));
        });
    }

    /// Whether no takeover and no lease could refuse a call.
    pub fn is_open_to_all(&self) -> bool {
        let state = self.state.borrow();
        !state.programs.is_cancelled() && state.leases.is_empty()
    }

    /// Refuses a program's input on a screen that a person or another program has.
    pub fn check_may_use(&self, screen: u32, holder: &str) -> Result<()> {
        self.check_programs_may_act()?;
        self.check_lease(screen, holder)
    }
}
