//! Xvfb.
//!
//! It can shrink but never outgrow the size that it starts with. So it starts large and is shrunk at
//! once, and the memory of its unused pixels is given back.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::{MetadataExt, chown},
    path::Path,
    process::ExitStatus,
    time::Duration,
};

use deskbox_desktop::{blocking, set_x11_size};
use deskbox_proto::{Context, apps::GLX_MARKER_PATH, v1::Size};
use rustix::fs::{FallocateFlags, fallocate};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::unix::pipe,
};

use super::{Init, note, services::logged};
use crate::session::{STATE_FOLDER, ScreenId, User};

const ROOM_TO_GROW: Size = Size {
    width: 3840,
    height: 2160,
};
/// The frame buffer's file starts with a header, which must stay.
const HEADER_BYTES: u64 = 4096;
const SHRINK_DEADLINE: Duration = Duration::from_secs(30);

pub async fn run(init: &Init, screen: ScreenId, name: &str) -> io::Result<ExitStatus> {
    let size = Size {
        width: init.session.boot.width,
        height: init.session.boot.height,
    };
    let geometry = format!(
        "{}x{}x24",
        size.width.max(ROOM_TO_GROW.width),
        size.height.max(ROOM_TO_GROW.height)
    );
    let (display, number) = (screen.display(), screen.number());
    let folder = format!("{STATE_FOLDER}/screen-{number}");
    fs::create_dir_all(&folder).and_then(|()| chown(&folder, Some(User::DESKTOP.id), None))?;
    // Loading GLX costs 50 MB.
    let glx = if Path::new(GLX_MARKER_PATH).exists() {
        "+extension"
    } else {
        "-extension"
    };
    #[rustfmt::skip]
    let argv = [
        "Xvfb", &display, "-screen", "0", &geometry, "-fbdir", &folder, glx, "GLX", "-dpi", "96", "-nolisten", "tcp", "-noreset",
        // It never blanks, and writes a line to its output when it takes connections.
        "-s", "0", "-displayfd", "1",
    ];
    // A killed display leaves these behind.
    for stale in [
        format!("/tmp/.X{number}-lock"),
        format!("/tmp/.X11-unix/X{number}"),
    ] {
        let _ = fs::remove_file(stale);
    }
    let (writer, reader) = pipe::pipe()?;
    let mut command = logged(&init.session, screen, name, &argv)?;
    command.stdout(writer.into_blocking_fd()?);
    let child = init.reaper.spawn(command)?;

    let up = &init.screens[screen.index()].display_up;
    if BufReader::new(reader)
        .read_line(&mut String::new())
        .await
        .is_ok_and(|length| length > 0)
    {
        let shrink = move || {
            set_x11_size(&display, size)
                .and_then(|()| free_pixels(&folder).context("cannot free memory"))
        };
        match blocking(SHRINK_DEADLINE, shrink).await {
            Ok(()) => drop(up.send_replace(true)),
            Err(error) => {
                note(format_args!("{name} cannot take its size: {error}"));
                let _ = rustix::process::kill_process(child.pid, rustix::process::Signal::KILL);
            }
        }
    }
    let status = child.ended().await;
    up.send_replace(false);
    Ok(status)
}

/// Nothing is painted yet, so every pixel may go.
fn free_pixels(folder: &str) -> io::Result<()> {
    let file = File::options()
        .write(true)
        .open(format!("{folder}/Xvfb_screen0"))?;
    let metadata = file.metadata()?;
    // The user can write to that folder, and must not get root's files emptied through a link.
    if metadata.uid() == User::DESKTOP.id {
        fallocate(
            &file,
            FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE,
            HEADER_BYTES,
            metadata.len(),
        )?;
    }
    Ok(())
}
