//! Making a box.
//!
//! A box is recorded before anything of it exists, and forgotten after all of it has gone. So after
//! a crash at any point, the store names everything that may need clearing away.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Instant, SystemTime},
};

use deskbox_proto::{
    Error, Result, guard,
    serve::to_the_end,
    units::{lifetime, show_duration, to_wire},
    v1::{
        BoxChange, BoxInfo, BoxState, Capability, CreateBoxRequest, OpenRequest, Placement,
        browser_client::BrowserClient,
    },
};
use parking_lot::Mutex;
use prost::Message;
use tokio_util::sync::CancellationToken;

use crate::{
    Fleet,
    entry::{Entry, Notes, Turn},
    hosts::{Candidate, Host, capabilities, memory_of},
    pools::likeness,
    provision, request,
    scheduler::{Slot, Ticket},
};

const MAX_REQUEST_ID_BYTES: usize = 255;
pub const UNLIMITED: &str = "its memory is not limited";

/// Creations under way, by request id, so that a repeat waits for the first.
#[derive(Default)]
pub struct Requests(Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>);

impl Requests {
    pub fn line_of(&self, id: &str) -> Arc<tokio::sync::Mutex<()>> {
        let mut lines = self.0.lock();
        lines.retain(|_, line| line.strong_count() > 0);
        let line = lines.get(id).and_then(Weak::upgrade).unwrap_or_default();
        lines.insert(id.to_owned(), Arc::downgrade(&line));
        line
    }
}

/// A request that has been checked, and what is to be noted of it.
pub struct Order {
    pub request: CreateBoxRequest,
    pub notes: Notes,
    /// The pool that the box is for.
    pub pool: String,
    pub abort: CancellationToken,
}

fn hosts_of(candidates: &[Candidate]) -> Vec<&Host> {
    candidates.iter().map(|(host, _)| &**host).collect()
}

pub fn hash_of(message: &impl Message) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(
        message.encode_to_vec(),
    ))
}

impl Fleet {
    fn complete(&self, request: CreateBoxRequest) -> Result<CreateBoxRequest> {
        let mut request = request::complete(self.with_checkpoint(request)?)?;
        let placement = request.placement.get_or_insert_default();
        placement.ttl = placement.ttl.or(self.rules.default_ttl.map(to_wire));
        placement.idle = placement.idle.or(self.rules.default_idle.map(to_wire));
        Ok(request)
    }

    pub async fn plan(&self, request: CreateBoxRequest) -> Result<CreateBoxRequest> {
        let mut request = self.complete(request)?;
        // The choice is not written in, or a plan that is saved would always go to that runtime.
        self.hosts
            .any_candidates(
                request.spec.get_or_insert_default(),
                request.placement.get_or_insert_default(),
            )
            .await?;
        Ok(request)
    }

    pub(crate) fn likeliest<'a>(&self, candidates: &'a [Candidate]) -> &'a Candidate {
        let fullness = |(host, _): &&Candidate| {
            (u64::from(self.scheduler.load(&host.config.name).boxes + 1) << 32)
                / u64::from(host.room().boxes)
        };
        candidates
            .iter()
            .min_by_key(fullness)
            .expect("there is at least one")
    }

    /// With a `request_id`, the box that an equal request made is returned for as long as it exists.
    pub async fn create(
        self: &Arc<Self>,
        request: CreateBoxRequest,
        request_id: &str,
    ) -> Result<BoxInfo> {
        let began = Instant::now();
        let created = self.create_once(request, request_id).await;
        self.metrics
            .count_creation(created.as_ref().map(|_| began.elapsed()));
        created
    }

    async fn create_once(
        self: &Arc<Self>,
        request: CreateBoxRequest,
        request_id: &str,
    ) -> Result<BoxInfo> {
        if request_id.len() > MAX_REQUEST_ID_BYTES {
            return Err(Error::invalid(format!(
                "a request id has at most {MAX_REQUEST_ID_BYTES} characters"
            )));
        }
        let mut notes = Notes {
            request_id: request_id.to_owned(),
            request_hash: hash_of(&request),
            ..Notes::default()
        };
        let mut first_in_line = None;
        if !request_id.is_empty() {
            first_in_line = Some(self.requests.line_of(request_id).lock_owned().await);
            if let Some(made) = self.registry.made_by(request_id) {
                return match made.notes.lock().request_hash == notes.request_hash {
                    true => Ok(made.info()),
                    false => Err(Error::invalid(format!(
                        "the request id has made box {} from another request",
                        made.id
                    ))),
                };
            }
        }
        let _origin = self.origin_of(request.spec.as_ref())?;
        let mut request = self.complete(request)?;
        notes.likeness = likeness(&request);
        let (spec, placement) = (
            request.spec.get_or_insert_default().clone(),
            request.placement.get_or_insert_default().clone(),
        );
        self.registry
            .check_is_free(&request.name, &placement.profile)?;
        let (fleet, abort) = (self.clone(), CancellationToken::new());
        // A caller who leaves could not find the box again, except by a request id.
        let _until_answered = request_id.is_empty().then(|| abort.clone().drop_guard());
        let order = Order {
            request,
            notes,
            pool: String::new(),
            abort,
        };

        if let Some((entry, turn)) = self.take_pooled(&order) {
            return to_the_end(async move {
                (fleet.hand_out(entry, turn, order).await, first_in_line).0
            })
            .await;
        }
        let mut candidates = self.hosts.any_candidates(&spec, &placement).await?;
        let at_once = self
            .ask_for_room(&hosts_of(&candidates), &placement)
            .await
            .answer
            .try_recv();
        let slot = match at_once {
            Ok(slot) => slot,
            Err(_) => {
                let (clouds, reasons) = match candidates[0].0.is_cloud() {
                    true => Default::default(),
                    false => self.hosts.spill_over(&spec, &placement).await,
                };
                candidates.extend(clouds);
                let slot = self.reserve(hosts_of(&candidates), &placement).await;
                slot.map_err(|error| Error {
                    message: error.message + &reasons,
                    ..error
                })?
            }
        };
        to_the_end(async move { (fleet.make(order, &candidates, slot).await, first_in_line).0 })
            .await
    }

    /// Pooled boxes give way, so the answer is there at once if it can be.
    async fn ask_for_room(self: &Arc<Self>, hosts: &[&Host], placement: &Placement) -> Ticket {
        let ticket = self.scheduler.ask(
            hosts.iter().map(|host| host.room()).collect(),
            memory_of(placement),
        );
        while ticket.answer.is_empty() && self.evict_one(hosts).await {}
        ticket
    }

    /// Waits for room on one of `hosts`.
    pub(crate) async fn reserve(
        self: &Arc<Self>,
        hosts: Vec<&Host>,
        placement: &Placement,
    ) -> Result<Slot> {
        let mut ticket = self.ask_for_room(&hosts, placement).await;
        let full = |outcome: String| {
            let load = |host: &&Host| {
                let (load, room) = (self.scheduler.load(&host.config.name), host.room());
                let limit = if load.boxes < room.boxes && room.memory_bytes < u64::MAX {
                    "max_memory"
                } else {
                    "max_boxes"
                };
                format!(
                    "{} is at its {limit} with {} running",
                    room.runtime, load.boxes
                )
            };
            Error::exhausted(format!(
                "there is no room for a box: {}; {outcome}",
                hosts.iter().map(load).collect::<Vec<_>>().join(", ")
            ))
            .with_hint("remove or stop a box, raise the limit in config.toml, or add a runtime")
            .with_retry(true)
        };
        if self.scheduler.queued() > self.rules.queue_length {
            return ticket
                .answer
                .try_recv()
                .map_err(|_| full(format!("the queue of {} is full", self.rules.queue_length)));
        }
        let waited = tokio::time::timeout(self.rules.queue_wait, &mut ticket.answer).await;
        waited.ok().and_then(Result::ok).ok_or_else(|| {
            full(format!(
                "none came free within {}",
                show_duration(self.rules.queue_wait)
            ))
        })
    }

    pub(crate) async fn make(
        self: &Arc<Self>,
        order: Order,
        candidates: &[Candidate],
        slot: Slot,
    ) -> Result<BoxInfo> {
        let Order {
            request:
                CreateBoxRequest {
                    name,
                    spec,
                    placement,
                    labels,
                },
            notes,
            pool,
            abort,
        } = order;
        let (spec, mut placement) = (spec.unwrap_or_default(), placement.unwrap_or_default());
        let (host, offer) = candidates
            .iter()
            .find(|(host, _)| host.config.name == slot.runtime)
            .expect("the slot is on one of them");
        placement.runtime = host.config.name.clone();
        let unlimited = offer
            .get(&Capability::MemoryLimit)
            .and_then(|has| has.as_ref().err());
        if unlimited.is_none() {
            placement.memory_bytes = memory_of(&placement);
        }
        if host.is_cloud() && placement.cpus == 0.0 {
            placement.cpus = deskbox_runtime::DEFAULT_CLOUD_CPUS;
        }
        let origin = self.origin_of(Some(&spec))?;
        let whole = CreateBoxRequest {
            spec: Some(spec.clone()),
            placement: Some(placement.clone()),
            ..CreateBoxRequest::default()
        };
        let mut recorded = spec.clone();
        recorded
            .files
            .iter_mut()
            .for_each(|file| file.contents = None);
        let info = BoxInfo {
            id: guard::random_hex::<6>()?,
            state: BoxState::Starting.into(),
            runtime: host.config.name.clone(),
            image: match &origin {
                Some(origin) => origin.info().image,
                None => host.runtime.prepare(&spec, false, &|_, _| {}).await?,
            },
            created_at: Some(SystemTime::now().into()),
            spec: Some(recorded),
            placement: Some(placement),
            warnings: unlimited
                .map(|why| format!("{UNLIMITED}: {}", why.message))
                .into_iter()
                .collect(),
            capabilities: capabilities(offer),
            name: name.clone(),
            labels,
            pool,
            ..BoxInfo::default()
        };
        let entry = Entry::new(
            info,
            Notes {
                runtime: Some(host.config.clone()),
                ..notes
            },
            host.clone(),
        );
        (*entry.slot.lock(), *entry.abort.lock()) = (Some(slot), abort.clone());
        let spec = origin
            .as_ref()
            .map_or(spec.clone(), |origin| origin.lacks_of(spec));
        self.set_origin(&entry, origin);
        let turn = entry.turn().await?;
        self.registry.insert(&entry, &name)?;
        self.traces.begin(entry.info(), whole);
        self.registry.announce(BoxChange::Created, &entry, "");
        let start = async {
            self.save(&entry, &entry.info()).await?;
            self.boot(&entry, self.create_on_runtime(&entry)).await?;
            let furnish = async {
                self.load_profile(&entry).await?;
                provision::apply(&entry.agent, &spec).await?;
                if provision::has_work(&spec) || entry.origin.lock().is_some() {
                    host.runtime.keep_files(&entry.id).await?;
                }
                self.restore_browsers(&entry).await?;
                open_page(&entry, &spec.url).await
            };
            unless_aborted(&abort, furnish).await?;
            self.commit(&entry, |info| {
                info.set_state(BoxState::Ready);
                info.expires_at = expiry(info);
            })
            .await
        };
        self.finish(&entry, turn, start.await)
            .await
            .inspect(|_| self.watch_run(&entry))
    }

    async fn hand_out(
        self: &Arc<Self>,
        entry: Arc<Entry>,
        turn: Turn,
        order: Order,
    ) -> Result<BoxInfo> {
        let CreateBoxRequest {
            name,
            spec,
            placement,
            labels,
        } = order.request.clone();
        let (url, asked) = (spec.unwrap_or_default().url, placement.unwrap_or_default());
        self.registry.insert(&entry, &name)?;
        let hand_over = async {
            unless_aborted(&order.abort, open_page(&entry, &url)).await?;
            let mut info = BoxInfo {
                name,
                labels,
                pool: String::new(),
                created_at: Some(SystemTime::now().into()),
                ..entry.info()
            };
            info.spec.get_or_insert_default().url = url;
            let placement = info.placement.get_or_insert_default();
            (placement.ttl, placement.idle, placement.lease) = (asked.ttl, asked.idle, asked.lease);
            (placement.idle_stop, placement.no_trace) = (asked.idle_stop, asked.no_trace);
            info.expires_at = expiry(&info);
            let secrets = entry.notes.lock().secrets.clone();
            *entry.notes.lock() = Notes {
                runtime: Some(entry.host.config.clone()),
                secrets,
                ..order.notes
            };
            // The store learns first, so that no later server hands it out again.
            self.save(&entry, &info).await?;
            entry.clock.touch();
            *entry.info.lock() = info;
            self.registry.file(&entry);
            self.traces.begin(entry.info(), order.request);
            self.registry.announce(BoxChange::Created, &entry, "");
            self.stirred.send_replace(());
            self.metrics.count_warm_start();
            Ok(())
        };
        self.finish(&entry, turn, hand_over.await).await
    }

    pub(crate) async fn finish(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        mut turn: Turn,
        outcome: Result<()>,
    ) -> Result<BoxInfo> {
        if let Err(error) = outcome {
            tracing::warn!(id = entry.id, error = error.message, "a box did not start");
            let _ = self.destroy(entry, &mut turn, &error.message).await;
            return Err(error);
        }
        tracing::info!(
            id = entry.id,
            runtime = entry.host.config.name,
            "a box is ready"
        );
        self.keep_time(entry);
        Ok(entry.info())
    }
}

pub async fn unless_aborted<T>(
    abort: &CancellationToken,
    work: impl Future<Output = Result<T>>,
) -> Result<T> {
    let outcome = abort.run_until_cancelled(work).await;
    outcome.unwrap_or_else(|| {
        Err(Error::precondition(
            "its start was broken off by a removal, or by its caller's leaving",
        ))
    })
}

pub fn expiry(info: &BoxInfo) -> Option<prost_types::Timestamp> {
    Some((SystemTime::now() + lifetime(info.placement.as_ref()?.ttl)?).into())
}

async fn open_page(entry: &Entry, url: &str) -> Result<()> {
    if !url.is_empty() {
        BrowserClient::new(entry.agent.clone())
            .open(OpenRequest {
                url: url.to_owned(),
                ..OpenRequest::default()
            })
            .await?;
    }
    Ok(())
}
