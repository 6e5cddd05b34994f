//! Starting, pausing and stopping a box in its sandbox.

use std::time::SystemTime;

use deskbox_proto::{
    Error, Result,
    archive::Chunks,
    boot::{Boot, Door},
    policy::{Domains, Firewall},
    v1::{BoxInfo, BoxRequest, ExportPart, Network, RaiseRequest},
};
use futures::{StreamExt, TryStreamExt, future::BoxFuture};

use super::{
    CloudRuntime,
    api::if_found,
    orders::START_PATIENCE,
    records::path_of,
    vendor::{Keeps, State},
};

impl CloudRuntime {
    pub(super) fn gone(&self, reason: &str) -> Error {
        let message = format!(
            "its sandbox is gone from {}: {reason}",
            self.api.provider.title
        );
        Error::precondition(message.trim_end_matches([':', ' ']))
            .with_hint("`deskbox rm` forgets the box")
    }

    pub(super) async fn sandbox_of(&self, id: &str) -> Result<String> {
        self.record(id)
            .await?
            .sandbox
            .ok_or_else(|| Error::unavailable("the box has no sandbox"))
    }

    pub(super) async fn state_once(&self, sandbox: &str) -> Result<State> {
        Ok(match if_found(self.vendor.state(sandbox).await)? {
            Some(State::Gone(reason)) => State::Gone(self.api.quote(&reason).await),
            state => state.unwrap_or(State::Gone(String::new())),
        })
    }

    async fn settled(&self, sandbox: &str) -> Result<State> {
        let ask = || async {
            Ok(Some(self.state_once(sandbox).await?).filter(|state| *state != State::Changing))
        };
        self.api
            .poll("finish with the sandbox", START_PATIENCE, ask)
            .await
    }

    /// Makes the sandbox run, and its doorman.
    pub(super) async fn wake(&self, id: &str, sandbox: &str) -> Result<()> {
        let from = match self.settled(sandbox).await? {
            State::Gone(reason) => return Err(self.gone(&reason)),
            state => state,
        };
        if from != State::Running {
            self.note(id, |record| {
                (record.is_stopped, record.since) = (false, Some(SystemTime::now()))
            })
            .await?;
            // An answer that was lost makes the next try a conflict.
            let woken = self
                .ask(|| self.vendor.wake(sandbox, &from, self.term(None)))
                .await;
            if self.settled(sandbox).await? != State::Running {
                return woken.and(Err(Error::precondition("its sandbox did not wake")));
            }
            self.ask(|| self.vendor.extend(sandbox, self.term(None)))
                .await?;
        }
        let command = self.command(id);
        self.ask(|| self.vendor.launch(sandbox, &command)).await
    }

    async fn rest(&self, id: &str, sandbox: &str, keep: Keeps) -> Result<()> {
        let rested = self.ask(|| self.vendor.rest(sandbox, keep)).await;
        let ask = || async {
            let state = self.state_once(sandbox).await?;
            Ok(Some(state).filter(|state| {
                *state != State::Changing && (*state != State::Running || rested.is_err())
            }))
        };
        match self
            .api
            .poll("put the sandbox to rest", START_PATIENCE, ask)
            .await?
        {
            State::Running => return rested,
            State::Gone(reason) => return Err(self.gone(&reason)),
            _ => self.cut_lines(id),
        }
        Ok(())
    }

    async fn raise(&self, info: &BoxInfo, warning: Option<String>) -> Result<()> {
        let spec = info.spec.clone().unwrap_or_default();
        // Init installs none. It only says why a page fails.
        let firewall = Firewall {
            domains: Domains(spec.allow_domains.clone()),
            is_closed: spec.network() == Network::None,
            ..Firewall::default()
        };
        let boot = Boot {
            firewall: Some(firewall),
            ..Boot::new(&spec, Door::Sandbox { warning })
        };
        self.doorman(&info.id)
            .raise(RaiseRequest {
                boot: serde_json::json!(boot).to_string(),
            })
            .await?;
        Ok(())
    }

    /// Starts a box in a new sandbox, with the changes that are stored at `layer`.
    pub(super) async fn start_anew(
        &self,
        info: &BoxInfo,
        layer: Option<&str>,
        warning: Option<String>,
    ) -> Result<()> {
        let sandbox = self.order(info, layer.is_none()).await?;
        self.wake(&info.id, &sandbox).await?;
        if let Some(layer) = layer {
            let changes = self
                .workshop
                .objects
                .read(layer)
                .await?
                .ok_or_else(|| Error::not_found("its files are gone"))?;
            // A layer that is cut off is refused, so an error here only needs to end it.
            let parts = changes.scan((), |(), data| {
                std::future::ready(data.ok().map(|data| ExportPart { data }))
            });
            let mut doorman = self.doorman(&info.id);
            let applied: BoxFuture<_> = Box::pin(doorman.apply_layer(parts));
            applied.await?;
            self.note(&info.id, |record| {
                (record.is_filled, record.has_fresh_copy) = (true, false)
            })
            .await?;
        }
        self.raise(info, warning).await
    }

    pub(super) async fn start_again(&self, info: &BoxInfo) -> Result<()> {
        let (record, copy) = (self.record(&info.id).await?, path_of(&info.id, "tar.zst"));
        if let Some(sandbox) = &record.sandbox {
            self.note(&info.id, |record| record.is_stopped = false)
                .await?;
            self.wake(&info.id, sandbox).await?;
            return self.raise(info, None).await;
        }
        if self.workshop.objects.read(&copy).await?.is_none() {
            return Err(self.gone("its files have gone with it"));
        }
        let warning = (!record.has_fresh_copy).then(|| "its last sandbox ended unforeseen, so its files are as they were when it was last stopped".to_owned());
        self.start_anew(info, Some(&copy), warning).await
    }

    pub(super) async fn pause(&self, id: &str, paused: bool) -> Result<()> {
        let sandbox = self.sandbox_of(id).await?;
        match self.settled(&sandbox).await? {
            State::Running if paused => self.rest(id, &sandbox, Keeps::Memory).await,
            State::Paused if !paused => self.wake(id, &sandbox).await,
            State::Gone(reason) => Err(self.gone(&reason)),
            State::Stopped => Err(Error::precondition(format!(
                "{} has stopped its sandbox",
                self.api.provider.title
            ))
            .with_hint("`deskbox stop` and then `resume` start it from its files")),
            _ => Ok(()),
        }
    }

    async fn layer(&self, id: &str) -> Result<Chunks> {
        let parts = self
            .doorman(id)
            .pack_layer(BoxRequest::default())
            .await?
            .into_inner();
        Ok(parts.map_ok(|part| part.data).map_err(Error::from).boxed())
    }

    /// A sandbox that rests is woken for this, and put back.
    pub(super) async fn store_layer(&self, id: &str, path: &str) -> Result<u64> {
        let (record, objects) = (self.record(id).await?, &self.workshop.objects);
        let Some(sandbox) = &record.sandbox else {
            let copy = objects.read(&path_of(id, "tar.zst")).await?;
            return objects
                .write(
                    path,
                    copy.ok_or_else(|| self.gone("its files have gone with it"))?,
                )
                .await;
        };
        let store = async { objects.write(path, self.layer(id).await?).await };
        if self.settled(sandbox).await? == State::Running {
            return store.await;
        }
        let stored = async { self.wake(id, sandbox).await.and(Ok(store))?.await }.await;
        if record.is_stopped {
            self.halt(id).await
        } else {
            self.pause(id, true).await
        }
        .and(stored)
    }

    /// Nothing is paid for a running sandbox after this.
    pub(super) async fn halt(&self, id: &str) -> Result<()> {
        let (record, can_rest) = (
            self.record(id).await?,
            self.api.provider.keeps != Keeps::Nothing,
        );
        let Some(sandbox) = record.sandbox.filter(|_| !record.is_stopped) else {
            return Ok(());
        };
        let state = self.settled(&sandbox).await?;
        if state == State::Paused {
            self.wake(id, &sandbox).await?;
        }
        if matches!(state, State::Running | State::Paused) {
            let lowered = if record.is_filled {
                self.lower(id).await
            } else {
                Ok(())
            };
            if can_rest {
                // A doorman that does not answer must not keep the sandbox running.
                self.rest(id, &sandbox, Keeps::Files).await?;
            } else if record.is_filled {
                lowered?;
                self.workshop
                    .objects
                    .write(&path_of(id, "tar.zst"), self.layer(id).await?)
                    .await?;
                self.note(id, |record| record.has_fresh_copy = true).await?;
            }
        }
        self.cut_lines(id);
        if can_rest {
            return self.note(id, |record| record.is_stopped = true).await;
        }
        if_found(self.ask(|| self.vendor.remove(&sandbox)).await)?;
        self.note(id, |record| record.sandbox = None).await
    }

    /// Ends the box's programs, and keeps its console.
    async fn lower(&self, id: &str) -> Result<()> {
        let mut doorman = self.doorman(id);
        doorman.lower(BoxRequest::default()).await?;
        let console = doorman
            .read_console(BoxRequest::default())
            .await?
            .into_inner();
        self.workshop
            .objects
            .put(&path_of(id, "log"), console.text.into())
            .await
    }
}
