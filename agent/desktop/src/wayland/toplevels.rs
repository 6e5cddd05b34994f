//! Windows through wlr-foreign-toplevel, which tells neither their places nor their processes.

use std::{path::Path, sync::Arc};

use deskbox_proto::{
    Error, Result, text,
    v1::{Rect, Window, WindowChange},
};
use parking_lot::Mutex;
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle, event_created_child, protocol::wl_seat::WlSeat,
};
use wayland_protocols_wlr::foreign_toplevel::v1::client::{
    zwlr_foreign_toplevel_handle_v1::{Event, State, ZwlrForeignToplevelHandleV1 as Handle},
    zwlr_foreign_toplevel_manager_v1::{
        EVT_TOPLEVEL_OPCODE, ZwlrForeignToplevelManagerV1 as Manager,
    },
};

use super::link::{Heard, Link};
use crate::{
    activity::{self, Activity, display_lost},
    backend::{MAX_WINDOW_TEXT, MAX_WINDOWS, Windows},
    start_thread,
};

#[derive(Default)]
struct Listed {
    /// The one that had the focus last comes first.
    windows: Vec<(Handle, Window)>,
    count: u32,
}

type Shared = Arc<Mutex<Listed>>;

impl Dispatch<Manager, ()> for Heard<Shared> {
    fn event(
        _: &mut Self,
        _: &Manager,
        _: <Manager as Proxy>::Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }

    event_created_child!(Self, Manager, [EVT_TOPLEVEL_OPCODE => (Handle, ())]);
}

impl Dispatch<Handle, ()> for Heard<Shared> {
    fn event(
        Self(listed, _): &mut Self,
        handle: &Handle,
        event: Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        let Listed { windows, count } = &mut *listed.lock();
        let index = windows
            .iter()
            .position(|(known, _)| known == handle)
            .unwrap_or_else(|| {
                *count += 1;
                let nowhere = Some(Rect::default());
                windows.push((
                    handle.clone(),
                    Window {
                        id: *count,
                        frame: nowhere,
                        client: nowhere,
                        ..Window::default()
                    },
                ));
                windows.len() - 1
            });
        let window = &mut windows[index].1;
        match event {
            Event::Title { title } => window.title = text::shorten(&title, MAX_WINDOW_TEXT),
            Event::AppId { app_id } => window.class = text::shorten(&app_id, MAX_WINDOW_TEXT),
            Event::Parent { parent } => window.dialog = parent.is_some(),
            Event::State { state } => {
                let has = |wanted: State| {
                    state
                        .as_chunks()
                        .0
                        .contains(&u32::from(wanted).to_ne_bytes())
                };
                [window.active, window.minimized, window.maximized] =
                    [State::Activated, State::Minimized, State::Maximized].map(has);
                windows.sort_by_key(|(_, window)| !window.active);
            }
            Event::Closed => windows.remove(index).0.destroy(),
            _ => {}
        }
    }
}

pub struct Toplevels {
    listed: Shared,
    seat: WlSeat,
}

impl Toplevels {
    pub fn new(display: &Path, activity: Arc<Activity>) -> Result<Self> {
        let mut link = Link::<Shared>::open(display)?;
        link.globals
            .bind::<Manager, _, _>(&link.handle, 1..=3, ())
            .map_err(|_| {
                Error::unsupported("the compositor does not tell of its windows")
                    .with_hint("use screenshots, and points as targets")
            })?;
        link.catch_up()?;
        let toplevels = Self {
            listed: link.heard.0.clone(),
            seat: link.bind(1..=1)?,
        };
        start_thread("wayland-windows", move || {
            while link.dispatch().is_ok() && !activity.is_closed() {
                activity.record(activity::Event::Windows);
            }
        })?;
        Ok(toplevels)
    }
}

impl Windows for Toplevels {
    fn list(&self) -> Result<Vec<Window>> {
        Ok(self
            .listed
            .lock()
            .windows
            .iter()
            .take(MAX_WINDOWS)
            .map(|(_, window)| window.clone())
            .collect())
    }

    fn change(&self, window: &Window, change: WindowChange) -> Result<()> {
        let listed = self.listed.lock();
        let Some((handle, _)) = listed
            .windows
            .iter()
            .find(|(_, known)| known.id == window.id)
        else {
            return Ok(());
        };
        match change {
            WindowChange::Close => handle.close(),
            WindowChange::Minimize => handle.set_minimized(),
            WindowChange::Maximize => handle.set_maximized(),
            WindowChange::Restore if !window.minimized => handle.unset_maximized(),
            WindowChange::Unspecified | WindowChange::Focus | WindowChange::Restore => {
                handle.unset_minimized();
                handle.activate(&self.seat);
            }
        }
        handle
            .backend()
            .upgrade()
            .and_then(|backend| backend.flush().ok())
            .ok_or_else(display_lost)
    }

    fn place(&self, _: &Window, _: Rect) -> Result<()> {
        Err(Error::unsupported(
            "the compositor lets no program move or resize windows",
        ))
    }
}
