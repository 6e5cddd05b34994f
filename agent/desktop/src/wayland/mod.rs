//! The Wayland backend. Each part takes the best way that the compositor offers.

mod capture;
mod input;
mod keymap;
mod layers;
mod layout;
mod link;
mod monitors;
mod pings;
mod pixels;
mod selections;
mod shell;
mod sway;
mod toplevels;

use std::{path::Path, sync::Arc};

use deskbox_proto::{
    Error, Result,
    v1::{Button, Feature, Rect},
};
use wayland_protocols_wlr::screencopy::v1::client::zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1;

use crate::{
    Wishes,
    activity::Activity,
    backend::{Backend, Input, Parts, Selections, Windows},
    canvas::Canvas,
    devices::{self, PlainInput},
    kwin::Kwin,
    lacking::Lacking,
    portal::Portal,
    start_thread, uinput,
};
use input::VirtualInput;
use link::Link;
use sway::Sway;

/// Without `wishes` it is a box's own sway. Each part has a connection of its own, so that none waits behind another.
pub fn connect(display: &Path, sway: Option<&Path>, wishes: Option<&Wishes>) -> Result<Backend> {
    let activity = Arc::new(Activity::default());
    assemble(display, sway, wishes, &activity).inspect_err(|_| activity.close())
}

pub fn answers(display: &Path) -> bool {
    Link::<()>::open(display).is_ok()
}

fn assemble(
    display: &Path,
    sway: Option<&Path>,
    wishes: Option<&Wishes>,
    activity: &Arc<Activity>,
) -> Result<Backend> {
    let (mut link, canvas, mut extras) = (
        Link::<()>::open(display)?,
        Canvas::new(activity.clone()),
        Vec::new(),
    );
    let own_sway = sway.filter(|_| wishes.is_none());
    let sway = match sway.map(|path| Sway::connect(path, wishes.is_none(), activity.clone())) {
        Some(Err(error)) if wishes.is_none() => return Err(error),
        found => found.and_then(Result::ok),
    };
    let (monitors, wants_uinput) = (link.monitors()?, wishes.is_some_and(|wishes| wishes.uinput));
    let portal = match wishes.filter(|_| !link.offers::<ZwlrScreencopyManagerV1>()) {
        Some(wishes) => Some(Portal::open(wishes, &canvas)?),
        None => capture::watch(display, canvas.clone(), wishes.is_some()).map(|()| None)?,
    };
    // The portal's owner may share only some monitors.
    let is_whole = monitors
        .iter()
        .map(|monitor| monitor.place)
        .reduce(Rect::union)
        == Some(activity.size().into());

    let path = display.to_owned();
    let layout: devices::Layout = Box::new(move |locks| layout::read(&path, locks));
    let is_scaled = monitors
        .iter()
        .any(|monitor| monitor.place.area() != Rect::from(monitor.mode).area());
    let (input, input_name): (Arc<dyn Input>, _) =
        match portal.as_ref().and_then(|portal| portal.devices(is_scaled)) {
            _ if VirtualInput::is_offered(&link) && !wants_uinput && is_whole => {
                extras.push(Feature::AnyText);
                let input = Arc::new(VirtualInput::new(display, sway.clone(), activity.clone())?);
                if let Some(path) = own_sway {
                    let keyboard = input.clone();
                    Sway::on_device_gone(path, move || keyboard.take_seat())?;
                }
                (input, Ok("wlroots virtual devices"))
            }
            Some(Ok(devices)) => (
                Arc::new(PlainInput::new(devices, layout, activity.size())),
                Ok("RemoteDesktop portal"),
            ),
            Some(Err(refusal)) => (Arc::new(Lacking(refusal.clone())), Err(refusal)),
            None if is_whole => uinput::input(activity.clone(), layout),
            None => {
                let uncertain = Error::unsupported(
                    "the pointer's place is not certain, since not all monitors are shared",
                )
                .with_hint("share every monitor");
                (Arc::new(Lacking(uncertain.clone())), Err(uncertain))
            }
        };
    if wishes.is_none() {
        // An agent that crashed may have left buttons down.
        [Button::Left, Button::Middle, Button::Right]
            .into_iter()
            .try_for_each(|button| input.button(button, false))?;
        input
            .move_pointer(input.pointer()?)
            .and_then(|()| input.flush())?;
    }

    let found: Result<(Arc<dyn Windows>, _)> = match &sway {
        Some(sway) => Ok((sway.clone(), "sway")),
        None if is_whole && let Some(kwin) = Kwin::find(activity) => Ok((kwin, "KWin")),
        None => toplevels::Toplevels::new(display, activity.clone())
            .map(|toplevels| (Arc::new(toplevels) as _, "wlr-foreign-toplevel")),
    };
    let windows_name = found.as_ref().map(|(_, name)| *name).map_err(Clone::clone);
    let windows = found.map_or_else(
        |error| Arc::new(Lacking(error)) as _,
        |(windows, _)| windows,
    );
    extras.extend(matches!(windows_name, Ok("sway" | "KWin")).then_some(Feature::WindowPlaces));

    let (selections, clipboard): (Box<dyn Selections>, _) =
        match selections::DataControl::new(display, activity.clone()) {
            Ok(control) => (Box::new(control), Ok("wlr-data-control")),
            Err(_) if let Some(clipboard) = portal.as_ref().and_then(Portal::clipboard) => {
                (Box::new(clipboard), Ok("Clipboard portal"))
            }
            Err(_) => {
                let lack = Error::unsupported("the compositor does not share its clipboard")
                    .with_hint(
                        "it needs wlr-data-control, or the Clipboard portal with input allowed",
                    );
                (Box::new(Lacking(lack.clone())), Err(lack))
            }
        };

    let capture = if portal.is_some() {
        "ScreenCast portal"
    } else {
        "wlr-screencopy"
    };
    if portal.is_some() {
        // Its streams keep the size that they began with, so other monitors need another session.
        let activity = activity.clone();
        start_thread("wayland-monitors", move || {
            while link.dispatch().is_ok() && !link.have_monitors_changed() {}
            activity.close();
        })?;
    }
    canvas.await_picture().map_err(|error| {
        portal
            .as_ref()
            .and_then(|portal| portal.complaint())
            .unwrap_or(error)
    })?;
    Ok(Backend {
        shell: Box::new(shell::WaylandShell::new(
            display,
            sway,
            windows.clone(),
            input.clone(),
            canvas.clone(),
        )?),
        input: input.clone(),
        windows,
        selections,
        open_capture: Box::new(move || Ok((canvas.capture(input.clone()), &portal).0)),
        hides_positions: true,
        activity: activity.clone(),
        parts: Parts {
            capture,
            input: input_name,
            windows: windows_name,
            clipboard,
            extras,
        },
    })
}
