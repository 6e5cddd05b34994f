//! What the host offers: tools, ids for boxes, locks and disk space.

use std::{
    env,
    fs::{self, DirBuilder, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use deskbox_proto::{Context, Error, Result, units::show_bytes};
use serde::{Deserialize, Serialize};

/// A box has the ids from 0 to 65535.
pub const ID_COUNT: u32 = 1 << 16;
/// The start of a range that neither `useradd` nor systemd hands out.
const ROOT_RANGE_START: u32 = 0x7000_0000;

pub fn check_is_linux(doing: &str) -> Result<()> {
    match cfg!(target_os = "linux") {
        true => Ok(()),
        false => Err(Error::unsupported(format!("only Linux can {doing}"))
            .with_hint("use Docker or Podman, with a registry in reach")),
    }
}

/// Finds a program, also in the `sbin` folders that an ordinary user's `PATH` lacks.
pub fn tool(name: &str, package: &str) -> Result<PathBuf> {
    let mut search = env::var_os("PATH").unwrap_or_default();
    search.push(":/usr/local/sbin:/usr/sbin:/sbin");
    which::which_in(name, Some(search), "/").map_err(|_| {
        Error::precondition(format!("`{name}` is not installed"))
            .with_hint(format!("install it: sudo apt-get install {package}"))
    })
}

/// The host's ids that stand for a box's. None of them is root, or the user who runs deskbox.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct IdRange {
    pub first_uid: u32,
    pub first_gid: u32,
    pub rootless: bool,
}

impl IdRange {
    pub fn find() -> Result<Self> {
        let uid = nix::unistd::geteuid();
        if uid.is_root() {
            return Ok(Self {
                first_uid: ROOT_RANGE_START,
                first_gid: ROOT_RANGE_START,
                rootless: false,
            });
        }
        let number = uid.to_string();
        let name = nix::unistd::User::from_uid(uid)
            .ok()
            .flatten()
            .map_or(number.clone(), |user| user.name);
        let first = |file: &str| {
            first_subordinate(&fs::read_to_string(file).unwrap_or_default(), &[&name, &number]).ok_or_else(|| {
                Error::precondition(format!("{file} gives {name} no range of {ID_COUNT} ids")).with_hint(format!(
                    "add a free one: sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 {name}"
                ))
            })
        };
        Ok(Self {
            first_uid: first("/etc/subuid")?,
            first_gid: first("/etc/subgid")?,
            rootless: true,
        })
    }

    /// The id of a box's root, as a helper sees it. A rootless helper is itself 0, and the range follows.
    pub fn shift(self) -> u32 {
        if self.rootless { 1 } else { self.first_uid }
    }
}

fn first_subordinate(table: &str, owners: &[&str]) -> Option<u32> {
    table.lines().find_map(
        |line| match line.trim().split(':').collect::<Vec<_>>()[..] {
            [owner, first, count]
                if owners.contains(&owner) && count.parse::<u32>().ok()? >= ID_COUNT =>
            {
                first.parse().ok()
            }
            _ => None,
        },
    )
}

/// Makes a folder that only its owner can enter. Unpacked images and boxes hold set-uid files.
pub fn private_folder(path: &Path) -> Result<()> {
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(path)
        .context(format_args!("cannot create {}", path.display()))
}

pub fn free_bytes(folder: &Path) -> Result<u64> {
    let usage = rustix::fs::statvfs(folder).context(folder.display())?;
    Ok(usage.f_bavail.saturating_mul(usage.f_frsize))
}

pub fn require_space(folder: &Path, needed: u64, purpose: &str) -> Result<()> {
    let free = free_bytes(folder)?;
    if free >= needed {
        return Ok(());
    }
    let (free, needed) = (show_bytes(free), show_bytes(needed));
    Err(Error::disk_full(format!(
        "the disk of {} is full: it has {free} free, and {purpose} needs {needed}",
        folder.display()
    )))
}

#[derive(Clone, Copy)]
pub enum Sharing {
    Shared,
    Exclusive,
}

/// Locks a folder against other processes until the result is dropped, or its holder dies.
pub async fn lock(folder: &Path, sharing: Sharing) -> Result<File> {
    let file = File::open(folder).context(folder.display())?;
    let take = move || {
        match sharing {
            Sharing::Shared => file.lock_shared(),
            Sharing::Exclusive => file.lock(),
        }
        .map(|()| file)
    };
    blocking(take)
        .await
        .context(format_args!("cannot lock {}", folder.display()))
}

/// Runs work on files where it holds up no other task.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> std::io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Runs a program to its end. If it fails, what it has said is the error.
pub fn run(command: &mut std::process::Command) -> Result<()> {
    let output = command.output().context(command.get_program().display())?;
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| Error::precondition(String::from_utf8_lossy(&output.stderr).trim()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_range_that_is_large_enough_is_taken() {
        let table = "# note\r\nadam:100000:65536\r\nada:5:10\r\n\r\n1001:231072:65536\r\n";
        assert_eq!(first_subordinate(table, &["ada", "1001"]), Some(231_072));
        assert_eq!(first_subordinate(table, &["ada"]), None);
    }
}
