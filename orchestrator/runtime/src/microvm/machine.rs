//! One box's machine: starting, pausing and saving it.

use std::{
    fs::{self, File},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{Boot, Door},
    channel::{Order, Start},
    guard::random_hex,
    policy::Firewall,
    v1::{BoxInfo, Log, Network},
};
use sha2::{Digest, Sha256};

use super::{
    Jail, channel, disk,
    hypervisor::{BASE, DISK, Hypervisor, INITRD, KERNEL, Launch, MEMORY, SOCKETS, STATE, Shape},
};
use crate::{
    DEFAULT_MEMORY_BYTES, blocking,
    helper::{self, Job},
    host::IdRange,
    local::{folder::BoxFolder, network},
    rights::cpu_quota,
    sparse,
};

/// It has the hash of what saved memory fits.
const FIT: &str = "machine";
/// What the kernel and the agent's first process need beside the box, and a share for the tables of pages.
const OVERHEAD_BYTES: u64 = 160 << 20;
const TABLE_SHARE: u64 = 32;
const USUAL_CORES: usize = 4;
pub const BOOT_DEADLINE: Duration = Duration::from_secs(300);
const ORDER_DEADLINE: Duration = Duration::from_secs(60);

/// What machines boot with.
pub struct Firmware {
    pub kernel: PathBuf,
    pub initrd: PathBuf,
    pub agent: PathBuf,
}

pub struct Machine<'a> {
    pub hypervisor: &'a dyn Hypervisor,
    pub folder: BoxFolder,
}

/// What a box asks of its machine.
pub struct Plan<'a> {
    pub info: &'a BoxInfo,
    pub shape: Shape,
    pub start: Start,
    firewall: Option<Firewall>,
}

impl<'a> Plan<'a> {
    pub async fn of(info: &'a BoxInfo) -> Result<Self> {
        let (spec, placement) = (
            info.spec.clone().unwrap_or_default(),
            info.placement.clone().unwrap_or_default(),
        );
        let memory_bytes = Some(placement.memory_bytes)
            .filter(|bytes| *bytes > 0)
            .unwrap_or(DEFAULT_MEMORY_BYTES);
        let quota = (placement.cpus > 0.0).then(|| cpu_quota(placement.cpus));
        let cores = quota
            .and_then(|(quota, period)| ((quota + period - 1) / period).try_into().ok())
            .unwrap_or(USUAL_CORES);
        let firewall = network::firewall(&spec).await?;
        // The machine has it only to explain refusals, and must not depend on the host's addresses.
        let known = firewall.as_ref().map(|rules| Firewall {
            domains: rules.domains.clone(),
            ..Firewall::default()
        });
        Ok(Self {
            shape: Shape {
                memory_bytes: (memory_bytes + memory_bytes / TABLE_SHARE + OVERHEAD_BYTES)
                    .next_multiple_of(2 << 20),
                cores: cores.min(std::thread::available_parallelism().map_or(1, usize::from)),
                has_network: spec.network() != Network::None,
                has_mounts: !placement.mounts.is_empty(),
            },
            start: Start {
                boot: Boot {
                    firewall: known,
                    ..Boot::new(&spec, Door::Guest)
                },
                memory_bytes,
                cpu_quota: quota,
                mount_targets: placement
                    .mounts
                    .into_iter()
                    .map(|mount| mount.target)
                    .collect(),
            },
            firewall,
            info,
        })
    }
}

pub fn hash_of(facts: &serde_json::Value) -> String {
    hex::encode(&Sha256::digest(facts.to_string())[..16])
}

pub async fn copy(from: PathBuf, to: PathBuf) -> Result<()> {
    blocking(move || sparse::copy(&File::open(from)?, &File::create(to)?))
        .await
        .context("cannot copy the machine's files")
}

impl Machine<'_> {
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.0.join(name)
    }

    pub async fn order(&self, order: &Order, patience: Duration) -> Result<()> {
        channel::give(&self.file(SOCKETS[1]), order, patience).await
    }

    /// Equal for machines that can carry on from each other's memory.
    pub async fn fit(&self, shape: &Shape, start: Option<&Start>) -> Result<String> {
        let base =
            disk::identity(&self.file(BASE)).context("the disk of the box's image is gone")?;
        Ok(hash_of(&serde_json::json!([
            self.hypervisor.identify().await?,
            base,
            shape,
            start
        ])))
    }

    pub async fn can_carry_on_from(&self, saved: &Path, plan: &Plan<'_>) -> Result<bool> {
        Ok(fs::read_to_string(saved.join(FIT)).ok()
            == Some(self.fit(&plan.shape, Some(&plan.start)).await?))
    }

    /// Boots from its disk, or carries on from the folder `saved`. The box in it is not started.
    pub async fn launch(
        &self,
        plan: &Plan<'_>,
        firmware: &Firmware,
        saved: Option<&Path>,
    ) -> Result<()> {
        let prepare = || {
            fs::write(
                self.file(STATE),
                saved
                    .map(|saved| fs::read(saved.join(STATE)))
                    .transpose()?
                    .unwrap_or_default(),
            )?;
            File::create(self.file(MEMORY))?.set_len(plan.shape.memory_bytes)?;
            self.file(BASE).canonicalize()
        };
        let base = prepare().context("cannot prepare the machine's files")?;
        let memory = saved.unwrap_or(&self.folder.0).join(MEMORY);
        let files = [
            (firmware.kernel.clone(), KERNEL, false),
            (firmware.initrd.clone(), INITRD, false),
            (base, BASE, false),
            (self.file(DISK), DISK, true),
            (self.file(STATE), STATE, true),
            // QEMU before 8.2 opens it for writing, although it writes nothing.
            (memory, MEMORY, true),
        ];
        let Launch {
            program,
            arguments,
            devices,
        } = self.hypervisor.launch(&plan.shape, saved.is_some())?;
        let (spec, placement) = (
            plan.info.spec.clone().unwrap_or_default(),
            plan.info.placement.clone().unwrap_or_default(),
        );
        let jail = Jail {
            folder: BoxFolder(self.folder.0.clone()),
            ids: IdRange::find()?,
            agent: firmware.agent.clone(),
            files: files
                .map(|(path, name, is_written)| (path, name.to_owned(), is_written))
                .into(),
            mounts: placement.mounts.iter().map(Into::into).collect(),
            boot: Boot {
                firewall: plan.firewall.clone(),
                ..plan.start.boot.clone()
            },
            uplink: network::Uplink::plan(spec.network())?,
            program,
            arguments,
            devices,
        };
        helper::run(&Job::Jail(Box::new(jail)), |_, _| {}).await?;
        let run = async {
            if saved.is_some() {
                self.hypervisor.load(&self.folder).await?;
            }
            self.hypervisor.set_running(&self.folder, true).await?;
            // The first order waits for the boot, and so its time is stale.
            if saved.is_none() {
                self.wake(BOOT_DEADLINE).await?;
            }
            self.wake(ORDER_DEADLINE).await
        };
        run.await.map_err(|error| self.with_last_words(error))
    }

    fn with_last_words(&self, error: Error) -> Error {
        let words = Log::tail_of(&self.folder.console())
            .unwrap_or_default()
            .last_words();
        Error::precondition(format!(
            "the machine did not start: {}; its console ends with: {words}",
            error.message
        ))
        .with_hint("`deskbox doctor` checks this host")
    }

    pub async fn start_box(&self, plan: &Plan<'_>) -> Result<()> {
        fs::write(
            self.file(FIT),
            self.fit(&plan.shape, Some(&plan.start)).await?,
        )?;
        self.order(&Order::Start(Box::new(plan.start.clone())), ORDER_DEADLINE)
            .await
    }

    async fn wake(&self, patience: Duration) -> Result<()> {
        self.order(
            &Order::Wake {
                now: SystemTime::now(),
                entropy: random_hex::<32>()?,
            },
            patience,
        )
        .await
    }

    pub async fn pause(&self) -> Result<()> {
        if self.hypervisor.is_running(&self.folder).await? {
            // A machine whose kernel no longer listens must still come to a halt.
            let _ = self.order(&Order::Freeze, ORDER_DEADLINE).await;
        }
        self.hypervisor.set_running(&self.folder, false).await
    }

    pub async fn resume(&self) -> Result<()> {
        self.hypervisor.set_running(&self.folder, true).await?;
        self.wake(ORDER_DEADLINE).await
    }

    /// Copies a machine that is paused or stopped into a folder, and gives how many bytes that took.
    pub async fn save(&self, folder: &Path, with_memory: bool) -> Result<u64> {
        let mut names = vec![DISK];
        if with_memory {
            self.hypervisor
                .save(&self.folder, File::create(folder.join(MEMORY))?)
                .await?;
            names.extend(
                [STATE, FIT]
                    .into_iter()
                    .filter(|name| self.file(name).exists()),
            );
        }
        for name in names {
            copy(self.file(name), folder.join(name)).await?;
        }
        let sizes = [DISK, MEMORY]
            .into_iter()
            .filter_map(|name| folder.join(name).metadata().ok());
        Ok(sizes.map(|file| file.blocks() * 512).sum())
    }
}
