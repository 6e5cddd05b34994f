//! Accepting connections, until the server is told to stop.

use std::{
    io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    Extension, Router,
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use deskbox_fleet::Fleet;
use deskbox_proto::{
    Error, Result,
    guard::{SecretHash, Site, refusal},
    serve::{accept_forever, connection},
    v1::CreateBoxRequest,
};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::net::{TcpListener, UnixListener};
use tokio_rustls::TlsAcceptor;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use url::Url;

use crate::{
    caller::{self, Admits, Caller, Guard},
    exposure::Exposures,
    notices::Notices,
    services::Services,
    tickets::Tickets,
};

const TLS_HANDSHAKE: u8 = 22;
const HANDSHAKE_DEADLINE: Duration = Duration::from_secs(10);

pub struct Listeners {
    /// For the server's own user, who needs no token.
    pub socket: UnixListener,
    pub port: Option<Port>,
    /// What each box gets that a model creates through `/mcp`.
    pub for_models: CreateBoxRequest,
    /// It is told when a box asks for help or approval.
    pub webhook: Option<Url>,
    /// A file for the port at which links are served when there is no other.
    pub port_note: PathBuf,
    /// For the other replicas.
    pub replicas: Option<TcpListener>,
    /// How long calls under way may take to finish once the server is stopping.
    pub drain: Duration,
}

pub struct Port {
    pub listener: TcpListener,
    pub site: Site,
    pub owner_token: SecretHash,
    pub tls: Option<TlsAcceptor>,
}

/// What the connections of every listener share.
#[derive(Clone)]
pub struct Connections {
    open: TaskTracker,
    pub stopping: CancellationToken,
    router: Arc<OnceLock<Router>>,
}

pub fn load_tls(certificates: &Path, key: &Path) -> Result<TlsAcceptor> {
    let unreadable = |what: &str, path: &Path, error| {
        Error::invalid(format!(
            "cannot read {what} in PEM form from {}: {error}",
            path.display()
        ))
    };
    let chain = CertificateDer::pem_file_iter(certificates)
        .and_then(Iterator::collect)
        .map_err(|error| unreadable("certificates", certificates, error))?;
    let key = PrivateKeyDer::from_pem_file(key)
        .map_err(|error| unreadable("a private key", key, error))?;
    let mut config =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| {
                Error::invalid(format!(
                    "cannot serve TLS with {} and that key: {error}",
                    certificates.display()
                ))
            })?;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    Ok(Arc::new(config).into())
}

pub async fn serve(
    fleet: Arc<Fleet>,
    Listeners {
        socket,
        port,
        for_models,
        webhook,
        port_note,
        replicas,
        drain,
    }: Listeners,
    stopping: CancellationToken,
) {
    let connections = Connections {
        open: TaskTracker::new(),
        router: Arc::default(),
        stopping: stopping.clone(),
    };
    let exposures = Exposures::new(fleet.clone(), connections.clone(), port.as_ref());
    let tickets = Tickets::new(fleet.clone(), connections.clone(), port.as_ref(), port_note);
    let notices = Notices::new(tickets.clone(), webhook);
    let services = Arc::new(Services {
        fleet: fleet.clone(),
        stopping: stopping.clone(),
        exposures,
        tickets,
        notices,
        api: Default::default(),
    });
    let grpc = crate::grpc_router(services.clone(), drain).await;
    let router = crate::router(&services, grpc.clone(), for_models);
    connections.router.get_or_init(|| router.clone());
    services.exposures.reopen().await;
    services.tickets.reopen().await;
    tokio::spawn(services.notices.clone().run());
    let (of_replicas, resigned) = (TaskTracker::new(), CancellationToken::new());
    if let Some(listener) = replicas {
        let (router, open, ending) = (
            crate::relay::for_replicas(&fleet, grpc),
            of_replicas.clone(),
            resigned.clone(),
        );
        tokio::spawn(resigned.clone().run_until_cancelled_owned(async move {
            accept_forever(|| async {
                let (stream, _) = listener.accept().await?;
                stream.set_nodelay(true)?;
                open.spawn(connection(stream, router.clone(), ending.clone()));
                Ok(())
            })
            .await
        }));
    }
    let (own_user, for_owner) = (
        rustix::process::geteuid().as_raw(),
        router.clone().layer(Extension(Caller::OWNER)),
    );
    let on_socket = accept_forever(|| async {
        let (stream, _) = socket.accept().await?;
        if stream
            .peer_cred()
            .is_ok_and(|peer| [0, own_user].contains(&peer.uid()))
        {
            connections
                .open
                .spawn(connection(stream, for_owner.clone(), stopping.clone()));
        }
        Ok(())
    });
    let on_port = async {
        if let Some(Port {
            listener,
            site,
            owner_token,
            tls,
        }) = port
        {
            let guard = Guard {
                site,
                admits: Admits::All(owner_token),
                fleet: fleet.clone(),
            };
            connections.clone().accept(listener, guard, tls).await;
        }
    };
    stopping
        .run_until_cancelled(async { tokio::join!(on_socket, on_port) })
        .await;
    drop(socket);
    connections.open.close();
    let _ = tokio::time::timeout(drain, connections.open.wait()).await;
    // A leader goes on leading until here, so that the other replicas wait only for what it has begun for them.
    fleet.resign().await;
    resigned.cancel();
    of_replicas.close();
    let _ = tokio::time::timeout(drain, of_replicas.wait()).await;
}

async fn refuse_plain(request: Request) -> Response {
    refusal(
        &request,
        Error::invalid("this port speaks TLS").with_hint("use https://"),
    )
}

/// Tells a caller whom the server cannot wait for why, before the connection ends.
pub async fn answer_before_stopping(
    State((stopping, drain)): State<(CancellationToken, Duration)>,
    request: Request,
    next: Next,
) -> Response {
    let last_call = async {
        stopping.cancelled().await;
        tokio::time::sleep(drain.mul_f32(0.9)).await;
        Error::unavailable("the server stopped before it could answer")
    };
    tokio::select! {
        biased;
        response = next.run(request) => response,
        error = last_call => tonic::Status::from(error).into_http(),
    }
}

impl Connections {
    pub async fn accept(self, listener: TcpListener, guard: Guard, tls: Option<TlsAcceptor>) {
        let router = self
            .router
            .get()
            .expect("no call comes before the start")
            .clone();
        let guarded = router.layer(from_fn_with_state(Arc::new(guard), caller::identify));
        let accepting = accept_forever(|| async {
            let (stream, _) = listener.accept().await?;
            let _ = stream.set_nodelay(true);
            let (tls, router, stopping) = (tls.clone(), guarded.clone(), self.stopping.clone());
            self.open.spawn(async move {
                let Some(tls) = tls else {
                    return connection(stream, router, stopping).await;
                };
                let handshake = async {
                    let mut first = [0];
                    stream.peek(&mut first).await?;
                    io::Result::Ok(if first == [TLS_HANDSHAKE] {
                        Ok(tls.accept(stream).await?)
                    } else {
                        Err(stream)
                    })
                };
                match tokio::time::timeout(HANDSHAKE_DEADLINE, handshake).await {
                    Ok(Ok(Ok(encrypted))) => connection(encrypted, router, stopping).await,
                    Ok(Ok(Err(plain))) => {
                        connection(plain, Router::new().fallback(refuse_plain), stopping).await
                    }
                    _ => {}
                }
            });
            Ok(())
        });
        self.stopping.run_until_cancelled(accepting).await;
    }
}
