//! Screens and input.
//!
//! A backend supplies primitives only. Key parsing, typing, waiting and encoding sit above the
//! traits in [`backend`], and are written once.

mod action;
mod activity;
mod backend;
mod camera;
mod encode;
mod hands;
mod keys;
mod screen;
mod wallpaper;
mod x11;

pub use action::Action;
pub use screen::Screen;
