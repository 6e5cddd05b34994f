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
    guard::{SecretHash, Site, hash, new_secret},
    units::bounded_duration,
    v1::{CdpAddressRequest, CdpAddressResponse, tickets_server},
};
use parking_lot::Mutex;

use tokio::{net::TcpListener, sync::OnceCell, time::Instant};

use tonic::{Request, Response, Status};

use crate::{
    caller::{Admits, Caller, Guard},
    devtools,
    listen::{Connections, Port},
};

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
    /// It ends with their token.
    pub asker: Caller,
}

#[derive(Clone)]
pub struct Tickets {
    pub fleet: Arc<Fleet>,
    pub connections: Connections,
    /// By their hashes, so that the time of a look-up tells nothing about them.
    issued: Arc<Mutex<HashMap<SecretHash, Ticket>>>,
    /// Where the server's own machine reaches it over TCP.
    local_url: Arc<OnceCell<String>>,
}

/// A listener's address for a caller who has not come through it.
pub fn reachable(site: &Site, mut bound: SocketAddr) -> String {
    if bound.ip().is_unspecified() {
        bound.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    let public = site
        .public_url
        .as_ref()
        .map(|url| url.as_str().trim_end_matches('/').to_owned());
    public.unwrap_or_else(
        || match site.is_encrypted && bound.ip() == Ipv4Addr::LOCALHOST {
            // A certificate is more often for this name than for its address.
            true => format!("https://localhost:{}", bound.port()),
            false => format!("{}://{bound}", site.scheme()),
        },
    )
}

impl Tickets {
    pub fn new(fleet: Arc<Fleet>, connections: Connections, port: Option<&Port>) -> Self {
        let url =
            port.and_then(|port| Some(reachable(&port.site, port.listener.local_addr().ok()?)));
        Self {
            fleet,
            connections,
            issued: Arc::default(),
            local_url: Arc::new(OnceCell::new_with(url)),
        }
    }

    pub fn redeem(&self, secret: &str) -> Result<Ticket> {
        let ticket = self
            .issued
            .lock()
            .get(&hash(secret))
            .filter(|ticket| Instant::now() < ticket.until && !ticket.asker.has_ended())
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
            site: Site::plain(bound.ip()),
            admits: Admits::Tickets,
            fleet: self.fleet.clone(),
        };
        tokio::spawn(self.connections.clone().accept(
            listener,
            guard,
            None,
            devtools::routes(self.clone()),
        ));
        Ok(format!("http://{bound}"))
    }
}

#[tonic::async_trait]
impl tickets_server::Tickets for Tickets {
    async fn cdp_address(
        &self,
        request: Request<CdpAddressRequest>,
    ) -> Result<Response<CdpAddressResponse>, Status> {
        let (asker, mut request) = (Caller::of(&request), request.into_inner());
        request.r#box = asker.select(&self.fleet, &request.r#box)?;
        let life = bounded_duration("ttl", request.ttl, DEFAULT_LIFE, LONGEST_LIFE)?;
        if request.screen >= MAX_SCREENS {
            return Err(Error::invalid(format!(
                "screens are numbered from 0 to {}",
                MAX_SCREENS - 1
            ))
            .into());
        }
        self.fleet.agent(&request.r#box).await?;
        let base = match &asker.url {
            Some(url) => url.as_str(),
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
            asker,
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
