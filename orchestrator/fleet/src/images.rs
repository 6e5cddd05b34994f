//! Images, in the server's cache and in engines.

use std::sync::Arc;

use deskbox_proto::{
    Error, Result,
    archive::Chunks,
    text,
    v1::{App, BuildImageRequest, CreateBoxRequest, ExportImageRequest, ImageInfo},
};
use deskbox_runtime::Progress;
use futures::future::join_all;

use crate::{Fleet, request};

impl Fleet {
    pub fn apps(&self) -> Vec<App> {
        deskbox_runtime::list_apps()
    }

    /// Makes an image ready on the runtime that such a box would get, and returns its name.
    pub async fn prepare(
        self: &Arc<Self>,
        request: BuildImageRequest,
        progress: &Progress,
    ) -> Result<String> {
        let BuildImageRequest {
            spec,
            placement,
            refresh,
        } = request;
        if let Some(origin) = self.origin_of(spec.as_ref())? {
            return Ok(origin.info().image);
        }
        let completed = request::complete(CreateBoxRequest {
            spec,
            placement,
            ..CreateBoxRequest::default()
        })?;
        let (spec, placement) = (
            completed.spec.unwrap_or_default(),
            completed.placement.unwrap_or_default(),
        );
        let candidates = self.hosts.any_candidates(&spec, &placement).await?;
        let image = self
            .likeliest(&candidates)
            .0
            .runtime
            .prepare(&spec, refresh, progress)
            .await?;
        if refresh {
            self.drain_pools(true).await;
        }
        Ok(image)
    }

    pub async fn export_image(&self, request: ExportImageRequest) -> Result<Chunks> {
        let spec = request::complete(CreateBoxRequest {
            spec: request.spec,
            ..CreateBoxRequest::default()
        })?
        .spec
        .unwrap_or_default();
        if self.has_replicas() {
            return Err(Error::unsupported("replicas build no images")
                .with_hint("without DESKBOX_SERVER or a context, your own machine does"));
        }
        if !spec.checkpoint.is_empty() {
            return Err(Error::unsupported("a checkpoint is no image")
                .with_hint("`deskbox checkpoint export` writes one"));
        }
        if !spec.image.is_empty() {
            return Err(Error::unsupported(
                "an engine's image is exported by the engine's own client",
            ));
        }
        let (name, version) = match request.tag.as_str() {
            "" => ("deskbox", "latest"),
            tag => tag
                .rsplit_once(':')
                .filter(|(_, version)| !version.contains('/'))
                .unwrap_or((tag, "latest")),
        };
        self.workshop
            .images
            .export_alone(&spec, format!("{name}:{version}"), self.workshop.agent()?)
            .await
    }

    /// An engine that does not answer is left out. `runtime ls` says why.
    pub async fn images(&self) -> Vec<ImageInfo> {
        let held = join_all(self.hosts.all().into_iter().map(|host| async move {
            let images = async {
                host.offer().await?;
                host.runtime.images().await
            }
            .await
            .unwrap_or_default();
            images.into_iter().map(move |image| ImageInfo {
                runtime: host.config.name.clone(),
                ..image
            })
        }));
        self.workshop
            .images
            .list()
            .into_iter()
            .chain(held.await.into_iter().flatten())
            .collect()
    }

    pub async fn remove_image(&self, name: &str) -> Result<()> {
        let (copies, others): (Vec<_>, Vec<_>) = self
            .images()
            .await
            .into_iter()
            .partition(|image| image.name == name);
        if copies.is_empty() {
            let names: Vec<_> = others.into_iter().map(|image| image.name).collect();
            return Err(Error::not_found(format!(
                "there is no image {:?}",
                text::shorten(name, 64)
            ))
            .with_hint(text::suggest(name, &names)));
        }
        // Engines come first, because they may refuse.
        for copy in copies.iter().rev() {
            match copy.runtime.as_str() {
                "" => self.workshop.images.remove(name).await?,
                runtime => self.hosts.get(runtime)?.runtime.remove_image(name).await?,
            }
        }
        Ok(())
    }
}
