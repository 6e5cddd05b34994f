//! How calls reach the agent's server. Init opens the listener, and the server takes connections from it.

pub mod alone;
pub mod knock;
pub mod relay;

use std::{
    io,
    net::Ipv4Addr,
    os::{
        fd::{AsFd, FromRawFd, OwnedFd},
        unix::net::UnixListener,
    },
};

use axum::Router;
use deskbox_proto::{
    Context, Result,
    boot::{Door, LONE_PORT},
    serve::{self, accept_forever},
};
use rustix::io::{FdFlags, fcntl_setfd};
use tokio_util::sync::CancellationToken;

/// The listener, and what else init must hold for as long as the box runs.
pub fn open(door: &Door) -> Result<(OwnedFd, Option<OwnedFd>)> {
    let opened = match door {
        Door::Inherited {
            listener_fd,
            lifeline_fd,
        } => return Ok((inherit(*listener_fd)?, Some(inherit(*lifeline_fd)?))),
        Door::Guest | Door::Private | Door::Sandbox { .. } => {
            io::stdin().as_fd().try_clone_to_owned()
        }
        Door::Relay => UnixListener::bind_addr(&relay::address()).map(OwnedFd::from),
        Door::Port { .. } | Door::Pod(_) => {
            std::net::TcpListener::bind((Ipv4Addr::UNSPECIFIED, LONE_PORT)).map(OwnedFd::from)
        }
    };
    Ok((opened.context("cannot listen for calls")?, None))
}

fn inherit(descriptor: i32) -> Result<OwnedFd> {
    // SAFETY: The runtime passes this descriptor to us alone, and names it once.
    let owned = unsafe { OwnedFd::from_raw_fd(descriptor) };
    fcntl_setfd(&owned, FdFlags::CLOEXEC).context(format_args!("descriptor {descriptor}"))?;
    Ok(owned)
}

/// Serves on the listener that init passes as standard input.
pub async fn serve(door: &Door, grpc: Router) -> io::Result<()> {
    let listener = io::stdin().as_fd().try_clone_to_owned()?;
    rustix::io::ioctl_fionbio(&listener, true)?;
    if matches!(door, Door::Port { .. } | Door::Pod(_)) {
        let listener = tokio::net::TcpListener::from_std(listener.into())?;
        let router = match door {
            Door::Port { token, public_url } => alone::front(grpc, *token, public_url.clone()),
            _ => grpc,
        };
        accept_forever(|| async {
            let ((mut stream, _), router) = (listener.accept().await?, router.clone());
            stream.set_nodelay(true)?;
            tokio::spawn(async move {
                if let Some(pod) = crate::pod::own() {
                    knock::answer(&mut stream, pod).await?;
                }
                serve::connection(stream, router, CancellationToken::new()).await;
                io::Result::Ok(())
            });
            Ok(())
        })
        .await
    } else {
        let listener = tokio::net::UnixListener::from_std(listener.into())?;
        accept_forever(|| async {
            let (stream, _) = listener.accept().await?;
            if !matches!(door, Door::Relay) || relay::is_relay(&stream) {
                tokio::spawn(serve::connection(
                    stream,
                    grpc.clone(),
                    CancellationToken::new(),
                ));
            }
            Ok(())
        })
        .await
    }
}
