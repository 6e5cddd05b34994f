//! Boxes' own ports. Each serves the whole API, to tokens for its box alone.

use std::{
    collections::HashMap,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
};

use deskbox_fleet::Fleet;
use deskbox_proto::{
    Context, Error, ErrorCode, Result,
    guard::Site,
    tunnel::check_port,
    v1::{CreateTokenRequest, ExposeBoxRequest, ExposeBoxResponse, ListBoxesRequest},
};
use tokio::{net::TcpListener, sync::Mutex, task::JoinHandle};
use tokio_rustls::TlsAcceptor;
use url::Url;

use crate::{
    caller::{Admits, Guard},
    listen::{Connections, Port},
    tickets::reachable,
};

pub struct Exposures {
    fleet: Arc<Fleet>,
    connections: Connections,
    /// The main listener's, so that a box's port has the same name and the same certificate.
    site: Option<Site>,
    tls: Option<TlsAcceptor>,

    open: Mutex<HashMap<String, JoinHandle<()>>>,
}

fn token_name(id: &str) -> String {
    format!("expose-{id}")
}

async fn close(listening: Option<JoinHandle<()>>) {
    if let Some(task) = listening {
        task.abort();
        let _ = task.await;
    }
}

impl Exposures {
    pub fn new(fleet: Arc<Fleet>, connections: Connections, port: Option<&Port>) -> Self {
        let (site, tls) = (
            port.map(|port| port.site.clone()),
            port.and_then(|port| port.tls.clone()),
        );
        Self {
            fleet,
            connections,
            site,
            tls,

            open: Mutex::default(),
        }
    }

    /// Opens the ports that boxes had under the last server.
    pub async fn reopen(&self) {
        for info in self
            .fleet
            .list(&ListBoxesRequest::default())
            .into_iter()
            .filter(|info| !info.exposed_at.is_empty())
        {
            let listener = TcpListener::bind(&info.exposed_at)
                .await
                .context(&info.exposed_at);
            match listener.and_then(|listener| self.serve(&info.id, listener)) {
                Ok((task, _)) => drop(self.open.lock().await.insert(info.id, task)),
                Err(error) => {
                    tracing::error!(
                        id = info.id,
                        error = error.message,
                        "a box's port cannot be opened"
                    );
                    // Its callers would now give their token to whichever program has the port.
                    let _ = self.unexpose(&info.id).await;
                }
            }
        }
    }

    fn serve(&self, id: &str, listener: TcpListener) -> Result<(JoinHandle<()>, String)> {
        let bound = listener.local_addr().context("cannot listen")?;
        let mut site = Site {
            address: bound.ip(),
            ..self.site.clone().unwrap_or_else(|| Site::plain(bound.ip()))
        };
        // A proxy offers only the main port, so of its address just the name holds.
        let name = site
            .public_url
            .take()
            .filter(|_| !bound.ip().is_loopback())
            .and_then(|url| url.host_str().map(str::to_owned));
        site.public_url = name.and_then(|name| {
            Url::parse(&format!("{}://{name}:{}", site.scheme(), bound.port())).ok()
        });
        let (url, removal) = (reachable(&site, bound), self.fleet.removal(id)?);
        let guard = Guard {
            site,
            admits: Admits::Box(id.to_owned()),
            fleet: self.fleet.clone(),
        };
        let accepting = self
            .connections
            .clone()
            .accept(listener, guard, self.tls.clone());
        let task = tokio::spawn(async move {
            tokio::select! {
                () = accepting => {}
                () = removal => {}
            }
        });
        Ok((task, url))
    }

    pub async fn expose(&self, request: ExposeBoxRequest) -> Result<ExposeBoxResponse> {
        if self.fleet.has_replicas() {
            return Err(
                Error::unsupported("a box's own port would be on one replica alone").with_hint(
                    "`deskbox token new --box` gives the same rights at the main address",
                ),
            );
        }
        let ip = match request.address.as_str() {
            "" => IpAddr::from(Ipv4Addr::LOCALHOST),
            written => written
                .parse()
                .map_err(|_| Error::invalid(format!("{written:?} is not an IP address")))?,
        };
        let address = SocketAddr::new(ip, check_port(request.port)?);
        let mut open = self.open.lock().await;
        open.retain(|_, task| !task.is_finished());
        let info = self.fleet.get(&request.r#box)?;
        if info
            .exposed_at
            .parse::<SocketAddr>()
            .is_ok_and(|earlier| earlier.port() == address.port())
        {
            close(open.remove(&info.id)).await;
        }
        let listener = TcpListener::bind(address)
            .await
            .context(format_args!("cannot listen on {address}"))?;
        self.fleet
            .set_exposure(
                &info.id,
                listener.local_addr().context(address)?.to_string(),
            )
            .await?;
        self.revoke(&info.id).await?;
        let order = CreateTokenRequest {
            name: token_name(&info.id),
            r#box: info.id.clone(),
            ..CreateTokenRequest::default()
        };
        let token = self.fleet.create_token(order).await?.token;
        let (task, url) = self.serve(&info.id, listener)?;
        close(open.insert(info.id, task)).await;
        Ok(ExposeBoxResponse { url, token })
    }

    pub async fn unexpose(&self, selector: &str) -> Result<()> {
        let mut open = self.open.lock().await;
        let id = self.fleet.set_exposure(selector, String::new()).await?.id;
        close(open.remove(&id)).await;
        self.revoke(&id).await
    }

    async fn revoke(&self, id: &str) -> Result<()> {
        self.fleet
            .revoke_token(&token_name(id))
            .await
            .or_else(|error| {
                if error.code() == ErrorCode::NotFound {
                    Ok(())
                } else {
                    Err(error)
                }
            })
    }
}
