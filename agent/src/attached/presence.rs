//! Showing the owner that an agent is at work, and telling them when it is done.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use deskbox_desktop::{Screen, SessionBus};
use deskbox_proto::{Result, catalog::Operation, units::show_duration, v1::Effect};
use tokio::{
    sync::{Mutex, Notify, watch},
    time::{Instant, timeout},
};

use crate::{server::Screens, session::ScreenId};

/// The orchestrator's own calls, which show nothing of the desktop.
const UNSEEN: [&str; 4] = ["ready", "watch_custody", "change_custody", "detach"];
const NOTICE_PATIENCE: Duration = Duration::from_secs(2);

pub struct Presence {
    /// How many are under way.
    calls: watch::Sender<usize>,
    spell: Mutex<Option<Spell>>,
    pub detached: Notify,
}

/// A run of calls without a long break.
struct Spell {
    began: Instant,
    framed: Weak<Screen>,
    has_acted: bool,
}

pub struct Visit(Arc<Presence>);

impl Drop for Visit {
    fn drop(&mut self) {
        self.0.calls.send_modify(|calls| *calls -= 1);
    }
}

async fn notify(summary: &str, body: &str) {
    let _ = timeout(NOTICE_PATIENCE, async {
        SessionBus::open().await?.notify(summary, body).await
    })
    .await;
}

impl Presence {
    pub fn new(done_after: Duration) -> Arc<Self> {
        let presence = Arc::new(Self {
            calls: watch::Sender::default(),
            spell: Mutex::default(),
            detached: Notify::new(),
        });
        let (watcher, mut calls) = (presence.clone(), presence.calls.subscribe());
        tokio::spawn(async move {
            while calls.changed().await.is_ok() {
                while calls.wait_for(|calls| *calls == 0).await.is_ok()
                    && timeout(done_after, calls.changed()).await.is_ok()
                {}
                watcher.end_spell(done_after).await;
            }
        });
        presence
    }

    /// Returns once the owner can see that an agent is there.
    pub async fn enter(
        self: &Arc<Self>,
        operation: &Operation,
        screens: &Screens,
    ) -> Result<Option<Visit>> {
        if UNSEEN.contains(&operation.name.as_str()) {
            return Ok(None);
        }
        let screen = screens.get(ScreenId::default()).await?.screen.clone();
        let mut spell = self.spell.lock().await;
        self.calls.send_modify(|calls| *calls += 1);
        let visit = Visit(self.clone());
        let spell = spell.get_or_insert_with(|| Spell {
            began: Instant::now(),
            framed: Weak::new(),
            has_acted: false,
        });
        spell.has_acted |= operation.effect != Effect::Read;
        if !spell.framed.ptr_eq(&Arc::downgrade(&screen)) {
            spell.framed = Arc::downgrade(&screen);
            if screen.show_frame(true).await.is_err() {
                notify(
                    "An agent is using this desktop",
                    "`deskbox rm` detaches it.",
                )
                .await;
            }
        }
        Ok(Some(visit))
    }

    pub async fn leave(&self) {
        self.end_spell(Duration::ZERO).await;
    }

    /// `silence` is how long ago its last call ended.
    async fn end_spell(&self, silence: Duration) {
        let mut slot = self.spell.lock().await;
        let Some(spell) = slot.take_if(|_| silence.is_zero() || *self.calls.borrow() == 0) else {
            return;
        };
        if let Some(screen) = spell.framed.upgrade() {
            let _ = screen.show_frame(false).await;
        }
        if spell.has_acted {
            let seconds = spell
                .began
                .elapsed()
                .saturating_sub(silence)
                .as_secs()
                .max(1);
            notify(
                "The agent is done",
                &format!(
                    "It used this desktop for {}.",
                    show_duration(Duration::from_secs(seconds))
                ),
            )
            .await;
        }
    }
}
