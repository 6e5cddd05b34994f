//! Starting an app, and finding its window.

use std::{path::Path, sync::Arc, time::Duration};

use deskbox_desktop::Screen;
use deskbox_proto::{
    Error, Result,
    apps::{CATALOG_PATH, Catalog},
    boot::stretched,
    text,
    units::{LONGEST_WAIT, bounded_duration, show_duration},
    v1::{LaunchRequest, Window},
};

use crate::{
    control::{self, Request},
    invocation::Invocation,
    logs,
    session::{ScreenId, attached, read_toml},
};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
/// A program that exits at once may have gone into the background.
const BACKGROUND_PATIENCE: Duration = Duration::from_secs(10);
/// Or it has handed over to a running copy.
const HANDOVER_PATIENCE: Duration = Duration::from_millis(1500);

pub struct Launch {
    app: String,
    argv: Vec<String>,
    timeout: Duration,
}

impl Launch {
    pub fn check(request: &LaunchRequest) -> Result<Self> {
        let catalog = launchable()?;
        let name = request.app.to_lowercase();
        let mut argv = match catalog.get(&name) {
            Some(app)
                if app
                    .packages
                    .first()
                    .is_some_and(|package| !is_installed(package)) =>
            {
                return Err(
                    Error::not_found(format!("this box was made without {name}"))
                        .with_hint(format!("start one with `deskbox new --app {name}`")),
                );
            }
            Some(app) => app.command.clone(),
            None => vec![request.app.clone()],
        };
        argv.extend(request.arguments.iter().cloned());
        Ok(Self {
            app: name,
            argv,
            timeout: bounded_duration(
                "timeout",
                request.timeout,
                stretched(DEFAULT_TIMEOUT),
                LONGEST_WAIT,
            )?,
        })
    }

    /// Returns the id of its window.
    pub async fn run(self, id: ScreenId, screen: &Arc<Screen>) -> Result<u32> {
        screen
            .check_lists_windows()
            .map_err(|error| error.with_hint("start the program with `exec --detach`"))?;
        let before = screen.windows().await?;
        let known: Vec<u32> = before.iter().map(|window| window.id).collect();
        let find_new = move |windows: Vec<Window>| {
            windows
                .into_iter()
                .map(|window| window.id)
                .find(|id| !known.contains(id))
        };
        let invocation = Invocation {
            argv: self.argv.clone(),
            screen: id,
            ..Invocation::default()
        };
        let job = control::ask_for_job(&Request::Spawn(String::new(), invocation))
            .await
            .map_err(|error| self.suggest(error))?;
        let shown = text::shorten(&self.app, 64);
        let no_window = || {
            Error::timeout(format!(
                "{shown} opened no window within {}",
                show_duration(self.timeout)
            ))
            .with_hint(format!("see `deskbox logs BOX {}`", job.name))
        };

        let mut appearing = std::pin::pin!(screen.await_windows(self.timeout, find_new));
        let end = Request::AwaitJob(job.pid);
        let ended = tokio::select! {
            window = &mut appearing => return window?.ok_or_else(no_window),
            ended = control::ask_for_job(&end) => ended?,
        };
        let code = ended.exit_code.unwrap_or(0);
        let ended_without = || {
            let words = logs::read(&job.name).unwrap_or_default().last_words();
            let said = if words.is_empty() {
                words
            } else {
                format!(": {words}")
            };
            Error::precondition(format!(
                "{shown} ended with status {code} and opened no window{said}"
            ))
        };
        if code != 0 {
            return Err(ended_without());
        }
        let program = Path::new(&self.argv[0])
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let is_copy = |window: &&Window| {
            let class = window.class.to_lowercase();
            !class.is_empty()
                && class.contains(if self.app == "browser" {
                    "chromium"
                } else {
                    &program
                })
        };
        // With no copy running, its window may still come.
        let patience = if before.iter().any(|window| is_copy(&window)) {
            HANDOVER_PATIENCE
        } else {
            BACKGROUND_PATIENCE
        };
        match tokio::time::timeout(patience, appearing).await {
            Ok(window) => window?.ok_or_else(no_window),
            Err(_) => screen
                .windows()
                .await?
                .iter()
                .find(is_copy)
                .map(|window| window.id)
                .ok_or_else(ended_without),
        }
    }

    fn suggest(&self, error: Error) -> Error {
        match launchable() {
            Ok(catalog) if error.hint.is_empty() => error.with_hint(text::suggest(
                &self.app,
                &catalog.keys().collect::<Vec<_>>(),
            )),
            _ => error,
        }
    }
}

fn launchable() -> Result<Catalog> {
    let mut catalog: Catalog = match attached() {
        Some(_) => Catalog::default(),
        None => read_toml(CATALOG_PATH)?,
    };
    catalog.retain(|_, app| !app.command.is_empty());
    Ok(catalog)
}

fn is_installed(package: &str) -> bool {
    Path::new("/usr/share/doc")
        .join(package)
        .symlink_metadata()
        .is_ok()
}
