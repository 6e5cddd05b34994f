//! Checkpoints.
//!
//! One is recorded before anything of it exists, and called whole only once it is. So after a crash,
//! the store names both what to clear away and the box that may have been left frozen.

mod branching;
mod origins;
mod saving;
mod transfer;

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use deskbox_proto::{
    Error, Result, guard, text,
    v1::{BoxState, CheckpointInfo, RuntimeConfig},
};
use deskbox_runtime::Checkpoint;
use parking_lot::Mutex;

use crate::{Fleet, secrets::Sealed, store::Kind};

const NEEDERS_SHOWN: usize = 5;

#[derive(Clone, PartialEq, prost::Message)]
struct Record {
    #[prost(string, tag = "1")]
    id: String,
    #[prost(message, optional, tag = "2")]
    info: Option<CheckpointInfo>,
    #[prost(bool, tag = "3")]
    is_whole: bool,
    /// Those that may hold a part of it. Unless it was imported, the first has saved it.
    #[prost(message, repeated, tag = "4")]
    runtimes: Vec<RuntimeConfig>,
    /// Those that its box had been given, which stay masked in its copies.
    #[prost(message, repeated, tag = "5")]
    secrets: Vec<Sealed>,
    /// The family of the runtime that has its image, if it holds only changes to that.
    #[prost(string, tag = "6")]
    changes_of: String,
}

/// A checkpoint cannot be removed while anybody has one of these.
pub struct Held {
    record: Mutex<Record>,
    files: Checkpoint,
    converting: tokio::sync::Mutex<()>,
}

impl Held {
    pub fn info(&self) -> CheckpointInfo {
        self.record.lock().info.clone().unwrap_or_default()
    }

    fn is_whole(&self) -> bool {
        self.record.lock().is_whole
    }

    /// The one family of runtimes that can start it, unless it is layers that any other takes.
    fn only_family(&self) -> Option<String> {
        let changes_of =
            Some(self.record.lock().changes_of.clone()).filter(|family| !family.is_empty());
        changes_of.or(self.files.is_a_machine().then(|| "microvm".to_owned()))
    }
}

pub struct Checkpoints {
    folder: PathBuf,
    by_name: Mutex<BTreeMap<String, Arc<Held>>>,
}

impl Checkpoints {
    pub fn new(folder: PathBuf) -> Self {
        Self {
            folder,
            by_name: Mutex::default(),
        }
    }

    fn hold(&self, record: Record) -> Arc<Held> {
        let files = Checkpoint {
            id: record.id.clone(),
            folder: self.folder.join(&record.id),
        };
        Arc::new(Held {
            record: Mutex::new(record),
            files,
            converting: Default::default(),
        })
    }

    fn find(&self, name: &str) -> Result<Arc<Held>> {
        let all = self.by_name.lock();
        all.get(&name.trim().to_lowercase())
            .filter(|held| held.is_whole())
            .cloned()
            .ok_or_else(|| {
                let hint = text::closest(name, all.keys().map(String::as_str))
                    .map(|name| format!("did you mean `{name}`?"));
                Error::not_found(format!(
                    "there is no checkpoint {:?}",
                    text::shorten(name, 64)
                ))
                .with_hint(hint.unwrap_or("`deskbox checkpoint ls` lists them".to_owned()))
            })
    }

    fn take_name(&self, name: &str, held: &Arc<Held>) -> Result<()> {
        text::check_name(name, "a checkpoint's")?;
        let (name, mut all) = (name.to_lowercase(), self.by_name.lock());
        if name.is_empty() {
            return Err(Error::invalid("a checkpoint needs a name"));
        }
        if all.contains_key(&name) {
            return Err(
                Error::taken(format!("there is a checkpoint {name:?} already")).with_hint(format!(
                    "choose another name, or remove it with `deskbox checkpoint rm {name}`"
                )),
            );
        }
        held.record
            .lock()
            .info
            .get_or_insert_default()
            .name
            .clone_from(&name);
        all.insert(name, held.clone());
        Ok(())
    }
}

impl Fleet {
    /// Gives those that a crash has left unfinished.
    pub(crate) async fn open_checkpoints(&self) -> Result<Vec<Arc<Held>>> {
        let records = self.store.records(Kind::Checkpoint).await?.into_iter();
        let (whole, unfinished): (Vec<_>, _) = records
            .map(|record| self.checkpoints.hold(record))
            .partition(|held| held.is_whole());
        self.checkpoints
            .by_name
            .lock()
            .extend(whole.into_iter().map(|held| (held.info().name, held)));
        Ok(unfinished)
    }

    /// The dead server's last request may still be under way, so this is done twice.
    pub(crate) async fn clear_unfinished(&self, unfinished: &[Arc<Held>], is_last: bool) {
        for held in unfinished {
            let clear = async {
                if let Ok(entry) = self.registry.find(&held.info().r#box)
                    && let Ok(_turn) = entry.turn().await
                    && entry.state() == BoxState::Ready
                {
                    entry.host.runtime.set_paused(&entry.id, false).await?;
                }
                if is_last {
                    self.discard(held).await
                } else {
                    Ok(())
                }
            };
            if let Err(error) = clear.await {
                tracing::error!(
                    error = error.message,
                    "an unfinished checkpoint was not cleared away"
                );
            }
        }
    }

    async fn update(&self, held: &Held, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut record = held.record.lock().clone();
        change(&mut record);
        self.store
            .put(Kind::Checkpoint, &record.id, &record)
            .await?;
        *held.record.lock() = record;
        Ok(())
    }

    /// Records a checkpoint, has `fill` make it, and clears it away again if that fails.
    async fn add_checkpoint(
        &self,
        record: Record,
        fill: impl AsyncFnOnce(&Arc<Held>) -> Result<()>,
    ) -> Result<Arc<Held>> {
        let held = self.checkpoints.hold(Record {
            id: guard::random_hex::<8>()?,
            ..record
        });
        let add = async {
            self.update(&held, |_| {}).await?;
            deskbox_runtime::private_folder(&held.files.folder)?;
            fill(&held).await?;
            // A fork's is no safer than the boxes that lie over it.
            if !held.info().temporary {
                held.files.flush().await?;
            }
            self.update(&held, |record| record.is_whole = true).await
        };
        if let Err(error) = add.await {
            self.checkpoints
                .by_name
                .lock()
                .retain(|_, other| !Arc::ptr_eq(other, &held));
            let _ = self.discard(&held).await;
            return Err(error);
        }
        Ok(held)
    }

    async fn discard(&self, held: &Held) -> Result<()> {
        // If the disk is too full to say so, the removal is the cure.
        let _ = self.update(held, |record| record.is_whole = false).await;
        let runtimes = held.record.lock().runtimes.clone();
        for config in runtimes {
            self.hosts
                .as_it_was(&self.workshop, config)?
                .runtime
                .forget(&held.files)
                .await?;
        }
        self.workshop.discard(&held.files).await?;
        self.store.delete(Kind::Checkpoint, &held.files.id).await
    }

    /// Removes the checkpoints of forks whose boxes have all gone.
    pub(crate) async fn forget_unneeded(&self) {
        let is_unneeded = |_: &String, held: &mut Arc<Held>| {
            Arc::strong_count(held) == 1 && held.info().temporary
        };
        let unneeded: Vec<_> = self
            .checkpoints
            .by_name
            .lock()
            .extract_if(.., is_unneeded)
            .collect();
        for (name, held) in unneeded {
            if let Err(error) = self.discard(&held).await {
                tracing::error!(name, error = error.message, "a checkpoint was not removed");
            }
        }
    }

    pub fn checkpoints(&self) -> Vec<CheckpointInfo> {
        let mut needers = HashMap::<_, Vec<_>>::new();
        for entry in self.registry.entries() {
            needers
                .entry(
                    entry
                        .origin
                        .lock()
                        .as_ref()
                        .map(|origin| origin.info().name),
                )
                .or_default()
                .push(entry.id.clone());
        }
        let mut all: Vec<_> = self
            .checkpoints
            .by_name
            .lock()
            .values()
            .filter(|held| held.is_whole())
            .map(|held| held.info())
            .collect();
        all.iter_mut().for_each(|info| {
            info.needed_by = needers.remove(&Some(info.name.clone())).unwrap_or_default()
        });
        all.sort_by_key(|info| info.saved_at.map(|at| (at.seconds, at.nanos)));
        all
    }

    pub async fn remove_checkpoint(self: &Arc<Self>, name: &str) -> Result<()> {
        let name = self.checkpoints.find(name)?.info().name;
        let is_free =
            |other: &String, held: &mut Arc<Held>| *other == name && Arc::strong_count(held) == 1;
        let Some((_, held)) = self
            .checkpoints
            .by_name
            .lock()
            .extract_if(.., is_free)
            .next()
        else {
            let pools = self
                .pools()
                .into_iter()
                .filter_map(|info| info.pool)
                .filter(|pool| {
                    pool.spec
                        .as_ref()
                        .is_some_and(|spec| spec.checkpoint.trim().eq_ignore_ascii_case(&name))
                });
            let boxes = self
                .checkpoints()
                .into_iter()
                .filter(|info| info.name == name)
                .flat_map(|info| info.needed_by);
            let needers: Vec<_> = pools
                .map(|pool| format!("pool {}", pool.name))
                .chain(boxes.map(|id| format!("box {id}")))
                .take(NEEDERS_SHOWN)
                .collect();
            return Err(match needers.is_empty() {
                true => {
                    Error::precondition(format!("the checkpoint {name} is in use")).with_retry(true)
                }
                false => Error::precondition(format!(
                    "the checkpoint {name} is needed by {}",
                    needers.join(", ")
                ))
                .with_hint("remove those first"),
            });
        };
        let fleet = self.clone();
        deskbox_proto::serve::to_the_end(async move { fleet.discard(&held).await }).await
    }
}
