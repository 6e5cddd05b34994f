//! The helper's own side.

use std::{
    io::{self, Write},
    process::ExitCode,
};

use deskbox_proto::{Context, Result, json};
use rustix::{
    mount::{MountPropagationFlags, mount_change},
    process::{Signal, set_parent_process_death_signal},
    thread::{UnshareFlags, unshare_unsafe},
};

use super::{Job, Report, no_namespaces};

/// It must be called before the process has a second thread.
pub fn helper_main() -> ExitCode {
    report(&match work() {
        Ok(()) => Report::Done,
        Err(error) => Report::Failed(json::encode_typed(&error)),
    });
    ExitCode::SUCCESS
}

fn report(report: &Report) {
    // If the server has died, the job is still worth finishing.
    let _ = writeln!(io::stdout(), "{}", serde_json::json!(report));
}

pub fn report_progress(step: &str, fraction: f64) {
    report(&Report::Progress(step.to_owned(), fraction));
}

fn work() -> Result<()> {
    if !rustix::process::geteuid().is_root() {
        unshare(UnshareFlags::NEWUSER)?;
    }
    report(&Report::AwaitingIds);
    let mut order = String::new();
    io::stdin()
        .read_line(&mut order)
        .context("cannot read the job")?;
    let job: Job = serde_json::from_str(&order).context("cannot read the job")?;
    rustix::process::umask(0o022.into());
    // The server holds the locks on the cache, so work in it must end with the server.
    if matches!(
        job,
        Job::Bootstrap(_) | Job::Unpack(_) | Job::Pack(_) | Job::Snapshot(_) | Job::MakeDisk(_)
    ) {
        set_parent_process_death_signal(Some(Signal::KILL)).context("cannot watch the server")?;
    }
    match job {
        Job::Probe => private_mounts(),
        Job::Bootstrap(bootstrap) => bootstrap.run(),
        Job::Unpack(unpack) => unpack.run(),
        Job::Start(start) => start.run(),
        Job::Pack(pack) => pack.run(),
        Job::Control(control) => control.run(),
        Job::Snapshot(snapshot) => snapshot.run(),
        Job::MakeDisk(disk) => disk.run(),
        Job::Jail(jail) => jail.run(),
        Job::Delete(paths) => paths.iter().try_for_each(|path| delete(path)),
    }
}

pub fn unshare(flags: UnshareFlags) -> Result<()> {
    // SAFETY: Only `FILES` can break the process's own assumptions, and nobody passes it.
    unsafe { unshare_unsafe(flags) }.map_err(no_namespaces)
}

/// Mounts made after this are seen by nobody else, and vanish with their last process.
pub fn private_mounts() -> Result<()> {
    unshare(UnshareFlags::NEWNS)?;
    mount_change(
        "/",
        MountPropagationFlags::DOWNSTREAM | MountPropagationFlags::REC,
    )
    .map_err(no_namespaces)
}

pub fn delete(folder: &std::path::Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other.context(format_args!("cannot delete {}", folder.display())),
    }
}
