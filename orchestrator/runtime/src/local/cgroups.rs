//! Where a box's cgroup can go, and which limits that allows.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use deskbox_proto::{Context, Error, Result, v1::BoxInfo};
use rustix::fs::{Access, access};

const MOUNT: &str = "/sys/fs/cgroup";
const DEFAULT_MEMORY_BYTES: u64 = 4 << 30;

pub const NO_LIMITS: &str = "this host gives the server no cgroup with memory and process limits";
pub const NO_LIMITS_HINT: &str = "run the server as root, or on cgroup v2 in a delegated scope: systemd-run --user --scope deskbox serve";

#[derive(Default)]
pub struct Cgroups {
    /// The cgroup that boxes go under, as a path within the hierarchy.
    pub parent: Option<PathBuf>,
    pub limits_swap: bool,
    controllers: Vec<String>,
}

impl Cgroups {
    pub fn find(rootless: bool) -> Self {
        let mount = Path::new(MOUNT);
        let writable = |folder: &Path| access(folder, Access::WRITE_OK).is_ok();
        if !mount.join("cgroup.controllers").exists() {
            let mounted = ["memory", "pids", "cpu"]
                .into_iter()
                .filter(|name| writable(&mount.join(name)));
            let version_one = Self {
                parent: Some("/".into()),
                limits_swap: mount.join("memory/memory.memsw.limit_in_bytes").exists(),
                controllers: mounted.map(str::to_owned).collect(),
            };
            return if rootless {
                Self::default()
            } else {
                version_one
            };
        }
        // A process can be moved only within a tree that is ours, so take the top of the one that we are in.
        let own = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let own = Path::new(
            own.lines()
                .find_map(|line| line.strip_prefix("0::/"))
                .unwrap_or_default(),
        );
        let Some(top) = own
            .ancestors()
            .filter(|path| writable(&mount.join(path).join("cgroup.procs")))
            .last()
        else {
            return Self::default();
        };
        // Only the true root, which has no type, can both hold processes and hand controllers down.
        let folder = mount.join(top);
        let list = if folder.join("cgroup.type").exists() {
            "cgroup.subtree_control"
        } else {
            "cgroup.controllers"
        };
        let controllers = fs::read_to_string(folder.join(list)).unwrap_or_default();
        Self {
            parent: Some(Path::new("/").join(top)),
            limits_swap: true,
            controllers: controllers.split_whitespace().map(str::to_owned).collect(),
        }
    }

    fn has(&self, controller: &str) -> bool {
        self.controllers.iter().any(|name| name == controller)
    }

    pub fn has_limits(&self) -> bool {
        self.has("memory") && self.has("pids")
    }

    /// Fills in the default limits. A limit that was asked for and cannot be had is refused.
    pub fn settle_limits(&self, info: &mut BoxInfo) -> Result<()> {
        let placement = info.placement.get_or_insert_default();
        if placement.cpus > 0.0 && !self.has("cpu") {
            return Err(Error::unsupported(
                "this host gives the server no cgroup with a CPU limit",
            )
            .with_hint(NO_LIMITS_HINT));
        }
        match (self.has_limits(), placement.memory_bytes) {
            (true, 0) => placement.memory_bytes = DEFAULT_MEMORY_BYTES,
            (true, _) => {}
            (false, 0) => info
                .warnings
                .push(format!("its memory is not limited: {NO_LIMITS}")),
            (false, _) => return Err(Error::unsupported(NO_LIMITS).with_hint(NO_LIMITS_HINT)),
        }
        Ok(())
    }
}

/// Removes an empty cgroup from every hierarchy.
pub fn remove(cgroup: &str) -> Result<()> {
    let version_one = fs::read_dir(MOUNT)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path());
    for hierarchy in version_one.chain([MOUNT.into()]) {
        let folder = hierarchy.join(cgroup.trim_start_matches('/'));
        match fs::remove_dir(&folder) {
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                return Err(error).context(folder.display());
            }
            // Most of these paths never existed.
            _ => {}
        }
    }
    Ok(())
}
