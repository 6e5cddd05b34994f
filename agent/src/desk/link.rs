//! Keeps the server connected to a screen's browser, whoever starts it.

use std::{sync::Arc, time::Duration};

use deskbox_browser::Browser;
use deskbox_proto::{Context, Error, Result, boot::Boot};
use tokio::sync::Mutex;

use crate::{
    control::{self, Answer, Request},
    session::ScreenId,
};

/// Init is restarted by nobody, so this only keeps a failure from spinning.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub struct BrowserLink {
    id: ScreenId,
    /// Two connections would take each other's messages.
    connecting: Mutex<()>,
    current: parking_lot::Mutex<Option<Arc<Browser>>>,
}

impl BrowserLink {
    pub fn new(id: ScreenId) -> Arc<Self> {
        let link = Arc::new(Self {
            id,
            connecting: Mutex::default(),
            current: parking_lot::Mutex::default(),
        });
        let watcher = link.clone();
        tokio::spawn(async move {
            loop {
                let started = control::ask(&Request::AwaitBrowser(id)).await;
                let connected = {
                    let _connecting = watcher.connecting.lock().await;
                    watcher
                        .running()
                        .map_or_else(|| watcher.connect(started?), Ok)
                };
                match connected {
                    Ok(browser) => browser.closed().await,
                    Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
                }
            }
        });
        link
    }

    pub fn running(&self) -> Option<Arc<Browser>> {
        self.current
            .lock()
            .clone()
            .filter(|browser| !browser.is_closed())
    }

    /// The browser, for a call that makes sense only if it runs.
    pub async fn expected(&self) -> Result<Arc<Browser>> {
        let _connecting = self.connecting.lock().await;
        self.running().ok_or_else(|| {
            Error::precondition("the browser is not running").with_hint("`open` a page first")
        })
    }

    /// The browser, which is started if it is not running.
    pub async fn started(&self) -> Result<Arc<Browser>> {
        let _connecting = self.connecting.lock().await;
        match self.running() {
            Some(browser) => Ok(browser),
            None => self.connect(control::ask(&Request::DevTools(self.id)).await?),
        }
    }

    fn connect(&self, answer: Answer) -> Result<Arc<Browser>> {
        let pipe = std::os::unix::net::UnixStream::from(
            answer
                .descriptor
                .ok_or_else(|| Error::internal("init sent no pipe"))?,
        );
        let pipe = pipe
            .set_nonblocking(true)
            .and_then(|()| tokio::net::UnixStream::from_std(pipe));
        Ok(self
            .current
            .lock()
            .insert(Browser::over(
                pipe.context("cannot reach the browser")?,
                Boot::own()?.wayland,
            ))
            .clone())
    }
}
