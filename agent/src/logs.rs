//! The output of the desktop's programs, in files of bounded size.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    process::Command,
};

use deskbox_proto::{Context, Error, Result, text, v1::Log};
use tokio::io::AsyncReadExt;

use crate::{
    process::pipe_for,
    session::{self, User},
};

/// Past this, a log drops its older part.
const MAX_BYTES: u64 = 1 << 20;

pub fn folder() -> String {
    session::folder("/var/log/deskbox")
}

fn path_of(name: &str) -> PathBuf {
    Path::new(&folder()).join(format!("{name}.log"))
}

pub fn remove(name: &str) {
    let _ = fs::remove_file(path_of(name));
}

/// Sends all that `command` prints to the log `name`.
pub fn attach(command: &mut Command, name: &str, user: User) -> io::Result<()> {
    attach_to(command, path_of(name), user)
}

pub fn attach_to(command: &mut Command, path: PathBuf, user: User) -> io::Result<()> {
    // A program outlives an attached agent, and a pipe without a reader would then end it.
    if session::attached().is_some() {
        let file = File::options().create(true).append(true).open(path)?;
        command.stdout(file.try_clone()?).stderr(file);
        return Ok(());
    }
    let (writer, mut reader) = pipe_for(user)?;
    // A full disk must not stall the program, so what cannot be written is dropped.
    let _ = append(&path, b"");
    tokio::spawn(async move {
        let mut buffer = vec![0; 8192];
        while let Ok(count @ 1..) = reader.read(&mut buffer).await {
            let _ = append(&path, &buffer[..count]);
        }
    });
    let writer = writer.into_blocking_fd()?;
    command.stdout(writer.try_clone()?).stderr(writer);
    Ok(())
}

fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() > MAX_BYTES {
        let kept = Log::tail_of(path)?.text;
        file.set_len(0)?;
        file.write_all(kept.as_bytes())?;
    }
    file.write_all(bytes)
}

pub fn read(name: &str) -> Result<Log> {
    let entries = fs::read_dir(folder())
        .context("cannot list the logs")?
        .flatten();
    let mut names: Vec<_> = entries
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".log")?.to_owned()))
        .collect();
    if !names.iter().any(|known| known == name) {
        names.sort();
        let error = Error::not_found(format!(
            "there is no log named {:?}",
            text::shorten(name, 64)
        ));
        return Err(error.with_hint(text::suggest(name, &names)));
    }
    Log::tail_of(&path_of(name)).context(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chatty_log_stays_small_and_keeps_its_end() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for line in 0..1000 {
            append(file.path(), format!("{line:>8000}\n").as_bytes()).unwrap();
        }
        let kept = fs::read_to_string(file.path()).unwrap();
        assert!(kept.len() < 1_100_000);
        assert!(kept.ends_with(" 999\n") && kept.contains(" 980\n"));
    }
}
