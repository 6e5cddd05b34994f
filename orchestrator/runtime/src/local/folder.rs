//! A box's folder on the host. The box sees only `files`, through its overlay.

use std::{
    fs::File,
    io,
    path::{Path, PathBuf},
    process::Command,
};

use deskbox_proto::{Context, Result};
use serde::{Deserialize, Serialize};

use super::process::Process;

#[derive(Serialize, Deserialize)]
pub struct BoxFolder(pub PathBuf);

impl BoxFolder {
    /// It holds the overlay's two folders. With a disk limit, it is where `disk_image` is mounted.
    pub fn disk(&self) -> PathBuf {
        self.0.join("disk")
    }

    pub fn disk_image(&self) -> PathBuf {
        self.0.join("disk.ext4")
    }

    /// The overlay's upper layer: all that the box has changed.
    pub fn files(&self) -> PathBuf {
        self.disk().join("files")
    }

    pub fn overlay_work(&self) -> PathBuf {
        self.disk().join("work")
    }

    pub fn engine_state(&self) -> PathBuf {
        self.0.join("engine")
    }

    /// It exists from before the box is frozen until after it has thawed.
    pub fn pause_marker(&self) -> PathBuf {
        self.0.join("paused")
    }

    pub fn cgroup(&self) -> Option<String> {
        let config: serde_json::Value =
            serde_json::from_slice(&std::fs::read(self.config()).ok()?).ok()?;
        Some(config["linux"]["cgroupsPath"].as_str()?.to_owned())
    }

    pub fn layer_list(&self) -> PathBuf {
        self.0.join("layers")
    }

    /// Its files fit the layers that it began with, whatever its image has become.
    pub fn layers(&self) -> Result<Vec<String>> {
        crate::image::read_list(&self.layer_list()).context("the box's files are gone")
    }

    /// A link to the files of the checkpoint that it lies over.
    pub fn origin(&self) -> PathBuf {
        self.0.join("origin")
    }

    pub fn config(&self) -> PathBuf {
        self.0.join("config.json")
    }

    pub fn socket(&self) -> PathBuf {
        self.0.join("agent.sock")
    }

    pub fn console(&self) -> PathBuf {
        self.0.join("console.log")
    }

    pub fn pid_file(&self) -> PathBuf {
        self.0.join("pid")
    }

    pub fn init_record(&self) -> PathBuf {
        self.0.join("init.json")
    }

    pub fn uplink_record(&self) -> PathBuf {
        self.0.join("uplink.json")
    }

    pub fn open_console(&self) -> io::Result<File> {
        File::options()
            .create(true)
            .append(true)
            .open(self.console())
    }

    /// The box's first process and its uplink, as far as they still exist.
    pub fn processes(&self) -> Result<Vec<Process>> {
        [self.init_record(), self.uplink_record()]
            .iter()
            .filter_map(|record| Process::recorded(record).transpose())
            .collect()
    }

    /// Keeps a removal from overtaking a start, even one whose server has died.
    pub fn lock(&self) -> io::Result<File> {
        let folder = File::open(&self.0)?;
        folder.lock().map(|()| folder)
    }

    /// The container engine, with its state kept in this folder.
    pub fn engine_command(&self, engine: &Path) -> Command {
        let mut command = Command::new(engine);
        command
            .arg("--root")
            .arg(self.engine_state())
            .env_clear()
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin");
        command
    }
}
