//! One watch of all our pods.

use std::{collections::HashMap, sync::Arc};

use futures::StreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, ResourceExt,
    runtime::{WatchStreamExt, watcher, watcher::Event},
};
use parking_lot::Mutex;
use tokio::sync::{SetOnce, watch};
use tokio_util::task::AbortOnDropHandle;

use super::{
    manifests::{BOX_LABEL, SERVER_LABEL},
    states::State,
};

/// The last that was seen of a box's pod.
#[derive(Clone, PartialEq)]
pub struct Sighting {
    /// A box's pods have one name, and differ in this.
    pub uid: String,
    pub state: State,
    pub is_gone: bool,
}

#[derive(Default)]
struct Known {
    boxes: Mutex<HashMap<String, watch::Sender<Option<Sighting>>>>,
    is_whole: SetOnce<()>,
}

pub struct Lookout {
    known: Arc<Known>,
    _watching: AbortOnDropHandle<()>,
}

impl Known {
    fn note(&self, pod: &Pod, is_gone: bool) -> String {
        let (id, mut boxes) = (
            pod.labels().get(BOX_LABEL).cloned().unwrap_or_default(),
            self.boxes.lock(),
        );
        let sender = boxes.entry(id.clone()).or_default();
        let state = match State::of(pod) {
            state @ State::Ended(_) => state,
            _ if is_gone => State::deleted(),
            state => state,
        };
        let sighting = Some(Sighting {
            uid: pod.uid().unwrap_or_default(),
            state,
            is_gone,
        });
        sender.send_if_modified(|last| std::mem::replace(last, sighting.clone()) != sighting);
        if is_gone && sender.receiver_count() == 0 {
            boxes.remove(&id);
        }
        id
    }

    /// The pods that a new listing lacks have gone while the watch was broken.
    fn keep_only(&self, listed: &std::collections::HashSet<String>) {
        for (_, sender) in self
            .boxes
            .lock()
            .iter()
            .filter(|(id, _)| !listed.contains(*id))
        {
            sender.send_modify(|last| {
                last.iter_mut()
                    .for_each(|last| (last.state, last.is_gone) = (State::deleted(), true))
            });
        }
    }
}

impl Lookout {
    pub fn start(pods: Api<Pod>, server_id: &str) -> Self {
        let known = Arc::<Known>::default();
        let mut events = watcher(
            pods,
            watcher::Config::default().labels(&format!("{SERVER_LABEL}={server_id}")),
        )
        .default_backoff()
        .boxed();
        let (shared, mut listed) = (known.clone(), std::collections::HashSet::new());
        let watching = tokio::spawn(async move {
            while let Some(event) = events.next().await {
                match event {
                    Ok(Event::Init) => listed.clear(),
                    Ok(Event::InitApply(pod)) => _ = listed.insert(shared.note(&pod, false)),
                    Ok(Event::InitDone) => {
                        shared.keep_only(&std::mem::take(&mut listed));
                        let _ = shared.is_whole.set(());
                    }
                    Ok(Event::Apply(pod)) => _ = shared.note(&pod, false),
                    Ok(Event::Delete(pod)) => _ = shared.note(&pod, true),
                    Err(error) => tracing::warn!(%error, "the cluster cannot be watched"),
                }
            }
        });
        Self {
            known,
            _watching: AbortOnDropHandle::new(watching),
        }
    }

    /// Returns once the pods have been listed, so that a box without a sighting has no pod.
    pub async fn follow(&self, id: &str) -> watch::Receiver<Option<Sighting>> {
        self.known.is_whole.wait().await;
        self.known
            .boxes
            .lock()
            .entry(id.to_owned())
            .or_default()
            .subscribe()
    }

    pub fn last(&self, id: &str) -> Option<Sighting> {
        self.known.boxes.lock().get(id)?.borrow().clone()
    }

    /// A pod that is still there is forgotten as it goes.
    pub fn forget(&self, id: &str) {
        if self.last(id).is_none_or(|last| last.is_gone) {
            self.known.boxes.lock().remove(id);
        }
    }
}
