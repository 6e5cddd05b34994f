//! Carrying TCP connections over the `Tunnels` service, at both of its ends.

use std::{io, time::Duration};

use bytes::{Bytes, BytesMut};
use futures::{Stream, StreamExt, TryStreamExt, stream};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    sync::mpsc,
    task::JoinSet,
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Status, Streaming};

use crate::{
    Context, Error, Result,
    transport::Transport,
    v1::{
        ListenRequest, ListenResponse, TunnelRequest, tunnel_request::Peer,
        tunnels_client::TunnelsClient,
    },
};

/// Chunks in flight, so that a slow reader holds up the writer.
pub const BACKLOG: usize = 4;
/// How many connections one listener may have open.
pub const MAX_CONNECTIONS: usize = 512;
const CHUNK_BYTES: usize = 64 << 10;
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);

pub fn check_port(port: u32) -> Result<u16> {
    port.try_into()
        .map_err(|_| Error::invalid(format!("there is no port {port}")))
}

/// Development servers listen on either of the two addresses that `localhost` has.
pub async fn connect(host: &str, port: u16) -> Result<TcpStream> {
    let attempt = async {
        match host {
            "localhost" => match TcpStream::connect(("127.0.0.1", port)).await {
                Err(error) => TcpStream::connect(("::1", port)).await.map_err(|_| error),
                connected => connected,
            },
            _ => TcpStream::connect((host, port)).await,
        }
    };
    let connected = tokio::time::timeout(CONNECT_DEADLINE, attempt).await;
    connected
        .unwrap_or_else(|late| Err(late.into()))
        .map_err(|error| Error::precondition(format!("cannot connect to {host}:{port}: {error}")))
}

/// Copies both ways until each direction has ended.
pub async fn carry(
    mut socket: TcpStream,
    mut incoming: impl Stream<Item = Result<Bytes, Status>> + Unpin,
    outgoing: mpsc::Sender<Bytes>,
) -> Result<()> {
    let _ = socket.set_nodelay(true);
    let (mut reader, mut writer) = socket.split();
    let broken = || io::Error::from(io::ErrorKind::ConnectionAborted);
    let inward = async {
        loop {
            match incoming
                .next()
                .await
                .and_then(Result::ok)
                .ok_or_else(broken)?
            {
                end if end.is_empty() => return writer.shutdown().await,
                data => writer.write_all(&data).await?,
            }
        }
    };
    let outward = async {
        loop {
            let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
            let count = tokio::select! {
                count = reader.read_buf(&mut chunk) => count?,
                () = outgoing.closed() => return Err(broken()),
            };
            outgoing.send(chunk.freeze()).await.map_err(|_| broken())?;
            if count == 0 {
                return Ok(());
            }
        }
    };
    let carried = tokio::try_join!(inward, outward);
    if carried.is_err() {
        // A reset, so that the program does not take what it got for the whole.
        let _ = socket.set_zero_linger();
    }
    carried.map(drop).context("the tunnel broke")
}

/// The caller's end of the tunnels of one box.
#[derive(Clone)]
pub struct Tunnels {
    client: TunnelsClient<Transport>,
    r#box: String,
}

impl Tunnels {
    pub fn new(transport: Transport, r#box: String) -> Self {
        Self {
            client: TunnelsClient::new(transport),
            r#box,
        }
    }

    /// Joins `socket` to `peer` in the box.
    pub async fn join(mut self, socket: TcpStream, peer: Peer) -> Result<()> {
        let first = TunnelRequest {
            r#box: self.r#box,
            peer: Some(peer),
            data: Bytes::new(),
        };
        let (outgoing, chunks) = mpsc::channel(BACKLOG);
        let rest = ReceiverStream::new(chunks).map(|data| TunnelRequest {
            data,
            ..TunnelRequest::default()
        });
        let responses = self
            .client
            .tunnel(stream::iter([first]).chain(rest))
            .await?;
        let mut incoming = responses.into_inner().map_ok(|response| response.data);
        carry(socket, &mut incoming, outgoing).await?;
        // To leave before the box ends the call would cancel what it has not yet received.
        Ok(incoming.try_next().await.map(drop)?)
    }

    pub async fn listen(mut self, port: u16) -> Result<BoxListener> {
        let request = ListenRequest {
            r#box: self.r#box.clone(),
            port: port.into(),
        };
        let mut arrivals = self.client.listen(request).await?.into_inner();
        let port = arrivals.message().await?.unwrap_or_default().port;
        Ok(BoxListener {
            port,
            arrivals,
            tunnels: self,
        })
    }
}

pub struct BoxListener {
    pub port: u32,
    arrivals: Streaming<ListenResponse>,
    tunnels: Tunnels,
}

impl BoxListener {
    /// Passes each connection on to `host` and `port`, and returns why the listener ended.
    pub async fn forward(
        mut self,
        host: &str,
        port: u16,
        report: impl Fn(Error) + Clone + Send + 'static,
    ) -> Error {
        let mut open = JoinSet::new();
        loop {
            let peer = match self.arrivals.message().await {
                Ok(Some(arrival)) => Peer::Connection(arrival.connection),
                Ok(None) => return Error::unavailable("the box stopped listening"),
                Err(status) => return status.into(),
            };
            let (mut tunnels, host, report) =
                (self.tunnels.clone(), host.to_owned(), report.clone());
            open.spawn(async move {
                match connect(&host, port).await {
                    Ok(socket) => drop(tunnels.join(socket, peer).await),
                    Err(error) => {
                        report(error);
                        // A call that ends at once resets the connection that waits in the box.
                        let claim = TunnelRequest {
                            r#box: tunnels.r#box,
                            peer: Some(peer),
                            data: Bytes::new(),
                        };
                        let _ = tunnels.client.tunnel(stream::iter([claim])).await;
                    }
                }
            });
            while open.try_join_next().is_some() {}
            if open.len() >= MAX_CONNECTIONS {
                open.join_next().await;
            }
        }
    }
}
