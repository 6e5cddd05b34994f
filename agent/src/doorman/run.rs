//! One run of the box, from init's start until nothing of it is left.

use std::{
    fs, io,
    os::{fd::OwnedFd, unix::net::UnixListener},
    process::Command,
    sync::Arc,
    time::Duration,
};

use deskbox_proto::boot::{AGENT_PATH, BOOT_VARIABLE, Boot, Owner};
use rustix::process::{Pid, Signal, WaitOptions, getgid, getuid, kill_process, wait};
use tokio::sync::watch;

use super::files;
use crate::{
    logs,
    process::family::signal_descendants,
    session::{User, is_unprivileged, runtime_folder, state_folder},
};

/// Longer than init gives its programs.
const STOP_GRACE: Duration = Duration::from_secs(10);

/// The id of init, while the box runs.
#[derive(Default)]
pub struct Run(watch::Sender<Option<Pid>>);

/// Orphans fall to us, so there is a child to wait for until the last process has gone.
fn end_all_after(init: Pid) {
    while wait(WaitOptions::empty()).is_ok_and(|ended| ended.is_none_or(|(pid, _)| pid != init)) {}
    loop {
        signal_descendants(Signal::KILL);
        if wait(WaitOptions::empty()).is_err() {
            return;
        }
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}

impl Run {
    pub fn start(self: &Arc<Self>, mut boot: Boot) -> io::Result<()> {
        if self.0.borrow().is_some() {
            return Ok(());
        }
        if is_unprivileged() {
            boot.user = Owner {
                uid: getuid().as_raw(),
                gid: getgid().as_raw(),
            };
        }
        // Elsewhere they are in memory, and end with the run.
        for stale in [state_folder(), runtime_folder()] {
            let _ = fs::remove_dir_all(stale);
        }
        let _ = fs::remove_file(files::socket());
        let mut command = Command::new(AGENT_PATH);
        command
            .arg("init")
            .env_clear()
            .env(BOOT_VARIABLE, serde_json::json!(boot).to_string())
            .current_dir("/");
        command.stdin(OwnedFd::from(UnixListener::bind(files::socket())?));
        logs::attach_to(
            &mut command,
            files::console(),
            User {
                id: getuid().as_raw(),
                group: getgid().as_raw(),
                ..User::ROOT
            },
        )?;
        let (init, run) = (Pid::from_child(&command.spawn()?), self.clone());
        self.0.send_replace(Some(init));
        tokio::task::spawn_blocking(move || {
            end_all_after(init);
            run.0.send_replace(None);
        });
        Ok(())
    }

    pub async fn stop(&self) {
        for signal in [Signal::TERM, Signal::KILL] {
            if let Some(init) = *self.0.borrow() {
                let _ = kill_process(init, signal);
            }
            let _ = tokio::time::timeout(STOP_GRACE, self.ended()).await;
        }
    }

    pub async fn ended(&self) {
        let _ = self.0.subscribe().wait_for(Option::is_none).await;
    }
}
