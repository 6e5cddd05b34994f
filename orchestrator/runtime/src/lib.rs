//! Where boxes run, and the images that they run from. Nothing here knows a desktop operation.

mod helper;
mod host;
mod image;
mod local;

use async_trait::async_trait;
use deskbox_proto::{
    Result,
    v1::{BoxInfo, BoxSpec, Check, Log},
};
use tokio::io::{AsyncRead, AsyncWrite};

pub use helper::{HELPER_ARGUMENT, helper_main};
pub use image::{ImageSettings, Images, Progress, list_apps, resolve_apps};
pub use local::LocalRuntime;

/// A byte stream to a box's agent.
pub trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

/// Boxes outlive the orchestrator, so a runtime finds each one again from its id alone.
#[async_trait]
pub trait Runtime: Send + Sync {
    /// Whether this host can run boxes, and what to do where it cannot.
    async fn check(&self) -> Vec<Check>;

    /// Makes the image for `spec` ready to start from, and returns its name.
    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String>;

    /// Starts a box, and records in `info` the limits that it got and what it lacks.
    /// After a failure, the caller removes it.
    async fn create(&self, info: &mut BoxInfo) -> Result<()>;

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>>;

    /// Resolves once the box is not running.
    async fn ended(&self, id: &str) -> Result<()>;

    async fn console(&self, id: &str) -> Result<Log>;

    /// Removes all that there is of a box, however far its creation got.
    async fn remove(&self, id: &str) -> Result<()>;
}
