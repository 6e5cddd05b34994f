//! Copying a box's recordings into its trace.

use std::{collections::HashSet, sync::Arc, time::Duration};

use deskbox_proto::{
    Error,
    archive::at_most,
    units::{lifetime, show_bytes},
    v1::{ReadFileRequest, Recording, StepKind, TraceStep, files_client::FilesClient},
};
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use prost::Message;
use tokio::{sync::RwLock, time::timeout};

use super::{
    Call,
    changes::step,
    keeper::{Record, video_path},
};
use crate::{Fleet, creation::hash_of, entry::Entry};

const VIDEO_DEADLINE: Duration = Duration::from_secs(300);
const MOST_VIDEO_BYTES: u64 = 5 << 30;

/// The recordings of one box that have been copied to its trace, or are being copied.
#[derive(Default)]
pub struct Videos {
    names: Mutex<HashSet<String>>,
    copying: Arc<RwLock<()>>,
}

impl Videos {
    pub(super) async fn copied(&self) {
        drop(self.copying.write().await);
    }
}

impl Fleet {
    /// A recording that has been stopped is copied, and so outlives its box.
    pub(super) fn keep_video(&self, entry: &Arc<Entry>, call: &Call) {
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
