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

use deskbox_proto::{
    Context, Error, Result,
    boot::{AGENT_FOLDER, network_files},
};
use rustix::mount::{MountFlags, mount, mount_bind, mount_remount};
use serde_json::{Value, json};

use super::{Start, folder::BoxFolder, shared};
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
        let made = if folder.disk_image().exists() {
            Ok(())
        } else {
            make_disk(&folder.disk_image(), start.disk_bytes)
        };
        made.and_then(|()| mount_disk(folder))
            .map_err(|error| error.within("cannot make the box's disk"))?;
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

    let stage = choose(
        [&start.folder.0, &start.engine, &start.agent]
            .into_iter()
            .chain(&start.layers),
    )?;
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

/// A place for a stage that covers none of `needed`.
pub fn choose<'a>(needed: impl Iterator<Item = &'a PathBuf>) -> Result<&'static Path> {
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
pub fn make_disk(image: &Path, bytes: u64) -> Result<()> {
    File::create(image).and_then(|file| file.set_len(bytes))?;
    host::run(
        Command::new(host::tool("mkfs.ext4", "e2fsprogs")?)
            .args([
                "-q",
                "-m0",
                "-Tdefault",
                "-O^resize_inode",
                "-Elazy_itable_init,lazy_journal_init,nodiscard",
            ])
            .arg(image),
    )
}

/// A disk that is mounted elsewhere keeps its loop device, and so shows the same files.
pub fn mount_disk(folder: &BoxFolder) -> Result<()> {
    let [_, mount] = disk_tools()?;
    host::run(
        Command::new(mount)
            .args(["-t", "ext4", "-o", "loop,discard,nodev,noinit_itable"])
            .arg(folder.disk_image())
            .arg(folder.disk()),
    )
}

fn write_own_files(folder: &BoxFolder, shift: u32) -> io::Result<()> {
    let files = folder.files();
    let own = |path: &Path| chown(path, Some(shift), Some(shift));
    let is_first = !folder.origin().exists();
    // A checkpoint has the rest already, perhaps as its user has changed it.
    for name in ["", "etc", &AGENT_FOLDER[1..]]
        .into_iter()
        .filter(|name| is_first || name.is_empty())
    {
        fs::create_dir(files.join(name))?;
        own(&files.join(name))?;
    }
    network_files()
        .into_iter()
        .filter(|_| is_first)
        .try_for_each(|(name, text)| {
            fs::write(files.join(name), text).and_then(|()| own(&files.join(name)))
        })
}

fn mount_overlay(start: &Start, root: &Path) -> io::Result<()> {
    let folders = [start.folder.files(), start.folder.overlay_work()];
    with_lower_layers(&start.layers, |lower| {
        let handles = folders
            .iter()
            .map(File::open)
            .collect::<io::Result<Vec<_>>>()?;
        // Without `volatile`, ending a box would wait for the host's whole disk to be flushed.
        let options = format!(
            "upperdir={},workdir={},{lower},volatile",
            name_of(&handles[0]),
            name_of(&handles[1])
        );
        Ok(mount(
            "overlay",
            root,
            "overlay",
            MountFlags::NODEV,
            &*CString::new(options)?,
        )?)
    })
}

/// Folders are named by descriptor, because an overlay's options cannot hold a comma or a colon.
fn name_of(handle: &File) -> String {
    format!("/proc/self/fd/{}", handle.as_raw_fd())
}

/// Runs `mount` with an overlay's options for `layers`, of which the lowest comes first.
pub fn with_lower_layers(
    layers: &[PathBuf],
    mount: impl FnOnce(String) -> io::Result<()>,
) -> io::Result<()> {
    // An overlay refuses a folder twice, and an engine's images repeat their empty layers.
    let mut seen = std::collections::HashSet::new();
    let handles = layers
        .iter()
        .rev()
        .filter(|layer| seen.insert(*layer))
        .map(File::open)
        .collect::<io::Result<Vec<_>>>()?;
    mount(format!(
        "lowerdir={},userxattr",
        handles.iter().map(name_of).collect::<Vec<_>>().join(":")
    ))
}

/// The agent is the host's own file, so a new one needs no new image, and boxes share its memory.
pub fn place_agent(agent: &Path, place: &Path) -> io::Result<()> {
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
