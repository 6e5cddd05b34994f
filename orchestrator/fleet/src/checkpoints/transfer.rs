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

use super::Record;
use crate::{Fleet, request, way_to_the_host};

/// The first entry of an archive.
#[derive(Clone, PartialEq, prost::Message)]
struct Exported {
    #[prost(message, optional, tag = "1")]
    info: Option<CheckpointInfo>,
    #[prost(message, optional, tag = "2")]
    browsers: Option<BrowserNotes>,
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
            let record = Exported {
                info: Some(held.info()),
                browsers,
            }
            .encode_to_vec();
            fleet
                .workshop
                .export_checkpoint(&held.files, record, held.clone())
                .await
        })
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
                    if !name.is_empty() {
                        fleet.checkpoints.take_name(&name, held)?;
                    }
                    let (record, is_of_a_pod) = fleet.workshop.import_checkpoint(&held.files, archive).await?;
                    if fleet.has_replicas() && !is_of_a_pod {
                        return Err(Error::unsupported("replicas import only a pod's checkpoint, since any other would lie on one's own disk"));
                    }
                    let Exported { info, browsers } =
                        Exported::decode(&*record).map_err(|error| {
                            Error::invalid(format!("the archive is damaged: {error}"))
                        })?;
                    let info = info.unwrap_or_default();
                    if name.is_empty() {
                        fleet.checkpoints.take_name(&info.name, held)?;
                    }
                    let admitted = CheckpointInfo {
                        name: held.info().name,
                        ..admit(info)?
                    };
                                        {
                        let mut record = held.record.lock();
                        (record.info, record.is_of_a_pod) = (Some(admitted), is_of_a_pod);
                    }
                    fleet.keep_browser_notes(held, &browsers.unwrap_or_default()).await
})
                .await?;
            Ok(held.info())
        })
        .await
    }
}
