//! Getting an image into an engine.

use std::{collections::HashMap, io, time::Duration};

use bollard::{
    body_full, body_try_stream,
    models::{BuildInfo, ImageConfig},
    query_parameters::{
        BuildImageOptions, CreateImageOptions, ImportImageOptions, InspectImageOptions,
        ListImagesOptions, RemoveImageOptions,
    },
};
use deskbox_proto::{
    Error, Result,
    archive::Chunks,
    text,
    v1::{BoxSpec, ImageInfo, Log},
};
use futures::{Stream, StreamExt, TryStreamExt};
use tokio::sync::Mutex;

use super::client::{Engine, explain, if_found};
use crate::{
    Images, Progress,
    image::{CONTRACT, OwnFolder, Recipe},
};

/// No registry has this host, so that no engine ever pulls a stranger's image in place of ours.
const REPOSITORY: &str = "localhost/deskbox";
const TRANSFER_DEADLINE: Duration = Duration::from_secs(3600);

fn tag_of(name: &str) -> String {
    format!("{REPOSITORY}:{name}")
}

fn as_body(chunks: Chunks) -> impl Stream<Item = io::Result<bytes::Bytes>> {
    chunks.map_err(io::Error::other)
}

impl Engine {
    pub async fn image_config(&self, reference: &str) -> Result<Option<ImageConfig>> {
        let found = if_found(
            self.api
                .inspect_image(reference, None::<InspectImageOptions>)
                .await,
        )?;
        Ok(found.map(|image| image.config.unwrap_or_default()))
    }

    /// Returns the reference of the image for `spec`. Only the holder of `transfers` builds, loads or pulls.
    pub async fn ensure_image(
        &self,
        images: &Images,
        spec: &BoxSpec,
        refresh: bool,
        progress: &Progress,
        transfers: &Mutex<()>,
    ) -> Result<String> {
        let folder = (!spec.image_dir.is_empty())
            .then(|| OwnFolder::read(&spec.image_dir))
            .transpose()?;
        let reference = match &folder {
            Some(folder) => tag_of(&folder.image_name().await?),
            None if spec.image.is_empty() => tag_of(&Recipe::of(spec).name),
            None => spec.image.clone(),
        };
        if refresh || self.image_config(&reference).await?.is_none() {
            progress("Waiting for the engine", 0.0);
            let _transferring = transfers.lock().await;
            if refresh || self.image_config(&reference).await?.is_none() {
                match folder {
                    Some(folder) if folder.dockerfile.is_some() => {
                        let options = BuildImageOptions {
                            dockerfile: folder.dockerfile.clone().unwrap_or_default(),
                            ..building(&reference, refresh)
                        };
                        let context = body_try_stream(as_body(folder.stream()));
                        follow(
                            self.patient().build_image(options, None, Some(context)),
                            progress,
                        )
                        .await?;
                    }
                    Some(_) => {
                        self.load(images, spec, refresh, &reference, progress)
                            .await?
                    }
                    None if spec.image.is_empty() => {
                        self.make_ours(images, spec, refresh, &reference, progress)
                            .await?
                    }
                    None => self.pull(&reference, progress).await?,
                }
            }
        }
        if spec.has_own_image() {
            self.check_contract(&reference).await?;
        }
        Ok(reference)
    }

    pub fn patient(&self) -> bollard::Docker {
        self.api.clone().with_timeout(TRANSFER_DEADLINE)
    }

    async fn check_contract(&self, reference: &str) -> Result<()> {
        let (label, version) = CONTRACT;
        let labels = self
            .image_config(reference)
            .await?
            .and_then(|config| config.labels)
            .unwrap_or_default();
        let problem = match labels.get(label) {
            Some(found) if found == version => return Ok(()),
            Some(found) => format!(
                "has {label}={:?}, and this deskbox knows only {version}",
                text::shorten(found, 20)
            ),
            None => format!("lacks the label {label}"),
        };
        Err(Error::precondition(format!("the image {reference} {problem}")).with_hint(format!(
            "give it Xvfb, dbus-daemon and a window manager, as docs/images.md says, and then `LABEL {label}={version}`"
        )))
    }

    /// What is built already is loaded. Otherwise it is built on a registry's Debian, or failing that, here.
    async fn make_ours(
        &self,
        images: &Images,
        spec: &BoxSpec,
        refresh: bool,
        tag: &str,
        progress: &Progress,
    ) -> Result<()> {
        let recipe = Recipe::of(spec);
        if !refresh && images.has_packages_of(&recipe) {
            return self.load(images, spec, false, tag, progress).await;
        }
        let base = images.base_of(&recipe);
        if self.image_config(&base).await?.is_none()
            && let Err(unpulled) = self.pull(&base, progress).await
        {
            let loaded = self.load(images, spec, refresh, tag, progress).await;
            return loaded.map_err(|error| {
                error.within(format_args!(
                    "{}; and building it here failed",
                    unpulled.message
                ))
            });
        }
        let context = body_full(images.context_of(&recipe)?);
        follow(
            self.patient()
                .build_image(building(tag, refresh), None, Some(context)),
            progress,
        )
        .await
    }

    async fn load(
        &self,
        images: &Images,
        spec: &BoxSpec,
        refresh: bool,
        tag: &str,
        progress: &Progress,
    ) -> Result<()> {
        let hold = images.hold().await?;
        let archive = images.export(
            &images.ensure(spec, refresh, progress).await?,
            tag.to_owned(),
            None,
        )?;
        drop(hold);
        progress("Loading the image into the engine", 0.9);
        self.load_archive(archive).await
    }

    pub async fn load_archive(&self, archive: Chunks) -> Result<()> {
        let options = ImportImageOptions {
            quiet: true,
            ..ImportImageOptions::default()
        };
        follow(
            self.patient()
                .import_image(options, body_try_stream(as_body(archive)), None),
            &|_, _| {},
        )
        .await
    }

    async fn pull(&self, reference: &str, progress: &Progress) -> Result<()> {
        progress(&format!("Pulling {reference}"), 0.02);
        // Without a tag, an engine pulls every one.
        let is_bare = !reference
            .rsplit('/')
            .next()
            .unwrap_or_default()
            .contains([':', '@']);
        let options = CreateImageOptions {
            from_image: Some(reference.to_owned()),
            tag: is_bare.then(|| "latest".to_owned()),
            ..CreateImageOptions::default()
        };
        let pulled = self
            .patient()
            .create_image(Some(options), None, None)
            .try_for_each(async |_| Ok(()))
            .await;
        pulled.map_err(|error| {
            explain(error)
                .within(format_args!("cannot pull {reference}"))
                .with_hint(
                    "if its registry needs a login, pull it with the engine's own client first",
                )
        })
    }

    pub async fn list_images(&self) -> Result<Vec<ImageInfo>> {
        let filters = HashMap::from([("reference".to_owned(), vec![REPOSITORY.to_owned()])]);
        let listed = self
            .api
            .list_images(Some(ListImagesOptions {
                filters: Some(filters),
                ..ListImagesOptions::default()
            }))
            .await;
        let mut images = Vec::new();
        for image in listed.map_err(explain)? {
            images.extend(
                image
                    .repo_tags
                    .iter()
                    .filter_map(|tag| tag.strip_prefix(&tag_of("")))
                    .map(|name| ImageInfo {
                        name: name.to_owned(),
                        built_at: Some(prost_types::Timestamp {
                            seconds: image.created,
                            nanos: 0,
                        }),
                        size_bytes: image.size.try_into().unwrap_or(0),
                        ..ImageInfo::default()
                    }),
            );
        }
        Ok(images)
    }

    /// Never by force, with which Podman would remove the image's containers too.
    pub async fn remove_image(&self, name: &str) -> Result<()> {
        if_found(
            self.api
                .remove_image(&tag_of(name), None::<RemoveImageOptions>, None)
                .await,
        )
        .map(drop)
    }
}

fn building(tag: &str, refresh: bool) -> BuildImageOptions {
    BuildImageOptions {
        t: Some(tag.to_owned()),
        nocache: refresh,
        rm: true,
        forcerm: true,
        ..BuildImageOptions::default()
    }
}

async fn follow(
    steps: impl Stream<Item = Result<BuildInfo, bollard::errors::Error>>,
    progress: &Progress,
) -> Result<()> {
    let (mut steps, mut recent, mut lines) = (
        std::pin::pin!(steps),
        std::collections::VecDeque::new(),
        0.0,
    );
    while let Some(step) = steps.next().await {
        let said = step.map_err(|error| {
            let log = Log {
                text: recent.iter().cloned().collect(),
                omitted_bytes: 0,
            };
            explain(error).with_hint(format!("its output ends with: {}", log.last_words()))
        })?;
        let Some(said) = said
            .stream
            .filter(|said| !said.trim().is_empty() && !said.contains("intermediate container"))
        else {
            continue;
        };
        // A build does not say how long it is. Ours prints about 2,000 lines.
        lines += said.lines().count() as f64;
        progress(
            &text::shorten(said.trim().lines().last().unwrap_or_default(), 80),
            lines / (lines + 500.0),
        );
        recent.push_back(said);
        if recent.len() > 5 {
            recent.pop_front();
        }
    }
    Ok(())
}
