//! The named runtimes, and which of them can run a box.

use std::{
    collections::{BTreeMap, HashMap, hash_map},
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Error, ErrorCode, Result, text,
    units::{lifetime, show_bytes},
    v1::{BoxSpec, Capability, Network, Placement, RuntimeConfig, RuntimeKind},
};
use deskbox_runtime::{
    DEFAULT_MEMORY_BYTES, Offer, OwnFolder, Runtime, Workshop, provider, provider_of,
};
use futures::future::join_all;
use parking_lot::{Mutex, RwLock};
use prost::Message;

use crate::scheduler::Room;

const KINDS: &[(&str, RuntimeKind)] = &[
    #[cfg(target_os = "linux")]
    ("local", RuntimeKind::Local),
    ("docker", RuntimeKind::Docker),
    ("podman", RuntimeKind::Podman),
    #[cfg(target_os = "linux")]
    ("microvm", RuntimeKind::Microvm),
    ("kubernetes", RuntimeKind::Kubernetes),
];
const DEFAULT_MAX_BOXES: u32 = 256;
/// How long a runtime that timed out is left alone, so that it does not hold up every request.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    BuiltIn,
    Settings,
    Added,
}

pub struct Host {
    pub config: RuntimeConfig,
    pub runtime: Arc<dyn Runtime>,
    pub origin: Origin,
    timed_out: Mutex<Option<(Instant, Error)>>,
}

/// A runtime that can run a box, and what it can do.
pub type Candidate = (Arc<Host>, Offer);

impl Host {
    pub fn open(
        workshop: &Workshop,
        mut config: RuntimeConfig,
        origin: Origin,
    ) -> Result<Arc<Self>> {
        if config.name.is_empty() {
            return Err(Error::invalid("a runtime needs a name"));
        }
        if config.name == crate::attachment::RUNTIME {
            return Err(Error::invalid(
                "the name `attached` is kept for desktops that exist already",
            ));
        }
        text::check_name(&config.name, "a runtime's")?;
        if let Some((_, kind)) = KINDS
            .iter()
            .find(|(name, _)| *name == config.name && config.kind == 0)
        {
            config.set_kind(*kind);
        }
        if provider_of(&config)?.is_some() {
            config.set_kind(RuntimeKind::Cloud);
        }
        config.max_boxes.get_or_insert(DEFAULT_MAX_BOXES);
        let runtime = workshop
            .open(&mut config)
            .map_err(|error| error.within(format_args!("runtime {}", config.name)))?;
        Ok(Self::of(config, runtime, origin))
    }

    pub fn of(config: RuntimeConfig, runtime: Arc<dyn Runtime>, origin: Origin) -> Arc<Self> {
        Arc::new(Self {
            config,
            runtime,
            origin,
            timed_out: Mutex::default(),
        })
    }

    /// Nobody should get an emulated machine just because it is the least loaded.
    pub fn is_fallback(&self) -> bool {
        self.origin == Origin::BuiltIn && self.config.kind() != RuntimeKind::Local
            || self.config.emulate
            || self.is_cloud()
    }

    pub fn is_cloud(&self) -> bool {
        self.config.kind() == RuntimeKind::Cloud
    }

    /// What its checkpoints run on, where they are not layers that any other runtime takes.
    pub fn family(&self) -> &str {
        match (&self.config.cloud, self.config.kind()) {
            (Some(cloud), _) => &cloud.provider,
            (_, RuntimeKind::Kubernetes) => "kubernetes",
            (_, RuntimeKind::Microvm) => "microvm",
            _ => "",
        }
    }

    pub fn room(&self) -> Room {
        let memory_bytes = Some(self.config.max_memory_bytes)
            .filter(|bytes| *bytes > 0)
            .unwrap_or(u64::MAX);
        Room {
            runtime: self.config.name.clone(),
            boxes: self.config.max_boxes(),
            memory_bytes,
            is_paid: self.is_cloud(),
        }
    }

    pub async fn offer(&self) -> Result<Offer> {
        if let Some((_, error)) = self
            .timed_out
            .lock()
            .clone()
            .filter(|(when, _)| when.elapsed() < SILENCE)
        {
            return Err(error);
        }
        self.runtime.offer().await.inspect_err(|error| {
            *self.timed_out.lock() =
                (error.code() == ErrorCode::Timeout).then(|| (Instant::now(), error.clone()));
        })
    }

    pub async fn check_can(&self, capability: Capability, deed: &str) -> Result<()> {
        let has = self.offer().await?.remove(&capability).unwrap_or(Ok(()));
        has.map_err(|error| error.within(format_args!("cannot {deed}")))
    }

    /// What it offers, if that is enough.
    async fn admit(&self, needs: &[Capability], placement: &Placement) -> Result<Offer> {
        let (room, labels) = (self.room(), &self.config.labels);
        if let Some((key, value)) = placement
            .runtime_labels
            .iter()
            .find(|(key, value)| labels.get(*key) != Some(value))
        {
            return Err(Error::precondition(format!(
                "it lacks the label {}",
                text::shorten(&format!("{key}={value}"), 100)
            )));
        }
        if room.boxes == 0 {
            return Err(Error::exhausted(
                "it takes no new boxes, since its max_boxes is 0",
            ));
        }
        if memory_of(placement) > room.memory_bytes {
            let [asked, most] = [memory_of(placement), room.memory_bytes].map(show_bytes);
            return Err(Error::exhausted(format!(
                "a box of {asked} is more than its {most} of memory"
            ))
            .with_hint("ask for less with --memory"));
        }
        let offer = self.offer().await?;
        needs.iter().try_for_each(|need| {
            offer
                .get(need)
                .cloned()
                .unwrap_or_else(|| Err(Error::unsupported(need.as_str_name())))
        })?;
        Ok(offer)
    }
}

pub fn memory_of(placement: &Placement) -> u64 {
    if placement.memory_bytes > 0 {
        placement.memory_bytes
    } else {
        DEFAULT_MEMORY_BYTES
    }
}

pub fn capabilities(offer: &Offer) -> Vec<i32> {
    offer
        .iter()
        .filter(|(_, has)| has.is_ok())
        .map(|(capability, _)| (*capability).into())
        .collect()
}

fn needs(spec: &BoxSpec, placement: &Placement) -> Result<Vec<Capability>> {
    // A checkpoint has its image in it.
    let needs_image = spec.checkpoint.is_empty();
    let has_dockerfile = needs_image
        && !spec.image_dir.is_empty()
        && OwnFolder::read(&spec.image_dir)?.dockerfile.is_some();
    let needs = [
        (
            Capability::EngineImages,
            needs_image && !spec.image.is_empty() || has_dockerfile,
        ),
        (Capability::Network, spec.network() != Network::None),
        (Capability::MemoryLimit, placement.memory_bytes > 0),
        (Capability::CpuLimit, placement.cpus > 0.0),
        (Capability::DiskLimit, placement.disk_bytes > 0),
        (Capability::Stop, lifetime(placement.idle_stop).is_some()),
        (Capability::Mounts, !placement.mounts.is_empty()),
    ];
    Ok(needs
        .into_iter()
        .filter_map(|(capability, is_needed)| is_needed.then_some(capability))
        .collect())
}

pub struct Hosts {
    named: RwLock<BTreeMap<String, Arc<Host>>>,
    /// Those that only boxes and checkpoints still name, by their encoded settings.
    former: Mutex<HashMap<Vec<u8>, Arc<Host>>>,
    /// A replica has none, since the others could not reach the boxes on its own machine.
    has_built_ins: bool,
}

/// Whether both reach the same boxes.
pub fn is_same_place(left: &RuntimeConfig, right: &RuntimeConfig) -> bool {
    let namespace = |config: &RuntimeConfig| {
        config
            .kubernetes
            .as_ref()
            .map(|cluster| (cluster.namespace.clone(), cluster.ephemeral))
    };
    // Each cloud runtime has a key of its own, and so may be another account.
    let account = |config: &RuntimeConfig| {
        config.cloud.as_ref().map(|cloud| {
            (
                config.name.clone(),
                cloud.provider.clone(),
                cloud.settings.clone(),
            )
        })
    };
    (left.kind, &left.endpoint, namespace(left), account(left))
        == (
            right.kind,
            &right.endpoint,
            namespace(right),
            account(right),
        )
}

impl Hosts {
    pub fn open(
        workshop: &Workshop,
        configured: Vec<RuntimeConfig>,
        has_built_ins: bool,
    ) -> Result<Self> {
        let hosts = Self {
            named: RwLock::default(),
            former: Mutex::default(),
            has_built_ins,
        };
        hosts.fill_in_built_ins(workshop);
        for config in configured {
            hosts.insert(Host::open(workshop, config, Origin::Settings)?);
        }
        Ok(hosts)
    }

    /// A built-in one of that name comes back.
    pub fn remove(&self, workshop: &Workshop, name: &str) -> Option<Arc<Host>> {
        let removed = self.named.write().remove(name);
        self.fill_in_built_ins(workshop);
        removed
    }

    pub fn insert(&self, host: Arc<Host>) {
        self.named.write().insert(host.config.name.clone(), host);
    }

    /// One of the settings wins over one that was added.
    pub fn add_stored(&self, workshop: &Workshop, added: Vec<RuntimeConfig>) -> Result<()> {
        for config in added {
            if !self
                .get(&config.name)
                .is_ok_and(|known| known.origin == Origin::Settings)
            {
                self.insert(Host::open(workshop, config, Origin::Added)?);
            }
        }
        Ok(())
    }

    /// The runtime that a box was made on, even if its name now means another place or none.
    pub fn as_it_was(&self, workshop: &Workshop, config: RuntimeConfig) -> Result<Arc<Host>> {
        if let Some(current) = self
            .get(&config.name)
            .ok()
            .filter(|host| is_same_place(&host.config, &config))
        {
            return Ok(current);
        }
        Ok(match self.former.lock().entry(config.encode_to_vec()) {
            hash_map::Entry::Occupied(known) => known.get().clone(),
            hash_map::Entry::Vacant(place) => place
                .insert(Host::open(workshop, config, Origin::Added)?)
                .clone(),
        })
    }

    /// One whose endpoint in the environment is of no use to us is left out.
    fn fill_in_built_ins(&self, workshop: &Workshop) {
        for &(name, _) in KINDS
            .iter()
            .filter(|(_, kind)| self.has_built_ins && *kind != RuntimeKind::Kubernetes)
        {
            match Host::open(
                workshop,
                RuntimeConfig {
                    name: name.to_owned(),
                    ..RuntimeConfig::default()
                },
                Origin::BuiltIn,
            ) {
                Ok(host) => drop(self.named.write().entry(name.to_owned()).or_insert(host)),
                Err(error) => {
                    tracing::warn!(error = error.message, "a built-in runtime is left out")
                }
            }
        }
    }

    /// `local` comes first, and so wins a tie.
    pub fn all(&self) -> Vec<Arc<Host>> {
        let mut hosts: Vec<_> = self.named.read().values().cloned().collect();
        hosts.sort_by_key(|host| (host.is_fallback(), host.config.name != KINDS[0].0));
        hosts
    }

    pub fn get(&self, name: &str) -> Result<Arc<Host>> {
        let hosts = self.named.read();
        hosts.get(name).cloned().ok_or_else(|| {
            Error::not_found(format!("there is no runtime {:?}", text::shorten(name, 64)))
                .with_hint(match provider(name) {
                    Ok(provider) if !hosts.contains_key(provider.name) => format!(
                        "`deskbox runtime add {}` adds it, with your key",
                        provider.name
                    ),
                    _ => text::suggest(name, &hosts.keys().collect::<Vec<_>>()),
                })
        })
    }

    /// The clouds that may take a box which names no runtime, and why the others of those with `spill` do not.
    pub async fn spill_over(
        &self,
        spec: &BoxSpec,
        placement: &Placement,
    ) -> (Vec<Candidate>, String) {
        let is_wanted = |host: &Arc<Host>| {
            placement.runtime.is_empty()
                && host.config.cloud.as_ref().is_some_and(|cloud| cloud.spill)
        };
        let admit = async |host: Arc<Host>| {
            // These would mean something else at a vendor.
            let offer = match spec.checkpoint.is_empty()
                && spec.network() != Network::Unrestricted
                && spec.proxy.is_empty()
                && !spec.has_own_image()
            {
                true => {
                    host.admit(&needs(spec, placement).unwrap_or_default(), placement)
                        .await
                }
                false => Err(Error::unsupported(
                    "it has a checkpoint, an image, a proxy or an unrestricted network",
                )),
            };
            (host, offer)
        };
        let (mut candidates, mut reasons) = (Vec::new(), String::new());
        for (host, offer) in join_all(self.all().into_iter().filter(is_wanted).map(admit)).await {
            match offer {
                Ok(offer) => candidates.push((host, offer)),
                Err(error) => {
                    reasons += &format!("; it cannot spill over to {}: {error}", host.config.name)
                }
            }
        }
        (candidates, reasons)
    }

    /// At least one: clouds that take what spills over, where there is no other.
    pub async fn any_candidates(
        &self,
        spec: &BoxSpec,
        placement: &Placement,
    ) -> Result<Vec<Candidate>> {
        let mut error = match self.candidates(spec, placement).await {
            Err(error) => error,
            found => return found,
        };
        let (clouds, reasons) = self.spill_over(spec, placement).await;
        error.message += &reasons;
        if clouds.is_empty() {
            Err(error)
        } else {
            Ok(clouds)
        }
    }

    /// At least one. A cloud is among them only by name.
    pub async fn candidates(
        &self,
        spec: &BoxSpec,
        placement: &Placement,
    ) -> Result<Vec<Candidate>> {
        let needs = needs(spec, placement)?;
        let (fallbacks, chosen) = match placement.runtime.as_str() {
            "" => self
                .all()
                .into_iter()
                .filter(|host| !host.is_cloud())
                .partition(|host| host.is_fallback()),
            name => (Vec::new(), vec![self.get(name)?]),
        };
        let mut refusals = Vec::new();
        for tier in [chosen, fallbacks] {
            let mut candidates = Vec::new();
            let answers = join_all(tier.iter().map(|host| host.admit(&needs, placement))).await;
            for (host, answer) in tier.into_iter().zip(answers) {
                match answer {
                    Ok(offer) => candidates.push((host, offer)),
                    // That an engine which nobody asked for is absent would only be noise.
                    Err(_)
                        if host.is_fallback()
                            && !refusals.is_empty()
                            && (!needs.contains(&Capability::EngineImages)
                                || host.config.kind() == RuntimeKind::Microvm) => {}
                    Err(error) => {
                        refusals.push(error.within(format_args!("runtime {}", host.config.name)))
                    }
                }
            }
            if !candidates.is_empty() {
                return Ok(candidates);
            }
        }
        if refusals.is_empty() {
            return Err(Error::precondition("the server has no runtime").with_hint(
                "a replica has only those of config.toml and of `deskbox runtime add`",
            ));
        }
        let message = refusals
            .iter()
            .map(|error| error.message.as_str())
            .collect::<Vec<_>>()
            .join("; ");
        Err(Error {
            message,
            ..refusals.swap_remove(0)
        })
    }
}
