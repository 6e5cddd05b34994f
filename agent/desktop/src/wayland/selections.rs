//! Selections through wlr-data-control, which needs no focus. Each read and each offer has a connection of its own.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::fd::{AsFd, OwnedFd},
    path::{Path, PathBuf},
    sync::Arc,
};

use bytes::Bytes;
use deskbox_proto::{Context, Error, Result};
use parking_lot::Mutex;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle, event_created_child, protocol::wl_seat::WlSeat,
};
use wayland_protocols_wlr::data_control::v1::client::{
    zwlr_data_control_device_v1::{self as device, ZwlrDataControlDeviceV1 as Device},
    zwlr_data_control_manager_v1::ZwlrDataControlManagerV1 as Manager,
    zwlr_data_control_offer_v1::{self as offer, ZwlrDataControlOfferV1 as Offer},
    zwlr_data_control_source_v1::{self as source, ZwlrDataControlSourceV1 as Source},
};

use super::{
    link::{Heard, Link},
    start_thread,
};
use crate::{
    activity::{Activity, Event},
    backend::{Selection, Selections, TEXT},
    clipboard::{self, MAX_TYPES, STEP_DEADLINE},
};

type Types = Mutex<Vec<String>>;

#[derive(Default)]
struct Seat {
    /// By [`Selection`].
    offers: [Option<Offer>; 2],
    was_copied: bool,
    /// Where others want what we offer.
    takers: Vec<OwnedFd>,
    is_replaced: bool,
}

impl Dispatch<Device, ()> for Heard<Seat> {
    fn event(
        Self(seat): &mut Self,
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
        Self(seat): &mut Self,
        _: &Source,
        event: source::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match event {
            source::Event::Send { fd, .. } => seat.takers.push(fd),
            _ => seat.is_replaced = true,
        }
    }
}

pub struct DataControl {
    display: PathBuf,
    activity: Arc<Activity>,
}

/// A pipe to another program, which may take only so long over each step.
struct Pipe(File);

impl Pipe {
    fn wait(&self, until: PollFlags) -> io::Result<()> {
        let patience = Timespec::try_from(STEP_DEADLINE).unwrap_or_default();
        match poll(&mut [PollFd::new(&self.0, until)], Some(&patience))? {
            0 => Err(io::ErrorKind::TimedOut.into()),
            _ => Ok(()),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.wait(PollFlags::IN).and_then(|()| self.0.read(bytes))
    }
}

/// A pipe that has room takes this much without blocking.
fn give(data: &[u8], mut pipe: Pipe) -> io::Result<()> {
    data.chunks(rustix::pipe::PIPE_BUF).try_for_each(|piece| {
        pipe.wait(PollFlags::OUT)
            .and_then(|()| pipe.0.write_all(piece))
    })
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
        let mut data = Vec::new();
        let read = Pipe(OwnedFd::from(reader).into())
            .take(limit as u64 + 1)
            .read_to_end(&mut data);
        read.map_err(|_| Error::timeout("the clipboard's owner does not answer"))?;
        clipboard::check_read(data.len(), limit)?;
        Ok(clipboard::as_utf8(name, data))
    }

    fn offer(&self, selection: Selection, mime_type: &str, data: Bytes) -> Result<()> {
        let (mut link, manager, device) = self.join()?;
        let source = manager.create_data_source(&link.handle, ());
        clipboard::names_for(mime_type, &data)
            .into_iter()
            .for_each(|name| source.offer(name.to_owned()));
        match selection {
            Selection::Clipboard => device.set_selection(Some(&source)),
            Selection::Primary => device.set_primary_selection(Some(&source)),
        }
        link.catch_up()?;
        let activity = self.activity.clone();
        start_thread("wayland-offer", move || {
            while let Ok(Some(taker)) = link.until(|seat| {
                (seat.is_replaced || !seat.takers.is_empty()).then(|| seat.takers.pop())
            }) {
                if give(&data, Pipe(taker.into())).is_ok() {
                    activity.record(Event::Pasted);
                }
            }
        })
    }
}
