//! Reading traces back.

use std::{fs::File, os::unix::fs::FileExt, sync::Arc};

use bytes::Bytes;
use deskbox_proto::{
    Context, Error, Result,
    catalog::{self, Operation},
    units::{bounded_count, count},
    v1::{
        BoxInfo, ListBoxesRequest, ListTracesRequest, ListTracesResponse, TraceFrame, TraceInfo,
        TraceStep,
    },
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;

use super::{
    Traces,
    keeper::{FRAMES, Record, STEPS},
    masking,
};
use crate::{Fleet, is_wanted, masks::Masks};

const READ_BYTES: u64 = 1 << 20;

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

/// The records from `start` on that one read finds whole, and where the next begins.
fn read_some(file: &File, start: u64, end: u64) -> Result<(Vec<Record>, u64)> {
    let damaged = |error| Error::internal(format!("the trace is damaged: {error}"));
    let read = |length: u64| {
        let mut bytes = vec![0; usize::try_from(length.min(end - start)).unwrap_or(0)];
        file.read_exact_at(&mut bytes, start)
            .context("cannot read the trace")
            .map(|()| bytes)
    };
    let whole_length = |bytes: &[u8]| {
        prost::decode_length_delimiter(bytes)
            .map(|length| length + prost::length_delimiter_len(length))
    };
    let bytes = read(READ_BYTES.max(whole_length(&read(10)?).map_err(damaged)? as u64))?;
    let (mut rest, mut records) = (&bytes[..], Vec::new());
    while records.is_empty() || whole_length(rest).is_ok_and(|length| length <= rest.len()) {
        records.push(Record::decode_length_delimited(&mut rest).map_err(damaged)?);
    }
    Ok((records, start + (bytes.len() - rest.len()) as u64))
}

struct Cursor {
    traces: Traces,
    id: String,
    follows: bool,
    generation: u32,
    place: u64,
}

impl Cursor {
    async fn next(mut self) -> Result<Option<(Vec<Record>, Self)>> {
        loop {
            let id = self.id.clone();
            let (summary, file) = self
                .traces
                .ask(move |keeper| {
                    Ok((
                        keeper.find(&id)?.clone(),
                        File::open(keeper.folder.join(&id).join(STEPS)),
                    ))
                })
                .await?;
            if std::mem::replace(&mut self.generation, summary.generation) != summary.generation {
                self.place = 0;
            }
            if self.place < summary.whole_bytes {
                let (file, start) = (file.context("cannot read the trace")?, self.place);
                let (records, place) = deskbox_runtime::blocking(move || {
                    Ok(read_some(&file, start, summary.whole_bytes))
                })
                .await??;
                return Ok(Some((records, Self { place, ..self })));
            }
            if !self.follows || summary.info.ended {
                return Ok(None);
            }
            let _ = self
                .traces
                .written
                .wait_for(|steps| {
                    steps
                        .get(&self.id)
                        .is_none_or(|steps| *steps > summary.info.steps)
                })
                .await;
        }
    }
}

impl Traces {
    pub async fn list(&self, request: ListTracesRequest) -> Result<ListTracesResponse> {
        let limit = bounded_count("limit", request.limit, 100, 10_000)? as usize;
        let filter = ListBoxesRequest {
            labels: request.labels,
            ..ListBoxesRequest::default()
        };
        let mut traces: Vec<_> = self
            .ask(|keeper| {
                Ok(keeper
                    .traces
                    .values()
                    .map(|summary| summary.info.clone())
                    .collect())
            })
            .await?;
        traces.retain(|trace: &TraceInfo| {
            trace.steps > 0
                && is_wanted(
                    &filter,
                    &BoxInfo {
                        labels: trace.labels.clone(),
                        ..BoxInfo::default()
                    },
                )
        });
        traces.sort_by_key(|trace| {
            std::cmp::Reverse(trace.started_at.map(|at| (at.seconds, at.nanos)))
        });
        let omitted = count(traces.len().saturating_sub(limit));
        traces.truncate(limit);
        Ok(ListTracesResponse { traces, omitted })
    }

    /// When the first of them began.
    pub(crate) async fn oldest(&self) -> Result<Option<std::time::SystemTime>> {
        self.ask(|keeper| {
            Ok(keeper
                .traces
                .values()
                .filter_map(|summary| summary.info.started_at?.try_into().ok())
                .min())
        })
        .await
    }

    pub async fn find(&self, selector: String) -> Result<TraceInfo> {
        self.ask(move |keeper| Ok(keeper.find(&selector)?.info.clone()))
            .await
    }

    pub async fn pin(&self, id: String, pinned: bool) -> Result<TraceInfo> {
        self.ask(move |keeper| {
            keeper.unsaved.insert(id.clone());
            let info = &mut keeper.find(&id)?.info;
            info.pinned = pinned;
            Ok(info.clone())
        })
        .await
    }

    pub async fn remove(&self, id: String) -> Result<()> {
        self.ask(move |keeper| match keeper.find(&id)?.info.pinned {
            true => Err(Error::precondition(format!("the trace of {id} is pinned"))
                .with_hint(format!("`deskbox trace unpin {id}` frees it"))),
            false => {
                keeper.remove(&id, "the earlier steps were removed");
                Ok(())
            }
        })
        .await
    }

    pub async fn frame(&self, id: &str, name: &str) -> Result<TraceFrame> {
        let unknown = || Error::not_found("the trace has no such frame");
        let name = Some(name)
            .filter(|name| name.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .ok_or_else(unknown)?;
        let data = tokio::fs::read(self.folder.join(id).join(FRAMES).join(name))
            .await
            .map_err(|_| unknown())?;
        let mime_type = if data.starts_with(b"\x89PNG") {
            "image/png"
        } else {
            "image/jpeg"
        };
        Ok(TraceFrame {
            data: data.into(),
            mime_type: mime_type.to_owned(),
        })
    }
}

impl Fleet {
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
            generation: 0,
            place: 0,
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
