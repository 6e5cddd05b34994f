//! Checkpoints to and from other servers.

use std::{io::Read, sync::Arc};

use deskbox_proto::{
    Error, Result,
    archive::Chunks,
    serve::to_the_end,
    text,
    v1::{BrowserNotes, CheckpointInfo, CreateBoxRequest, Network, Placement},
};
use prost::Message;

use super::{Held, Record};
use crate::{Fleet, request, way_to_the_host};

/// The first entry of an archive.
#[derive(Clone, PartialEq, prost::Message)]
struct Exported {
    #[prost(message, optional, tag = "1")]
    info: Option<CheckpointInfo>,
    #[prost(message, optional, tag = "2")]
    browsers: Option<BrowserNotes>,
    #[prost(string, tag = "3")]
    changes_of: String,
}

/// An archive may be a stranger's, and must not give its boxes a way to this host.
fn admit(mut info: CheckpointInfo) -> Result<CheckpointInfo> {
    let (mut spec, own) = (
        info.spec.take().unwrap_or_default(),
        info.placement.take().unwrap_or_default(),
    );
    (
        spec.image,
        spec.image_dir,
        spec.checkpoint,
        spec.url,
        spec.files,
        spec.setup,
    ) = Default::default();
    let warning = way_to_the_host(Some(&spec), Some(&own))
        .map(|way| format!("its box had {way}, which a box from it gets only if it asks"));
    if spec.network() == Network::Unrestricted {
        spec.set_network(Network::Internet);
    }
    spec.proxy.clear();
    let placement = Placement {
        memory_bytes: own.memory_bytes,
        cpus: own.cpus,
        disk_bytes: own.disk_bytes,
        ..Placement::default()
    };
    let checked = request::complete(CreateBoxRequest {
        spec: Some(spec),
        placement: Some(placement),
        ..CreateBoxRequest::default()
    })?;
    Ok(CheckpointInfo {
        kind: info.kind,
        saved_at: info.saved_at.or(Some(std::time::SystemTime::now().into())),
        image: text::shorten(&info.image, 255),
        size_bytes: info.size_bytes,
        spec: checked.spec,
        placement: checked.placement,
        warnings: warning.into_iter().collect(),
        ..CheckpointInfo::default()
    })
}

impl Fleet {
    pub async fn export_checkpoint(self: &Arc<Self>, name: &str) -> Result<Chunks> {
        let (fleet, held) = (self.clone(), self.checkpoints.find(name)?);
        to_the_end(async move {
            fleet.make_portable(&held).await?;
            let browsers = fleet.browser_notes(&held).await?;
            let changes_of = held.record.lock().changes_of.clone();
            let record = Exported {
                info: Some(held.info()),
                browsers,
                changes_of,
            }
            .encode_to_vec();
            fleet
                .workshop
                .export_checkpoint(&held.files, record, held.clone())
                .await
        })
        .await
    }

    async fn fill_from(
        &self,
        held: &Arc<Held>,
        name: &str,
        archive: impl Read + Send + 'static,
    ) -> Result<()> {
        if !name.is_empty() {
            self.checkpoints.take_name(name, held)?;
        }
        let (record, is_changes) = self
            .workshop
            .import_checkpoint(&held.files, archive)
            .await?;
        if self.has_replicas() && !is_changes {
            return Err(Error::unsupported(
                "replicas import only a pod's or a sandbox's checkpoint, since any other would lie on one's own disk",
            ));
        }
        let exported = Exported::decode(&*record)
            .ok()
            .filter(|exported| exported.changes_of.is_empty() != is_changes);
        let Exported {
            info,
            browsers,
            changes_of,
        } = exported
            .ok_or_else(|| Error::invalid("the archive is damaged: its record is wrong"))?;
        let info = info.unwrap_or_default();
        if name.is_empty() {
            self.checkpoints.take_name(&info.name, held)?;
        }
        let admitted = CheckpointInfo {
            name: held.info().name,
            ..admit(info)?
        };
        {
            let mut record = held.record.lock();
            (record.info, record.changes_of) = (Some(admitted), text::shorten(&changes_of, 64));
        }
        self.keep_browser_notes(held, &browsers.unwrap_or_default())
            .await
    }

    /// Without a name, it takes the archive's.
    pub async fn import_checkpoint(
        self: &Arc<Self>,
        name: String,
        archive: impl Read + Send + 'static,
    ) -> Result<CheckpointInfo> {
        let fleet = self.clone();
        to_the_end(async move {
            let held = fleet
                .add_checkpoint(Record::default(), async |held| {
                    fleet.fill_from(held, &name, archive).await
                })
                .await?;
            Ok(held.info())
        })
        .await
    }
}
