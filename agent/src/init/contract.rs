//! What a box needs of its image, which may be a user's own.

use std::{
    collections::BTreeMap,
    fs, io,
    os::unix::fs::{MetadataExt, PermissionsExt, lchown},
    path::Path,
};

use deskbox_proto::{Error, Result};
use walkdir::WalkDir;

use crate::{
    limits::mount_points,
    session::{PROGRAMS_FOLDER, Program, Session, User},
};

/// Names all that is missing at once, since each try costs the user a build.
pub fn check(session: &Session, programs: &BTreeMap<String, Program>) -> Result<()> {
    let display = session
        .description
        .display
        .as_ref()
        .and_then(|display| display.command.first());
    let mut needed = vec![
        (
            if session.boot.wayland {
                "sway"
            } else {
                display.map_or("Xvfb", String::as_str)
            },
            "the display",
        ),
        ("dbus-daemon", "the session bus"),
    ];
    needed.extend(
        programs
            .iter()
            .map(|(name, program)| (program.command[0].as_str(), name.as_str())),
    );
    if !session.boot.keyboard.is_empty() {
        needed.push(("setxkbmap", "the keyboard layout"));
    }
    let mut missing: Vec<_> = needed
        .into_iter()
        .filter(|(program, _)| !session.has_program(program))
        .map(|(program, purpose)| format!("`{program}` ({purpose})"))
        .collect();
    if programs.is_empty() {
        missing.push(format!(
            "a window manager's command in {PROGRAMS_FOLDER}/window-manager.toml"
        ));
    }
    match missing.is_empty() {
        true => Ok(()),
        false => Err(Error::precondition(format!(
            "the image lacks {}",
            missing.join(", ")
        ))),
    }
}

/// Gives the desktop user its entries and its home, unless the image has them with the right ids.
pub fn provide_user() -> io::Result<()> {
    let User {
        id,
        group,
        name,
        home,
    } = User::desktop();
    provide_entry(
        "/etc/passwd",
        &format!("{name}:x:{id}:{group}:"),
        &format!(":{home}:/bin/sh"),
    )?;
    provide_entry("/etc/group", &format!("{name}:x:{group}:"), "")?;
    for folder in [home, User::ROOT.home] {
        fs::create_dir_all(folder)?;
    }
    // The runtime has made the folders on the way to a mount, as root.
    for point in mount_points() {
        let on_the_way = Path::new(&point)
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(home) && *folder != Path::new(home));
        on_the_way.for_each(|folder| drop(lchown(folder, Some(id), Some(group))));
    }
    let top = fs::metadata(home)?;
    if (top.uid(), top.gid()) == (id, group) {
        return Ok(());
    }
    // A mounted folder is the host's, and stays as it is.
    let is_own = |entry: &walkdir::DirEntry| {
        !entry.file_type().is_dir()
            || fs::symlink_metadata(entry.path()).is_ok_and(|found| found.dev() == top.dev())
    };
    WalkDir::new(home)
        .into_iter()
        .filter_entry(is_own)
        .try_for_each(|entry| lchown(entry?.path(), Some(id), Some(group)))
}

fn provide_entry(table: &str, start: &str, rest: &str) -> io::Result<()> {
    let old = fs::read_to_string(table).unwrap_or_default();
    if old.lines().any(|line| line.starts_with(start)) {
        return Ok(());
    }
    let name = start.split_inclusive(':').next().unwrap_or(start);
    let others: String = old
        .lines()
        .filter(|line| !line.starts_with(name))
        .flat_map(|line| [line, "\n"])
        .collect();
    fs::create_dir_all("/etc")?;
    fs::write(table, format!("{others}{start}{rest}\n"))?;
    // Where an image has no such file, Podman makes one that only root can read.
    fs::set_permissions(table, fs::Permissions::from_mode(0o644))
}
