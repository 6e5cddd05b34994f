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

/// A part, and its name or else why there is none.
type Chosen<Part> = (Part, Result<&'static str>);

/// What the compositor has been found to offer.
struct Offers<'a> {
    display: &'a Path,
    activity: &'a Arc<Activity>,
    sway: Option<Arc<Sway>>,
    portal: Option<Arc<Portal>>,
    /// The screen has all monitors. A portal's owner may share only some.
    is_whole: bool,
    is_scaled: bool,
}

impl Offers<'_> {
    fn plain_input(&self) -> Chosen<Arc<dyn Input>> {
        let path = self.display.to_owned();
        let layout: devices::Layout = Box::new(move |locks| layout::read(&path, locks));
        let lack = match self
            .portal
            .as_ref()
            .and_then(|portal| portal.devices(self.is_scaled))
        {
            Some(Ok(devices)) => {
                return (
                    Arc::new(PlainInput::new(devices, layout, self.activity.size())),
                    Ok("RemoteDesktop portal"),
                );
            }
            // uinput must not get around an owner's no.
            Some(Err(refusal)) => refusal,
            None if self.is_whole => return uinput::input(self.activity.clone(), layout),
            None => Error::unsupported(
                "the pointer's place is not certain, since not all monitors are shared",
            )
            .with_hint("share every monitor"),
        };
        (Arc::new(Lacking(lack.clone())), Err(lack))
    }

    fn windows(&self) -> Chosen<Arc<dyn Windows>> {
        match &self.sway {
            Some(sway) => (sway.clone(), Ok("sway")),
            None if self.is_whole
                && let Some(kwin) = Kwin::find(self.activity) =>
            {
                (kwin, Ok("KWin"))
            }
            None => match toplevels::Toplevels::new(self.display, self.activity.clone()) {
                Ok(toplevels) => (Arc::new(toplevels), Ok("wlr-foreign-toplevel")),
                Err(lack) => (Arc::new(Lacking(lack.clone())), Err(lack)),
            },
        }
    }

    fn selections(&self) -> Chosen<Box<dyn Selections>> {
        match selections::DataControl::new(self.display, self.activity.clone()) {
            Ok(control) => (Box::new(control), Ok("wlr-data-control")),
            Err(_) if let Some(clipboard) = self.portal.as_ref().and_then(Portal::clipboard) => {
                (Box::new(clipboard), Ok("Clipboard portal"))
            }
            Err(_) => {
                let lack = Error::unsupported("the compositor does not share its clipboard")
                    .with_hint(
                        "it needs wlr-data-control, or the Clipboard portal with input allowed",
                    );
                (Box::new(Lacking(lack.clone())), Err(lack))
            }
        }
    }
}

/// In a box, ours are the only devices that last.
fn take_charge(input: &Arc<VirtualInput>, sway: &Path) -> Result<()> {
    let keyboard = input.clone();
    Sway::on_device_gone(sway, move || keyboard.take_seat())?;
    // An agent that crashed may have left buttons down.
    [Button::Left, Button::Middle, Button::Right]
        .into_iter()
        .try_for_each(|button| input.button(button, false))?;
    input
        .move_pointer(input.pointer()?)
        .and_then(|()| input.flush())
}

fn assemble(
    display: &Path,
    sway_socket: Option<&Path>,
    wishes: Option<&Wishes>,
    activity: &Arc<Activity>,
) -> Result<Backend> {
    let (mut link, canvas) = (Link::<()>::open(display)?, Canvas::new(activity.clone()));
    let sway = match sway_socket.map(|path| Sway::connect(path, wishes.is_none(), activity.clone()))
    {
        Some(Err(error)) if wishes.is_none() => return Err(error),
        found => found.and_then(Result::ok),
    };
    let monitors = link.monitors()?;
    let (portal, capture) = match wishes.filter(|_| !link.offers::<ZwlrScreencopyManagerV1>()) {
        Some(wishes) => (Some(Portal::open(wishes, &canvas)?), "ScreenCast portal"),
        None => capture::watch(display, canvas.clone(), wishes.is_some())
            .map(|()| (None, "wlr-screencopy"))?,
    };
    let offers = Offers {
        display,
        activity,
        sway,
        portal,
        is_whole: monitors
            .iter()
            .map(|monitor| monitor.place)
            .reduce(Rect::union)
            == Some(activity.size().into()),
        is_scaled: monitors
            .iter()
            .any(|monitor| monitor.place.area() != Rect::from(monitor.mode).area()),
    };
    let is_virtual = VirtualInput::is_offered(&link)
        && offers.is_whole
        && !wishes.is_some_and(|wishes| wishes.uinput);
    let (input, input_name): Chosen<Arc<dyn Input>> = if is_virtual {
        let input = Arc::new(VirtualInput::new(
            display,
            offers.sway.clone(),
            activity.clone(),
        )?);
        sway_socket
            .filter(|_| wishes.is_none())
            .map_or(Ok(()), |socket| take_charge(&input, socket))?;
        (input, Ok("wlroots virtual devices"))
    } else {
        offers.plain_input()
    };
    let ((windows, windows_name), (selections, clipboard)) =
        (offers.windows(), offers.selections());
    let extras = [
        (Feature::AnyText, is_virtual),
        (
            Feature::WindowPlaces,
            matches!(windows_name, Ok("sway" | "KWin")),
        ),
    ];

    let Offers { sway, portal, .. } = offers;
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
        open_capture: Box::new(move || {
            let _keeps_its_frames_coming = &portal;
            Ok(canvas.capture(input.clone()))
        }),
        hides_positions: true,
        activity: activity.clone(),
        parts: Parts {
            capture,
            input: input_name,
            windows: windows_name,
            clipboard,
            extras: extras
                .into_iter()
                .filter_map(|(feature, has)| has.then_some(feature))
                .collect(),
        },
    })
}
