//! Files that commands read.

use std::{
    io::{IsTerminal, Read},
    path::Path,
};

use deskbox_proto::{Context, Error, Result};

const MAX_INPUT_BYTES: u64 = 32 << 20;

/// The contents of a file, or of standard input for `-`.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    let length = match path == Path::new("-") {
        true => read(&mut std::io::stdin()),
        false => std::fs::File::open(path).and_then(|mut file| read(&mut file)),
    };
    match length.context(path.display())? as u64 > MAX_INPUT_BYTES {
        true => Err(Error::exhausted("the input is over the limit of 32 MiB")),
        false => Ok(bytes),
    }
}

/// Windows programs put a mark in front of UTF-8.
pub fn read_text(path: &Path) -> Result<String> {
    let text = String::from_utf8(read_input(path)?)
        .map_err(|_| Error::invalid(format!("{} is not UTF-8 text", path.display())))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Asks at a terminal without showing the answer, or else reads standard input. Line breaks at its end are no part of it.
pub fn read_hidden(what: &str) -> Result<String> {
    let text = match std::io::stdin().is_terminal() {
        true => rpassword::prompt_password(format!("{what}: "))
            .context(format_args!("cannot read the {what}"))?,
        false => read_text(Path::new("-"))?,
    };
    match text.trim_end_matches(['\r', '\n']) {
        "" => Err(Error::invalid(format!("the {what} is empty"))),
        text => Ok(text.to_owned()),
    }
}
