//! The keeper of a box's domain list. Every look-up and connection is diverted to it.
//!
//! It is a thread of init, which nothing in the box can kill or trace, and which outlasts the
//! orchestrator. It alone keeps the right to mark sockets, and only marked ones can leave the box.

mod greeting;
mod names;

use std::{
    collections::HashSet,
    io,
    net::{Ipv4Addr, SocketAddrV4},
    os::fd::AsFd,
    sync::Arc,
    time::Duration,
};

use deskbox_proto::{Context, Error, Result, policy::Domains, text};
use nix::sys::socket::{setsockopt, sockopt::Mark};
use parking_lot::Mutex;
use rustix::process::{DumpableBehavior, set_dumpable_behavior};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt, BufReader},
    net::{
        TcpListener, TcpSocket, TcpStream, UdpSocket,
        tcp::{ReadHalf, WriteHalf},
    },
    task::JoinSet,
};

use super::note;
use greeting::Greeting;

pub const MARK: u32 = 1;
pub const DNS_PORT: u16 = 53;
const MAX_CONNECTIONS: usize = 2048;
const BUFFER_BYTES: usize = 64 << 10;
const MAX_LOOKUPS: usize = 256;
const MAX_ADDRESSES: usize = 100_000;
const MAX_REFUSALS_NOTED: usize = 200;
const CONNECT_DEADLINE: Duration = Duration::from_secs(60);

/// The keeper's ports on loopback.
#[derive(Clone, Copy)]
pub struct Gate {
    pub names: u16,
    pub connections: u16,
}

struct Keeper {
    domains: Domains,
    resolvers: Vec<Ipv4Addr>,
    /// What allowed names have resolved to.
    addresses: Mutex<HashSet<Ipv4Addr>>,
    refused: Mutex<HashSet<String>>,
}

pub fn start(domains: Domains, resolvers: Vec<Ipv4Addr>) -> Result<Gate> {
    if resolvers.iter().any(Ipv4Addr::is_loopback) {
        return Err(Error::unsupported(
            "a domain list cannot hold beside an engine's own name server; use the engine's default bridge network",
        ));
    }
    let keeper = Arc::new(Keeper {
        domains,
        resolvers,
        addresses: Mutex::default(),
        refused: Mutex::default(),
    });
    let start = || {
        set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let _within = runtime.enter();
        let any_port = (Ipv4Addr::LOCALHOST, 0).into();
        let (names, connections) = (std::net::UdpSocket::bind(any_port)?, TcpSocket::new_v4()?);
        names.set_nonblocking(true)?;
        connections.bind(any_port)?;
        let (names, connections) = (UdpSocket::from_std(names)?, connections.listen(1024)?);
        let gate = Gate {
            names: names.local_addr()?.port(),
            connections: connections.local_addr()?.port(),
        };
        drop(_within);
        let serve = async move {
            tokio::join!(
                keeper.clone().answer_lookups(names.into()),
                keeper.pass_connections(connections)
            )
        };
        std::thread::Builder::new()
            .name("domains".into())
            .spawn(move || runtime.block_on(serve))?;
        io::Result::Ok(gate)
    };
    start().context("cannot start the keeper of the domain list")
}

fn mark(socket: &impl AsFd) -> io::Result<()> {
    Ok(setsockopt(socket, Mark, &MARK)?)
}

async fn pour(from: &mut ReadHalf<'_>, to: &mut WriteHalf<'_>) -> io::Result<u64> {
    tokio::io::copy_buf(&mut BufReader::with_capacity(BUFFER_BYTES, from), to).await
}

async fn make_room<T: 'static>(tasks: &mut JoinSet<T>, most: usize) {
    while tasks.try_join_next().is_some() {}
    if tasks.len() >= most {
        tasks.join_next().await;
    }
}

impl Keeper {
    /// Tells the console, where a user learns what a site also needs.
    fn note_refusal(&self, what: &str) {
        let (mut refused, what) = (self.refused.lock(), text::shorten(what, 260));
        if refused.len() < MAX_REFUSALS_NOTED && refused.insert(what.clone()) {
            note(format_args!("the domain list refused {what:?}"));
        }
    }

    fn allows(&self, name: &str) -> bool {
        let allowed = self.domains.allows(name);
        if !allowed {
            self.note_refusal(name);
        }
        allowed
    }

    async fn answer_lookups(self: Arc<Self>, socket: Arc<UdpSocket>) {
        let (mut lookups, mut query) = (JoinSet::new(), [0; 1500]);
        loop {
            let Ok((length, asker)) = socket.recv_from(&mut query).await else {
                continue;
            };
            let (keeper, socket, query) = (self.clone(), socket.clone(), query[..length].to_vec());
            lookups.spawn(async move {
                socket
                    .send_to(&names::answer(&keeper, &query).await?, asker)
                    .await
                    .ok()
            });
            make_room(&mut lookups, MAX_LOOKUPS).await;
        }
    }

    fn remember(&self, found: &[Ipv4Addr]) {
        let mut addresses = self.addresses.lock();
        if addresses.len() > MAX_ADDRESSES {
            addresses.clear();
        }
        addresses.extend(
            found
                .iter()
                .filter(|address| !address.is_loopback() && !address.is_unspecified()),
        );
    }

    async fn pass_connections(self: Arc<Self>, listener: TcpListener) {
        let mut connections = JoinSet::new();
        loop {
            let Ok((mut inner, _)) = listener.accept().await else {
                // Out of descriptors: one comes free when a connection ends.
                connections.join_next().await;
                continue;
            };
            let keeper = self.clone();
            connections.spawn(async move {
                if keeper.pass(&mut inner).await.is_err() {
                    let _ = inner.set_zero_linger();
                }
            });
            make_room(&mut connections, MAX_CONNECTIONS).await;
        }
    }

    async fn pass(&self, inner: &mut TcpStream) -> io::Result<()> {
        let refused = || io::Error::from(io::ErrorKind::PermissionDenied);
        let target: SocketAddrV4 = rustix::net::sockopt::ip_original_dst(&*inner)?;
        if !self.addresses.lock().contains(target.ip()) {
            self.note_refusal(&target.to_string());
            return Err(refused());
        }
        let socket = TcpSocket::new_v4()?;
        mark(&socket)?;
        let mut outer =
            tokio::time::timeout(CONNECT_DEADLINE, socket.connect(target.into())).await??;
        inner.set_nodelay(true).and(outer.set_nodelay(true))?;
        let ((mut from_inner, mut to_inner), (mut from_outer, mut to_outer)) =
            (inner.split(), outer.split());
        // Many sites share an address, so the name that the client asks for must be allowed too.
        let outward = async {
            let mut first = Vec::with_capacity(4096);
            while from_inner.read_buf(&mut first).await? > 0 {
                match greeting::read(&first, target.port()) {
                    Greeting::Unfinished => continue,
                    Greeting::Names(names) if names.iter().all(|name| self.allows(name)) => {}
                    _ => return Err(refused()),
                }
                to_outer.write_all(&first).await?;
                pour(&mut from_inner, &mut to_outer).await?;
                break;
            }
            to_outer.shutdown().await
        };
        let inward = async {
            pour(&mut from_outer, &mut to_inner).await?;
            to_inner.shutdown().await
        };
        tokio::try_join!(outward, inward).map(drop)
    }
}
