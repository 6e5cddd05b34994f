//! End-to-end tests. They are one executable, because linking is the slow part of a rebuild.

mod apps;
mod batches;
mod browser;
mod clipboard;
mod devtools;
mod files;
mod grpc;
mod healing;
mod http;
mod images;
mod isolation;
mod keyboard;
mod lifecycle;
mod mcp;
mod network;
mod pages;
mod pointer;
mod processes;
mod screen;
mod settling;
mod site_data;
mod tabs;
mod widgets;
mod windows;
