//! The box's first process. It holds as little as it can, because the box ends with it.

mod browser;
mod compositor;
mod confine;
mod contract;
mod display;
mod domains;
pub mod firewall;
mod jobs;
mod nftables;
mod reaper;
mod services;

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::{
        fd::AsFd,
        unix::fs::{PermissionsExt, chown},
    },
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{Boot, Door, MAX_SCREENS},
    transport::with_socket_address,
};

use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, UnixStream},
    signal::unix::{SignalKind, signal},
    sync::watch,
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

use crate::{
    control::{self, Request},
    door, logs, pod,
    session::{self, Program, ScreenId, Session, User, state_folder},
};
use browser::BrowserSlot;
use jobs::Jobs;
use reaper::Reaper;
use services::Service;

const REQUEST_DEADLINE: Duration = Duration::from_secs(5);

struct Init {
    session: Session,
    programs: BTreeMap<String, Program>,
    reaper: Reaper,
    screens: [Screen; MAX_SCREENS as usize],
    jobs: Jobs,
    stopping: CancellationToken,
}

#[derive(Default)]
struct Screen {
    started: AtomicBool,
    display_up: watch::Sender<bool>,
    browser: BrowserSlot,
}

/// Writes a line to the box's console.
pub fn note(message: impl std::fmt::Display) {
    use std::io::Write;
    let line = format!(
        "{} {message}\n",
        humantime::format_rfc3339_millis(SystemTime::now())
    );
    // The host's disk may be full, and `eprintln` would then panic.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub async fn run() -> Result<()> {
    if session::is_in_sandbox() {
        confine::stand_in_for_runtime().context("cannot take charge of the box's processes")?;
    } else if std::process::id() != 1 {
        return Err(Error::precondition("init must be a box's first process"));
    }
    let mut terminate = signal(SignalKind::terminate()).context("cannot catch signals")?;
    let mut interrupt = signal(SignalKind::interrupt()).context("cannot catch signals")?;
    // Engines differ in the one that they start a container with.
    rustix::process::umask(0o022.into());
    confine::hide_broken_close_range().context("cannot filter a system call")?;
    let boot = Boot::own()?;
    let (listener, _lifeline) = door::open(&boot.door)?;
    if !matches!(boot.door, Door::Guest) {
        if let Some(rules) = boot.firewall.as_ref().filter(|_| !session::is_in_sandbox()) {
            firewall::install(rules, &boot.door)?;
        }
        confine::drop_boot_rights().context("cannot give up the rights of the boot")?;
    }
    if let Some(pod) = pod::own() {
        pod::unpack(pod, &listener)?;
    }
    let (session, programs) = (Session::load()?, session::programs()?);
    contract::check(&session, &programs)?;
    if !session::is_unprivileged() {
        contract::provide_user().context("cannot make the desktop user")?;
    }
    let requests = prepare_folders()
        .and_then(|()| listen())
        .context("cannot prepare the box's folders")?;
    // A runtime that passes descriptors in has also chosen the box's system calls.
    if !matches!(session.boot.door, Door::Inherited { .. } | Door::Guest)
        && !confine::allows_sandbox(&session)
    {
        note(crate::server::NO_SANDBOX);
        fs::write(session::no_sandbox_marker(), "").context("cannot note that")?;
    }

    let init = Init::new(session, programs)?;
    note(format_args!(
        "deskbox-agent {} is starting",
        deskbox_proto::VERSION
    ));
    ScreenId::first(boot.screens).for_each(|screen| services::start_screen(&init, screen));
    services::supervise(&init, ScreenId::default(), Service::Server(listener));
    tokio::spawn(
        init.stopping
            .clone()
            .run_until_cancelled_owned(serve_requests(init.clone(), requests)),
    );

    tokio::select! {
        () = init.reaper.reap_forever() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    note("shutting down");
    init.stopping.cancel();
    // The browser saves its profile only if the display outlasts it.
    let browsers: Vec<_> = init
        .screens
        .iter()
        .filter_map(|screen| screen.browser.pid())
        .collect();
    init.reaper.end_all(&browsers).await;
    note("every program has ended");
    pod::keep_for_good()
}

fn prepare_folders() -> std::io::Result<()> {
    let folders = [
        (logs::folder(), 0o755, User::agent()),
        (state_folder(), 0o755, User::agent()),
        ("/tmp".to_owned(), 0o1777, User::ROOT),
        ("/tmp/.X11-unix".to_owned(), 0o1777, User::ROOT),
        (session::runtime_folder(), 0o700, User::desktop()),
    ];
    for (folder, mode, owner) in &folders {
        fs::create_dir_all(folder)?;
        if owner.is_another().is_err() {
            continue;
        }
        fs::set_permissions(folder, Permissions::from_mode(*mode))?;
        chown(folder, Some(owner.id), Some(owner.group))?;
    }
    Ok(())
}

/// The agent's socket, and everybody's.
fn listen() -> std::io::Result<[UnixListener; 2]> {
    let open = |is_agents| {
        let socket = control::socket(is_agents);
        let _ = fs::remove_file(&socket);
        let listener = with_socket_address(&socket, |address| UnixListener::bind(address))?;
        fs::set_permissions(
            socket,
            Permissions::from_mode(if is_agents { 0o600 } else { 0o666 }),
        )
        .map(|()| listener)
    };
    Ok([open(true)?, open(false)?])
}

async fn serve_requests(init: Arc<Init>, [agents, public]: [UnixListener; 2]) {
    let mut answers = JoinSet::new();
    loop {
        let (accepted, is_agent) = tokio::select! {
            accepted = agents.accept() => (accepted, true),
            accepted = public.accept() => (accepted, false),
        };
        match accepted {
            Ok((stream, _)) => drop(answers.spawn(answer_request(init.clone(), stream, is_agent))),
            // Out of descriptors: one comes free when a request ends.
            Err(_) => drop(answers.join_next().await),
        }
        while answers.try_join_next().is_some() {}
    }
}

async fn answer_request(init: Arc<Init>, mut stream: UnixStream, is_agent: bool) {
    let Ok(Some(request)) =
        tokio::time::timeout(REQUEST_DEADLINE, control::read_request(&mut stream)).await
    else {
        return;
    };
    let mut pipe = None;
    let jobs = match request {
        Request::Browse(..) | Request::DevTools(_) if session::attached().is_some() => {
            Err(crate::attached::no_browser())
        }
        Request::Browse(screen, urls) => {
            init.use_screen(screen).await;
            browser::browse(&init, screen, &urls).map(|()| Vec::new())
        }
        _ if !is_agent => Err(Error::precondition("only the agent may ask that")),
        Request::Display(screen) => {
            init.use_screen(screen).await;
            Ok(Vec::new())
        }
        Request::DevTools(screen) => {
            init.use_screen(screen).await;
            browser::dev_tools(&init, screen)
                .map(|open| pipe = Some(open))
                .map(|()| Vec::new())
        }
        Request::AwaitBrowser(screen) => tokio::select! {
            open = init.screens[screen.index()].browser.started() => {
                pipe = Some(open);
                Ok(Vec::new())
            }
            _ = stream.read_u8() => return,
        },
        Request::AwaitBrowserEnd(screen) => tokio::select! {
            () = init.screens[screen.index()].browser.ended() => Ok(Vec::new()),
            _ = stream.read_u8() => return,
        },
        Request::Spawn(name, invocation) => {
            jobs::spawn(&init, name, &invocation).map(|job| vec![job])
        }
        Request::Jobs => Ok(init.jobs.list()),
        Request::AwaitJob(pid) => tokio::select! {
            job = init.jobs.ended(pid) => job.map(|job| vec![job]),
            // The asker sends nothing more, so this is its leaving.
            _ = stream.read_u8() => return,
        },
    };
    let _ = tokio::time::timeout(
        REQUEST_DEADLINE,
        control::answer(stream, jobs, pipe.as_ref().map(AsFd::as_fd)),
    )
    .await;
}

/// All that an attached agent needs of an init: named processes.
pub fn keep_jobs() -> Result<()> {
    let made = [logs::folder(), state_folder()]
        .iter()
        .try_for_each(fs::create_dir_all);
    let requests = made
        .and_then(|()| listen())
        .context("cannot prepare the agent's folder")?;
    tokio::spawn(serve_requests(
        Init::new(Session::load()?, BTreeMap::new())?,
        requests,
    ));
    Ok(())
}

impl Init {
    fn new(session: Session, programs: BTreeMap<String, Program>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            session,
            programs,
            reaper: Reaper::new().context("cannot catch signals")?,
            screens: Default::default(),
            jobs: Jobs::default(),
            stopping: CancellationToken::new(),
        }))
    }

    async fn use_screen(self: &Arc<Self>, screen: ScreenId) {
        services::start_screen(self, screen);
        self.display_is_up(screen).await;
    }

    async fn display_is_up(&self, screen: ScreenId) {
        let _ = self.screens[screen.index()]
            .display_up
            .subscribe()
            .wait_for(|up| *up)
            .await;
    }
}
