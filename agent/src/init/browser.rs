//! The browser, which starts on first use.
//!
//! Chromium quits when its DevTools pipe closes. Init holds our end, so the tabs outlive a crash of
//! the server, and a browser started from the panel can be controlled like any other.

use std::{
    fs::File,
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::Command,
    sync::Arc,
};

use deskbox_proto::{
    Context, Result,
    boot::{BROWSER_PROFILE, Boot},
};
use parking_lot::Mutex;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::fcntl_dupfd_cloexec,
    process::Pid,
};

use super::{Init, note, services::logged};
use crate::{
    files::as_user,
    session::{ScreenId, USER_HOME, User, no_sandbox_marker},
};

const PANEL_HEIGHT: u32 = 44;
const FIRST_PREFERENCES: &str = "/etc/deskbox/browser.json";
/// Where `--remote-debugging-pipe` reads and writes.
const PIPE_DESCRIPTORS: [i32; 2] = [3, 4];

#[derive(Default)]
pub struct BrowserSlot {
    running: Mutex<Option<Running>>,
    started: tokio::sync::Notify,
    ended: tokio::sync::Notify,
}

struct Running {
    pid: Pid,
    pipe: Arc<UnixStream>,
}

impl BrowserSlot {
    pub fn pid(&self) -> Option<Pid> {
        self.running.lock().as_ref().map(|running| running.pid)
    }

    pub async fn started(&self) -> Arc<UnixStream> {
        loop {
            let started = self.started.notified();
            match self.open_pipe() {
                Some(pipe) => return pipe,
                None => started.await,
            }
        }
    }

    pub async fn ended(&self) {
        let ended = self.ended.notified();
        if self.pid().is_some() {
            ended.await;
        }
    }

    /// The pipe of a running browser. It closes a moment before its process can be reaped.
    fn open_pipe(&self) -> Option<Arc<UnixStream>> {
        let pipe = self.running.lock().as_ref()?.pipe.clone();
        let hung_up = poll(
            &mut [PollFd::new(&pipe, PollFlags::RDHUP)],
            Some(&Timespec::default()),
        );
        (hung_up == Ok(0)).then_some(pipe)
    }
}

pub fn dev_tools(init: &Arc<Init>, screen: ScreenId) -> Result<Arc<UnixStream>> {
    match init.screens[screen.index()].browser.open_pipe() {
        Some(pipe) => Ok(pipe),
        None => {
            start(init, screen, &["about:blank".to_owned()]).context("cannot start the browser")
        }
    }
}

pub fn browse(init: &Arc<Init>, screen: ScreenId, urls: &[String]) -> Result<()> {
    let started = match init.screens[screen.index()].browser.open_pipe() {
        // A second Chromium on the same profile hands its pages to the first, and exits.
        Some(_) => command(init, screen, &[], urls)
            .and_then(|command| init.reaper.spawn(command))
            .map(drop),
        None => start(init, screen, urls).map(drop),
    };
    started.context("cannot start the browser")
}

fn profile(screen: ScreenId) -> String {
    format!("{USER_HOME}/{}", screen.name(BROWSER_PROFILE))
}

fn command(init: &Init, screen: ScreenId, flags: &[&str], urls: &[String]) -> io::Result<Command> {
    let mut command = logged(
        &init.session,
        screen,
        &screen.name("browser"),
        &init.session.description.browser.command,
    )?;
    command
        .arg(format!("--user-data-dir={}", profile(screen)))
        .args(match init.session.boot {
            // Sway sizes its window, but follows a program that is late with a size of its own.
            Boot {
                wayland: true,
                width,
                height,
                ..
            } => vec![
                "--ozone-platform=wayland".to_owned(),
                format!("--window-size={width},{}", height - PANEL_HEIGHT),
            ],
            _ => vec!["--ozone-platform=x11".to_owned()],
        })
        .args(flags)
        .args(no_sandbox_marker().exists().then_some("--no-sandbox"))
        .args(has_little_shared_memory().then_some("--disable-dev-shm-usage"))
        .arg("--")
        .args(urls);
    Ok(command)
}

/// A vendor may give a container's usual 64 MB, and a large page would then crash.
fn has_little_shared_memory() -> bool {
    rustix::fs::statvfs("/dev/shm")
        .is_ok_and(|usage| usage.f_blocks.saturating_mul(usage.f_frsize) <= 64 << 20)
}

/// Chromium reads its own file of first preferences only on a first run, which it is told to skip.
fn seed_profile(screen: ScreenId) -> Result<()> {
    let seed = move || {
        let folder = format!("{}/Default", profile(screen));
        let mut seed = File::open(FIRST_PREFERENCES)?;
        std::fs::create_dir_all(&folder)?;
        io::copy(
            &mut seed,
            &mut File::create_new(format!("{folder}/Preferences"))?,
        )
        .map(drop)
    };
    futures::executor::block_on(as_user(User::desktop(), move || Ok(seed()?)))
}

fn start(init: &Arc<Init>, screen: ScreenId, urls: &[String]) -> io::Result<Arc<UnixStream>> {
    let _ = seed_profile(screen);
    // A killed browser's lock can name a process id that is now another program's.
    let _ = std::fs::remove_file(format!("{}/SingletonLock", profile(screen)));

    // Unlike a pipe, a socket cannot be opened again through /proc by the desktop's programs.
    let (ours, theirs) = UnixStream::pair()?;
    let theirs: OwnedFd = fcntl_dupfd_cloexec(theirs, PIPE_DESCRIPTORS[1] + 1)?;
    let mut command = command(init, screen, &["--remote-debugging-pipe"], urls)?;
    let place_pipe = move || {
        for descriptor in PIPE_DESCRIPTORS {
            // SAFETY: `dup2` takes no pointers, and replaces only what is about to be closed by exec.
            if unsafe { libc::dup2(theirs.as_raw_fd(), descriptor) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    // SAFETY: `dup2` is async-signal-safe.
    unsafe { command.pre_exec(place_pipe) };

    let child = init.reaper.spawn(command)?;
    let (pid, pipe) = (child.pid, Arc::new(ours));
    *init.screens[screen.index()].browser.running.lock() = Some(Running {
        pid,
        pipe: pipe.clone(),
    });
    init.screens[screen.index()]
        .browser
        .started
        .notify_waiters();
    let init = init.clone();
    tokio::spawn(async move {
        note(format_args!(
            "{} ended ({})",
            screen.name("browser"),
            child.ended().await
        ));
        let slot = &init.screens[screen.index()].browser;
        slot.running.lock().take_if(|running| running.pid == pid);
        slot.ended.notify_waiters();
    });
    Ok(pipe)
}
