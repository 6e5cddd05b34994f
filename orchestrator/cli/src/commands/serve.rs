//! `serve`: puts the orchestrator's parts together.

use std::{
    fs::{self, File, Permissions},
    io::Write,
    os::unix::fs::PermissionsExt,
    sync::Arc,
    time::Duration,
};

use clap::Args;
use deskbox_fleet::{DEFAULT_RUNTIME, Fleet, Runtimes};
use deskbox_gateway::{Guard, Listeners};
use deskbox_proto::{
    Context, Error, ErrorCode, Result, json,
    transport::{connect_unix, with_socket_address},
};
use deskbox_runtime::{Images, LocalRuntime};
use deskbox_sdk::{Home, NOTIFY_FLAG, READY_LINE};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, UnixListener},
    signal::unix::{SignalKind, signal},
};
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::settings::Settings;

/// The server holds a lock on this state file for as long as it runs.
pub const SERVER_LOCK: &str = "server.lock";
const TOKEN_FILE: &str = "token";
const DATABASE_FILE: &str = "store.db";
/// Longer than a server that is stopping takes to go.
const SUCCESSION_DEADLINE: Duration = Duration::from_secs(10);

#[derive(Args)]
pub struct Serve {
    /// Also serve on TCP, at HOST:PORT or at a port on loopback. Callers need the token
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// The address at which a proxy or a host name offers the server
    #[arg(long, value_name = "URL", requires = "listen")]
    public_url: Option<Url>,
    /// An Origin to accept besides the server's own
    #[arg(long, value_name = "URL", requires = "listen")]
    allow_origin: Vec<Url>,
    #[arg(long = NOTIFY_FLAG, hide = true)]
    notify: bool,
}

impl Serve {
    pub async fn run(self) -> Result<()> {
        tracing_subscriber::fmt()
            .with_writer(std::io::stderr)
            .with_target(false)
            .log_internal_errors(false)
            .init();
        let home = Home::locate()?;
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
        deskbox_gateway::serve(fleet, listeners, stopping).await;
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
        let port = match &self.listen {
            Some(address) => Some(self.bind_port(address, home).await?),
            None => None,
        };
        let images = Arc::new(Images::new(home.cache.clone(), settings.image));
        let agent = std::env::current_exe()
            .context("cannot find this executable")?
            .with_file_name("deskbox-agent");
        let mut runtimes = Runtimes::new();
        runtimes.insert(
            DEFAULT_RUNTIME.to_owned(),
            Arc::new(LocalRuntime::new(
                home.state.join("boxes"),
                images.clone(),
                agent,
            )),
        );
        // It holds each box's environment, and SQLite gives its journal the same mode.
        home.open(DATABASE_FILE)?;
        let fleet = Fleet::open(&home.state.join(DATABASE_FILE), runtimes, images).await?;
        tracing::info!("listening on {}", home.socket().display());
        Ok((lock, fleet, Listeners { socket, port }))
    }

    async fn bind_port(&self, address: &str, home: &Home) -> Result<(TcpListener, Guard)> {
        let address = match address.trim_start_matches(':').parse::<u16>() {
            Ok(port) => format!("127.0.0.1:{port}"),
            Err(_) => address.to_owned(),
        };
        let listener = TcpListener::bind(&address)
            .await
            .context(format_args!("cannot listen on {address}"))?;
        let bound = listener.local_addr().context(&address)?;
        let guard = Guard {
            token: token(home)?,
            address: bound.ip(),
            public_url: self.public_url.clone(),
            allowed_origins: self.allow_origin.clone(),
        };
        tracing::info!("listening on http://{bound}");
        Ok((listener, guard))
    }
}

/// Makes this the one server of `home`, and records its process id.
async fn claim(home: &Home) -> Result<File> {
    let taken = || {
        Error::new(
            ErrorCode::AlreadyExists,
            format!("a server is already running in {}", home.state.display()),
        )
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

fn token(home: &Home) -> Result<String> {
    let usable = |token: String| {
        Some(token.trim_start_matches('\u{feff}').trim().to_owned())
            .filter(|token| !token.is_empty())
    };
    if let Some(token) = std::env::var("DESKBOX_TOKEN").ok().and_then(usable) {
        return Ok(token);
    }
    let mut file = home.open(TOKEN_FILE)?;
    tracing::info!("the token is in {}", home.state.join(TOKEN_FILE).display());
    if let Some(token) = usable(std::io::read_to_string(&file).context("cannot read the token")?) {
        return Ok(token);
    }
    let token = deskbox_gateway::new_secret()?;
    writeln!(file, "{token}").context("cannot store the token")?;
    Ok(token)
}
