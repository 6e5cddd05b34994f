//! How calls reach the keeper. A lone server hands them over itself. With replicas, the leader takes them from each agent's journal.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    text::shorten,
    transport::MAX_RESPONSE_BYTES,
    v1::{BoxState, JournalPage, JournalPlace, TakeCallsRequest, journal_client::JournalClient},
};
use prost::Message;
use tokio::time::timeout;

use super::{Call, keeper::Keeper};
use crate::{Fleet, Visit, entry::Entry, masks::Masks};

/// A box that does not answer must not hold up its own removal.
const COLLECTING_PATIENCE: Duration = Duration::from_secs(3);
/// Of all boxes' calls that have been fetched and are not yet stored.
pub const INTAKE_BYTES: u32 = 128 << 20;
/// What one box may send besides.
const UNASKED_BYTES: u32 = 16 << 10;
const FETCH_DEADLINE: Duration = Duration::from_secs(20);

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

    /// Gives the place of the page's last call, once that is stored. The keeper passes over those that it has had.
    async fn store_page(
        &self,
        entry: &Arc<Entry>,
        page: JournalPage,
        is_urgent: bool,
    ) -> Result<JournalPlace> {
        let (bytes, first) = (page.encoded_len(), page.first.unwrap_or_default());
        let first = JournalPlace {
            run: shorten(&first.run, 64),
            ..first
        };
        let last = JournalPlace {
            run: first.run.clone(),
            number: first.number.saturating_add(page.calls.len() as u64 - 1),
        };
        let (id, masks, calls): (_, _, Vec<_>) = (
            entry.id.clone(),
            entry.masks.lock().clone(),
            page.calls.into_iter().map(Call::of).collect(),
        );
        calls
            .iter()
            .flatten()
            .for_each(|call| self.keep_video(entry, call));
        if !self.traces.push(bytes, move |keeper| {
            keeper.add_page(&id, &masks, first, calls)
        }) {
            return Err(Error::exhausted("the keeper of traces is behind"));
        }
        self.traces.stored(is_urgent).await.map(|()| last)
    }

    /// Without `wait`, it ends once it has the calls that were there at its start. An agent may forget a call only once it is stored.
    async fn take_calls(&self, entry: &Arc<Entry>, wait: bool) -> Result<()> {
        let (mut stored, mut wanted, mut goal) = (None, 0, None);
        loop {
            // More than a little is fetched only when there is room, so that a backlog stays in the boxes.
            let _room = self
                .traces
                .intake
                .acquire_many(wanted.min(INTAKE_BYTES / 8))
                .await;
            let most_bytes = wanted.max(UNASKED_BYTES);
            let mut agent = JournalClient::new(entry.agent.clone())
                .max_decoding_message_size(most_bytes as usize + 1024);
            let request = TakeCallsRequest {
                stored: stored.clone(),
                wait: wait && wanted == 0,
                most_bytes: most_bytes.into(),
            };
            // A box that stalls must not keep the room from the others.
            let patience = if request.wait {
                Duration::MAX
            } else {
                FETCH_DEADLINE
            };
            let page = timeout(patience, agent.take_calls(request))
                .await
                .map_err(|_| Error::timeout("the box did not give its calls"))??
                .into_inner();
            let (next, goal) = (
                page.next_bytes
                    .min(MAX_RESPONSE_BYTES as u64)
                    .try_into()
                    .unwrap_or(0),
                *goal.get_or_insert(page.latest),
            );
            if !page.calls.is_empty() {
                stored = Some(self.store_page(entry, page, !wait).await?);
            } else if next <= most_bytes {
                return Ok(());
            }
            if !wait && stored.as_ref().is_some_and(|stored| stored.number >= goal) {
                return Ok(());
            }
            wanted = next;
        }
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
        entry.videos.copied().await;
    }
}
