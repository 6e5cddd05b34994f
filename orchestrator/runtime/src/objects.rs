//! Where bulk data is kept: in the server's own folder, or in an S3 bucket.
//!
//! ```text
//! checkpoints/ID/browsers           the tabs and cookies that its browsers had not yet written
//! checkpoints/ID/changes.tar.zst    what a pod or a sandbox had changed of its image
//! profiles/NAME.tar.zst
//! sandboxes/                        what is known of boxes at cloud vendors
//! traces/frames/HASH, traces/videos/ID
//! ```

use std::{
    io,
    path::Path as FilePath,
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use deskbox_proto::{
    Context, Error, Result,
    archive::{self, Chunks},
    root_cause, text,
};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::{
    ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig, aws::AmazonS3Builder,
    buffered::BufWriter, local::LocalFileSystem, path::Path, prefix::PrefixStore,
};
use tokio::io::AsyncWriteExt;
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::Url;

const STALL_DEADLINE: Duration = Duration::from_secs(60);
const RETRYING: Duration = Duration::from_secs(15);
/// Each holds 10 MiB.
const PARTS_AT_ONCE: usize = 4;

#[derive(Clone)]
pub struct Objects {
    lasting: Arc<dyn ObjectStore>,
    /// The same objects. In a folder, it does not wait for the disk.
    hasty: Arc<dyn ObjectStore>,
    pub is_local: bool,
}

pub struct Object {
    pub name: String,
    pub size_bytes: u64,
    pub written: SystemTime,
}

fn explain(error: impl Into<io::Error>) -> Error {
    let error = error.into();
    let causes = || {
        std::iter::successors(
            error.get_ref().map(|inner| inner as &dyn std::error::Error),
            |cause| cause.source(),
        )
    };
    let message = format!(
        "the object store failed: {}",
        text::shorten(&root_cause(&error), 400)
    );
    if causes().any(|cause| {
        cause
            .downcast_ref::<io::Error>()
            .is_some_and(|cause| cause.kind() == io::ErrorKind::StorageFull)
    }) {
        Error::disk_full(message)
    } else if causes().any(|cause| cause.is::<object_store::client::HttpError>())
        || message.contains("status code: 5")
    {
        Error::unavailable(message).with_retry(true)
    } else {
        Error::precondition(message)
    }
}

fn if_found<T>(outcome: object_store::Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(object_store::Error::NotFound { .. }) => Ok(None),
        outcome => outcome.map(Some).map_err(explain),
    }
}

/// What `convert` makes of `chunks`. Their own error is passed on as it is.
fn converted(
    chunks: Chunks,
    convert: fn(&mut dyn io::Read, &mut dyn io::Write) -> io::Result<()>,
) -> Chunks {
    let mut input = SyncIoBridge::new(StreamReader::new(chunks.map_err(io::Error::other)));
    archive::streamed(move |output| {
        convert(&mut input, output).map_err(|error| error.downcast().unwrap_or_else(Error::from))
    })
}

pub fn compressed(chunks: Chunks) -> Chunks {
    converted(chunks, |input, output| {
        zstd::stream::copy_encode(input, output, 1)
    })
}

pub fn decompressed(chunks: Chunks) -> Chunks {
    converted(chunks, |input, output| {
        zstd::stream::copy_decode(input, output)
    })
}

impl Objects {
    pub fn in_folder(folder: &FilePath) -> Result<Self> {
        // On a full disk the server must still start, so that boxes can be removed.
        for kind in ["checkpoints", "profiles", "sandboxes", "traces"] {
            let _ = crate::private_folder(&folder.join(kind));
        }
        let open = || LocalFileSystem::new_with_prefix(folder).context(folder.display());
        Ok(Self {
            lasting: Arc::new(open()?.with_fsync(true)),
            hasty: Arc::new(open()?),
            is_local: true,
        })
    }

    /// The credentials, the region and the endpoint come from the variables that AWS's own tools read.
    pub async fn in_bucket(address: &str) -> Result<Self> {
        let url = Url::parse(address)
            .ok()
            .filter(|url| url.scheme() == "s3" && url.has_host() && url.username().is_empty());
        let url = url.ok_or_else(|| {
            Error::invalid("the object store's address is not s3://BUCKET or s3://BUCKET/PREFIX")
        })?;
        let bucket = AmazonS3Builder::from_env()
            .with_bucket_name(url.host_str().unwrap_or_default())
            .with_client_options(
                ClientOptions::new()
                    .with_allow_http(true)
                    .with_timeout_disabled()
                    .with_read_timeout(STALL_DEADLINE),
            )
            .with_retry(RetryConfig {
                retry_timeout: RETRYING,
                ..RetryConfig::default()
            });
        let store = Arc::new(PrefixStore::new(
            bucket.build().map_err(explain)?,
            url.path(),
        ));
        let objects = Self {
            lasting: store.clone(),
            hasty: store,
            is_local: false,
        };
        objects.put("format", "1".into()).await.map_err(|error| {
            error.within(&url).with_hint("check that the bucket exists, and AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL")
        })?;
        Ok(objects)
    }

    /// For what is small, and may be lost in a power cut.
    pub async fn put(&self, path: &str, contents: Bytes) -> Result<()> {
        self.hasty
            .put(&path.into(), contents.into())
            .await
            .map(drop)
            .map_err(explain)
    }

    /// For what is small, and must outlast a power cut.
    pub async fn keep(&self, path: &str, contents: Bytes) -> Result<()> {
        self.lasting
            .put(&path.into(), contents.into())
            .await
            .map(drop)
            .map_err(explain)
    }

    pub async fn get(&self, path: &str) -> Result<Option<Bytes>> {
        if_found(async { self.lasting.get(&path.into()).await?.bytes().await }.await)
    }

    /// It appears whole or not at all. Returns its size.
    pub async fn write(&self, path: &str, mut chunks: Chunks) -> Result<u64> {
        let (mut writer, mut size) = (
            BufWriter::new(self.lasting.clone(), path.into()).with_max_concurrency(PARTS_AT_ONCE),
            0,
        );
        let fill = async {
            while let Some(chunk) = chunks.try_next().await? {
                size += chunk.len() as u64;
                writer.put(chunk).await.map_err(explain)?;
            }
            Ok(())
        };
        if let Err(error) = fill.await {
            let _ = writer.abort().await;
            return Err(error);
        }
        writer.shutdown().await.map(|()| size).map_err(explain)
    }

    pub async fn read(&self, path: &str) -> Result<Option<Chunks>> {
        Ok(if_found(self.lasting.get(&path.into()).await)?
            .map(|found| found.into_stream().map_err(explain).boxed()))
    }

    pub async fn list(&self, folder: &str) -> Result<Vec<Object>> {
        let describe = |found: object_store::ObjectMeta| Object {
            name: found.location.filename().unwrap_or_default().to_owned(),
            size_bytes: found.size,
            written: found.last_modified.into(),
        };
        let listed = self
            .lasting
            .list_with_delimiter(Some(&folder.into()))
            .await
            .map_err(explain)?;
        Ok(listed.objects.into_iter().map(describe).collect())
    }

    /// Those that are gone already are passed over.
    pub async fn remove(&self, paths: Vec<String>) -> Result<()> {
        let removals = self
            .hasty
            .delete_stream(stream::iter(paths).map(|path| Ok(Path::from(path))).boxed());
        removals.map(if_found).try_for_each(async |_| Ok(())).await
    }
}
