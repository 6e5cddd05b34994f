//! The X11 backend.

mod capture;
mod events;
mod input;
mod keymap;
mod shell;

use std::sync::Arc;

use deskbox_proto::{Error, Result, v1::Size};
use x11rb::{
    connection::Connection,
    errors::{ConnectionError, ReplyError, ReplyOrIdError},
    protocol::xproto::{AtomEnum, ConnectionExt, CreateWindowAux, Window, WindowClass},
    rust_connection::RustConnection,
};

use crate::{
    activity::{Activity, display_lost},
    backend::Backend,
};

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        WM_PROTOCOLS,
        _NET_ACTIVE_WINDOW,
        _NET_CLIENT_LIST,
        _NET_SUPPORTING_WM_CHECK,
        _NET_WM_CM_S0,
        _NET_WM_PING,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DOCK,
    }
}

/// Each part has a connection of its own, so that none waits behind another.
pub fn connect(display: &str) -> Result<Backend> {
    let activity = Arc::new(Activity::default());
    let control = Arc::new(Link::open(display)?);
    let probe = control.hidden_window(&CreateWindowAux::new())?;
    let backend = Backend {
        capture: Box::new(capture::ShmCapture::new(Link::open(display)?)?),
        input: Arc::new(input::XTestInput::new(control.clone())?),
        shell: Arc::new(shell::EwmhShell::new(control, probe)),
        activity: activity.clone(),
    };
    events::listen(Link::open(display)?, probe, activity)?;
    Ok(backend)
}

/// Any failure of an X11 call, so that `?` can turn it into our error.
struct Fault(Error);

type Reply<T> = Result<T, Fault>;

impl From<ReplyOrIdError> for Fault {
    fn from(error: ReplyOrIdError) -> Self {
        Self(match error {
            ReplyOrIdError::ConnectionError(ConnectionError::IoError(_)) => display_lost(),
            other => Error::internal(format!("the display refused a request: {other}")),
        })
    }
}

impl From<ReplyError> for Fault {
    fn from(error: ReplyError) -> Self {
        ReplyOrIdError::from(error).into()
    }
}

impl From<ConnectionError> for Fault {
    fn from(error: ConnectionError) -> Self {
        ReplyOrIdError::from(error).into()
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.0
    }
}

/// Runs X11 calls inside a function that returns our error.
fn attempt<T>(calls: impl FnOnce() -> Reply<T>) -> Result<T> {
    Ok(calls()?)
}

/// Windows vanish at any moment, so a refusal about one means that it has gone.
fn unless_gone<T>(reply: Result<T, ReplyError>) -> Reply<Option<T>> {
    match reply {
        Err(ReplyError::X11Error(_)) => Ok(None),
        other => Ok(Some(other?)),
    }
}

/// X11 coordinates have 16 bits. Callers have checked theirs against the screen.
fn narrow<T: TryFrom<i64>>(value: impl Into<i64>) -> Reply<T> {
    let value = value.into();
    T::try_from(value)
        .map_err(|_| Error::invalid(format!("{value} is out of the display's range")).into())
}

struct Link {
    connection: RustConnection,
    root: Window,
    depth: u8,
    atoms: Atoms,
}

impl Link {
    fn open(display: &str) -> Reply<Self> {
        let (connection, index) = RustConnection::connect(Some(display)).map_err(|error| {
            Error::unavailable(format!("cannot reach display {display}: {error}"))
        })?;
        let screen = &connection.setup().roots[index];
        let (root, depth) = (screen.root, screen.root_depth);
        if depth < 24 {
            return Err(Error::unsupported(format!(
                "display {display} has {depth}-bit colour, not 24"
            ))
            .into());
        }
        let atoms = Atoms::new(&connection)?.reply()?;
        Ok(Self {
            connection,
            root,
            depth,
            atoms,
        })
    }

    fn size(&self) -> Reply<Size> {
        let geometry = self.connection.get_geometry(self.root)?.reply()?;
        Ok(Size {
            width: geometry.width.into(),
            height: geometry.height.into(),
        })
    }

    /// A property that holds numbers. Empty when it or its window does not exist.
    fn numbers(&self, window: Window, property: u32) -> Reply<Vec<u32>> {
        let reply = self
            .connection
            .get_property(false, window, property, AtomEnum::ANY, 0, 4096)?
            .reply();
        Ok(unless_gone(reply)?
            .and_then(|reply| Some(reply.value32()?.collect()))
            .unwrap_or_default())
    }

    /// A window that is never shown, to hold properties.
    fn hidden_window(&self, values: &CreateWindowAux) -> Reply<Window> {
        let window = self.connection.generate_id()?;
        self.connection.create_window(
            0,
            window,
            self.root,
            0,
            0,
            1,
            1,
            0,
            WindowClass::INPUT_OUTPUT,
            0,
            values,
        )?;
        Ok(window)
    }

    /// Events that nobody asked for, such as keymap changes, would otherwise pile up.
    fn discard_events(&self) -> Reply<()> {
        while self.connection.poll_for_event()?.is_some() {}
        Ok(())
    }
}
