//! End-to-end tests. They are one executable, because linking is the slow part of a rebuild.

mod access;
mod apps;
mod batches;
mod browser;
mod capacity;
mod clients;
mod clipboard;
mod conformance;
mod devtools;
mod engines;
mod files;
mod grpc;
mod healing;
mod http;
mod images;
mod installs;
mod isolation;
mod keyboard;
mod lifecycle;
mod lifetimes;
mod mcp;
mod specs;

mod pages;
mod pointer;
mod processes;
mod screen;
mod settling;
mod site_data;
mod tabs;
mod widgets;
mod windows;
