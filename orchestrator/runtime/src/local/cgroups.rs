//! Where a box's cgroup can go, and which limits that allows.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use deskbox_proto::{Context, Error, Result};
use rustix::fs::{Access, access};

const MOUNT: &str = "/sys/fs/cgroup";
const HOW_TO_GET_ONE: &str = "run the server as root, or on cgroup v2 in a delegated scope: \
    systemd-run --user --scope deskbox serve";
pub const LIMITS: [&str; 2] = ["memory", "pids"];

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
        self.require(&LIMITS).is_ok()
    }

    /// That a limit can be had, or why not.
    pub fn require(&self, controllers: &[&str]) -> Result<()> {
        match self.parent.is_some() && controllers.iter().all(|name| self.has(name)) {
            true => Ok(()),
            false => Err(Error::unsupported(format!(
                "this host gives the server no cgroup that controls {}",
                controllers.join(" and ")
            ))
            .with_hint(HOW_TO_GET_ONE)),
        }
    }
}

/// Its folder, if it is one of cgroup v2.
pub fn unified_folder(cgroup: &str) -> Option<PathBuf> {
    Some(PathBuf::from(format!("{MOUNT}{cgroup}")))
        .filter(|folder| folder.join("cgroup.freeze").exists())
}

/// Whether the memory limit has killed anything in a cgroup.
pub fn has_killed(cgroup: &str) -> bool {
    [
        format!("{MOUNT}{cgroup}/memory.events"),
        format!("{MOUNT}/memory{cgroup}/memory.oom_control"),
    ]
    .iter()
    .filter_map(|path| fs::read_to_string(path).ok())
    .any(|counts| {
        counts.lines().any(|line| {
            line.strip_prefix("oom_kill ")
                .is_some_and(|count| count != "0")
        })
    })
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
