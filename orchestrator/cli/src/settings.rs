//! The settings file.

use std::{io, path::Path};

use deskbox_proto::{Context, Error, Result};
use deskbox_runtime::ImageSettings;
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub image: ImageSettings,
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            read => read.context(path.display())?,
        };
        toml::from_str(&text)
            .map_err(|error| Error::invalid(error.to_string().trim_end()).within(path.display()))
    }
}
