//! `serve`: puts the orchestrator's parts together.

use std::{
    fs::{self, File, Permissions},
    io::Write,
    os::unix::{fs::PermissionsExt, net::UnixDatagram},
    sync::Arc,
    time::Duration,
};

use clap::Args;
use deskbox_fleet::Fleet;
use deskbox_gateway::{Listeners, Port};
use deskbox_proto::{
    Context, Error, Result,
    guard::{self, Site},
    json,
    transport::{connect_unix, with_socket_address},
};
use deskbox_runtime::Images;
use deskbox_sdk::{Client, Home, NOTIFY_FLAG, READY_LINE};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, UnixListener},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;

use super::this_executable;
use crate::{
    output::write_data,
    settings::{Listening, LogFormat, Settings},
};

/// The server holds a lock on this state file for as long as it runs.
pub const SERVER_LOCK: &str = "server.lock";
const TOKEN_FILE: &str = "token";
const KEY_FILE: &str = "key";
const LINK_PORT_FILE: &str = "link-port";
const DRAIN: Duration = Duration::from_secs(3);
/// Longer than a server that is stopping takes to go.
const SUCCESSION_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    listening: Listening,
    /// Start it in the background unless it runs, as other commands do, and print its address
    #[arg(long, conflicts_with_all = ["Listening", "notify"])]
    background: bool,
    #[arg(long = NOTIFY_FLAG, hide = true)]
    notify: bool,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        let home = Home::locate()?;
        if self.background {
            Client::local(home.clone(), this_executable()?)
                .health()
                .await?;
            return write_data(format!("unix:{}\n", home.socket().display()).as_bytes());
        }
        let stopping = CancellationToken::new();
        let started = self.start(&home, &stopping).await;
        if self.notify {
            let line = started.as_ref().map_or_else(
                |error| json::encode_typed(error).to_string(),
                |_| READY_LINE.to_owned(),
            );
            let _ = writeln!(std::io::stdout(), "{line}");
        }
        let (lock, fleet, listeners) = started?;
        tell_systemd();
        // Once another has its place, every further step of this one could do harm.
        tokio::select! {
            () = deskbox_gateway::serve(fleet.clone(), listeners, stopping) => {}
            error = fleet.failure() => return Err(error),
        }
        let _ = tokio::time::timeout(DRAIN, fleet.traces.flush()).await;
        let _ = fs::remove_file(home.socket());
        tracing::info!("stopped");
        // Only the end of the process releases it, so that no successor meets our last tasks.
        std::mem::forget(lock);
        Ok(())
    }

    async fn start(
        &self,
        home: &Home,
        stopping: &CancellationToken,
    ) -> Result<(File, Arc<Fleet>, Listeners)> {
        let settings = Settings::read(&home.settings)?;
        let (runtimes, pools, for_models) = (
            settings.runtimes()?,
            settings.pools()?,
            settings.for_models()?,
        );
        let listening = settings.listening(self.listening.clone());
        start_log(listening.log_format);
        let lock = claim(home).await?;
        // Each box takes descriptors, and the usual soft limit is 1024.
        let maximum = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        );
        for kind in [SignalKind::terminate(), SignalKind::interrupt()] {
            let (mut signals, stopping) = (
                signal(kind).context("cannot catch signals")?,
                stopping.clone(),
            );
            tokio::spawn(async move { signals.recv().await.map(|()| stopping.cancel()) });
        }

        // Clients that come while boxes are being adopted wait here, and start no second server.
        let socket = bind_socket(home)
            .context(format_args!("cannot listen on {}", home.socket().display()))?;
        let webhook = listening.webhook.clone();
        if webhook
            .as_ref()
            .is_some_and(|url| !["http", "https"].contains(&url.scheme()))
        {
            return Err(Error::invalid(
                "the webhook is not an http or https address",
            ));
        }
        let (database, objects) = (
            given("DESKBOX_DATABASE").or(settings.store.database.clone()),
            given("DESKBOX_OBJECTS").or(settings.store.objects.clone()),
        );
        let replicas = match &listening.advertise.clone().or(given("DESKBOX_ADVERTISE")) {
            Some(_)
                if database.is_none() || objects.is_none() || given("DESKBOX_KEY").is_none() =>
            {
                return Err(
                    Error::invalid("replicas share a database, an object store and a key")
                        .with_hint("set DESKBOX_DATABASE, DESKBOX_OBJECTS and DESKBOX_KEY"),
                );
            }
            Some(address) => Some(bind_for_replicas(address).await?),
            None => None,
        };
        let drain = listening.drain.map_or(DRAIN, Into::into);
        let port = bind_port(listening, home).await?;
        // They hold each box's environment, and SQLite gives its journal the same mode.
        for name in deskbox_fleet::DATABASE_FILES
            .iter()
            .filter(|_| database.is_none())
        {
            home.open(name)?;
        }
        let fleet = Fleet::open(deskbox_fleet::Settings {
            database,
            objects,
            address: replicas.as_ref().map(|(_, address)| address.clone()),
            key: given_or_kept("DESKBOX_KEY", home, KEY_FILE)?,
            state: home.state.clone(),
            agent: this_executable()?.with_file_name("deskbox-agent"),
            rules: settings.rules(),
            images: Images::new(home.cache.clone(), settings.image),
            runtimes,
            pools,
        })
        .await?;
        tracing::info!("listening on {}", home.socket().display());
        Ok((
            lock,
            fleet,
            Listeners {
                socket,
                port,
                for_models,
                webhook,
                port_note: home.state.join(LINK_PORT_FILE),
                replicas: replicas.map(|(listener, _)| listener),
                drain,
            },
        ))
    }
}

fn start_log(format: Option<LogFormat>) {
    let log = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .log_internal_errors(false);
    match format {
        Some(LogFormat::Json) => log.json().flatten_event(true).init(),
        _ => log.init(),
    }
}

/// A unit of `Type=notify` counts as started only now.
fn tell_systemd() {
    if let Some(socket) = std::env::var_os("NOTIFY_SOCKET") {
        let _ = UnixDatagram::unbound().and_then(|sender| sender.send_to(b"READY=1", socket));
    }
}

async fn bind_port(listening: Listening, home: &Home) -> Result<Option<Port>> {
    let Listening {
        listen,
        public_url,
        allow_origin,
        tls_cert,
        tls_key,
        ..
    } = listening;
    let Some(address) = listen else {
        return match public_url.is_some()
            || !allow_origin.is_empty()
            || tls_cert.or(tls_key).is_some()
        {
            true => Err(
                Error::invalid("a public URL, origins and TLS are for a TCP listener")
                    .with_hint("add --listen"),
            ),
            false => Ok(None),
        };
    };
    let tls = match (tls_cert, tls_key) {
        (Some(certificates), Some(key)) => Some(deskbox_gateway::load_tls(&certificates, &key)?),
        (None, None) => None,
        _ => return Err(Error::invalid("TLS needs both --tls-cert and --tls-key")),
    };
    let address = address
        .trim_start_matches(':')
        .parse::<u16>()
        .map_or(address, |port| format!("127.0.0.1:{port}"));
    let listener = TcpListener::bind(&address)
        .await
        .context(format_args!("cannot listen on {address}"))?;
    let bound = listener.local_addr().context(&address)?;
    let site = Site {
        address: bound.ip(),
        is_encrypted: tls.is_some(),
        public_url,
        allowed_origins: allow_origin,
    };
    let owner_token = guard::hash(&given_or_kept("DESKBOX_TOKEN", home, TOKEN_FILE)?);
    tracing::info!("listening on {}://{bound}", site.scheme());
    Ok(Some(Port {
        listener,
        site,
        owner_token,
        tls,
    }))
}

async fn bind_for_replicas(address: &str) -> Result<(TcpListener, String)> {
    let listener = TcpListener::bind(address)
        .await
        .context(format_args!("cannot listen on {address}"))?;
    match listener.local_addr().context(address)? {
        bound if bound.ip().is_unspecified() => Err(Error::invalid(
            "--advertise needs the one address at which the other replicas reach this one",
        )),
        bound => Ok((listener, format!("http://{bound}"))),
    }
}

/// Makes this the one server of `home`, and records its process id.
async fn claim(home: &Home) -> Result<File> {
    let taken = || {
        Error::taken(format!(
            "a server is already running in {}",
            home.state.display()
        ))
        .with_hint("stop it with `deskbox shutdown`; its boxes keep running")
    };
    if connect_unix(&home.socket()).is_ok() {
        return Err(taken());
    }
    let mut lock = tokio::time::timeout(SUCCESSION_DEADLINE, home.lock(SERVER_LOCK))
        .await
        .map_err(|_| taken())??;
    // On a full disk the server must still start, so that boxes can be removed.
    let _ = lock
        .set_len(0)
        .and_then(|()| write!(lock, "{}", std::process::id()));
    Ok(lock)
}

fn bind_socket(home: &Home) -> std::io::Result<UnixListener> {
    let path = home.socket();
    let _ = fs::remove_file(&path);
    let listener = with_socket_address(&path, |address| UnixListener::bind(address))?;
    fs::set_permissions(&path, Permissions::from_mode(0o600))?;
    Ok(listener)
}

fn usable(text: String) -> Option<String> {
    Some(text.trim_start_matches('\u{feff}').trim().to_owned()).filter(|text| !text.is_empty())
}

fn given(variable: &str) -> Option<String> {
    std::env::var(variable).ok().and_then(usable)
}

/// A secret from the environment, or else from a state file, in which it is made on first use.
fn given_or_kept(variable: &str, home: &Home, name: &str) -> Result<String> {
    if let Some(secret) = given(variable) {
        return Ok(secret);
    }
    let mut file = home.open(name)?;
    tracing::info!("the {name} is in {}", home.state.join(name).display());
    if let Some(secret) =
        usable(std::io::read_to_string(&file).context(format_args!("cannot read the {name}"))?)
    {
        return Ok(secret);
    }
    let secret = guard::new_secret()?;
    writeln!(file, "{secret}")
        .and_then(|()| file.sync_all())
        .context(format_args!("cannot store the {name}"))?;
    Ok(secret)
}
