//! Removing a box. This runs in a helper, and can be repeated after a crash at any point.

use std::{fs, path::PathBuf};

use deskbox_proto::{Context, Result};
use rustix::{process::Uid, thread::set_thread_res_uid};
use serde::{Deserialize, Serialize};

use super::{cgroups, folder::BoxFolder, process::Process};
use crate::helper;

#[derive(Serialize, Deserialize)]
pub struct Teardown {
    pub id: String,
    pub folder: BoxFolder,
    pub engine: Option<PathBuf>,
    pub shift: u32,
}

impl Teardown {
    pub fn run(self) -> Result<()> {
        let folder = &self.folder;
        let _removing = folder.lock().context(folder.0.display())?;
        // Without root, our user namespace is not the one that started the box, and has no say over
        // it. A process whose real id is the box's root may still signal that root's processes.
        set_thread_res_uid(Uid::from_raw(self.shift), Uid::ROOT, Uid::ROOT)
            .context("cannot take the id of the box's root")?;
        // The kernel ends every process and mount of a box along with its first process.
        match (Process::recorded(&folder.init_record())?, &self.engine) {
            (Some(init), _) => init.kill()?,
            // A start that was cut short may have left a container that only the engine knows of.
            (None, Some(engine)) => drop(
                folder
                    .engine_command(engine)
                    .args(["delete", "--force", &self.id])
                    .output(),
            ),
            (None, None) => {}
        }
        if let Some(uplink) = Process::recorded(&folder.uplink_record())? {
            uplink.kill()?;
        }
        let config: serde_json::Value = fs::read(folder.config())
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
            .unwrap_or_default();
        if let Some(cgroup) = config["linux"]["cgroupsPath"].as_str() {
            cgroups::remove(cgroup)?;
        }
        helper::delete(&folder.0)
    }
}
