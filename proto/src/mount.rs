//! A mount's short form, `HOST:BOX[:ro]`.

use std::{fmt, str::FromStr};

use crate::{Error, Result, text, v1::Mount};

impl FromStr for Mount {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let is_mode = |(_, mode): &(&str, &str)| ["ro", "rw"].contains(&&*mode.to_lowercase());
        let (paths, mode) = written
            .rsplit_once(':')
            .filter(is_mode)
            .unwrap_or((written, ""));
        match paths.rsplit_once(':') {
            Some((source, target)) if !source.is_empty() && target.starts_with('/') => Ok(Self {
                source: source.to_owned(),
                target: target.to_owned(),
                read_only: mode.eq_ignore_ascii_case("ro"),
            }),
            _ => Err(
                Error::invalid(format!("{:?} is not a mount", text::shorten(written, 200)))
                    .with_hint(
                        "write HOST_FOLDER:/BOX_FOLDER, and add :ro for one that is only read",
                    ),
            ),
        }
    }
}

impl fmt::Display for Mount {
    fn fmt(&self, output: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            output,
            "{}:{}{}",
            self.source,
            self.target,
            if self.read_only { ":ro" } else { "" }
        )
    }
}
