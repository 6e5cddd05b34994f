//! The firewall that a spec asks for.

use std::net::{Ipv4Addr, SocketAddr};

use deskbox_proto::{
    Context, Error, Result,
    policy::{Domains, Firewall, own_networks},
    v1::{BoxSpec, Network},
};
use url::Url;

/// `engine_host` has the addresses of the machine that runs the box, which may be another than ours.
pub async fn firewall(spec: &BoxSpec, engine_host: &[Ipv4Addr]) -> Result<Option<Firewall>> {
    if spec.network() != Network::Internet {
        return Ok(None);
    }
    let own = own_networks().context("cannot list the host's addresses")?;
    let mut firewall = Firewall {
        host: own
            .iter()
            .map(|network| network.addr())
            .chain(engine_host.iter().copied())
            .collect(),
        domains: Domains(spec.allow_domains.clone()),
        ..Firewall::default()
    };
    if let Ok(proxy) = Url::parse(&spec.proxy) {
        let place = (
            proxy.host_str().unwrap_or_default(),
            proxy.port_or_known_default().unwrap_or_default(),
        );
        let found = tokio::net::lookup_host(place).await;
        let found = found.map_err(|error| {
            Error::precondition(format!("cannot find the proxy {}: {error}", place.0))
        })?;
        firewall
            .open
            .extend(found.filter_map(|address| match address {
                SocketAddr::V4(address) => Some(address),
                SocketAddr::V6(_) => None,
            }));
    }
    Ok(Some(firewall))
}
