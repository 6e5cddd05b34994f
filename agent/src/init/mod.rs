//! PID 1. It holds as little as it can, because the box ends with it.

mod browser;
mod confine;
mod firewall;
mod reaper;
mod services;

use std::{
    fs::{self, Permissions},
    os::{
        fd::{AsFd, FromRawFd, OwnedFd},
        unix::fs::{PermissionsExt, chown},
    },
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_proto::{Context, Error, Result};
use rustix::io::{FdFlags, fcntl_setfd};
use tokio::{
    net::{UnixListener, UnixStream},
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
};

use crate::{
    control::{self, Request},
    logs,
    session::{RUNTIME_FOLDER, Session, User},
};
use browser::BrowserSlot;
use reaper::Reaper;

const REQUEST_DEADLINE: Duration = Duration::from_secs(5);

struct Init {
    session: Session,
    reaper: Reaper,
    display_up: watch::Sender<bool>,
    browser: BrowserSlot,
}

/// Writes a line to the box's console.
fn note(message: impl std::fmt::Display) {
    use std::io::Write;
    let line = format!(
        "{} {message}\n",
        humantime::format_rfc3339_millis(SystemTime::now())
    );
    // The host's disk may be full, and `eprintln` would then panic.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub async fn run() -> Result<()> {
    if std::process::id() != 1 {
        return Err(Error::precondition("init must be a box's first process"));
    }
    let mut terminate = signal(SignalKind::terminate()).context("cannot catch signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot catch signals")?;
    let session = Session::load()?;
    let listener = inherit(session.boot.listener_fd)?;
    let _lifeline = inherit(session.boot.lifeline_fd)?;
    if let Some(rules) = &session.boot.firewall {
        firewall::install(rules)?;
    }
    confine::drop_boot_rights().context("cannot give up the rights of the boot")?;
    let requests = prepare_folders()
        .and_then(|()| listen())
        .context("cannot prepare the box's folders")?;

    let init = Arc::new(Init {
        session,
        reaper: Reaper::new().context("cannot catch signals")?,
        display_up: watch::Sender::new(false),
        browser: BrowserSlot::default(),
    });
    note(format_args!(
        "deskbox-agent {} is starting",
        deskbox_proto::VERSION
    ));
    let mut supervisors = JoinSet::new();
    services::supervise_all(&init, listener, &mut supervisors);
    supervisors.spawn(serve_requests(init.clone(), requests));

    tokio::select! {
        () = init.reaper.reap_forever() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    note("shutting down");
    supervisors.shutdown().await;
    // The browser saves its profile only if the display outlasts it.
    init.reaper.end_all(init.browser.pid()).await;
    note("every program has ended");
    Ok(())
}

fn inherit(descriptor: i32) -> Result<OwnedFd> {
    // SAFETY: The runtime passes this descriptor to us alone, and names it once.
    let owned = unsafe { OwnedFd::from_raw_fd(descriptor) };
    fcntl_setfd(&owned, FdFlags::CLOEXEC).context(format_args!("descriptor {descriptor}"))?;
    Ok(owned)
}

fn prepare_folders() -> std::io::Result<()> {
    let folders = [
        (logs::FOLDER, 0o755, User::ROOT),
        ("/tmp/.X11-unix", 0o1777, User::ROOT),
        (RUNTIME_FOLDER, 0o700, User::DESKTOP),
    ];
    for (folder, mode, owner) in folders {
        fs::create_dir_all(folder)?;
        fs::set_permissions(folder, Permissions::from_mode(mode))?;
        chown(folder, Some(owner.id), Some(owner.id))?;
    }
    Ok(())
}

fn listen() -> std::io::Result<UnixListener> {
    let _ = fs::remove_file(control::SOCKET);
    let listener = UnixListener::bind(control::SOCKET)?;
    fs::set_permissions(control::SOCKET, Permissions::from_mode(0o666))?;
    Ok(listener)
}

async fn serve_requests(init: Arc<Init>, listener: UnixListener) {
    let mut answers = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => drop(answers.spawn(answer_request(init.clone(), stream))),
            // Out of descriptors: one comes free when a request ends.
            Err(_) => drop(answers.join_next().await),
        }
        while answers.try_join_next().is_some() {}
    }
}

async fn answer_request(init: Arc<Init>, mut stream: UnixStream) {
    let Ok(Some(request)) =
        tokio::time::timeout(REQUEST_DEADLINE, control::read_request(&mut stream)).await
    else {
        return;
    };
    let is_root = stream
        .peer_cred()
        .is_ok_and(|peer| peer.uid() == User::ROOT.id);
    init.display_is_up().await;
    let outcome = match request {
        Request::Display => Ok(None),
        Request::DevTools if is_root => browser::dev_tools(&init).map(Some),
        Request::DevTools => Err(Error::precondition(
            "only the agent may control the browser",
        )),
        Request::Browse(urls) => browser::browse(&init, &urls).map(|()| None),
    };
    control::answer(
        &stream,
        outcome
            .as_ref()
            .map(|pipe| pipe.as_ref().map(AsFd::as_fd))
            .map_err(Clone::clone),
    );
}

impl Init {
    async fn display_is_up(&self) {
        let _ = self.display_up.subscribe().wait_for(|up| *up).await;
    }
}
