//! Warm pools: boxes that are started before anybody asks for them.

use std::{
    collections::{BTreeMap, HashSet},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deskbox_proto::{
    Error, Result, text,
    units::{bounded_count, count},
    v1::{BoxState, CreateBoxRequest, Pool, PoolInfo},
};
use futures::future::join_all;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::{
    Fleet,
    checkpoints::Held,
    creation::{Order, hash_of},
    entry::{Entry, Notes, Turn},
    hosts::{Host, memory_of},
    request,
    store::Kind,
};

const MAX_COUNT: u32 = 1000;
const REMOTE_STARTS: usize = 32;
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const LONGEST_BACKOFF: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Pools(Mutex<BTreeMap<String, Arc<Keeper>>>);

struct Keeper {
    pool: Pool,
    request: CreateBoxRequest,
    /// It keeps the checkpoint from being removed.
    _origin: Option<Arc<Held>>,
    likeness: String,
    is_in_settings: bool,
    problem: Mutex<String>,
    ended: CancellationToken,
}

/// What is left of a request without the parts that a running box can still take on.
pub fn likeness(request: &CreateBoxRequest) -> String {
    let mut core = CreateBoxRequest {
        spec: request.spec.clone(),
        placement: request.placement.clone(),
        ..CreateBoxRequest::default()
    };
    core.spec.get_or_insert_default().url.clear();
    let placement = core.placement.get_or_insert_default();
    (
        placement.ttl,
        placement.idle,
        placement.lease,
        placement.idle_stop,
        placement.memory_bytes,
    ) = (None, None, None, None, memory_of(placement));
    placement.no_trace = false;
    hash_of(&core)
}

fn url_of(entry: &Entry) -> String {
    entry
        .info
        .lock()
        .spec
        .as_ref()
        .map(|spec| spec.url.clone())
        .unwrap_or_default()
}

impl Keeper {
    fn new(fleet: &Fleet, mut pool: Pool, is_in_settings: bool) -> Result<Arc<Self>> {
        if pool.name.is_empty() {
            return Err(Error::invalid("a pool needs a name"));
        }
        text::check_name(&pool.name, "a pool's")?;
        pool.count = bounded_count("count", pool.count, 1, MAX_COUNT)?;
        let _origin = fleet.origin_of(pool.spec.as_ref())?;
        let mut request = request::complete(fleet.with_checkpoint(CreateBoxRequest {
            spec: pool.spec.clone(),
            placement: pool.placement.clone(),
            ..CreateBoxRequest::default()
        })?)?;
        let (spec, placement) = (
            request.spec.get_or_insert_default(),
            request.placement.get_or_insert_default(),
        );
        if !spec.image_dir.is_empty()
            || !placement.profile.is_empty()
            || !placement.mounts.is_empty()
        {
            return Err(
                Error::invalid("a pool cannot have a profile, mounts or an image folder")
                    .with_hint("they may be replaced while its boxes wait"),
            );
        }
        if placement
            .ttl
            .or(placement.idle)
            .or(placement.lease)
            .or(placement.idle_stop)
            .is_some()
        {
            return Err(Error::invalid("a pool has no lifetimes")
                .with_hint("each request for a box brings its own"));
        }
        Ok(Arc::new(Self {
            likeness: likeness(&request),
            _origin,
            pool,
            request,
            is_in_settings,
            problem: Mutex::default(),
            ended: CancellationToken::new(),
        }))
    }

    fn keeps(&self, entry: &Entry) -> bool {
        let url = self.request.spec.as_ref().map_or("", |spec| &spec.url);
        let is_named = entry.info.lock().pool == self.pool.name;
        is_named
            && entry.notes.lock().likeness == self.likeness
            && url_of(entry) == url
            && entry.state() != BoxState::Failed
    }
}

impl Fleet {
    pub(crate) async fn open_pools(self: &Arc<Self>, configured: Vec<Pool>) -> Result<()> {
        for pool in self.store.records::<Pool>(Kind::Pool).await? {
            // An app may have left the catalog since, and the server must still start.
            match Keeper::new(self, pool.clone(), false) {
                Ok(keeper) => drop(self.pools.0.lock().insert(pool.name, keeper)),
                Err(error) => tracing::error!(
                    pool = pool.name,
                    error = error.message,
                    "a pool is left out"
                ),
            }
        }
        for pool in configured {
            let name = pool.name.clone();
            let keeper = Keeper::new(self, pool, true)
                .map_err(|error| error.within(format_args!("pool {name}")))?;
            self.pools.0.lock().insert(name, keeper);
        }
        self.keepers()
            .into_iter()
            .for_each(|keeper| drop(tokio::spawn(self.clone().keep_full(keeper))));
        let fleet = self.clone();
        tokio::spawn(async move { fleet.drain_pools(false).await });
        Ok(())
    }

    fn keepers(&self) -> Vec<Arc<Keeper>> {
        self.pools.0.lock().values().cloned().collect()
    }

    fn members(&self, keeper: &Keeper) -> Vec<Arc<Entry>> {
        self.registry
            .pooled()
            .into_iter()
            .filter(|entry| keeper.keeps(entry))
            .collect()
    }

    fn describe_pool(&self, keeper: &Keeper) -> PoolInfo {
        let ready = self
            .members(keeper)
            .iter()
            .filter(|entry| entry.state() == BoxState::Ready)
            .count();
        PoolInfo {
            pool: Some(keeper.pool.clone()),
            ready: count(ready),
            problem: keeper.problem.lock().clone(),
        }
    }

    pub fn pools(&self) -> Vec<PoolInfo> {
        self.keepers()
            .iter()
            .map(|keeper| self.describe_pool(keeper))
            .collect()
    }

    fn check_pool_is_free_to_change(&self, name: &str) -> Result<()> {
        match self
            .pools
            .0
            .lock()
            .get(name)
            .is_some_and(|keeper| keeper.is_in_settings)
        {
            true => Err(
                Error::precondition(format!("pool {name} is in config.toml"))
                    .with_hint("change it there, and restart the server"),
            ),
            false => Ok(()),
        }
    }

    pub async fn set_pool(self: &Arc<Self>, pool: Pool) -> Result<PoolInfo> {
        let keeper = Keeper::new(self, pool, false)?;
        let name = &keeper.pool.name;
        self.check_pool_is_free_to_change(name)?;
        self.plan(keeper.request.clone()).await?;
        self.store.put(Kind::Pool, name, &keeper.pool).await?;
        if let Some(earlier) = self.pools.0.lock().insert(name.clone(), keeper.clone()) {
            earlier.ended.cancel();
        }
        tokio::spawn(self.clone().keep_full(keeper.clone()));
        Ok(self.describe_pool(&keeper))
    }

    pub async fn remove_pool(self: &Arc<Self>, name: &str) -> Result<()> {
        self.check_pool_is_free_to_change(name)?;
        self.store.delete(Kind::Pool, name).await?;
        let keeper = self.pools.0.lock().remove(name);
        keeper
            .ok_or_else(|| {
                Error::not_found(format!("there is no pool {:?}", text::shorten(name, 64)))
                    .with_hint("`deskbox pool ls` lists them")
            })?
            .ended
            .cancel();
        self.drain_pools(false).await;
        Ok(())
    }

    /// The box stays in its pool, but nobody else can get its turn.
    pub(crate) fn take_pooled(&self, order: &Order) -> Option<(Arc<Entry>, Turn)> {
        let wants_page = order
            .request
            .spec
            .as_ref()
            .is_some_and(|spec| !spec.url.is_empty());
        let mut alike = self.registry.pooled();
        alike.retain(|entry| {
            entry.is_pooled()
                && entry.notes.lock().likeness == order.notes.likeness
                && (wants_page || url_of(entry).is_empty())
        });
        // One whose browser runs comes first.
        alike.sort_by_cached_key(|entry| url_of(entry).is_empty());
        alike.into_iter().find_map(|entry| {
            let turn = entry.exists.clone().try_lock_owned().ok()?;
            (*turn && entry.is_pooled() && entry.state() == BoxState::Ready)
                .then_some((entry, turn))
        })
    }

    async fn remove_pooled(self: &Arc<Self>, entry: Arc<Entry>, reason: &'static str) {
        if entry.state() == BoxState::Starting {
            entry.abort.lock().cancel();
        }
        // A failure is logged, and shows in the box's state.
        let _ = self
            .remove_if(entry, true, move |entry| {
                entry.is_pooled().then_some(reason)
            })
            .await;
    }

    /// False when none of `hosts` has a pooled box.
    pub(crate) async fn evict_one(self: &Arc<Self>, hosts: &[&Host]) -> bool {
        let is_in_the_way = |entry: &Arc<Entry>| {
            entry.is_pooled()
                && hosts
                    .iter()
                    .any(|host| host.config.name == entry.host.config.name)
        };
        let victim =
            self.registry.pooled().into_iter().find(|entry| {
                is_in_the_way(entry) && !entry.is_evicted.swap(true, Ordering::Relaxed)
            });
        let Some(victim) = victim else { return false };
        self.remove_pooled(victim, "it made room for another box")
            .await;
        true
    }

    /// Removes the pooled boxes that no pool wants, or all of them.
    pub(crate) async fn drain_pools(self: &Arc<Self>, all: bool) {
        let mut unwanted = self.registry.pooled();
        let wanted: HashSet<_> = self
            .keepers()
            .iter()
            .flat_map(|keeper| {
                self.members(keeper)
                    .into_iter()
                    .take(keeper.pool.count as usize)
                    .map(|entry| entry.id.clone())
            })
            .collect();
        unwanted.retain(|entry| entry.is_pooled() && (all || !wanted.contains(&entry.id)));
        // Each is tried once, or one that cannot be removed would stir its pool for ever.
        unwanted.retain(|entry| {
            !entry.is_evicted.swap(true, Ordering::Relaxed) || entry.state() != BoxState::Failed
        });
        for entry in unwanted {
            self.remove_pooled(entry, "its pool no longer needs it")
                .await;
        }
    }

    async fn keep_full(self: Arc<Self>, keeper: Arc<Keeper>) {
        let (mut stirred, mut backoff) = (self.stirred.subscribe(), FIRST_BACKOFF);
        while !keeper.ended.is_cancelled() {
            stirred.mark_unchanged();
            self.drain_pools(false).await;
            let added =
                match (keeper.pool.count as usize).saturating_sub(self.members(&keeper).len()) {
                    0 => Ok(false),
                    missing => self.add_some(&keeper, missing).await,
                };
            *keeper.problem.lock() = added
                .as_ref()
                .err()
                .map(|error| error.message.clone())
                .unwrap_or_default();
            match added {
                Ok(true) => backoff = FIRST_BACKOFF,
                Ok(false) => _ = keeper.ended.run_until_cancelled(stirred.changed()).await,
                Err(error) => {
                    tracing::warn!(
                        pool = keeper.pool.name,
                        error = error.message,
                        "a pool cannot be filled"
                    );
                    keeper
                        .ended
                        .run_until_cancelled(tokio::time::sleep(backoff))
                        .await;
                    backoff = (backoff * 2).min(LONGEST_BACKOFF);
                }
            }
        }
        self.drain_pools(false).await;
    }

    /// False when there is no room. A pool never waits in the queue, which is for those who need a box now.
    async fn add_some(self: &Arc<Self>, keeper: &Keeper, missing: usize) -> Result<bool> {
        let placement = keeper.request.placement.clone().unwrap_or_default();
        let candidates = self
            .hosts
            .candidates(&keeper.request.spec.clone().unwrap_or_default(), &placement)
            .await?;
        // Here, one start at a time leaves the machine to those who are waiting.
        let at_once = if candidates.iter().all(|(host, _)| host.runtime.is_remote()) {
            REMOTE_STARTS
        } else {
            1
        };
        let rooms: Vec<_> = candidates.iter().map(|(host, _)| host.room()).collect();
        let slots = std::iter::from_fn(|| {
            self.scheduler
                .ask(rooms.clone(), memory_of(&placement))
                .answer
                .try_recv()
                .ok()
        });
        let start = |slot| {
            let order = Order {
                request: keeper.request.clone(),
                notes: Notes {
                    likeness: keeper.likeness.clone(),
                    ..Notes::default()
                },
                pool: keeper.pool.name.clone(),
                abort: keeper.ended.child_token(),
            };
            self.make(order, &candidates, slot)
        };
        let starts: Vec<_> = slots.take(missing.min(at_once)).map(start).collect();
        let added: Result<Vec<_>> = join_all(starts).await.into_iter().collect();
        added.map(|added| !added.is_empty())
    }
}
