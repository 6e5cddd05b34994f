//! Screens and input.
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
mod motion;
mod screen;
mod settle;
mod target;
mod turn;
mod wallpaper;
mod windows;
mod x11;

pub use action::Action;
pub use camera::Shot;
pub use screen::{Screen, blocking};
pub use settle::{Baseline, Task};
pub use turn::Turn;
pub use x11::set_size as set_x11_size;
