//! The server side of a connection, which speaks HTTP/1.1 and HTTP/2.

use std::time::Duration;

use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto::Builder,
    service::TowerToHyperService,
};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::sync::CancellationToken;

use crate::transport::{CONNECTION_WINDOW_BYTES, FRAME_BYTES, STREAM_WINDOW_BYTES};
use crate::{Error, Result};

const HEADER_DEADLINE: Duration = Duration::from_secs(30);
/// One connection carries every call to a box, and many of those are long-lived streams.
const MAX_STREAMS: u32 = 4096;

/// Accepting fails when descriptors have run out, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

pub async fn accept_forever<F: Future<Output = std::io::Result<()>>>(accept: impl Fn() -> F) -> ! {
    loop {
        if let Err(error) = accept().await {
            tracing::warn!(%error, "cannot accept a connection");
            tokio::time::sleep(ACCEPT_PAUSE).await;
        }
    }
}

/// Serves one connection until it closes. After `stopping`, calls under way may still finish.
pub async fn connection(
    stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    router: axum::Router,
    stopping: CancellationToken,
) {
    let mut builder = Builder::new(TokioExecutor::new());
    builder
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_DEADLINE);
    builder
        .http2()
        .max_frame_size(FRAME_BYTES)
        .max_concurrent_streams(MAX_STREAMS)
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .initial_connection_window_size(CONNECTION_WINDOW_BYTES);
    let connection = builder
        .serve_connection_with_upgrades(TokioIo::new(stream), TowerToHyperService::new(router));
    let mut connection = std::pin::pin!(connection);
    // An error here means that the peer left or spoke nonsense, and there is nobody to tell.
    if stopping
        .run_until_cancelled(connection.as_mut())
        .await
        .is_none()
    {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Runs `work` in a task of its own, so that a caller who leaves does not cut it in half.
pub async fn to_the_end<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work)
        .await
        .map_err(|error| Error::internal(error.to_string()))?
}
