//! A box's filesystem, put together where the container engine can take it from.

use std::{
    ffi::CString,
    fs::{self, File, Permissions},
    io,
    os::{
        fd::AsRawFd,
        unix::fs::{PermissionsExt, chown},
    },
    path::{Path, PathBuf},
    process::Command,
};

use deskbox_proto::{Context, Error, Result, boot::AGENT_FOLDER};
use rustix::mount::{MountFlags, mount, mount_bind, mount_remount};
use serde_json::{Value, json};

use super::{Start, folder::BoxFolder, network::RESOLVER, shared};
use crate::{helper, host};

/// The box's root user must be able to reach its root folder, and cannot enter ours. So the stage
/// covers one of these, which only the helper's own mounts see.
const STAGES: [&str; 4] = ["/mnt", "/media", "/srv", "/opt"];

pub struct Staged {
    pub root: PathBuf,
    /// For the engine to make, since it does not follow the box's links out of the box.
    pub mounts: Vec<Value>,
}

pub fn arrange(start: &Start) -> Result<Staged> {
    let (folder, doing) = (&start.folder, "cannot put the box's files together");
    fs::create_dir_all(folder.disk()).context(doing)?;
    if start.disk_bytes > 0 {
        mount_disk(folder, start.disk_bytes)?;
    }
    if !folder.files().exists() {
        write_own_files(folder, start.ids.shift()).context("cannot write the box's files")?;
    }
    // An overlay refuses the work folder of an earlier volatile one.
    helper::delete(&folder.overlay_work())?;
    fs::create_dir(folder.overlay_work()).context(doing)?;
    // They are taken hold of first, because the stage may cover them.
    let trees = start
        .mounts
        .iter()
        .map(|shared| shared.detach(start.ids))
        .collect::<Result<Vec<_>>>()?;

    let stage = choose(start)?;
    let flags = MountFlags::NOSUID | MountFlags::NODEV;
    mount("stage", stage, "tmpfs", flags, c"mode=755").context(doing)?;
    let place = |name: &str| {
        fs::create_dir(stage.join(name))
            .map(|()| stage.join(name))
            .context(doing)
    };
    let bind = |source: &Path, target: &str| json!({"destination": target, "type": "bind", "source": source, "options": ["rbind"]});
    let (root, agent) = (place("root")?, place("agent")?);
    mount_overlay(start, &root).map_err(|error| {
        Error::precondition(format!("cannot mount an overlay on {}: {error}", folder.0.display()))
            .with_hint("it needs Linux 5.11, and DESKBOX_HOME on a local filesystem such as ext4, XFS or Btrfs")
    })?;
    place_agent(&start.agent, &agent.join("deskbox-agent"))
        .context("cannot put the agent in the box")?;
    let mut mounts = Vec::new();
    for (index, (shared, tree)) in start.mounts.iter().zip(trees).enumerate() {
        let source = place(&index.to_string())?;
        shared::attach(&tree, &source).context(doing)?;
        mounts.push(bind(&source, &shared.target));
    }
    // It comes last, so that no link in the box can lead another mount over it.
    mounts.push(bind(&agent, AGENT_FOLDER));
    mount_remount(stage, flags | MountFlags::RDONLY, "").context(doing)?;
    Ok(Staged { root, mounts })
}

fn choose(start: &Start) -> Result<&'static Path> {
    let needed = [&start.folder.0, &start.engine, &start.agent]
        .into_iter()
        .chain(&start.layers);
    let needed: Vec<_> = needed
        .map(|path| path.canonicalize().unwrap_or_default())
        .collect();
    let free = |stage: &&Path| {
        stage.canonicalize().is_ok_and(|real| real == *stage)
            && !needed.iter().any(|path| path.starts_with(stage))
    };
    let found = STAGES.map(Path::new).into_iter().find(free);
    found.ok_or_else(|| {
        Error::precondition(format!(
            "a box needs one of these folders to exist: {}",
            STAGES.join(", ")
        ))
    })
}

pub fn disk_tools() -> Result<[PathBuf; 2]> {
    if !rustix::process::geteuid().is_root() || !Path::new("/dev/loop-control").exists() {
        return Err(Error::unsupported(
            "a disk limit needs a loop device, and so a server that is root",
        ));
    }
    Ok([
        host::tool("mkfs.ext4", "e2fsprogs")?,
        host::tool("mount", "mount")?,
    ])
}

/// A sparse file, which takes only the room that the box uses.
fn mount_disk(folder: &BoxFolder, bytes: u64) -> Result<()> {
    let ([format, mount], image, doing) = (
        disk_tools()?,
        folder.disk_image(),
        "cannot make the box's disk",
    );
    let run = |command: &mut Command| {
        let output = command.output().context(doing)?;
        let failure =
            || Error::precondition(String::from_utf8_lossy(&output.stderr).trim()).within(doing);
        output.status.success().then_some(()).ok_or_else(failure)
    };
    if !image.exists() {
        File::create(&image)
            .and_then(|file| file.set_len(bytes))
            .context(doing)?;
        run(Command::new(format)
            .args(["-q", "-m0", "-Tdefault", "-Elazy_journal_init,nodiscard"])
            .arg(&image))?;
    }
    run(Command::new(mount)
        .args(["-t", "ext4", "-o", "loop,discard,nodev,noinit_itable"])
        .arg(&image)
        .arg(folder.disk()))
}

fn write_own_files(folder: &BoxFolder, shift: u32) -> io::Result<()> {
    let files = folder.files();
    let own = |path: &Path| chown(path, Some(shift), Some(shift));
    for name in ["", "etc", &AGENT_FOLDER[1..]] {
        fs::create_dir(files.join(name))?;
        own(&files.join(name))?;
    }
    let contents = [
        ("etc/hostname", "deskbox\n".to_owned()),
        (
            "etc/hosts",
            "127.0.0.1 localhost deskbox\n::1 localhost\n".to_owned(),
        ),
        ("etc/resolv.conf", format!("nameserver {RESOLVER}\n")),
    ];
    contents.into_iter().try_for_each(|(name, text)| {
        fs::write(files.join(name), text).and_then(|()| own(&files.join(name)))
    })
}

fn mount_overlay(start: &Start, root: &Path) -> io::Result<()> {
    // Folders are named by descriptor, because the options cannot hold a comma or a colon.
    let folders = [start.folder.files(), start.folder.overlay_work()]
        .into_iter()
        .chain(start.layers.iter().rev().cloned());
    let handles = folders.map(File::open).collect::<io::Result<Vec<_>>>()?;
    let names: Vec<_> = handles
        .iter()
        .map(|handle| format!("/proc/self/fd/{}", handle.as_raw_fd()))
        .collect();
    // Without `volatile`, ending a box would wait for the host's whole disk to be flushed.
    let options = format!(
        "upperdir={},workdir={},lowerdir={},userxattr,volatile",
        names[0],
        names[1],
        names[2..].join(":")
    );
    Ok(mount(
        "overlay",
        root,
        "overlay",
        MountFlags::NODEV,
        &*CString::new(options)?,
    )?)
}

/// The agent is the host's own file, so a new one needs no new image, and boxes share its memory.
fn place_agent(agent: &Path, place: &Path) -> io::Result<()> {
    let open_to_all = 0o005;
    if fs::metadata(agent)?.permissions().mode() & open_to_all != open_to_all {
        return fs::copy(agent, place)
            .and_then(|_| fs::set_permissions(place, Permissions::from_mode(0o755)));
    }
    File::create(place)?;
    mount_bind(agent, place)?;
    Ok(mount_remount(
        place,
        MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV,
        "",
    )?)
}
