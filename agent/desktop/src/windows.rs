//! Finding and changing windows.

use std::time::Duration;

use deskbox_proto::{
    Error, Result,
    boot::stretched,
    v1::{ChangeWindowRequest, Rect, Window, WindowChange},
};

use crate::backend::{Backend, Peer};

const WINDOW_MANAGER_DEADLINE: Duration = Duration::from_secs(5);
/// A program gets this long to close, or to correct a size that it does not like.
const CLIENT_PATIENCE: Duration = Duration::from_millis(300);
const FARTHEST: u32 = 16384;

pub fn find(backend: &Backend, id: u32) -> Result<Window> {
    let all = backend
        .parts
        .windows
        .clone()
        .and_then(|_| backend.windows.list())?;
    let found = all.iter().find(|window| window.id == id).cloned();
    found.ok_or_else(|| Window::unknown(id, &all))
}

pub fn check(request: &ChangeWindowRequest) -> Result<()> {
    if (request.change() == WindowChange::Unspecified)
        != (request.position.is_some() || request.size.is_some())
    {
        return Err(Error::invalid(
            "give either `change`, or `position` and `size`",
        ));
    }
    if request
        .position
        .is_some_and(|at| at.x.unsigned_abs().max(at.y.unsigned_abs()) > FARTHEST)
    {
        return Err(Error::invalid(format!(
            "a window's position is within {FARTHEST} of 0,0"
        )));
    }
    if request.size.is_some_and(|size| {
        size.width.min(size.height) == 0 || size.width.max(size.height) > FARTHEST
    }) {
        return Err(Error::invalid(format!(
            "a window's width and height are from 1 to {FARTHEST}"
        )));
    }
    Ok(())
}

/// Returns once the window manager has dealt with it.
pub fn change(backend: &Backend, request: &ChangeWindowRequest) -> Result<()> {
    let window_manager =
        || match backend.caught_up(Peer::WindowManager, stretched(WINDOW_MANAGER_DEADLINE))? {
            Some(false) => Err(Error::timeout("the window manager does not answer")),
            _ => Ok(()),
        };
    let mut window = find(backend, request.window)?;
    match request.change() {
        WindowChange::Unspecified => {
            let frame = window.frame.unwrap_or_default();
            let frame = Rect::new(
                request.position.unwrap_or(frame.origin()),
                request.size.unwrap_or(frame.size()),
            );
            // A maximised window stays where it is, and has other borders.
            if window.maximized && backend.windows.pins_maximized() {
                backend.windows.change(
                    &Window {
                        minimized: false,
                        ..window.clone()
                    },
                    WindowChange::Restore,
                )?;
                window_manager()?;
                window = find(backend, request.window)?;
            }
            backend.windows.place(&window, frame)?;
        }
        change => backend.windows.change(&window, change)?,
    }
    window_manager()?;
    backend.caught_up(Peer::FocusedClient, CLIENT_PATIENCE)?;
    window_manager()
}
