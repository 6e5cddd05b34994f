//! Reaching a server over TCP.

use std::{io, sync::Arc, time::Duration};

use deskbox_proto::{Error, Result, transport::Transport};
use http::Uri;
use rustls::{ClientConfig, RootCertStore, pki_types::ServerName};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_util::either::Either;

const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

/// Whom an address is of, in an error's words.
#[derive(Clone, Copy)]
pub struct Peer {
    name: &'static str,
    hint: &'static str,
}

pub const SERVER: Peer = Peer {
    name: "server",
    hint: "check DESKBOX_SERVER, and that `deskbox serve` runs there",
};
pub const AGENT: Peer = Peer {
    name: "agent",
    hint: "check that `deskbox attach` runs on that desktop",
};

pub fn transport(address: &str, peer: Peer) -> Result<Transport> {
    let wrong = || {
        Error::invalid(format!("{address:?} is no {}'s address", peer.name))
            .with_hint("write http://HOST:PORT, https://HOST:PORT or unix:PATH")
    };
    let uri: Uri = address.parse().map_err(|_| wrong())?;
    let (scheme, authority) = (
        uri.scheme_str().unwrap_or("http"),
        uri.authority().ok_or_else(wrong)?,
    );
    let name = authority.host().trim_matches(['[', ']']).to_owned();
    let (tls, usual_port) = match scheme {
        "http" => (None, 80),
        "https" => (
            Some((
                connector(),
                ServerName::try_from(name.clone()).map_err(|_| wrong())?,
            )),
            443,
        ),
        _ => return Err(wrong()),
    };
    let (port, shown) = (
        authority.port_u16().unwrap_or(usual_port),
        authority.to_string(),
    );
    let dial = move || {
        let (name, tls, shown) = (name.clone(), tls.clone(), shown.clone());
        let connect = async move {
            let stream = TcpStream::connect((name, port)).await?;
            stream.set_nodelay(true)?;
            match tls {
                Some((connector, name)) => connector.connect(name, stream).await.map(Either::Left),
                None => Ok(Either::Right(stream)),
            }
        };
        async move {
            let connected = tokio::time::timeout(CONNECT_DEADLINE, connect).await;
            connected
                .map_err(io::Error::from)
                .flatten()
                .map_err(|error| unreachable(peer, shown, &error))
        }
    };
    Ok(Transport::dialing(
        format!("{scheme}://{authority}")
            .parse()
            .map_err(|_| wrong())?,
        dial,
    ))
}

fn connector() -> TlsConnector {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    let mut config =
        ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .expect("the provider has them")
            .with_root_certificates(roots)
            .with_no_client_auth();
    config.alpn_protocols = vec![b"h2".into()];
    Arc::new(config).into()
}

pub fn unreachable(peer: Peer, address: impl std::fmt::Display, cause: &io::Error) -> Error {
    let error = Error::unavailable(format!(
        "cannot reach the {} at {address}: {cause}",
        peer.name
    ));
    match cause.get_ref().and_then(|inner| inner.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(problem))
            if problem.to_string().contains("CaUsedAsEndEntity") =>
        {
            error.with_hint("a server's certificate needs basicConstraints=CA:FALSE")
        }
        Some(rustls::Error::InvalidCertificate(_)) => error
            .with_hint("SSL_CERT_FILE names the authority that signed the server's certificate"),
        Some(_) => error.with_hint("check whether the server speaks TLS"),
        None => error.with_hint(peer.hint).with_retry(true),
    }
}
