//! Keeping a running box's sandbox alive, and noticing its end.

use std::time::{Duration, SystemTime};

use deskbox_proto::{Result, v1::BoxRequest};

use super::{
    CloudRuntime,
    api::Backoff,
    vendor::{Keeps, State},
};
use crate::Ending;

/// A box is put to rest this long before its lifetime ends, or a fifth of it if that is less.
const MARGIN: Duration = Duration::from_secs(300);
/// The same where its files must be fetched first.
const FETCHING_MARGIN: Duration = Duration::from_secs(1800);

impl CloudRuntime {
    fn margin(&self, lifetime: Duration) -> Duration {
        (lifetime / 5).min(if self.api.provider.keeps == Keeps::Nothing {
            FETCHING_MARGIN
        } else {
            MARGIN
        })
    }

    pub(super) fn run_length(&self) -> Option<Duration> {
        self.lifetime
            .map(|lifetime| lifetime - self.margin(lifetime))
    }

    /// How long from now a sandbox is let run, which has run since then.
    pub(super) fn term(&self, since: Option<SystemTime>) -> Duration {
        let used = since
            .and_then(|since| since.elapsed().ok())
            .unwrap_or_default();
        match self.lifetime {
            Some(lifetime) if !self.api.provider.can_extend => lifetime,
            // A vendor refuses an extension that passes the lifetime, and its clock is not ours.
            Some(lifetime) => (lifetime - self.margin(lifetime) / 3)
                .saturating_sub(used)
                .min(self.keep_alive),
            None => self.keep_alive,
        }
    }

    async fn keep_alive(&self, id: &str, sandbox: &str) -> ! {
        loop {
            let extend = async {
                let term = self.term(self.record(id).await?.since);
                match term.as_secs() {
                    0 => Ok(()),
                    _ => self.ask(|| self.vendor.extend(sandbox, term)).await,
                }
            };
            if let Err(error) = extend.await {
                tracing::warn!(
                    id,
                    error = error.message,
                    "a sandbox's time was not extended"
                );
            }
            // Timers stand still while the host sleeps, so the wall clock is asked.
            let (due, nap) = (
                SystemTime::now() + self.keep_alive / 4,
                self.keep_alive / 60,
            );
            while SystemTime::now() < due {
                tokio::time::sleep(nap).await;
            }
        }
    }

    pub(super) async fn watch(&self, id: &str) -> Result<Ending> {
        let (title, mut backoff) = (self.api.provider.title, Backoff::default());
        let sandbox = loop {
            match self.record(id).await.map(|record| record.sandbox) {
                Ok(Some(sandbox)) => break sandbox,
                Ok(None) => return Ok(Ending::Other),
                Err(_) => backoff.pause().await,
            }
        };
        let ending = async {
            // Only the doorman or the vendor can say that a box has ended. Silence says nothing.
            while self
                .doorman(id)
                .await_end(BoxRequest::default())
                .await
                .is_err()
            {
                match self.ask(|| self.state_once(&sandbox)).await {
                    Ok(State::Paused) => return Ending::Paused,
                    Ok(State::Stopped) => {
                        return Ending::Told(format!(
                            "{title} has stopped its sandbox, as it does when its time runs out"
                        ));
                    }
                    Ok(State::Reverted) => {
                        return Ending::Told(format!("its sandbox has died at {title}"));
                    }
                    Ok(State::Gone(reason)) => {
                        return Ending::Told(match self.remains_of(&sandbox).await {
                            Ok(Some(_)) => format!("{title} has ended its sandbox: {reason}")
                                .trim_end_matches([':', ' '])
                                .to_owned(),
                            _ => self.gone(&reason).message,
                        });
                    }
                    _ => backoff.pause().await,
                }
            }
            Ending::Other
        };
        tokio::select! {
            ending = ending => Ok(ending),
            never = self.keep_alive(id, &sandbox), if self.api.provider.can_extend => never,
        }
    }
}
