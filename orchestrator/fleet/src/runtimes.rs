//! Listing, adding and removing runtimes.

use deskbox_proto::{
    Error, Result,
    units::count,
    v1::{ListRuntimesResponse, RuntimeConfig, RuntimeInfo},
};
use futures::future::join_all;

use crate::{
    Fleet,
    hosts::{Host, Origin, capabilities},
    store::Kind,
};

impl Fleet {
    async fn describe_host(&self, host: &Host) -> RuntimeInfo {
        let offer = host.offer().await;
        RuntimeInfo {
            config: Some(host.config.clone()),
            fallback: host.is_fallback(),
            boxes: self.scheduler.load(&host.config.name).boxes,
            capabilities: offer.as_ref().map(capabilities).unwrap_or_default(),
            problem: offer.err().map(|error| error.message).unwrap_or_default(),
        }
    }

    pub async fn runtimes(&self) -> ListRuntimesResponse {
        let runtimes = join_all(self.hosts.all().iter().map(|host| self.describe_host(host))).await;
        ListRuntimesResponse {
            runtimes,
            queued: count(self.scheduler.queued()),
        }
    }

    pub async fn add_runtime(&self, config: RuntimeConfig) -> Result<RuntimeInfo> {
        let host = Host::open(&self.workshop, config, Origin::Added)?;
        let name = &host.config.name;
        if self
            .hosts
            .get(name)
            .is_ok_and(|known| known.origin != Origin::BuiltIn)
        {
            return Err(Error::taken(format!("there is a runtime {name:?} already"))
                .with_hint("choose another name, or remove it first"));
        }
        // The server itself is well, so this is no `unavailable`.
        host.offer()
            .await
            .map_err(|error| Error::precondition(error.message).with_hint(error.hint))?;
        self.store.put(Kind::Runtime, name, &host.config).await?;
        self.hosts.insert(host.clone());
        self.stirred.send_replace(());
        Ok(self.describe_host(&host).await)
    }

    pub async fn remove_runtime(&self, name: &str) -> Result<()> {
        let boxes = self
            .registry
            .entries()
            .iter()
            .filter(|entry| entry.host.config.name == name)
            .count();
        match self.hosts.get(name)?.origin {
            Origin::BuiltIn => {
                return Err(
                    Error::precondition(format!("runtime {name} is built in")).with_hint(format!(
                        "`deskbox runtime add {name} --max-boxes 0` keeps boxes off it"
                    )),
                );
            }
            Origin::Settings => {
                return Err(
                    Error::precondition(format!("runtime {name} is in config.toml"))
                        .with_hint("remove it there, and restart the server"),
                );
            }
            Origin::Added if boxes > 0 => {
                return Err(Error::precondition(format!(
                    "runtime {name} still has boxes ({boxes})"
                ))
                .with_hint("`deskbox ls --pooled` lists them"));
            }
            Origin::Added => self.store.delete(Kind::Runtime, name).await?,
        }
        if let Some(host) = self.hosts.remove(&self.workshop, name) {
            host.runtime.release().await;
        }
        Ok(())
    }
}
