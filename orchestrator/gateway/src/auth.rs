//! Who may use a TCP listener.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use deskbox_proto::{Error, ErrorCode, Result, text};
use http::{Method, header};
use subtle::ConstantTimeEq;
use url::{Host, Url};

/// The guard tells the handlers in this header at which address the caller has reached the server.
pub const OWN_URL: &str = "deskbox-own-url";

pub struct Guard {
    pub token: String,
    /// The address that the listener is bound to.
    pub address: IpAddr,
    /// Where a proxy offers the server.
    pub public_url: Option<Url>,
    pub allowed_origins: Vec<Url>,
}

pub async fn enforce(
    State(guard): State<Arc<Guard>>,
    mut request: Request,
    next: Next,
) -> Response {
    match guard.admit(&request) {
        Ok(own) => {
            let url = guard.public_url.as_ref().unwrap_or(&own).as_str();
            request
                .headers_mut()
                .insert(OWN_URL, url.parse().expect("a URL is ASCII"));
            next.run(request).await
        }
        Err(error) if crate::is_grpc(&request) => tonic::Status::from(error).into_http(),
        Err(error) if error.code() == ErrorCode::Unauthenticated => {
            ([(header::WWW_AUTHENTICATE, "Bearer")], error).into_response()
        }
        Err(error) => error.into_response(),
    }
}

impl Guard {
    fn admit(&self, request: &Request) -> Result<Url> {
        let text_of = |name| {
            request
                .headers()
                .get(name)
                .map(|value| value.to_str().unwrap_or_default())
        };
        let refuse = |what: &str, value: &str, flag: &str| {
            Error::new(
                ErrorCode::PermissionDenied,
                format!(
                    "the {what} {:?} is not this server's",
                    text::shorten(value, 100)
                ),
            )
            .with_hint(format!("to allow it, start the server with {flag}"))
        };

        let host = request
            .uri()
            .authority()
            .map(|authority| authority.as_str())
            .or(text_of(header::HOST))
            .unwrap_or_default();
        let own = Url::parse(&format!("http://{host}"))
            .ok()
            .filter(|url| self.is_own_host(url));
        let own = own.ok_or_else(|| refuse("Host", host, "--public-url"))?;
        if let Some(origin) = text_of(header::ORIGIN) {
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

        // A ticket is checked by its own route.
        let path = request.uri().path();
        if request.method() == Method::GET
            && (path == "/v1/health" || path.starts_with(crate::tickets::PATH))
        {
            return Ok(own);
        }
        let credentials = text_of(header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let problem = match credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        {
            Some((_, token)) if token.trim().as_bytes().ct_eq(self.token.as_bytes()).into() => {
                return Ok(own);
            }
            Some(_) => "the token is wrong",
            None => "a token is needed",
        };
        Err(Error::new(ErrorCode::Unauthenticated, problem)
            .with_hint("send `Authorization: Bearer TOKEN`, or set DESKBOX_TOKEN for the CLI"))
    }

    /// A page can rebind a name to our address, but it cannot do that with an address or `localhost`.
    fn is_own_host(&self, url: &Url) -> bool {
        let is_ours = |address: IpAddr| address.is_loopback() || !self.address.is_loopback();
        self.public_url
            .as_ref()
            .is_some_and(|public| public.host() == url.host())
            || match url.host() {
                Some(Host::Domain(name)) => name == "localhost",
                Some(Host::Ipv4(address)) => is_ours(address.into()),
                Some(Host::Ipv6(address)) => is_ours(address.into()),
                None => false,
            }
    }
}
