//! Work that needs root over a box's ids, or namespaces of its own.
//!
//! A threaded process cannot enter a user namespace, so each job runs in a fresh copy of this
//! executable. Without root, it first becomes root of a namespace that holds the user's
//! subordinate ids. From there on, rootless and root are the same code.

#[cfg(target_os = "linux")]
mod work;

use std::{path::PathBuf, process::Stdio};

use deskbox_proto::{Context, Error, Result, json, text};
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    process::Command,
};

use crate::{
    host::{self, ID_COUNT, IdRange},
    image,
};
#[cfg(target_os = "linux")]
pub use work::{delete, helper_main, private_mounts, report_progress, unshare};

/// The first argument that makes the executable a helper.
pub const HELPER_ARGUMENT: &str = "--internal-helper";

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// Only shows that namespaces can be made.
    Probe,
    #[cfg(target_os = "linux")]
    Bootstrap(image::Bootstrap),
    #[cfg(target_os = "linux")]
    Unpack(image::Unpack),
    #[cfg(target_os = "linux")]
    Start(crate::local::Start),
    Pack(image::Pack),
    #[cfg(target_os = "linux")]
    Control(crate::local::Control),
    #[cfg(target_os = "linux")]
    Snapshot(crate::local::Snapshot),
    #[cfg(target_os = "linux")]
    MakeDisk(crate::microvm::MakeDisk),
    #[cfg(target_os = "linux")]
    Jail(Box<crate::microvm::Jail>),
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
    host::check_is_linux("work on a box's files without an engine")?;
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
