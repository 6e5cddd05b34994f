//! The published port. It takes nothing but WebSockets that have the box's token.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Router,
    extract::Request,
    response::{IntoResponse, Response},
};
use deskbox_proto::{
    guard::{self, SecretHash},
    line::{self, Line},
    serve,
};
use http::{StatusCode, header};
use hyper::upgrade::OnUpgrade;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    net::UnixStream,
    sync::{Notify, mpsc},
};
use tokio_tungstenite::tungstenite::{handshake::derive_accept_key, protocol::Role};
use tokio_util::sync::CancellationToken;

use super::files;

const PATIENCE: Duration = line::PATIENCE.saturating_add(Duration::from_secs(15));

struct Lines {
    /// Where each takes its next socket, by its path.
    open: Mutex<HashMap<String, mpsc::UnboundedSender<OnUpgrade>>>,
    /// A server that opens a line to the agent has given up its last one, or has replaced the server that had it.
    replaced: Notify,
    own: Router,
}

pub fn router(token: SecretHash, own: Router, claimed: CancellationToken) -> Router {
    let lines = Arc::new(Lines {
        open: Mutex::default(),
        replaced: Notify::new(),
        own,
    });
    Router::new().fallback(async move |request: Request| {
        let given = request
            .headers()
            .get(line::TOKEN)
            .and_then(|given| given.to_str().ok());
        if given.map(guard::hash) != Some(token) {
            return StatusCode::UNAUTHORIZED.into_response();
        }
        claimed.cancel();
        lines.answer(request).await.into_response()
    })
}

impl Lines {
    async fn answer(self: Arc<Self>, mut request: Request) -> Result<Response, StatusCode> {
        let key = request
            .headers()
            .get(header::SEC_WEBSOCKET_KEY)
            .ok_or(StatusCode::UPGRADE_REQUIRED)?;
        let (accept, path) = (
            derive_accept_key(key.as_bytes()),
            request.uri().path().to_owned(),
        );
        let known = self.open.lock().get(&path).cloned();
        let sockets = match known {
            Some(sockets) => sockets,
            None if request.uri().query() == Some(line::OPENING) => self.open(path).await?,
            None => return Err(StatusCode::GONE),
        };
        sockets
            .send(hyper::upgrade::on(&mut request))
            .map_err(|_| StatusCode::GONE)?;
        let headers = [
            (header::CONNECTION, "upgrade"),
            (header::UPGRADE, "websocket"),
            (header::SEC_WEBSOCKET_ACCEPT, &accept),
        ];
        Ok((StatusCode::SWITCHING_PROTOCOLS, headers).into_response())
    }

    async fn open(
        self: Arc<Self>,
        path: String,
    ) -> Result<mpsc::UnboundedSender<OnUpgrade>, StatusCode> {
        let local = match path.split('/').nth(1) {
            Some(line::TO_AGENT) => {
                self.replaced.notify_waiters();
                UnixStream::connect(files::socket())
                    .await
                    .map_err(|_| StatusCode::GONE)?
            }
            Some(line::TO_DOORMAN) => {
                let (near, far) =
                    UnixStream::pair().map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
                tokio::spawn(serve::connection(
                    far,
                    self.own.clone(),
                    CancellationToken::new(),
                ));
                near
            }
            _ => return Err(StatusCode::NOT_FOUND),
        };
        let (sender, sockets) = mpsc::unbounded_channel();
        self.open.lock().insert(path.clone(), sender.clone());
        tokio::spawn(async move {
            self.keep(Line::new(local), sockets, &path).await;
            self.open.lock().remove(&path);
        });
        Ok(sender)
    }

    /// A new socket takes the place of the last one, which may be dead without our knowing.
    async fn keep(
        &self,
        mut line: Line<UnixStream>,
        mut sockets: mpsc::UnboundedReceiver<OnUpgrade>,
        path: &str,
    ) {
        let leads_to_agent = path.split('/').nth(1) == Some(line::TO_AGENT);
        let mut next = sockets.recv().await;
        while let Some(upgrade) = next {
            let carry = async {
                let upgraded = upgrade.await.map_err(std::io::Error::other)?;
                line.carry(TokioIo::new(upgraded), Role::Server).await
            };
            next = tokio::select! {
                next = sockets.recv() => next,
                ending = carry => tokio::select! {
                    biased;
                    () = async {}, if ending.is_ok() => None,
                    next = sockets.recv() => next,
                    // Its calls would hold on to ports, keys and commands.
                    () = self.replaced.notified(), if leads_to_agent => None,
                    () = tokio::time::sleep(PATIENCE) => None,
                },
            };
        }
    }
}
