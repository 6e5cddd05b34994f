//! How long traces are kept.

use std::time::{Duration, Instant, SystemTime};

use deskbox_proto::Result;

use super::{
    Traces,
    keeper::{Keeper, Summary},
    writing::microseconds,
};
use crate::store::sql;

/// How often the age of traces is looked at while nothing happens.
pub const LOOK_EVERY: Duration = Duration::from_secs(3600);
const LOOK_WHILE_BUSY: Duration = Duration::from_secs(60);
/// Old traces go a few at a time, so that new steps do not wait for a great many.
const REMOVING_TIME: Duration = Duration::from_millis(500);
const NO_ROOM: &str = "the earlier steps were removed to make room";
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

impl Traces {
    pub(super) fn has_room(&self) -> bool {
        !self.folder.as_ref().is_some_and(|folder| {
            deskbox_runtime::free_bytes(folder).is_ok_and(|free| free < SPARE_DISK_BYTES)
        })
    }
}

impl Keeper {
    fn is_too_large(&self) -> bool {
        self.total.max(0).cast_unsigned() > self.shared.retention.max_bytes
    }

    pub async fn expire(&mut self) -> Result<()> {
        self.has_room = self.shared.has_room();
        if !self.is_too_large()
            && self
                .ages_checked
                .is_some_and(|checked| checked.elapsed() < LOOK_WHILE_BUSY)
        {
            return Ok(());
        }
        let (began, too_old) = (
            Instant::now(),
            SystemTime::now()
                .checked_sub(self.shared.retention.max_age)
                .map_or(0, microseconds),
        );
        loop {
            let until = if self.is_too_large() {
                i64::MAX
            } else {
                too_old
            };
            let first = sql!(
                "SELECT summary FROM traces WHERE ended > 0 AND ended < $1 ORDER BY ended LIMIT 1",
                until
            );
            let Some(summary) = self.shared.store.messages(first).await?.pop() else {
                break;
            };
            self.remove(&summary, NO_ROOM).await?;
            if began.elapsed() > REMOVING_TIME {
                // An empty job brings us back.
                self.shared.push(0, |_| {});
                return Ok(());
            }
        }
        self.ages_checked = Some(began);
        if self.is_too_large() {
            // Of the boxes that still exist, the largest trace goes first.
            let mut living: Vec<_> = self
                .traces
                .values()
                .filter(|summary| summary.counted > 0)
                .cloned()
                .collect();
            living.sort_by_key(|summary| summary.counted);
            while self.is_too_large()
                && let Some(summary) = living.pop()
            {
                self.remove(&summary, NO_ROOM).await?;
            }
        }
        Ok(())
    }

    /// A box that still exists goes on after a gap.
    pub async fn remove(
        &mut self,
        Summary { info, counted, .. }: &Summary,
        reason: &str,
    ) -> Result<()> {
        let (store, id) = (&self.shared.store, &info.id);
        let own = sql!(
            "SELECT name FROM media AS own WHERE trace = $1 AND NOT EXISTS (SELECT 1 FROM media WHERE name = own.name AND trace != $1)",
            id
        );
        self.shared
            .objects
            .remove(
                store
                    .fetch(own)
                    .await?
                    .into_iter()
                    .map(|(path,)| path)
                    .collect(),
            )
            .await?;
        let mut removals = vec![
            sql!("DELETE FROM media WHERE trace = $1", id),
            sql!("DELETE FROM steps WHERE trace = $1", id),
        ];
        removals.extend(
            info.ended
                .then(|| sql!("DELETE FROM traces WHERE id = $1", id)),
        );
        store.transact(&removals).await?;
        self.total -= counted;
        if let Some(summary) = self.traces.get_mut(id) {
            (
                summary.counted,
                summary.info.size_bytes,
                summary.info.failures,
            ) = (0, 0, 0);
            self.add_gap(id, reason);
            self.write().await;
        }
        Ok(())
    }
}
