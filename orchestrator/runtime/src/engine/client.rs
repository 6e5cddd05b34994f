//! Reaching an engine, and what it says of itself.

use std::{env, path::Path, time::Duration};

use bollard::{API_DEFAULT_VERSION, ClientVersion, Docker, errors::Error as EngineError};
use deskbox_proto::{
    Error, Result, root_cause, text,
    transport::connect_unix,
    v1::{RuntimeConfig, RuntimeKind},
};

use crate::image::architecture;

pub const GREETING_DEADLINE: Duration = Duration::from_secs(10);
const CALL_SECONDS: u64 = 120;
/// Podman frames its streams as Docker did up to this version.
const PODMAN_API: ClientVersion = ClientVersion {
    major_version: 1,
    minor_version: 41,
};

pub struct Engine {
    pub api: Docker,
    pub version: String,
    pub is_podman: bool,
    pub is_rootless: bool,
    /// Docker Desktop, which gives shared files their right owners by itself.
    pub is_desktop: bool,
    pub limits_memory: bool,
    pub limits_swap: bool,
    pub limits_cpu: bool,
    pub limits_disk: bool,
}

/// Fills in where the engine's own client would look, and checks the form.
pub fn complete_endpoint(config: &mut RuntimeConfig) -> Result<()> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if config.endpoint.is_empty() {
        let (home, run) = (
            variable("HOME").unwrap_or_default(),
            variable("XDG_RUNTIME_DIR").unwrap_or("/run".into()),
        );
        let (name, sockets) = match config.kind() {
            RuntimeKind::Podman => (
                "CONTAINER_HOST",
                vec![
                    format!("{run}/podman/podman.sock"),
                    "/run/podman/podman.sock".into(),
                ],
            ),
            _ => (
                "DOCKER_HOST",
                vec![
                    "/var/run/docker.sock".into(),
                    format!("{run}/docker.sock"),
                    format!("{home}/.docker/desktop/docker.sock"),
                    format!("{home}/.docker/run/docker.sock"),
                ],
            ),
        };
        let socket = sockets
            .iter()
            .find(|path| Path::new(path).exists())
            .unwrap_or(&sockets[0]);
        config.endpoint = variable(name).unwrap_or_else(|| socket.clone());
        if config.tls_dir.is_empty() && variable("DOCKER_TLS_VERIFY").is_some() {
            config.tls_dir = variable("DOCKER_CERT_PATH").unwrap_or(format!("{home}/.docker"));
        }
    }
    if config.endpoint.starts_with('/') {
        config.endpoint.insert_str(0, "unix://");
    }
    match config.endpoint.split_once("://") {
        Some(("unix" | "tcp", _)) => Ok(()),
        _ => Err(Error::invalid(format!(
            "{:?} is not an engine's endpoint",
            text::shorten(&config.endpoint, 100)
        ))
        .with_hint("write unix://PATH or tcp://HOST:PORT; `ssh -L` can forward a socket")),
    }
}

/// Podman 4 says so only in a field of its own, which the client library drops.
fn seems_rootless(endpoint: &str, store: Option<&str>) -> bool {
    let socket = endpoint
        .strip_prefix("unix://")
        .and_then(|path| connect_unix(Path::new(path)).ok());
    socket.is_some_and(|socket| socket.peer_cred().is_ok_and(|peer| peer.uid() != 0))
        || store.is_some_and(|store| store.contains("/.local/share/"))
}

pub fn has_status(error: &EngineError, wanted: u16) -> bool {
    matches!(error, EngineError::DockerResponseServerError { status_code, .. } if *status_code == wanted)
}

pub fn explain(error: EngineError) -> Error {
    match error {
        EngineError::DockerResponseServerError { message, .. }
        | EngineError::DockerStreamError { error: message } => {
            let message = format!("the engine says: {}", text::shorten(message.trim(), 600));
            if message.contains("no space left") {
                Error::disk_full(message)
            } else {
                Error::precondition(message)
            }
        }
        EngineError::RequestTimeoutError => Error::timeout("the engine did not answer in time"),
        other => Error::unavailable(format!(
            "the engine does not answer: {}",
            root_cause(&other)
        ))
        .with_retry(true),
    }
}

/// For something that may not be there.
pub fn if_found<T>(answer: Result<T, EngineError>) -> Result<Option<T>> {
    match answer {
        Err(error) if has_status(&error, 404) => Ok(None),
        other => other.map(Some).map_err(explain),
    }
}

impl Engine {
    pub async fn connect(config: &RuntimeConfig) -> Result<Self> {
        let greeted = tokio::time::timeout(GREETING_DEADLINE, Self::greet(config)).await;
        let (engine, machine) = greeted
            .unwrap_or(Err(EngineError::RequestTimeoutError))
            .map_err(|error| {
                let start = match config.kind() {
                    RuntimeKind::Podman => {
                        "`systemctl --user start podman.socket` starts Podman's API"
                    }
                    _ => "start Docker, and check that you may use its socket",
                };
                explain(error).within(&config.endpoint).with_hint(format!(
                    "{start}; `deskbox runtime add NAME --endpoint URL` names another place"
                ))
            })?;
        match machine == format!("linux/{}", architecture()) {
            true => Ok(engine),
            false => Err(Error::unsupported(format!(
                "the engine runs {machine}, and this server's agent is for linux/{}",
                architecture()
            ))),
        }
    }

    async fn greet(config: &RuntimeConfig) -> Result<(Self, String), EngineError> {
        let (endpoint, certificates) = (config.endpoint.as_str(), Path::new(&config.tls_dir));
        let open = |version| match endpoint.starts_with("unix://") {
            true => Docker::connect_with_unix(endpoint, CALL_SECONDS, version),
            false if config.tls_dir.is_empty() => {
                Docker::connect_with_http(endpoint, CALL_SECONDS, version)
            }
            false => {
                let [key, own, authority] =
                    ["key.pem", "cert.pem", "ca.pem"].map(|name| certificates.join(name));
                Docker::connect_with_ssl(endpoint, &key, &own, &authority, CALL_SECONDS, version)
            }
        };
        let api = open(API_DEFAULT_VERSION)?.negotiate_version().await?;
        let (about, info) = tokio::try_join!(api.version(), api.info())?;
        // Podman may be behind Docker's socket, so its kind's name does not tell.
        let is_podman = about
            .components
            .iter()
            .flatten()
            .any(|part| part.name.contains("Podman"));
        let is_rootless = info
            .security_options
            .iter()
            .flatten()
            .any(|option| option.contains("rootless"))
            || is_podman && seems_rootless(endpoint, info.docker_root_dir.as_deref());
        let has_cgroups = !is_rootless
            || info
                .cgroup_version
                .is_some_and(|version| version.as_ref() == "2");
        let is_on_xfs = info
            .driver_status
            .iter()
            .flatten()
            .any(|row| row.iter().any(|cell| cell == "xfs"));
        let engine = Self {
            api: if is_podman { open(&PODMAN_API)? } else { api },
            version: format!(
                "{} {}",
                if is_podman { "Podman" } else { "Docker" },
                about.version.unwrap_or_default()
            ),
            is_desktop: info
                .operating_system
                .is_some_and(|name| name.contains("Docker Desktop")),
            limits_memory: has_cgroups && (is_podman || info.memory_limit == Some(true)),
            limits_swap: info.swap_limit == Some(true),
            limits_cpu: has_cgroups && (is_podman || info.cpu_cfs_quota == Some(true)),
            limits_disk: !is_rootless
                && (is_on_xfs || matches!(info.driver.as_deref(), Some("btrfs" | "zfs"))),
            is_podman,
            is_rootless,
        };
        Ok((
            engine,
            format!(
                "{}/{}",
                about.os.unwrap_or_default(),
                about.arch.unwrap_or_default()
            ),
        ))
    }
}
