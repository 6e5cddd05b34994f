//! A box without an orchestrator, as under `docker run -p`.

use std::{net::Ipv4Addr, os::unix::process::CommandExt, process::Command};

use axum::{Router, extract::Request, response::IntoResponse};
use deskbox_proto::{
    Context, Error, Result,
    boot::{AGENT_PATH, BOOT_VARIABLE, Boot, Door},
    guard::{self, SecretHash, Site},
    json,
    policy::{Domains, Firewall},
    rest,
    transport::Transport,
    units::{DEFAULT_SCREEN, check_screen_size},
    v1::{BoxSpec, HealthResponse},
};
use tower::ServiceExt;
use url::Url;

fn setting(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

/// The `alone` role. It becomes init, with an environment that no longer holds the token.
pub fn run() -> Result<()> {
    let token = setting("DESKBOX_TOKEN")
        .ok_or_else(|| Error::invalid("set DESKBOX_TOKEN to the secret that callers must send"))?;
    let public_url = setting("DESKBOX_PUBLIC_URL")
        .map(|url| url.parse())
        .transpose();
    let public_url =
        public_url.map_err(|error| Error::invalid(format!("DESKBOX_PUBLIC_URL: {error}")))?;
    let size = setting("DESKBOX_SIZE").map_or(Ok(DEFAULT_SCREEN), |size| size.parse());
    let size = size
        .and_then(|size| check_screen_size(size).map(|()| size))
        .map_err(|error| error.within("DESKBOX_SIZE"))?;
    let listed = setting("DESKBOX_ALLOW_DOMAINS").unwrap_or_default();
    let domains = Domains::read(listed.split([',', ' ']).filter(|name| !name.is_empty()))?;
    let firewall = match setting("DESKBOX_NETWORK")
        .map(|mode| mode.to_lowercase())
        .as_deref()
    {
        None | Some("internet") => Some(Firewall {
            domains,
            ..Firewall::default()
        }),
        Some("unrestricted") if domains.0.is_empty() => None,
        _ => {
            return Err(Error::invalid(
                "DESKBOX_NETWORK is `internet`, or without DESKBOX_ALLOW_DOMAINS `unrestricted`",
            ));
        }
    };
    let spec = BoxSpec {
        size: Some(size),
        keyboard: setting("DESKBOX_KEYBOARD").unwrap_or_default(),
        env: ["LANG", "TZ"]
            .into_iter()
            .filter_map(|name| Some((name.to_owned(), setting(name)?)))
            .collect(),
        ..BoxSpec::default()
    };
    let boot = Boot {
        firewall,
        ..Boot::new(
            &spec,
            Door::Port {
                token: guard::hash(&token),
                public_url,
            },
        )
    };
    Err(Command::new(AGENT_PATH)
        .arg("init")
        .env_clear()
        .env(BOOT_VARIABLE, serde_json::json!(boot).to_string())
        .exec())
    .context("cannot start init")
}

/// gRPC and HTTP behind the token.
pub fn front(grpc: Router, token: SecretHash, public_url: Option<Url>) -> Router {
    let site = Site {
        public_url,
        ..Site::plain(Ipv4Addr::UNSPECIFIED.into())
    };
    let needs_server =
        Error::unsupported("this box runs alone, and that operation needs a deskbox server")
            .with_hint("use the container engine's own command");
    let grpc = grpc.fallback(async move |request: Request| guard::refusal(&request, needs_server));
    let transport = Transport::in_process(grpc.clone());
    let handle = async move |request: Request| {
        let admitted = site.admit(&request, false);
        if admitted.is_ok() && guard::is_health_check(&request) {
            return rest::json_response(&json::encode_typed(&HealthResponse::ok()));
        }
        match admitted
            .and_then(|_| guard::authenticate(&request, |given| (given == token).then_some(())))
        {
            Err(error) => guard::refusal(&request, error),
            Ok(()) if guard::is_grpc(&request) => grpc.oneshot(request).await.into_response(),
            Ok(()) => rest::handle(&transport, request).await,
        }
    };
    Router::new().fallback(handle)
}
