//! Connections to a sandbox's one port, each inside WebSockets that are dialled again when they break.

use std::time::Duration;

use deskbox_proto::{
    Error, ErrorCode, Result,
    boot::AGENT_PATH,
    guard,
    line::{self, Line},
    transport::{MAX_RESPONSE_BYTES, Transport},
    v1::doorman_client::DoormanClient,
};
use http::{StatusCode, header};
use reqwest::Upgraded;
use tokio::{
    io::DuplexStream,
    time::{Instant, timeout},
};
use tokio_tungstenite::tungstenite::{handshake::client::generate_key, protocol::Role};
use tokio_util::sync::CancellationToken;

use super::{
    CloudRuntime,
    api::{self, Backoff, below, secure_url},
    vendor::{Ingress, State},
};

const DIAL_DEADLINE: Duration = Duration::from_secs(20);
/// A socket that has lasted this long is replaced without a pause.
const STABLE: Duration = Duration::from_secs(1);
const UNSTABLE_PAUSE: Duration = Duration::from_millis(200);

/// A box that starts opens three lines, and the vendor is asked for the way once.
const RECENT: Duration = Duration::from_secs(10);

/// What this process has to do with one sandbox's port.
#[derive(Clone, Default)]
pub struct Way {
    cut: CancellationToken,
    last_used: Option<(Instant, Ingress)>,
}

/// The way to one line.
struct Dialer {
    runtime: CloudRuntime,
    sandbox: String,
    token: String,
    path: [String; 2],
    ingress: Option<Ingress>,
}

impl Dialer {
    /// An error that is not `retryable` means that the line is no more.
    async fn dial_once(&mut self, is_new: bool) -> Result<Upgraded> {
        let runtime = &self.runtime;
        let ingress = match &self.ingress {
            Some(known) => known,
            None => self
                .ingress
                .insert(runtime.vendor.reach(&self.sandbox).await?),
        };
        let mut url = below(&secure_url(&ingress.url)?, &[&self.path[0], &self.path[1]]);
        url.set_query(is_new.then_some(line::OPENING));
        let client = runtime
            .sockets
            .get_or_init(|| api::client(reqwest::ClientBuilder::http1_only))
            .clone()?;
        let request = ingress
            .headers
            .iter()
            .fold(client.get(url), |request, (name, value)| {
                request.header(*name, value)
            });
        let request = request
            .header(line::TOKEN, &self.token)
            .header(header::CONNECTION, "upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(header::SEC_WEBSOCKET_KEY, generate_key());
        let title = runtime.api.provider.title;
        let upgrade = async {
            let response = request.send().await?;
            Ok::<_, reqwest::Error>(match response.status() {
                StatusCode::SWITCHING_PROTOCOLS => Ok(response.upgrade().await?),
                StatusCode::GONE => Err(Error::unavailable("the box's agent does not run")),
                StatusCode::UNAUTHORIZED => Err(Error::unavailable(
                    "the box's sandbox does not take its token",
                )
                .with_hint("it may have been started under another DESKBOX_KEY")
                .with_retry(true)),
                status => Err(Error::unavailable(format!(
                    "{title}'s way to the box answered {status}"
                ))
                .with_retry(true)),
            })
        };
        match timeout(DIAL_DEADLINE, upgrade).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(error)) => Err(runtime.api.unreachable(&error.without_url()).await),
            Err(_) => Err(
                Error::timeout(format!("{title}'s way to the box did not answer")).with_retry(true),
            ),
        }
    }

    async fn dial(&mut self, is_new: bool) -> Result<Upgraded> {
        let (deadline, mut backoff) = (Instant::now() + line::PATIENCE, Backoff::default());
        loop {
            match self.dial_once(is_new).await {
                Err(error) if error.retryable && Instant::now() < deadline => {}
                Err(error) if error.code() == ErrorCode::NotFound => {
                    return Err(self.runtime.gone(""));
                }
                outcome => return outcome,
            }
            backoff.pause().await;
            // While the vendor's API is down, the way that it last gave may still lead there.
            match self
                .runtime
                .api
                .persist(Duration::ZERO, || self.runtime.state_once(&self.sandbox))
                .await
            {
                Ok(State::Running) => {
                    self.ingress = self
                        .runtime
                        .vendor
                        .reach(&self.sandbox)
                        .await
                        .ok()
                        .or(self.ingress.take())
                }
                Ok(State::Gone(reason)) => return Err(self.runtime.gone(&reason)),
                Ok(State::Paused | State::Stopped | State::Reverted) => {
                    return Err(Error::unavailable("the box's sandbox does not run"));
                }
                Ok(State::Changing) | Err(_) => {}
            }
        }
    }

    async fn carry(mut self, mut line: Line<DuplexStream>, mut socket: Upgraded) {
        loop {
            let began = Instant::now();
            let Err(error) = line.carry(socket, Role::Client).await else {
                return;
            };
            tracing::info!(sandbox = self.sandbox, %error, "a connection to a sandbox is taken up again");
            if began.elapsed() < STABLE {
                tokio::time::sleep(UNSTABLE_PAUSE).await;
            }
            match self.dial(false).await {
                Ok(next) => socket = next,
                Err(_) => return,
            }
        }
    }
}

impl CloudRuntime {
    fn token(&self, id: &str) -> String {
        hex::encode(guard::hash(&format!(
            "sandbox {id} {}",
            self.workshop.token_key
        )))
    }

    /// What a sandbox runs. It has only the token's hash.
    pub(super) fn command(&self, id: &str) -> Vec<String> {
        let script = format!(
            "until {AGENT_PATH} doorman {}; do /bin/sleep 1; done",
            hex::encode(guard::hash(&self.token(id)))
        );
        vec!["/bin/sh".to_owned(), "-c".to_owned(), script]
    }

    pub(super) async fn open_line(&self, id: &str, to: &str) -> Result<DuplexStream> {
        let Way { cut, last_used } = self.ways.lock().entry(id.to_owned()).or_default().clone();
        let mut dialer = Dialer {
            sandbox: self.sandbox_of(id).await?,
            runtime: self.clone(),
            token: self.token(id),
            path: [to.to_owned(), guard::random_hex::<16>()?],
            ingress: last_used
                .filter(|(at, _)| at.elapsed() < RECENT)
                .map(|(_, ingress)| ingress),
        };
        let (socket, (near, far)) = (
            dialer.dial(true).await?,
            tokio::io::duplex(line::PIECE_BYTES),
        );
        if let Some(way) = self.ways.lock().get_mut(id).filter(|_| !cut.is_cancelled()) {
            way.last_used = dialer
                .ingress
                .clone()
                .map(|ingress| (Instant::now(), ingress));
        }
        tokio::spawn(cut.run_until_cancelled_owned(dialer.carry(Line::new(far), socket)));
        Ok(near)
    }

    /// A sandbox that rests closes no socket, and the next call must not go into a dead one.
    pub(super) fn cut_lines(&self, id: &str) {
        if let Some(way) = self.ways.lock().remove(id) {
            way.cut.cancel();
        }
    }

    pub(super) fn doorman(&self, id: &str) -> DoormanClient<Transport> {
        let (runtime, id) = (self.clone(), id.to_owned());
        let dial = move || {
            let (runtime, id) = (runtime.clone(), id.clone());
            async move { runtime.open_line(&id, line::TO_DOORMAN).await }
        };
        DoormanClient::new(Transport::dialing(
            http::Uri::from_static("http://box"),
            dial,
        ))
        .max_decoding_message_size(MAX_RESPONSE_BYTES)
    }
}
