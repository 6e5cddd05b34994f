//! Traces. A call only hands its messages over, and a thread of the leader's does the rest.

mod calls;
mod changes;
mod intake;
mod keeper;
mod masking;
mod queue;
mod reading;
mod retention;
mod videos;
mod wording;
mod writing;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::Duration,
};

use deskbox_proto::{
    Error, Result,
    v1::{BoxEvent, BoxInfo, CreateBoxRequest},
};
use deskbox_runtime::Objects;
use tokio::sync::{Semaphore, oneshot, watch};

use crate::{Vault, masks::Masks, store::Store};
pub use calls::Call;
use keeper::Keeper;
use queue::Queue;
pub use reading::{Recorded, Repetition};
pub use retention::{LOOK_EVERY, Retention};
pub(crate) use videos::Videos;

const ANSWER_DEADLINE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Traces {
    /// Only the leader has one.
    queue: Arc<OnceLock<Arc<Queue<Keeper>>>>,
    /// How many steps of each living box are stored.
    written: watch::Sender<HashMap<String, u32>>,
    /// A permit for each byte.
    intake: Arc<Semaphore>,
    store: Store,
    objects: Objects,
    /// The disk that it shares with boxes, if any.
    folder: Option<PathBuf>,
    retention: Retention,
}

impl Traces {
    pub(crate) fn new(
        store: Store,
        objects: Objects,
        folder: PathBuf,
        retention: Retention,
    ) -> Self {
        Self {
            queue: Arc::default(),
            written: Default::default(),
            intake: Semaphore::new(intake::INTAKE_BYTES as usize).into(),
            folder: objects.is_local.then_some(folder),
            store,
            objects,
            retention,
        }
    }

    pub(crate) async fn begin_keeping(&self, vault: Arc<Vault>) -> Result<()> {
        let mut keeper = Keeper::open(self.clone(), vault).await?;
        let (queue, runtime) = (
            self.queue.get_or_init(Arc::default).clone(),
            tokio::runtime::Handle::current(),
        );
        std::thread::spawn(move || {
            loop {
                runtime.block_on(keeper.tidy());
                queue
                    .take(LOOK_EVERY)
                    .into_iter()
                    .for_each(|job| job(&mut keeper));
            }
        });
        Ok(())
    }

    fn follows(&self, info: &BoxInfo) -> bool {
        self.retention.is_on
            && info.pool.is_empty()
            && info
                .placement
                .as_ref()
                .is_none_or(|placement| !placement.no_trace)
    }

    /// False when there is no room for the `bytes` that the job holds.
    fn push(&self, bytes: usize, job: impl FnOnce(&mut Keeper) + Send + 'static) -> bool {
        self.queue.get().is_some_and(|queue| queue.push(bytes, job))
    }

    /// Resolves once all that has been handed over is stored. Without `is_urgent`, that waits for more to gather.
    async fn stored(&self, is_urgent: bool) -> Result<()> {
        let (Some(queue), (sender, answer)) = (self.queue.get(), oneshot::channel()) else {
            return Ok(());
        };
        queue.push(0, |keeper| keeper.waiting.push(sender));
        if is_urgent {
            queue.hurry();
        }
        let answer = tokio::time::timeout(ANSWER_DEADLINE, answer)
            .await
            .ok()
            .and_then(Result::ok);
        answer
            .ok_or_else(|| Error::unavailable("traces cannot be stored just now").with_retry(true))
    }

    pub async fn flush(&self) -> Result<()> {
        self.stored(true).await
    }

    pub(crate) fn mask_also(&self, masks: Masks) {
        self.push(0, |keeper| keeper.masks.extend(masks));
    }

    /// For the boxes that went while no server ran.
    pub(crate) fn end_all_but(&self, living: HashSet<String>) {
        self.push(0, move |keeper| keeper.end_all_but(&living));
    }

    pub(crate) fn begin(&self, info: BoxInfo, request: CreateBoxRequest) {
        if self.follows(&info) {
            self.push(0, move |keeper| keeper.begin(&info, &request));
        }
    }

    /// The last server may have ended before it had stored this trace's start.
    pub(crate) fn resume(&self, info: BoxInfo) {
        if self.follows(&info) {
            self.push(0, move |keeper| keeper.resume(&info));
        }
    }

    pub(crate) fn note(&self, event: Arc<BoxEvent>) {
        if event.r#box.as_ref().is_some_and(|info| self.follows(info)) {
            self.push(0, move |keeper| keeper.note(&event));
        }
    }
}
