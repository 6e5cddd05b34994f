//! What has happened on a screen, in a form that can be waited on.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    v1::{Point, Rect, Size},
};
use parking_lot::{Condvar, Mutex};
use tokio::sync::{SetOnce, watch};

use crate::backend::Ping;

/// More pings than can be awaited at once.
const ANSWERS_KEPT: usize = 256;
const DAMAGE_KEPT: usize = 512;
/// Drawing that is this close in time and place is one piece of damage.
const SAME_FRAME: Duration = Duration::from_millis(3);
/// A program that has drawn after input, and then nothing for this long, has read it.
const REACTED: Duration = Duration::from_millis(100);
/// Somebody's own desktop is hardly watched once nothing has been asked of it for this long.
const ATTENTION: Duration = Duration::from_secs(30);
const REST: Duration = Duration::from_secs(1);
/// How long frames take to be current again after a rest.
const WAKING: Duration = Duration::from_millis(150);
const ADJOINING_PIXELS: i32 = 8;

pub enum Event {
    Damage(Rect),
    Resized(Size),
    /// A window or one of its properties changed.
    Windows,
    Answer(Ping),
    /// A program took a selection that we offer.
    Pasted,
    /// Input has been sent.
    Input,
    /// The pointer looks different.
    Sprite,
    /// The clipboard has a new owner.
    Copied,
}

/// What our input has done with the pointer.
#[derive(Clone, Copy, Default)]
pub struct Trail {
    /// Absent until it has been moved.
    pub at: Option<Point>,
    /// When a button last went down, and where.
    pub click: Option<(Instant, Point)>,
    /// How often its look has changed.
    pub sprites: u64,
}

#[derive(Clone, Copy, Debug)]
pub struct Damage {
    pub at: Instant,
    pub area: Rect,
}

impl Damage {
    /// Carets blink for ever, and mean nothing.
    pub fn is_caret(&self) -> bool {
        self.area.width <= 4 && self.area.height <= 96
    }
}

#[derive(Default)]
pub struct Activity {
    state: Mutex<State>,
    changed: Condvar,
    drawn: watch::Sender<()>,
    pub trail: watch::Sender<Trail>,
    pub copied: watch::Sender<()>,
    closed: SetOnce<()>,
}

#[derive(Default)]
struct State {
    events: u64,
    size: Size,
    /// Newest first.
    damage: VecDeque<Damage>,
    windows_changed: Option<Instant>,
    answers: VecDeque<Ping>,
    pastes: u64,
    /// When input was last sent, and when something other than a caret was last drawn.
    last_input: Option<Instant>,
    last_drawing: Option<Instant>,
    /// Input before this has been read by its program.
    caught_up: Option<Instant>,
    /// How many calls are at work on the screen, and when the last one ended.
    attendants: usize,
    attended: Option<Instant>,
    /// How many sources of frames are resting.
    resting: usize,
}

pub struct Attention<'a>(&'a Activity);

impl Drop for Attention<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        (state.attendants, state.attended) = (state.attendants - 1, Some(Instant::now()));
    }
}

pub fn display_lost() -> Error {
    Error::unavailable("the display stopped").with_hint("it restarts by itself within a moment")
}

impl State {
    fn add_damage(&mut self, area: Rect) {
        let mut damage = Damage {
            at: Instant::now(),
            area,
        };
        let adjoins = |last: &mut Damage| {
            damage.at - last.at < SAME_FRAME
                && last
                    .area
                    .grown(ADJOINING_PIXELS)
                    .intersection(area)
                    .is_some()
        };
        if let Some(last) = self.damage.pop_front_if(adjoins) {
            damage.area = damage.area.union(last.area);
        }
        // The oldest two become one, so that no area is forgotten.
        if self.damage.len() == DAMAGE_KEPT
            && let (Some(oldest), Some(next)) = (self.damage.pop_back(), self.damage.back_mut())
            && next.at - oldest.at < SAME_FRAME
        {
            next.area = next.area.union(oldest.area);
        }
        if !damage.is_caret() {
            self.last_drawing = Some(damage.at);
        }
        self.damage.push_front(damage);
    }
}

impl Activity {
    pub fn record(&self, event: Event) {
        let mut state = self.state.lock();
        state.events += 1;
        match event {
            Event::Damage(area) => {
                state.add_damage(area);
                self.drawn.send_replace(());
            }
            Event::Resized(size) => state.size = size,
            Event::Windows => state.windows_changed = Some(Instant::now()),
            Event::Answer(ping) => {
                state.answers.truncate(ANSWERS_KEPT);
                state.answers.push_front(ping);
            }
            Event::Pasted => state.pastes += 1,
            Event::Sprite => self.trail.send_modify(|trail| trail.sprites += 1),
            Event::Copied => self.copied.send_replace(()),
            Event::Input => state.last_input = Some(Instant::now()),
        }
        self.changed.notify_all();
    }

    /// Keeps frames coming at full rate.
    pub fn attend(&self) -> Attention<'_> {
        let mut state = self.state.lock();
        state.attendants += 1;
        if state.resting > 0 {
            drop(state);
            self.changed.notify_all();
            let _ = self.pause_until(Instant::now() + WAKING);
        }
        Attention(self)
    }

    /// Holds a source of frames back while nobody attends, so that a playing video costs little.
    pub fn rest(&self) -> Result<()> {
        let is_unattended = |state: &State| {
            state.attendants == 0 && state.attended.is_some_and(|at| at.elapsed() > ATTENTION)
        };
        let rests = usize::from(is_unattended(&self.state.lock()));
        self.state.lock().resting += rests;
        let rested = self.wait_while(Instant::now() + REST, |state| {
            rests > 0 && is_unattended(state)
        });
        self.state.lock().resting -= rests;
        rested
    }

    pub fn size(&self) -> Size {
        self.state.lock().size
    }

    pub fn pastes(&self) -> u64 {
        self.state.lock().pastes
    }

    /// Oldest first.
    pub fn damage_after(&self, moment: Instant) -> Vec<Damage> {
        let mut damage: Vec<_> = self
            .state
            .lock()
            .damage
            .iter()
            .take_while(|damage| damage.at > moment)
            .copied()
            .collect();
        damage.reverse();
        damage
    }

    /// Drops damage that is known to be over, so that it is not taken for an animation later.
    pub fn forget_damage(&self, is_over: impl Fn(&Damage) -> bool) {
        self.state.lock().damage.retain(|damage| !is_over(damage));
    }

    pub fn windows_changed(&self) -> Option<Instant> {
        self.state.lock().windows_changed
    }

    /// When something other than a caret was last drawn.
    pub fn last_drawing(&self) -> Option<Instant> {
        self.state.lock().last_drawing
    }

    pub fn is_untouched_since(&self, moment: Instant) -> bool {
        let state = self.state.lock();
        state
            .last_input
            .max(state.last_drawing)
            .max(state.windows_changed)
            < Some(moment)
    }

    /// Whether input that may be unread has been sent since this was last asked.
    pub fn take_unread_input(&self) -> bool {
        let state = &mut *self.state.lock();
        let has_reacted = state.last_drawing > state.last_input
            && state.last_drawing.is_some_and(|at| at.elapsed() > REACTED);
        state.caught_up.replace(Instant::now()) < state.last_input && !has_reacted
    }

    pub fn has_answered(&self, ping: Ping) -> bool {
        self.state.lock().answers.contains(&ping)
    }

    /// Changes whenever something is drawn.
    pub fn drawn(&self) -> watch::Receiver<()> {
        self.drawn.subscribe()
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
            self.wait_while(deadline, |state| state.events == seen)?;
        }
    }

    /// Lets time pass, unless the display goes first.
    pub fn pause_until(&self, moment: Instant) -> Result<()> {
        self.wait_while(moment, |_| true)
    }

    fn wait_while(&self, deadline: Instant, condition: impl Fn(&State) -> bool) -> Result<()> {
        self.changed.wait_while_until(
            &mut self.state.lock(),
            |state| condition(state) && !self.is_closed(),
            deadline,
        );
        if self.is_closed() {
            Err(display_lost())
        } else {
            Ok(())
        }
    }

    /// Whether `ping` is answered before the deadline.
    pub fn answered(&self, ping: Ping, deadline: Instant) -> Result<bool> {
        self.wait_while(deadline, |state| !state.answers.contains(&ping))?;
        Ok(self.has_answered(ping))
    }

    /// Whether, from now on and before the deadline, nothing but a caret is drawn for as long as `still`.
    pub fn still(&self, still: Duration, deadline: Instant) -> Result<bool> {
        let mut since = Instant::now();
        loop {
            self.pause_until((since + still).min(deadline))?;
            since = self
                .damage_after(since)
                .iter()
                .rfind(|damage| !damage.is_caret())
                .map_or(since, |damage| damage.at);
            let now = Instant::now();
            if now >= (since + still).min(deadline) {
                return Ok(now >= since + still);
            }
        }
    }
}
