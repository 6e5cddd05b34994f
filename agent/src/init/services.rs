//! The programs that always run, and their restarts.

use std::{
    ffi::OsStr,
    io,
    os::fd::OwnedFd,
    process::{Command, ExitStatus},
    sync::Arc,
    time::{Duration, Instant},
};

use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
    task::JoinSet,
};

use super::{Init, note};
use crate::{
    logs,
    session::{BUS_ADDRESS, DISPLAY, Session},
};

/// A program that ran this long had started properly, and is restarted at once.
const STABLE: Duration = Duration::from_secs(1);
const FIRST_BACKOFF: Duration = Duration::from_millis(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(10);

/// The display goes first, because everything that is painted waits for it.
pub fn supervise_all(init: &Arc<Init>, listener: OwnedFd, supervisors: &mut JoinSet<()>) {
    supervisors.spawn(supervise(init.clone(), Service::Display));
    supervisors.spawn(supervise(init.clone(), Service::Server(listener)));
    supervisors.spawn(supervise(init.clone(), Service::Bus));
    for index in 0..init.session.description.programs.len() {
        supervisors.spawn(supervise(init.clone(), Service::Program(index)));
    }
}

enum Service {
    Display,
    /// Init keeps the listener, so connections made during a restart wait and are not refused.
    Server(OwnedFd),
    Bus,
    /// One of the session's programs.
    Program(usize),
}

async fn supervise(init: Arc<Init>, service: Service) {
    let name = match service {
        Service::Display => "display",
        Service::Server(_) => "server",
        Service::Bus => "bus",
        Service::Program(index) => &init.session.description.programs[index].name,
    };
    let mut backoff = Duration::ZERO;
    loop {
        if matches!(service, Service::Program(_)) {
            init.display_is_up().await;
        }
        let started = Instant::now();
        match run(&init, name, &service).await {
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

async fn run(init: &Init, name: &str, service: &Service) -> io::Result<ExitStatus> {
    let command = match service {
        Service::Display => return run_display(init, name).await,
        Service::Server(listener) => {
            let mut command = Command::new(deskbox_proto::boot::AGENT_PATH);
            command.arg("serve").stdin(listener.try_clone()?);
            command
        }
        Service::Bus => {
            let address = format!("--address={BUS_ADDRESS}");
            logged(
                &init.session,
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
        Service::Program(index) => logged(
            &init.session,
            name,
            &init.session.description.programs[*index].command,
        )?,
    };
    Ok(init.reaper.spawn(command)?.ended().await)
}

/// A desktop program whose output goes to the log `name`.
pub fn logged(session: &Session, name: &str, argv: &[impl AsRef<OsStr>]) -> io::Result<Command> {
    let log = logs::open(name)?;
    let mut command = session.service(argv);
    command.stdout(log.try_clone()?).stderr(log);
    Ok(command)
}

async fn run_display(init: &Init, name: &str) -> io::Result<ExitStatus> {
    let boot = &init.session.boot;
    let geometry = format!("{}x{}x24", boot.width, boot.height);
    #[rustfmt::skip]
    let argv = [
        "Xvfb", DISPLAY, "-screen", "0", &geometry, "-dpi", "96", "-nolisten", "tcp", "-noreset",
        // It never blanks, and writes a line to its output when it takes connections.
        "-s", "0", "-displayfd", "1",
        // Loading GLX costs 50 MB.
        "-extension", "GLX",
    ];
    // A killed display leaves these behind.
    let number = &DISPLAY[1..];
    for stale in [
        format!("/tmp/.X{number}-lock"),
        format!("/tmp/.X11-unix/X{number}"),
    ] {
        let _ = std::fs::remove_file(stale);
    }
    let (writer, reader) = pipe::pipe()?;
    let mut command = logged(&init.session, name, &argv)?;
    command.stdout(writer.into_blocking_fd()?);
    let child = init.reaper.spawn(command)?;

    let mut announcement = String::new();
    if BufReader::new(reader)
        .read_line(&mut announcement)
        .await
        .is_ok_and(|length| length > 0)
    {
        init.display_up.send_replace(true);
    }
    let status = child.ended().await;
    init.display_up.send_replace(false);
    Ok(status)
}
