//! The box's end of tunnels.

use std::{
    collections::HashMap,
    net::{Ipv4Addr, Ipv6Addr},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use deskbox_proto::{
    Context, Error,
    tunnel::{self, BACKLOG, MAX_CONNECTIONS, check_port},
    v1::{
        ListenRequest, ListenResponse, TunnelRequest, TunnelResponse, tunnel_request::Peer,
        tunnels_server::Tunnels,
    },
};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Request, Response, Streaming};

use super::{Replies, Reply};

const CLAIM_DEADLINE: Duration = Duration::from_secs(30);

/// Connections that have been reported, and that no call carries yet.
#[derive(Clone, Default)]
pub struct Waiting {
    sockets: Arc<Mutex<HashMap<u64, TcpStream>>>,
    count: Arc<AtomicU64>,
}

impl Waiting {
    fn keep(&self, socket: TcpStream) -> Option<u64> {
        let (number, sockets) = (
            self.count.fetch_add(1, Ordering::Relaxed) + 1,
            self.sockets.clone(),
        );
        if sockets.lock().len() >= MAX_CONNECTIONS {
            return None;
        }
        sockets.lock().insert(number, socket);
        // A claim takes it out at once. This is only the deadline for one that never comes.
        tokio::spawn(async move {
            tokio::time::sleep(CLAIM_DEADLINE).await;
            sockets.lock().remove(&number);
        });
        Some(number)
    }
}

#[tonic::async_trait]
impl Tunnels for Waiting {
    type TunnelStream = Replies<TunnelResponse>;
    type ListenStream = Replies<ListenResponse>;

    async fn tunnel(
        &self,
        request: Request<Streaming<TunnelRequest>>,
    ) -> Reply<Self::TunnelStream> {
        let mut requests = request.into_inner();
        let socket = match requests.message().await?.and_then(|first| first.peer) {
            Some(Peer::Port(port)) => tunnel::connect("localhost", check_port(port)?)
                .await
                .map_err(|error| error.within("in the box"))?,
            Some(Peer::Connection(number)) => {
                let claimed = self.sockets.lock().remove(&number);
                claimed.ok_or_else(|| {
                    Error::not_found(format!("connection {number} is not waiting"))
                })?
            }
            None => return Err(Error::invalid("give `port` or `connection`").into()),
        };
        let (outgoing, chunks) = mpsc::channel(BACKLOG);
        // The call ends only when both directions have.
        tokio::spawn(async move {
            tunnel::carry(socket, requests.map_ok(|request| request.data), outgoing).await
        });
        Ok(Response::new(
            ReceiverStream::new(chunks)
                .map(|data| Ok(TunnelResponse { data }))
                .boxed(),
        ))
    }

    async fn listen(&self, request: Request<ListenRequest>) -> Reply<Self::ListenStream> {
        let wanted = check_port(request.get_ref().port)?;
        let doing = format!("cannot listen on port {wanted} in the box");
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted))
            .await
            .context(&doing)?;
        let port = listener.local_addr().context(&doing)?.port();
        // Some programs try only this address of `localhost`, and some boxes lack it.
        let second = TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await.ok();
        let (sender, reports) = mpsc::channel(BACKLOG);
        let report = move |connection| {
            Ok(ListenResponse {
                port: port.into(),
                connection,
            })
        };
        let _ = sender.try_send(report(0));
        let waiting = self.clone();
        tokio::spawn(async move {
            let take = async |listener: &TcpListener| {
                deskbox_proto::serve::accept_forever(|| async {
                    if let Some(number) = waiting.keep(listener.accept().await?.0) {
                        let _ = sender.send(report(number)).await;
                    }
                    Ok(())
                })
                .await;
            };
            let listeners =
                futures::future::join_all([&listener].into_iter().chain(&second).map(take));
            tokio::select! {
                _ = listeners => {}
                () = sender.closed() => {}
            }
        });
        Ok(Response::new(ReceiverStream::new(reports).boxed()))
    }
}
