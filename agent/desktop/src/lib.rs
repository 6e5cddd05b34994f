//! Screens, input and native widgets.
//!
//! A backend supplies primitives only. Key parsing, typing, motion, settling and encoding sit above
//! the traits in `backend`, and are written once.

mod action;
mod activity;
mod backend;
mod camera;
mod clipboard;
mod encode;
mod hands;
mod holds;
mod keys;
mod live;
mod marks;
mod motion;
mod person;
mod picture;
mod screen;
mod settle;
mod target;
mod turn;
mod wallpaper;
mod wayland;
mod widgets;
mod windows;
mod wire;
mod x11;

pub use action::Action;
pub use camera::Shot;
pub use live::{Film, Mirror, Still};
pub use screen::{Display, Screen, blocking};
pub use settle::{Baseline, Task, summarize};
pub use turn::Turn;
pub use widgets::{BusAccess, Widgets};
pub use x11::set_size as set_x11_size;
