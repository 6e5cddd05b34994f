//! Saving a box at one moment.

use std::{sync::Arc, time::SystemTime};

use deskbox_proto::{
    Error, Result,
    serve::to_the_end,
    transport::MAX_RESPONSE_BYTES,
    v1::{
        BoxInfo, BoxRequest, BoxSpec, BoxState, Capability, CheckpointInfo, CheckpointKind,
        Placement, keeping_client::KeepingClient,
    },
};

use super::{Held, Record};
use crate::{Fleet, entry::Entry};

/// A copy would be stuck with a person who is not there.
pub fn check_no_person_has(info: &BoxInfo) -> Result<()> {
    match info
        .custody
        .as_ref()
        .is_some_and(|custody| custody.takeover.is_some())
    {
        true => Err(Error::precondition("a person has taken over the box")
            .with_hint("wait for their handback")),
        false => Ok(()),
    }
}

fn describe(info: &BoxInfo, temporary: bool) -> CheckpointInfo {
    let (spec, placement) = (
        info.spec.clone().unwrap_or_default(),
        info.placement.clone().unwrap_or_default(),
    );
    let has_processes = matches!(info.state(), BoxState::Ready | BoxState::Paused);
    let can_keep_memory = has_processes
        && info
            .capabilities()
            .any(|capability| capability == Capability::MemoryCheckpoints);
    let kind = if can_keep_memory && placement.mounts.is_empty() {
        CheckpointKind::Memory
    } else {
        CheckpointKind::Files
    };
    let warnings = [
        (
            can_keep_memory && kind == CheckpointKind::Files,
            "it has no memory, because the box has mounts",
        ),
        (
            info.state() == BoxState::Paused && kind == CheckpointKind::Files,
            "it has no tabs, and may lack the latest logins, because the box is paused",
        ),
    ];
    CheckpointInfo {
        kind: kind.into(),
        saved_at: Some(SystemTime::now().into()),
        r#box: info.id.clone(),
        runtime: info.runtime.clone(),
        image: info.image.clone(),
        // What has been done to the box is in its files.
        spec: Some(BoxSpec {
            url: String::new(),
            files: Vec::new(),
            setup: Vec::new(),
            checkpoint: String::new(),
            ..spec
        }),
        placement: Some(Placement {
            // The usual limit is no demand, which a host without cgroups would refuse.
            memory_bytes: Some(placement.memory_bytes)
                .filter(|bytes| *bytes != deskbox_runtime::DEFAULT_MEMORY_BYTES)
                .unwrap_or(0),
            profile: String::new(),
            ttl: None,
            idle: None,
            idle_stop: None,
            lease: None,
            ..placement
        }),
        warnings: warnings
            .into_iter()
            .filter(|(holds, _)| *holds)
            .map(|(_, warning)| warning.to_owned())
            .collect(),
        temporary,
        ..CheckpointInfo::default()
    }
}

impl Fleet {
    pub async fn save_checkpoint(
        self: &Arc<Self>,
        selector: &str,
        name: String,
    ) -> Result<CheckpointInfo> {
        let (fleet, entry) = (self.clone(), self.registry.find(selector)?);
        to_the_end(async move { Ok(fleet.save_as(&entry, &name, false).await?.info()) }).await
    }

    pub(super) async fn save_as(
        &self,
        entry: &Arc<Entry>,
        name: &str,
        temporary: bool,
    ) -> Result<Arc<Held>> {
        entry.check_is_handed_out().and(entry.check_is_ours())?;
        let (_in_use, _turn) = (entry.clone().begin_visit(), entry.turn().await?);
        self.complete_trace(entry).await;
        let (info, notes) = (entry.info(), entry.notes.lock().clone());
        check_no_person_has(&info)?;
        if notes.is_resetting {
            return Err(Error::precondition("the box's reset has not finished")
                .with_hint("`deskbox resume` finishes it"));
        }
        let record = Record {
            info: Some(describe(&info, temporary)),
            runtimes: vec![entry.host.config.clone()],
            secrets: notes.secrets,
            changes_of: if entry.host.runtime.is_remote() {
                entry.host.family()
            } else {
                ""
            }
            .to_owned(),
            ..Record::default()
        };
        let held = self
            .add_checkpoint(record, async |held| {
                self.checkpoints.take_name(name, held)?;
                let size_bytes = self
                    .copy_box(entry, held)
                    .await
                    .map_err(|error| error.within("cannot save the box"))?;
                held.record.lock().info.get_or_insert_default().size_bytes = size_bytes;
                Ok(())
            })
            .await?;
        if !temporary {
            entry.notes.lock().last_saved.clone_from(&held.files.id);
            self.save(entry, &entry.info()).await?;
        }
        Ok(held)
    }

    async fn copy_box(&self, entry: &Entry, held: &Held) -> Result<u64> {
        let (info, runtime, with_memory) = (
            entry.info(),
            &entry.host.runtime,
            held.info().kind() == CheckpointKind::Memory,
        );
        let copy = runtime.save(&info, &held.files, with_memory);
        if info.state() != BoxState::Ready {
            return copy.await;
        }
        let mut agent =
            KeepingClient::new(entry.agent.clone()).max_decoding_message_size(MAX_RESPONSE_BYTES);
        if !with_memory {
            match agent.note_browsers(BoxRequest::default()).await {
                Ok(notes) => self.keep_browser_notes(held, notes.get_ref()).await?,
                Err(status) => {
                    let warning = format!(
                        "it has no tabs, and may lack the latest logins: {}",
                        Error::from(status).message
                    );
                    held.record
                        .lock()
                        .info
                        .get_or_insert_default()
                        .warnings
                        .push(warning);
                }
            }
        }
        if runtime.is_remote() {
            return copy.await;
        }
        if info
            .capabilities()
            .all(|capability| capability != Capability::Pause)
        {
            let mut stillness = agent.hold_still(BoxRequest::default()).await?.into_inner();
            stillness.message().await?;
            return copy.await;
        }
        let copied = async {
            runtime.set_paused(&entry.id, true).await?;
            copy.await
        }
        .await;
        runtime.set_paused(&entry.id, false).await.and(copied)
    }
}
