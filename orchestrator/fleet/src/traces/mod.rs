//! Traces. A call only hands its messages over, and a thread of their own does the rest.
//!
//! ```text
//! frames/HASH        an image, once for all traces
//! BOX/summary        what is listed, and how much of `steps` is whole
//! BOX/steps          each step, after its length
//! BOX/frames/HASH    a hard link to each image that it has observed
//! ```

mod calls;
mod changes;
mod keeper;
mod masking;
mod queue;
mod reading;
mod retention;
mod wording;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::Arc,
};

use deskbox_proto::{
    Error, Result,
    v1::{BoxEvent, BoxInfo, CreateBoxRequest},
};
use tokio::sync::{oneshot, watch};

use crate::{Fleet, Vault, Visit, masks::Masks};
pub use calls::Call;
use keeper::Keeper;
use queue::Queue;
pub use reading::{Recorded, Repetition};
pub use retention::{LOOK_EVERY, Retention};

#[derive(Clone)]
pub struct Traces {
    queue: Arc<Queue<Keeper>>,
    /// How many steps each living box has had.
    written: watch::Receiver<HashMap<String, u32>>,
    folder: PathBuf,
    is_on: bool,
}

impl Traces {
    pub(crate) fn open(folder: PathBuf, retention: Retention, vault: Vault) -> Self {
        let (queue, (sender, written), place) = (
            Arc::<Queue<_>>::default(),
            watch::channel(HashMap::new()),
            folder.clone(),
        );
        let jobs = queue.clone();
        std::thread::spawn(move || {
            let mut keeper = Keeper::open(place, retention, vault);
            loop {
                keeper.expire();
                let living = keeper
                    .traces
                    .values()
                    .map(|summary| &summary.info)
                    .filter(|info| !info.ended);
                sender.send_replace(living.map(|info| (info.id.clone(), info.steps)).collect());
                jobs.take(LOOK_EVERY)
                    .into_iter()
                    .for_each(|job| job(&mut keeper));
                keeper.write_summaries();
            }
        });
        Self {
            queue,
            written,
            folder,
            is_on: retention.is_on,
        }
    }

    fn follows(&self, info: &BoxInfo) -> bool {
        self.is_on
            && info.pool.is_empty()
            && info
                .placement
                .as_ref()
                .is_none_or(|placement| !placement.no_trace)
    }

    /// It is answered once all that came before it has been written.
    async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Keeper) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = oneshot::channel();
        self.queue.push_urgent(move |keeper| {
            let answer = question(keeper);
            keeper.write_summaries();
            let _ = sender.send(answer);
        });
        answer
            .await
            .map_err(|_| Error::internal("the keeper of traces has ended"))?
    }

    pub async fn flush(&self) {
        let _ = self.ask(|_| Ok(())).await;
    }

    pub(crate) fn mask_also(&self, masks: Masks) {
        self.queue.push(0, |keeper| keeper.masks.extend(masks));
    }

    /// For the boxes that went while no server ran.
    pub(crate) fn end_all_but(&self, living: HashSet<String>) {
        self.queue
            .push(0, move |keeper| keeper.end_all_but(&living));
    }

    pub(crate) fn begin(&self, info: BoxInfo, request: CreateBoxRequest) {
        if self.follows(&info) {
            self.queue
                .push(0, move |keeper| keeper.begin(&info, &request));
        }
    }

    pub(crate) fn note(&self, event: Arc<BoxEvent>) {
        if event.r#box.as_ref().is_some_and(|info| self.follows(info)) {
            self.queue.push(0, move |keeper| keeper.note(&event));
        }
    }

    fn add(&self, id: String, masks: Arc<Masks>, call: Call) {
        let other_id = id.clone();
        if !self.queue.push(call.held_bytes(), move |keeper| {
            keeper.add_call(&id, &masks, call)
        }) {
            self.queue.push(0, move |keeper| {
                keeper.add_gap(&other_id, "a call came faster than it could be written")
            });
        }
    }
}

impl Fleet {
    pub fn is_traced(&self, visit: &Visit) -> bool {
        self.traces.follows(&visit.entry().info.lock())
    }

    /// Adds a call that has ended to its box's trace.
    pub fn trace(&self, selector: &str, call: Call) {
        if let Ok(entry) = self.registry.find(selector)
            && self.traces.follows(&entry.info.lock())
        {
            self.traces
                .add(entry.id.clone(), entry.masks.lock().clone(), call);
        }
    }

    /// The same for a box that may have been removed meanwhile.
    pub fn trace_visit(&self, visit: &Visit, call: Call) {
        self.traces
            .add(visit.entry().id.clone(), visit.masks(), call);
    }
}
