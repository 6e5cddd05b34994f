//! Folders of the host that a box sees, and whose files keep their owner.

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{fs::MetadataExt, process::CommandExt},
    },
    path::Path,
    process::{Command, Stdio},
};

use deskbox_proto::{Context, Error, Result, boot::Owner, v1::Mount};
use rustix::{
    fs::CWD,
    mount::{MoveMountFlags, OpenTreeFlags, move_mount, open_tree},
    thread::{UnshareFlags, unshare_unsafe},
};
use serde::{Deserialize, Serialize};

use crate::host::IdRange;

#[derive(Serialize, Deserialize)]
pub struct SharedFolder {
    source: String,
    pub target: String,
    read_only: bool,
}

impl From<&Mount> for SharedFolder {
    fn from(mount: &Mount) -> Self {
        Self {
            source: mount.source.clone(),
            target: mount.target.clone(),
            read_only: mount.read_only,
        }
    }
}

impl SharedFolder {
    /// A mount of it that is attached nowhere yet.
    pub fn detach(&self, ids: IdRange) -> Result<OwnedFd> {
        let doing = format!("cannot mount {}", self.source);
        let flags = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_RECURSIVE;
        let tree = open_tree(CWD, &self.source, flags).context(&doing)?;
        let mut attributes = libc::mount_attr {
            attr_set: libc::MOUNT_ATTR_NOSUID
                | libc::MOUNT_ATTR_NODEV
                | if self.read_only {
                    libc::MOUNT_ATTR_RDONLY
                } else {
                    0
                },
            attr_clr: 0,
            propagation: libc::MS_PRIVATE,
            userns_fd: 0,
        };
        let mapping = (!ids.rootless)
            .then(|| owner_as_desktop_user(&self.source, ids))
            .transpose()
            .context(&doing)?;
        if let Some(mapping) = &mapping {
            attributes.attr_set |= libc::MOUNT_ATTR_IDMAP;
            attributes.userns_fd = mapping.as_raw_fd().cast_unsigned().into();
        }
        let whole_tree = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
        // SAFETY: The path ends in a NUL, and the size is that of the structure.
        let status = unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                tree.as_raw_fd(),
                c"".as_ptr(),
                whole_tree,
                &raw const attributes,
                size_of_val(&attributes),
            )
        };
        match status {
            0 => Ok(tree),
            _ => Err(Error::unsupported(format!("{doing}: {}", io::Error::last_os_error()))
                .with_hint("it needs Linux 5.12, and a filesystem that can map ids, such as ext4, XFS or Btrfs")),
        }
    }
}

pub fn attach(tree: &OwnedFd, place: &Path) -> io::Result<()> {
    Ok(move_mount(
        tree,
        "",
        CWD,
        place,
        MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
    )?)
}

/// A user namespace whose one id is the owner of `folder`, and stands for the box's desktop user.
fn owner_as_desktop_user(folder: &str, ids: IdRange) -> io::Result<File> {
    let (owner, user) = (fs::metadata(folder)?, Owner::default());
    // A namespace needs a process to be made with, and this one lasts until its input closes.
    let mut command = Command::new("/bin/cat");
    // SAFETY: `unshare` is async-signal-safe, and the descriptor table stays shared.
    unsafe { command.pre_exec(|| Ok(unshare_unsafe(UnshareFlags::NEWUSER)?)) };
    let mut holder = command
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()?;
    let process = format!("/proc/{}", holder.id());
    fs::write(
        format!("{process}/uid_map"),
        format!("{} {} 1", owner.uid(), ids.first_uid + user.uid),
    )?;
    fs::write(
        format!("{process}/gid_map"),
        format!("{} {} 1", owner.gid(), ids.first_gid + user.gid),
    )?;
    let namespace = File::open(format!("{process}/ns/user"))?;
    holder.wait().map(|_| namespace)
}
