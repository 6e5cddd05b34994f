//! Getting a sandbox, so that none is ever paid for without a box.
//!
//! An order is noted before it is sent. If a try ends without a clear answer, the note stays, and for a time
//! every sandbox with the order's label is removed, except the one that the box's record names.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Error, ErrorCode, Result, guard,
    v1::{BoxInfo, Network},
};
use parking_lot::Mutex;

use super::{CloudRuntime, api::if_found, vendor::Order};

pub const SERVER_LABEL: &str = "deskbox-server";
pub const ORDER_LABEL: &str = "deskbox-order";
/// A vendor may have to convert an image first, or find a machine.
pub const START_PATIENCE: Duration = Duration::from_secs(600);
/// Longer than any vendor is asked to keep an order in its queue.
const DOUBT: Duration = Duration::from_secs(1800);
const MOST_PAGES: usize = 1000;

/// It is the process's, because a runtime that is added again leaves the old one at work.
static UNDER_WAY: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

struct UnderWay<'a>(&'a str, &'a CloudRuntime);

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        UNDER_WAY.lock().remove(self.0);
        self.1.has_doubts.store(true, Ordering::Relaxed);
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
        let (order, is_in_doubt) = (self.order_for(info)?, AtomicBool::new(false));
        let note = format!("{}/{}", self.order_folder(), order.name);
        UNDER_WAY.lock().insert(order.name.clone());
        let _under_way = UnderWay(&order.name, self);
        self.write(&note, &()).await?;
        let (began, since) = (tokio::time::Instant::now(), SystemTime::now());
        let attempt = || async {
            // A try that seemed to fail may have made it.
            let is_repeat = is_in_doubt.load(Ordering::Relaxed);
            if is_repeat
                && let Some(made) = self
                    .vendor
                    .find((ORDER_LABEL, &order.name), None)
                    .await?
                    .0
                    .pop()
            {
                return Ok(made);
            }
            self.vendor.create(&order).await.map_err(|error| {
                let is_refusal = [
                    ErrorCode::ResourceExhausted,
                    ErrorCode::NotFound,
                    ErrorCode::FailedPrecondition,
                ]
                .contains(&error.code());
                is_in_doubt.fetch_or(!is_refusal, Ordering::Relaxed);
                let is_early = began.elapsed() < super::api::PERSISTENCE;
                let retryable = match error.code() {
                    // The vendor has it, and its list does not show it yet.
                    ErrorCode::AlreadyExists => is_repeat && is_early,
                    // It is at work on the image.
                    ErrorCode::FailedPrecondition => error.retryable,
                    _ => error.retryable && is_early,
                };
                error.with_retry(retryable)
            })
        };
        let made = self.api.persist(START_PATIENCE, attempt).await;
        if let Ok(sandbox) = &made {
            self.note(&info.id, |record| {
                (record.sandbox, record.since) = (Some(sandbox.clone()), Some(since));
                (record.is_filled, record.is_stopped) = (is_filled, false);
            })
            .await?;
        }
        if !is_in_doubt.into_inner() {
            self.workshop.objects.remove(vec![note]).await?;
        }
        match made {
            Err(error) if error.code() == ErrorCode::NotFound => {
                self.forget_image(&info.image).await?;
                Err(Error::precondition(error.message)
                    .with_hint("if its image was deleted there, the next new box builds it again"))
            }
            made => made,
        }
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
