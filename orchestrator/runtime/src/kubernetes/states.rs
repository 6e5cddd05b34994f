//! What a pod's status means for its box.

use deskbox_proto::{Error, text::shorten};
use k8s_openapi::api::core::v1::{ContainerStatus, Pod, PodStatus};

use super::manifests::CONTAINER;
use crate::Ending;

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    /// With the scheduler's reason, once it has given one.
    Unplaced(String),
    Starting,
    /// With the image as its node knows it.
    Running(String),
    /// It may come right by itself.
    Delayed(Error),
    Stuck(Error),
    Ended(Ending),
}

fn told(cause: &str, detail: &Option<String>) -> State {
    let detail = shorten(detail.as_deref().unwrap_or_default().trim(), 500);
    State::Ended(Ending::Told(
        format!("{cause}: {detail}")
            .trim_end_matches([':', ' '])
            .to_owned(),
    ))
}

fn containers(status: &PodStatus) -> impl Iterator<Item = &ContainerStatus> {
    status
        .init_container_statuses
        .iter()
        .chain(&status.container_statuses)
        .flatten()
}

fn trouble_of(container: &ContainerStatus) -> Option<State> {
    let state = container.state.as_ref()?;
    if let Some(end) = state
        .terminated
        .as_ref()
        .filter(|end| end.exit_code != 0 || container.name == CONTAINER)
    {
        return Some(match end.reason.as_deref() {
            Some("OOMKilled") => State::Ended(Ending::OutOfMemory),
            Some("StartError") => told("its pod could not start", &end.message),
            _ if container.name != CONTAINER => told("its pod could not be prepared", &end.message),
            _ => State::Ended(Ending::Other),
        });
    }
    let waiting = state.waiting.as_ref()?;
    let message = shorten(waiting.message.as_deref().unwrap_or_default(), 600);
    match waiting.reason.as_deref()? {
        // A kubelet that starts many pods holds some of their pulls back, and tries them again.
        _ if message.contains("pull QPS exceeded") => None,
        // A new node may get a box before it has the profile.
        _ if message.contains("seccomp profile") => Some(State::Delayed(
            Error::precondition(format!("its node lacks the seccomp profile: {message}"))
                .with_hint("check the chart's `seccomp.kubeletFolder`, or the runtime's `seccomp_profile`"),
        )),
        "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => Some(State::Stuck(
            Error::not_found(format!("the cluster cannot pull {}: {message}", container.image))
                .with_hint("push it under that name; on a Linux machine without DESKBOX_SERVER, `deskbox image export` with the box's flags writes it"),
        )),
        "CreateContainerError" | "CreateContainerConfigError" | "RunContainerError" => {
            Some(State::Stuck(Error::precondition(format!("the node cannot make its container: {message}"))))
        }
        _ => None,
    }
}

impl State {
    pub fn of(pod: &Pod) -> Self {
        let status = pod.status.clone().unwrap_or_default();
        let condition = |kind: &str, holds: &str| {
            status
                .conditions
                .iter()
                .flatten()
                .find(|found| found.type_ == kind && found.status == holds)
        };
        if let Some(disruption) = condition("DisruptionTarget", "True") {
            return told("its pod was evicted", &disruption.message);
        }
        if pod.metadata.deletion_timestamp.is_some() {
            return Self::deleted();
        }
        let has_failed = status.phase.as_deref() == Some("Failed");
        match status.reason.as_deref() {
            Some("Evicted") => return told("its pod was evicted", &status.message),
            Some(_) if has_failed => return told("its node gave it up", &status.message),
            _ => {}
        }
        if let Some(trouble) = containers(&status).find_map(trouble_of) {
            return trouble;
        }
        let runs = |container: &&ContainerStatus| {
            container.name == CONTAINER
                && container
                    .state
                    .as_ref()
                    .is_some_and(|state| state.running.is_some())
        };
        match containers(&status).find(runs) {
            _ if has_failed => Self::Ended(Ending::Other),
            Some(container) if status.pod_ip.is_some() => Self::Running(container.image_id.clone()),
            _ if pod
                .spec
                .as_ref()
                .is_some_and(|spec| spec.node_name.is_some()) =>
            {
                Self::Starting
            }
            _ => Self::Unplaced(
                condition("PodScheduled", "False")
                    .and_then(|refusal| refusal.message.clone())
                    .unwrap_or_default(),
            ),
        }
    }

    pub fn deleted() -> Self {
        told("its pod was deleted", &None)
    }
}
