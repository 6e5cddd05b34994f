//! A screen as it changes, for viewers and recordings.
//!
//! Each has a capture of its own, and looks only when its reader is ready. So a slow one skips frames,
//! and holds up neither the others nor a screenshot.

mod film;
mod mirror;
mod patches;
mod scroll;

use std::{sync::Arc, time::Duration};

use deskbox_proto::Result;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::{
    Screen,
    activity::{Trail, display_lost},
    backend::Capture,
};
pub use film::{Film, Still};
pub use mirror::Mirror;

/// A capture, with what is kept from one look at it to the next.
struct Tap<Kept> {
    screen: Arc<Screen>,
    inner: Arc<Mutex<(Box<dyn Capture>, Kept)>>,
    drawn: watch::Receiver<()>,
    trail: watch::Receiver<Trail>,
}

impl<Kept: Default + Send + 'static> Tap<Kept> {
    async fn open(screen: Arc<Screen>) -> Result<Self> {
        let activity = &screen.backend.activity;
        let (mut drawn, trail) = (activity.drawn(), activity.trail.subscribe());
        drawn.mark_changed();
        let capture = screen
            .work(Duration::ZERO, |screen| (screen.backend.open_capture)())
            .await?;
        Ok(Self {
            inner: Arc::new(Mutex::new((capture, Kept::default()))),
            screen,
            drawn,
            trail,
        })
    }

    /// Resolves once the screen or the pointer may differ from the last look.
    async fn changed(&mut self) -> Result<()> {
        tokio::select! {
            _ = self.drawn.changed() => Ok(()),
            _ = self.trail.changed() => Ok(()),
            () = self.screen.closed() => Err(display_lost().with_retry(true)),
        }
    }

    async fn look<T: Send + 'static>(
        &mut self,
        work: impl FnOnce(&mut dyn Capture, &mut Kept, Trail) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.drawn.mark_unchanged();
        let (inner, trail) = (self.inner.clone(), *self.trail.borrow_and_update());
        self.screen
            .work(Duration::ZERO, move |_| {
                let (capture, kept) = &mut *inner.lock();
                work(&mut **capture, kept, trail)
            })
            .await
    }
}
