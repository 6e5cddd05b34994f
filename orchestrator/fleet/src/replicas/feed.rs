//! The leader's news for the other replicas, in one order.

use std::time::Duration;

use deskbox_proto::v1::{Removed, Update, update::News};
use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};

/// A replica that takes longer is dropped, and starts again with all that there is.
const PATIENCE: Duration = Duration::from_secs(2);
const MOST_BEHIND: u64 = 100_000;

#[derive(Default)]
pub struct Feed(Mutex<State>);

#[derive(Default)]
struct State {
    number: u64,
    followers: Vec<Follower>,
    is_closed: bool,
}

struct Follower {
    updates: mpsc::UnboundedSender<Update>,
    applied: watch::Receiver<u64>,
    joined_at: u64,
}

impl Feed {
    /// `news` is asked in turn, so that what it finds is never older than what went before.
    pub fn publish(&self, news: impl FnOnce() -> Option<News>) {
        let state = &mut *self.0.lock();
        if !state.followers.is_empty()
            && let Some(news) = news()
        {
            state.number += 1;
            let update = Update {
                number: state.number,
                news: Some(news),
            };
            let keeps_up = |follower: &Follower| {
                update
                    .number
                    .saturating_sub(follower.joined_at.max(*follower.applied.borrow()))
                    < MOST_BEHIND
            };
            state.followers.retain(|follower| {
                keeps_up(follower) && follower.updates.send(update.clone()).is_ok()
            });
        }
    }

    /// Gives a new replica `everything`, and then all that is published. It reports how far it is on the sender.
    pub fn join(
        &self,
        everything: impl FnOnce() -> Vec<News>,
    ) -> (mpsc::UnboundedReceiver<Update>, watch::Sender<u64>) {
        let (mut state, (updates, receiver), (report, applied)) =
            (self.0.lock(), mpsc::unbounded_channel(), watch::channel(0));
        if !state.is_closed {
            let (joined_at, current) = (state.number, News::Current(Removed {}));
            for (news, number) in everything()
                .into_iter()
                .map(|news| (news, 0))
                .chain([(current, joined_at)])
            {
                let _ = updates.send(Update {
                    number,
                    news: Some(news),
                });
            }
            state.followers.push(Follower {
                updates,
                applied,
                joined_at,
            });
        }
        (receiver, report)
    }

    /// Returns once each replica has all that was published, or has been dropped.
    pub async fn applied(&self) {
        let (number, mut reports): (_, Vec<_>) = {
            let state = self.0.lock();
            (
                state.number,
                state
                    .followers
                    .iter()
                    .map(|follower| follower.applied.clone())
                    .collect(),
            )
        };
        let all = async {
            for report in &mut reports {
                let _ = report.wait_for(|applied| *applied >= number).await;
            }
        };
        if tokio::time::timeout(PATIENCE, all).await.is_err() {
            self.0.lock().followers.retain(|follower| {
                follower.joined_at >= number || *follower.applied.borrow() >= number
            });
        }
    }

    pub fn close(&self) {
        let mut state = self.0.lock();
        state.is_closed = true;
        state.followers.clear();
    }
}
