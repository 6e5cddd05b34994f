//! The screen as a whole, under sway.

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
    Result,
    v1::{Rect, Size},
};
use parking_lot::Mutex;
use wayland_protocols_wlr::layer_shell::v1::client::zwlr_layer_shell_v1::Layer;

use super::{
    input::VirtualInput,
    layers::{Layers, Shown},
    pings,
    sway::Sway,
};
use crate::{
    activity::{Activity, display_lost},
    backend::{BAR_COLOUR, Peer, Ping, Shell},
};

/// How long the frame that shows a picture of ours is waited for. None comes if it changes nothing.
const FRAME_PATIENCE: Duration = Duration::from_millis(50);

pub struct SwayShell {
    sway: Arc<Sway>,
    layers: Mutex<Layers>,
    wallpaper: Mutex<Option<Shown>>,
    bars: Mutex<HashMap<u32, Shown>>,
    pings: Sender<(Ping, Option<u32>)>,
    serial: AtomicU32,
    activity: Arc<Activity>,
}

impl SwayShell {
    pub fn new(
        display: &Path,
        sway: Arc<Sway>,
        input: VirtualInput,
        activity: Arc<Activity>,
    ) -> Result<Self> {
        Ok(Self {
            sway,
            layers: Mutex::new(Layers::new(display)?),
            wallpaper: Mutex::default(),
            bars: Mutex::default(),
            pings: pings::start(input, activity.clone())?,
            serial: AtomicU32::default(),
            activity,
        })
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

impl Shell for SwayShell {
    fn resize(&self, size: Size) -> Result<()> {
        self.sway.run(&format!("output * mode --custom {size}"))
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
        let mut layers = self.layers.lock();
        *self.wallpaper.lock() = Some(layers.show(Layer::Background, screen.into(), &tiled)?);
        layers.link.flush()?;
        self.await_frame()
    }

    fn show_bars(&self, bars: &[Rect]) -> Result<Vec<u32>> {
        let show = |bar: Rect| {
            let shown = self.layers.lock().show(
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
        self.layers.lock().link.catch_up()
    }

    fn hides_wallpaper(&self) -> Result<bool> {
        Ok(false)
    }

    fn set_starting(&self, _: bool) -> Result<()> {
        Ok(())
    }

    /// A panel takes its room when it is first drawn.
    fn is_painted(&self, has_panel: bool) -> Result<bool> {
        Ok(!has_panel || self.sway.room()?.size() != self.activity.size())
    }

    fn ping(&self, whom: Peer) -> Result<Option<Ping>> {
        let pid = match whom {
            Peer::WindowManager => None,
            Peer::FocusedClient => match self.sway.focused_client()? {
                None => return Ok(None),
                pid => pid,
            },
        };
        let ping = Ping(self.serial.fetch_add(1, Ordering::Relaxed));
        self.pings.send((ping, pid)).map_err(|_| display_lost())?;
        Ok(Some(ping))
    }

    fn processes(&self) -> Result<Vec<u32>> {
        self.sway.processes()
    }
}
