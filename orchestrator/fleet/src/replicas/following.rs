//! A replica that does not lead.

use std::{
    collections::HashSet,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use deskbox_proto::{
    Error, Result,
    transport::{MAX_RESPONSE_BYTES, Transport},
    units::{lifetime, to_wire},
    v1::{
        Applied, BoxChange, BoxInfo, BoxState, KeptCall, MirroredBox, NoteSecretRequest,
        TraceCallRequest, UseBoxRequest, replicas_client::ReplicasClient, update::News,
    },
};
use futures::StreamExt;
use prost::Message;
use tokio::sync::watch;
use tokio_stream::wrappers::WatchStream;

use super::Role;
use crate::{
    Call, Fleet,
    entry::Entry,
    secrets::Sealed,
    store::{Leader, decode},
};

/// A leader that has lost only the database cannot say so. One that is back within this many looks keeps its place.
const VACANT_LOOKS: usize = 3;
const LOOK_EVERY: Duration = Duration::from_secs(2);
/// The most by which a box outlasts its idle time, for being used through a replica.
const LONGEST_USE: Duration = Duration::from_secs(10);
const REPORT_PATIENCE: Duration = Duration::from_secs(2);

fn client(leader: Transport) -> ReplicasClient<Transport> {
    ReplicasClient::new(leader).max_decoding_message_size(MAX_RESPONSE_BYTES)
}

impl Fleet {
    pub(super) async fn follow(self: &Arc<Self>, leader: &Leader) -> Result<()> {
        let vacancy = async {
            let mut looks = 0;
            while looks < VACANT_LOOKS {
                tokio::time::sleep(LOOK_EVERY).await;
                looks = if self.store.is_vacant().await {
                    looks + 1
                } else {
                    0
                };
                // A leader that has frozen may have been replaced already.
                if self
                    .store
                    .leader()
                    .await
                    .is_ok_and(|now| now.as_ref() != Some(leader))
                {
                    break;
                }
            }
            Err(Error::unavailable("the leader has lost the database"))
        };
        tokio::select! {
            ending = self.mirror_all(leader) => ending,
            ending = vacancy => ending,
        }
    }

    async fn mirror_all(self: &Arc<Self>, leader: &Leader) -> Result<()> {
        let transport =
            deskbox_sdk::Client::remote(&leader.address, Some(&self.pass_for(&leader.term)))?
                .transport();
        let (applied, reports) = watch::channel(0);
        let mut updates = client(transport.clone())
            .follow(WatchStream::new(reports).map(|number| Applied { number }))
            .await?
            .into_inner();
        let mut opening = Some((Vec::new(), Vec::new()));
        while let Some(update) = updates.message().await? {
            match (update.news, &mut opening) {
                (Some(News::Box(mirrored)), Some((boxes, _))) => boxes.push(mirrored),
                (Some(News::Token(record)), Some((_, tokens))) => tokens.push(decode(&record)?),
                (Some(News::Box(mirrored)), None) => self.mirror(mirrored)?,
                (Some(News::Token(record)), None) => self.tokens.insert(decode(&record)?),
                (Some(News::Revoked(name)), _) => {
                    self.tokens.keep_only(|token| token.info.name != name)
                }
                (Some(News::Current(_)), opening) => {
                    let (boxes, tokens) = opening.take().unwrap_or_default();
                    self.tokens.replace_all(tokens);
                    self.drop_all_but(
                        &boxes
                            .iter()
                            .filter_map(|mirrored| {
                                Some(mirrored.event.as_ref()?.r#box.as_ref()?.id.clone())
                            })
                            .collect(),
                    );
                    boxes
                        .into_iter()
                        .try_for_each(|mirrored| self.mirror(mirrored))?;
                    self.membership
                        .role
                        .send_replace(Role::Following(transport.clone()));
                    tracing::info!(leader = leader.address, "this replica follows");
                }
                (Some(News::Resigning(_)), _) => {
                    _ = self.membership.role.send_replace(Role::Undecided)
                }
                (None, _) => {}
            }
            applied.send_replace(update.number);
        }
        Ok(())
    }

    fn mirror(&self, MirroredBox { event, notes }: MirroredBox) -> Result<()> {
        let event = event.unwrap_or_default();
        let (change, info) = (event.change(), event.r#box.unwrap_or_default());
        let (before, name) = (
            self.registry.get(&info.id).map(|entry| entry.info()),
            info.name.clone(),
        );
        let is_news = before.as_ref() != Some(&info);
        let entry = self.entry_for(info, decode(&notes)?)?;
        if change == BoxChange::Removed {
            entry.removal_reason.get_or_init(|| event.reason.clone());
            self.drop_entry(&entry, &event.reason);
            return Ok(());
        }
        if before
            .as_ref()
            .is_none_or(|before: &BoxInfo| before.name != name)
        {
            self.registry.insert(&entry, &name)?;
        }
        match change {
            BoxChange::Existing if is_news => self.registry.announce(
                if before.is_some() {
                    BoxChange::Updated
                } else {
                    BoxChange::Created
                },
                &entry,
                "",
            ),
            BoxChange::Created | BoxChange::Updated => self.registry.announce(change, &entry, ""),
            _ => {}
        }
        Ok(())
    }

    /// For the boxes that have gone while this replica was not told.
    pub(crate) fn drop_all_but(&self, living: &HashSet<String>) {
        for entry in self
            .registry
            .entries()
            .iter()
            .filter(|entry| !living.contains(&entry.id))
        {
            self.drop_entry(entry, "");
        }
    }

    fn leader_now(&self) -> Option<Transport> {
        match &*self.membership.role.borrow() {
            Role::Following(leader) => Some(leader.clone()),
            _ => None,
        }
    }

    /// Tells the leader, which keeps the box's time, of a call that begins here. A box without an idle time needs none of this.
    pub(crate) async fn report_use(
        self: &Arc<Self>,
        entry: &Arc<Entry>,
        must_wake: bool,
    ) -> Result<()> {
        let placement = entry.placement();
        let time = [placement.idle, placement.idle_stop]
            .into_iter()
            .filter_map(lifetime)
            .min()
            .map(|idle| (idle / 4).min(LONGEST_USE));
        let request = UseBoxRequest {
            r#box: entry.id.clone(),
            time: time.map(to_wire),
        };
        if must_wake && let Some(leader) = self.leader().await? {
            client(leader).use_box(request.clone()).await?;
        }
        let Some(time) = time.filter(|_| !entry.is_reported.swap(true, Ordering::Relaxed)) else {
            return Ok(());
        };
        let (fleet, entry) = (self.clone(), entry.clone());
        // A new leader starts each box's time anew, so no call waits for one.
        let report = async move || {
            if let Some(leader) = fleet.leader_now() {
                let _ =
                    tokio::time::timeout(REPORT_PATIENCE, client(leader).use_box(request.clone()))
                        .await;
            }
        };
        let (first, is_made) = tokio::sync::oneshot::channel();
        tokio::spawn(async move {
            report.clone()().await;
            let _ = first.send(());
            loop {
                tokio::time::sleep(time / 2).await;
                entry.is_reported.store(false, Ordering::Relaxed);
                if !entry.clock.is_in_use()
                    || entry.state() != BoxState::Ready
                    || entry.is_reported.swap(true, Ordering::Relaxed)
                {
                    break;
                }
                report.clone()().await;
            }
        });
        let _ = is_made.await;
        Ok(())
    }

    /// False if this replica has come to lead.
    pub(crate) async fn pass_on_secret(&self, id: &str, sealed: &Sealed) -> Result<bool> {
        let Some(leader) = self.leader().await? else {
            return Ok(false);
        };
        client(leader)
            .note_secret(NoteSecretRequest {
                r#box: id.to_owned(),
                sealed: sealed.encode_to_vec().into(),
            })
            .await?;
        Ok(true)
    }

    pub(crate) fn pass_on_call(self: &Arc<Self>, id: String, call: KeptCall) {
        let fleet = self.clone();
        tokio::spawn(async move {
            match fleet.leader().await? {
                Some(leader) => {
                    _ = client(leader)
                        .trace_call(TraceCallRequest {
                            r#box: id,
                            call: Some(call),
                        })
                        .await?
                }
                None => Call::of(call)
                    .into_iter()
                    .for_each(|call| fleet.trace(&id, call)),
            }
            Ok::<_, Error>(())
        });
    }
}
