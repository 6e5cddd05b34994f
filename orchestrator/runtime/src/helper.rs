//! Work that needs root over a box's ids, or namespaces of its own.
//!
//! A threaded process cannot enter a user namespace, so each job runs in a fresh copy of this
//! executable. Without root, it first becomes root of a namespace that holds the user's
//! subordinate ids. From there on, rootless and root are the same code.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::{ExitCode, Stdio},
};

use deskbox_proto::{Context, Error, Result, json, text};
use rustix::{
    mount::{MountPropagationFlags, mount_change},
    process::{Signal, set_parent_process_death_signal},
    thread::{UnshareFlags, unshare_unsafe},
};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

use crate::{
    host::{self, ID_COUNT, IdRange},
    image, local,
};

/// The first argument that makes the executable a helper.
pub const HELPER_ARGUMENT: &str = "--internal-helper";

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Only shows that namespaces can be made.
    Probe,
    Bootstrap(image::Bootstrap),
    Unpack(image::Unpack),
    Start(local::Start),
    Pack(image::Pack),
    Control(local::Control),
    Delete(Vec<PathBuf>),
}

/// What a helper writes to its output, one to a line.
#[derive(Serialize, Deserialize)]
enum Report {
    AwaitingIds,
    Progress(String, f64),
    Failed(serde_json::Value),
    Done,
}

pub async fn run(job: &Job, mut progress: impl FnMut(&str, f64)) -> Result<()> {
    let ids = IdRange::find()?;
    let doing = "cannot run a helper process";
    let mut child = Command::new("/proc/self/exe")
        .arg0("deskbox")
        .arg(HELPER_ARGUMENT)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        // A Ctrl-C that is meant for the server must not reach a box.
        .process_group(0)
        .kill_on_drop(true)
        .spawn()
        .context(doing)?;
    let (mut orders, reports) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .expect("both are piped");
    let mut reports = BufReader::new(reports).lines();
    while let Some(line) = reports.next_line().await.context(doing)? {
        match serde_json::from_str(&line).context(doing)? {
            Report::AwaitingIds => {
                if ids.rootless {
                    map_ids(child.id().unwrap_or_default(), ids).await?;
                }
                let order = serde_json::to_string(job).context(doing)? + "\n";
                orders.write_all(order.as_bytes()).await.context(doing)?;
            }
            Report::Progress(step, fraction) => progress(&step, fraction),
            Report::Failed(error) => {
                return child
                    .wait()
                    .await
                    .context(doing)
                    .and(Err(json::decode_typed(&error)?));
            }
            Report::Done => return child.wait().await.context(doing).map(drop),
        }
    }
    Err(Error::internal(format!(
        "a helper process ended early ({})",
        child.wait().await.context(doing)?
    )))
}

async fn map_ids(pid: u32, ids: IdRange) -> Result<()> {
    let map = async |program: &str, own: u32, first: u32| {
        let arguments = [pid, 0, own, 1, 1, first, ID_COUNT].map(|number| number.to_string());
        let output = Command::new(host::tool(program, "uidmap")?)
            .args(arguments)
            .output()
            .await
            .context(program)?;
        match output.status.success() {
            true => Ok(()),
            false => Err(no_namespaces(text::shorten(
                String::from_utf8_lossy(&output.stderr).trim(),
                300,
            ))),
        }
    };
    let (uid, gid) = (
        rustix::process::geteuid().as_raw(),
        rustix::process::getegid().as_raw(),
    );
    tokio::try_join!(
        map("newuidmap", uid, ids.first_uid),
        map("newgidmap", gid, ids.first_gid)
    )
    .map(drop)
}

fn no_namespaces(cause: impl std::fmt::Display) -> Error {
    Error::precondition(format!("cannot make the namespaces that a box needs: {cause}")).with_hint(
        "allow user namespaces: user.max_user_namespaces must be above 0, and on Ubuntu \
         kernel.apparmor_restrict_unprivileged_userns must be 0; inside a container, run it privileged",
    )
}

/// The helper's side. It must be called before the process has a second thread.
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
    if matches!(job, Job::Bootstrap(_) | Job::Unpack(_) | Job::Pack(_)) {
        set_parent_process_death_signal(Some(Signal::KILL)).context("cannot watch the server")?;
    }
    match job {
        Job::Probe => private_mounts(),
        Job::Bootstrap(bootstrap) => bootstrap.run(),
        Job::Unpack(unpack) => unpack.run(),
        Job::Start(start) => start.run(),
        Job::Pack(pack) => pack.run(),
        Job::Control(control) => control.run(),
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
