//! The `kubernetes` runtime: a pod for each box, and a claim for its files.

mod client;
mod door;
mod lookout;
mod manifests;
mod starts;
mod states;

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use deskbox_proto::{
    Error, Result,
    check::check,
    v1::{
        BoxInfo, BoxRequest, BoxSpec, BoxState, Capability, Check, KubernetesConfig, Log,
        RuntimeConfig, Verdict,
    },
};
use futures::{StreamExt, TryStreamExt};
use kube::api::{ListParams, LogParams};
use tokio::{
    io::AsyncWriteExt,
    sync::{OnceCell, RwLock},
};

use crate::{
    Checkpoint, Connection, Ending, Offer, Progress, Restored, Runtime, Workshop, compressed,
    decompressed,
};
use client::{Cluster, call, delete, gone};
use lookout::Lookout;
use manifests::{CONTAINER, name_of, repository_of, stock_image};
use starts::Start;
use states::State;

const CONSOLE_LINES: i64 = 5000;
const CONSOLE_BYTES: i64 = 1 << 20;
/// With none, the cluster would forget a pod that still runs.
const LEAST_GRACE: Option<u32> = Some(1);

pub struct KubernetesRuntime {
    workshop: Workshop,
    /// Empty within the cluster.
    context: String,
    settings: KubernetesConfig,
    cluster: OnceCell<Cluster>,
    lookout: OnceLock<Lookout>,
    /// A removal waits for these, or it could come before what it is to remove.
    posts: Arc<RwLock<()>>,
}

impl KubernetesRuntime {
    pub fn new(workshop: Workshop, config: &mut RuntimeConfig) -> Result<Self> {
        let settings = config.kubernetes.get_or_insert_default();
        if settings.images.is_empty() || repository_of(&settings.images) != settings.images {
            return Err(Error::invalid(
                "a cluster needs `images`: a repository without a tag, from which it pulls box images",
            ));
        }
        if !config.tls_dir.is_empty() || !(0.0..=1024.0).contains(&settings.cpu_request) {
            return Err(Error::invalid(
                "a cluster has no `tls_dir`, and its `cpu_request` is up to 1024",
            ));
        }
        client::complete(config)?;
        Ok(Self {
            workshop,
            context: config.endpoint.clone(),
            settings: config.kubernetes.clone().unwrap_or_default(),
            cluster: OnceCell::new(),
            lookout: OnceLock::new(),
            posts: Arc::default(),
        })
    }

    async fn cluster(&self) -> Result<&Cluster> {
        let connect = async || {
            let cluster = Cluster::connect(&self.context, &self.settings.namespace).await?;
            call(cluster.pods.list_metadata(&ListParams::default().limit(1)))
                .await
                .map(|_| cluster)
        };
        self.cluster.get_or_try_init(connect).await
    }

    /// A replica that does not lead never starts it.
    fn lookout(&self, cluster: &Cluster) -> &Lookout {
        self.lookout
            .get_or_init(|| Lookout::start(cluster.pods.clone(), &self.workshop.server_id))
    }

    async fn store_changes(&self, id: &str, checkpoint: &Checkpoint) -> Result<u64> {
        let parts = self
            .keeping(id)
            .await?
            .pack_changes(BoxRequest::default())
            .await?
            .into_inner();
        let changes = parts.map_ok(|part| part.data).map_err(Error::from).boxed();
        self.workshop
            .objects
            .write(&checkpoint.changes(), compressed(changes))
            .await
    }
}

#[async_trait]
impl Runtime for KubernetesRuntime {
    async fn offer(&self) -> Result<Offer> {
        self.cluster().await?;
        let never = |problem: &str| Err(Error::unsupported(problem));
        let stop = match self.settings.ephemeral {
            true => never("the runtime is ephemeral, and has no volume to keep a box's files on"),
            false => Ok(()),
        };
        Ok(Offer::from([
            (Capability::Pause, never("Kubernetes cannot freeze a pod")),
            (Capability::Stop, stop),
            (Capability::MemoryLimit, Ok(())),
            (Capability::CpuLimit, Ok(())),
            (
                Capability::DiskLimit,
                never("Kubernetes limits a disk only by evicting its pod"),
            ),
            (
                Capability::Mounts,
                never("a pod does not share the server's folders"),
            ),
            (Capability::Network, Ok(())),
            (Capability::EngineImages, Ok(())),
        ]))
    }

    async fn check(&self) -> Vec<Check> {
        let version = async {
            let version = call(self.cluster().await?.client.apiserver_version()).await?;
            Ok(format!(
                "Kubernetes {}, in the namespace {}",
                version.git_version, self.settings.namespace
            ))
        };
        let seccomp = match self.settings.seccomp_profile.as_str() {
            "" => Err(Error::precondition(
                "there is no profile, so Chromium runs without its own sandbox",
            )
            .with_hint("put seccomp.json on each node, and name it in `seccomp_profile`")),
            path => Ok(format!(
                "pods ask for {path}; only a box shows whether its node has that"
            )),
        };
        vec![
            check("cluster", Verdict::Failed, version.await),
            check(
                "pods",
                Verdict::Failed,
                self.rehearse()
                    .await
                    .map(|()| "the cluster would admit a box's".to_owned()),
            ),
            check("seccomp", Verdict::Warning, seccomp),
        ]
    }

    async fn prepare(&self, spec: &BoxSpec, refresh: bool, _: &Progress) -> Result<String> {
        if refresh || !spec.image_dir.is_empty() {
            return Err(Error::unsupported("a cluster builds no images, and only pulls them")
                .with_hint("build it with `--runtime local`, write it with `deskbox image export`, and push that"));
        }
        Ok(if spec.image.is_empty() {
            stock_image(&self.settings, spec)
        } else {
            spec.image.clone()
        })
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn pinned_image(&self, id: &str) -> Option<String> {
        match self.lookout.get()?.last(id)?.state {
            // A node that was handed an image, and has not pulled it, makes up a name that no other knows.
            State::Running(image) if image.contains("@sha256:") && !image.contains("/import-") => {
                Some(image.trim_start_matches("docker-pullable://").to_owned())
            }
            _ => None,
        }
    }

    async fn keep_files(&self, id: &str) -> Result<()> {
        if !self.settings.ephemeral {
            let kept = self
                .keeping(id)
                .await?
                .keep_changes(BoxRequest::default())
                .await;
            kept.map_err(|status| {
                Error::from(status).within("cannot keep the box's files on its volume")
            })?;
        }
        Ok(())
    }

    async fn create(&self, info: &BoxInfo) -> Result<()> {
        self.start(info, Start::New).await
    }

    async fn restore(&self, info: &BoxInfo, checkpoint: &Checkpoint) -> Result<Restored> {
        self.start(info, Start::FromCheckpoint).await?;
        let changes = self.workshop.objects.read(&checkpoint.changes()).await?;
        let mut changes = decompressed(
            changes.ok_or_else(|| Error::not_found("the checkpoint's files are gone"))?,
        );
        let mut stream = self.knock(&info.id).await?;
        let mut sent = Ok(());
        while sent.is_ok()
            && let Some(chunk) = changes.try_next().await?
        {
            sent = stream.write_all(&chunk).await;
        }
        if sent.is_err() || door::await_welcome(&mut stream).await.is_err() {
            let said = self
                .console(&info.id)
                .await
                .unwrap_or_default()
                .last_words();
            return Err(Error::precondition(format!(
                "its pod did not take the checkpoint: {said}"
            )));
        }
        Ok(Restored::FILES)
    }

    async fn save(&self, info: &BoxInfo, checkpoint: &Checkpoint, _: bool) -> Result<u64> {
        if info.state() == BoxState::Ready {
            return self.store_changes(&info.id, checkpoint).await;
        }
        let stored = async {
            self.start(info, Start::Asleep).await?;
            self.store_changes(&info.id, checkpoint).await
        }
        .await;
        delete(&self.cluster().await?.pods, &name_of(&info.id), LEAST_GRACE)
            .await
            .and(stored)
    }

    async fn make_portable(&self, _: &Checkpoint) -> Result<()> {
        Ok(())
    }

    async fn restart(&self, info: &BoxInfo) -> Result<()> {
        self.start(info, Start::Again).await
    }

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>> {
        self.knock(id).await
    }

    async fn set_paused(&self, _: &str, paused: bool) -> Result<()> {
        match paused {
            true => Err(Error::unsupported("Kubernetes cannot freeze a pod")),
            false => Ok(()),
        }
    }

    /// A pod that has ended takes no room, and is left for its console.
    async fn stop(&self, id: &str) -> Result<()> {
        let (pods, name) = (&self.cluster().await?.pods, name_of(id));
        match call(pods.get_opt(&name)).await? {
            Some(pod) if !matches!(State::of(&pod), State::Ended(_)) => {
                delete(pods, &name, None).await?;
                gone(pods, &name).await
            }
            _ => Ok(()),
        }
    }

    async fn ended(&self, id: &str) -> Result<Ending> {
        let cluster = loop {
            match self.cluster().await {
                Ok(cluster) => break cluster,
                // A cluster that was out of reach at the server's start has nothing to wait on.
                Err(_) => tokio::time::sleep(std::time::Duration::from_secs(5)).await,
            }
        };
        let mut sightings = self.lookout(cluster).follow(id).await;
        loop {
            if let State::Ended(ending) = sightings
                .borrow_and_update()
                .as_ref()
                .map_or(State::deleted(), |last| last.state.clone())
            {
                return Ok(ending);
            }
            if sightings.changed().await.is_err() {
                return Ok(Ending::Other);
            }
        }
    }

    async fn console(&self, id: &str) -> Result<Log> {
        let part = LogParams {
            container: Some(CONTAINER.to_owned()),
            tail_lines: Some(CONSOLE_LINES),
            limit_bytes: Some(CONSOLE_BYTES),
            ..LogParams::default()
        };
        let text = call(self.cluster().await?.pods.logs(&name_of(id), &part)).await;
        Ok(Log {
            text: text.map_err(|error| error.within("a console lasts only as long as its pod"))?,
            omitted_bytes: 0,
        })
    }

    async fn remove(&self, id: &str) -> Result<()> {
        let (cluster, name) = (self.cluster().await?, name_of(id));
        drop(self.posts.write().await);
        delete(&cluster.pods, &name, LEAST_GRACE).await?;
        if !self.settings.ephemeral {
            delete(&cluster.claims, &name, None).await?;
        }
        self.lookout.get().inspect(|lookout| lookout.forget(id));
        Ok(())
    }
}
