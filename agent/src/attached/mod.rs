//! The `attach` role: the agent as an ordinary program, on a desktop that is somebody's own.

mod loan;
mod presence;
mod rules;

use std::time::Duration;

use deskbox_desktop::{SessionBus, await_offers};
use deskbox_proto::{
    Context, Error, Result,
    boot::{Attached, Boot, Door},
};
use tokio::{
    runtime::Runtime,
    signal::unix::{SignalKind, signal},
};

use crate::{init, server::Server, session};
pub use loan::Loan;
pub use presence::Presence;
pub use rules::{no_browser, permit};

const ENDINGS: [SignalKind; 3] = [
    SignalKind::terminate(),
    SignalKind::interrupt(),
    SignalKind::hangup(),
];
/// The answer to `detach` and the portal's farewell are still on their way.
const LAST_WORDS: Duration = Duration::from_millis(100);

pub fn run(runtime: Runtime) -> Result<()> {
    let attached =
        session::attached().ok_or_else(|| Error::invalid("start this with `deskbox attach`"))?;
    let outcome = runtime.block_on(serve(attached));
    runtime.shutdown_background();
    let _ = std::fs::remove_dir_all(&attached.folder);
    // These two are the listener, and the lock that keeps a second agent off the desktop.
    let _ = std::fs::File::open("/dev/null").map(|nothing| {
        (
            rustix::stdio::dup2_stdin(&nothing),
            rustix::stdio::dup2_stdout(&nothing),
        )
    });
    for ending in ENDINGS {
        // SAFETY: No handler is installed, and the runtime that had one is gone.
        unsafe { libc::signal(ending.as_raw_value(), libc::SIG_DFL) };
    }
    await_offers();
    outcome
}

async fn serve(attached: &Attached) -> Result<()> {
    let mut endings: Vec<_> = ENDINGS
        .map(signal)
        .into_iter()
        .collect::<Result<_, _>>()
        .context("cannot catch signals")?;
    init::keep_jobs()?;
    let turned_on = if attached.accessibility {
        turn_accessibility_on().await.ok().flatten()
    } else {
        None
    };
    let server = Server::start()?;
    let (loan, presence) = server
        .screens
        .loan
        .clone()
        .zip(server.presence.clone())
        .expect("it is attached");
    let outcome = tokio::select! {
        failure = server.clone().serve() => failure,
        _ = futures::future::select_all(endings.iter_mut().map(|ending| Box::pin(ending.recv()))) => Ok(()),
        () = loan.logged_out.notified() => Ok(()),
        // One that listens on a port waits to be attached again.
        () = presence.detached.notified(), if matches!(Boot::own()?.door, Door::Private) => Ok(()),
    };
    server.let_go().await;
    if let Some(bus) = turned_on {
        let _ = bus.set_accessibility(false).await;
    }
    tokio::time::sleep(LAST_WORDS).await;
    outcome
}

/// Gives the bus if it was off.
async fn turn_accessibility_on() -> Result<Option<SessionBus>> {
    let bus = SessionBus::open().await?;
    match bus.has_accessibility().await? {
        true => Ok(None),
        false => bus.set_accessibility(true).await.map(|()| Some(bus)),
    }
}
