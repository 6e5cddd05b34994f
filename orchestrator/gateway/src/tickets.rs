//! Tickets: secrets in an address, each good for one box until it expires.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_fleet::Fleet;
use deskbox_proto::{
    Context, Error, ErrorCode, Result,
    boot::MAX_SCREENS,
    units::bounded_duration,
    v1::{CdpAddressRequest, CdpAddressResponse, tickets_server},
};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::{net::TcpListener, sync::OnceCell, time::Instant};
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::{Guard, auth::OWN_URL, devtools, listen};

pub const PATH: &str = "/t/";
const DEFAULT_LIFE: Duration = Duration::from_secs(3600);
const LONGEST_LIFE: Duration = Duration::from_secs(24 * 3600);
const MOST_TICKETS: usize = 100_000;

#[derive(Clone)]
pub struct Ticket {
    /// The box's id, because its name may later be another box's.
    pub r#box: String,
    pub screen: u32,
    pub until: Instant,
    pub websocket_url: String,
}

#[derive(Clone)]
pub struct Tickets {
    pub fleet: Arc<Fleet>,
    pub stopping: CancellationToken,
    /// By their hashes, so that the time of a look-up tells nothing about them.
    issued: Arc<Mutex<HashMap<[u8; 32], Ticket>>>,
    /// Where the server's own machine reaches it over TCP.
    local_url: Arc<OnceCell<String>>,
}

fn hash(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}

pub fn new_secret() -> Result<String> {
    let mut secret = [0; 32];
    getrandom::fill(&mut secret)
        .map_err(|error| Error::internal(format!("cannot make a secret: {error}")))?;
    Ok(hex::encode(secret))
}

impl Tickets {
    pub fn new(
        fleet: Arc<Fleet>,
        stopping: CancellationToken,
        port: Option<&(TcpListener, Guard)>,
    ) -> Self {
        let url = port.and_then(|(listener, guard)| {
            let bound = listener.local_addr().ok()?;
            let reachable = if bound.ip().is_unspecified() {
                SocketAddr::from((Ipv4Addr::LOCALHOST, bound.port()))
            } else {
                bound
            };
            Some(
                guard
                    .public_url
                    .as_ref()
                    .map_or_else(|| format!("http://{reachable}"), ToString::to_string),
            )
        });
        Self {
            fleet,
            stopping,
            issued: Arc::default(),
            local_url: Arc::new(OnceCell::new_with(url)),
        }
    }

    pub fn redeem(&self, secret: &str) -> Result<Ticket> {
        let ticket = self
            .issued
            .lock()
            .get(&hash(secret))
            .filter(|ticket| Instant::now() < ticket.until)
            .cloned();
        ticket.ok_or_else(|| {
            Error::new(
                ErrorCode::Unauthenticated,
                "the ticket has expired, or is unknown",
            )
            .with_hint("`deskbox cdp BOX` gives a new address")
        })
    }

    /// A server without a TCP listener opens one on loopback, which serves tickets and nothing else.
    async fn listen(&self) -> Result<String> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .await
            .context("cannot listen on loopback")?;
        let bound = listener.local_addr().context("cannot listen on loopback")?;
        let guard = Guard {
            token: new_secret()?,
            address: bound.ip(),
            public_url: None,
            allowed_origins: Vec::new(),
        };
        let (router, stopping) = (devtools::routes(self.clone()), self.stopping.clone());
        tokio::spawn(async move {
            stopping
                .run_until_cancelled(listen::on_port(
                    listener,
                    guard,
                    router,
                    &Default::default(),
                    &stopping,
                ))
                .await
        });
        Ok(format!("http://{bound}"))
    }
}

#[tonic::async_trait]
impl tickets_server::Tickets for Tickets {
    async fn cdp_address(
        &self,
        request: Request<CdpAddressRequest>,
    ) -> Result<Response<CdpAddressResponse>, Status> {
        let (metadata, _, request) = request.into_parts();
        let life = bounded_duration("ttl", request.ttl, DEFAULT_LIFE, LONGEST_LIFE)?;
        if request.screen >= MAX_SCREENS {
            return Err(Error::invalid(format!(
                "screens are numbered from 0 to {}",
                MAX_SCREENS - 1
            ))
            .into());
        }
        self.fleet.agent(&request.r#box)?;
        let base = match metadata.get(OWN_URL).and_then(|url| url.to_str().ok()) {
            Some(url) => url,
            None => self.local_url.get_or_try_init(|| self.listen()).await?,
        };
        let secret = new_secret()?;
        let url = format!("{}{PATH}{secret}", base.trim_end_matches('/'));
        let websocket_url = format!("{}/cdp", url.replacen("http", "ws", 1));
        let ticket = Ticket {
            r#box: self.fleet.get(&request.r#box)?.id,
            screen: request.screen,
            until: Instant::now() + life,
            websocket_url: websocket_url.clone(),
        };
        let issued = &mut *self.issued.lock();
        if issued.len() == issued.capacity() || issued.len() >= MOST_TICKETS {
            issued.retain(|_, ticket| Instant::now() < ticket.until);
        }
        if issued.len() >= MOST_TICKETS {
            return Err(Error::exhausted(format!("there are {MOST_TICKETS} live tickets")).into());
        }
        issued.insert(hash(&secret), ticket);
        Ok(Response::new(CdpAddressResponse {
            url,
            websocket_url,
            expires_at: Some((SystemTime::now() + life).into()),
        }))
    }
}
