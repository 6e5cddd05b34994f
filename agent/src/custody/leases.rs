//! Screen leases. They guard against accidents, so a holder is only a name that a program gives itself.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    text::{check_name, shorten},
    units::show_duration,
    v1::ScreenLease,
};
use tokio::time::{Instant, sleep_until, timeout};

use super::{Custodian, State};

pub struct Lease {
    holder: String,
    screen: u32,
    ttl: Duration,
    until: Instant,
    /// It tells its timer from that of an earlier lease.
    taken: Instant,
}

impl Lease {
    pub fn describe(&self) -> ScreenLease {
        ScreenLease {
            holder: self.holder.clone(),
            screen: self.screen,
        }
    }

    fn refusal(&self) -> Error {
        let left = Duration::from_secs(
            self.until
                .saturating_duration_since(Instant::now())
                .as_secs()
                + 1,
        );
        Error::precondition(format!(
            "screen {} is leased to {:?}, for {} unless it is renewed",
            self.screen,
            shorten(&self.holder, 64),
            show_duration(left)
        ))
        .with_hint(
            "use another screen, or wait for this one with `deskbox lease take BOX --timeout 1m`",
        )
        .with_retry(true)
    }
}

impl State {
    fn rival(&self, screen: u32, holder: &str) -> Option<&Lease> {
        self.leases
            .iter()
            .find(|lease| lease.screen == screen && lease.holder != holder)
    }

    /// Refuses all but the holder, whose lease this renews.
    fn renew(&mut self, screen: u32, holder: &str) -> Result<()> {
        if let Some(rival) = self.rival(screen, holder) {
            return Err(rival.refusal());
        }
        for own in self
            .leases
            .iter_mut()
            .filter(|lease| lease.screen == screen)
        {
            own.until = Instant::now() + own.ttl;
        }
        Ok(())
    }
}

impl Custodian {
    pub(super) fn check_lease(&self, screen: u32, holder: &str) -> Result<()> {
        self.change(|state| state.renew(screen, holder))
    }

    pub async fn lease(
        self: &Arc<Self>,
        screen: u32,
        holder: &str,
        ttl: Duration,
        patience: Duration,
    ) -> Result<ScreenLease> {
        if holder.is_empty() {
            return Err(Error::invalid("a lease needs a holder").with_hint(
                "send a name of your own in the header Deskbox-Holder, with each call",
            ));
        }
        check_name(holder, "a holder's")?;
        let mut changes = self.state.subscribe();
        let _ = timeout(patience, async {
            changes
                .wait_for(|state| state.rival(screen, holder).is_none())
                .await
                .map(drop)
        })
        .await;
        let taken = Instant::now();
        let lease = Lease {
            holder: holder.to_owned(),
            screen,
            ttl,
            until: taken + ttl,
            taken,
        };
        let described = lease.describe();
        self.change(|state| {
            state.renew(screen, holder)?;
            state.leases.retain(|earlier| earlier.screen != screen);
            state.leases.push(lease);
            Ok::<_, Error>(())
        })?;
        let custodian = self.clone();
        tokio::spawn(async move {
            let end = |state: &mut State| {
                state.leases.retain(|lease| lease.until > Instant::now());
                state
                    .leases
                    .iter()
                    .find(|lease| lease.screen == screen && lease.taken == taken)
                    .map(|lease| lease.until)
            };
            while let Some(until) = custodian.change(end) {
                sleep_until(until).await;
            }
        });
        Ok(described)
    }

    pub fn release(&self, screen: u32, holder: &str, force: bool) -> Result<()> {
        self.change(
            |state| match state.rival(screen, holder).filter(|_| !force) {
                Some(rival) => Err(rival
                    .refusal()
                    .with_hint("only its holder releases it, without `force`")
                    .with_retry(false)),
                None => {
                    state.leases.retain(|lease| lease.screen != screen);
                    Ok(())
                }
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_screen_has_one_holder_under_any_order_of_calls() {
        let (custodian, mut random) = (Arc::new(Custodian::default()), fastrand::Rng::with_seed(7));
        // The holder of each screen, its term and its end.
        let mut model: [Option<(&str, Duration, Instant)>; 2] = [None; 2];
        for _ in 0..3000 {
            let (screen, holder) = (random.u32(..2), ["a", "b", "c"][random.usize(..3)]);
            let held = &mut model[screen as usize];
            held.take_if(|(.., until)| *until <= Instant::now());
            let is_free = held.is_none_or(|(name, ..)| name == holder);
            match random.u8(..4) {
                0 => {
                    let ttl = Duration::from_millis(random.u64(1..9) * 1000 + 500);
                    assert_eq!(
                        custodian
                            .lease(screen, holder, ttl, Duration::ZERO)
                            .await
                            .is_ok(),
                        is_free
                    );
                    *held = is_free
                        .then_some((holder, ttl, Instant::now() + ttl))
                        .or(*held);
                }
                1 => {
                    assert_eq!(custodian.check_may_use(screen, holder).is_ok(), is_free);
                    held.iter_mut()
                        .filter(|_| is_free)
                        .for_each(|(_, ttl, until)| *until = Instant::now() + *ttl);
                }
                2 => {
                    assert_eq!(custodian.release(screen, holder, false).is_ok(), is_free);
                    held.take_if(|_| is_free);
                }
                _ => tokio::time::sleep(Duration::from_secs(random.u64(1..4))).await,
            }
        }
    }
}
