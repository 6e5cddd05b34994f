//! Saved boots. The first box of its kind boots and is saved, and later ones carry on from there.

use std::{
    fs::{self, File},
    path::Path,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Context, Error, Result,
    transport::Transport,
    v1::{BoxRequest, agent_client::AgentClient},
};

use super::{
    channel,
    hypervisor::{DISK, SOCKETS},
    machine::{BOOT_DEADLINE, Firmware, Machine, Plan, copy, hash_of},
};
use crate::{
    Checkpoint, blocking,
    host::{self, Sharing},
    image::children,
    local::stage::make_disk,
};

/// The file is sparse, so this takes nothing.
const UNLIMITED_DISK_BYTES: u64 = 128 << 30;
/// For each image. Each takes about 300 MB.
const BOOTS_KEPT: usize = 6;
/// One that was used since may be about to be loaded.
const SURELY_UNUSED: Duration = Duration::from_secs(600);

impl Machine<'_> {
    /// Starts a new box, by way of the folder `boots`.
    pub async fn start_anew(
        &self,
        plan: &Plan<'_>,
        firmware: &Firmware,
        boots: &Path,
    ) -> Result<()> {
        let placement = plan.info.placement.clone().unwrap_or_default();
        let disk_bytes = Some(placement.disk_bytes)
            .filter(|bytes| *bytes > 0)
            .unwrap_or(UNLIMITED_DISK_BYTES);
        // A saved boot outlives its box, so it ends before any variable, which may be a secret. Mounts cannot be saved.
        let is_plain = plan
            .info
            .spec
            .as_ref()
            .is_some_and(|spec| spec.env.is_empty())
            && !plan.shape.has_mounts;
        let fit = self
            .fit(&plan.shape, is_plain.then_some(&plan.start))
            .await?;
        let place = boots.join(hash_of(&serde_json::json!([
            fit,
            disk_bytes,
            firmware.initrd
        ])));
        host::private_folder(&place)?;
        let (saved, booting) = (
            place.join("saved"),
            host::lock(&place, Sharing::Exclusive).await?,
        );
        booting.set_modified(SystemTime::now())?;
        if saved.exists() {
            drop(booting);
            copy(saved.join(DISK), self.file(DISK)).await?;
            // One that does not load must not fail every later box too.
            self.launch(plan, firmware, Some(&saved))
                .await
                .inspect_err(|_| forget(&place))?;
            return self.start_box(plan).await;
        }
        let disk = self.file(DISK);
        blocking(move || Ok(make_disk(&disk, disk_bytes))).await??;
        self.launch(plan, firmware, None).await?;
        if is_plain {
            self.start_box(plan).await?;
            // Whoever waits for the box next learns why it has failed.
            if self.painted().await.is_err() {
                return Ok(());
            }
        }
        self.pause().await?;
        if let Err(error) = self.save_boot(&saved).await {
            tracing::warn!(error = error.message, "a boot was not saved");
        }
        forget_old(boots);
        self.resume().await?;
        if is_plain {
            Ok(())
        } else {
            self.start_box(plan).await
        }
    }

    async fn painted(&self) -> Result<()> {
        let socket = self.file(SOCKETS[0]);
        let dial = move || {
            let socket = socket.clone();
            async move { channel::dial(&socket).await }
        };
        let mut agent = AgentClient::new(Transport::dialing(
            http::Uri::from_static("http://box"),
            dial,
        ));
        let ready = tokio::time::timeout(BOOT_DEADLINE, agent.ready(BoxRequest::default())).await;
        ready
            .map_err(|_| Error::timeout("its agent did not answer"))?
            .map(drop)
            .map_err(Error::from)
    }

    async fn save_boot(&self, saved: &Path) -> Result<()> {
        let folder = saved.with_extension("partial");
        let _ = fs::remove_dir_all(&folder);
        host::private_folder(&folder)?;
        let save = async {
            self.save(&folder, true).await?;
            Checkpoint {
                id: String::new(),
                folder: folder.clone(),
            }
            .flush()
            .await?;
            fs::rename(&folder, saved).context(saved.display())
        };
        save.await
            .inspect_err(|_| drop(fs::remove_dir_all(&folder)))
    }
}

/// A machine that has one mapped keeps what it needs of it.
fn forget(place: &Path) {
    let _ = fs::rename(place.join("saved"), place.join("deleted"));
    let _ = fs::remove_dir_all(place);
}

fn forget_old(boots: &Path) {
    let mut places: Vec<_> = children(boots)
        .filter_map(|place| {
            Some((
                place.metadata().ok()?.modified().ok()?.elapsed().ok()?,
                place,
            ))
        })
        .collect();
    places.sort();
    for (_, place) in places
        .iter()
        .skip(BOOTS_KEPT)
        .filter(|(unused, _)| *unused > SURELY_UNUSED)
    {
        if let Ok(lock) = File::open(place)
            && lock.try_lock().is_ok()
        {
            forget(place);
        }
    }
}
