//! One screen, as the async server sees it. All blocking work leaves the runtime here.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    units::show_duration,
    v1::{ActionResult, Image},
};
use tokio::sync::Mutex;

use crate::{
    Action,
    activity::Activity,
    backend::{Backend, Shell},
    camera::Camera,
    hands::Hands,
    wallpaper, x11,
};

/// How long the display may take over something that needs no waiting.
const DISPLAY_DEADLINE: Duration = Duration::from_secs(10);
/// Room for the longest text, typed into a slow program.
const ACTION_DEADLINE: Duration = Duration::from_secs(600);

pub struct Screen {
    camera: Arc<Mutex<Camera>>,
    /// Tokio's mutex is first come, first served, which makes it the input queue.
    hands: Arc<Mutex<Hands>>,
    shell: Arc<dyn Shell>,
    activity: Arc<Activity>,
}

impl Screen {
    /// Connects to an X display, such as `:1`.
    pub async fn x11(display: String) -> Result<Self> {
        let Backend {
            capture,
            input,
            shell,
            activity,
        } = within(DISPLAY_DEADLINE, blocking(move || x11::connect(&display))).await?;
        Ok(Self {
            camera: Arc::new(Mutex::new(Camera::new(capture))),
            hands: Arc::new(Mutex::new(Hands::new(
                input,
                shell.clone(),
                activity.clone(),
            ))),
            shell,
            activity,
        })
    }

    /// Paints the background, and says whether the rest of the desktop appears in time.
    pub async fn paint(&self, patience: Duration) -> Result<bool> {
        let (shell, activity) = (self.shell.clone(), self.activity.clone());
        let paint = move || {
            shell.set_starting(true)?;
            let (pixels, size) = wallpaper::gradient(activity.size().height);
            shell.set_wallpaper(&pixels, size)?;
            let painted = || Ok(shell.is_painted()?.then_some(()));
            let painted = activity
                .until(Instant::now() + patience, painted)?
                .is_some();
            shell.set_starting(false)?;
            Ok(painted)
        };
        within(patience + DISPLAY_DEADLINE, blocking(paint)).await
    }

    /// Resolves when the display has gone.
    pub async fn closed(&self) {
        self.activity.closed().await;
    }

    pub fn is_closed(&self) -> bool {
        self.activity.is_closed()
    }

    pub async fn screenshot(&self) -> Result<Image> {
        within(DISPLAY_DEADLINE, async {
            let mut camera = self.camera.clone().lock_owned().await;
            blocking(move || camera.shoot()).await
        })
        .await
    }

    /// Once begun, an action runs to its end even if the caller leaves, so no key stays down.
    pub async fn perform(&self, action: Action) -> Result<ActionResult> {
        within(ACTION_DEADLINE, async {
            let mut hands = self.hands.clone().lock_owned().await;
            let pointer = blocking(move || hands.perform(&action)).await?;
            Ok(ActionResult {
                pointer: Some(pointer),
            })
        })
        .await
    }

    /// Whether the screen stays unchanged for as long as `still`, within `timeout`.
    pub async fn still(&self, still: Duration, timeout: Duration) -> Result<bool> {
        let activity = self.activity.clone();
        blocking(move || activity.still(still, Instant::now() + timeout)).await
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let finished = tokio::task::spawn_blocking(work).await;
    finished.map_err(|error| Error::internal(error.to_string()))?
}

async fn within<T>(deadline: Duration, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(deadline, work)
        .await
        .unwrap_or_else(|_| {
            Err(Error::timeout(format!(
                "the display did not answer within {}",
                show_duration(deadline)
            )))
        })
}
