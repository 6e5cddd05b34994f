//! Keeping up with who has each box. Its agent decides that, and the record only shows it.

use std::sync::Arc;

use deskbox_proto::{
    Result,
    v1::{
        BoxChange, BoxRequest, BoxState, Custody, CustodyChange, custody_change::Change,
        supervision_client::SupervisionClient,
    },
};

use crate::{Fleet, entry::Entry};

impl Fleet {
    /// It ends with the box's run.
    pub(crate) fn follow_custody(self: &Arc<Self>, entry: &Arc<Entry>) {
        self.keep_up(entry, |fleet, entry| async move {
            if let Ok(stream) = SupervisionClient::new(entry.agent.clone())
                .watch_custody(BoxRequest::default())
                .await
            {
                let (mut stream, mut is_first) = (stream.into_inner(), true);
                while let Ok(Some(custody)) = stream.message().await {
                    fleet.show_custody(&entry, custody, std::mem::take(&mut is_first));
                }
            }
        });
    }

    /// `is_afresh` is for what may be a new agent's, whose versions start again.
    fn show_custody(&self, entry: &Entry, custody: Custody, is_afresh: bool) {
        let mut info = entry.info.lock();
        let known = info.custody.as_ref().map_or(0, |known| known.version);
        if matches!(info.state(), BoxState::Ready | BoxState::Paused)
            && (custody.version > known || is_afresh && custody.version == 0 && known != 0)
        {
            info.custody = Some(custody).filter(|custody| custody.version != 0);
            drop(info);
            self.registry.announce(BoxChange::Updated, entry, "");
        }
    }

    pub async fn change_custody(
        self: &Arc<Self>,
        selector: &str,
        change: Change,
    ) -> Result<Custody> {
        let visit = self.visit(selector).await?;
        self.complete_trace(visit.entry()).await;
        let custody = SupervisionClient::new(visit.own_agent())
            .change_custody(CustodyChange {
                change: Some(change),
            })
            .await?
            .into_inner();
        self.show_custody(visit.entry(), custody.clone(), false);
        Ok(custody)
    }
}
