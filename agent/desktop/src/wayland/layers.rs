//! Pictures of our own, behind or over all windows, through wlr-layer-shell.

use std::os::unix::fs::FileExt;

use deskbox_proto::{Context, Error, Result, v1::Rect};
use wayland_client::{
    Connection, Dispatch, QueueHandle,
    protocol::{
        wl_buffer::WlBuffer,
        wl_compositor::WlCompositor,
        wl_shm::{Format, WlShm},
        wl_surface::WlSurface,
    },
};
use wayland_protocols_wlr::layer_shell::v1::client::{
    zwlr_layer_shell_v1::{Layer, ZwlrLayerShellV1},
    zwlr_layer_surface_v1::{Anchor, Event, ZwlrLayerSurfaceV1},
};

use super::link::{Heard, Link, Unheard};

/// The surfaces that the compositor has answered for, and whether it has accepted them.
type Answers = Vec<(ZwlrLayerSurfaceV1, bool)>;

impl Dispatch<ZwlrLayerSurfaceV1, ()> for Heard<Answers> {
    fn event(
        Self(answers, _): &mut Self,
        surface: &ZwlrLayerSurfaceV1,
        event: Event,
        (): &(),
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        if let Event::Configure { serial, .. } = event {
            surface.ack_configure(serial);
        }
        answers.push((surface.clone(), !matches!(event, Event::Closed)));
    }
}

pub struct Layers {
    pub link: Link<Answers>,
    compositor: WlCompositor,
    shell: ZwlrLayerShellV1,
    shm: WlShm,
}

/// It goes when it is dropped.
pub struct Shown(ZwlrLayerSurfaceV1, WlSurface, WlBuffer);

impl Drop for Shown {
    fn drop(&mut self) {
        self.0.destroy();
        self.1.destroy();
        self.2.destroy();
    }
}

fn no_screen() -> Error {
    Error::unavailable("the compositor has no screen to draw on")
}

impl Layers {
    pub fn new(link: Link<Answers>) -> Result<Self> {
        Ok(Self {
            compositor: link.bind(1..=1)?,
            shell: link.bind(1..=1)?,
            shm: link.bind(1..=1)?,
            link,
        })
    }

    /// The pointer passes through it.
    pub fn show(&mut self, layer: Layer, place: Rect, pixels: &[u32]) -> Result<Shown> {
        let monitors = self.link.monitors()?;
        let monitor = monitors
            .iter()
            .find(|monitor| monitor.place.contains(place.middle()))
            .or(monitors.first())
            .ok_or_else(no_screen)?;
        let handle = &self.link.handle;
        let (buffer, file) =
            self.link
                .buffer(&self.shm, place.size(), place.width * 4, Format::Xrgb8888)?;
        let surface = self.compositor.create_surface(handle, Unheard);
        let shown = Shown(
            self.shell.get_layer_surface(
                &surface,
                Some(&monitor.output),
                layer,
                "deskbox".to_owned(),
                handle,
                (),
            ),
            surface,
            buffer,
        );
        let Shown(role, surface, buffer) = &shown;
        file.write_all_at(bytemuck::cast_slice(pixels), 0)
            .context("cannot draw on the screen")?;
        let nowhere = self.compositor.create_region(handle, Unheard);
        surface.set_input_region(Some(&nowhere));
        nowhere.destroy();
        role.set_anchor(Anchor::Top | Anchor::Left);
        // It is placed from the screen's corner, whatever room panels take.
        role.set_exclusive_zone(-1);
        role.set_margin(place.y - monitor.place.y, 0, 0, place.x - monitor.place.x);
        role.set_size(place.width, place.height);
        surface.commit();
        if !self
            .link
            .until(|answers| answers.drain(..).find(|(answered, _)| answered == role))?
            .1
        {
            return Err(no_screen());
        }
        surface.attach(Some(buffer), 0, 0);
        surface.damage(0, 0, i32::MAX, i32::MAX);
        surface.commit();
        self.link.catch_up()?;
        Ok(shown)
    }
}
