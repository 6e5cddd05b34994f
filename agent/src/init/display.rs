//! The display: Xvfb, unless the image names another X server.
//!
//! Xvfb can shrink but never outgrow the size that it starts with. So it starts large and is shrunk at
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
use crate::session::{ScreenId, User, state_folder};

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
    let folder = format!("{}/screen-{number}", state_folder());
    fs::create_dir_all(&folder).and_then(|()| chown(&folder, Some(User::desktop().id), None))?;
    // Loading GLX costs 50 MB.
    let glx = if Path::new(GLX_MARKER_PATH).exists() {
        "+extension"
    } else {
        "-extension"
    };
    let own = init.session.description.display.as_ref();
    let fill_in = |word: &String| {
        word.replace("{width}", &size.width.to_string())
            .replace("{height}", &size.height.to_string())
    };
    let mut argv: Vec<_> = match own {
        Some(program) => program.command.iter().map(fill_in).collect(),
        None => [
            "Xvfb", "-screen", "0", &geometry, "-fbdir", &folder, glx, "GLX", "-dpi", "96",
        ]
        .map(String::from)
        .into(),
    };
    // It never blanks, and writes a line to its output when it takes connections.
    argv.extend(
        [
            &display,
            "-nolisten",
            "tcp",
            "-noreset",
            "-s",
            "0",
            "-displayfd",
            "1",
        ]
        .map(String::from),
    );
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
        let sized = match own {
            Some(_) => Ok(()),
            None => blocking(SHRINK_DEADLINE, shrink).await,
        };
        match sized {
            Ok(()) => {
                set_keyboard(init, screen).await?;
                up.send_replace(true);
            }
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

async fn set_keyboard(init: &Init, screen: ScreenId) -> io::Result<()> {
    let layout = init.session.boot.keyboard.as_str();
    if !layout.is_empty() {
        let command = logged(
            &init.session,
            screen,
            "keyboard",
            &["setxkbmap", "-layout", layout],
        )?;
        init.reaper.spawn(command)?.ended().await;
    }
    Ok(())
}

/// Nothing is painted yet, so every pixel may go.
fn free_pixels(folder: &str) -> io::Result<()> {
    let file = File::options()
        .write(true)
        .open(format!("{folder}/Xvfb_screen0"))?;
    let metadata = file.metadata()?;
    // The user can write to that folder, and must not get root's files emptied through a link.
    if metadata.uid() == User::desktop().id {
        let flags = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        match fallocate(&file, flags, HEADER_BYTES, metadata.len()) {
            // gVisor cannot, and the box then only has more memory in use.
            Err(rustix::io::Errno::OPNOTSUPP) => {}
            freed => freed?,
        }
    }
    Ok(())
}
