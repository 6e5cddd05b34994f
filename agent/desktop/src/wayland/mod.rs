//! The Wayland backend: wlroots' protocols, and sway's socket for what no protocol tells.

mod capture;
mod input;
mod keymap;
mod layers;
mod link;
mod pings;
mod selections;
mod shell;
mod sway;

use std::{path::Path, sync::Arc};

use deskbox_proto::{Context, Result};

use crate::{activity::Activity, backend::Backend};

/// Each part has a connection of its own, so that none waits behind another.
pub fn connect(display: &Path, sway: &Path) -> Result<Backend> {
    let activity = Arc::new(Activity::default());
    let sway = sway::Sway::connect(sway, activity.clone())?;
    let input = input::VirtualInput::new(display, sway.clone(), activity.clone())?;
    let latest = capture::watch(display, activity.clone())?;
    let device = input.clone();
    Ok(Backend {
        shell: Box::new(shell::SwayShell::new(
            display,
            sway.clone(),
            input.clone(),
            activity.clone(),
        )?),
        input: Box::new(input),
        windows: Box::new(sway),
        selections: Box::new(selections::DataControl::new(display, activity.clone())?),
        open_capture: Box::new(move || {
            Ok(Box::new(capture::Copy::new(latest.clone(), device.clone())))
        }),
        hides_positions: true,
        activity,
    })
}

fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> Result<()> {
    std::thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .map(drop)
        .context("cannot start a thread")
}
