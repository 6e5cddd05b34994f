//! The three ways in which a box's time can run out.

use std::{
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use deskbox_proto::{
    Result,
    units::lifetime,
    v1::{BoxInfo, BoxState, TouchBoxRequest},
};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{Fleet, creation::expiry, entry::Entry, request};

/// Timers stand still while the host sleeps, and a time to live does not. A failed removal is tried again after this too.
const LONGEST_NAP: Duration = Duration::from_secs(60);

pub struct Clock {
    marks: Mutex<Marks>,
    changed: Notify,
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

    pub fn touch(&self) {
        let mut marks = self.marks.lock();
        (marks.used, marks.touched) = (Instant::now(), Instant::now());
    }

    /// For a change that can bring the end nearer. Calls and touches only put it off, and need no wake-up.
    pub fn rethink(&self) {
        self.changed.notify_one();
    }
}

/// How long the box has left if nobody uses it, and what will end it.
fn time_left(entry: &Entry) -> Option<(Duration, &'static str)> {
    let marks = *entry.clock.marks.lock();
    let info = entry.info.lock();
    let placement = info.placement.as_ref()?;
    let until = info.expires_at.and_then(|at| SystemTime::try_from(at).ok());
    // Whoever paused or stopped a box meant to keep it.
    let idle = lifetime(placement.idle)
        .filter(|_| matches!(info.state(), BoxState::Ready | BoxState::Failed));
    let unused = if marks.open_calls > 0 {
        Duration::ZERO
    } else {
        marks.used.elapsed()
    };
    [
        until.map(|until| {
            (
                until.duration_since(SystemTime::now()).unwrap_or_default(),
                "its time to live ended",
            )
        }),
        idle.map(|idle| (idle.saturating_sub(unused), "it was idle")),
        lifetime(placement.lease).map(|lease| {
            (
                lease.saturating_sub(marks.touched.elapsed()),
                "its lease ended",
            )
        }),
    ]
    .into_iter()
    .flatten()
    .min()
}

impl Fleet {
    /// Removes the box when its time is up. Its idle time and its lease start now.
    pub(crate) fn keep_time(self: &Arc<Self>, entry: &Arc<Entry>) {
        entry.clock.touch();
        let (fleet, entry, gone) = (self.clone(), entry.clone(), entry.gone.clone());
        tokio::spawn(gone.run_until_cancelled_owned(async move {
            loop {
                match time_left(&entry) {
                    None => entry.clock.changed.notified().await,
                    Some((Duration::ZERO, _)) => {
                        let is_up = |entry: &Entry| {
                            time_left(entry)
                                .filter(|(left, _)| left.is_zero())
                                .map(|(_, reason)| reason)
                        };
                        if fleet.remove_if(entry.clone(), true, is_up).await.is_err() {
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
