//! The display of a Wayland box: sway without a monitor, and Xwayland once a program needs it.

use std::{fs, io, os::unix::fs::symlink, process::ExitStatus};

use tokio::{io::AsyncReadExt, net::unix::pipe, sync::Mutex};

use super::{Init, services::logged};
use crate::session::{ScreenId, blank_cursors, state_folder};

const SETTINGS: &str = "/etc/deskbox/sway.conf";

/// Sway gives Xwayland the first display whose lock is free, so no two may look at once.
static STARTING: Mutex<()> = Mutex::const_new(());

/// Without a monitor sway paints the pointer into the screen, where it would be in every screenshot and report.
fn write_blank_cursors() -> io::Result<()> {
    const IMAGE: u32 = 0xfffd_0002;
    // An Xcursor file's header, its one entry, and an image of one clear pixel.
    #[rustfmt::skip]
    let words = [u32::from_le_bytes(*b"Xcur"), 16, 0x1_0000, 1, IMAGE, 24, 28, 36, IMAGE, 24, 1, 1, 1, 0, 0, 0, 0];
    let themes = blank_cursors();
    let file = themes.join("blank");
    fs::create_dir_all(themes.join("default/cursors"))?;
    fs::write(&file, words.map(u32::to_le_bytes).as_flattened())?;
    for cursor in fs::read_dir("/usr/share/icons/Deskbox/cursors")? {
        symlink(
            &file,
            themes.join("default/cursors").join(cursor?.file_name()),
        )?;
    }
    ["Deskbox", "Adwaita"]
        .iter()
        .try_for_each(|theme| symlink("default", themes.join(theme)))
}

pub async fn run(init: &Init, screen: ScreenId, name: &str) -> io::Result<ExitStatus> {
    let starting = STARTING.lock().await;
    if !blank_cursors().exists() {
        write_blank_cursors()?;
    }
    let lock_of = |number| format!("/tmp/.X{number}-lock");
    for lower in (0..screen.number())
        .map(lock_of)
        .filter(|lock| fs::symlink_metadata(lock).is_err())
    {
        io::Write::write_all(
            &mut fs::File::create_new(lower)?,
            format!("{:10}\n", std::process::id()).as_bytes(),
        )?;
    }
    for stale in [
        lock_of(screen.number()),
        format!("/tmp/.X11-unix/X{}", screen.number()),
        screen.sway_socket(),
    ] {
        let _ = fs::remove_file(stale);
    }
    // Sway names its own socket. What it runs at its start links to that, and says that it is up.
    let (boot, settings) = (
        init.session.boot,
        format!("{}/{}.conf", state_folder(), screen.name("sway")),
    );
    fs::write(
        &settings,
        format!(
            "include {SETTINGS}\noutput * mode --custom {}x{}\nexec ln -sf \"$WAYLAND_DISPLAY\" {} && echo\n",
            boot.width,
            boot.height,
            screen.wayland_socket()
        ),
    )?;
    let (writer, mut reader) = pipe::pipe()?;
    // It would refuse to run if the host has Nvidia's driver, which it never uses.
    let mut command = logged(
        &init.session,
        screen,
        name,
        &["sway", "--unsupported-gpu", "--config", &settings],
    )?;
    command
        .envs([
            ("WLR_BACKENDS", "headless"),
            ("WLR_RENDERER", "pixman"),
            ("WLR_LIBINPUT_NO_DEVICES", "1"),
        ])
        .stdout(writer.into_blocking_fd()?);
    let child = init.reaper.spawn(command)?;
    let up = &init.screens[screen.index()].display_up;
    up.send_replace(reader.read_u8().await.is_ok());
    drop(starting);
    // The programs that it starts write there too.
    tokio::spawn(async move { tokio::io::copy(&mut reader, &mut tokio::io::sink()).await });
    let status = child.ended().await;
    up.send_replace(false);
    Ok(status)
}
