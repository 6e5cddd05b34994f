//! The boxes in memory, so that a call finds its box without the database.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    sync::Arc,
    time::SystemTime,
};

use deskbox_proto::{
    Error, Result, text,
    v1::{BoxChange, BoxEvent, BoxInfo, ListBoxesRequest},
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use parking_lot::RwLock;
use tokio::sync::broadcast;
use tokio_stream::wrappers::BroadcastStream;

use crate::{Traces, entry::Entry};

const CANDIDATES_SHOWN: usize = 5;
/// With fewer, a name such as `1` or `db` that has no box could mean a stranger's.
pub const SHORTEST_PREFIX: usize = 4;
const REMOVALS_KEPT: usize = 1000;
const EVENTS_KEPT: usize = 4096;

pub struct Registry {
    index: RwLock<Index>,
    events: broadcast::Sender<Arc<BoxEvent>>,
    traces: Traces,
}

#[derive(Default)]
struct Index {
    by_id: BTreeMap<String, Arc<Entry>>,
    by_name: HashMap<String, Arc<Entry>>,
    by_profile: HashMap<String, String>,
    /// The id and the name of each, and what to tell whoever asks for it. The latest comes first.
    removed: VecDeque<([String; 2], Error)>,
}

pub fn is_wanted(filter: &ListBoxesRequest, info: &BoxInfo) -> bool {
    let has = |label: &String| match label.split_once('=') {
        Some((key, value)) => info.labels.get(key).is_some_and(|found| found == value),
        None => info.labels.contains_key(label),
    };
    (filter.pooled || info.pool.is_empty())
        && (filter.id.is_empty() || filter.id == info.id)
        && filter.labels.iter().all(has)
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
        let (profile, mut index) = (entry.placement().profile, self.index.write());
        index.check_is_free(name, &profile)?;
        if !name.is_empty() {
            index.by_name.insert(name.to_owned(), entry.clone());
        }
        if !profile.is_empty() {
            index.by_profile.insert(profile, entry.id.clone());
        }
        index.by_id.insert(entry.id.clone(), entry.clone());
        Ok(())
    }

    pub fn remove(&self, entry: &Entry) {
        let names = [entry.id.clone(), entry.info.lock().name.clone()];
        let mut index = self.index.write();
        index.removed.push_front((names, entry.removed()));
        index.removed.truncate(REMOVALS_KEPT);
        index.by_name.retain(|_, named| named.id != entry.id);
        index.by_profile.retain(|_, holder| *holder != entry.id);
        index.by_id.remove(&entry.id);
    }

    /// Oldest first.
    pub fn entries(&self) -> Vec<Arc<Entry>> {
        let mut entries: Vec<_> = self.index.read().by_id.values().cloned().collect();
        entries.sort_by_cached_key(|entry| {
            entry
                .info
                .lock()
                .created_at
                .map(|at| (at.seconds, at.nanos))
        });
        entries
    }

    pub fn announce(&self, change: BoxChange, entry: &Entry, reason: &str) {
        let event = Arc::new(event(change, Some(entry.info()), reason));
        self.traces.note(event.clone());
        let _ = self.events.send(event);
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
            .entries()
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
