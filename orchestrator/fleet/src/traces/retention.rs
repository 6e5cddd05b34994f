//! How long traces are kept.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    time::{Duration, SystemTime},
};

use deskbox_proto::v1::TraceInfo;

use super::keeper::{FRAMES, Keeper, STEPS};

/// How often the age of traces is looked at while nothing happens.
pub const LOOK_EVERY: Duration = Duration::from_secs(3600);
/// Boxes need the disk more than their images of the screen do.
const SPARE_DISK_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct Retention {
    pub is_on: bool,
    /// Counted from the removal of the box.
    pub max_age: Duration,
    /// For all that are not pinned.
    pub max_bytes: u64,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            is_on: true,
            max_age: Duration::from_secs(14 * 24 * 3600),
            max_bytes: 50 << 30,
        }
    }
}

fn updated(info: &TraceInfo) -> SystemTime {
    info.updated_at
        .and_then(|at| at.try_into().ok())
        .unwrap_or(SystemTime::UNIX_EPOCH)
}

impl Keeper {
    pub fn expire(&mut self) {
        self.has_room =
            !deskbox_runtime::free_bytes(&self.folder).is_ok_and(|free| free < SPARE_DISK_BYTES);
        let unpinned = || {
            self.traces
                .values()
                .map(|summary| &summary.info)
                .filter(|info| !info.pinned)
        };
        let is_old = |info: &TraceInfo| {
            info.ended
                && updated(info)
                    .elapsed()
                    .is_ok_and(|age| age > self.retention.max_age)
        };
        let mut total: u64 = unpinned().map(|info| info.size_bytes).sum();
        if total <= self.retention.max_bytes && !unpinned().any(is_old) {
            return;
        }
        // Of the boxes that still exist, the largest trace goes first.
        let mut order: Vec<_> = unpinned().collect();
        order.sort_by_key(|info| {
            (
                !info.ended,
                info.ended.then(|| updated(info)),
                std::cmp::Reverse(info.size_bytes),
            )
        });
        let mut doomed = Vec::new();
        for info in order {
            if is_old(info) || total > self.retention.max_bytes {
                total -= info.size_bytes;
                doomed.push(info.id.clone());
            }
        }
        doomed
            .iter()
            .for_each(|id| self.remove(id, "the earlier steps were removed to make room"));
        self.write_summaries();
    }

    /// A box that still exists goes on after a gap.
    pub fn remove(&mut self, id: &str, reason: &str) {
        let folder = self.folder.join(id);
        for frame in fs::read_dir(folder.join(FRAMES))
            .into_iter()
            .flatten()
            .flatten()
        {
            let (_, shared) = (
                fs::remove_file(frame.path()),
                self.folder.join(FRAMES).join(frame.file_name()),
            );
            if shared.metadata().is_ok_and(|found| found.nlink() == 1) {
                let _ = fs::remove_file(shared);
            }
        }
        match self
            .traces
            .get_mut(id)
            .filter(|summary| !summary.info.ended)
        {
            Some(summary) => {
                let _ = fs::remove_file(folder.join(STEPS));
                (
                    summary.whole_bytes,
                    summary.info.size_bytes,
                    summary.info.failures,
                ) = (0, 0, 0);
                summary.generation += 1;
                self.add_gap(id, reason);
            }
            None => {
                let _ = fs::remove_dir_all(folder);
                self.traces.remove(id);
            }
        }
    }
}
