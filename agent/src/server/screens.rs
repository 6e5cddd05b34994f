//! Keeps the server connected to each screen's display and browser through their restarts.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use deskbox_browser::Browser;
use deskbox_desktop::Screen;
use deskbox_proto::{Context, Error, Result, boot::MAX_SCREENS};
use tokio::sync::{Mutex, watch};

use crate::{
    control::{self, Request},
    logs,
    session::ScreenId,
};

/// Generous, because many boxes may be starting on few cores.
const PAINT_PATIENCE: Duration = Duration::from_secs(30);
const CONNECT_DEADLINE: Duration = Duration::from_secs(40);
/// Init learns of a dead display a moment after we do, and until then says that it is up.
const RECONNECT_PAUSE: Duration = Duration::from_millis(10);
const WALLPAPER_FOLDER: &str = "/var/lib";

#[derive(Clone)]
struct Connected {
    screen: Arc<Screen>,
    painted: bool,
}

#[derive(Default)]
struct Slot {
    display: OnceLock<watch::Receiver<Option<Connected>>>,
    browser: Mutex<Option<Arc<Browser>>>,
}

#[derive(Default)]
pub struct Screens([Slot; MAX_SCREENS as usize]);

impl Screens {
    /// Starts a screen, unless that has been done.
    pub fn connect(&self, id: ScreenId) {
        self.0[id.index()].display.get_or_init(|| {
            let (sender, receiver) = watch::channel(None);
            tokio::spawn(stay_connected(id, sender));
            receiver
        });
    }

    /// A call that comes while the screen starts or restarts waits for it.
    pub async fn get(&self, id: ScreenId) -> Result<Arc<Screen>> {
        Ok(self.connected(id).await?.screen)
    }

    pub async fn painted(&self, id: ScreenId) -> Result<()> {
        match self.connected(id).await?.painted {
            true => Ok(()),
            false => Err(blame(
                "the desktop was not painted in time",
                id,
                &["window-manager", "panel"],
            )),
        }
    }

    async fn connected(&self, id: ScreenId) -> Result<Connected> {
        self.connect(id);
        let mut receiver = self.0[id.index()]
            .display
            .get()
            .expect("it was just set")
            .clone();
        let live = receiver.wait_for(|slot| {
            slot.as_ref()
                .is_some_and(|connected| !connected.screen.is_closed())
        });
        let found = tokio::time::timeout(CONNECT_DEADLINE, live).await;
        found
            .ok()
            .and_then(|slot| slot.ok()?.clone())
            .ok_or_else(|| blame("the display did not start", id, &["display"]))
    }

    /// The screen's browser, which is started if it is not running.
    pub async fn browser(&self, id: ScreenId) -> Result<Arc<Browser>> {
        let mut slot = self.0[id.index()].browser.lock().await;
        if let Some(browser) = slot.as_ref().filter(|browser| !browser.is_closed()) {
            return Ok(browser.clone());
        }
        let pipe = control::ask(&Request::DevTools(id)).await?.descriptor;
        let pipe = std::os::unix::net::UnixStream::from(
            pipe.ok_or_else(|| Error::internal("init sent no pipe"))?,
        );
        let pipe = pipe
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixStream::from_std(pipe));
        Ok(slot
            .insert(Arc::new(Browser::over(
                pipe.context("cannot reach the browser")?,
            )))
            .clone())
    }
}

async fn stay_connected(id: ScreenId, slot: watch::Sender<Option<Connected>>) {
    let connect = async || -> Result<Connected> {
        control::ask(&Request::Display(id)).await?;
        let screen = Screen::x11(
            id.display(),
            format!("{WALLPAPER_FOLDER}/{}", id.name("deskbox-wallpaper")).into(),
        )
        .await?;
        Ok(Connected {
            painted: screen.paint(PAINT_PATIENCE).await?,
            screen,
        })
    };
    loop {
        match connect().await {
            Ok(connected) => {
                slot.send_replace(Some(connected.clone()));
                connected.screen.closed().await;
                slot.send_replace(None);
            }
            Err(_) => tokio::time::sleep(RECONNECT_PAUSE).await,
        }
    }
}

fn blame(problem: &str, id: ScreenId, programs: &[&str]) -> Error {
    let words = |name: &&str| {
        let last = logs::read(&id.name(name)).ok()?.last_words();
        (!last.is_empty()).then(|| format!("; {name} said: {last}"))
    };
    Error::unavailable(format!(
        "{problem}{}",
        programs.iter().filter_map(words).collect::<String>()
    ))
}
