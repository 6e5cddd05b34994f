//! A connection to the compositor.

use std::{fs::File, ops::RangeInclusive, os::unix::net::UnixStream, path::Path};

use deskbox_proto::{Error, Result, v1::Size};
use wayland_client::{
    Connection, Dispatch, DispatchError, EventQueue, Proxy, QueueHandle,
    backend::WaylandError,
    globals::{GlobalList, registry_queue_init},
    protocol::{
        wl_buffer::WlBuffer,
        wl_shm::{Format, WlShm},
        wl_shm_pool::WlShmPool,
    },
};

use super::monitors::Monitors;
use crate::{activity::display_lost, shared_memory::shared_file};

/// What a connection's events have said.
#[derive(Default)]
pub struct Heard<State>(pub State, pub Monitors);

/// Marks an object whose events do not matter.
pub struct Unheard;

impl<State, Object: Proxy> Dispatch<Object, Unheard> for Heard<State> {
    fn event(
        _: &mut Self,
        _: &Object,
        _: Object::Event,
        _: &Unheard,
        _: &Connection,
        _: &QueueHandle<Self>,
    ) {
    }
}

pub struct Link<State> {
    queue: EventQueue<Heard<State>>,
    pub globals: GlobalList,
    /// The compositor's process, unless it is outside our namespace.
    pub pid: Option<u32>,
    pub handle: QueueHandle<Heard<State>>,
    pub heard: Heard<State>,
}

fn failure(error: DispatchError) -> Error {
    match error {
        DispatchError::Backend(WaylandError::Io(_)) => display_lost(),
        other => Error::internal(format!("the display refused a request: {other}")),
    }
}

impl<State: Default + 'static> Link<State> {
    pub fn open(display: &Path) -> Result<Self> {
        let unreachable = |error: &dyn std::fmt::Display| {
            Error::unavailable(format!(
                "cannot reach display {}: {error}",
                display.display()
            ))
        };
        let socket = UnixStream::connect(display).map_err(|error| unreachable(&error))?;
        let pid = peer_of(&socket);
        let connection = Connection::from_socket(socket).map_err(|error| unreachable(&error))?;
        let (globals, queue) =
            registry_queue_init(&connection).map_err(|error| unreachable(&error))?;
        Ok(Self {
            handle: queue.handle(),
            queue,
            globals,
            pid,
            heard: Heard::default(),
        })
    }

    pub fn bind<Global: Proxy + 'static>(&self, versions: RangeInclusive<u32>) -> Result<Global> {
        let lowest = *versions.start();
        self.globals
            .bind(&self.handle, versions, Unheard)
            .map_err(|_| {
                Error::unsupported(format!(
                    "the compositor lacks {}, version {lowest}",
                    Global::interface().name
                ))
            })
    }

    pub fn offers<Global: Proxy>(&self) -> bool {
        self.globals.contents().with_list(|all| {
            all.iter()
                .any(|global| global.interface == Global::interface().name)
        })
    }

    /// Waits for events, and takes them in.
    pub fn dispatch(&mut self) -> Result<()> {
        self.queue
            .blocking_dispatch(&mut self.heard)
            .map(drop)
            .map_err(failure)
    }

    pub fn flush(&self) -> Result<()> {
        self.queue.flush().map_err(|error| failure(error.into()))
    }

    /// Returns once the compositor has dealt with every request so far.
    pub fn catch_up(&mut self) -> Result<()> {
        self.queue
            .roundtrip(&mut self.heard)
            .map(drop)
            .map_err(failure)
    }

    /// Reads events until `pick` finds something.
    pub fn until<T>(&mut self, mut pick: impl FnMut(&mut State) -> Option<T>) -> Result<T> {
        loop {
            match pick(&mut self.heard.0) {
                Some(found) => return Ok(found),
                None => self.dispatch()?,
            }
        }
    }

    /// A buffer with `stride` bytes to a row, and the file behind it.
    pub fn buffer(
        &self,
        shm: &WlShm,
        size: Size,
        stride: u32,
        format: Format,
    ) -> Result<(WlBuffer, File)> {
        let (width, height) = (size.width.cast_signed(), size.height.cast_signed());
        let file = shared_file(u64::from(stride * size.height))?;
        let pool: WlShmPool = shm.create_pool(
            std::os::fd::AsFd::as_fd(&file),
            stride.cast_signed() * height,
            &self.handle,
            Unheard,
        );
        let buffer = pool.create_buffer(
            0,
            width,
            height,
            stride.cast_signed(),
            format,
            &self.handle,
            Unheard,
        );
        pool.destroy();
        Ok((buffer, file))
    }
}

fn peer_of(socket: &UnixStream) -> Option<u32> {
    let peer =
        nix::sys::socket::getsockopt(socket, nix::sys::socket::sockopt::PeerCredentials).ok()?;
    Some(peer.pid().unsigned_abs()).filter(|pid| *pid > 1)
}
