//! Starting a box's pod, and saying why one does not start.

use std::time::Duration;

use deskbox_proto::{
    Error, ErrorCode, Result,
    boot::{Boot, Door, Pod},
    guard,
    policy::Firewall,
    serve::to_the_end,
    text::shorten,
    units::{lifetime, show_duration},
    v1::{BoxInfo, Network},
};
use kube::ResourceExt;
use tokio::{sync::watch, time::timeout};

use super::{
    KubernetesRuntime,
    client::{self, Kind, create, gone},
    lookout::Sighting,
    manifests::{Manifests, name_of},
    states::State,
};
use crate::{Ending, policy};

const SCHEDULING_TIMEOUT: Duration = Duration::from_secs(120);
/// For the volume, the pull and the containers.
const START_DEADLINE: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    New,
    FromCheckpoint,
    Again,
    /// To read the files of a box that is stopped.
    Asleep,
}

/// The first state of that very pod which `is_awaited` takes, or else the last one.
async fn first(
    sightings: &mut watch::Receiver<Option<Sighting>>,
    uid: &str,
    patience: Duration,
    is_awaited: impl Fn(&State) -> bool,
) -> State {
    let state_of = |last: &Option<Sighting>| {
        last.as_ref()
            .filter(|last| last.uid == uid)
            .map(|last| last.state.clone())
    };
    let _ = timeout(patience, async {
        sightings
            .wait_for(|last| state_of(last).is_some_and(|state| is_awaited(&state)))
            .await
            .map(drop)
    })
    .await;
    state_of(&sightings.borrow()).unwrap_or(State::Unplaced(String::new()))
}

impl KubernetesRuntime {
    async fn boot(&self, info: &BoxInfo, start: Start, salt: &str) -> Result<Boot> {
        let spec = info.spec.clone().unwrap_or_default();
        let firewall = match spec.network() {
            _ if self.settings.policy_only && !spec.allow_domains.is_empty() => {
                return Err(Error::unsupported(
                    "a domain list needs the box's own firewall, which `policy_only` turns off",
                ));
            }
            _ if self.settings.policy_only => None,
            Network::None => Some(Firewall {
                is_closed: true,
                ..Firewall::default()
            }),
            _ => policy::firewall(&spec, &[]).await?,
        };
        let pod = Pod {
            token: guard::hash(&self.token(salt)),
            has_volume: !self.settings.ephemeral,
            awaits_changes: start == Start::FromCheckpoint,
            is_asleep: start == Start::Asleep,
        };
        Ok(Boot {
            firewall,
            ..Boot::new(&spec, Door::Pod(pod))
        })
    }

    /// Has the cluster judge a box's pod, without making it.
    pub(super) async fn rehearse(&self) -> Result<()> {
        let info = BoxInfo {
            id: "rehearsal".to_owned(),
            image: self.settings.images.clone(),
            ..BoxInfo::default()
        };
        let mut boot = self.boot(&info, Start::New, "").await?;
        boot.firewall = (!self.settings.policy_only).then(Firewall::default);
        let manifests = Manifests {
            settings: &self.settings,
            server_id: &self.workshop.server_id,
            info: &info,
        };
        create(
            &self.cluster().await?.pods,
            manifests.pod(&boot, "", true),
            true,
        )
        .await
        .map(drop)
    }

    /// After a reset, the one of the same name may still be on its way out.
    async fn post<K: Kind>(
        &self,
        api: &kube::Api<K>,
        name: &str,
        manifest: serde_json::Value,
    ) -> Result<K> {
        let attempt = async || {
            let (api, manifest, under_way) = (
                api.clone(),
                manifest.clone(),
                self.posts.clone().read_owned().await,
            );
            to_the_end(async move { (create(&api, manifest, false).await, under_way).0 }).await
        };
        match attempt().await {
            Err(error) if error.code() == ErrorCode::AlreadyExists => {
                gone(api, name).await?;
                attempt().await
            }
            posted => posted,
        }
    }

    /// Returns once its agent's container runs.
    pub(super) async fn start(&self, info: &BoxInfo, start: Start) -> Result<()> {
        let (cluster, name, salt) = (
            self.cluster().await?,
            name_of(&info.id),
            guard::random_hex::<16>()?,
        );
        let manifests = Manifests {
            settings: &self.settings,
            server_id: &self.workshop.server_id,
            info,
        };
        let is_first = matches!(start, Start::New | Start::FromCheckpoint);
        let pod = manifests.pod(&self.boot(info, start, &salt).await?, &salt, is_first);
        let mut sightings =
            client::call(async { Ok(self.lookout(cluster).follow(&info.id).await) }).await?;
        if !is_first {
            if self.settings.ephemeral
                || client::call(cluster.claims.get_opt(&name)).await?.is_none()
            {
                return Err(Error::not_found(
                    "the box has no volume, so its files have gone with its pod",
                )
                .with_hint("`deskbox rm` forgets it"));
            }
            client::delete(&cluster.pods, &name, None).await?;
        } else if !self.settings.ephemeral {
            self.post(&cluster.claims, &name, manifests.claim()).await?;
        }
        let uid = self
            .post(&cluster.pods, &name, pod)
            .await?
            .uid()
            .unwrap_or_default();

        let patience = lifetime(self.settings.scheduling_timeout).unwrap_or(SCHEDULING_TIMEOUT);
        if let State::Unplaced(reason) = first(&mut sightings, &uid, patience, |state| {
            !matches!(state, State::Unplaced(_))
        })
        .await
        {
            let (reason, hint) = match reason.contains("PersistentVolumeClaim") {
                true => (
                    cluster
                        .last_warning("PersistentVolumeClaim", &name)
                        .await
                        .unwrap_or(reason),
                    "its volume needs a StorageClass: the cluster's default, the chart's `boxes.storageClass` or the runtime's `storage_class`",
                ),
                false => (
                    reason,
                    "add nodes, remove boxes, or lower the runtime's requests",
                ),
            };
            let problem = format!(
                "no node took the box within {}: {}",
                show_duration(patience),
                shorten(&reason, 600)
            );
            return Err(Error::exhausted(problem).with_hint(hint).with_retry(true));
        }
        let mut state = first(&mut sightings, &uid, START_DEADLINE, |state| {
            *state != State::Starting
        })
        .await;
        if let State::Delayed(_) = state {
            let later = first(&mut sightings, &uid, patience, |state| {
                !matches!(state, State::Starting | State::Delayed(_))
            })
            .await;
            state = if later == State::Starting {
                state
            } else {
                later
            };
        }
        match state {
            State::Stuck(error) | State::Delayed(error) => Err(error),
            State::Ended(Ending::Told(cause)) => Err(Error::precondition(cause)),
            // An agent that has given up says why on its console.
            State::Running(_) | State::Ended(_) => Ok(()),
            _ => {
                let warning = cluster
                    .last_warning("Pod", &name)
                    .await
                    .unwrap_or("the cluster gives no reason".to_owned());
                Err(Error::timeout(format!(
                    "its pod did not start within 10m: {}",
                    shorten(&warning, 600)
                )))
            }
        }
    }
}
