//! Creating, watching and removing boxes.
//!
//! A box is recorded before anything of it exists, and forgotten after all of it has gone. So after
//! a crash at any point, the store names everything that may need clearing away.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result,
    serve::to_the_end,
    v1::{
        BoxInfo, BoxRequest, BoxState, CreateBoxRequest, OpenRequest, agent_client::AgentClient,
        browser_client::BrowserClient,
    },
};
use tokio::task::JoinSet;

use crate::{Fleet, registry::Entry, request};

const READY_DEADLINE: Duration = Duration::from_secs(90);

impl Fleet {
    pub async fn create(self: &Arc<Self>, request: CreateBoxRequest) -> Result<BoxInfo> {
        let fleet = self.clone();
        to_the_end(async move { fleet.create_whole(request::describe(request)?).await }).await
    }

    /// Returns the box's id.
    pub async fn remove(self: &Arc<Self>, selector: &str) -> Result<String> {
        let (fleet, entry) = (self.clone(), self.registry.find(selector)?);
        to_the_end(async move {
            let mut exists = entry.exists.lock().await;
            if *exists {
                fleet.destroy(&entry).await?;
                *exists = false;
            }
            Ok(entry.id.clone())
        })
        .await
    }

    pub(crate) async fn adopt(self: &Arc<Self>) -> Result<()> {
        let mut clearing = JoinSet::new();
        for info in self.store.load().await? {
            let state = info.state();
            let runtime = self.runtime(&info.runtime)?.clone();
            let entry = Entry::new(info, runtime);
            self.registry.insert(&entry)?;
            match state {
                BoxState::Ready => self.watch(entry),
                BoxState::Starting => {
                    let fleet = self.clone();
                    clearing.spawn(async move { fleet.destroy(&entry).await });
                }
                _ => {}
            }
        }
        // A box that cannot be cleared away is listed as failed, and must not keep the others from use.
        clearing.join_all().await;
        Ok(())
    }

    async fn create_whole(self: Arc<Self>, mut info: BoxInfo) -> Result<BoxInfo> {
        let runtime = self.runtime(&info.runtime)?.clone();
        self.registry.check_name_is_free(&info.name)?;
        info.image = runtime
            .prepare(&info.spec.clone().unwrap_or_default(), false, &|_, _| {})
            .await?;

        let entry = Entry::new(info, runtime);
        let mut exists = entry.exists.clone().lock_owned().await;
        self.registry.insert(&entry)?;
        if let Err(error) = self.start(&entry).await {
            tracing::warn!(id = entry.id, error = error.message, "a box did not start");
            *exists = self.destroy(&entry).await.is_err();
            return Err(error);
        }
        tracing::info!(id = entry.id, "a box is ready");
        self.watch(entry.clone());
        Ok(entry.info())
    }

    async fn start(&self, entry: &Entry) -> Result<()> {
        let mut info = entry.info();
        self.store.save(&info).await?;
        entry.runtime.create(&mut info).await?;
        wait_until_ready(entry).await?;
        if let Some(spec) = info.spec.as_ref().filter(|spec| !spec.url.is_empty()) {
            let open = OpenRequest {
                url: spec.url.clone(),
                ..OpenRequest::default()
            };
            BrowserClient::new(entry.agent.clone()).open(open).await?;
        }
        info.set_state(BoxState::Ready);
        self.store.save(&info).await?;
        *entry.info.lock() = info;
        Ok(())
    }

    async fn destroy(&self, entry: &Entry) -> Result<()> {
        // To the next server, a box that was being removed is one that is half made. If the disk is
        // too full to say so, removing the box is the cure, and must go ahead.
        let doomed = BoxInfo {
            state: BoxState::Starting.into(),
            ..entry.info()
        };
        let _ = self.store.save(&doomed).await;
        if let Err(error) = entry.runtime.remove(&entry.id).await {
            tracing::error!(
                id = entry.id,
                error = error.message,
                "a box could not be removed"
            );
            entry.fail(format!("it could not be removed: {error}"));
            return Err(error);
        }
        self.registry.remove(entry);
        tracing::info!(id = entry.id, "a box is removed");
        self.store.forget(&entry.id).await
    }

    /// Marks the box as failed if it ends without being removed.
    fn watch(self: &Arc<Self>, entry: Arc<Entry>) {
        let fleet = self.clone();
        tokio::spawn(async move {
            if let Err(error) = entry.runtime.ended(&entry.id).await {
                return tracing::error!(
                    id = entry.id,
                    error = error.message,
                    "a box cannot be watched"
                );
            }
            let exists = entry.exists.lock().await;
            if *exists && entry.info().state() == BoxState::Ready {
                tracing::warn!(id = entry.id, "a box ended by itself");
                entry.fail(
                    "its first process ended, by a signal or a restart of the host".to_owned(),
                );
                // The next server would find it ended as well.
                let _ = fleet.store.save(&entry.info()).await;
            }
        });
    }
}

impl Entry {
    fn fail(&self, reason: String) {
        let mut info = self.info.lock();
        info.set_state(BoxState::Failed);
        info.failure = reason;
    }
}

async fn wait_until_ready(entry: &Entry) -> Result<()> {
    let mut agent = AgentClient::new(entry.agent.clone());
    let error = match tokio::time::timeout(READY_DEADLINE, agent.ready(BoxRequest::default())).await
    {
        Ok(Ok(_)) => return Ok(()),
        Ok(Err(status)) => Error::from(status),
        Err(_) => Error::timeout("its agent did not answer"),
    };
    let console = entry.runtime.console(&entry.id).await.unwrap_or_default();
    let message = format!(
        "the box did not start: {error}; its console ends with: {}",
        console.last_words()
    );
    Err(Error::new(error.code(), message).with_hint("`deskbox doctor` checks this host"))
}
