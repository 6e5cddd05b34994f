//! Knowing when the desktop has finished reacting to an action.
//!
//! It has, once for a little over two frames nothing is drawn, no window changes and no thread that
//! the input can have woken is runnable, and the window manager and the focused program have then
//! both answered a ping. Whatever was going on before the action does not count.

mod ambient;
mod fingerprint;
mod report;
mod tasks;
mod workload;

use std::time::{Duration, Instant};

use deskbox_proto::{Result, v1::Rect};

use crate::backend::{Backend, Peer, Ping};
use ambient::Ambient;
pub use fingerprint::Fingerprint;
pub use report::{compare_windows, complete_report, summarize};
pub use tasks::Task;
use workload::Workload;

/// The kernel has no event for a thread that becomes runnable, so they are sampled this often.
const SAMPLE: Duration = Duration::from_millis(6);
const QUIET: Duration = Duration::from_millis(40);
/// Beside an animation some thread is often runnable, so less can be told from each sample.
const QUIET_AMID_MOTION: Duration = Duration::from_millis(70);
/// A ping is lost if its window closes, so it is sent again.
const PING_AGAIN: Duration = Duration::from_millis(100);

/// How things stood just before an action.
pub struct Baseline {
    pub(crate) pixels: Fingerprint,
    at: Instant,
    ambient: Ambient,
    workload: Workload,
}

pub struct Settled {
    /// Empty unless the deadline came first.
    pub busy: Vec<String>,
    /// Where the action had something drawn.
    pub drawn: Vec<Rect>,
}

impl Baseline {
    pub(crate) fn take(
        backend: &Backend,
        pixels: impl FnOnce() -> Result<Fingerprint>,
    ) -> Result<Self> {
        let workload = Workload::survey(&backend.shell.processes()?, || {
            backend.activity.pause_until(Instant::now() + SAMPLE)
        })?;
        let pixels = pixels()?;
        let at = Instant::now();
        Ok(Self {
            pixels,
            at,
            ambient: Ambient::before(at, &backend.activity),
            workload,
        })
    }

    pub(crate) fn started(&self) -> Instant {
        self.at
    }

    /// `other_work` names what only the caller can see, such as a page's requests.
    pub(crate) fn settle(
        &mut self,
        backend: &Backend,
        deadline: Instant,
        other_work: impl Fn() -> Option<String>,
    ) -> Result<Settled> {
        let activity = &backend.activity;
        let quiet = if self.ambient.is_empty() {
            QUIET
        } else {
            QUIET_AMID_MOTION
        };
        let mut pings = [Peer::WindowManager, Peer::FocusedClient].map(Pinger::new);
        let (mut drawn, mut read_until) = (Vec::new(), self.at);
        // When each kind of work was last seen, and what to call it.
        let mut seen: [(Instant, String); 4] =
            std::array::from_fn(|_| (Instant::now(), String::new()));
        loop {
            let [drawing, windows, working, other] = &mut seen;
            if let Some(work) = other_work() {
                *other = (Instant::now(), work);
            }
            let answered = pings.iter().all(|pinger| pinger.is_answered(backend));
            if let Some(names) = self
                .workload
                .busy(&backend.shell.processes()?, !self.ambient.is_empty())
            {
                *working = (Instant::now(), format!("{names} is still working"));
            }
            for damage in activity.damage_after(read_until) {
                read_until = damage.at;
                if !damage.is_caret() && !self.ambient.explains(&damage) {
                    *drawing = (
                        damage.at,
                        format!("the screen is still changing at {}", damage.area),
                    );
                    fingerprint::add_area(&mut drawn, damage.area);
                }
            }
            if let Some(at) = activity.windows_changed().filter(|at| *at > windows.0) {
                *windows = (at, "windows are still changing".to_owned());
            }

            let (now, last) = (
                Instant::now(),
                drawing.0.max(windows.0).max(working.0).max(other.0),
            );
            // Only a ping that was sent after the last work, and late in the quiet time, ends the wait.
            let ping_from = last + quiet - SAMPLE;
            if answered && pings.iter().all(|pinger| pinger.was_sent_after(ping_from)) {
                activity.forget_damage(|damage| {
                    damage.at > self.at && !self.ambient.covers(damage.area)
                });
                drawn.extend(self.ambient.stopped());
                activity.take_unread_input();
                return Ok(Settled {
                    busy: Vec::new(),
                    drawn,
                });
            }
            if now >= deadline {
                let recent = seen
                    .into_iter()
                    .filter(|(at, name)| !name.is_empty() && now - *at < quiet * 3)
                    .map(|(_, name)| name);
                let mut busy: Vec<_> = recent
                    .chain(pings.iter().filter_map(|pinger| pinger.complaint(backend)))
                    .collect();
                if busy.is_empty() {
                    busy.push("there was no time to tell".to_owned());
                }
                return Ok(Settled { busy, drawn });
            }
            if now >= ping_from {
                pings
                    .iter_mut()
                    .try_for_each(|pinger| pinger.send_if_due(backend, ping_from))?;
            }
            let next = (now + SAMPLE).min(deadline);
            activity.until(next, || {
                Ok(
                    (now >= ping_from && pings.iter().all(|pinger| pinger.is_answered(backend)))
                        .then_some(()),
                )
            })?;
        }
    }
}

struct Pinger {
    peer: Peer,
    /// When this round's first ping and its latest were sent.
    sent: Option<(Instant, Instant)>,
    /// `None` stands for a program that cannot be asked, which counts as an answer.
    pings: Vec<Option<Ping>>,
}

impl Pinger {
    fn new(peer: Peer) -> Self {
        Self {
            peer,
            sent: None,
            pings: Vec::new(),
        }
    }

    fn was_sent_after(&self, moment: Instant) -> bool {
        self.sent.is_some_and(|(first, _)| first >= moment)
    }

    fn is_answered(&self, backend: &Backend) -> bool {
        self.pings
            .iter()
            .any(|ping| ping.is_none_or(|ping| backend.activity.has_answered(ping)))
    }

    fn send_if_due(&mut self, backend: &Backend, round_from: Instant) -> Result<()> {
        let now = Instant::now();
        match self.sent {
            Some((first, latest))
                if first >= round_from
                    && (now - latest < PING_AGAIN || self.is_answered(backend)) =>
            {
                return Ok(());
            }
            Some((first, _)) if first >= round_from => self.sent = Some((first, now)),
            _ => (self.sent, self.pings) = (Some((now, now)), Vec::new()),
        }
        self.pings.push(backend.shell.ping(self.peer)?);
        Ok(())
    }

    fn complaint(&self, backend: &Backend) -> Option<String> {
        let who = match self.peer {
            Peer::WindowManager => "the window manager",
            Peer::FocusedClient => "the focused program",
        };
        (self.pings.len() > 1 && !self.is_answered(backend))
            .then(|| format!("{who} does not answer"))
    }
}
