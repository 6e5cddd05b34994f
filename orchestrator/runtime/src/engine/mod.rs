//! The `docker` and `podman` runtimes, through the API that both engines speak.

mod agent;
mod checkpoints;
mod client;
mod container;
mod images;
mod links;

use std::time::Duration;

use async_trait::async_trait;
use bollard::{
    models::{ContainerInspectResponse, ContainerState},
    query_parameters::StopContainerOptions,
};
use deskbox_proto::{
    Error, Result,
    boot::{BOOT_VARIABLE, Boot, Door, MEMORY_NOTE},
    v1::{BoxInfo, BoxSpec, Capability, Check, ImageInfo, Log, RuntimeConfig, Verdict},
};
use tokio::sync::{Mutex, OnceCell};

use crate::{
    Checkpoint, Connection, Ending, Offer, Progress, Restored, Runtime, STOP_GRACE, Workshop,
    checks::{check, freshness},
    policy,
};
use agent::{Installed, installer_of};
use client::{Engine, GREETING_DEADLINE, explain, if_found};
use container::name_of;

/// An engine that is restarting has nothing to wait on.
const LINES_AFTER_STARVING: usize = 20;
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// These say who and where a program is, which in a box is not the image's to say.
const SESSION_VARIABLES: [&str; 6] = [
    BOOT_VARIABLE,
    "HOME",
    "USER",
    "LOGNAME",
    "HOSTNAME",
    "container",
];

pub struct EngineRuntime {
    workshop: Workshop,
    config: RuntimeConfig,
    engine: OnceCell<Engine>,
    installed: Mutex<Option<Installed>>,
    transfers: Mutex<()>,
}

impl EngineRuntime {
    pub fn new(workshop: Workshop, config: &mut RuntimeConfig) -> Result<Self> {
        client::complete_endpoint(config)?;
        Ok(Self {
            workshop,
            config: config.clone(),
            engine: OnceCell::new(),
            installed: Mutex::default(),
            transfers: Mutex::default(),
        })
    }

    async fn engine(&self) -> Result<&Engine> {
        self.engine
            .get_or_try_init(|| Engine::connect(&self.config))
            .await
    }

    fn locate(&self, error: Error) -> Error {
        error.within(format_args!(
            "runtime {} at {}",
            self.config.name, self.config.endpoint
        ))
    }

    /// Nothing when the container is gone.
    async fn inspect(&self, id: &str) -> Result<Option<ContainerInspectResponse>> {
        let found = self
            .engine()
            .await?
            .api
            .inspect_container(&name_of(id), None)
            .await;
        if_found(found).map_err(|error| self.locate(error))
    }

    async fn state(&self, id: &str) -> Result<Option<ContainerState>> {
        Ok(self
            .inspect(id)
            .await?
            .and_then(|container| container.state))
    }

    async fn installed(&self, engine: &Engine, info: &BoxInfo) -> Result<Installed> {
        let mut installed = self.installed.lock().await;
        // A user may have pruned the volume since.
        if let Some(known) = &*installed
            && engine.api.inspect_volume(&known.volume).await.is_ok()
        {
            return Ok(known.clone());
        }
        Ok(installed
            .insert(engine.install_agent(&self.workshop, info).await?)
            .clone())
    }
}

#[async_trait]
impl Runtime for EngineRuntime {
    async fn offer(&self) -> Result<Offer> {
        let engine = self.engine().await?;
        let answer = tokio::time::timeout(GREETING_DEADLINE, engine.api.ping()).await;
        answer
            .unwrap_or(Err(bollard::errors::Error::RequestTimeoutError))
            .map_err(|error| explain(error).within(&self.config.endpoint))?;
        let unless = |has: bool, problem: &str| {
            if has {
                Ok(())
            } else {
                Err(Error::unsupported(problem))
            }
        };
        let no_cgroups = "the engine has no cgroups to limit or freeze a box with";
        let mounts = unless(
            self.config.endpoint.starts_with("unix://"),
            "an engine behind TCP may not share this host's folders",
        )
        .and(unless(
            engine.is_podman || !engine.is_rootless,
            "rootless Docker cannot keep the owner of mounted files",
        ));
        Ok(Offer::from([
            (Capability::Pause, unless(engine.limits_memory, no_cgroups)),
            (
                Capability::MemoryLimit,
                unless(engine.limits_memory, no_cgroups),
            ),
            (Capability::CpuLimit, unless(engine.limits_cpu, no_cgroups)),
            (
                Capability::DiskLimit,
                unless(
                    engine.limits_disk,
                    "an engine limits a disk only on XFS with project quotas, Btrfs or ZFS",
                ),
            ),
            (Capability::Mounts, mounts),
            (Capability::Network, Ok(())),
            (Capability::Stop, Ok(())),
            (Capability::EngineImages, Ok(())),
        ]))
    }

    async fn check(&self) -> Vec<Check> {
        let (engine, mut offer) = match tokio::try_join!(self.engine(), self.offer()) {
            Ok(found) => found,
            Err(error) => return vec![check("engine", Verdict::Failed, Err(error))],
        };
        let limits = offer.remove(&Capability::MemoryLimit).unwrap_or(Ok(()));
        vec![
            check(
                "engine",
                Verdict::Failed,
                Ok(format!("{} at {}", engine.version, self.config.endpoint)),
            ),
            check(
                "agent",
                Verdict::Failed,
                self.workshop.agent().map(|path| path.display().to_string()),
            ),
            check(
                "limits",
                Verdict::Warning,
                limits.map(|()| "memory and processes, by cgroups".to_owned()),
            ),
            check(
                "images",
                Verdict::Warning,
                engine
                    .list_images()
                    .await
                    .and_then(|images| freshness(&images)),
            ),
        ]
    }

    async fn prepare(&self, spec: &BoxSpec, refresh: bool, progress: &Progress) -> Result<String> {
        self.engine()
            .await?
            .ensure_image(
                &self.workshop.images,
                spec,
                refresh,
                progress,
                &self.transfers,
            )
            .await
    }

    async fn images(&self) -> Result<Vec<ImageInfo>> {
        self.engine().await?.list_images().await
    }

    async fn remove_image(&self, name: &str) -> Result<()> {
        self.engine().await?.remove_image(name).await
    }

    async fn release(&self) {
        if let Ok(engine) = self.engine().await {
            engine
                .remove_other_volumes(&self.workshop.server_id, "")
                .await;
        }
    }

    async fn create(&self, info: &BoxInfo) -> Result<()> {
        let (engine, spec) = (self.engine().await?, info.spec.clone().unwrap_or_default());
        let installed = self.installed(engine, info).await?;
        let mut boot = Boot {
            firewall: policy::firewall(&spec, &installed.host_addresses).await?,
            ..Boot::new(&spec, Door::Relay)
        };
        let mut body = container::common(
            &info.image,
            "init",
            &installed.volume,
            &self.workshop.server_id,
            &info.id,
        );
        if spec.has_own_image() {
            let config = engine.image_config(&info.image).await?.unwrap_or_default();
            let variables = config
                .env
                .iter()
                .flatten()
                .filter_map(|variable| variable.split_once('='));
            for (name, value) in variables.filter(|(name, _)| !SESSION_VARIABLES.contains(name)) {
                boot.env
                    .entry(name.to_owned())
                    .or_insert_with(|| value.to_owned());
            }
            // It would run the box's own files with the rights that only the boot may have.
            if config.healthcheck.is_some() {
                body["Healthcheck"] = serde_json::json!({"Test": ["NONE"]});
            }
        }
        engine.furnish(&mut body, info, boot)?;
        engine.create_container(&name_of(&info.id), body).await?;
        self.restart(info).await
    }

    async fn restore(&self, info: &BoxInfo, checkpoint: &Checkpoint) -> Result<Restored> {
        let image = self
            .engine()
            .await?
            .ensure_checkpoint(&self.workshop.images, checkpoint, &self.transfers)
            .await?;
        self.create(&BoxInfo {
            image,
            ..info.clone()
        })
        .await
        .map(|()| Restored::FILES)
    }

    async fn save(&self, info: &BoxInfo, checkpoint: &Checkpoint, _: bool) -> Result<u64> {
        self.engine()
            .await?
            .commit(&name_of(&info.id), &info.image, checkpoint)
            .await
    }

    async fn make_portable(&self, checkpoint: &Checkpoint) -> Result<()> {
        let _hold = self.workshop.images.hold().await?;
        let layers = self
            .engine()
            .await?
            .fetch_layers(&self.workshop.images, checkpoint)
            .await?;
        self.workshop.mark_portable(checkpoint, &layers)
    }

    async fn forget(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.engine()
            .await?
            .forget_checkpoint(checkpoint)
            .await
            .map_err(|error| self.locate(error))
    }

    async fn restart(&self, info: &BoxInfo) -> Result<()> {
        let (engine, name) = (self.engine().await?, name_of(&info.id));
        let Some(container) = self.inspect(&info.id).await? else {
            return Err(Error::not_found(
                "the engine no longer has the box's container, so its files are gone",
            )
            .with_hint(
                "an engine's own `prune` removes stopped boxes; `deskbox rm` forgets this one",
            ));
        };
        for mount in container.mounts.into_iter().flatten() {
            engine
                .check_no_link_leads_to(&name, mount.destination.unwrap_or_default().as_ref())
                .await?;
        }
        engine.start_container(&name).await
    }

    async fn connect(&self, id: &str) -> Result<Box<dyn Connection>> {
        self.engine()
            .await?
            .relay(&name_of(id))
            .await
            .map_err(|error| self.locate(error))
    }

    async fn set_paused(&self, id: &str, paused: bool) -> Result<()> {
        if self
            .state(id)
            .await?
            .is_some_and(|state| state.paused.unwrap_or(false) == paused)
        {
            return Ok(());
        }
        let (api, name) = (&self.engine().await?.api, name_of(id));
        if paused {
            api.pause_container(&name).await
        } else {
            api.unpause_container(&name).await
        }
        .map_err(explain)
    }

    async fn stop(&self, id: &str) -> Result<()> {
        let Some(state) = self.state(id).await? else {
            return Ok(());
        };
        if state.paused == Some(true) {
            self.set_paused(id, false).await?;
        }
        let options = StopContainerOptions {
            t: STOP_GRACE.as_secs().try_into().ok(),
            signal: None,
        };
        if_found(
            self.engine()
                .await?
                .api
                .stop_container(&name_of(id), Some(options))
                .await,
        )
        .map(drop)
    }

    async fn ended(&self, id: &str) -> Result<Ending> {
        loop {
            let waited = async {
                self.engine()
                    .await?
                    .wait_for(&name_of(id), "not-running")
                    .await
            }
            .await;
            match self.state(id).await {
                Ok(Some(state)) if state.running != Some(true) && state.paused != Some(true) => {
                    // Podman does not always notice. Init may still report each program that went with the first.
                    let console = self.console(id).await.unwrap_or_default().text;
                    let mut last_lines = console.lines().rev().take(LINES_AFTER_STARVING);
                    let was_starved = state.exit_code == Some(137)
                        && last_lines.any(|line| line.contains(MEMORY_NOTE));
                    return Ok(if state.oom_killed == Some(true) || was_starved {
                        Ending::OutOfMemory
                    } else {
                        Ending::Other
                    });
                }
                Ok(None) => return Ok(Ending::Other),
                Ok(_)
                    if waited
                        .is_err_and(|error| error.code() == deskbox_proto::ErrorCode::Timeout) => {}
                _ => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    async fn console(&self, id: &str) -> Result<Log> {
        self.engine().await?.output(&name_of(id)).await
    }

    async fn remove(&self, id: &str) -> Result<()> {
        let engine = self.engine().await?;
        if engine.is_podman
            && self
                .state(id)
                .await?
                .is_some_and(|state| state.running == Some(true) || state.paused == Some(true))
        {
            // Its forced removal first waits for the box to end by itself.
            let _ = self.set_paused(id, false).await;
            let _ = engine.api.kill_container(&name_of(id), None).await;
        }
        let (own, installer) = (name_of(id), installer_of(id));
        tokio::try_join!(
            engine.remove_container(&own),
            engine.remove_container(&installer)
        )
        .map(drop)
        .map_err(|error| self.locate(error))
    }
}
