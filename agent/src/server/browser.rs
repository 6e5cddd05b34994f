use std::{sync::Arc, time::Duration};

use deskbox_browser::{Browser, resolve_address};
use deskbox_proto::{
    Context, Error, Result,
    units::{LONGEST_WAIT, bounded_duration},
    v1::{OpenRequest, OpenResponse, browser_server},
};
use tonic::{Request, Response};

use super::{Reply, Server};
use crate::control;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// A frame that a page has drawn reaches the screen a little later.
const PRESENTED: Duration = Duration::from_millis(50);
const PRESENT_PATIENCE: Duration = Duration::from_millis(500);

impl Server {
    /// The browser, which is started if it is not running.
    async fn browser(&self) -> Result<Arc<Browser>> {
        let mut slot = self.browser.lock().await;
        if let Some(browser) = slot.as_ref().filter(|browser| !browser.is_closed()) {
            return Ok(browser.clone());
        }
        let pipe = control::ask(&control::Request::DevTools).await?;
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

#[tonic::async_trait]
impl browser_server::Browser for Server {
    async fn open(&self, request: Request<OpenRequest>) -> Reply<OpenResponse> {
        let request = request.into_inner();
        let url = resolve_address(&request.url)?;
        let timeout = bounded_duration("timeout", request.timeout, DEFAULT_TIMEOUT, LONGEST_WAIT)?;
        let screen = self.screen.get().await?;
        let opened = self
            .browser()
            .await?
            .open(&url, request.new_tab, timeout)
            .await?;
        screen.still(PRESENTED, PRESENT_PATIENCE).await?;
        Ok(Response::new(opened))
    }
}
