//! What the `microvm` runtime asks of a hypervisor.
//!
//! Disks are raw files, and a saved machine is a file of its memory beside one of its devices.
//! QEMU and Firecracker can both do that.

use std::{fs::File, path::PathBuf};

use async_trait::async_trait;
use deskbox_proto::Result;
use serde::Serialize;

use crate::local::folder::BoxFolder;

/// The names of a machine's files, in its folder and at the top of its jail.
pub const KERNEL: &str = "kernel";
pub const INITRD: &str = "initrd";
/// The image's disk, which is only read.
pub const BASE: &str = "base";
pub const DISK: &str = "disk";
/// It is mapped privately, so copies of a machine share every page that they have not changed.
pub const MEMORY: &str = "memory";
pub const STATE: &str = "state";
/// The folder of mounts.
pub const SHARED: &str = "shared";

/// The sockets in a machine's folder. The hypervisor finds them listening, as its descriptors from 3 on.
pub const SOCKETS: [&str; 3] = ["agent.sock", "orders.sock", "control.sock"];

/// The next one is a pipe that holds [`STATE`], for a hypervisor that takes no file.
pub const STATE_DESCRIPTOR: usize = 3 + SOCKETS.len();

/// Saved memory fits only a machine of the same shape.
#[derive(Clone, Serialize)]
pub struct Shape {
    pub memory_bytes: u64,
    pub cores: usize,
    pub has_network: bool,
    pub has_mounts: bool,
}

pub struct Launch {
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// What else of the host it needs to see.
    pub devices: Vec<PathBuf>,
}

#[async_trait]
pub trait Hypervisor: Send + Sync {
    /// Its version and the processor that it shows. It fails if no machine can run here.
    async fn identify(&self) -> Result<String>;

    /// What runs in the jail. Its machine starts paused, and prints its console.
    fn launch(&self, shape: &Shape, will_load: bool) -> Result<Launch>;

    /// Gives a new machine the devices in [`STATE`], so that it carries on and does not boot.
    async fn load(&self, folder: &BoxFolder) -> Result<()>;

    /// Writes a paused machine's devices to [`STATE`], and its memory to `memory`.
    async fn save(&self, folder: &BoxFolder, memory: File) -> Result<()>;

    async fn is_running(&self, folder: &BoxFolder) -> Result<bool>;

    async fn set_running(&self, folder: &BoxFolder, running: bool) -> Result<()>;
}
