//! An engine follows links on its way to a mount's place. So the box's root could have a folder that
//! it writes laid over the agent, and run its own program with the rights of the next boot.

use std::{
    io,
    path::{Path, PathBuf},
};

use bollard::query_parameters::{ContainerArchiveInfoOptions, DownloadFromContainerOptions};
use deskbox_proto::{Context, Error, Result};
use futures::{StreamExt, TryStreamExt};
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::client::{Engine, if_found};

/// Go's `fs.ModeSymlink`.
const LINK_MODE: u32 = 1 << 27;

impl Engine {
    /// The container must not be running.
    pub async fn check_no_link_leads_to(&self, container: &str, target: &Path) -> Result<()> {
        // A mount at the top cannot be moved aside.
        if target.ancestors().count() <= 2 {
            return Ok(());
        }
        let mut steps: Vec<_> = target.ancestors().collect();
        steps.pop();
        for step in steps.into_iter().rev() {
            let options = ContainerArchiveInfoOptions {
                path: step.display().to_string(),
            };
            let Some(found) = if_found(
                self.api
                    .get_container_archive_info(container, Some(options))
                    .await,
            )?
            else {
                break;
            };
            let is_link = found.file_mode & LINK_MODE != 0
                || !found.link_target.is_empty() && Path::new(&found.link_target) != step;
            if is_link
                || self.is_podman && step == target && self.lists_as_link(container, target).await?
            {
                let problem =
                    Error::precondition(format!("{} is a link in the box", step.display()));
                return Err(problem.within(format_args!("cannot mount at {}", target.display())));
            }
        }
        Ok(())
    }

    /// Asked about a mount's place, Podman describes the host's folder. The folder above tells the truth.
    async fn lists_as_link(&self, container: &str, target: &Path) -> Result<bool> {
        let above = target.parent().unwrap_or(target);
        let options = DownloadFromContainerOptions {
            path: above.display().to_string(),
        };
        let archive = self
            .api
            .download_from_container(container, Some(options))
            .map_err(io::Error::other)
            .boxed();
        let mut archive = tar::Archive::new(SyncIoBridge::new(StreamReader::new(archive)));
        let wanted: PathBuf = [above, target]
            .iter()
            .filter_map(|path| path.file_name())
            .collect();
        let search = move || {
            for entry in archive.entries()? {
                let entry = entry?;
                if entry.path()? == wanted {
                    return Ok(!entry.header().entry_type().is_dir());
                }
            }
            io::Result::Ok(false)
        };
        let found = tokio::task::spawn_blocking(search).await;
        found
            .map_err(io::Error::from)
            .flatten()
            .context(format_args!("cannot look into {}", above.display()))
    }
}
