//! The boxes in memory, so that a call finds its box without the database.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::SystemTime,
};

use deskbox_proto::{
    Error, Result, text,
    v1::{BoxChange, BoxEvent, BoxInfo, ListBoxesRequest, MirroredBox, update::News},
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use parking_lot::RwLock;
use prost::Message;
use tokio::sync::broadcast;
use tokio_stream::wrappers::BroadcastStream;

use crate::{Traces, entry::Entry, replicas::Feed};

const CANDIDATES_SHOWN: usize = 5;
/// With fewer, a name such as `1` or `db` that has no box could mean a stranger's.
pub const SHORTEST_PREFIX: usize = 4;
const REMOVALS_KEPT: usize = 1000;
const EVENTS_KEPT: usize = 4096;

pub struct Registry {
    index: RwLock<Index>,
    events: broadcast::Sender<Arc<BoxEvent>>,
    traces: Traces,
    pub feed: Feed,
}

#[derive(Default)]
struct Index {
    by_id: BTreeMap<String, Arc<Entry>>,
    by_name: HashMap<String, Arc<Entry>>,
    by_profile: HashMap<String, String>,
    by_request: HashMap<String, Arc<Entry>>,
    pooled: HashMap<String, Arc<Entry>>,
    /// The name that each box has taken, which may be before its record has it.
    names: HashMap<String, String>,
    /// The id and the name of each, and what to tell whoever asks for it. The latest comes first.
    removed: VecDeque<([String; 2], Error)>,
}

/// Each of `wanted` is `KEY` or `KEY=VALUE`.
pub fn has_labels(wanted: &[String], labels: &BTreeMap<String, String>) -> bool {
    wanted.iter().all(|label| match label.split_once('=') {
        Some((key, value)) => labels.get(key).is_some_and(|found| found == value),
        None => labels.contains_key(label),
    })
}

pub fn is_wanted(filter: &ListBoxesRequest, info: &BoxInfo) -> bool {
    (filter.pooled || info.pool.is_empty())
        && (filter.id.is_empty() || filter.id == info.id)
        && has_labels(&filter.labels, &info.labels)
}

pub fn news_of(change: BoxChange, entry: &Entry, reason: &str) -> News {
    let notes = entry.notes.lock().encode_to_vec().into();
    News::Box(MirroredBox {
        event: Some(event(change, Some(entry.info()), reason)),
        notes,
    })
}

fn oldest_first(mut entries: Vec<Arc<Entry>>) -> Vec<Arc<Entry>> {
    entries.sort_by_cached_key(|entry| {
        entry
            .info
            .lock()
            .created_at
            .map(|at| (at.seconds, at.nanos))
    });
    entries
}

fn event(change: BoxChange, info: Option<BoxInfo>, reason: &str) -> BoxEvent {
    BoxEvent {
        change: change.into(),
        at: Some(SystemTime::now().into()),
        r#box: info,
        reason: reason.to_owned(),
    }
}

impl Registry {
    pub fn new(traces: Traces) -> Self {
        Self {
            index: RwLock::default(),
            events: broadcast::Sender::new(EVENTS_KEPT),
            traces,
            feed: Feed::default(),
        }
    }

    pub fn check_is_free(&self, name: &str, profile: &str) -> Result<()> {
        self.index.read().check_is_free(name, profile)
    }

    pub fn holder_of(&self, profile: &str) -> Option<String> {
        self.index.read().by_profile.get(profile).cloned()
    }

    /// Also takes the name and the profile, or fails if another box has either. A pooled box comes again under its name.
    pub fn insert(&self, entry: &Arc<Entry>, name: &str) -> Result<()> {
        let (id, profile, mut index) = (&entry.id, entry.placement().profile, self.index.write());
        let is_own = |holder: Option<&String>| holder == Some(id);
        index.check_is_free(
            if is_own(index.by_name.get(name).map(|named| &named.id)) {
                ""
            } else {
                name
            },
            if is_own(index.by_profile.get(&profile)) {
                ""
            } else {
                &profile
            },
        )?;
        if !name.is_empty() {
            index.by_name.insert(name.to_owned(), entry.clone());
            index.names.insert(id.clone(), name.to_owned());
        }
        if !profile.is_empty() {
            index.by_profile.insert(profile, id.clone());
        }
        index.by_id.insert(id.clone(), entry.clone());
        drop(index);
        self.file(entry);
        Ok(())
    }

    /// Files a box under its request and its pool, which change when it is handed out.
    pub fn file(&self, entry: &Arc<Entry>) {
        let (request_id, is_pooled) = (entry.notes.lock().request_id.clone(), entry.is_pooled());
        let mut index = self.index.write();
        if !request_id.is_empty() {
            index.by_request.insert(request_id, entry.clone());
        }
        match is_pooled {
            true => index.pooled.insert(entry.id.clone(), entry.clone()),
            false => index.pooled.remove(&entry.id),
        };
    }

    pub fn remove(&self, entry: &Entry) {
        let (request_id, profile) = (
            entry.notes.lock().request_id.clone(),
            entry.placement().profile,
        );
        let (id, mut index) = (&entry.id, self.index.write());
        if index.by_id.remove(id).is_none() {
            return;
        }
        let name = index.names.remove(id).unwrap_or_default();
        index.by_name.remove(&name);
        index.by_profile.remove(&profile);
        index.by_request.remove(&request_id);
        index.pooled.remove(id);
        index
            .removed
            .push_front(([id.clone(), name], entry.removed()));
        index.removed.truncate(REMOVALS_KEPT);
    }

    pub fn get(&self, id: &str) -> Option<Arc<Entry>> {
        self.index.read().by_id.get(id).cloned()
    }

    pub fn made_by(&self, request_id: &str) -> Option<Arc<Entry>> {
        self.index.read().by_request.get(request_id).cloned()
    }

    /// Oldest first, as are the next two.
    pub fn entries(&self) -> Vec<Arc<Entry>> {
        self.wanted(&ListBoxesRequest {
            pooled: true,
            ..ListBoxesRequest::default()
        })
    }

    pub fn wanted(&self, filter: &ListBoxesRequest) -> Vec<Arc<Entry>> {
        let mut entries: Vec<_> = match filter.id.as_str() {
            "" => self.index.read().by_id.values().cloned().collect(),
            id => self.get(id).into_iter().collect(),
        };
        entries.retain(|entry| is_wanted(filter, &entry.info.lock()));
        oldest_first(entries)
    }

    pub fn pooled(&self) -> Vec<Arc<Entry>> {
        let entries = self.index.read().pooled.values().cloned().collect();
        oldest_first(entries)
    }

    pub fn announce(&self, change: BoxChange, entry: &Entry, reason: &str) {
        let event = Arc::new(event(change, Some(entry.info()), reason));
        self.traces.note(event.clone());
        let _ = self.events.send(event);
        self.share(change, entry, reason);
    }

    /// Tells the other replicas alone. A late word of a box that has gone would bring it back there.
    pub fn share(&self, change: BoxChange, entry: &Entry, reason: &str) {
        self.feed.publish(|| {
            (change == BoxChange::Removed || !entry.gone.is_cancelled())
                .then(|| news_of(change, entry, reason))
        });
    }

    /// A change that comes while the boxes are being listed is told twice, and never missed.
    pub fn watch(&self, filter: ListBoxesRequest) -> BoxStream<'static, Result<BoxEvent>> {
        let changes = BroadcastStream::new(self.events.subscribe()).map(|change| {
            let lagged = |_| {
                Error::exhausted(format!("the watcher fell {EVENTS_KEPT} events behind"))
                    .with_retry(true)
            };
            change.map(Arc::unwrap_or_clone).map_err(lagged)
        });
        let existing: Vec<_> = self
            .wanted(&filter)
            .iter()
            .map(|entry| event(BoxChange::Existing, Some(entry.info()), ""))
            .collect();
        let opening = stream::iter(
            existing
                .into_iter()
                .chain([event(BoxChange::Current, None, "")])
                .map(Ok),
        );
        let passes = move |event: &Result<BoxEvent>| {
            event
                .iter()
                .flat_map(|event| &event.r#box)
                .all(|info| is_wanted(&filter, info))
        };
        opening
            .chain(changes)
            .filter(move |event| std::future::ready(passes(event)))
            .boxed()
    }

    /// A whole id comes first, then a name, then a prefix of an id.
    pub fn find(&self, selector: &str) -> Result<Arc<Entry>> {
        if selector.is_empty() {
            return Err(
                Error::invalid("no box was named").with_hint("give a box's id or name in `box`")
            );
        }
        let index = self.index.read();
        if let Some(entry) = index
            .by_id
            .get(selector)
            .or_else(|| index.by_name.get(selector))
        {
            return Ok(entry.clone());
        }
        if let Some((_, removal)) = index
            .removed
            .iter()
            .find(|(names, _)| names.iter().any(|name| name == selector))
        {
            return Err(removal
                .clone()
                .within(format_args!("there is no box {selector:?}")));
        }
        let from_prefix = index
            .by_id
            .range(selector.to_owned()..)
            .take(CANDIDATES_SHOWN);
        let matches: Vec<_> = from_prefix
            .take_while(|(id, _)| id.starts_with(selector))
            .collect();
        match matches[..] {
            [_, ..] if selector.len() < SHORTEST_PREFIX => Err(Error::not_found(format!(
                "there is no box {selector:?}"
            ))
            .with_hint(format!(
                "a prefix of an id has at least {SHORTEST_PREFIX} characters"
            ))),
            [(_, entry)] => Ok(entry.clone()),
            [] => {
                let hint = match text::closest(selector, index.by_name.keys().map(String::as_str)) {
                    Some(name) => format!("did you mean `{name}`?"),
                    None => "`deskbox ls` lists the boxes, and `deskbox new` starts one".to_owned(),
                };
                Err(
                    Error::not_found(format!("there is no box {:?}", text::shorten(selector, 80)))
                        .with_hint(hint),
                )
            }
            _ => {
                let ids: Vec<_> = matches.iter().map(|(id, _)| id.as_str()).collect();
                Err(
                    Error::invalid(format!("several boxes start with {selector:?}"))
                        .with_hint(format!("choose one, such as: {}", ids.join(", "))),
                )
            }
        }
    }
}

impl Index {
    fn check_is_free(&self, name: &str, profile: &str) -> Result<()> {
        if let Some(holder) = self.by_name.get(name).or_else(|| self.by_id.get(name)) {
            return Err(
                Error::taken(format!("box {} is already named {name:?}", holder.id)).with_hint(
                    format!("choose another name, or remove it with `deskbox rm {name}`"),
                ),
            );
        }
        match self.by_profile.get(profile) {
            Some(holder) => Err(Error::precondition(format!(
                "box {holder} holds the profile {profile:?}"
            ))
            .with_hint(format!(
                "`deskbox rm {holder}` saves the profile and frees it"
            ))),
            None => Ok(()),
        }
    }
}
