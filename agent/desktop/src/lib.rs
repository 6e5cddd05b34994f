//! Screens, input and native widgets.
//!
//! A backend supplies primitives only. Key parsing, typing, motion, settling and encoding sit above
//! the traits in `backend`, and are written once.

mod action;
mod activity;
mod backend;
mod borrowed;
mod camera;
mod canvas;
mod checkup;
mod clipboard;
mod devices;
mod encode;
mod hands;
mod holds;
mod keys;
mod kwin;
mod lacking;
mod live;
mod marks;
mod motion;
mod person;
mod picture;
mod portal;
mod screen;
mod session_bus;
mod settle;
mod shared_memory;
mod target;
mod turn;
mod uinput;
mod wallpaper;
mod wayland;
mod widgets;
mod windows;
mod wire;
mod x11;

pub use action::Action;
pub use backend::Parts;
pub use borrowed::{Wishes, await_offers, is_display_there};
pub use camera::Shot;
pub use live::{Film, Mirror, Still};
pub use screen::{Display, Screen, blocking};
pub use session_bus::SessionBus;
pub use settle::{Baseline, Task, summarize};
pub use turn::Turn;
pub use widgets::{BusAccess, Widgets};
pub use x11::set_size as set_x11_size;

fn start_thread(
    name: &str,
    work: impl FnOnce() + Send + 'static,
) -> deskbox_proto::Result<std::thread::JoinHandle<()>> {
    deskbox_proto::Context::context(
        std::thread::Builder::new().name(name.into()).spawn(work),
        "cannot start a thread",
    )
}
