//! Browser profiles that outlive their boxes. Each is an archive in the object store, so that any runtime can take it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use deskbox_proto::{
    Error, ErrorCode, Result,
    archive::at_most,
    boot::BROWSER_PROFILE,
    text,
    v1::{
        BoxRequest, BoxState, DownloadRequest, ProfileInfo, UploadRequest,
        agent_client::AgentClient, files_client::FilesClient,
    },
};
use deskbox_runtime::{compressed, decompressed};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use crate::{Fleet, entry::Entry};

const FOLDER: &str = "profiles";
const SUFFIX: &str = ".tar.zst";
const MAX_BYTES: u64 = 4 << 30;
const SAVE_DEADLINE: Duration = Duration::from_secs(300);

fn path_of(name: &str) -> String {
    format!("{FOLDER}/{name}{SUFFIX}")
}

impl Fleet {
    pub async fn profiles(&self) -> Result<Vec<ProfileInfo>> {
        let held = self
            .registry
            .entries()
            .into_iter()
            .map(|entry| (entry.placement().profile, None));
        let saved = self.workshop.objects.list(FOLDER).await?;
        let saved = saved.iter().filter_map(|object| {
            Some((object.name.strip_suffix(SUFFIX)?.to_owned(), Some(object)))
        });
        let all: BTreeMap<_, _> = held
            .chain(saved)
            .filter(|(name, _)| !name.is_empty())
            .collect();
        Ok(all
            .into_iter()
            .map(|(name, object)| ProfileInfo {
                size_bytes: object.map_or(0, |object| object.size_bytes),
                saved_at: object.map(|object| object.written.into()),
                holder: self.registry.holder_of(&name).unwrap_or_default(),
                name,
            })
            .collect())
    }

    pub async fn remove_profile(&self, name: &str) -> Result<()> {
        let name = name.to_lowercase();
        text::check_name(&name, "a profile's")?;
        self.registry.check_is_free("", &name)?;
        if self
            .profiles()
            .await?
            .iter()
            .all(|profile| profile.name != name)
        {
            return Err(Error::not_found(format!("there is no profile {name:?}"))
                .with_hint("`deskbox profile ls` lists them"));
        }
        self.workshop.objects.remove(vec![path_of(&name)]).await
    }

    pub(crate) async fn load_profile(&self, entry: &Entry) -> Result<()> {
        let name = entry.placement().profile;
        if name.is_empty() {
            return Ok(());
        }
        let doing = format!("cannot load the profile {name}");
        let Some(saved) = self
            .workshop
            .objects
            .read(&path_of(&name))
            .await
            .map_err(|error| error.within(&doing))?
        else {
            return Ok(());
        };
        let (folder, own_name) = BROWSER_PROFILE.rsplit_once('/').expect("it is in a folder");
        let first = UploadRequest {
            path: format!("{folder}/"),
            name: own_name.to_owned(),
            ..UploadRequest::default()
        };
        // After a failure no end is sent, and the box refuses the upload.
        let parts = decompressed(saved).map(|chunk| {
            chunk.ok().map(|archive| UploadRequest {
                archive,
                ..UploadRequest::default()
            })
        });
        let whole = stream::iter([Some(first)])
            .chain(parts)
            .chain(stream::iter([Some(UploadRequest {
                end: true,
                ..UploadRequest::default()
            })]));
        let requests = Box::pin(tokio_stream::StreamExt::map_while(whole, |request| request));
        let uploaded = FilesClient::new(entry.agent.clone())
            .upload(requests)
            .boxed()
            .await;
        uploaded
            .map(drop)
            .map_err(|status| Error::from(status).within(doing))
    }

    /// Closes the box's browser and keeps its profile, if it has one. A box that does not run is started for that.
    pub(crate) async fn save_profile(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<()> {
        let name = entry.placement().profile;
        let is_at_rest = !matches!(entry.state(), BoxState::Ready | BoxState::Paused);
        if name.is_empty() || is_at_rest && entry.notes.lock().profile_is_saved {
            return Ok(());
        }
        self.wake(entry).await?;
        let saved = tokio::time::timeout(SAVE_DEADLINE, self.fetch_profile(entry, &name)).await;
        saved.map_err(|_| Error::timeout("the box did not give it within 5m"))??;
        entry.notes.lock().profile_is_saved = true;
        Ok(())
    }

    async fn fetch_profile(&self, entry: &Entry, name: &str) -> Result<()> {
        AgentClient::new(entry.agent.clone())
            .quit_browser(BoxRequest::default())
            .await?;
        let request = DownloadRequest {
            path: BROWSER_PROFILE.to_owned(),
            ..DownloadRequest::default()
        };
        let mut parts = FilesClient::new(entry.agent.clone())
            .download(request)
            .await?
            .into_inner();
        match parts.message().await.map_err(Error::from) {
            // The browser has never run.
            Err(error) if error.code() == ErrorCode::NotFound => return Ok(()),
            size => size?,
        };
        let archive = at_most(
            MAX_BYTES,
            parts
                .map_ok(|part| part.archive)
                .map_err(Error::from)
                .boxed(),
        );
        self.workshop
            .objects
            .write(&path_of(name), compressed(archive))
            .await
            .map(drop)
    }
}
