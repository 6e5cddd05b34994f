//! Forks and resets.

use std::sync::Arc;

use deskbox_proto::{
    Error, Result, guard,
    serve::to_the_end,
    units::bounded_count,
    v1::{BoxInfo, BoxSpec, BoxState, CreateBoxRequest, ForkBoxRequest, Placement},
};
use futures::future::join_all;

use super::{Held, saving::check_no_person_has};
use crate::{Fleet, creation::hash_of, entry::Entry, mounts, request, request::swap_images};

const MOST_FORKS: u32 = 256;

impl Fleet {
    /// With a `request_id`, a repeat gives the same boxes, and starts only those that are missing.
    pub async fn fork(
        self: &Arc<Self>,
        request: ForkBoxRequest,
        request_id: String,
    ) -> Result<Vec<BoxInfo>> {
        let (fleet, entry) = (self.clone(), self.registry.find(&request.r#box)?);
        let count = bounded_count("count", request.count, 1, MOST_FORKS)?;
        request::check_labels(&request.labels)?;
        request::check_lifetimes([("ttl", request.ttl)])?;
        let key = hash_of(&format!(
            "{} {}",
            entry.id,
            if request_id.is_empty() {
                guard::random_hex::<8>()?
            } else {
                request_id
            }
        ));
        let (info, placement) = (entry.info(), entry.placement());
        let order = CreateBoxRequest {
            spec: Some(BoxSpec {
                checkpoint: format!("fork-{}", &key[..12]),
                ..BoxSpec::default()
            }),
            placement: Some(Placement {
                ttl: request.ttl.or(placement.ttl),
                idle: placement.idle,
                idle_stop: placement.idle_stop,
                ..Placement::default()
            }),
            labels: info.labels.into_iter().chain(request.labels).collect(),
            name: String::new(),
        };
        to_the_end(async move {
            let _first_in_line = fleet.requests.line_of(&key).lock_owned().await;
            let forks = fleet.start_forks(&entry, order, count, &key).await;
            fleet.forget_unneeded().await;
            forks
        })
        .await
    }

    async fn start_forks(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        order: CreateBoxRequest,
        count: u32,
        key: &str,
    ) -> Result<Vec<BoxInfo>> {
        let name = order.spec.as_ref().map_or("", |spec| &spec.checkpoint);
        let _origin = match self.checkpoints.find(name) {
            Ok(earlier) => earlier,
            Err(_) => self.save_as(entry, name, true).await?,
        };
        let older: Vec<_> = self
            .registry
            .entries()
            .iter()
            .map(|entry| entry.id.clone())
            .collect();
        let ids: Vec<_> = (0..count).map(|number| format!("{key}/{number}")).collect();
        let outcomes = join_all(ids.iter().map(|id| self.create(order.clone(), id))).await;
        if outcomes.iter().any(Result::is_err) {
            join_all(
                outcomes
                    .iter()
                    .flatten()
                    .filter(|info| !older.contains(&info.id))
                    .map(|info| self.remove(&info.id, true)),
            )
            .await;
        }
        outcomes.into_iter().collect()
    }

    fn usual_checkpoint(&self, entry: &Entry) -> Result<Arc<Held>> {
        let last_saved = entry.notes.lock().last_saved.clone();
        let saved = self
            .checkpoints
            .by_name
            .lock()
            .values()
            .find(|held| held.files.id == last_saved)
            .cloned();
        saved
            .or_else(|| entry.origin.lock().clone())
            .ok_or_else(|| {
                Error::precondition(format!("box {} has no checkpoint to go back to", entry.id))
                    .with_hint("name one, or first use `deskbox checkpoint save`")
            })
    }

    /// The record says so before the box's files go, so after a crash `resume` finishes it.
    pub async fn reset(self: &Arc<Self>, selector: &str, name: String) -> Result<BoxInfo> {
        self.change(selector, async move |fleet, entry| {
            entry.check_is_ours()?;
            let _in_use = entry.clone().begin_visit();
            let origin = if name.is_empty() {
                fleet.usual_checkpoint(&entry)
            } else {
                fleet.checkpoints.find(&name)
            }?;
            check_no_person_has(&entry.info())?;
            origin.check_runs_on(&entry.host)?;
            entry
                .placement()
                .mounts
                .iter()
                .try_for_each(mounts::check_is_unmoved)?;
            let saved = origin.info();
            fleet.set_origin(&entry, Some(origin));
            {
                let mut notes = entry.notes.lock();
                (notes.is_resetting, notes.last_saved) = (true, String::new());
            }
            fleet
                .commit(&entry, |info| {
                    let (spec, mut own) = (
                        info.spec.get_or_insert_default(),
                        saved.spec.unwrap_or_default(),
                    );
                    swap_images(spec, &mut own);
                    spec.checkpoint = saved.name;
                    // What needed approval must not become free by a move to another box.
                    spec.approve = spec
                        .approve
                        .iter()
                        .chain(&own.approve)
                        .copied()
                        .collect::<std::collections::BTreeSet<_>>()
                        .into_iter()
                        .collect();
                    (info.image, info.state, info.failure) =
                        (saved.image, BoxState::Stopped.into(), String::new());
                })
                .await?;
            entry.run.lock().cancel();
            *entry.abort.lock() = Default::default();
            let has_room = entry.slot.lock().is_some();
            let started = if has_room {
                fleet.start_again(&entry).await
            } else {
                fleet.wake(&entry).await
            };
            fleet.forget_unneeded().await;
            started
        })
        .await
    }
}
