//! The `microvm` runtime: each box has a kernel of its own. On the host, its hypervisor is kept as a
//! `local` box's processes are.

mod boots;
mod channel;
mod disk;
mod hypervisor;
mod jail;
mod machine;
mod memory;
mod qemu;

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf, time::Duration};

use async_trait::async_trait;
use deskbox_proto::{
    Context, Error, Result,
    boot::{MEMORY_NOTE, SLOWNESS},
    channel::Order,
    v1::{BoxInfo, BoxSpec, Capability, Check, CheckpointKind, Log, Network, Verdict},
};

use crate::{
    Checkpoint, Connection, Ending, Offer, Progress, Restored, Runtime, STOP_GRACE, Workshop,
    blocking,
    checks::check,
    helper::{self, Job},
    host::{self, IdRange, Sharing},
    image::{Recipe, children, read_list},
    local::{LocalRuntime, network::Uplink},
};
pub use disk::MakeDisk;
use hypervisor::{BASE, DISK, Hypervisor, MEMORY, SOCKETS};
pub use jail::Jail;
use machine::{Firmware, Machine, Plan};

const STALE_INITRD: Duration = Duration::from_secs(24 * 3600);

pub struct MicrovmRuntime {
    workshop: Workshop,
    hypervisor: Box<dyn Hypervisor>,
    is_emulated: bool,
    on_host: LocalRuntime,
}

impl MicrovmRuntime {
    pub fn new(workshop: Workshop, is_emulated: bool) -> Self {
        Self {
            on_host: LocalRuntime::new(workshop.clone()),
            hypervisor: Box::new(qemu::Qemu::new(is_emulated)),
            is_emulated,
            workshop,
        }
    }

    fn machine(&self, id: &str) -> Machine<'_> {
        Machine {
            hypervisor: &*self.hypervisor,
            folder: self.on_host.folder(id),
        }
    }

    async fn firmware(&self, refresh: bool, progress: &Progress) -> Result<Firmware> {
        let (images, agent) = (&self.workshop.images, self.workshop.agent()?);
        let _hold = images.hold().await?;
        let layers = images
            .ensure_recipe(Recipe::of_kernel(), refresh, progress)
            .await?
            .layers;
        let files = images
            .unpacked(&layers, IdRange::find()?, progress)
            .await?
            .remove(0);
        let (stamp, folder) = (agent.metadata()?, images.machine_folder(&layers)?);
        let initrd = folder.join(format!("initrd-{:x}-{:x}", stamp.size(), stamp.mtime()));
        let _writing = host::lock(&folder, Sharing::Exclusive).await?;
        if !initrd.exists() {
            let is_stale = |path: &PathBuf| {
                path.metadata().is_ok_and(|found| {
                    found.len() > 1 << 20
                        && found
                            .modified()
                            .is_ok_and(|at| at.elapsed().is_ok_and(|age| age > STALE_INITRD))
                })
            };
            children(&folder)
                .filter(is_stale)
                .for_each(|path| drop(fs::remove_file(path)));
            let paths = (agent.clone(), files.join("modules"), initrd.clone());
            blocking(move || Ok(disk::write_initrd(&paths.0, &paths.1, &paths.2))).await??;
        }
        Ok(Firmware {
            kernel: files.join("kernel"),
            initrd,
            agent,
        })
    }

    /// The folder that has the layers' disk.
    async fn ensure_disk(&self, layers: &[String], progress: &Progress) -> Result<PathBuf> {
        let (images, ids) = (&self.workshop.images, IdRange::find()?);
        let _hold = images.hold().await?;
        let folder = images.machine_folder(layers)?;
        let _making = host::lock(&folder, Sharing::Exclusive).await?;
        if !folder.join(BASE).exists() {
            let layers = images.unpacked(layers, ids, progress).await?;
            progress("Making the machine's disk", 0.95);
            helper::run(
                &Job::MakeDisk(MakeDisk {
                    layers,
                    ids,
                    disk: folder.join(BASE),
                }),
                |_, _| {},
            )
            .await?;
        }
        Ok(folder)
    }

    async fn create_on(
        &self,
        info: &BoxInfo,
        find_layers: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<()> {
        let layers = self
            .on_host
            .lay_out(&info.id, find_layers)
            .await?
            .layers()?;
        let (shared, machine) = (
            self.ensure_disk(&layers, &|_, _| {}).await?,
            self.machine(&info.id),
        );
        std::os::unix::fs::symlink(shared.join(BASE), machine.file(BASE))?;
        machine
            .start_anew(
                &Plan::of(info).await?,
                &self.firmware(false, &|_, _| {}).await?,
                &shared.join("boots"),
            )
            .await
    }

    fn check_tools(&self) -> Result<String> {
        IdRange::find()?;
        self.workshop.agent()?;
        self.workshop.images.check_has_or_can_build()?;
        let tools = [
            ("mkfs.ext4", "e2fsprogs"),
            ("unshare", "util-linux"),
            ("setpriv", "util-linux"),
        ];
        tools
            .iter()
            .try_for_each(|(name, package)| host::tool(name, package).map(drop))?;
        Ok(tools.map(|(name, _)| name).join(", "))
    }
}

#[async_trait]
impl Runtime for MicrovmRuntime {
    async fn offer(&self) -> Result<Offer> {
        self.hypervisor.identify().await?;
        self.check_tools()?;
        let always = [
            Capability::Pause,
            Capability::Stop,
            Capability::MemoryLimit,
            Capability::CpuLimit,
            Capability::DiskLimit,
            Capability::Mounts,
            Capability::MemoryCheckpoints,
        ];
        let mut offer = Offer::from(always.map(|capability| (capability, Ok(()))));
        offer.insert(
            Capability::Network,
            Uplink::plan(Network::Internet).map(drop),
        );
        offer.insert(
            Capability::EngineImages,
            Err(crate::local::no_engine_images()),
        );
        Ok(offer)
    }

    async fn check(&self) -> Vec<Check> {
        vec![
            check(
                "hypervisor",
                Verdict::Failed,
                self.hypervisor.identify().await,
            ),
            check("tools", Verdict::Failed, self.check_tools()),
            check(
                "namespaces",
                Verdict::Failed,
                helper::run(&Job::Probe, |_, _| {})
                    .await
                    .map(|()| "can be made".to_owned()),
            ),
            check(
                "network",
                Verdict::Failed,
                Uplink::plan(Network::Internet).map(|_| "slirp4netns".to_owned()),
            ),
        ]
    }

    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String> {
        self.firmware(refresh, progress).await?;
        let image = self.on_host.prepare(spec, refresh, progress).await?;
        self.ensure_disk(&self.on_host.layers_of(&image)?, progress)
            .await
            .map(|_| image)
    }

    async fn create(&self, info: &BoxInfo) -> Result<()> {
        self.create_on(info, || self.on_host.layers_of(&info.image))
            .await
    }

    async fn restore(&self, info: &BoxInfo, checkpoint: &Checkpoint) -> Result<Restored> {
        if !checkpoint.is_a_machine() {
            return self
                .create_on(info, || checkpoint.portable_layers())
                .await
                .map(|()| Restored::FILES);
        }
        let (machine, saved, plan) = (
            self.machine(&info.id),
            &checkpoint.folder,
            Plan::of(info).await?,
        );
        // An imported one has its image's disk in place of layers.
        self.on_host
            .lay_out(&info.id, || {
                Ok(read_list(&checkpoint.layer_list()).unwrap_or_default())
            })
            .await?;
        fs::hard_link(saved.join(BASE), machine.file(BASE))
            .context("cannot use the checkpoint's disk")?;
        machine::copy(saved.join(DISK), machine.file(DISK)).await?;
        let mut warning = None;
        if saved.join(MEMORY).exists() {
            let firmware = self.firmware(false, &|_, _| {}).await?;
            let reason = match machine.can_carry_on_from(saved, &plan).await? {
                false => "it was saved with another spec, hypervisor or processor".to_owned(),
                true => match machine.launch(&plan, &firmware, Some(saved)).await {
                    Ok(()) => {
                        return machine.start_box(&plan).await.map(|()| Restored {
                            kind: CheckpointKind::Memory,
                            warning,
                        });
                    }
                    Err(error) => {
                        self.on_host.stop(&info.id).await?;
                        machine::copy(saved.join(DISK), machine.file(DISK)).await?;
                        error.message
                    }
                },
            };
            warning = Some(format!(
                "it has booted from the checkpoint's files, without its memory: {reason}"
            ));
        }
        self.restart(info).await.map(|()| Restored {
            warning,
            ..Restored::FILES
        })
    }

    async fn save(
        &self,
        info: &BoxInfo,
        checkpoint: &Checkpoint,
        with_memory: bool,
    ) -> Result<u64> {
        let machine = self.machine(&info.id);
        self.on_host.pass_layers_on(&info.id, checkpoint)?;
        // It is a link into the cache, or else an imported disk.
        fs::hard_link(machine.file(BASE), checkpoint.folder.join(BASE))?;
        machine.save(&checkpoint.folder, with_memory).await
    }

    async fn make_portable(&self, _: &Checkpoint) -> Result<()> {
        Ok(())
    }

    async fn restart(&self, info: &BoxInfo) -> Result<()> {
        let (machine, plan) = (self.machine(&info.id), Plan::of(info).await?);
        machine
            .launch(&plan, &self.firmware(false, &|_, _| {}).await?, None)
            .await?;
        machine.start_box(&plan).await
    }

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>> {
        match channel::dial(&self.machine(id).file(SOCKETS[0])).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => Err(Error::unavailable(format!(
                "box {id} is not running: {error}"
            ))),
        }
    }

    async fn set_paused(&self, id: &str, paused: bool) -> Result<()> {
        let machine = self.machine(id);
        if paused {
            machine.pause().await
        } else {
            machine.resume().await
        }
    }

    async fn stop(&self, id: &str) -> Result<()> {
        let machine = self.machine(id);
        // One that does not take the order is killed once its time is up.
        if self
            .hypervisor
            .set_running(&machine.folder, true)
            .await
            .is_ok()
            && machine.order(&Order::Stop, STOP_GRACE).await.is_ok()
            && self.is_emulated
        {
            let _ = tokio::time::timeout(STOP_GRACE * SLOWNESS, self.on_host.ended(id)).await;
        }
        self.on_host.stop(id).await
    }

    async fn ended(&self, id: &str) -> Result<Ending> {
        self.on_host.ended(id).await?;
        let console = self.console(id).await.unwrap_or_default().text;
        Ok(
            if console
                .lines()
                .last()
                .is_some_and(|line| line.contains(MEMORY_NOTE))
            {
                Ending::OutOfMemory
            } else {
                Ending::Other
            },
        )
    }

    async fn console(&self, id: &str) -> Result<Log> {
        self.on_host.console(id).await.map(|log| Log {
            text: log.text.replace("\r\n", "\n"),
            ..log
        })
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.on_host.remove(id).await
    }
}
