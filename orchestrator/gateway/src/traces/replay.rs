//! Making a trace's calls again, with the rights of whoever asks for that.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use deskbox_fleet::{Call, Fleet, Recorded, Repetition};
use deskbox_proto::{
    Error, Result,
    catalog::Operation,
    json,
    transport::{REQUEST_ID, Transport},
    units::lifetime,
    v1::{
        CreateBoxRequest, Effect, RemoveBoxRequest, ReplayTraceRequest, ReplayedStep, TraceInfo,
        TraceStep, fleet_client::FleetClient,
    },
};
use futures::{Stream, TryStreamExt, stream};
use prost::Message;
use prost_reflect::{DynamicMessage, Value};
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use super::outcomes;

/// They would make things that outlast the replay, or hold its box for a caller who is not there.
const PASSED_OVER: [&str; 3] = ["fork_box", "lease_screen", "release_screen"];
/// A caller's own pauses are kept up to these lengths, since the box may have needed them.
const PAUSE_AFTER_SETTLING: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);

struct Replay {
    fleet: Arc<Fleet>,
    api: Transport,
    r#box: String,
    windows: HashMap<u32, u32>,
    /// When the last call ended then and now, and the longest pause after it.
    last: Option<(SystemTime, Instant, Duration)>,
    /// The names of the checkpoints that the box saved then, each with that of the replay's own.
    saved: HashMap<String, Vec<String>>,
}

pub fn start(
    fleet: Arc<Fleet>,
    api: Transport,
    info: TraceInfo,
    request: ReplayTraceRequest,
) -> impl Stream<Item = Result<ReplayedStep>> {
    let (sender, steps) = mpsc::channel(16);
    tokio::spawn(async move {
        let mut replay = Replay {
            fleet,
            api,
            r#box: String::new(),
            windows: HashMap::new(),
            last: None,
            saved: HashMap::new(),
        };
        let outcome = replay.run(&info, &request, &sender).await;
        if !replay.r#box.is_empty()
            && !request.keep
            && !outcome
                .as_ref()
                .is_ok_and(|is_worth_a_look| *is_worth_a_look)
        {
            let _ = FleetClient::new(replay.api)
                .remove_box(RemoveBoxRequest {
                    r#box: replay.r#box,
                    force: true,
                })
                .await;
        }
        // One stays while a box that is kept has been reset to it.
        for name in replay.saved.into_values().flatten() {
            let _ = replay.fleet.remove_checkpoint(&name).await;
        }
        if let Err(error) = outcome {
            let _ = sender.send(Err(error)).await;
        }
    });
    ReceiverStream::new(steps)
}

impl Replay {
    /// Gives whether the box is to be kept for a look.
    async fn run(
        &mut self,
        info: &TraceInfo,
        request: &ReplayTraceRequest,
        sender: &mpsc::Sender<Result<ReplayedStep>>,
    ) -> Result<bool> {
        let (mut steps, mut has_differed) =
            (self.fleet.read_trace(info.id.clone(), false).await?, false);
        let last = if request.until == 0 {
            info.steps
        } else {
            request.until
        };
        while let Some(recorded) = steps
            .try_next()
            .await?
            .filter(|recorded| recorded.step.number <= last)
        {
            let difference = match self.fleet.repetition_of(&recorded)? {
                Repetition::Send(operation, _, requests) if operation.name == "create_box" => {
                    self.create(info, &requests).await.map(|()| None)?
                }
                _ if self.r#box.is_empty() => {
                    return Err(Error::precondition(
                        "the start of the trace is gone, so it cannot be replayed",
                    ));
                }
                Repetition::Send(operation, ..)
                    if PASSED_OVER.contains(&operation.name.as_str()) =>
                {
                    continue;
                }
                Repetition::Send(operation, ..)
                    if operation.name == "save_checkpoint" && recorded.step.error.is_some() =>
                {
                    continue;
                }
                Repetition::Send(operation, id, requests) => {
                    self.repeat(&recorded, operation, &id, requests).await?
                }
                Repetition::Impossible(reason) => Some(reason),
                Repetition::Pass => continue,
            };
            has_differed |= difference.is_some();
            let step = ReplayedStep {
                r#box: self.r#box.clone(),
                step: Some(recorded.step),
                difference: difference.unwrap_or_default(),
            };
            if sender.send(Ok(step)).await.is_err() {
                return Ok(false);
            }
            if has_differed && !request.keep_going {
                break;
            }
        }
        Ok(has_differed || request.until != 0)
    }

    async fn create(&mut self, info: &TraceInfo, requests: &[Bytes]) -> Result<()> {
        let mut request = requests
            .first()
            .and_then(|request| CreateBoxRequest::decode(request.clone()).ok())
            .unwrap_or_default();
        (request.name, request.labels) = (
            String::new(),
            [("replay".to_owned(), info.id.clone())].into(),
        );
        let placement = request.placement.get_or_insert_default();
        // It must not write to the profile, nor end with a lease that nobody renews.
        (placement.profile, placement.lease, placement.ttl) = Default::default();
        let created = FleetClient::new(self.api.clone()).create_box(request).await;
        self.r#box = created
            .map_err(|status| Error::from(status).within("cannot start a box for the replay"))?
            .into_inner()
            .id;
        Ok(())
    }

    fn renumber_windows(&self, message: &mut DynamicMessage) {
        for (_, value) in message
            .fields_mut()
            .filter(|(field, _)| field.name() == "window")
        {
            if let Some(id) = value.as_u32().and_then(|id| self.windows.get(&id)) {
                *value = Value::U32(*id);
            }
        }
        json::children(message).for_each(|inner| self.renumber_windows(inner));
    }

    async fn keep_pace(&self, then: &TraceStep) {
        let started = then.started_at.and_then(|at| SystemTime::try_from(at).ok());
        if let Some(((ended, now, longest), started)) = self.last.zip(started) {
            tokio::time::sleep_until(
                (now + started
                    .duration_since(ended)
                    .unwrap_or_default()
                    .min(longest))
                .into(),
            )
            .await;
        }
    }

    async fn repeat(
        &mut self,
        recorded: &Recorded,
        operation: &'static Operation,
        request_id: &[u8],
        mut requests: Vec<Bytes>,
    ) -> Result<Option<String>> {
        let then = &recorded.step;
        let mut first = DynamicMessage::decode(operation.method.input(), requests.remove(0))
            .map_err(|error| Error::internal(format!("the trace is damaged: {error}")))?;
        first.set_field_by_name("box", Value::String(self.r#box.clone()));
        let own_checkpoint = self
            .saved
            .get(&then.subject.to_lowercase())
            .and_then(|own| own.last().cloned());
        match (operation.name.as_str(), own_checkpoint) {
            ("save_checkpoint", _) => {
                let own = format!("replay-{}-{}", self.r#box, then.number);
                self.saved
                    .entry(then.subject.to_lowercase())
                    .or_default()
                    .push(own.clone());
                first.set_field_by_name("name", Value::String(own));
            }
            ("reset_box", Some(own)) => first.set_field_by_name("checkpoint", Value::String(own)),
            _ => {}
        }
        self.renumber_windows(&mut first);
        self.keep_pace(then).await;
        let first = Bytes::from(first.encode_to_vec());
        let mut call = Call::begin(operation, "", first.clone());
        let id = http::HeaderValue::from_bytes(request_id)
            .ok()
            .filter(|id| !id.is_empty());
        let api = id
            .into_iter()
            .fold(self.api.clone(), |api, id| api.with_header(REQUEST_ID, id));
        let answered = async {
            let mut responses = api
                .call_encoded(operation, stream::iter([first].into_iter().chain(requests)))
                .await?;
            while let Some(response) = responses.message().await? {
                call.responses.push(response);
            }
            Ok::<_, Error>(())
        }
        .await;
        // The server's own answers are not traced.
        if operation.scope != deskbox_proto::v1::Scope::Box {
            call.responses = Default::default();
        }
        let now = self.fleet.step_of(&call.ended(answered.err())).await?;
        self.windows.extend(outcomes::same_windows(then, &now));
        let has_settled =
            operation.effect == Effect::Read || then.result.contains("\"settled\":true");
        let ended = then
            .started_at
            .and_then(|at| SystemTime::try_from(at).ok())
            .map(|at| at + lifetime(then.duration).unwrap_or_default());
        self.last = ended.map(|ended| {
            (
                ended,
                Instant::now(),
                if has_settled {
                    PAUSE_AFTER_SETTLING
                } else {
                    LONGEST_PAUSE
                },
            )
        });
        Ok(outcomes::difference(then, &now))
    }
}
