//! How calls reach the keeper. A lone server hands them over itself. With replicas, the leader takes them from each agent's journal.

use std::{collections::HashSet, sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    archive::at_most,
    transport::MAX_RESPONSE_BYTES,
    units::{lifetime, show_bytes},
    v1::{
        BoxState, JournalPage, JournalPlace, ReadFileRequest, Recording, StepKind,
        TakeCallsRequest, TraceStep, files_client::FilesClient, journal_client::JournalClient,
    },
};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use prost::Message;
use tokio::{sync::RwLock, time::timeout};

use super::{
    Call,
    changes::step,
    keeper::{Keeper, Record, video_path},
};
use crate::{Fleet, Visit, creation::hash_of, entry::Entry, masks::Masks};

/// A box that does not answer must not hold up its own removal.
const COLLECTING_PATIENCE: Duration = Duration::from_secs(3);
const VIDEO_DEADLINE: Duration = Duration::from_secs(300);
const MOST_VIDEO_BYTES: u64 = 5 << 30;

/// The recordings of one box that have been copied to its trace, or are being copied.
#[derive(Default)]
pub struct Videos {
    names: Mutex<HashSet<String>>,
    copying: Arc<RwLock<()>>,
}

impl Keeper {
    fn add_page(&mut self, id: &str, masks: &Masks, first: JournalPlace, calls: Vec<Option<Call>>) {
        let Some(summary) = self.traces.get_mut(id) else {
            return;
        };
        let known = if summary.journal.run == first.run {
            summary.journal.number
        } else {
            0
        };
        let before = first.number.saturating_sub(1);
        summary.journal = JournalPlace {
            number: known.max(before.saturating_add(calls.len() as u64)),
            run: first.run,
        };
        if before > known {
            self.add_gap(id, "calls came faster than they could be stored");
        }
        for call in calls
            .into_iter()
            .skip(
                known
                    .saturating_sub(before)
                    .try_into()
                    .unwrap_or(usize::MAX),
            )
            .flatten()
        {
            self.add_call(id, masks, call);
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
            self.add_call(&entry, call);
        }
    }

    /// The same for a box that may have been removed meanwhile.
    pub fn trace_visit(self: &Arc<Self>, visit: &Visit, call: Call) {
        match self.is_leading() {
            true => self.add_call(visit.entry(), call),
            false => self.pass_on_call(visit.entry().id.clone(), call.kept()),
        }
    }

    fn add_call(&self, entry: &Arc<Entry>, call: Call) {
        self.keep_video(entry, &call);
        let (id, other_id, masks) = (
            entry.id.clone(),
            entry.id.clone(),
            entry.masks.lock().clone(),
        );
        if !self.traces.push(call.held_bytes(), move |keeper| {
            keeper.add_call(&id, &masks, call)
        }) {
            self.traces.push(0, move |keeper| {
                keeper.add_gap(&other_id, "a call came faster than it could be written")
            });
        }
    }

    /// Hands the agent's oldest calls to the keeper, and gives the place of the last and whether there are more. The keeper passes over those that it has had.
    async fn take_page(
        &self,
        entry: &Arc<Entry>,
        request: TakeCallsRequest,
    ) -> Result<Option<(JournalPlace, bool)>> {
        let mut agent =
            JournalClient::new(entry.agent.clone()).max_decoding_message_size(MAX_RESPONSE_BYTES);
        let page = agent.take_calls(request).await?.into_inner();
        let (
            bytes,
            JournalPage {
                first,
                calls,
                has_more,
            },
        ) = (page.encoded_len(), page);
        let Some(first) = first.filter(|first| !calls.is_empty() && first.run.len() <= 64) else {
            return Ok(None);
        };
        let last = JournalPlace {
            run: first.run.clone(),
            number: first.number.saturating_add(calls.len() as u64 - 1),
        };
        let (id, masks, calls): (_, _, Vec<_>) = (
            entry.id.clone(),
            entry.masks.lock().clone(),
            calls.into_iter().map(Call::of).collect(),
        );
        calls
            .iter()
            .flatten()
            .for_each(|call| self.keep_video(entry, call));
        match self.traces.push(bytes, move |keeper| {
            keeper.add_page(&id, &masks, first, calls)
        }) {
            true => Ok(Some((last, has_more))),
            false => Err(Error::exhausted("the keeper of traces is behind")),
        }
    }

    /// An agent may forget a call only once it is stored.
    async fn take_calls(&self, entry: &Arc<Entry>, wait: bool) -> Result<()> {
        let mut stored = None;
        while let Some((last, has_more)) = self
            .take_page(entry, TakeCallsRequest { stored, wait })
            .await?
        {
            self.traces.stored(!wait || has_more).await?;
            if !wait && !has_more {
                break;
            }
            stored = Some(last);
        }
        Ok(())
    }

    /// It ends with the box's run.
    pub(crate) fn follow_journal(self: &Arc<Self>, entry: &Arc<Entry>) {
        if self.has_replicas() && self.traces.retention.is_on {
            self.keep_up(entry, |fleet, entry| async move {
                _ = fleet.take_calls(&entry, true).await
            });
        }
    }

    /// Gives the keeper what is still in the box, before anything else happens to that.
    pub(crate) async fn complete_trace(&self, entry: &Arc<Entry>) {
        if self.has_replicas()
            && self.traces.queue.get().is_some()
            && entry.state() == BoxState::Ready
            && self.traces.follows(&entry.info.lock())
        {
            let _ = timeout(COLLECTING_PATIENCE, self.take_calls(entry, false)).await;
        }
        drop(entry.videos.copying.write().await);
    }

    /// A recording that has been stopped is copied, and so outlives its box.
    fn keep_video(&self, entry: &Arc<Entry>, call: &Call) {
        let answer = call
            .responses
            .kept
            .first()
            .filter(|_| call.operation.name == "stop_recording" && self.traces.has_room());
        let Some(recording) = answer.and_then(|answer| Recording::decode(answer.clone()).ok())
        else {
            return;
        };
        let key = format!("{} {:?} {}", entry.id, recording.started_at, recording.path);
        let name = format!(
            "{}.{}",
            &hash_of(&key)[..32],
            if recording.path.ends_with(".gif") {
                "gif"
            } else {
                "mp4"
            }
        );
        if !entry.videos.names.lock().insert(name.clone()) {
            return;
        }
        let (traces, entry, under_way) = (
            self.traces.clone(),
            entry.clone(),
            entry.videos.copying.clone().try_read_owned(),
        );
        tokio::spawn(async move {
            let (id, path) = (entry.id.clone(), video_path(&name));
            let copy = async {
                let request = ReadFileRequest {
                    path: recording.path,
                    ..ReadFileRequest::default()
                };
                let parts = FilesClient::new(entry.agent.clone())
                    .read_file(request)
                    .await?
                    .into_inner();
                let chunks = parts.map_ok(|part| part.data).map_err(Error::from).boxed();
                traces
                    .objects
                    .write(&path, at_most(MOST_VIDEO_BYTES, chunks))
                    .await
            };
            let copied = timeout(VIDEO_DEADLINE, copy)
                .await
                .unwrap_or_else(|_| Err(Error::timeout("it took more than 5m")));
            let seconds = lifetime(recording.duration).unwrap_or_default().as_secs();
            traces.push(0, move |keeper| {
                let mut step: TraceStep =
                    step(StepKind::Lifecycle, "recorded", &format!("{seconds}s"));
                match (copied, keeper.traces.get_mut(&id)) {
                    (Ok(size), Some(summary)) => {
                        summary.info.size_bytes += size;
                        (step.outcome, step.video) =
                            (format!("kept as a video of {}", show_bytes(size)), name);
                        keeper.batch.media.push((id.clone(), path));
                    }
                    (copied, _) => step.error = copied.err(),
                }
                keeper.append(
                    &id,
                    Record {
                        step,
                        ..Record::default()
                    },
                    &[],
                );
            });
            drop(under_way);
        });
    }
}
