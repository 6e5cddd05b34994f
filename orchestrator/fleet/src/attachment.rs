//! Desktops that exist already. Each has a runtime of its own, which only knows where its agent is.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use async_trait::async_trait;
use deskbox_proto::{
    Error, ErrorCode, Result, guard,
    serve::to_the_end,
    text,
    transport::Transport,
    v1::{
        AttachBoxRequest, BoxChange, BoxInfo, BoxRequest, BoxSpec, BoxState, Check,
        CreateBoxRequest, Log, Placement, RuntimeConfig, attachment_client::AttachmentClient,
        supervision_client::SupervisionClient,
    },
};
use deskbox_runtime::{Checkpoint, Connection, Ending, Offer, Progress, Restored, Runtime};
use tokio_util::sync::CancellationToken;

use crate::{
    Fleet,
    creation::unless_aborted,
    entry::{Entry, Notes},
    hosts::{Host, Origin},
    request,
};

pub const RUNTIME: &str = "attached";
const MAX_TEXT_BYTES: usize = 4096;
/// A desktop that is out of reach is detached all the same.
const FAREWELL_PATIENCE: Duration = Duration::from_secs(10);
/// An agent that ends every stream at once must not keep the server busy.
const LOOK_AGAIN: Duration = Duration::from_millis(200);

struct Desktop(Transport);

pub fn not_ours() -> Error {
    Error::unsupported("an attached desktop cannot be paused, stopped, saved or reset")
        .with_hint("`deskbox rm` detaches it")
}

pub fn host(address: &str, token: &str) -> Result<Arc<Host>> {
    let agent =
        deskbox_sdk::Client::lone_agent(address, Some(token).filter(|token| !token.is_empty()))?
            .transport();
    let config = RuntimeConfig {
        name: RUNTIME.to_owned(),
        max_boxes: Some(u32::MAX),
        ..RuntimeConfig::default()
    };
    Ok(Host::of(config, Arc::new(Desktop(agent)), Origin::Added))
}

impl Fleet {
    pub async fn attach(self: &Arc<Self>, request: AttachBoxRequest) -> Result<BoxInfo> {
        let AttachBoxRequest {
            address,
            token,
            name,
            labels,
            no_trace,
        } = request;
        text::check_name(&name, "a box's")?;
        request::check_labels(&labels)?;
        let address = address.trim().to_owned();
        if address.is_empty()
            || address.contains('@')
            || address.len().max(token.len()) > MAX_TEXT_BYTES
        {
            return Err(Error::invalid(
                "an agent's address is HOST:PORT, https://HOST:PORT or unix:PATH",
            ));
        }
        if let Some(twin) = self
            .registry
            .entries()
            .iter()
            .find(|entry| entry.info.lock().address == address)
        {
            return Err(Error::taken(format!(
                "that agent is attached already, as box {}",
                twin.id
            )));
        }
        let id = guard::random_hex::<6>()?;
        let notes = Notes {
            agent_token: self.vault.seal(id.as_bytes(), &token)?,
            ..Notes::default()
        };
        let host = host(&address, &token)?;
        let info = BoxInfo {
            id,
            name: name.clone(),
            state: BoxState::Starting.into(),
            runtime: RUNTIME.to_owned(),
            created_at: Some(SystemTime::now().into()),
            spec: Some(BoxSpec {
                screens: 1,
                ..BoxSpec::default()
            }),
            placement: Some(Placement {
                no_trace,
                ..Placement::default()
            }),
            labels,
            address,
            ..BoxInfo::default()
        };
        let (fleet, entry, abort) = (
            self.clone(),
            Entry::new(info, notes, host),
            CancellationToken::new(),
        );
        let _until_answered = abort.clone().drop_guard();
        *entry.abort.lock() = abort.clone();
        to_the_end(async move {
            let turn = entry.turn().await?;
            fleet.registry.insert(&entry, &name)?;
            fleet.registry.announce(BoxChange::Created, &entry, "");
            let start = async {
                fleet.save(&entry, &entry.info()).await?;
                unless_aborted(&abort, fleet.boot(&entry, async { Ok(()) }))
                    .await
                    .map_err(|error| match error.code() {
                        // The caller's own token is right.
                        ErrorCode::Unauthenticated => Error::invalid("the agent's token is wrong")
                            .with_hint("give the one that `deskbox attach --listen` printed"),
                        _ => error,
                    })?;
                let info = entry.info();
                fleet.traces.begin(
                    info.clone(),
                    CreateBoxRequest {
                        spec: info.spec,
                        ..CreateBoxRequest::default()
                    },
                );
                fleet.set_state(&entry, BoxState::Ready).await
            };
            fleet
                .finish(&entry, turn, start.await)
                .await
                .inspect(|_| fleet.watch_run(&entry))
        })
        .await
    }
}

#[async_trait]
impl Runtime for Desktop {
    fn transport(&self) -> Option<Transport> {
        Some(self.0.clone())
    }

    async fn offer(&self) -> Result<Offer> {
        Ok(Offer::new())
    }

    async fn check(&self) -> Vec<Check> {
        Vec::new()
    }

    async fn restart(&self, _: &BoxInfo) -> Result<()> {
        Ok(())
    }

    async fn set_paused(&self, _: &str, paused: bool) -> Result<()> {
        if paused { Err(not_ours()) } else { Ok(()) }
    }

    async fn stop(&self, _: &str) -> Result<()> {
        Ok(())
    }

    async fn ended(&self, _: &str) -> Result<Ending> {
        while let Ok(stream) = SupervisionClient::new(self.0.clone())
            .watch_custody(BoxRequest::default())
            .await
        {
            let mut stream = stream.into_inner();
            while let Ok(Some(_)) = stream.message().await {}
            tokio::time::sleep(LOOK_AGAIN).await;
        }
        Ok(Ending::Unreachable)
    }

    async fn console(&self, _: &str) -> Result<Log> {
        Err(Error::unsupported("an attached desktop has no console")
            .with_hint("`deskbox doctor BOX` checks it"))
    }

    async fn remove(&self, _: &str) -> Result<()> {
        let _ = tokio::time::timeout(
            FAREWELL_PATIENCE,
            AttachmentClient::new(self.0.clone()).detach(BoxRequest::default()),
        )
        .await;
        Ok(())
    }

    async fn prepare(&self, _: &BoxSpec, _: bool, _: &Progress) -> Result<String> {
        Err(not_ours())
    }

    async fn create(&self, _: &BoxInfo) -> Result<()> {
        Err(not_ours())
    }

    async fn restore(&self, _: &BoxInfo, _: &Checkpoint) -> Result<Restored> {
        Err(not_ours())
    }

    async fn save(&self, _: &BoxInfo, _: &Checkpoint, _: bool) -> Result<u64> {
        Err(not_ours())
    }

    async fn make_portable(&self, _: &Checkpoint) -> Result<()> {
        Err(not_ours())
    }

    async fn connect(&self, _: &str) -> Result<Box<dyn Connection>> {
        Err(not_ours())
    }
}
