//! Accepting connections, until the server is told to stop.

use std::{sync::Arc, time::Duration};

use deskbox_fleet::Fleet;
use deskbox_proto::serve::connection;
use tokio::net::{TcpListener, UnixListener};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    auth::{self, Guard},
    tickets::Tickets,
};

/// How long calls under way may take to finish once the server is stopping.
const DRAIN: Duration = Duration::from_secs(3);
/// Accepting fails when descriptors have run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub struct Listeners {
    /// For the server's own user, who needs no token.
    pub socket: UnixListener,
    pub port: Option<(TcpListener, Guard)>,
}

pub async fn serve(
    fleet: Arc<Fleet>,
    Listeners { socket, port }: Listeners,
    stopping: CancellationToken,
) {
    let router = crate::router(Tickets::new(fleet, stopping.clone(), port.as_ref())).await;
    let connections = TaskTracker::new();
    let own_user = rustix::process::geteuid().as_raw();
    let on_socket = accept_forever(|| async {
        let (stream, _) = socket.accept().await?;
        if stream
            .peer_cred()
            .is_ok_and(|peer| [0, own_user].contains(&peer.uid()))
        {
            connections.spawn(connection(stream, router.clone(), stopping.clone()));
        }
        Ok(())
    });
    let on_port = async {
        if let Some((listener, guard)) = port {
            on_port(listener, guard, router.clone(), &connections, &stopping).await;
        }
    };
    stopping
        .run_until_cancelled(async { tokio::join!(on_socket, on_port) })
        .await;
    drop(socket);
    connections.close();
    let _ = tokio::time::timeout(DRAIN, connections.wait()).await;
}

pub(crate) async fn on_port(
    listener: TcpListener,
    guard: Guard,
    router: axum::Router,
    connections: &TaskTracker,
    stopping: &CancellationToken,
) {
    let guarded = router.layer(axum::middleware::from_fn_with_state(
        Arc::new(guard),
        auth::enforce,
    ));
    accept_forever(|| async {
        let (stream, _) = listener.accept().await?;
        let _ = stream.set_nodelay(true);
        connections.spawn(connection(stream, guarded.clone(), stopping.clone()));
        Ok(())
    })
    .await;
}

async fn accept_forever<F: Future<Output = std::io::Result<()>>>(accept: impl Fn() -> F) {
    loop {
        if let Err(error) = accept().await {
            tracing::warn!(%error, "cannot accept a connection");
            tokio::time::sleep(ACCEPT_PAUSE).await;
        }
    }
}
