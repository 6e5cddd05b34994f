//! Putting the agent in an engine, and reaching it there. Both go through the engine's API alone,
//! so the engine may be on another machine, and a box needs no port and no token.

use std::{collections::HashMap, fs, io, net::Ipv4Addr, os::unix::fs::MetadataExt};

use bollard::{
    body_full,
    container::LogOutput,
    exec::{StartExecOptions, StartExecResults},
    models::{ExecConfig, VolumeCreateRequest},
    query_parameters::{
        ContainerArchiveInfoOptions, ListVolumesOptions, RemoveVolumeOptions,
        UploadToContainerOptions,
    },
};
use deskbox_proto::{
    Context, Error, Result,
    boot::{AGENT_FOLDER, AGENT_PATH},
    v1::BoxInfo,
};
use futures::TryStreamExt;
use tokio_util::io::StreamReader;

use super::{
    client::{Engine, explain},
    container,
};
use crate::{Connection, Workshop, image::append};

/// It follows the agent in the upload, and so says that all of that has arrived.
const MARKER: &str = "whole";
const READ_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Installed {
    /// A volume, so that boxes share the agent's memory and cannot change it, and no image is rebuilt for it.
    pub volume: String,
    pub host_addresses: Vec<Ipv4Addr>,
}

/// It is named after the box that it is made for, so that it is cleared away with that box.
pub fn installer_of(id: &str) -> String {
    format!("{}-installer", container::name_of(id))
}

impl Engine {
    pub async fn install_agent(&self, workshop: &Workshop, info: &BoxInfo) -> Result<Installed> {
        let (path, server) = (workshop.agent()?, &workshop.server_id);
        let file = fs::metadata(&path).context(path.display())?;
        let volume = format!(
            "deskbox-{server}-agent-{:x}-{:x}",
            file.size(),
            file.mtime()
        );
        let labels = HashMap::from([("deskbox.server".to_owned(), server.clone())]);
        let request = VolumeCreateRequest {
            name: Some(volume.clone()),
            labels: Some(labels),
            ..VolumeCreateRequest::default()
        };
        if self.api.inspect_volume(&volume).await.is_err() {
            self.api.create_volume(request).await.map_err(explain)?;
        }
        let (name, mut body) = (
            installer_of(&info.id),
            container::common(&info.image, "addresses", &volume, server, &info.id),
        );
        body["HostConfig"]["NetworkMode"] = "host".into();
        self.create_container(&name, body).await?;
        let marker = ContainerArchiveInfoOptions {
            path: format!("{AGENT_FOLDER}/{MARKER}"),
        };
        if self
            .api
            .get_container_archive_info(&name, Some(marker))
            .await
            .is_err()
        {
            let pack = move || {
                let mut archive = tar::Builder::new(Vec::new());
                append(
                    &mut archive,
                    &AGENT_PATH[AGENT_FOLDER.len() + 1..],
                    0o755,
                    file.size(),
                    fs::File::open(path)?,
                )?;
                append(&mut archive, MARKER, 0o644, 0, io::empty())?;
                archive.into_inner()
            };
            let archive = tokio::task::spawn_blocking(pack)
                .await
                .map_err(io::Error::from)
                .flatten()
                .context("cannot read the agent")?;
            let place = UploadToContainerOptions {
                path: AGENT_FOLDER.to_owned(),
                ..UploadToContainerOptions::default()
            };
            self.api
                .upload_to_container(&name, Some(place), body_full(archive.into()))
                .await
                .map_err(explain)?;
        }
        self.start_container(&name).await?;
        self.wait_for(&name, "not-running").await?;
        let said = self.output(&name).await?;
        self.remove_container(&name).await?;
        self.remove_other_volumes(server, &volume).await;
        let host_addresses: Vec<_> = said
            .text
            .lines()
            .filter_map(|line| line.trim().parse().ok())
            .collect();
        match host_addresses.is_empty() {
            true => Err(Error::precondition(format!(
                "the agent does not run in the engine: {}",
                said.last_words()
            ))),
            false => Ok(Installed {
                volume,
                host_addresses,
            }),
        }
    }

    /// The engine keeps those that a box still uses.
    pub async fn remove_other_volumes(&self, server: &str, kept: &str) {
        let filters =
            HashMap::from([("label".to_owned(), vec![format!("deskbox.server={server}")])]);
        let listed = self
            .api
            .list_volumes(Some(ListVolumesOptions {
                filters: Some(filters),
            }))
            .await;
        for volume in listed
            .into_iter()
            .flat_map(|listed| listed.volumes)
            .flatten()
            .filter(|volume| volume.name != kept)
        {
            let _ = self
                .api
                .remove_volume(&volume.name, None::<RemoveVolumeOptions>)
                .await;
        }
    }

    pub async fn relay(&self, container: &str) -> Result<Box<dyn Connection>> {
        let relay = ExecConfig {
            cmd: Some(vec![AGENT_PATH.to_owned(), "relay".to_owned()]),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            ..ExecConfig::default()
        };
        let exec = self
            .api
            .create_exec(container, relay)
            .await
            .map_err(explain)?;
        let options = StartExecOptions {
            output_capacity: Some(READ_BYTES),
            ..StartExecOptions::default()
        };
        let StartExecResults::Attached { output, input } = self
            .api
            .start_exec(&exec.id, Some(options))
            .await
            .map_err(explain)?
        else {
            return Err(Error::internal("the engine did not attach to the relay"));
        };
        let output = StreamReader::new(
            output
                .map_ok(LogOutput::into_bytes)
                .map_err(io::Error::other),
        );
        Ok(Box::new(tokio::io::join(output, input)))
    }
}
