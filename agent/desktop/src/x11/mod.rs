//! The X11 backend.

mod capture;
mod devices;
mod events;
mod input;
mod keymap;
mod randr;
mod selections;
mod shell;
mod windows;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, Result,
    v1::{Feature, Size},
};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use x11rb::{
    connection::{Connection, RequestConnection},
    errors::{ConnectionError, ReplyError, ReplyOrIdError},
    protocol::Event,
    protocol::xkb::{self, ConnectionExt as _},
    protocol::xproto::{AtomEnum, ConnectionExt, CreateWindowAux, Window, WindowClass},
    rust_connection::RustConnection,
};

use crate::{
    Wishes,
    activity::{Activity, display_lost},
    backend::{Backend, Parts},
    keys::Keymap,
    uinput,
};

pub use randr::set_size;

x11rb::atom_manager! {
    Atoms: AtomsCookie {
        CLIPBOARD,
        INCR,
        TARGETS,
        UTF8_STRING,
        WM_CHANGE_STATE,
        WM_PROTOCOLS,
        _NET_ACTIVE_WINDOW,
        _NET_CLIENT_LIST_STACKING,
        _NET_CLOSE_WINDOW,
        _NET_FRAME_EXTENTS,
        _NET_MOVERESIZE_WINDOW,
        _NET_SUPPORTING_WM_CHECK,
        _NET_WM_CM_S0,
        _NET_WM_NAME,
        _NET_WM_PID,
        _NET_WM_PING,
        _NET_WM_STATE,
        _NET_WM_STATE_FULLSCREEN,
        _NET_WM_STATE_HIDDEN,
        _NET_WM_STATE_MAXIMIZED_HORZ,
        _NET_WM_STATE_MAXIMIZED_VERT,
        _NET_WM_WINDOW_TYPE,
        _NET_WM_WINDOW_TYPE_DESKTOP,
        _NET_WM_WINDOW_TYPE_DIALOG,
        _NET_WM_WINDOW_TYPE_DOCK,
        _NET_WM_WINDOW_TYPE_SPLASH,
    }
}

/// Input, capture and events each have a connection, so that none waits behind another.
pub fn connect(display: &str, wishes: Option<&Wishes>) -> Result<Backend> {
    let activity = Arc::new(Activity::default());
    let control = Arc::new(Link::open(display)?);
    if wishes.is_some() && control.has("XWAYLAND") {
        return Err(Error::precondition(format!(
            "display {display} is Xwayland, which sees only some windows"
        ))
        .with_hint("set WAYLAND_DISPLAY, as the desktop's own terminals do"));
    }
    let probe = control.hidden_window(&CreateWindowAux::new())?;
    let (name, mut extras) = (display.to_owned(), vec![Feature::WindowPlaces]);
    let (input, input_name) = if control.has("XTEST") && !wishes.is_some_and(|wishes| wishes.uinput)
    {
        extras.push(Feature::AnyText);
        extras.extend(
            wishes
                .is_none()
                .then_some([Feature::ExclusiveInput, Feature::KeyboardLayouts])
                .into_iter()
                .flatten(),
        );
        (
            Arc::new(input::XTestInput::new(control.clone(), wishes.is_some())?) as _,
            Ok("XTEST"),
        )
    } else {
        let link = control.clone();
        attempt(|| Ok(link.connection.xkb_use_extension(1, 0)?.reply()?))?;
        let layout = move |_| {
            Ok(Keymap {
                spares: Vec::new(),
                ..keymap::read(&link, xkb::ID::USE_CORE_KBD.into())?
            })
        };
        uinput::input(activity.clone(), Box::new(layout))
    };
    let shell = shell::EwmhShell::new(control.clone(), probe);
    let no_manager = || {
        Error::unsupported("no EWMH window manager runs").with_hint("start one, such as openbox")
    };
    let windows = (wishes.is_none() || shell.has_window_manager()?)
        .then_some("EWMH")
        .ok_or_else(no_manager);
    let backend = Backend {
        input,
        shell: Box::new(shell),
        windows: Arc::new(windows::EwmhWindows(control)),
        selections: Box::new(selections::X11Selections {
            display: display.to_owned(),
            activity: activity.clone(),
        }),
        open_capture: Box::new(move || Ok(Box::new(capture::ShmCapture::new(Link::open(&name)?)?))),
        hides_positions: false,
        activity: activity.clone(),
        parts: Parts {
            capture: "MIT-SHM",
            input: input_name,
            windows,
            clipboard: Ok("X11 selections"),
            extras,
        },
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

    fn has(&self, extension: &'static str) -> bool {
        self.connection
            .extension_information(extension)
            .is_ok_and(|found| found.is_some())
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

    /// Waits for the next event that `pick` accepts, and drops the others.
    fn next_event<T>(
        &self,
        patience: Duration,
        mut pick: impl FnMut(Event) -> Option<T>,
    ) -> Reply<Option<T>> {
        let deadline = Instant::now() + patience;
        self.connection.flush()?;
        loop {
            while let Some(event) = self.connection.poll_for_event()? {
                if let Some(picked) = pick(event) {
                    return Ok(Some(picked));
                }
            }
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))
                .unwrap_or_default();
            if poll(
                &mut [PollFd::new(self.connection.stream(), PollFlags::IN)],
                Some(&left),
            ) == Ok(0)
            {
                return Ok(None);
            }
        }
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
