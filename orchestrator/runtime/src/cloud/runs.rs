//! Starting, pausing and stopping a box in its sandbox.

use std::time::{Duration, Instant, SystemTime};

use deskbox_proto::{
    Error, ErrorCode, Result,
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

/// For so long after a change was accepted, a vendor may still show what was before it.
const LAG: Duration = Duration::from_secs(20);
/// A first start may have to fetch the image piece by piece, and lists all its files.
const DOORMAN_PATIENCE: Duration = Duration::from_secs(180);
pub const GONE: &str = "its sandbox is gone";
const REVERTED: &str =
    "its last sandbox ended unforeseen, so its files are as they were when it was last stopped";

impl CloudRuntime {
    pub(super) fn gone(&self, reason: &str) -> Error {
        let message = format!("{GONE} from {}: {reason}", self.api.provider.title);
        Error::precondition(message.trim_end_matches([':', ' ']))
            .with_hint("`deskbox reset` starts it from its checkpoint, if it has one, and `deskbox rm` forgets it")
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

    /// The state that a sandbox comes to from `before`. A request whose answer was lost makes the next one a conflict, so its error need not be one.
    async fn after(&self, sandbox: &str, before: &State, request: Result<()>) -> Result<State> {
        let began = Instant::now();
        let ask = || async {
            let state = self.state_once(sandbox).await?;
            let may_follow = state == State::Changing
                || state == *before && request.is_ok() && began.elapsed() < LAG;
            Ok((!may_follow).then_some(state))
        };
        match self
            .api
            .poll("finish with the sandbox", START_PATIENCE, ask)
            .await?
        {
            State::Gone(reason) => Err(self.gone(&reason)),
            state if state == *before => request.and(Err(Error::precondition(format!(
                "{} has left the sandbox as it was",
                self.api.provider.title
            )))),
            state => Ok(state),
        }
    }

    /// Makes the sandbox run, and its doorman. Returns the state that it was in.
    pub(super) async fn wake(&self, id: &str, sandbox: &str) -> Result<State> {
        let from = match self.settled(sandbox).await? {
            State::Gone(reason) => return Err(self.gone(&reason)),
            state => state,
        };
        if from != State::Running {
            self.note(id, |record| {
                (record.is_stopped, record.since) = (false, Some(SystemTime::now()))
            })
            .await?;
            let request = self
                .ask(|| self.vendor.wake(sandbox, &from, self.term(None)))
                .await;
            if self.after(sandbox, &from, request).await? != State::Running {
                return Err(Error::precondition("its sandbox did not wake"));
            }
        }
        let command = self.command(id);
        self.ask(|| self.vendor.launch(sandbox, &command))
            .await
            .map(|()| from)
    }

    async fn rest(&self, id: &str, sandbox: &str, keep: Keeps) -> Result<()> {
        let request = self.ask(|| self.vendor.rest(sandbox, keep)).await;
        self.after(sandbox, &State::Running, request)
            .await
            .map(|_| self.cut_lines(id))
    }

    pub(super) async fn await_doorman(&self, id: &str) -> Result<()> {
        let knock = || async { Ok(self.doorman(id).read_console(BoxRequest::default()).await?) };
        self.api.persist(DOORMAN_PATIENCE, knock).await.map(drop)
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
        let request = RaiseRequest {
            boot: serde_json::json!(boot).to_string(),
        };
        self.api
            .persist(DOORMAN_PATIENCE, || async {
                Ok(self
                    .doorman(&info.id)
                    .raise(request.clone())
                    .await
                    .map(drop)?)
            })
            .await
    }

    /// Starts a box in a new sandbox, with the changes that are stored at `layer`.
    pub(super) async fn start_anew(
        &self,
        info: &BoxInfo,
        layer: Option<&str>,
        warning: Option<String>,
    ) -> Result<()> {
        let sandbox = match self.order(info, layer.is_none()).await {
            Err(error) if error.code() == ErrorCode::NotFound => {
                self.forget_image(&info.image).await?;
                Err(Error::precondition(error.message)
                    .with_hint("if its image was deleted there, the next new box builds it again"))
            }
            made => made,
        }?;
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
            self.await_doorman(&info.id).await?;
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
            let from = self.wake(&info.id, sandbox).await?;
            return self
                .raise(info, (from == State::Reverted).then(|| REVERTED.to_owned()))
                .await;
        }
        if self.workshop.objects.read(&copy).await?.is_none() {
            return Err(self.gone("its files have gone with it"));
        }
        let warning = (!record.has_fresh_copy).then(|| REVERTED.to_owned());
        self.start_anew(info, Some(&copy), warning).await
    }

    pub(super) async fn pause(&self, id: &str, paused: bool) -> Result<()> {
        let sandbox = self.sandbox_of(id).await?;
        match self.settled(&sandbox).await? {
            State::Running if paused => self.rest(id, &sandbox, Keeps::Memory).await,
            State::Paused if !paused => self.wake(id, &sandbox).await.map(drop),
            State::Gone(reason) => Err(self.gone(&reason)),
            State::Stopped | State::Reverted => Err(Error::precondition(format!(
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
        let Some(mut sandbox) = record.sandbox.filter(|_| !record.is_stopped) else {
            return Ok(());
        };
        let mut state = self.settled(&sandbox).await?;
        if matches!(state, State::Gone(_))
            && record.is_filled
            && !record.has_fresh_copy
            && let Some(heir) = self.rescue(id, &sandbox).await?
        {
            (sandbox, state) = (heir, State::Running);
        }
        if matches!(state, State::Running | State::Paused) {
            // A doorman that does not answer must not keep the sandbox running.
            if record.is_filled
                && let Err(error) = self.lower(id, &sandbox, &state).await
            {
                tracing::warn!(
                    id,
                    error = error.message,
                    "a box's programs were given no time to end"
                );
            }
            if can_rest {
                match self.rest(id, &sandbox, Keeps::Files).await {
                    // E2B takes only the files of a sandbox that answers.
                    Err(_) if self.api.provider.keeps == Keeps::Memory => {
                        self.rest(id, &sandbox, Keeps::Memory).await
                    }
                    rested => rested,
                }?;
            } else if record.is_filled {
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
        self.discard(&self.record(id).await?).await?;
        self.note(id, |record| {
            (record.sandbox, record.forerunners) = Default::default()
        })
        .await
    }

    /// Ends the box's programs, and keeps its console.
    async fn lower(&self, id: &str, sandbox: &str, state: &State) -> Result<()> {
        if *state == State::Paused {
            self.wake(id, sandbox).await?;
        }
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
