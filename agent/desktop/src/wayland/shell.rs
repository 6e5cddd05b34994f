//! The screen as a whole, under a compositor.

use std::{
    collections::HashMap,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
        mpsc::Sender,
    },
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    v1::{Rect, Size},
};
use parking_lot::{Mutex, MutexGuard};
use wayland_protocols_wlr::layer_shell::v1::client::zwlr_layer_shell_v1::Layer;

use super::{
    layers::{Layers, Shown},
    link::Link,
    pings,
    sway::Sway,
};
use crate::{
    Task,
    activity::{Activity, display_lost},
    backend::{BAR_COLOUR, Input, Peer, Ping, Shell, Windows},
    canvas::Canvas,
};

/// How long the frame that shows a picture of ours is waited for. None comes if it changes nothing.
const FRAME_PATIENCE: Duration = Duration::from_millis(50);

/// They have no windows to be known by. Panels take clicks, and a program that waits for a bus's answer looks idle.
const HELPERS: [&str; 5] = [
    "waybar",
    "swaybar",
    "dbus-daemon",
    "dconf-service",
    "at-spi2-registr",
];

pub struct WaylandShell {
    sway: Option<Arc<Sway>>,
    windows: Arc<dyn Windows>,
    compositor: Option<u32>,
    /// The processes that have windows, and when they were listed. Asking would keep the compositor from settling.
    clients: Mutex<Option<(Instant, Vec<u32>)>>,
    layers: Result<Mutex<Layers>>,
    wallpaper: Mutex<Option<Shown>>,
    bars: Mutex<HashMap<u32, Shown>>,
    pings: Sender<(Ping, Vec<u32>)>,
    serial: AtomicU32,
    canvas: Arc<Canvas>,
    activity: Arc<Activity>,
}

impl WaylandShell {
    pub fn new(
        display: &Path,
        sway: Option<Arc<Sway>>,
        windows: Arc<dyn Windows>,
        input: Arc<dyn Input>,
        canvas: Arc<Canvas>,
    ) -> Result<Self> {
        let (link, activity) = (Link::open(display)?, canvas.activity.clone());
        Ok(Self {
            sway,
            windows,
            compositor: link.pid,
            clients: Mutex::default(),
            layers: Layers::new(link).map(Mutex::new),
            wallpaper: Mutex::default(),
            bars: Mutex::default(),
            pings: pings::start(input, activity.clone())?,
            serial: AtomicU32::default(),
            canvas,
            activity,
        })
    }

    fn sway(&self) -> Result<&Sway> {
        self.sway
            .as_deref()
            .ok_or_else(|| Error::unsupported("the compositor is not sway"))
    }

    fn layers(&self) -> Result<MutexGuard<'_, Layers>> {
        self.layers.as_ref().map(Mutex::lock).map_err(Clone::clone)
    }

    fn await_frame(&self) -> Result<()> {
        let now = Instant::now();
        self.activity
            .until(now + FRAME_PATIENCE, || {
                Ok(self.activity.damage_after(now).pop())
            })
            .map(drop)
    }
}

impl Shell for WaylandShell {
    fn resize(&self, size: Size) -> Result<()> {
        self.sway()?.resize(size)
    }

    fn set_wallpaper(&self, pixels: &[u32], size: Size) -> Result<()> {
        let screen = self.activity.size();
        let rows = pixels
            .chunks(size.width as usize)
            .cycle()
            .take(screen.height as usize);
        let tiled: Vec<u32> = rows
            .flat_map(|row| row.iter().cycle().take(screen.width as usize))
            .copied()
            .collect();
        let mut layers = self.layers()?;
        *self.wallpaper.lock() = Some(layers.show(Layer::Background, screen.into(), &tiled)?);
        layers.link.flush()?;
        self.await_frame()
    }

    fn show_bars(&self, bars: &[Rect]) -> Result<Vec<u32>> {
        let show = |bar: Rect| {
            let shown = self.layers()?.show(
                Layer::Overlay,
                bar,
                &vec![BAR_COLOUR; (bar.width * bar.height) as usize],
            )?;
            let id = self.serial.fetch_add(1, Ordering::Relaxed);
            self.bars.lock().insert(id, shown);
            Ok(id)
        };
        let ids = bars
            .iter()
            .filter_map(|bar| bar.intersection(self.activity.size().into()))
            .map(show)
            .collect();
        self.await_frame().and(ids)
    }

    fn remove_bars(&self, ids: &[u32]) -> Result<()> {
        self.bars.lock().retain(|id, _| !ids.contains(id));
        self.layers()?.link.catch_up()
    }

    fn hides_wallpaper(&self) -> Result<bool> {
        Ok(false)
    }

    fn set_starting(&self, _: bool) -> Result<()> {
        Ok(())
    }

    /// A panel takes its room when it is first drawn.
    fn is_painted(&self, has_panel: bool) -> Result<bool> {
        Ok(!has_panel || self.sway()?.room()?.size() != self.activity.size())
    }

    fn ping(&self, whom: Peer) -> Result<Option<Ping>> {
        let readers = match (whom, &self.sway) {
            (Peer::WindowManager, _) => Vec::new(),
            (Peer::FocusedClient, Some(sway)) => self
                .compositor
                .into_iter()
                .chain(sway.key_readers()?)
                .collect(),
            (Peer::FocusedClient, None) => return Ok(None),
        };
        let ping = Ping(self.serial.fetch_add(1, Ordering::Relaxed));
        self.pings
            .send((ping, readers))
            .map_err(|_| display_lost())?;
        Ok(Some(ping))
    }

    fn processes(&self) -> Result<Vec<u32>> {
        let mut clients = self.clients.lock();
        if let Some((listed, pids)) = &*clients
            && self.activity.windows_changed() < Some(*listed)
        {
            return Ok(pids.clone());
        }
        let (now, helpers) = (
            Instant::now(),
            Task::all()
                .into_values()
                .filter(|process| HELPERS.contains(&process.name.as_str())),
        );
        let pids = self
            .windows
            .list()?
            .iter()
            .map(|window| window.pid)
            .chain(self.compositor)
            .chain(helpers.map(|helper| helper.id))
            .collect();
        Ok(clients.insert((now, pids)).1.clone())
    }

    fn monitors(&self) -> Result<Vec<Rect>> {
        Ok(self.canvas.monitors())
    }
}
