//! A place at the head of a screen's input queue.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use bytes::Bytes;
use deskbox_proto::{
    Context, Error, Result,
    units::LONGEST_WAIT,
    v1::{ChangeWindowRequest, Point, Rect, Report, SetClipboardRequest, Size, Window},
};
use tokio::sync::OwnedMutexGuard;
use tokio_util::sync::CancellationToken;

use crate::{
    Action, Baseline, Screen,
    action::{Gesture, Holdable},
    backend::Peer,
    clipboard,
    hands::Hands,
    screen::DISPLAY_DEADLINE,
    settle::{compare_windows, complete_report},
    wallpaper, windows,
    wire::Wire,
};

const REPAINT_PATIENCE: Duration = Duration::from_secs(5);

/// What one turn leaves for the next.
#[derive(Default)]
pub struct Memory {
    /// No key has been sent since the last click.
    after_click: bool,
    /// The windows as of the last report.
    reported: Option<Vec<Window>>,
}

impl Memory {
    /// Notes an action that is about to be sent, and says whether it follows a click.
    pub(crate) fn note(&mut self, action: &Action) -> bool {
        let is_click = matches!(
            action.gesture,
            Gesture::Click { .. } | Gesture::Drag(_) | Gesture::Hold(Holdable::Button(_), _)
        );
        let stays = self.after_click && !action.gesture.uses_keys();
        std::mem::replace(&mut self.after_click, is_click || stays)
    }
}

/// Nobody else's input reaches the screen until it is dropped.
pub struct Turn {
    pub screen: Arc<Screen>,
    memory: OwnedMutexGuard<Memory>,
    cut: CancellationToken,
    /// The windows before this turn's first report, and when its first action began.
    first: Option<(Vec<Window>, Instant)>,
    area: Option<Rect>,
    busy: Vec<String>,
}

impl Turn {
    pub(crate) fn new(
        screen: Arc<Screen>,
        memory: OwnedMutexGuard<Memory>,
        cut: CancellationToken,
    ) -> Self {
        Self {
            screen,
            memory,
            cut,
            first: None,
            area: None,
            busy: Vec::new(),
        }
    }

    pub fn check_window_change(request: &ChangeWindowRequest) -> Result<()> {
        windows::check(request)
    }

    pub fn check_wallpaper(file: &[u8]) -> Result<()> {
        wallpaper::open(file).map(drop)
    }

    pub fn check_clipboard(request: &SetClipboardRequest) -> Result<()> {
        clipboard::check(request)
    }

    /// Returns where the pointer is, once the input has been sent.
    pub async fn perform(&mut self, action: Action) -> Result<Point> {
        let (after_click, cut) = (self.memory.note(&action), self.cut.clone());
        let held_for = if let Gesture::Hold(_, duration) = action.gesture {
            Some(duration)
        } else {
            None
        };
        let perform = move |screen: &Screen| {
            let input = Wire {
                backend: &screen.backend,
                cut: &cut,
            };
            Hands {
                backend: &screen.backend,
                input: &input,
                holds: &screen.holds,
                is_borrowed: screen.loan.is_some(),
                are_a_persons: false,
            }
            .perform(&action, after_click)
        };
        let pointer = self.screen.work(LONGEST_WAIT, perform).await;
        if let Some(duration) = held_for {
            let screen = self.screen.clone();
            tokio::spawn(async move {
                tokio::time::sleep(duration).await;
                let expire = |screen: &Screen| {
                    screen
                        .holds
                        .release(&*screen.backend.input, |_, until| until <= Instant::now())
                };
                screen.work(Duration::ZERO, expire).await
            });
        }
        pointer
    }

    pub fn is_holding(&self) -> bool {
        !self.screen.holds.is_empty()
    }

    pub async fn release_everything(&self) -> Result<()> {
        self.screen
            .work(Duration::ZERO, |screen| {
                screen.holds.release(&*screen.backend.input, |_, _| true)
            })
            .await
    }

    pub async fn change_window(&self, request: ChangeWindowRequest) -> Result<()> {
        self.screen
            .work(DISPLAY_DEADLINE, move |screen| {
                windows::change(&screen.backend, &request)
            })
            .await
    }

    pub async fn set_clipboard(&self, request: SetClipboardRequest) -> Result<()> {
        self.screen
            .work(Duration::ZERO, move |screen| {
                clipboard::set(screen, request)
            })
            .await
    }

    pub async fn resize(&self, size: Size) -> Result<()> {
        self.screen
            .work(REPAINT_PATIENCE * 3, move |screen| {
                let backend = &screen.backend;
                backend.shell.resize(size)?;
                let resized = backend
                    .activity
                    .until(Instant::now() + REPAINT_PATIENCE, || {
                        Ok((screen.size() == size).then_some(()))
                    })?;
                resized.ok_or_else(|| Error::internal("the display kept its size"))?;
                screen.paint_wallpaper()?;
                backend.caught_up(Peer::WindowManager, REPAINT_PATIENCE)?;
                screen.await_paint(REPAINT_PATIENCE).map(drop)
            })
            .await
    }

    pub async fn set_wallpaper(&self, file: Bytes) -> Result<()> {
        self.screen
            .work(DISPLAY_DEADLINE, move |screen| {
                if screen.backend.shell.hides_wallpaper()? {
                    return Err(Error::unsupported("this desktop draws its own background")
                        .with_hint("choose a wallpaper in the desktop's settings"));
                }
                let (pixels, size) = wallpaper::cover(&file, screen.size())?;
                std::fs::write(&screen.wallpaper_file, file)
                    .context("cannot keep the wallpaper")?;
                screen.backend.shell.set_wallpaper(&pixels, size)
            })
            .await
    }

    /// Notes how things stand, for [`Self::settle`] to compare with.
    pub async fn baseline(&mut self) -> Result<Baseline> {
        if self.memory.reported.is_none() {
            self.memory.reported = Some(self.screen.windows().await?);
        }
        let baseline = self
            .screen
            .work(Duration::ZERO, |screen| {
                Baseline::take(&screen.backend, || screen.camera.lock().fingerprint())
            })
            .await?;
        self.first.get_or_insert_with(|| {
            (
                self.memory.reported.clone().unwrap_or_default(),
                baseline.started(),
            )
        });
        Ok(baseline)
    }

    /// Waits for up to `patience` until the desktop has finished reacting, and says what changed.
    pub async fn settle(
        &mut self,
        mut baseline: Baseline,
        patience: Duration,
        other_work: impl Fn() -> Option<String> + Send + 'static,
    ) -> Result<Report> {
        let started = baseline.started();
        let settle = move |screen: &Screen| {
            let settled =
                baseline.settle(&screen.backend, Instant::now() + patience, other_work)?;
            let area = screen
                .camera
                .lock()
                .fingerprint()?
                .difference(&baseline.pixels, &settled.drawn);
            Ok((settled.busy, area, screen.backend.windows.list()?))
        };
        let (busy, area, windows) = self.screen.work(patience, settle).await?;
        let changes = compare_windows(
            self.memory.reported.as_deref().unwrap_or_default(),
            &windows,
        );
        self.memory.reported = Some(windows);
        self.area = self.area.into_iter().chain(area).reduce(Rect::union);
        self.busy.clone_from(&busy);
        Ok(complete_report(changes, area, busy, started.elapsed()))
    }

    /// What all of this turn's settled actions changed together.
    pub fn overall(&self) -> Option<Report> {
        let ((before, started), after) = self.first.as_ref().zip(self.memory.reported.as_ref())?;
        Some(complete_report(
            compare_windows(before, after),
            self.area,
            self.busy.clone(),
            started.elapsed(),
        ))
    }
}
