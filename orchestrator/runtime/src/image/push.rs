//! Pushing an image that was built here to a registry, with the agent as its last layer.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use deskbox_proto::{Context, Error, Result, root_cause, text};
use futures::TryStreamExt;
use oci_client::{
    Client, Reference, RegistryOperation,
    client::{ClientConfig, ClientProtocol},
    errors::OciDistributionError as Failure,
    secrets::RegistryAuth,
};
use serde_json::json;
use tokio_util::io::ReaderStream;
use url::{Position, Url};

use super::{
    CONTRACT, Images, Progress, Recipe, agent_layer,
    export::{describe, manifest_of, media_type},
    layers::digest_of,
};
use crate::blocking;

const CONNECT_DEADLINE: Duration = Duration::from_secs(30);
/// The part of the progress bar that building takes. Pushing has the rest.
const BUILD_SHARE: f64 = 0.6;

/// A tag in a registry.
pub struct Destination {
    client: Client,
    image: Reference,
    login: RegistryAuth,
}

struct Blob {
    path: PathBuf,
    digest: (String, u64),
}

fn explain(failure: Failure) -> Error {
    let message = format!(
        "the registry failed: {}",
        text::shorten(&root_cause(&failure), 400)
    );
    match failure {
        Failure::RequestError(_)
        | Failure::ServerError {
            code: 429 | 500.., ..
        } => Error::unavailable(message).with_retry(true),
        _ => Error::precondition(message),
    }
}

impl Destination {
    pub fn new(
        registry: &Url,
        repository: String,
        tag: &str,
        login: (String, String),
    ) -> Result<Self> {
        let settings = ClientConfig {
            protocol: if registry.scheme() == "http" {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            use_monolithic_push: true,
            connect_timeout: Some(CONNECT_DEADLINE),
            ..ClientConfig::default()
        };
        Ok(Self {
            client: Client::try_from(settings).map_err(explain)?,
            image: Reference::with_tag(
                registry[Position::BeforeHost..Position::AfterPort].to_owned(),
                repository,
                tag.to_owned(),
            ),
            login: RegistryAuth::Basic(login.0, login.1),
        })
    }

    /// A registry may refuse to speak of a repository that it does not have yet.
    pub async fn exists(&self) -> Result<bool> {
        match self
            .client
            .fetch_manifest_digest(&self.image, &self.login)
            .await
            .map_err(explain)
        {
            Err(error) if error.retryable => Err(error),
            found => Ok(found.is_ok()),
        }
    }

    async fn send(
        &self,
        Blob {
            path,
            digest: (digest, size),
        }: &Blob,
    ) -> Result<()> {
        let digest = format!("sha256:{digest}");
        if !self
            .client
            .blob_exists(&self.image, &digest)
            .await
            .unwrap_or(false)
        {
            let file = tokio::fs::File::open(path).await.context(path.display())?;
            let chunks = ReaderStream::with_capacity(file, 1 << 20).map_err(Failure::from);
            self.client
                .push_blob_stream(&self.image, chunks, &digest, Some(*size))
                .await
                .map_err(explain)?;
        }
        Ok(())
    }
}

impl Images {
    /// It can be repeated, and then sends only what is still missing.
    pub(crate) async fn push(
        &self,
        recipe: Recipe,
        refresh: bool,
        agent: &Path,
        to: &Destination,
        progress: &Progress,
    ) -> Result<()> {
        to.client
            .auth(&to.image, &to.login, RegistryOperation::Push)
            .await
            .map_err(explain)?;
        let (_hold, work) = (self.hold().await?, self.scratch()?);
        let image = self.ensure_recipe(recipe, refresh, progress).await?;
        let mut layers: Vec<_> = image
            .layers
            .iter()
            .map(|digest| self.layer_path(digest))
            .collect();
        let (agent, [last, described]) = (
            agent.to_owned(),
            ["agent", "description"].map(|name| work.path().join(name)),
        );
        progress("Packing the image", BUILD_SHARE);
        let blobs = blocking(move || {
            fs::write(&last, zstd::encode_all(&agent_layer(&agent)?[..], 0)?)?;
            layers.push(last);
            let plain = layers
                .iter()
                .map(|path| Ok(digest_of(zstd::Decoder::new(File::open(path)?)?)?.0));
            let created = prost_types::Timestamp::from(image.built_at).to_string();
            let description = describe(
                json!({"User": "root", "Labels": {CONTRACT.0: CONTRACT.1}}),
                &plain.collect::<std::io::Result<Vec<_>>>()?,
                &created,
            );
            fs::write(&described, description.to_string())?;
            let blob = |path| {
                Ok(Blob {
                    digest: digest_of(File::open(&path)?)?,
                    path,
                })
            };
            [described]
                .into_iter()
                .chain(layers)
                .map(blob)
                .collect::<std::io::Result<Vec<_>>>()
        });
        let blobs = blobs.await.context("cannot pack the image")?;
        for blob in &blobs {
            progress(
                &format!(
                    "Pushing {}",
                    deskbox_proto::units::show_bytes(blob.digest.1)
                ),
                BUILD_SHARE,
            );
            to.send(blob).await?;
        }
        let digests: Vec<_> = blobs.into_iter().map(|blob| blob.digest).collect();
        let manifest = manifest_of(&digests[0], "layer.v1.tar+zstd", &digests[1..]).to_string();
        let kind = media_type("manifest.v1+json")
            .try_into()
            .expect("it is plain text");
        to.client
            .push_manifest_raw(&to.image, manifest, kind)
            .await
            .map(drop)
            .map_err(explain)
    }
}
