//! The programs that always run, and their restarts.

use std::{
    ffi::OsStr,
    io,
    os::fd::OwnedFd,
    process::{Command, ExitStatus},
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use super::{Init, compositor, display, note};
use crate::{
    logs,
    session::{ScreenId, Session},
};

/// A program that ran this long had started properly, and is restarted at once.
const STABLE: Duration = Duration::from_secs(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

pub enum Service {
    Display,
    /// Init keeps the listener, so connections made during a restart wait and are not refused.
    Server(OwnedFd),
    Bus,
    /// One of the session's programs, by name.
    Program(String),
}

/// Starts a screen's programs, unless they run. The display goes first, since all that is painted waits for it.
pub fn start_screen(init: &Arc<Init>, screen: ScreenId) {
    if init.screens[screen.index()]
        .started
        .swap(true, Ordering::Relaxed)
        || crate::pod::own().is_some_and(|pod| pod.is_asleep)
    {
        return;
    }
    let programs = init
        .programs
        .iter()
        .filter(|(_, program)| !program.once || screen == ScreenId::default());
    for service in [Service::Display, Service::Bus]
        .into_iter()
        .chain(programs.map(|(name, _)| Service::Program(name.clone())))
    {
        supervise(init, screen, service);
    }
}

pub fn supervise(init: &Arc<Init>, screen: ScreenId, service: Service) {
    tokio::spawn(
        init.stopping
            .clone()
            .run_until_cancelled_owned(keep_running(init.clone(), screen, service)),
    );
}

async fn keep_running(init: Arc<Init>, screen: ScreenId, service: Service) {
    let name = screen.name(match &service {
        Service::Display => "display",
        Service::Server(_) => "server",
        Service::Bus => "bus",
        Service::Program(name) => name,
    });
    let mut backoff = Duration::ZERO;
    loop {
        if matches!(service, Service::Program(_)) {
            init.display_is_up(screen).await;
        }
        let started = Instant::now();
        match run(&init, screen, &name, &service).await {
            Ok(status) => note(format_args!("{name} ended ({status}), and is restarted")),
            Err(error) => note(format_args!("{name} cannot start: {error}")),
        }
        backoff = if started.elapsed() > STABLE {
            Duration::ZERO
        } else {
            (backoff * 2).clamp(FIRST_BACKOFF, LONGEST_BACKOFF)
        };
        // A program that dies at once would otherwise spin.
        tokio::time::sleep(backoff).await;
    }
}

async fn run(
    init: &Init,
    screen: ScreenId,
    name: &str,
    service: &Service,
) -> io::Result<ExitStatus> {
    let command = match service {
        Service::Display if init.session.boot.wayland => {
            return compositor::run(init, screen, name).await;
        }
        Service::Display => return display::run(init, screen, name).await,
        Service::Server(listener) => {
            let mut command = Command::new(deskbox_proto::boot::AGENT_PATH);
            // Otherwise glibc keeps the buffers of the largest frame or file that it has met.
            command
                .arg("serve")
                .env("MALLOC_MMAP_THRESHOLD_", "1048576")
                .stdin(listener.try_clone()?);
            command
        }
        Service::Bus => {
            let address = format!("--address={}", screen.bus_address());
            logged(
                &init.session,
                screen,
                name,
                &[
                    "dbus-daemon",
                    "--session",
                    "--nofork",
                    "--nopidfile",
                    &address,
                ],
            )?
        }
        Service::Program(program) => {
            logged(&init.session, screen, name, &init.programs[program].command)?
        }
    };
    Ok(init.reaper.spawn(command)?.ended().await)
}

/// A desktop program whose output goes to the log `name`.
pub fn logged(
    session: &Session,
    screen: ScreenId,
    name: &str,
    argv: &[impl AsRef<OsStr>],
) -> io::Result<Command> {
    let mut command = session.service(screen, argv);
    logs::attach(&mut command, name, crate::session::User::desktop())?;
    Ok(command)
}
