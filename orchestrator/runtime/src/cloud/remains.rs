//! Rescuing the files of a sandbox that ended before the server had fetched them.

use deskbox_proto::{
    Result,
    v1::{BoxInfo, BoxSpec, Network, Placement},
};

use super::{CloudRuntime, api::if_found, records::Record};

impl CloudRuntime {
    pub(super) async fn remains_of(&self, sandbox: &str) -> Result<Option<String>> {
        Ok(if_found(self.ask(|| self.vendor.remains(sandbox)).await)?.flatten())
    }

    /// Gives the box a small sandbox on what its last one has left, in which only the doorman runs.
    pub(super) async fn rescue(&self, id: &str, ended: &str) -> Result<Option<String>> {
        let Some(image) = self.remains_of(ended).await? else {
            return Ok(None);
        };
        self.note(id, |record| {
            record.forerunners.insert(ended.to_owned());
        })
        .await?;
        let wanted = BoxInfo {
            id: id.to_owned(),
            image,
            spec: Some(BoxSpec {
                network: Network::None.into(),
                ..BoxSpec::default()
            }),
            placement: Some(Placement {
                cpus: 1.0,
                memory_bytes: 1 << 30,
                ..Placement::default()
            }),
            ..BoxInfo::default()
        };
        // A vendor keeps remains only for a time.
        let Some(sandbox) = if_found(self.order(&wanted, true).await)? else {
            return Ok(None);
        };
        self.wake(id, &sandbox).await?;
        self.await_doorman(id).await.map(|()| Some(sandbox))
    }

    /// Removes all that the vendor has of a box.
    pub(super) async fn discard(&self, record: &Record) -> Result<()> {
        for sandbox in record.sandbox.iter().chain(&record.forerunners) {
            if_found(self.ask(|| self.vendor.remove(sandbox)).await)?;
        }
        Ok(())
    }
}
