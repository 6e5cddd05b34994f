//! A box as a pod and a claim.

use deskbox_proto::{
    boot::{
        AGENT_FOLDER, AGENT_PATH, BOOT_VARIABLE, Boot, FILLED_FOLDER, KEPT_FOLDER, LONE_PORT,
        NODE_VARIABLE, USER_HOME,
    },
    v1::{BoxInfo, BoxSpec, KubernetesConfig, Network},
};
use serde_json::{Value, json};

use super::client::FAREWELL;
use crate::{
    DEFAULT_MEMORY_BYTES,
    image::Recipe,
    rights::{BOOT_CAPABILITIES, CAPABILITIES},
};

pub const SERVER_LABEL: &str = "deskbox/server";
pub const BOX_LABEL: &str = "deskbox/box";
/// What makes each pod's token its own.
pub const SALT_NOTE: &str = "deskbox/salt";
pub const CONTAINER: &str = "box";
const VOLUME_BYTES: u64 = 10 << 30;
const MEMORY_REQUEST_BYTES: u64 = 1 << 30;
const CPU_REQUEST: f64 = 0.25;

pub fn name_of(id: &str) -> String {
    format!("deskbox-{id}")
}

pub fn repository_of(image: &str) -> &str {
    let image = image.split('@').next().unwrap_or(image);
    image
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'))
        .map_or(image, |(repository, _)| repository)
}

pub fn stock_image(settings: &KubernetesConfig, spec: &BoxSpec) -> String {
    format!("{}:{}", settings.images, Recipe::of(spec).name)
}

fn given_or<T: Default + PartialEq>(given: T, usual: T) -> T {
    if given == T::default() { usual } else { given }
}

fn if_any(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

/// By this, the chart's NetworkPolicies find a box.
fn network_of(spec: &BoxSpec) -> &'static str {
    match spec.network() {
        Network::None => "none",
        Network::Unrestricted => "unrestricted",
        // The proxy may be at any address.
        _ if !spec.proxy.is_empty() => "proxied",
        _ => "internet",
    }
}

pub struct Manifests<'a> {
    pub settings: &'a KubernetesConfig,
    pub server_id: &'a str,
    pub info: &'a BoxInfo,
}

impl Manifests<'_> {
    fn metadata(&self) -> Value {
        json!({
            "name": name_of(&self.info.id),
            "labels": {SERVER_LABEL: self.server_id, BOX_LABEL: self.info.id, "app.kubernetes.io/managed-by": "deskbox"},
        })
    }

    pub fn claim(&self) -> Value {
        json!({
            "metadata": self.metadata(),
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": if_any(&self.settings.storage_class),
                "resources": {"requests": {"storage": given_or(self.settings.volume_bytes, VOLUME_BYTES).to_string()}},
            },
        })
    }

    fn resources(&self) -> Value {
        let placement = self.info.placement.clone().unwrap_or_default();
        let memory = given_or(placement.memory_bytes, DEFAULT_MEMORY_BYTES);
        let mut resources = json!({
            "requests": {
                "memory": given_or(self.settings.memory_request_bytes, MEMORY_REQUEST_BYTES).min(memory).to_string(),
                "cpu": format!("{:.3}", given_or(self.settings.cpu_request, CPU_REQUEST).min(given_or(placement.cpus, f64::MAX))),
            },
            "limits": {"memory": memory.to_string()},
        });
        if placement.cpus > 0.0 {
            resources["limits"]["cpu"] = format!("{:.3}", placement.cpus).into();
        }
        resources
    }

    fn container(
        &self,
        name: &str,
        image: &str,
        role: &str,
        capabilities: &[&str],
        mounts: Value,
    ) -> Value {
        let capabilities: Vec<_> = capabilities
            .iter()
            .map(|name| name.trim_start_matches("CAP_"))
            .collect();
        json!({
            "name": name, "image": image, "imagePullPolicy": "IfNotPresent",
            "command": [AGENT_PATH, role], "workingDir": "/",
            "resources": self.resources(), "volumeMounts": mounts,
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"], "add": capabilities}},
        })
    }

    /// `is_first` is for a box whose volume is still empty.
    pub fn pod(&self, boot: &Boot, salt: &str, is_first: bool) -> Value {
        let (settings, image, spec) = (
            self.settings,
            &self.info.image,
            self.info.spec.clone().unwrap_or_default(),
        );
        let agent = json!({"name": "agent", "mountPath": AGENT_FOLDER, "readOnly": true});
        let home_at = |path| json!({"name": "kept", "subPath": "home", "mountPath": path});
        // The agent installs the firewall, so it never comes from an image that a caller has chosen.
        let agent_image = match if_any(&settings.agent_image) {
            Some(chosen) => chosen.to_owned(),
            None if repository_of(image) == settings.images => image.clone(),
            None => stock_image(settings, &spec),
        };
        let mut before = vec![self.container(
            "agent",
            &agent_image,
            "install",
            &[],
            json!([{"name": "agent", "mountPath": FILLED_FOLDER}]),
        )];
        let mut mounts = vec![
            agent.clone(),
            json!({"name": "run", "mountPath": "/run"}),
            json!({"name": "shm", "mountPath": "/dev/shm"}),
        ];
        let kept = if settings.ephemeral {
            mounts.push(json!({"name": "kept", "mountPath": KEPT_FOLDER}));
            json!({"name": "kept", "emptyDir": {}})
        } else {
            mounts.extend([
                json!({"name": "kept", "subPath": "system", "mountPath": KEPT_FOLDER}),
                home_at(USER_HOME),
            ]);
            before.extend(is_first.then(|| {
                self.container(
                    "home",
                    image,
                    "seed",
                    &CAPABILITIES,
                    json!([agent, home_at(FILLED_FOLDER)]),
                )
            }));
            json!({"name": "kept", "persistentVolumeClaim": {"claimName": name_of(&self.info.id)}})
        };
        let for_the_boot = if boot.firewall.is_some() {
            &BOOT_CAPABILITIES[..]
        } else {
            &[]
        };
        let mut main = self.container(
            CONTAINER,
            image,
            "init",
            &[&CAPABILITIES, for_the_boot].concat(),
            mounts.into(),
        );
        main["ports"] = json!([{"name": "agent", "containerPort": LONE_PORT}]);
        main["env"] = json!([
            // The kubelet would expand `$(NAME)`.
            {"name": BOOT_VARIABLE, "value": json!(boot).to_string().replace('$', "$$")},
            {"name": NODE_VARIABLE, "valueFrom": {"fieldRef": {"fieldPath": "status.hostIP"}}},
        ]);
        let (mut metadata, network) = (self.metadata(), network_of(&spec));
        metadata["labels"]["deskbox/network"] = network.into();
        metadata["annotations"] = json!({
            SALT_NOTE: salt,
            // A box cannot move while it runs.
            "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
            "karpenter.sh/do-not-disrupt": "true",
        });
        let seccomp = match if_any(&settings.seccomp_profile) {
            Some(path) => json!({"type": "Localhost", "localhostProfile": path}),
            None => json!({"type": "RuntimeDefault"}),
        };
        json!({
            "metadata": metadata,
            "spec": {
                "initContainers": before, "containers": [main],
                "volumes": [
                    {"name": "agent", "emptyDir": {}}, kept,
                    {"name": "run", "emptyDir": {"medium": "Memory"}}, {"name": "shm", "emptyDir": {"medium": "Memory"}},
                ],
                "hostname": "deskbox", "restartPolicy": "Never", "terminationGracePeriodSeconds": FAREWELL.as_secs(),
                "automountServiceAccountToken": false, "enableServiceLinks": false,
                // Only a box that may reach the cluster's services learns their names.
                "dnsPolicy": if ["none", "internet"].contains(&network) { "Default" } else { "ClusterFirst" },
                "securityContext": {
                    "runAsUser": 0, "runAsGroup": 0, "seccompProfile": seccomp,
                    "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
                },
                "runtimeClassName": if_any(&settings.runtime_class),
                "nodeSelector": settings.node_selector,
                "tolerations": Value::from_iter(settings.tolerate.iter().map(|key| json!({"key": key, "operator": "Exists"}))),
                "imagePullSecrets": Value::from_iter(settings.pull_secrets.iter().map(|name| json!({"name": name}))),
            },
        })
    }
}
