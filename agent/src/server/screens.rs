//! Keeps the server connected to the display through its restarts.

use std::{sync::Arc, time::Duration};

use deskbox_desktop::Screen;
use deskbox_proto::{Error, Result};
use tokio::sync::watch;

use crate::{
    control::{self, Request},
    logs,
    session::DISPLAY,
};

/// Generous, because many boxes may be starting on few cores.
const PAINT_PATIENCE: Duration = Duration::from_secs(30);
const CONNECT_DEADLINE: Duration = Duration::from_secs(40);
/// Init learns of a dead display a moment after we do, and until then says that it is up.
const RECONNECT_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone)]
struct Connected {
    screen: Arc<Screen>,
    painted: bool,
}

pub struct ScreenSlot(watch::Receiver<Option<Connected>>);

impl ScreenSlot {
    pub fn connect() -> Self {
        let (sender, receiver) = watch::channel(None);
        tokio::spawn(async move {
            loop {
                match connect().await {
                    Ok(connected) => {
                        sender.send_replace(Some(connected.clone()));
                        connected.screen.closed().await;
                        sender.send_replace(None);
                    }
                    Err(_) => tokio::time::sleep(RECONNECT_PAUSE).await,
                }
            }
        });
        Self(receiver)
    }

    /// The screen. A call that comes while the display restarts waits for it.
    pub async fn get(&self) -> Result<Arc<Screen>> {
        Ok(self.connected().await?.screen)
    }

    pub async fn painted(&self) -> Result<()> {
        match self.connected().await?.painted {
            true => Ok(()),
            false => Err(blame(
                "the desktop was not painted in time",
                &["window-manager", "panel"],
            )),
        }
    }

    async fn connected(&self) -> Result<Connected> {
        let mut receiver = self.0.clone();
        let live = receiver.wait_for(|slot| {
            slot.as_ref()
                .is_some_and(|connected| !connected.screen.is_closed())
        });
        let found = tokio::time::timeout(CONNECT_DEADLINE, live).await;
        found
            .ok()
            .and_then(|slot| slot.ok()?.clone())
            .ok_or_else(|| blame("the display did not start", &["display"]))
    }
}

async fn connect() -> Result<Connected> {
    control::ask(&Request::Display).await?;
    let screen = Screen::x11(DISPLAY.to_owned()).await?;
    let painted = screen.paint(PAINT_PATIENCE).await?;
    Ok(Connected {
        screen: Arc::new(screen),
        painted,
    })
}

fn blame(problem: &str, programs: &[&str]) -> Error {
    let words = |name: &&str| {
        let last = logs::read(name).ok()?.last_words();
        (!last.is_empty()).then(|| format!("; {name} said: {last}"))
    };
    Error::unavailable(format!(
        "{problem}{}",
        programs.iter().filter_map(words).collect::<String>()
    ))
}
