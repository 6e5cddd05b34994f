//! Where deskbox keeps things on this machine.

use std::{
    env,
    fs::{DirBuilder, File},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{self, PathBuf},
};

use deskbox_proto::{Context, Error, Result};
use etcetera::base_strategy::{BaseStrategy, Xdg};

#[derive(Clone)]
pub struct Home {
    pub state: PathBuf,
    pub cache: PathBuf,
    pub settings: PathBuf,
}

impl Home {
    /// From `DESKBOX_HOME` and `DESKBOX_CACHE`, or else the XDG directories.
    pub fn locate() -> Result<Self> {
        let chosen = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(|value| path::absolute(value).context(name))
                .transpose()
        };
        let standard = |pick: fn(&Xdg) -> PathBuf| match Xdg::new() {
            Ok(directories) => Ok(pick(&directories).join("deskbox")),
            Err(_) => Err(Error::precondition("there is no home folder")
                .with_hint("set DESKBOX_HOME and DESKBOX_CACHE")),
        };
        let home = chosen("DESKBOX_HOME")?;
        Ok(Self {
            state: home.clone().map_or_else(
                || standard(|xdg| xdg.state_dir().unwrap_or_else(|| xdg.data_dir())),
                Ok,
            )?,
            cache: chosen("DESKBOX_CACHE")?.map_or_else(|| standard(Xdg::cache_dir), Ok)?,
            settings: home
                .map_or_else(|| standard(Xdg::config_dir), Ok)?
                .join("config.toml"),
        })
    }

    pub fn socket(&self) -> PathBuf {
        self.state.join("server.sock")
    }

    /// Opens a state file for appending. It is made, for its owner alone, if it does not exist.
    pub fn open(&self, name: &str) -> Result<File> {
        let path = self.state.join(name);
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&self.state)
            .and_then(|()| {
                File::options()
                    .read(true)
                    .append(true)
                    .create(true)
                    .mode(0o600)
                    .open(&path)
            })
            .context(format_args!("cannot open {}", path.display()))
    }

    /// Waits until the state file `name` is ours alone. It stays so until the result is dropped.
    pub async fn lock(&self, name: &str) -> Result<File> {
        let file = self.open(name)?;
        // A thread of its own, because a runtime that shuts down waits for its blocking tasks.
        let (sender, locked) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || sender.send(file.lock().map(|()| file)));
        locked
            .await
            .expect("the thread answers")
            .context(format_args!("cannot lock {name}"))
    }
}
