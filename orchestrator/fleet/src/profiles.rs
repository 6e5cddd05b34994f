//! Browser profiles that outlive their boxes. Each is an archive here, so that any runtime can take it.

use std::{
    fs::{self, File},
    io,
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use deskbox_proto::{
    Context, Error, ErrorCode, Result,
    archive::{self, ChunkReader},
    boot::BROWSER_PROFILE,
    text,
    units::show_bytes,
    v1::{
        BoxRequest, BoxState, DownloadRequest, ProfileInfo, UploadRequest,
        agent_client::AgentClient, files_client::FilesClient,
    },
};
use futures::{FutureExt, StreamExt, stream};

use crate::{Fleet, entry::Entry};

const SUFFIX: &str = ".tar.zst";
const MAX_BYTES: u64 = 4 << 30;
const SAVE_DEADLINE: Duration = Duration::from_secs(300);

impl Fleet {
    fn profile_path(&self, name: &str) -> PathBuf {
        self.profiles.join(format!("{name}{SUFFIX}"))
    }

    pub fn profiles(&self) -> Vec<ProfileInfo> {
        let files = fs::read_dir(&self.profiles).into_iter().flatten().flatten();
        let saved = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(SUFFIX)?.to_owned()));
        let held = self
            .registry
            .entries()
            .into_iter()
            .map(|entry| entry.placement().profile);
        let names: std::collections::BTreeSet<_> =
            saved.chain(held).filter(|name| !name.is_empty()).collect();
        let describe = |name: String| {
            let file = fs::metadata(self.profile_path(&name)).ok();
            ProfileInfo {
                size_bytes: file.as_ref().map_or(0, fs::Metadata::len),
                saved_at: file.and_then(|file| file.modified().ok()).map(Into::into),
                holder: self.registry.holder_of(&name).unwrap_or_default(),
                name,
            }
        };
        names.into_iter().map(describe).collect()
    }

    pub fn remove_profile(&self, name: &str) -> Result<()> {
        let name = name.to_lowercase();
        text::check_name(&name, "a profile's")?;
        self.registry.check_is_free("", &name)?;
        match fs::remove_file(self.profile_path(&name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(Error::not_found(format!("there is no profile {name:?}"))
                    .with_hint("`deskbox profile ls` lists them"))
            }
            removed => removed.context("cannot remove the profile"),
        }
    }

    pub(crate) async fn load_profile(&self, entry: &Entry) -> Result<()> {
        let name = entry.placement().profile;
        if name.is_empty() {
            return Ok(());
        }
        let doing = format!("cannot load the profile {name}");
        let file = match File::open(self.profile_path(&name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            opened => opened.context(&doing)?,
        };
        let (folder, own_name) = BROWSER_PROFILE.rsplit_once('/').expect("it is in a folder");
        let first = UploadRequest {
            path: format!("{folder}/"),
            name: own_name.to_owned(),
            ..UploadRequest::default()
        };
        let chunks = archive::streamed(move |output| Ok(zstd::stream::copy_decode(file, output)?));
        // After a failure no end is sent, and the box refuses the upload.
        let parts = chunks.map(|chunk| {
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
        deskbox_runtime::private_folder(&self.profiles)?;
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
        let (chunks, mut reader) = ChunkReader::new();
        // Only its holder writes a profile, so the name of the unfinished file is its alone.
        let (path, unfinished) = (
            self.profile_path(name),
            self.profiles.join(format!("{name}.unfinished")),
        );
        let writing = tokio::task::spawn_blocking(move || {
            let mut write = || {
                let mut compressed = zstd::Encoder::new(File::create(&unfinished)?, 1)?;
                io::copy(&mut reader, &mut compressed)?;
                compressed.finish()?.sync_all()?;
                fs::rename(&unfinished, &path)
            };
            write().inspect_err(|_| drop(fs::remove_file(&unfinished)))
        });
        let mut total = 0;
        while let Some(part) = parts.message().await? {
            total += part.archive.len() as u64;
            if total > MAX_BYTES {
                return Err(Error::exhausted(format!(
                    "it is larger than {}",
                    show_bytes(MAX_BYTES)
                )));
            }
            if chunks.send(Some(part.archive)).await.is_err() {
                break;
            }
        }
        let _ = chunks.send(None).await;
        writing
            .await
            .map_err(io::Error::from)
            .flatten()
            .context("cannot write it")
    }
}
