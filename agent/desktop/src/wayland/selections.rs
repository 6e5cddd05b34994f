//! Selections through wlr-data-control, which needs no focus. Each read and each offer has a connection of its own.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
    sync::Arc,
};

use deskbox_proto::{Context, Error, Result};
use parking_lot::Mutex;
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle, event_created_child, protocol::wl_seat::WlSeat,
};
use wayland_protocols_wlr::data_control::v1::client::{
    zwlr_data_control_device_v1::{self as device, ZwlrDataControlDeviceV1 as Device},
    zwlr_data_control_manager_v1::ZwlrDataControlManagerV1 as Manager,
    zwlr_data_control_offer_v1::{self as offer, ZwlrDataControlOfferV1 as Offer},
    zwlr_data_control_source_v1::{self as source, ZwlrDataControlSourceV1 as Source},
};

use super::link::{Heard, Link};
use crate::{
    activity::{Activity, Event},
    backend::{Contents, Selection, Selections, TEXT},
    borrowed,
    clipboard::{self, MAX_TYPES, pipes},
    start_thread,
};

type Types = Mutex<Vec<String>>;

#[derive(Default)]
struct Seat {
    /// By [`Selection`].
    offers: [Option<Offer>; 2],
    was_copied: bool,
    /// Where others want what we offer.
    takers: Vec<(String, OwnedFd)>,
    is_replaced: bool,
}

impl Dispatch<Device, ()> for Heard<Seat> {
    fn event(
        Self(seat, _): &mut Self,
        _: &Device,
        event: device::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        let (selection, offer) = match event {
            device::Event::Selection { id } => (Selection::Clipboard, id),
            device::Event::PrimarySelection { id } => (Selection::Primary, id),
            _ => return,
        };
        seat.was_copied |= matches!(selection, Selection::Clipboard);
        std::mem::replace(&mut seat.offers[selection as usize], offer).inspect(|old| old.destroy());
    }

    event_created_child!(Self, Device, [device::EVT_DATA_OFFER_OPCODE => (Offer, Types::default())]);
}

impl Dispatch<Offer, Types> for Heard<Seat> {
    fn event(
        _: &mut Self,
        _: &Offer,
        event: offer::Event,
        types: &Types,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let offer::Event::Offer { mime_type } = event {
            let mut types = types.lock();
            types.push(mime_type);
            types.truncate(MAX_TYPES);
        }
    }
}

impl Dispatch<Source, ()> for Heard<Seat> {
    fn event(
        Self(seat, _): &mut Self,
        _: &Source,
        event: source::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match event {
            source::Event::Send { mime_type, fd } => seat.takers.push((mime_type, fd)),
            _ => seat.is_replaced = true,
        }
    }
}

pub struct DataControl {
    display: PathBuf,
    activity: Arc<Activity>,
}

impl DataControl {
    pub fn new(display: &Path, activity: Arc<Activity>) -> Result<Self> {
        let control = Self {
            display: display.to_owned(),
            activity: activity.clone(),
        };
        let (mut link, ..) = control.join()?;
        link.heard.0.was_copied = false;
        start_thread("wayland-copies", move || {
            while link
                .until(|seat| std::mem::take(&mut seat.was_copied).then_some(()))
                .is_ok()
                && !activity.is_closed()
            {
                activity.record(Event::Copied);
            }
        })?;
        Ok(control)
    }

    fn join(&self) -> Result<(Link<Seat>, Manager, Device)> {
        let mut link = Link::open(&self.display)?;
        let manager: Manager = link.bind(2..=2)?;
        let device = manager.get_data_device(&link.bind::<WlSeat>(1..=1)?, &link.handle, ());
        link.catch_up()?;
        Ok((link, manager, device))
    }
}

fn types_of(offer: Option<&Offer>) -> Vec<String> {
    offer
        .and_then(Proxy::data::<Types>)
        .map(|types| types.lock().clone())
        .unwrap_or_default()
}

impl Selections for DataControl {
    fn types(&self, selection: Selection) -> Result<Vec<String>> {
        Ok(clipboard::mime_types(types_of(
            self.join()?.0.heard.0.offers[selection as usize].as_ref(),
        )))
    }

    fn read(&self, selection: Selection, mime_type: &str, limit: usize) -> Result<Vec<u8>> {
        let (link, ..) = self.join()?;
        let offer = link.heard.0.offers[selection as usize]
            .as_ref()
            .ok_or_else(|| Error::precondition("the clipboard has just been emptied"))?;
        let name = if mime_type == TEXT {
            clipboard::best_text(&types_of(Some(offer)))
        } else {
            mime_type
        };
        let (reader, writer) = io::pipe().context("cannot make a pipe")?;
        offer.receive(name.to_owned(), writer.as_fd());
        drop(writer);
        link.flush()?;
        Ok(clipboard::as_utf8(name, pipes::take(reader.into(), limit)?))
    }

    fn offer(&self, selection: Selection, contents: Contents) -> Result<()> {
        let ((mut link, manager, device), forms) =
            (self.join()?, clipboard::under_all_names(contents));
        let source = manager.create_data_source(&link.handle, ());
        forms
            .iter()
            .for_each(|(name, _)| source.offer(name.clone()));
        let source = (!forms.is_empty()).then_some(&source);
        match selection {
            Selection::Clipboard => device.set_selection(source),
            Selection::Primary => device.set_primary_selection(source),
        }
        link.catch_up()?;
        link.heard.0.is_replaced |= forms.is_empty();
        let activity = self.activity.clone();
        borrowed::keep_offering(move || {
            while let Ok(Some((name, taker))) = link.until(|seat| {
                (seat.is_replaced || !seat.takers.is_empty()).then(|| seat.takers.pop())
            }) {
                pipes::give(&forms, &name, taker, &activity);
            }
        })
    }
}
