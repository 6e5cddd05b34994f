//! Several servers on one database.
//!
//! One of them leads. It alone changes boxes, reaps them, fills pools and writes traces, just as a lone server does.
//! The others mirror its boxes and tokens, serve calls to boxes themselves, and pass the rest on.
//! When the leader ends, another adopts its boxes, as any server does after a crash.

mod feed;
mod following;
mod leading;

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    guard::random_hex,
    transport::Transport,
    v1::{Removed, update::News},
};
use tokio::{
    sync::{SetOnce, watch},
    time::{Instant, timeout},
};

use crate::{Fleet, store::Kind, store::Leader};
pub use feed::Feed;
pub use leading::Leading;

/// Longer than it takes to replace a leader that has vanished without a word.
const SUCCESSION_PATIENCE: Duration = Duration::from_secs(30);
/// A server that was just stopped may still be finishing.
const LONE_PATIENCE: Duration = Duration::from_secs(12);
const RETRY_PAUSE: Duration = Duration::from_millis(500);
const STORING_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Default)]
enum Role {
    #[default]
    Undecided,
    Leading,
    Following(Transport),
}

pub struct Membership {
    /// Where the other replicas reach this one. A lone server has none.
    address: Option<String>,
    /// A server leads at most once.
    term: String,
    role: watch::Sender<Role>,
    failure: SetOnce<Error>,
}

impl Membership {
    pub fn new(address: Option<String>) -> Result<Self> {
        Ok(Self {
            address,
            term: random_hex::<16>()?,
            role: Default::default(),
            failure: SetOnce::new(),
        })
    }
}

impl Fleet {
    pub fn has_replicas(&self) -> bool {
        self.membership.address.is_some()
    }

    pub fn is_leading(&self) -> bool {
        matches!(*self.membership.role.borrow(), Role::Leading)
    }

    pub async fn until_leading(&self) {
        let _ = self
            .membership
            .role
            .subscribe()
            .wait_for(|role| matches!(role, Role::Leading))
            .await;
    }

    /// The connection to the leader, or nothing if that is this server.
    pub async fn leader(&self) -> Result<Option<Transport>> {
        let mut roles = self.membership.role.subscribe();
        let decided = async {
            roles
                .wait_for(|role| !matches!(role, Role::Undecided))
                .await
                .ok()
                .as_deref()
                .cloned()
        };
        match timeout(SUCCESSION_PATIENCE, decided).await {
            Ok(Some(Role::Leading)) => Ok(None),
            Ok(Some(Role::Following(leader))) => Ok(Some(leader)),
            _ => Err(Error::unavailable("no replica leads")
                .with_hint("check that they reach the database and each other")
                .with_retry(true)),
        }
    }

    /// Resolves if this server must stop, because another has taken its place.
    pub async fn failure(&self) -> Error {
        self.membership.failure.wait().await.clone()
    }

    /// It is good for one leader alone, whose address may later be anybody's.
    fn pass_for(&self, term: &str) -> String {
        hex::encode(self.vault.sign(&[b"replica", term.as_bytes()]))
    }

    pub fn replica_pass(&self) -> String {
        self.pass_for(&self.membership.term)
    }

    /// Returns once every replica knows what has been done so far, and its steps would outlast this one.
    pub async fn spread(&self) {
        if self.has_replicas() {
            let _ = tokio::join!(
                self.registry.feed.applied(),
                timeout(STORING_PATIENCE, self.traces.flush())
            );
        }
    }

    /// Has the other replicas hold their calls for the next leader.
    pub async fn resign(&self) {
        self.registry
            .feed
            .publish(|| Some(News::Resigning(Removed {})));
        self.registry.feed.applied().await;
        self.registry.feed.close();
    }

    async fn try_to_lead(self: &Arc<Self>) -> Result<bool> {
        let Membership {
            address,
            term,
            role,
            ..
        } = &self.membership;
        if self.store.is_shared {
            let leader = Leader {
                term: term.clone(),
                address: address.clone().unwrap_or_default(),
            };
            let Some(loss) = self.store.claim(leader).await? else {
                return Ok(false);
            };
            let fleet = self.clone();
            tokio::spawn(async move { fleet.membership.failure.set(loss.await) });
        }
        role.send_replace(Role::Undecided);
        self.take_charge()
            .await
            .inspect_err(|error| _ = self.membership.failure.set(error.clone()))?;
        role.send_replace(Role::Leading);
        Ok(true)
    }

    /// Returns once this server leads or follows.
    pub(crate) async fn join(self: &Arc<Self>) -> Result<()> {
        if !self.has_replicas() {
            let deadline = Instant::now() + LONE_PATIENCE;
            while !self.try_to_lead().await? {
                if Instant::now() > deadline {
                    return Err(Error::taken("another server is using the database")
                        .with_hint("to run several, give each --advertise"));
                }
            }
            return Ok(());
        }
        // With another key it could reach neither the others nor any pod.
        let mark = hex::encode(self.vault.sign(&[b"mark"]));
        if self.store.settled("key", mark.clone()).await? != mark {
            return Err(Error::invalid("the database's replicas have had another key").with_hint(
                "bring back that DESKBOX_KEY; to give up its secrets, logins and running boxes instead, run: DELETE FROM records WHERE kind = 'server' AND name = 'key'",
            ));
        }
        self.check_shares_objects().await?;
        tokio::spawn(self.clone().take_part());
        tokio::select! {
            leader = self.leader() => leader.map(drop),
            error = self.failure() => Err(error),
        }
    }

    /// The first replica marks the object store, and then says so in the database.
    async fn check_shares_objects(&self) -> Result<()> {
        let (objects, mark) = (
            &self.workshop.objects,
            format!("fleet-{}", self.workshop.server_id),
        );
        if self
            .store
            .record::<String>(Kind::Server, "objects")
            .await?
            .is_none()
        {
            objects.keep(&mark, Default::default()).await?;
            return self.store.settled("objects", mark).await.map(drop);
        }
        objects.get(&mark).await?.map(drop).ok_or_else(|| {
            Error::invalid("the database's replicas have had another object store")
                .with_hint(format!("give this one the same DESKBOX_OBJECTS, or copy the whole of that store, with its object {mark}"))
        })
    }

    async fn take_part(self: Arc<Self>) {
        while !self.membership.failure.initialized() {
            let round = async {
                if self.try_to_lead().await? {
                    return Ok(true);
                }
                if let Some(leader) = self
                    .store
                    .leader()
                    .await?
                    .filter(|leader| !leader.address.is_empty())
                {
                    let ending = self.follow(&leader).await;
                    self.membership.role.send_replace(Role::Undecided);
                    tracing::info!(
                        reason = ending.err().map(|error| error.message),
                        "this replica follows no leader"
                    );
                }
                Ok::<_, Error>(false)
            };
            match round.await {
                Ok(true) => return tracing::info!("this replica leads"),
                // Asking for the lead has waited already.
                Ok(false) => {}
                Err(error) => {
                    tracing::warn!(
                        error = error.message,
                        "this replica cannot ask for the lead"
                    );
                    tokio::time::sleep(RETRY_PAUSE).await;
                }
            }
        }
    }
}
