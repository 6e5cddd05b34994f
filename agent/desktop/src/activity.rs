//! What has happened on a screen, in a form that can be waited on.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use deskbox_proto::{Error, Result, v1::Size};
use parking_lot::{Condvar, Mutex};
use tokio::sync::SetOnce;

use crate::backend::Ping;

/// More pings than can be awaited at once.
const ANSWERS_KEPT: usize = 64;

pub enum Event {
    Damage,
    Resized(Size),
    /// A window or one of its properties changed.
    Windows,
    Answer(Ping),
}

#[derive(Default)]
pub struct Activity {
    state: Mutex<State>,
    changed: Condvar,
    closed: SetOnce<()>,
}

#[derive(Default)]
struct State {
    events: u64,
    size: Size,
    last_damage: Option<Instant>,
    answers: VecDeque<Ping>,
}

pub fn display_lost() -> Error {
    Error::unavailable("the display stopped").with_hint("it restarts by itself within a moment")
}

impl Activity {
    pub fn record(&self, event: Event) {
        let mut state = self.state.lock();
        state.events += 1;
        match event {
            Event::Damage => state.last_damage = Some(Instant::now()),
            Event::Resized(size) => state.size = size,
            Event::Windows => {}
            Event::Answer(ping) => {
                state.answers.truncate(ANSWERS_KEPT);
                state.answers.push_front(ping);
            }
        }
        self.changed.notify_all();
    }

    pub fn size(&self) -> Size {
        self.state.lock().size
    }

    /// The display is gone. Every wait fails from now on.
    pub fn close(&self) {
        let _state = self.state.lock();
        let _ = self.closed.set(());
        self.changed.notify_all();
    }

    pub async fn closed(&self) {
        self.closed.wait().await;
    }

    pub fn is_closed(&self) -> bool {
        self.closed.initialized()
    }

    /// Tries `probe` now and after each event, until it finds something or the deadline passes.
    pub fn until<T>(
        &self,
        deadline: Instant,
        mut probe: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        loop {
            let seen = self.state.lock().events;
            if let Some(found) = probe()? {
                return Ok(Some(found));
            }
            if Instant::now() >= deadline {
                return Ok(None);
            }
            self.next_event(seen, deadline)?;
        }
    }

    fn next_event(&self, seen: u64, deadline: Instant) -> Result<()> {
        let nothing_new = |state: &mut State| state.events == seen && !self.is_closed();
        self.changed
            .wait_while_until(&mut self.state.lock(), nothing_new, deadline);
        if self.is_closed() {
            Err(display_lost())
        } else {
            Ok(())
        }
    }

    /// Whether `ping` is answered before the deadline.
    pub fn answered(&self, ping: Ping, deadline: Instant) -> Result<bool> {
        let answered = || Ok(self.state.lock().answers.contains(&ping).then_some(()));
        Ok(self.until(deadline, answered)?.is_some())
    }

    /// Whether, from now on and before the deadline, nothing is drawn for as long as `still`.
    pub fn still(&self, still: Duration, deadline: Instant) -> Result<bool> {
        let start = Instant::now();
        loop {
            let state = self.state.lock();
            let (seen, enough) = (
                state.events,
                state.last_damage.map_or(start, |at| at.max(start)) + still,
            );
            drop(state);
            let now = Instant::now();
            if now >= enough.min(deadline) {
                return Ok(now >= enough);
            }
            self.next_event(seen, enough.min(deadline))?;
        }
    }
}
