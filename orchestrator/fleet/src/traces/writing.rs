//! Storing what has gathered: first its images, and then all its steps in one transaction.

use std::{
    collections::{HashMap, HashSet},
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use deskbox_proto::{ErrorCode, Result};
use futures::{StreamExt, TryStreamExt, stream};
use prost::Message;

use super::keeper::{Keeper, Summary};
use crate::store::{Statement, Value};

const UPLOADS_AT_ONCE: usize = 32;
const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// In `ended`, for a trace that must not expire although its box is gone. A living one has 0.
const NEVER: i64 = i64::MAX;

#[derive(Default)]
pub struct Batch {
    pub steps: Vec<[Value; 3]>,
    /// By trace and path.
    pub frames: HashMap<(String, String), Bytes>,
    /// The traces and paths of what is in the object store already.
    pub media: Vec<(String, String)>,
    pub changed: HashSet<String>,
}

pub fn microseconds(time: impl TryInto<SystemTime>) -> i64 {
    let since = time
        .try_into()
        .ok()
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    since
        .unwrap_or_default()
        .as_micros()
        .try_into()
        .unwrap_or(NEVER)
}

fn row_of(summary: &Summary) -> [Value; 6] {
    let info = &summary.info;
    let ended = match (info.ended, info.pinned) {
        (false, _) => 0,
        (true, true) => NEVER,
        (true, false) => microseconds(info.updated_at.unwrap_or_default()).max(1),
    };
    let started = microseconds(info.started_at.unwrap_or_default());
    [
        (&info.id).into(),
        (&info.name).into(),
        started.into(),
        ended.into(),
        summary.counted.into(),
        summary.encode_to_vec().into(),
    ]
}

/// While a store is out of reach, steps wait: in the queue, and behind it in their agents.
async fn until_reached<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    loop {
        match attempt().await {
            Err(error) if error.code() == ErrorCode::Unavailable => {
                tracing::warn!(error = error.message, "traces wait for their store");
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            outcome => return outcome,
        }
    }
}

impl Keeper {
    /// Gives the frames that their traces did not have before.
    async fn upload(
        &self,
        frames: &HashMap<(String, String), Bytes>,
    ) -> Result<Vec<(String, String)>> {
        let questions = Statement::for_rows(
            "SELECT column1, column2, (SELECT count(*) FROM (SELECT 1 FROM media WHERE name = column2 LIMIT 1) AS other) FROM (VALUES ROWS) AS given
             WHERE NOT EXISTS (SELECT 1 FROM media WHERE trace = column1 AND name = column2)",
            frames.keys().map(|(trace, path)| [trace.into(), path.into()]),
        );
        let (mut new, mut unknown) = (Vec::new(), HashMap::new());
        for question in questions {
            for (trace, path, holders) in self
                .shared
                .store
                .fetch::<(String, String, i64)>(question)
                .await?
            {
                let key = (trace, path);
                if holders == 0 {
                    unknown.insert(key.1.clone(), frames[&key].clone());
                }
                new.push(key);
            }
        }
        let put =
            async |(path, image): (String, Bytes)| self.shared.objects.put(&path, image).await;
        stream::iter(unknown)
            .map(Ok)
            .try_for_each_concurrent(UPLOADS_AT_ONCE, put)
            .await
            .map(|()| new)
    }

    pub async fn write(&mut self) {
        let Batch {
            steps,
            frames,
            mut media,
            changed,
        } = std::mem::take(&mut self.batch);
        if changed.is_empty() {
            return;
        }
        let uploaded = until_reached(async || self.upload(&frames).await).await;
        for key in uploaded
            .inspect_err(|error| tracing::error!(error = error.message, "frames were not kept"))
            .unwrap_or_default()
        {
            self.traces
                .entry(key.0.clone())
                .and_modify(|summary| summary.info.size_bytes += frames[&key].len() as u64);
            media.push(key);
        }
        let mut rows = Vec::new();
        for id in &changed {
            if let Some(summary) = self.traces.get_mut(id) {
                let counted = if summary.info.pinned {
                    0
                } else {
                    summary.info.size_bytes.cast_signed()
                };
                self.total += counted - std::mem::replace(&mut summary.counted, counted);
                rows.push(row_of(summary));
            }
        }
        let statements: Vec<_> = [
            Statement::for_rows("INSERT INTO steps VALUES ROWS ON CONFLICT DO NOTHING", steps),
            Statement::for_rows("INSERT INTO media VALUES ROWS ON CONFLICT DO NOTHING", media.iter().map(|(trace, path)| [trace.into(), path.into()])),
            Statement::for_rows(
                "INSERT INTO traces VALUES ROWS ON CONFLICT (id) DO UPDATE
                 SET name = excluded.name, ended = excluded.ended, counted = excluded.counted, summary = excluded.summary",
                rows,
            ),
        ]
        .into_iter()
        .flatten()
        .collect();
        // Their numbers are then missing, which is how a reader learns of it.
        if let Err(error) =
            until_reached(async || self.shared.store.transact(&statements).await).await
        {
            tracing::error!(error = error.message, "steps were not traced");
        }
        self.shared.written.send_modify(|written| {
            for id in changed {
                match self.traces.get(&id).filter(|summary| !summary.info.ended) {
                    Some(summary) => _ = written.insert(id, summary.info.steps),
                    None => _ = (written.remove(&id), self.traces.remove(&id)),
                }
            }
        });
    }
}
