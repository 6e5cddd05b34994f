//! End-to-end tests. They are one executable, because linking is the slow part of a rebuild.

mod apps;
mod batches;
mod browser;
mod clipboard;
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
mod pointer;
mod processes;
mod screen;
mod settling;
mod windows;
