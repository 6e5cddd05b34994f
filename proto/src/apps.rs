//! The format of the app catalog, which the image builder and the agent both read.

use std::collections::BTreeMap;

use serde::Deserialize;

/// Where a box has the catalog.
pub const CATALOG_PATH: &str = "/etc/deskbox/apps.toml";
/// A box has this file when one of its apps needs the display to load GLX.
pub const GLX_MARKER_PATH: &str = "/etc/deskbox/glx";

pub type Catalog = BTreeMap<String, App>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct App {
    pub summary: String,
    #[serde(default)]
    pub packages: Vec<String>,
    /// Empty when there is nothing to launch.
    #[serde(default)]
    pub command: Vec<String>,
    #[serde(default)]
    pub glx: bool,
}
