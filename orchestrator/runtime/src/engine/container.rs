//! A box as an engine's container.

use std::os::unix::fs::MetadataExt;

use bollard::{
    models::ContainerCreateBody,
    query_parameters::{CreateContainerOptions, LogsOptions, RemoveContainerOptions},
};
use deskbox_proto::{
    Context, Error, Result,
    boot::{AGENT_FOLDER, AGENT_PATH, Boot, MAX_PROCESSES, Owner},
    v1::{BoxInfo, Log, Network, Placement},
};
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::client::{Engine, explain, has_status, if_found};
use crate::{
    DEFAULT_MEMORY_BYTES,
    rights::{BOOT_CAPABILITIES, CAPABILITIES, seccomp},
};

pub fn name_of(id: &str) -> String {
    format!("deskbox-{id}")
}

/// What every container of ours has. It runs the agent from `volume`, whatever its image says.
pub fn common(image: &str, role: &str, volume: &str, server_id: &str, box_id: &str) -> Value {
    json!({
        "Image": image, "Entrypoint": [AGENT_PATH], "Cmd": [role], "User": "0:0", "WorkingDir": "/",
        "StopSignal": "SIGTERM",
        "Labels": {"deskbox.server": server_id, "deskbox.box": box_id},
        "HostConfig": {
            "Init": false, "CapDrop": ["ALL"], "SecurityOpt": ["no-new-privileges"],
            "Mounts": [{"Type": "volume", "Source": volume, "Target": AGENT_FOLDER, "ReadOnly": role == "init"}],
            "LogConfig": {"Type": "json-file", "Config": {"max-size": "1m"}},
        },
    })
}

impl Engine {
    /// Makes a box of what [`common`] gave.
    pub fn furnish(&self, body: &mut Value, info: &BoxInfo, mut boot: Boot) -> Result<()> {
        let placement = info.placement.clone().unwrap_or_default();
        let mut capabilities = [&CAPABILITIES[..], &BOOT_CAPABILITIES].concat();
        let host = &mut body["HostConfig"];
        if self.is_podman {
            // It takes a seccomp profile only as a path on its own host. Its default one ties `chroot`,
            // which Chromium's sandbox needs, to this. Init gives it up.
            capabilities.push("CAP_SYS_CHROOT");
        } else {
            push(
                &mut host["SecurityOpt"],
                json!(format!("seccomp={}", seccomp())),
            );
        }
        host["CapAdd"] = json!(capabilities);
        host["Tmpfs"] = json!({"/run": "mode=755,exec"});
        host["ShmSize"] = json!(if placement.memory_bytes > 0 {
            placement.memory_bytes
        } else {
            DEFAULT_MEMORY_BYTES
        });
        host["Sysctls"] = json!({"net.ipv4.ip_unprivileged_port_start": "0"});
        if info
            .spec
            .as_ref()
            .is_some_and(|spec| spec.network() == Network::None)
        {
            host["NetworkMode"] = json!("none");
        }
        if self.limits_memory {
            host["Memory"] = json!(placement.memory_bytes);
            host["MemorySwap"] = json!(self.limits_swap.then_some(placement.memory_bytes));
            // A limit on the user would be shared with every other container that has the same id.
            host["PidsLimit"] = json!(MAX_PROCESSES);
        }
        if placement.cpus > 0.0 {
            let (quota, period) = crate::rights::cpu_quota(placement.cpus);
            (host["CpuQuota"], host["CpuPeriod"]) = (json!(quota), json!(period));
        }
        if placement.disk_bytes > 0 {
            host["StorageOpt"] = json!({"size": placement.disk_bytes.to_string()});
        }
        for mount in &placement.mounts {
            push(
                &mut host["Mounts"],
                json!({"Type": "bind", "Source": mount.source, "Target": mount.target, "ReadOnly": mount.read_only}),
            );
        }
        if self.is_rootless && !placement.mounts.is_empty() {
            host["UsernsMode"] = json!(format!(
                "keep-id:uid={},gid={}",
                boot.user.uid, boot.user.gid
            ));
        } else if !self.is_desktop {
            boot.user = owner_of_mounts(&placement)?;
        }
        body["Hostname"] = json!("deskbox");
        body["Env"] = json!([boot.variable()]);
        Ok(())
    }

    pub async fn create_container(&self, name: &str, body: Value) -> Result<()> {
        let body: ContainerCreateBody =
            serde_json::from_value(body).context("cannot describe the container")?;
        let options = CreateContainerOptions {
            name: Some(name.to_owned()),
            ..CreateContainerOptions::default()
        };
        self.api
            .create_container(Some(options), body)
            .await
            .map(drop)
            .map_err(explain)
    }

    pub async fn start_container(&self, name: &str) -> Result<()> {
        self.api
            .start_container(name, None)
            .await
            .map(drop)
            .map_err(explain)
    }

    pub async fn remove_container(&self, name: &str) -> Result<()> {
        let options = RemoveContainerOptions {
            force: true,
            v: true,
            link: false,
        };
        match self.api.remove_container(name, Some(options)).await {
            // An earlier server's removal is still under way.
            Err(error) if has_status(&error, 409) => self.wait_for(name, "removed").await,
            answer => if_found(answer).map(drop),
        }
    }

    pub async fn wait_for(&self, name: &str, condition: &str) -> Result<()> {
        let options = bollard::query_parameters::WaitContainerOptions {
            condition: condition.to_owned(),
        };
        match self
            .api
            .wait_container(name, Some(options))
            .try_next()
            .await
        {
            Err(bollard::errors::Error::DockerContainerWaitError { .. }) => Ok(()),
            answer => if_found(answer).map(drop),
        }
    }

    /// All of it, which the engine keeps within a megabyte.
    pub async fn output(&self, name: &str) -> Result<Log> {
        let options = LogsOptions {
            stdout: true,
            stderr: true,
            tail: "all".to_owned(),
            ..LogsOptions::default()
        };
        let lines: Vec<_> = self
            .api
            .logs(name, Some(options))
            .try_collect()
            .await
            .map_err(explain)?;
        Ok(Log {
            text: lines.iter().map(ToString::to_string).collect(),
            omitted_bytes: 0,
        })
    }
}

fn push(list: &mut Value, item: Value) {
    list.as_array_mut().expect("it is a list").push(item);
}

/// An engine maps no ids, so the desktop user takes those of the folders' owner.
fn owner_of_mounts(placement: &Placement) -> Result<Owner> {
    let (mut writer, mut reader) = (None, None);
    for mount in &placement.mounts {
        let found = std::fs::metadata(&mount.source).context(&mount.source)?;
        let owner = Owner {
            uid: found.uid(),
            gid: found.gid(),
        };
        let refuse = |reason: &str| {
            Error::unsupported(format!(
                "an engine cannot keep the owner of files in {}: {reason}",
                mount.source
            ))
            .with_hint("change the folder's owner, mount it with `:ro`, or use the local runtime")
        };
        match (mount.read_only, owner.uid) {
            (true, 0) => {}
            (true, _) => reader = reader.or(Some(owner)),
            (false, 0) => return Err(refuse("it is root's, and the desktop does not run as root")),
            (false, uid) if writer.get_or_insert(owner).uid != uid => {
                return Err(refuse("another mounted folder has another owner"));
            }
            (false, _) => {}
        }
    }
    Ok(writer.or(reader).unwrap_or_default())
}
