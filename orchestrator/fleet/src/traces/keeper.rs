//! The traces of living boxes, and the steps that are not yet stored.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::{Instant, SystemTime},
};

use bytes::Bytes;
use deskbox_proto::{
    Error, Result,
    v1::{Custody, JournalPlace, StepKind, TraceInfo, TraceStep},
};
use prost::Message;
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;

use super::{Traces, changes::step, writing::Batch};
use crate::{Vault, masks::Masks, store::sql};

#[derive(Clone, PartialEq, prost::Message)]
pub struct Summary {
    #[prost(message, required, tag = "1")]
    pub info: TraceInfo,
    /// The last call from its agent's journal. It is stored with the steps, so each is taken exactly once.
    #[prost(message, required, tag = "2")]
    pub journal: JournalPlace,
    /// The box as it was last seen.
    #[prost(int32, tag = "3")]
    pub state: i32,
    #[prost(message, required, tag = "4")]
    pub custody: Custody,
    /// What it added to the size of all traces when it was last stored.
    #[prost(int64, tag = "5")]
    pub counted: i64,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Record {
    #[prost(message, required, tag = "1")]
    pub step: TraceStep,
    /// For a replay alone: the name of its operation, its request id and its requests as they were sent, each after its length.
    #[prost(bytes = "vec", tag = "2")]
    pub sealed: Vec<u8>,
    /// Why a replay cannot get past it.
    #[prost(string, tag = "3")]
    pub obstacle: String,
}

/// What a caller wants done to a trace, which may be one that has ended.
pub enum Order {
    Pin(bool),
    Remove,
}

pub struct Keeper {
    pub shared: Traces,
    pub vault: Arc<Vault>,
    /// Those of all the server's secrets.
    pub masks: Masks,
    /// The passwords that each living box has been typed.
    pub passwords: HashMap<String, Masks>,
    /// Those of living boxes, and others until they are stored.
    pub traces: HashMap<String, Summary>,
    pub batch: Batch,
    pub orders: Vec<(String, Order, oneshot::Sender<Result<TraceInfo>>)>,
    /// They are told once the batch is stored.
    pub waiting: Vec<oneshot::Sender<()>>,
    /// The size of all traces that are not pinned.
    pub total: i64,
    pub ages_checked: Option<Instant>,
    /// False while images would take room that there is not.
    pub has_room: bool,
}

impl Keeper {
    pub async fn open(shared: Traces, vault: Arc<Vault>) -> Result<Self> {
        let living: Vec<Summary> = shared
            .store
            .messages(sql!("SELECT summary FROM traces WHERE ended = 0"))
            .await?;
        let total: Vec<(i64,)> = shared
            .store
            .fetch(sql!(
                "SELECT CAST(coalesce(sum(counted), 0) AS BIGINT) FROM traces"
            ))
            .await?;
        shared.written.send_replace(
            living
                .iter()
                .map(|summary| (summary.info.id.clone(), summary.info.steps))
                .collect(),
        );
        Ok(Self {
            shared,
            vault,
            masks: Masks::default(),
            passwords: HashMap::new(),
            traces: living
                .into_iter()
                .map(|summary| (summary.info.id.clone(), summary))
                .collect(),
            batch: Batch::default(),
            orders: Vec::new(),
            waiting: Vec::new(),
            total: total[0].0,
            ages_checked: None,
            has_room: true,
        })
    }

    /// All that follows a round of jobs.
    pub async fn tidy(&mut self) {
        self.write().await;
        for (id, order, answer) in std::mem::take(&mut self.orders) {
            let _ = answer.send(self.obey(&id, order).await);
        }
        if let Err(error) = self.expire().await {
            tracing::warn!(error = error.message, "old traces were not removed");
        }
        self.waiting
            .drain(..)
            .for_each(|waiting| _ = waiting.send(()));
    }

    async fn obey(&mut self, id: &str, order: Order) -> Result<TraceInfo> {
        let mut summary = match self.traces.get(id) {
            Some(summary) => summary.clone(),
            None => self.shared.summary(id).await?,
        };
        match order {
            Order::Pin(pinned) => {
                summary.info.pinned = pinned;
                self.traces.insert(id.to_owned(), summary.clone());
                self.batch.changed.insert(id.to_owned());
                self.write().await;
            }
            Order::Remove if summary.info.pinned => {
                return Err(Error::precondition(format!("the trace of {id} is pinned"))
                    .with_hint(format!("`deskbox trace unpin {id}` frees it")));
            }
            Order::Remove => {
                self.remove(&summary, "the earlier steps were removed")
                    .await?
            }
        }
        Ok(summary.info)
    }

    pub fn end_all_but(&mut self, living: &HashSet<String>) {
        for (id, summary) in self
            .traces
            .iter_mut()
            .filter(|(id, _)| !living.contains(*id))
        {
            summary.info.ended = true;
            self.batch.changed.insert(id.clone());
        }
    }

    pub fn seal(&self, id: &str, requests: &[Bytes]) -> Vec<u8> {
        let plain: Vec<_> = requests
            .iter()
            .flat_map(Message::encode_length_delimited_to_vec)
            .collect();
        self.vault.seal(id.as_bytes(), plain).unwrap_or_default()
    }

    pub fn add_gap(&mut self, id: &str, reason: &str) {
        let obstacle = "steps are missing here".to_owned();
        self.append(
            id,
            Record {
                step: step(StepKind::Gap, "gap", reason),
                sealed: Vec::new(),
                obstacle,
            },
            &[],
        );
    }

    pub fn append(&mut self, id: &str, mut record: Record, images: &[Bytes]) {
        let Some(summary) = self.traces.get_mut(id) else {
            return;
        };
        summary.info.steps += 1;
        summary.info.failures += u32::from(record.step.error.is_some());
        summary.info.updated_at = Some(SystemTime::now().into());
        record.step.number = summary.info.steps;
        for image in images.iter().filter(|_| self.has_room) {
            let name = hex::encode(&Sha256::digest(image)[..16]);
            self.batch
                .frames
                .insert((id.to_owned(), frame_path(&name)), image.clone());
            record.step.frames.push(name);
        }
        let bytes = record.encode_to_vec();
        summary.info.size_bytes += bytes.len() as u64;
        self.batch.steps.push([
            id.into(),
            i64::from(record.step.number).into(),
            bytes.into(),
        ]);
        self.batch.changed.insert(id.to_owned());
    }
}

pub fn frame_path(name: &str) -> String {
    format!("traces/frames/{name}")
}

pub fn video_path(name: &str) -> String {
    format!("traces/videos/{name}")
}
