//! The `cloud` runtime: a vendor's sandbox for each box. All that is no one vendor's is written here, once.

mod account;
mod api;
mod images;
mod lines;
mod orders;
mod providers;
mod records;
mod remains;
mod runs;
mod vendor;
mod watching;

use std::{
    collections::HashMap,
    ops::Deref,
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use async_trait::async_trait;
use deskbox_proto::{
    Error, Result,
    check::check,
    line, text,
    v1::{BoxInfo, BoxRequest, BoxSpec, Capability, Check, Log, RuntimeConfig, Verdict},
};
use parking_lot::Mutex;
use tokio::sync::OnceCell;

use crate::{Checkpoint, Connection, Ending, Offer, Progress, Restored, Runtime, Workshop};
use account::Account;
pub use account::{provider, provider_of};
pub use api::Keys;
use api::{Api, PERSISTENCE};
use records::path_of;
pub use runs::GONE;
pub use vendor::Provider;
use vendor::{Keeps, State, Vendor};

/// Listing the runtimes waits for this.
const GREETING_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct CloudRuntime(Arc<Cloud>);

pub struct Cloud {
    workshop: Workshop,
    api: Api,
    vendor: Box<dyn Vendor>,
    lifetime: Option<Duration>,
    keep_alive: Duration,
    has_answered: OnceCell<()>,
    /// With its hash.
    agent: OnceCell<(PathBuf, String)>,
    building: tokio::sync::Mutex<()>,
    /// Whether an order's note may be left.
    has_doubts: AtomicBool,
    sockets: OnceLock<Result<reqwest::Client>>,
    /// By box.
    ways: Mutex<HashMap<String, lines::Way>>,
}

impl Deref for CloudRuntime {
    type Target = Cloud;

    fn deref(&self) -> &Cloud {
        &self.0
    }
}

impl CloudRuntime {
    pub fn new(workshop: Workshop, config: &mut RuntimeConfig) -> Result<Self> {
        let Account {
            api,
            lifetime,
            keep_alive,
        } = Account::open(config, workshop.keys.clone())?;
        Ok(Self(Arc::new(Cloud {
            workshop,
            vendor: (api.provider.open)(api.clone()),
            api,
            lifetime,
            keep_alive,
            has_answered: OnceCell::new(),
            agent: OnceCell::new(),
            building: Default::default(),
            has_doubts: true.into(),
            sockets: OnceLock::new(),
            ways: Mutex::default(),
        })))
    }

    async fn ask<T, Try: Future<Output = Result<T>>>(
        &self,
        attempt: impl Fn() -> Try,
    ) -> Result<T> {
        self.api.persist(PERSISTENCE, attempt).await
    }

    async fn greet(&self) -> Result<()> {
        let answer = self.api.persist(GREETING_PATIENCE / 2, || {
            self.vendor.find((orders::ORDER_LABEL, "none"), None)
        });
        let late = |_| {
            Error::timeout(format!(
                "{} did not answer within 10s",
                self.api.provider.title
            ))
        };
        tokio::time::timeout(GREETING_PATIENCE, answer)
            .await
            .map_err(late)?
            .map(drop)
    }
}

#[async_trait]
impl Runtime for CloudRuntime {
    async fn offer(&self) -> Result<Offer> {
        self.has_answered.get_or_try_init(|| self.greet()).await?;
        let provider = self.api.provider;
        let never =
            |problem: &str| Err(Error::unsupported(format!("{} {problem}", provider.title)));
        let pause = match provider.keeps {
            Keeps::Memory => Ok(()),
            _ => never("cannot pause a sandbox")
                .map_err(|error: Error| error.with_hint("`deskbox stop` keeps its files")),
        };
        Ok(Offer::from([
            (Capability::Pause, pause),
            (Capability::Stop, Ok(())),
            (Capability::MemoryLimit, Ok(())),
            (Capability::CpuLimit, Ok(())),
            (
                Capability::DiskLimit,
                never("limits a disk only by its own plans"),
            ),
            (
                Capability::Mounts,
                never("does not share the server's folders"),
            ),
            (Capability::Network, Ok(())),
            (Capability::EngineImages, never("runs no engine's images")),
        ]))
    }

    async fn check(&self) -> Vec<Check> {
        let account = self
            .greet()
            .await
            .map(|()| format!("{} takes the key", self.api.provider.title));
        if account.is_err() {
            return vec![check("account", Verdict::Failed, account)];
        }
        let strays = self.strays().await.and_then(|strays| match strays.len() {
            0 => Ok("each with this server's label belongs to a box".to_owned()),
            count => Err(Error::precondition(format!("{count} with this server's label belong to no box: {}", text::shorten(&strays.join(" "), 400)))
                .with_hint("unless they are starting, or a copy of this server has them, remove them at the vendor")),
        });
        vec![
            check("account", Verdict::Failed, account),
            check("sandboxes", Verdict::Warning, strays),
        ]
    }

    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String> {
        if spec.has_own_image() {
            return Err(Error::unsupported("a cloud runs only deskbox's own image")
                .with_hint("add to it with --app, --package and --setup"));
        }
        self.ensure_image(spec, refresh, progress).await
    }

    async fn check_can_go(&self) -> Result<()> {
        self.finish_orders().await
    }

    async fn sweep(&self) -> Result<()> {
        if self.has_doubts.swap(false, Ordering::Relaxed) {
            let are_any_left = self.sweep_orders("").await;
            self.has_doubts
                .fetch_or(are_any_left != Ok(false), Ordering::Relaxed);
            are_any_left?;
        }
        Ok(())
    }

    fn longest_run(&self) -> Option<Duration> {
        self.run_length()
    }

    fn is_remote(&self) -> bool {
        true
    }

    async fn keep_files(&self, id: &str) -> Result<()> {
        let record = self.record(id).await?;
        match record.sandbox {
            Some(sandbox) => match self.ask(|| self.state_once(&sandbox)).await? {
                State::Gone(reason) => Err(self.gone(&reason)),
                _ => Ok(()),
            },
            None if record.has_fresh_copy => Ok(()),
            None => Err(self.gone("")),
        }
    }

    async fn create(&self, info: &BoxInfo) -> Result<()> {
        self.start_anew(info, None, None).await
    }

    async fn restore(&self, info: &BoxInfo, checkpoint: &Checkpoint) -> Result<Restored> {
        self.start_anew(info, Some(&checkpoint.changes()), None)
            .await
            .map(|()| Restored::FILES)
    }

    async fn save(&self, info: &BoxInfo, checkpoint: &Checkpoint, _: bool) -> Result<u64> {
        self.store_layer(&info.id, &checkpoint.changes()).await
    }

    async fn make_portable(&self, _: &Checkpoint) -> Result<()> {
        Ok(())
    }

    async fn restart(&self, info: &BoxInfo) -> Result<()> {
        self.start_again(info).await
    }

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>> {
        Ok(Box::new(self.open_line(id, line::TO_AGENT).await?))
    }

    async fn set_paused(&self, id: &str, paused: bool) -> Result<()> {
        self.pause(id, paused).await
    }

    async fn is_paused(&self, id: &str) -> bool {
        async { self.state_once(&self.sandbox_of(id).await?).await }.await == Ok(State::Paused)
    }

    async fn stop(&self, id: &str) -> Result<()> {
        self.halt(id).await
    }

    async fn ended(&self, id: &str) -> Result<Ending> {
        self.watch(id).await
    }

    async fn console(&self, id: &str) -> Result<Log> {
        let record = self.record(id).await?;
        let live = match record.sandbox.is_some() && !record.is_stopped {
            true => self
                .doorman(id)
                .read_console(BoxRequest::default())
                .await
                .map(tonic::Response::into_inner)
                .map_err(Error::from),
            false => Err(self.gone("")),
        };
        match (live, self.workshop.objects.get(&path_of(id, "log")).await?) {
            (Err(_), Some(kept)) => Ok(Log {
                text: String::from_utf8_lossy(&kept).into_owned(),
                omitted_bytes: 0,
            }),
            (live, _) => live,
        }
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.discard(&self.record(id).await?).await?;
        self.cut_lines(id);
        self.workshop
            .objects
            .remove(
                ["tar.zst", "log", "json"]
                    .map(|ending| path_of(id, ending))
                    .into(),
            )
            .await?;
        // What this look does not find, the sweeps will.
        let _ = tokio::time::timeout(
            GREETING_PATIENCE,
            self.sweep_orders(&format!("deskbox-{id}-")),
        )
        .await;
        Ok(())
    }
}
