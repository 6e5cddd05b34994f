//! What every TCP listener checks: the Host, the Origin and a token.

use std::net::IpAddr;

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{HeaderName, Method, header};
use sha2::{Digest, Sha256};
use url::{Host, Url};

use crate::{Error, ErrorCode, Result, text};

/// Secrets are kept and compared as hashes, so that neither a store nor the time of a comparison gives one away.
pub type SecretHash = [u8; 32];

pub fn hash(secret: &str) -> SecretHash {
    Sha256::digest(secret.trim()).into()
}

pub fn random_hex<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::internal(format!("cannot get random bytes: {error}")))?;
    Ok(hex::encode(bytes))
}

pub fn new_secret() -> Result<String> {
    random_hex::<32>()
}

/// The names by which a listener may be called.
#[derive(Clone)]
pub struct Site {
    /// The address that the listener is bound to.
    pub address: IpAddr,
    pub is_encrypted: bool,
    /// Where a proxy offers it.
    pub public_url: Option<Url>,
    pub allowed_origins: Vec<Url>,
}

fn text_of(request: &Request, name: HeaderName) -> Option<&str> {
    request
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

impl Site {
    pub fn plain(address: IpAddr) -> Self {
        Self {
            address,
            is_encrypted: false,
            public_url: None,
            allowed_origins: Vec::new(),
        }
    }

    pub fn scheme(&self) -> &'static str {
        if self.is_encrypted { "https" } else { "http" }
    }

    /// Returns the address at which the caller can reach the listener again.
    pub fn admit(&self, request: &Request, takes_any_origin: bool) -> Result<Url> {
        let refuse = |what: &str, value: &str, setting: &str| {
            Error::denied(format!(
                "the {what} {:?} is not this server's",
                text::shorten(value, 100)
            ))
            .with_hint(format!("to allow it, start the server with {setting}"))
        };
        let authority = request
            .uri()
            .authority()
            .map(|authority| authority.as_str());
        let host = authority
            .or(text_of(request, header::HOST))
            .unwrap_or_default();
        let own = Url::parse(&format!("{}://{host}", self.scheme()))
            .ok()
            .filter(|url| self.is_own_host(url));
        let own = own.ok_or_else(|| refuse("Host", host, "--public-url or DESKBOX_PUBLIC_URL"))?;
        if let Some(origin) = text_of(request, header::ORIGIN).filter(|_| !takes_any_origin) {
            let mut allowed = [&own]
                .into_iter()
                .chain(&self.public_url)
                .chain(&self.allowed_origins);
            if !Url::parse(origin)
                .is_ok_and(|origin| allowed.any(|url| url.origin() == origin.origin()))
            {
                return Err(refuse("Origin", origin, "--allow-origin"));
            }
        }
        Ok(self.public_url.clone().unwrap_or(own))
    }

    /// A page can rebind a name to our address, but it cannot do that with an address or `localhost`.
    fn is_own_host(&self, url: &Url) -> bool {
        let is_ours = |address: IpAddr| address.is_loopback() || !self.address.is_loopback();
        self.public_url
            .iter()
            .chain(&self.allowed_origins)
            .any(|known| known.host() == url.host())
            || match url.host() {
                Some(Host::Domain(name)) => name == "localhost",
                Some(Host::Ipv4(address)) => is_ours(address.into()),
                Some(Host::Ipv6(address)) => is_ours(address.into()),
                None => false,
            }
    }
}

pub fn is_grpc(request: &Request) -> bool {
    text_of(request, header::CONTENT_TYPE).is_some_and(|kind| kind.starts_with("application/grpc"))
}

pub fn is_health_check(request: &Request) -> bool {
    request.method() == Method::GET && request.uri().path() == "/v1/health"
}

/// Gives what `find` knows of the request's token.
pub fn authenticate<T>(request: &Request, find: impl FnOnce(SecretHash) -> Option<T>) -> Result<T> {
    let refuse = |problem| {
        Error::new(ErrorCode::Unauthenticated, problem)
            .with_hint("send `Authorization: Bearer TOKEN`, or set DESKBOX_TOKEN for the CLI")
    };
    let credentials =
        text_of(request, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let (_, token) = credentials
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| refuse("a token is needed"))?;
    find(hash(token)).ok_or_else(|| refuse("the token is wrong, or has ended"))
}

/// An error in the form that the request's protocol has for it.
pub fn refusal(request: &Request, error: Error) -> Response {
    match error.code() {
        _ if is_grpc(request) => tonic::Status::from(error).into_http(),
        ErrorCode::Unauthenticated => {
            ([(header::WWW_AUTHENTICATE, "Bearer")], error).into_response()
        }
        _ => error.into_response(),
    }
}
