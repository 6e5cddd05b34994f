//! Reading traces back.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use deskbox_proto::{
    Error, Result,
    archive::Chunks,
    catalog::{self, Operation},
    text,
    units::{bounded_count, count},
    v1::{ListTracesRequest, ListTracesResponse, TraceFrame, TraceInfo, TraceStep},
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;

use super::{
    Traces,
    keeper::{Order, Record, Summary, frame_path, video_path},
    masking,
};
use crate::{
    Fleet,
    masks::Masks,
    registry::{SHORTEST_PREFIX, has_labels},
    store::{decode, sql},
};

const READ_BYTES: i64 = 4 << 20;

pub struct Recorded {
    pub step: TraceStep,
    id: String,
    sealed: Vec<u8>,
    obstacle: String,
}

/// What a replay does with a step.
pub enum Repetition {
    Pass,
    /// With its request id, if it had one.
    Send(&'static Operation, Bytes, Vec<Bytes>),
    Impossible(String),
}

struct Cursor {
    traces: Traces,
    id: String,
    follows: bool,
    after: u32,
}

impl Cursor {
    async fn next(mut self) -> Result<Option<(Vec<Record>, Self)>> {
        loop {
            let (store, after, mut written) = (
                &self.traces.store,
                i64::from(self.after),
                self.traces.written.subscribe(),
            );
            let stored = written.borrow().get(&self.id).copied();
            let sizes = sql!(
                "SELECT number, CAST(length(record) AS BIGINT) FROM steps WHERE trace = $1 AND number > $2 ORDER BY number LIMIT 1000",
                &self.id,
                after
            );
            let (sizes, mut bytes) = (store.fetch::<(i64, i64)>(sizes).await?, 0);
            if let Some((last, _)) = sizes
                .into_iter()
                .take_while(|(_, size)| (bytes < READ_BYTES, bytes += size).0)
                .last()
            {
                let records = sql!(
                    "SELECT record FROM steps WHERE trace = $1 AND number > $2 AND number <= $3 ORDER BY number",
                    &self.id,
                    after,
                    last
                );
                let records = store.messages(records).await?;
                self.after = last.try_into().unwrap_or(u32::MAX);
                return Ok(Some((records, self)));
            }
            if !self.follows || stored.is_none() {
                return Ok(None);
            }
            let _ = written
                .wait_for(|steps| steps.get(&self.id).copied() != stored)
                .await;
        }
    }
}

impl Traces {
    pub async fn list(&self, request: ListTracesRequest) -> Result<ListTracesResponse> {
        let limit = bounded_count("limit", request.limit, 100, 10_000)? as usize;
        self.flush().await?;
        let (mut traces, mut omitted, mut before) = (Vec::new(), 0, (i64::MAX, String::new()));
        loop {
            let page = sql!(
                "SELECT started, id, summary FROM traces WHERE started <= $1 AND (started < $1 OR id < $2) ORDER BY started DESC, id DESC LIMIT 1000",
                before.0,
                &before.1
            );
            let page: Vec<(i64, String, Vec<u8>)> = self.store.fetch(page).await?;
            if page.is_empty() {
                break;
            }
            for (started, id, summary) in page {
                let info = decode::<Summary>(&summary)?.info;
                before = (started, id);
                if info.steps > 0 && has_labels(&request.labels, &info.labels) {
                    if traces.len() < limit {
                        traces.push(info)
                    } else {
                        omitted += 1
                    }
                }
            }
            // Without labels, the rest need only be counted.
            if request.labels.is_empty() && traces.len() == limit {
                let rest: Vec<(i64,)> = self
                    .store
                    .fetch(sql!(
                        "SELECT count(*) FROM traces WHERE started < $1",
                        before.0
                    ))
                    .await?;
                omitted += usize::try_from(rest[0].0).unwrap_or(0);
                break;
            }
        }
        Ok(ListTracesResponse {
            traces,
            omitted: count(omitted),
        })
    }

    /// When the first of them began.
    pub(crate) async fn oldest(&self) -> Result<Option<SystemTime>> {
        self.flush().await?;
        let mut first = self
            .store
            .fetch::<(i64,)>(sql!("SELECT started FROM traces ORDER BY started LIMIT 1"))
            .await?;
        Ok(first.pop().map(|(started,)| {
            SystemTime::UNIX_EPOCH + Duration::from_micros(started.cast_unsigned())
        }))
    }

    /// A whole id comes first, then the latest of a name, then a prefix of an id.
    pub(super) async fn summary(&self, selector: &str) -> Result<Summary> {
        let unknown = |problem| {
            Error::not_found(format!("{problem} {:?}", text::shorten(selector, 64)))
                .with_hint("`deskbox trace ls` lists them")
        };
        let searches = [
            (
                1,
                sql!("SELECT summary FROM traces WHERE id = $1", selector),
            ),
            (
                1,
                sql!(
                    "SELECT summary FROM traces WHERE name = $1 ORDER BY started DESC LIMIT 1",
                    selector
                ),
            ),
            (
                SHORTEST_PREFIX,
                sql!(
                    "SELECT summary FROM traces WHERE id >= $1 AND id < $1 || 'g' AND substr(id, 1, length($1)) = $1 ORDER BY id LIMIT 2",
                    selector
                ),
            ),
        ];
        for (_, search) in searches
            .into_iter()
            .filter(|(shortest, _)| selector.len() >= *shortest)
        {
            let mut found = self.store.messages(search).await?;
            match found.pop() {
                Some(summary) if found.is_empty() => return Ok(summary),
                Some(_) => return Err(unknown("several traces start with")),
                None => {}
            }
        }
        Err(unknown("there is no trace of"))
    }

    async fn order(&self, id: String, order: Order) -> Result<TraceInfo> {
        let (sender, answer) = tokio::sync::oneshot::channel();
        self.push(0, |keeper| keeper.orders.push((id, order, sender)));
        self.flush().await?;
        answer
            .await
            .map_err(|_| Error::internal("the keeper of traces has ended"))?
    }

    pub async fn pin(&self, id: String, pinned: bool) -> Result<TraceInfo> {
        self.order(id, Order::Pin(pinned)).await
    }

    pub async fn remove(&self, id: String) -> Result<()> {
        self.order(id, Order::Remove).await.map(drop)
    }

    /// Whoever may read one trace must not get what another has.
    async fn has(&self, id: &str, path: &str) -> Result<bool> {
        let found = sql!(
            "SELECT 1 FROM media WHERE trace = $1 AND name = $2",
            id,
            path
        );
        Ok(!self.store.fetch::<()>(found).await?.is_empty())
    }

    pub async fn frame(&self, id: &str, name: &str) -> Result<TraceFrame> {
        let path = frame_path(name);
        let data = if self.has(id, &path).await? {
            self.objects.get(&path).await?
        } else {
            None
        };
        let data = data.ok_or_else(|| Error::not_found("the trace has no such frame"))?;
        let mime_type = if data.starts_with(b"\x89PNG") {
            "image/png"
        } else {
            "image/jpeg"
        };
        Ok(TraceFrame {
            data,
            mime_type: mime_type.to_owned(),
        })
    }

    pub async fn video(&self, id: &str, name: &str) -> Result<Chunks> {
        let path = video_path(name);
        let chunks = if self.has(id, &path).await? {
            self.objects.read(&path).await?
        } else {
            None
        };
        chunks.ok_or_else(|| Error::not_found("the trace has no such video"))
    }
}

impl Fleet {
    /// With all that has been done to its box so far.
    pub async fn find_trace(self: &Arc<Self>, selector: &str) -> Result<TraceInfo> {
        if let Ok(entry) = self.registry.find(selector) {
            self.complete_trace(&entry).await;
        }
        self.traces.flush().await?;
        Ok(self.traces.summary(selector).await?.info)
    }

    /// A value that has become a secret since it was traced is masked too.
    pub async fn read_trace(
        &self,
        id: String,
        follows: bool,
    ) -> Result<BoxStream<'static, Result<Recorded>>> {
        let masks: Arc<Masks> = Arc::new(self.all_masks().await?);
        let cursor = Cursor {
            traces: self.traces.clone(),
            id: id.clone(),
            follows,
            after: 0,
        };
        let records = stream::try_unfold(cursor, Cursor::next)
            .map_ok(|records| stream::iter(records).map(Ok))
            .try_flatten();
        Ok(records
            .map_ok(
                move |Record {
                          mut step,
                          sealed,
                          obstacle,
                      }| {
                    masking::hide(&masks, &mut step);
                    Recorded {
                        step,
                        id: id.clone(),
                        sealed,
                        obstacle,
                    }
                },
            )
            .boxed())
    }

    /// A call as a trace would show it.
    pub async fn step_of(&self, call: &super::Call) -> Result<TraceStep> {
        let (masks, mut step) = (self.all_masks().await?, call.describe().step);
        masking::hide(&masks, &mut step);
        Ok(step)
    }

    pub fn repetition_of(&self, recorded: &Recorded) -> Result<Repetition> {
        if !recorded.obstacle.is_empty() {
            return Ok(Repetition::Impossible(recorded.obstacle.clone()));
        }
        if recorded.sealed.is_empty() {
            return Ok(Repetition::Pass);
        }
        let mut plain = Bytes::from(
            self.vault
                .open_bytes(recorded.id.as_bytes(), &recorded.sealed)
                .map_err(|error| error.within("the trace"))?,
        );
        let mut parts = std::iter::from_fn(|| Bytes::decode_length_delimited(&mut plain).ok());
        Ok(
            match parts
                .next()
                .and_then(|name| catalog::find(&String::from_utf8_lossy(&name)))
            {
                Some(operation) => {
                    Repetition::Send(operation, parts.next().unwrap_or_default(), parts.collect())
                }
                None => Repetition::Impossible("this deskbox has no such operation".to_owned()),
            },
        )
    }
}
