//! The `deskbox.v1` API, and everything that is derived from it without knowing any one operation.

pub mod apps;
pub mod archive;
pub mod boot;
mod bundle;
pub mod calls;
pub mod catalog;
pub mod channel;
pub mod check;
mod element;
mod error;
pub mod excerpt;
pub mod freezer;
mod geometry;
pub mod guard;
pub mod json;
pub mod line;
pub mod log;
mod mount;
pub mod openapi;
mod outcome;
mod overlay;
pub mod policy;
pub mod rest;
pub mod schema;
pub mod secrets;
pub mod serve;
pub mod shape;
pub mod text;
pub mod transport;
pub mod tunnel;
pub mod units;
mod view;

/// The generated messages, clients and servers.
#[allow(clippy::all, unused_qualifications)]
pub mod v1 {
    tonic::include_proto!("deskbox.v1");
}

pub use bundle::bundle;
pub use error::{Context, Result, root_cause};
pub use v1::{Error, ErrorCode};

/// The encoded `FileDescriptorSet` of the API, with its options and comments.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// The version that the agent and the orchestrator report.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

impl v1::HealthResponse {
    pub fn ok() -> Self {
        Self {
            status: "ok".to_owned(),
            version: VERSION.to_owned(),
        }
    }
}

impl v1::BoxSpec {
    /// Whether it names a user's image in place of ours.
    pub fn has_own_image(&self) -> bool {
        !self.image.is_empty() || !self.image_dir.is_empty()
    }
}
