//! One screen, as the async server sees it. All blocking work leaves the runtime here and in `turn`.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    boot::stretched,
    units::show_duration,
    v1::{ClipboardContents, Feature, GetClipboardRequest, Image, Point, Rect, Size, Window},
};
use futures::{Stream, stream};
use parking_lot::Mutex;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{
    Shot, Turn, Wishes,
    activity::display_lost,
    backend::{Backend, Parts, Peer},
    borrowed::{self, Loan},
    camera::Camera,
    clipboard,
    holds::Holds,
    marks, portal,
    turn::Memory,
    wallpaper, wayland, windows, x11,
};

/// How long the display may take over something that needs no waiting.
pub(crate) const DISPLAY_DEADLINE: Duration = Duration::from_secs(20);

const CATCH_UP_PATIENCE: Duration = Duration::from_millis(300);
const OUTLINE: u32 = 3;

pub struct Screen {
    pub(crate) backend: Backend,
    pub(crate) camera: Mutex<Camera>,
    pub(crate) holds: Holds,
    /// The windows, and when they were listed.
    layout: Mutex<Option<(Instant, Vec<Window>)>>,
    /// Tokio's mutex is first come, first served, which makes it the input queue.
    pub(crate) queue: Arc<tokio::sync::Mutex<Memory>>,
    /// Where a wallpaper is kept, to be painted again after a resize or a restart.
    pub(crate) wallpaper_file: PathBuf,
    /// Whether the desktop is painted only once a panel is.
    has_panel: bool,
    /// Present on somebody's own desktop.
    pub(crate) loan: Option<Loan>,
}

impl Drop for Screen {
    fn drop(&mut self) {
        self.backend.activity.close();
    }
}

pub enum Display {
    /// Such as `:0`.
    X11(String),
    /// By its Wayland socket and its own.
    Sway { wayland: PathBuf, socket: PathBuf },
    /// The one that this process's environment names.
    Borrowed(Wishes),
}

impl Screen {
    pub async fn connect(
        display: Display,
        wallpaper_file: PathBuf,
        has_panel: bool,
    ) -> Result<Arc<Self>> {
        let loan = matches!(display, Display::Borrowed(_)).then(Loan::default);
        let patience = if loan.is_some() {
            portal::CONSENT_DEADLINE
        } else {
            Duration::ZERO
        };
        let connect = move || {
            let backend = match display {
                Display::X11(name) => x11::connect(&name, None)?,
                Display::Sway { wayland, socket } => {
                    wayland::connect(&wayland, Some(&socket), None)?
                }
                Display::Borrowed(wishes) => borrowed::connect(&wishes)?,
            };
            drop(backend.activity.attend());
            Ok(((backend.open_capture)()?, backend))
        };
        let (capture, backend) = blocking(patience + stretched(DISPLAY_DEADLINE), connect).await?;
        Ok(Arc::new(Self {
            backend,
            camera: Mutex::new(Camera::new(capture)),
            holds: Holds::default(),
            layout: Mutex::default(),
            queue: Arc::default(),
            wallpaper_file,
            has_panel,
            loan,
        }))
    }

    /// Runs blocking work that waits for up to `patience`.
    pub(crate) async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        patience: Duration,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let screen = self.clone();
        blocking(patience + DISPLAY_DEADLINE, move || {
            let _attention = screen.backend.activity.attend();
            work(&screen)
        })
        .await
    }

    /// Paints the background, and says whether the rest of the desktop appears in time.
    pub async fn paint(self: &Arc<Self>, patience: Duration) -> Result<bool> {
        self.work(patience, move |screen| {
            screen.backend.shell.set_starting(true)?;
            screen.paint_wallpaper()?;
            let painted = screen.await_paint(patience)?;
            screen.backend.shell.set_starting(false)?;
            Ok(painted)
        })
        .await
    }

    pub(crate) fn await_paint(&self, patience: Duration) -> Result<bool> {
        let painted = || Ok(self.backend.shell.is_painted(self.has_panel)?.then_some(()));
        Ok(self
            .backend
            .activity
            .until(Instant::now() + patience, painted)?
            .is_some())
    }

    pub(crate) fn paint_wallpaper(&self) -> Result<()> {
        let screen = self.size();
        let chosen = std::fs::read(&self.wallpaper_file)
            .ok()
            .and_then(|file| wallpaper::cover(&file, screen).ok());
        let (pixels, size) = chosen.unwrap_or_else(|| wallpaper::gradient(screen.height));
        self.backend.shell.set_wallpaper(&pixels, size)
    }

    /// Resolves when the display has gone.
    pub async fn closed(&self) {
        self.backend.activity.closed().await;
    }

    pub fn is_closed(&self) -> bool {
        self.backend.activity.is_closed()
    }

    pub fn check_lists_windows(&self) -> Result<()> {
        self.parts()
            .windows
            .as_ref()
            .map(drop)
            .map_err(Clone::clone)
    }

    pub fn check_places_windows(&self) -> Result<()> {
        self.check_lists_windows()?;
        match self.parts().extras.contains(&Feature::WindowPlaces) {
            true => Ok(()),
            false => Err(
                Error::unsupported("the compositor does not tell where its windows are")
                    .with_hint("use screenshots, and points as targets"),
            ),
        }
    }

    pub fn parts(&self) -> &Parts {
        &self.backend.parts
    }

    pub fn size(&self) -> Size {
        self.backend.activity.size()
    }

    /// Waits for the head of the input queue. Its input stops, also in mid-action, when `cut` is cancelled.
    pub async fn turn(self: &Arc<Self>, cut: CancellationToken) -> Turn {
        Turn::new(self.clone(), self.queue.clone().lock_owned().await, cut)
    }

    pub async fn screenshot(self: &Arc<Self>, mut shot: Shot) -> Result<Image> {
        self.work(Duration::ZERO, move |screen| {
            if let Some(id) = shot.window {
                screen.check_places_windows()?;
                let window = windows::find(&screen.backend, id)?;
                let shown = window
                    .frame
                    .filter(|_| !window.minimized)
                    .and_then(|frame| frame.intersection(Rect::from(screen.size())));
                let hidden = || {
                    Error::precondition(format!("window {id} is not on the screen"))
                        .with_hint("restore or move it first")
                };
                shot.region = Some(shown.ok_or_else(hidden)?);
            }
            screen.camera.lock().shoot(&shot)
        })
        .await
    }

    /// The screen now, and then each time that it looks different. It is captured only when asked for.
    pub fn frames(
        self: Arc<Self>,
        shot: Shot,
        interval: Duration,
    ) -> impl Stream<Item = Result<Image>> {
        let mut drawn = self.backend.activity.drawn();
        drawn.mark_changed();
        let mut pace = tokio::time::interval(interval);
        pace.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        stream::try_unfold(
            (drawn, pace, Image::default()),
            move |(mut drawn, mut pace, last)| {
                let (screen, shot) = (self.clone(), shot.clone());
                async move {
                    loop {
                        tokio::select! {
                            _ = drawn.changed() => pace.tick().await,
                            () = screen.closed() => return Err(display_lost().with_retry(true)),
                        };
                        drawn.mark_unchanged();
                        let image = screen.screenshot(shot.clone()).await?;
                        if image != last {
                            return Ok(Some((image.clone(), (drawn, pace, image))));
                        }
                    }
                }
            },
        )
    }

    /// Changes whenever something is drawn.
    pub fn drawn(&self) -> tokio::sync::watch::Receiver<()> {
        self.backend.activity.drawn()
    }

    /// The windows, once their programs have read the input that was sent without settling.
    /// Nothing announces a new title, so titles may be old.
    pub async fn windows_after_input(self: &Arc<Self>) -> Result<Vec<Window>> {
        let activity = &self.backend.activity;
        let has_input = activity.take_unread_input();
        if let Some((listed, windows)) = &*self.layout.lock()
            && !has_input
            && activity.windows_changed() < Some(*listed)
        {
            return Ok(windows.clone());
        }
        self.work(Duration::ZERO, move |screen| {
            for peer in [Peer::WindowManager, Peer::FocusedClient]
                .into_iter()
                .filter(|_| has_input)
            {
                screen.backend.caught_up(peer, CATCH_UP_PATIENCE)?;
            }
            let layout = (Instant::now(), screen.backend.windows.list()?);
            Ok(screen.layout.lock().insert(layout).1.clone())
        })
        .await
    }

    /// Draws a frame around a part of the screen, and takes it away after `time`.
    pub async fn outline(self: &Arc<Self>, rect: Rect, time: Duration) -> Result<()> {
        let bars = marks::edges(rect.grown(OUTLINE.cast_signed()), OUTLINE);
        let shown = self
            .work(Duration::ZERO, move |screen| {
                screen.backend.shell.show_bars(&bars)
            })
            .await?;
        let screen = self.clone();
        tokio::spawn(async move {
            tokio::time::sleep(time).await;
            screen
                .work(Duration::ZERO, move |screen| {
                    screen.backend.shell.remove_bars(&shown)
                })
                .await
        });
        Ok(())
    }

    pub async fn pointer(self: &Arc<Self>) -> Result<Point> {
        self.work(Duration::ZERO, |screen| screen.backend.input.pointer())
            .await
    }

    pub async fn windows(self: &Arc<Self>) -> Result<Vec<Window>> {
        self.work(Duration::ZERO, |screen| screen.backend.windows.list())
            .await
    }

    /// Waits until `pick` finds something among the windows, or gives nothing after `patience`.
    pub async fn await_windows<T: Send + 'static>(
        self: &Arc<Self>,
        patience: Duration,
        pick: impl Fn(Vec<Window>) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        self.check_lists_windows()?;
        self.work(patience, move |screen| {
            let Backend {
                activity, windows, ..
            } = &screen.backend;
            // Drawing wakes us too, and changes no window.
            let mut seen = None;
            activity.until(Instant::now() + patience, || {
                let latest = activity.windows_changed();
                match seen.replace(latest) == Some(latest) {
                    true => Ok(None),
                    false => windows.list().map(&pick),
                }
            })
        })
        .await
    }

    /// Whether the screen stays unchanged for as long as `still`, within `patience`.
    pub async fn still(self: &Arc<Self>, still: Duration, patience: Duration) -> Result<bool> {
        self.work(patience, move |screen| {
            let (activity, started) = (&screen.backend.activity, Instant::now());
            let is_still = activity.still(still, started + patience)?;
            Ok(is_still)
        })
        .await
    }

    pub async fn clipboard(
        self: &Arc<Self>,
        request: GetClipboardRequest,
    ) -> Result<ClipboardContents> {
        self.work(DISPLAY_DEADLINE, move |screen| {
            clipboard::get(&*screen.backend.selections, &request)
        })
        .await
    }
}

/// Runs `work` off the async runtime, and stops waiting for it after `deadline`.
pub async fn blocking<T: Send + 'static>(
    deadline: Duration,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    match timeout(deadline, tokio::task::spawn_blocking(work)).await {
        Ok(finished) => finished.map_err(|error| Error::internal(error.to_string()))?,
        Err(_) => Err(Error::timeout(format!(
            "the display did not answer within {}",
            show_duration(deadline)
        ))),
    }
}
