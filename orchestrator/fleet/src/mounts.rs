//! Which folders of the host a box may be shown, and where.

use std::path::{Component, Path, PathBuf};

use deskbox_proto::{Context, Error, Result, boot::AGENT_FOLDER, text, v1::Mount};

/// A mount may neither cover these nor lie in them.
const SYSTEM_FOLDERS: [&str; 5] = ["/proc", "/sys", "/dev", "/run", AGENT_FOLDER];
/// A mount may not cover these, which the box writes or runs as it starts.
const BOOT_PATHS: [&str; 6] = [
    "/home/user",
    "/root",
    "/tmp/.X11-unix",
    "/var/log/deskbox",
    "/etc/deskbox",
    "/usr/bin",
];

pub fn complete(mounts: &mut [Mount]) -> Result<()> {
    mounts.iter_mut().try_for_each(complete_mount)?;
    mounts.sort_by(|left, right| Path::new(&left.target).cmp(Path::new(&right.target)));
    match mounts
        .windows(2)
        .find(|pair| Path::new(&pair[1].target).starts_with(&pair[0].target))
    {
        Some([outer, inner]) => Err(Error::invalid(format!(
            "the mounts {outer} and {inner} overlap in the box"
        ))),
        _ => Ok(()),
    }
}

fn complete_mount(mount: &mut Mount) -> Result<()> {
    let (source, target) = (
        Path::new(&mount.source),
        Path::new(&mount.target).components().collect::<PathBuf>(),
    );
    let doing = format!(
        "cannot mount {} at {}",
        text::shorten(&mount.source, 200),
        text::shorten(&mount.target, 200)
    );
    if !source.is_absolute()
        || !target.is_absolute()
        || target.components().any(|part| part == Component::ParentDir)
    {
        return Err(Error::invalid("both must be absolute paths, without `..`").within(doing));
    }
    if SYSTEM_FOLDERS
        .iter()
        .any(|folder| target.starts_with(folder))
        || BOOT_PATHS
            .iter()
            .any(|path| Path::new(path).starts_with(&target))
    {
        return Err(Error::invalid("the box needs that folder for itself")
            .within(doing)
            .with_hint("choose one such as /home/user/project"));
    }
    let source = source.canonicalize().context(&doing)?;
    if !source.is_dir() {
        return Err(Error::invalid("it is not a folder")
            .within(doing)
            .with_hint("`deskbox cp` copies a file"));
    }
    (mount.source, mount.target) = (
        source.to_string_lossy().into_owned(),
        target.to_string_lossy().into_owned(),
    );
    Ok(())
}

/// Another box may have put a link in the folder's place, to a folder that nobody chose to share.
pub fn check_is_unmoved(mount: &Mount) -> Result<()> {
    let doing = format!("cannot mount {}", mount.source);
    match Path::new(&mount.source).canonicalize().context(&doing)? == Path::new(&mount.source) {
        true => Ok(()),
        false => Err(Error::precondition("it has become a link to another place").within(doing)),
    }
}
