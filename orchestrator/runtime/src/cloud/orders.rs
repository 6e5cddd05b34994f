//! Getting a sandbox, so that none is ever paid for without a box.
//!
//! An order is noted before it is sent. If a try ends without a clear answer, the note stays, and for a time
//! every sandbox with the order's label is removed, except the one that the box's record names.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant, SystemTime},
};

use deskbox_proto::{
    Error, ErrorCode, Result, guard,
    units::show_duration,
    v1::{BoxInfo, Network},
};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{
    CloudRuntime,
    api::{Backoff, PERSISTENCE, if_found},
    vendor::Order,
};

pub const SERVER_LABEL: &str = "deskbox-server";
pub const ORDER_LABEL: &str = "deskbox-order";
/// A vendor may have to convert an image first, or find a machine.
pub const START_PATIENCE: Duration = Duration::from_secs(600);
/// Longer than any vendor is asked to keep an order in its queue.
const DOUBT: Duration = Duration::from_secs(1800);
/// An order that has made nothing by then hardly will.
const FRESH_DOUBT: Duration = Duration::from_secs(300);
const MOST_PAGES: usize = 1000;
const UNANSWERED: &str = "an order that got no clear answer may still make a sandbox, which only this runtime would remove";

/// It is the process's, because a runtime that is added again leaves the old one at work.
static UNDER_WAY: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

struct UnderWay {
    order: Order,
    runtime: CloudRuntime,
    is_in_doubt: AtomicBool,
}

impl Drop for UnderWay {
    fn drop(&mut self) {
        UNDER_WAY.lock().remove(&self.order.name);
        self.runtime.has_doubts.store(true, Ordering::Relaxed);
    }
}

impl UnderWay {
    fn note(&self) -> String {
        format!("{}/{}", self.runtime.order_folder(), self.order.name)
    }

    async fn try_once(&self, is_early: bool) -> Result<String> {
        let (vendor, is_repeat) = (
            &self.runtime.vendor,
            self.is_in_doubt.load(Ordering::Relaxed),
        );
        // A try that seemed to fail may have made it.
        if is_repeat
            && let Some(made) = vendor
                .find((ORDER_LABEL, &self.order.name), None)
                .await?
                .0
                .pop()
        {
            return Ok(made);
        }
        vendor.create(&self.order).await.map_err(|error| {
            let is_refusal = [
                ErrorCode::ResourceExhausted,
                ErrorCode::NotFound,
                ErrorCode::FailedPrecondition,
            ]
            .contains(&error.code());
            self.is_in_doubt.fetch_or(!is_refusal, Ordering::Relaxed);
            let retryable = match error.code() {
                // The vendor has it, and its list does not show it yet.
                ErrorCode::AlreadyExists => is_repeat && is_early,
                // It is at work on the image.
                ErrorCode::FailedPrecondition => error.retryable,
                _ => error.retryable && is_early,
            };
            error.with_retry(retryable)
        })
    }

    /// A try under way is heard out even if the caller leaves, and what it has made is then removed at once.
    async fn place(self, caller: oneshot::Sender<(Self, Result<String>)>) -> Result<()> {
        let began = Instant::now();
        let attempt = || async {
            match caller.is_closed() {
                true => Err(Error::precondition("nobody waits for it")),
                false => self.try_once(began.elapsed() < PERSISTENCE).await,
            }
        };
        let made = self.runtime.api.persist(START_PATIENCE, attempt).await;
        let Err((unwanted, made)) = caller.send((self, made)) else {
            return Ok(());
        };
        if let Ok(sandbox) = made {
            if_found(
                unwanted
                    .runtime
                    .ask(|| unwanted.runtime.vendor.remove(&sandbox))
                    .await,
            )?;
        }
        unwanted.close().await
    }

    async fn close(self) -> Result<()> {
        match self.is_in_doubt.load(Ordering::Relaxed) {
            true => Ok(()),
            false => {
                self.runtime
                    .workshop
                    .objects
                    .remove(vec![self.note()])
                    .await
            }
        }
    }
}

impl CloudRuntime {
    fn order_folder(&self) -> String {
        format!("sandboxes/orders/{}", self.api.runtime)
    }

    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the fleet bounds the number of cores"
    )]
    fn order_for(&self, info: &BoxInfo) -> Result<Order> {
        let (spec, placement) = (
            info.spec.clone().unwrap_or_default(),
            info.placement.clone().unwrap_or_default(),
        );
        let name = format!("deskbox-{}-{}", info.id, guard::random_hex::<4>()?);
        Ok(Order {
            labels: BTreeMap::from([
                (SERVER_LABEL, self.workshop.server_id.clone()),
                (ORDER_LABEL, name.clone()),
            ]),
            name,
            image: info.image.clone(),
            cpus: placement.cpus.ceil() as u32,
            memory_mib: placement.memory_bytes.div_ceil(1 << 20),
            timeout: self.term(None),
            domains: (spec.network() == Network::None || !spec.allow_domains.is_empty())
                .then_some(spec.allow_domains),
            command: self.command(&info.id),
        })
    }

    /// With every page.
    pub(super) async fn find(&self, label: (&str, &str)) -> Result<Vec<String>> {
        let (mut ids, mut cursor) = (Vec::new(), None::<String>);
        for _ in 0..MOST_PAGES {
            let (more, next) = self
                .ask(|| self.vendor.find(label, cursor.as_deref()))
                .await?;
            ids.extend(more);
            cursor = next.filter(|next| !next.is_empty());
            if cursor.is_none() {
                return Ok(ids);
            }
        }
        Err(Error::precondition(
            "the vendor's list of sandboxes has no end",
        ))
    }

    /// Makes a sandbox, and writes it into the box's record.
    pub(super) async fn order(&self, info: &BoxInfo, is_filled: bool) -> Result<String> {
        let (order, since, (caller, answer)) =
            (self.order_for(info)?, SystemTime::now(), oneshot::channel());
        UNDER_WAY.lock().insert(order.name.clone());
        let under_way = UnderWay {
            order,
            runtime: self.clone(),
            is_in_doubt: false.into(),
        };
        self.write(&under_way.note(), &()).await?;
        tokio::spawn(under_way.place(caller));
        let (under_way, made) = answer
            .await
            .map_err(|_| Error::internal("the order broke off"))?;
        if let Ok(sandbox) = &made {
            self.note(&info.id, |record| {
                (record.sandbox, record.since) = (Some(sandbox.clone()), Some(since));
                (record.is_filled, record.is_stopped) = (is_filled, false);
            })
            .await?;
        }
        under_way.close().await.and(made)
    }

    /// Looks after the orders whose names start so.
    pub(super) async fn sweep_orders(&self, prefix: &str) -> Result<bool> {
        let (folder, mut are_any_left) = (self.order_folder(), false);
        for note in self
            .workshop
            .objects
            .list(&folder)
            .await?
            .into_iter()
            .filter(|note| note.name.starts_with(prefix))
        {
            if UNDER_WAY.lock().contains(&note.name) {
                continue;
            }
            let is_old = note.written.elapsed().unwrap_or_default() > DOUBT;
            let in_use = self
                .record(note.name.split('-').nth(1).unwrap_or_default())
                .await?
                .sandbox;
            for stray in self
                .find((ORDER_LABEL, &note.name))
                .await?
                .into_iter()
                .filter(|found| Some(found) != in_use.as_ref())
            {
                if_found(self.ask(|| self.vendor.remove(&stray)).await)?;
                tracing::warn!(
                    runtime = self.api.runtime,
                    sandbox = stray,
                    "a sandbox that no box has got is removed"
                );
            }
            if is_old {
                self.workshop
                    .objects
                    .remove(vec![format!("{folder}/{}", note.name)])
                    .await?;
            }
            are_any_left |= !is_old;
        }
        Ok(are_any_left)
    }

    /// Nobody sweeps for a runtime that has been removed.
    pub(super) async fn finish_orders(&self) -> Result<()> {
        let (deadline, mut backoff, folder) = (
            Instant::now() + PERSISTENCE,
            Backoff::default(),
            self.order_folder(),
        );
        let notes = loop {
            let notes = self.workshop.objects.list(&folder).await?;
            if Instant::now() > deadline
                || notes
                    .iter()
                    .all(|note| !UNDER_WAY.lock().contains(&note.name))
            {
                break notes;
            }
            backoff.pause().await;
        };
        // A runtime whose key has been revoked must be removable.
        let _ = self.sweep_orders("").await;
        let left = notes
            .iter()
            .filter_map(|note| FRESH_DOUBT.checked_sub(note.written.elapsed().ok()?))
            .max();
        let Some(left) = left else { return Ok(()) };
        let wait = show_duration(Duration::from_secs(left.as_secs() + 1));
        Err(Error::precondition(UNANSWERED).with_hint(format!("try again in {wait}")))
    }

    /// Those with this server's label that no box has. They may be a copy's of this server, and so are only shown.
    pub(super) async fn strays(&self) -> Result<Vec<String>> {
        let mut found = self.find((SERVER_LABEL, &self.workshop.server_id)).await?;
        for object in self.workshop.objects.list("sandboxes").await? {
            if let Some(id) = object.name.strip_suffix(".json") {
                let in_use = self.record(id).await?.sandbox;
                found.retain(|sandbox| Some(sandbox) != in_use.as_ref());
            }
        }
        Ok(found)
    }
}
