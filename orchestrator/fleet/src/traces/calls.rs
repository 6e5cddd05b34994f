//! From a call's messages to a step.

use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use deskbox_proto::{
    Error,
    catalog::{self, Operation},
    json,
    text::shorten,
    units::{lifetime, to_wire},
    v1::{
        ActResponse, CallMessages, Effect, ExecStreamResponse, KeptCall, Scope, StepKind,
        TraceStep, exec_stream_response::Event, step_result::Outcome,
    },
};
use prost::Message;
use prost_reflect::{DynamicMessage, MessageDescriptor};
use serde_json::{Value as Json, json};

use super::{
    keeper::{Keeper, Record},
    masking, wording,
};
use crate::masks::Masks;

/// These carry a conversation that cannot be had again.
const CONVERSATIONS: [&str; 4] = ["cdp_stream", "tunnel", "listen", "ask_for_help"];
/// A shorter password would garble much else.
const SHORTEST_REMEMBERED: usize = 6;

/// Later messages are laid over earlier ones.
fn merged(
    messages: &CallMessages,
    descriptor: MessageDescriptor,
    images: &mut Vec<Bytes>,
) -> DynamicMessage {
    let mut merged = DynamicMessage::new(descriptor);
    for message in &messages.kept {
        let _ = merged.merge(message.clone());
        images.extend(
            json::take_images(&mut merged)
                .into_iter()
                .map(|image| image.data)
                .filter(|data| !data.is_empty()),
        );
    }
    merged
}

/// A call as it has gone, with its messages still encoded.
pub struct Call {
    pub operation: &'static Operation,
    pub requests: CallMessages,
    pub responses: CallMessages,
    /// A call that was sent twice with one has acted once, and so must its replay.
    pub request_id: Bytes,
    caller: String,
    started: (SystemTime, Instant),
    duration: Duration,
    error: Option<Error>,
}

/// A step, with what has been taken out of it.
pub struct Described {
    pub step: TraceStep,
    images: Vec<Bytes>,
    passwords: Vec<String>,
}

impl Call {
    pub fn begin(operation: &'static Operation, caller: &str, first: Bytes) -> Self {
        let mut requests = CallMessages::default();
        requests.push(first);
        Self {
            operation,
            requests,
            responses: CallMessages::default(),
            request_id: Bytes::new(),
            caller: caller.to_owned(),
            started: (SystemTime::now(), Instant::now()),
            duration: Duration::ZERO,
            error: None,
        }
    }

    #[must_use]
    pub fn ended(self, error: Option<Error>) -> Self {
        Self {
            duration: self.started.1.elapsed(),
            error,
            ..self
        }
    }

    /// It may come from a box, which can say anything.
    pub(crate) fn of(kept: KeptCall) -> Option<Self> {
        let started = kept.started_at.and_then(|at| SystemTime::try_from(at).ok());
        let started = started
            .unwrap_or(SystemTime::UNIX_EPOCH)
            .clamp(SystemTime::UNIX_EPOCH, SystemTime::now());
        Some(Self {
            operation: catalog::find(&kept.operation)
                .filter(|operation| operation.scope == Scope::Box)?,
            requests: kept.requests.unwrap_or_default(),
            responses: kept.responses.unwrap_or_default(),
            request_id: kept.request_id,
            caller: shorten(&kept.caller, 100),
            started: (started, Instant::now()),
            duration: lifetime(kept.duration)
                .unwrap_or_default()
                .min(crate::request::LONGEST_LIFE),
            error: kept.error,
        })
    }

    pub(crate) fn kept(self) -> KeptCall {
        KeptCall {
            operation: self.operation.name.clone(),
            caller: self.caller,
            request_id: self.request_id,
            started_at: Some(self.started.0.into()),
            duration: Some(to_wire(self.duration)),
            requests: Some(self.requests),
            responses: Some(self.responses),
            error: self.error,
        }
    }

    pub fn held_bytes(&self) -> usize {
        self.requests
            .kept
            .iter()
            .chain(&self.responses.kept)
            .map(Bytes::len)
            .sum::<usize>()
            + size_of::<Self>()
    }

    /// A step that has failed or was skipped may have been meant for a password's field too.
    fn take_passwords(&self, request: &mut DynamicMessage, result: &Json) -> Vec<String> {
        if self.operation.name != "act" {
            let is_masked = self.responses.kept.is_empty()
                || result["masked"] == true
                || result["error"].is_object();
            return if is_masked {
                masking::take_keystrokes(request)
            } else {
                Vec::new()
            };
        }
        let results = self
            .responses
            .kept
            .first()
            .and_then(|response| ActResponse::decode(response.clone()).ok())
            .unwrap_or_default()
            .steps;
        let is_plain = |index: usize| matches!(results.get(index).and_then(|step| step.outcome.as_ref()), Some(Outcome::Result(result)) if !result.masked());
        let steps = request
            .get_field_by_name_mut("steps")
            .and_then(|steps| steps.as_list_mut())
            .into_iter()
            .flatten()
            .filter_map(|step| step.as_message_mut());
        steps
            .enumerate()
            .filter(|(index, _)| !is_plain(*index))
            .flat_map(|(_, step)| {
                json::children(step)
                    .flat_map(masking::take_keystrokes)
                    .collect::<Vec<_>>()
            })
            .collect()
    }

    fn result(&self, images: &mut Vec<Bytes>) -> Json {
        if self.operation.name == "exec_stream" {
            let (mut streams, mut result) = ([Vec::new(), Vec::new()], json!({}));
            for event in self
                .responses
                .kept
                .iter()
                .filter_map(|message| ExecStreamResponse::decode(message.clone()).ok()?.event)
            {
                match event {
                    Event::Stdout(bytes) => streams[0].extend_from_slice(&bytes),
                    Event::Stderr(bytes) => streams[1].extend_from_slice(&bytes),
                    Event::Exit(exit) => result = json::encode_given(&json::to_dynamic(&exit)),
                }
            }
            for (name, bytes) in ["stdout", "stderr"]
                .into_iter()
                .zip(streams)
                .filter(|(_, bytes)| !bytes.is_empty())
            {
                result[name] = String::from_utf8_lossy(&bytes).into();
            }
            return result;
        }
        if self.responses.is_empty() {
            return json!({});
        }
        let mut response = merged(&self.responses, self.operation.method.output(), images);
        masking::conceal(&mut response);
        let mut result = json::encode_briefly(&response);
        // A script's value is kept exactly, and other actions have none.
        if let Some((members, value)) = result
            .as_object_mut()
            .zip(response.get_field_by_name("value"))
        {
            match value
                .as_str()
                .and_then(|value| serde_json::from_str(value).ok())
            {
                Some(value) => members.insert("value".to_owned(), value),
                None => members.shift_remove("value"),
            };
        }
        if self.operation.name == "call_tool" {
            masking::take_inline_images(&mut result, images);
        } else if self.operation.name == "download" {
            result["size_bytes"] = result["expected_bytes"].clone();
        }
        result
    }

    pub fn describe(&self) -> Described {
        let mut images = Vec::new();
        let (mut request, result) = (
            merged(
                &self.requests,
                self.operation.method.input(),
                &mut Vec::new(),
            ),
            self.result(&mut images),
        );
        let passwords = self.take_passwords(&mut request, &result);
        masking::conceal(&mut request);
        ["box", "end"]
            .into_iter()
            .for_each(|name| request.clear_field_by_name(name));
        let (arguments, result) = (
            masking::shown(json::encode_given(&request)),
            masking::shown(result),
        );
        let step = TraceStep {
            kind: StepKind::Call.into(),
            name: self
                .operation
                .name
                .trim_end_matches("_stream")
                .trim_end_matches("_box")
                .to_owned(),
            started_at: Some(self.started.0.into()),
            duration: Some(to_wire(self.duration)),
            caller: self.caller.clone(),
            subject: wording::subject(&arguments),
            outcome: wording::outcome(&result),
            arguments: arguments.to_string(),
            result: result.to_string(),
            error: self.error.clone(),
            ..TraceStep::default()
        };
        Described {
            step,
            images,
            passwords,
        }
    }
}

impl Keeper {
    pub fn add_call(&mut self, id: &str, own_masks: &Masks, call: Call) {
        let Described {
            mut step,
            images,
            passwords,
        } = call.describe();
        let (operation, arguments) = (
            call.operation,
            json::parse(step.arguments.as_bytes()).unwrap_or_default(),
        );
        let known = self.passwords.entry(id.to_owned()).or_default();
        // A page or an error may repeat what was typed.
        for password in passwords.iter().filter(|password| {
            call.error.is_none()
                && operation.name != "call_tool"
                && password.len() >= SHORTEST_REMEMBERED
        }) {
            let mut one = Masks::default();
            one.add("typed", password);
            known.extend(one);
        }
        let unmasked = step.arguments.clone();
        [own_masks, &self.masks, known]
            .into_iter()
            .for_each(|masks| masking::hide(masks, &mut step));
        let obstacle = match () {
            // It has typed nothing that a replay would miss.
            () if !passwords.is_empty() && call.error.is_some() => None,
            () if !passwords.is_empty() => {
                Some("it typed a password, which is not kept; a secret can be replayed")
            }
            () if step.arguments != unmasked => {
                Some("it has a secret's value in it, which is not kept")
            }
            () if arguments["terminal"].is_object() => {
                Some("what was typed at its terminal is not kept")
            }
            () if call.requests.is_cut => Some("it sent more than is kept"),
            () if CONVERSATIONS.contains(&operation.name.as_str())
                || operation.effect == Effect::Read && operation.is_streaming() =>
            {
                None
            }
            () => Some(""),
        };
        let requests = [
            vec![Bytes::from(operation.name.as_str()), call.request_id],
            call.requests.kept,
        ]
        .concat();
        let sealed = if obstacle == Some("") {
            self.seal(id, &requests)
        } else {
            Vec::new()
        };
        self.append(
            id,
            Record {
                step,
                sealed,
                obstacle: obstacle.unwrap_or_default().to_owned(),
            },
            &images,
        );
    }
}
