//! Frames through wlr-screencopy.
//!
//! A copy that is asked for waits for the compositor's next frame. So one thread takes each frame
//! as it is drawn, and captures read the latest without asking.

use std::{
    ops::Range,
    path::Path,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{Context, Result};
use memmap2::Mmap;
use parking_lot::Mutex;
use wayland_client::{
    Connection, Dispatch, Proxy, QueueHandle, WEnum,
    protocol::{wl_buffer::WlBuffer, wl_shm::WlShm},
};
use wayland_protocols_wlr::screencopy::v1::client::{
    zwlr_screencopy_frame_v1::{Event, Flags, ZwlrScreencopyFrameV1 as Frame},
    zwlr_screencopy_manager_v1::ZwlrScreencopyManagerV1,
};

use super::{
    link::{Heard, Link},
    monitors::Monitor,
    pixels::Layout,
};
use crate::{canvas::Canvas, start_thread};

/// A monitor that is asleep refuses at once, and tells nobody when it wakes.
const ASLEEP_PAUSE: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Shot {
    offered: Option<Layout>,
    is_upside_down: bool,
    rows: Option<Range<usize>>,
    is_copied: Option<bool>,
}

impl Dispatch<Frame, Mutex<Shot>> for Heard<()> {
    fn event(
        _: &mut Self,
        _: &Frame,
        event: Event,
        shot: &Mutex<Shot>,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
        let mut shot = shot.lock();
        match event {
            Event::Buffer {
                format,
                width,
                height,
                stride,
            } => shot.offered = Some(Layout::new(format, width, height, stride)),
            Event::Flags { flags } => shot.is_upside_down = flags == WEnum::Value(Flags::YInvert),
            Event::Damage { y, height, .. } => {
                let (top, bottom) = (y as usize, y as usize + height as usize);
                shot.rows = Some(shot.rows.take().map_or(top..bottom, |rows| {
                    rows.start.min(top)..rows.end.max(bottom)
                }));
            }
            Event::Ready { .. } => shot.is_copied = Some(true),
            Event::Failed => shot.is_copied = Some(false),
            _ => {}
        }
    }
}

struct Watcher {
    link: Link<()>,
    manager: ZwlrScreencopyManagerV1,
    shm: WlShm,
    canvas: Arc<Canvas>,
    may_rest: bool,
}

/// Takes one monitor's frames.
struct Copier {
    monitor: Monitor,
    frame: Frame,
    buffer: Option<Buffer>,
}

struct Buffer {
    handle: WlBuffer,
    memory: Mmap,
    layout: Layout,
}

impl Drop for Copier {
    fn drop(&mut self) {
        self.frame.destroy();
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.handle.destroy();
    }
}

pub fn watch(display: &Path, canvas: Arc<Canvas>, may_rest: bool) -> Result<()> {
    let link = Link::open(display)?;
    let mut watcher = Watcher {
        manager: link.bind(2..=2)?,
        shm: link.bind(1..=1)?,
        link,
        canvas,
        may_rest,
    };
    let mut copiers = watcher.arrange()?;
    // What is wrong with the frames' format is known before the first of them.
    watcher.link.catch_up()?;
    copiers
        .iter_mut()
        .try_for_each(|copier| watcher.advance(copier))?;
    start_thread("wayland-frames", move || {
        let _ = watcher.run(copiers);
        watcher.canvas.activity.close();
    })
    .map(drop)
}

impl Watcher {
    fn arrange(&mut self) -> Result<Vec<Copier>> {
        let monitors = self.link.monitors()?;
        self.canvas
            .arrange(monitors.iter().map(|monitor| monitor.place).collect())?;
        Ok(monitors
            .into_iter()
            .map(|monitor| Copier {
                frame: self.next_frame(&monitor),
                monitor,
                buffer: None,
            })
            .collect())
    }

    fn run(&mut self, mut copiers: Vec<Copier>) -> Result<()> {
        while !self.canvas.activity.is_closed() {
            self.link.dispatch()?;
            if self.link.have_monitors_changed() {
                copiers = self.arrange()?;
            }
            copiers
                .iter_mut()
                .try_for_each(|copier| self.advance(copier))?;
        }
        Ok(())
    }

    fn next_frame(&self, monitor: &Monitor) -> Frame {
        self.manager
            .capture_output(0, &monitor.output, &self.link.handle, Mutex::default())
    }

    fn advance(&self, copier: &mut Copier) -> Result<()> {
        let frame = copier.frame.clone();
        let mut shot = frame
            .data::<Mutex<Shot>>()
            .expect("it was made with one")
            .lock();
        let (place, activity) = (copier.monitor.place, &self.canvas.activity);
        match (shot.is_copied, shot.offered.take(), &copier.buffer) {
            (None, None, _) => return Ok(()),
            (None, Some(layout), Some(buffer)) if buffer.layout == layout => {
                frame.copy_with_damage(&buffer.handle);
                return Ok(());
            }
            (None, Some(layout), _) => {
                let (handle, file) =
                    self.link
                        .buffer(&self.shm, layout.size, layout.stride, layout.format()?)?;
                frame.copy(&handle);
                // SAFETY: The file cannot shrink, and the compositor writes to it only while we wait for a copy.
                let memory = unsafe { Mmap::map(&file) }.context("cannot map a frame")?;
                copier.buffer = Some(Buffer {
                    handle,
                    memory,
                    layout,
                });
                return Ok(());
            }
            (Some(true), _, Some(Buffer { memory, layout, .. })) => {
                let rows = shot.rows.take().unwrap_or(0..usize::MAX);
                let (pixels, rows) = layout.as_seen(
                    bytemuck::cast_slice(memory),
                    rows,
                    shot.is_upside_down,
                    &copier.monitor,
                )?;
                self.canvas.paint(place, &pixels, rows);
                if self.may_rest {
                    activity.rest()?;
                }
            }
            (Some(_), ..) => {
                self.canvas.darken(place);
                if copier.buffer.take().is_none() {
                    activity.pause_until(Instant::now() + ASLEEP_PAUSE)?;
                }
            }
        }
        std::mem::replace(&mut copier.frame, self.next_frame(&copier.monitor)).destroy();
        Ok(())
    }
}
