//! Where the monitors are, through xdg-output.

use std::collections::BTreeMap;

use deskbox_proto::{
    Result,
    v1::{Rect, Size},
};
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle,
    globals::GlobalListContents,
    protocol::{
        wl_output::{self, WlOutput},
        wl_registry::{self, WlRegistry},
    },
};
use wayland_protocols::xdg::xdg_output::zv1::client::{
    zxdg_output_manager_v1::ZxdgOutputManagerV1,
    zxdg_output_v1::{self, ZxdgOutputV1},
};

use super::link::{Heard, Link};
use crate::canvas::from_corner;

#[derive(Clone, PartialEq)]
pub struct Monitor {
    pub output: WlOutput,
    /// In logical pixels.
    pub place: Rect,
    /// In its own.
    pub mode: Size,
    pub transform: u32,
}

#[derive(Default)]
pub struct Monitors {
    /// Present once they are followed.
    manager: Option<ZxdgOutputManagerV1>,
    /// By the names of their globals.
    all: BTreeMap<u32, Monitor>,
    last_read: BTreeMap<u32, Monitor>,
}

impl Monitors {
    fn add<State: 'static>(
        &mut self,
        registry: &WlRegistry,
        name: u32,
        interface: &str,
        handle: &QueueHandle<Heard<State>>,
    ) {
        if let Some(manager) = self
            .manager
            .as_ref()
            .filter(|_| interface == WlOutput::interface().name && !self.all.contains_key(&name))
        {
            let output = registry.bind(name, 2, handle, name);
            manager.get_xdg_output(&output, handle, name);
            self.all.insert(
                name,
                Monitor {
                    output,
                    place: Rect::default(),
                    mode: Size::default(),
                    transform: 0,
                },
            );
        }
    }
}

impl<State: 'static> Dispatch<WlRegistry, GlobalListContents> for Heard<State> {
    fn event(
        Self(_, monitors): &mut Self,
        registry: &WlRegistry,
        event: wl_registry::Event,
        _: &GlobalListContents,
        _: &Connection,
        handle: &QueueHandle<Self>,
    ) {
        match event {
            wl_registry::Event::Global {
                name, interface, ..
            } => monitors.add(registry, name, &interface, handle),
            wl_registry::Event::GlobalRemove { name } => drop(monitors.all.remove(&name)),
            _ => {}
        }
    }
}

fn size_of(width: i32, height: i32) -> Size {
    Size {
        width: width.unsigned_abs(),
        height: height.unsigned_abs(),
    }
}

impl<State> Dispatch<WlOutput, u32> for Heard<State> {
    fn event(
        Self(_, monitors): &mut Self,
        _: &WlOutput,
        event: wl_output::Event,
        name: &u32,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match (event, monitors.all.get_mut(name)) {
            (wl_output::Event::Geometry { transform, .. }, Some(monitor)) => {
                monitor.transform = transform.into()
            }
            (
                wl_output::Event::Mode {
                    flags,
                    width,
                    height,
                    ..
                },
                Some(monitor),
            ) if u32::from(flags) & wl_output::Mode::Current.bits() != 0 => {
                monitor.mode = size_of(width, height);
            }
            _ => {}
        }
    }
}

impl<State> Dispatch<ZxdgOutputV1, u32> for Heard<State> {
    fn event(
        Self(_, monitors): &mut Self,
        _: &ZxdgOutputV1,
        event: zxdg_output_v1::Event,
        name: &u32,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        match (
            event,
            monitors.all.get_mut(name).map(|monitor| &mut monitor.place),
        ) {
            (zxdg_output_v1::Event::LogicalPosition { x, y }, Some(place)) => {
                (place.x, place.y) = (x, y)
            }
            (zxdg_output_v1::Event::LogicalSize { width, height }, Some(place)) => {
                *place = Rect::new(place.origin(), size_of(width, height))
            }
            _ => {}
        }
    }
}

impl<State: Default + 'static> Link<State> {
    /// Together they begin at 0,0. They are followed from now on.
    pub fn monitors(&mut self) -> Result<Vec<Monitor>> {
        if self.heard.1.manager.is_none() {
            self.heard.1.manager = Some(self.bind(1..=2)?);
            for global in self.globals.contents().clone_list() {
                self.heard.1.add(
                    self.globals.registry(),
                    global.name,
                    &global.interface,
                    &self.handle,
                );
            }
        }
        // A monitor that comes during the first is described during the second.
        self.catch_up().and_then(|()| self.catch_up())?;
        let known = &mut self.heard.1;
        known.last_read = known.all.clone();
        let places = from_corner(
            &known
                .all
                .values()
                .map(|monitor| monitor.place)
                .collect::<Vec<_>>(),
        );
        Ok(known
            .all
            .values()
            .zip(places)
            .map(|(monitor, place)| Monitor {
                place,
                ..monitor.clone()
            })
            .collect())
    }

    pub fn have_monitors_changed(&self) -> bool {
        self.heard.1.all != self.heard.1.last_read
    }
}
