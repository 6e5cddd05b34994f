//! The ways in which a box's time can run out.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant, SystemTime},
};

use deskbox_proto::{
    Result,
    units::{self, lifetime},
    v1::{BoxInfo, BoxState, Capability, TouchBoxRequest},
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    Fleet,
    creation::expiry,
    entry::{Entry, Visit},
    request,
};

/// Timers stand still while the host sleeps, and a time to live does not. A failed removal is tried again after this too.
const LONGEST_NAP: Duration = Duration::from_secs(60);

const LIMITED: &str = "its vendor lets it run for";

pub struct Clock {
    marks: Mutex<Marks>,
    changed: Notify,
    is_kept: AtomicBool,
    /// Held from just before the decision to stop an idle box until it has stopped.
    dozing: tokio::sync::Mutex<()>,
}

#[derive(Clone, Copy)]
struct Marks {
    used: Instant,
    touched: Instant,
    open_calls: usize,
}

impl Default for Clock {
    fn default() -> Self {
        let now = Instant::now();
        Self {
            marks: Mutex::new(Marks {
                used: now,
                touched: now,
                open_calls: 0,
            }),
            changed: Notify::new(),
            is_kept: AtomicBool::default(),
            dozing: Default::default(),
        }
    }
}

impl Clock {
    pub fn begin_call(&self) {
        self.marks.lock().open_calls += 1;
    }

    pub fn end_call(&self) {
        let mut marks = self.marks.lock();
        marks.open_calls -= 1;
        marks.used = Instant::now();
    }

    pub fn is_in_use(&self) -> bool {
        self.marks.lock().open_calls > 0
    }

    pub fn touch(&self) {
        let mut marks = self.marks.lock();
        (marks.used, marks.touched) = (Instant::now(), Instant::now());
    }

    /// A call counts itself before it asks `is_dozing`, so either it is seen here, or it sees this.
    fn doze_if(&self, is_due: impl FnOnce() -> bool) -> Option<impl Drop> {
        self.dozing.try_lock().ok().filter(|_| is_due())
    }

    fn is_dozing(&self) -> bool {
        self.dozing.try_lock().is_err()
    }

    /// For a change that can bring the end nearer. Calls and touches only put it off, and need no wake-up.
    pub fn rethink(&self) {
        self.changed.notify_one();
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Removal(&'static str),
    Stop,
    /// Its vendor lets it run no longer.
    Rest,
}

/// Whether the box stops when it is idle, and so is resumed by a call.
pub fn stops_itself(info: &BoxInfo) -> bool {
    info.placement
        .as_ref()
        .and_then(|placement| lifetime(placement.idle_stop))
        .is_some()
}

/// Whether the end of a run that its vendor limits is a pause. A call resumes only a box that has stopped.
pub fn pauses_in_the_end(info: &BoxInfo) -> bool {
    !stops_itself(info)
        && info
            .capabilities()
            .any(|capability| capability == Capability::Pause)
}

/// Sets the end of a run that begins now, and warns of it.
pub fn begin_run(entry: &Entry) {
    let (length, info) = (entry.host.runtime.longest_run(), &mut *entry.info.lock());
    info.runs_until = length.map(|length| (SystemTime::now() + length).into());
    info.warnings
        .retain(|warning| !warning.starts_with(LIMITED));
    let Some(length) = length else { return };
    let fate = if pauses_in_the_end(info) {
        "paused"
    } else {
        "stopped, with its files kept"
    };

    info.warnings.push(format!(
        "{LIMITED} {} at a time; it is then {fate}, until `deskbox resume`",
        units::show_duration(length)
    ));
}

/// How long the box has left if nobody uses it, and what happens then.
fn time_left(entry: &Entry) -> Option<(Duration, Fate)> {
    let marks = *entry.clock.marks.lock();
    let info = entry.info.lock();
    let placement = info.placement.as_ref()?;
    let run_left = info
        .runs_until
        .filter(|_| info.state() == BoxState::Ready)
        .map(|until| units::time_left(Some(until)));
    // A pool hands out no box that has less than half of its time left.
    if !info.pool.is_empty() {
        let half = entry.host.runtime.longest_run()? / 2;
        return Some((
            run_left?.saturating_sub(half),
            Fate::Removal("it has waited too long in its pool"),
        ));
    }
    let until = info.expires_at.and_then(|at| SystemTime::try_from(at).ok());
    let idle_stop = lifetime(placement.idle_stop);
    // Whoever paused or stopped a box meant to keep it, unless it stops by itself.
    let idle = lifetime(placement.idle).filter(|_| match info.state() {
        BoxState::Ready | BoxState::Failed => true,
        BoxState::Stopped => idle_stop.is_some(),
        _ => false,
    });
    let unused = if marks.open_calls > 0 {
        Duration::ZERO
    } else {
        marks.used.elapsed()
    };
    [
        until.map(|until| {
            (
                until.duration_since(SystemTime::now()).unwrap_or_default(),
                Fate::Removal("its time to live ended"),
            )
        }),
        idle.map(|idle| (idle.saturating_sub(unused), Fate::Removal("it was idle"))),
        idle_stop
            .filter(|_| info.state() == BoxState::Ready)
            .map(|idle| (idle.saturating_sub(unused), Fate::Stop)),
        run_left.map(|left| (left, Fate::Rest)),
        lifetime(placement.lease).map(|lease| {
            (
                lease.saturating_sub(marks.touched.elapsed()),
                Fate::Removal("its lease ended"),
            )
        }),
    ]
    .into_iter()
    .flatten()
    .min()
}

impl Fleet {
    /// A call may come while this waits for the box's turn, so it looks again then.
    async fn meet(self: &Arc<Self>, fate: Fate, entry: &Arc<Entry>) -> Result<()> {
        let is_due = move |entry: &Entry| time_left(entry) == Some((Duration::ZERO, fate));
        match fate {
            Fate::Removal(reason) => self
                .remove_if(entry.clone(), true, move |entry| {
                    is_due(entry).then_some(reason)
                })
                .await
                .map(drop),
            Fate::Stop => {
                let stop = async move |fleet: Arc<Self>, entry: Arc<Entry>| match entry
                    .clock
                    .doze_if(|| is_due(&entry))
                {
                    Some(_dozing) => fleet.put_to_rest(&entry).await,
                    None => Ok(()),
                };
                self.change(&entry.id, stop).await.map(drop)
            }
            Fate::Rest => {
                let rest = async move |fleet: Arc<Self>, entry: Arc<Entry>| {
                    let info = entry.info();
                    match () {
                        () if !is_due(&entry) => Ok(()),
                        () if pauses_in_the_end(&info) => fleet.freeze(&entry).await,
                        () => fleet.put_to_rest(&entry).await,
                    }
                };
                self.change(&entry.id, rest).await.map(drop)
            }
        }
    }

    /// A box that is ready for calls, and is not idle while the result lasts. One that stops by itself is resumed.
    pub async fn visit(self: &Arc<Self>, selector: &str) -> Result<Visit> {
        let entry = self.registry.find(selector)?;
        let visit = entry.clone().begin_visit();
        let may_wake = stops_itself(&entry.info.lock());
        if !self.is_leading() {
            let must_wake = entry.state() != BoxState::Ready && (may_wake || entry.is_attached());
            self.report_use(&entry, must_wake).await?;
            if !self.is_leading() {
                return entry.check_is_ready().map(|()| visit);
            }
        }
        if may_wake
            && (entry.clock.is_dozing()
                || matches!(entry.state(), BoxState::Stopped | BoxState::Starting))
        {
            let wake = async |fleet: Arc<Self>, entry: Arc<Entry>| match entry.state() {
                BoxState::Stopped => fleet.wake(&entry).await,
                _ => Ok(()),
            };
            self.change(&entry.id, wake).await?;
        }
        // A machine that was asleep or out of reach may be back.
        if entry.is_attached() && entry.state() == BoxState::Failed {
            self.resume(&entry.id).await?;
        }
        entry.check_is_ready().map(|()| visit)
    }

    /// Removes or stops the box when its time is up. Its idle time and its lease start now.
    pub(crate) fn keep_time(self: &Arc<Self>, entry: &Arc<Entry>) {
        entry.clock.touch();
        // One that comes out of a pool has its keeper.
        if entry.clock.is_kept.swap(true, Ordering::Relaxed) {
            return entry.clock.rethink();
        }
        let (fleet, entry, gone) = (self.clone(), entry.clone(), entry.gone.clone());
        tokio::spawn(gone.run_until_cancelled_owned(async move {
            loop {
                match time_left(&entry) {
                    None => entry.clock.changed.notified().await,
                    Some((Duration::ZERO, fate)) => {
                        if fleet.meet(fate, &entry).await.is_err() {
                            tokio::time::sleep(LONGEST_NAP).await;
                        }
                    }
                    Some((left, _)) => drop(
                        tokio::time::timeout(left.min(LONGEST_NAP), entry.clock.changed.notified())
                            .await,
                    ),
                }
            }
        }));
    }

    pub async fn touch(self: &Arc<Self>, request: TouchBoxRequest) -> Result<BoxInfo> {
        let TouchBoxRequest {
            r#box,
            ttl,
            idle,
            labels,
        } = request;
        request::check_lifetimes([("ttl", ttl), ("idle", idle)])?;
        let entry = self.registry.find(&r#box)?;
        entry.clock.touch();
        // A lease is renewed without waiting for the box's turn.
        if ttl.is_none() && idle.is_none() && labels.is_empty() {
            return Ok(entry.info());
        }
        self.change(&entry.id, async move |fleet, entry| {
            let mut info = entry.info();
            let placement = info.placement.get_or_insert_default();
            (placement.ttl, placement.idle) = (ttl.or(placement.ttl), idle.or(placement.idle));
            if ttl.is_some() {
                info.expires_at = expiry(&info);
            }
            info.labels.retain(|key, _| !labels.contains_key(key));
            info.labels
                .extend(labels.into_iter().filter(|(_, value)| !value.is_empty()));
            request::check_labels(&info.labels)?;
            fleet.commit(&entry, |old| *old = info).await
        })
        .await
    }
}
