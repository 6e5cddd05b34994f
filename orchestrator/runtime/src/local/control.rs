//! Freezing, stopping and removing a box. This runs in a helper, and can be repeated after a crash at any point.

use std::{fs, path::PathBuf, time::Duration};

use deskbox_proto::{Context, Error, Result, freezer};
use rustix::{process::Uid, thread::set_thread_res_uid};
use serde::{Deserialize, Serialize};

use super::{cgroups, folder::BoxFolder, process::Process};
use crate::{STOP_GRACE, helper};

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Change {
    Freeze,
    Thaw,
    Stop,
    Remove,
}

#[derive(Serialize, Deserialize)]
pub struct Control {
    pub change: Change,
    pub id: String,
    pub folder: BoxFolder,
    pub engine: Option<PathBuf>,
    pub shift: u32,
}

impl Control {
    pub fn run(self) -> Result<()> {
        let folder = &self.folder;
        let _changing = folder.lock().context(folder.0.display())?;
        match self.change {
            Change::Freeze => {
                fs::write(folder.pause_marker(), "").context("cannot pause the box")?;
                match self.unified_cgroup() {
                    Some(cgroup) => freezer::freeze(&cgroup).context("cannot pause the box"),
                    None => self.bring_to("pause", "paused"),
                }
            }
            Change::Thaw => self.thaw(),
            Change::Stop => {
                self.end(STOP_GRACE)?;
                let _ = fs::remove_file(folder.socket());
                helper::delete(&folder.engine_state())
            }
            Change::Remove => self
                .end(Duration::ZERO)
                .and_then(|()| helper::delete(&folder.0)),
        }
    }

    fn ask_engine(&self, arguments: &[&str]) -> Result<Vec<u8>> {
        let engine = self.engine.clone().map_or_else(super::engine, Ok)?;
        let output = self
            .folder
            .engine_command(&engine)
            .args(arguments)
            .arg(&self.id)
            .output()
            .context(engine.display())?;
        match output.status.success() {
            true => Ok(output.stdout),
            false => Err(Error::precondition(
                String::from_utf8_lossy(&output.stderr).trim(),
            )),
        }
    }

    /// It is frozen without the engine, since crun first signals the box, which only root may.
    fn unified_cgroup(&self) -> Option<PathBuf> {
        cgroups::unified_folder(&self.folder.cgroup()?)
    }

    /// The engine refuses a change that has been made already.
    fn bring_to(&self, verb: &str, status: &str) -> Result<()> {
        self.ask_engine(&[verb]).map(drop).or_else(|error| {
            let state: serde_json::Value =
                serde_json::from_slice(&self.ask_engine(&["state"])?).unwrap_or_default();
            if state["status"] == status {
                Ok(())
            } else {
                Err(error.within(format_args!("cannot {verb} the box")))
            }
        })
    }

    fn thaw(&self) -> Result<()> {
        if self.folder.pause_marker().exists() {
            match self.unified_cgroup() {
                Some(cgroup) => freezer::thaw(&cgroup).context("cannot resume the box")?,
                None => self.bring_to("resume", "running")?,
            }
            fs::remove_file(self.folder.pause_marker()).context("cannot resume the box")?;
        }
        Ok(())
    }

    fn end(&self, grace: Duration) -> Result<()> {
        let folder = &self.folder;
        // A frozen process takes no signal. If thawing fails, the box has ended already.
        let _ = self
            .thaw()
            .or_else(|_| fs::remove_file(folder.pause_marker()));
        // Without root, our user namespace is not the one that started the box, and has no say over
        // it. A process whose real id is the box's root may still signal that root's processes.
        set_thread_res_uid(Uid::from_raw(self.shift), Uid::ROOT, Uid::ROOT)
            .context("cannot take the id of the box's root")?;
        // The kernel ends every process and mount of a box along with its first process.
        match Process::recorded(&folder.init_record())? {
            Some(init) => init.end(grace)?,
            // A start that was cut short may have left a container that only the engine knows of.
            None if folder.engine_state().exists() => drop(self.ask_engine(&["delete", "--force"])),
            None => {}
        }
        if let Some(uplink) = Process::recorded(&folder.uplink_record())? {
            uplink.end(Duration::ZERO)?;
        }
        folder
            .cgroup()
            .map_or(Ok(()), |cgroup| cgroups::remove(&cgroup))
    }
}
