//! A tab's console and its requests.

use std::{
    collections::VecDeque,
    time::{Duration, Instant, SystemTime},
};

use deskbox_proto::{
    Result,
    text::shorten,
    units::{bounded_count, to_wire},
    v1::{ConsoleMessage, ConsoleResponse, PageRequest, RequestsResponse, TabLogRequest},
};
use serde_json::Value;

use crate::{
    Tab,
    cdp::{items, string},
    events::LONGEST_URL,
};

const KEPT: u32 = 1000;
const LONGEST_MESSAGE: usize = 2000;

#[derive(Default)]
pub struct Logs {
    console: VecDeque<ConsoleMessage>,
    /// Each with its id, and when it began.
    requests: VecDeque<(String, Instant, PageRequest)>,
}

fn keep<T>(log: &mut VecDeque<T>, entry: T) {
    if log.len() == KEPT as usize {
        log.pop_front();
    }
    log.push_back(entry);
}

/// A value as the console shows it before it is unfolded.
pub fn shown(value: &Value) -> String {
    let preview = &value["preview"];
    let properties = |show: fn(&Value) -> String| {
        let all = items(&preview["properties"])
            .iter()
            .map(show)
            .chain((preview["overflow"] == true).then(|| "…".to_owned()));
        all.collect::<Vec<_>>().join(", ")
    };
    match (&value["value"], string(&value["subtype"])) {
        (Value::String(text), _) => text.clone(),
        (_, "array") if preview.is_object() => {
            format!("[{}]", properties(|item| string(&item["value"]).to_owned()))
        }
        (_, "") if preview.is_object() => format!(
            "{{{}}}",
            properties(|item| format!("{}: {}", string(&item["name"]), string(&item["value"])))
        ),
        (plain, _) => match value["description"].as_str() {
            Some(description) => description.to_owned(),
            None if value["type"] == "undefined" => "undefined".to_owned(),
            None => plain.to_string(),
        },
    }
}

/// Joins a console call's arguments, of which the first may have places such as `%s` for the others.
fn formatted(arguments: &[Value]) -> String {
    let mut rest = arguments.iter().map(shown);
    let first = rest.next().unwrap_or_default();
    let mut pieces = first.split('%');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .starts_with(['s', 'd', 'i', 'f', 'o', 'O', 'c'])
            .then(|| rest.next())
            .flatten()
        {
            Some(_) if piece.starts_with('c') => text += &piece[1..],
            Some(value) => text.extend([&value, &piece[1..]]),
            None => text.extend(["%", piece]),
        }
    }
    rest.fold(text, |text, value| text + " " + &value)
}

impl Logs {
    pub fn take(&mut self, method: &str, params: &Value) {
        match method {
            "Runtime.consoleAPICalled" => self.say(
                string(&params["type"]),
                &formatted(items(&params["args"])),
                &params["stackTrace"]["callFrames"][0],
            ),
            "Runtime.exceptionThrown" => {
                let details = &params["exceptionDetails"];
                let thrown = details.get("exception").map(shown).unwrap_or_default();
                self.say(
                    "error",
                    format!("{} {thrown}", string(&details["text"])).trim(),
                    details,
                );
            }
            "Log.entryAdded" => self.say(
                string(&params["entry"]["level"]),
                string(&params["entry"]["text"]),
                &params["entry"],
            ),
            "Network.requestWillBeSent"
                if !string(&params["request"]["url"]).starts_with("data:") =>
            {
                if let Some(redirect) = params.get("redirectResponse") {
                    self.update(params, true, |request| request.status = status(redirect));
                }
                let request = PageRequest {
                    at: Some(SystemTime::now().into()),
                    method: string(&params["request"]["method"]).to_owned(),
                    url: shorten(string(&params["request"]["url"]), LONGEST_URL),
                    kind: string(&params["type"]).to_lowercase(),
                    ..PageRequest::default()
                };
                keep(
                    &mut self.requests,
                    (
                        string(&params["requestId"]).to_owned(),
                        Instant::now(),
                        request,
                    ),
                );
            }
            "Network.responseReceived" => self.update(params, false, |request| {
                request.status = status(&params["response"])
            }),
            "Network.loadingFinished" => self.update(params, true, |request| {
                request.size_bytes = crate::downloads::byte_count(&params["encodedDataLength"])
            }),
            "Network.loadingFailed" => self.update(params, true, |request| {
                request.failure = string(&params["errorText"]).to_owned()
            }),
            _ => {}
        }
    }

    fn say(&mut self, kind: &str, text: &str, place: &Value) {
        let level = match kind {
            "error" | "assert" => "error",
            "debug" | "verbose" => "debug",
            "warning" | "info" => kind,
            _ => "log",
        };
        let line = place["lineNumber"]
            .as_u64()
            .map(|line| format!(":{}", line + 1))
            .unwrap_or_default();
        let source = place["url"]
            .as_str()
            .filter(|url| !url.is_empty())
            .map(|url| shorten(url, 200) + &line);
        let message = ConsoleMessage {
            at: Some(SystemTime::now().into()),
            level: level.to_owned(),
            text: shorten(text, LONGEST_MESSAGE),
            source: source.unwrap_or_default(),
        };
        keep(&mut self.console, message);
    }

    fn update(&mut self, params: &Value, is_over: bool, change: impl FnOnce(&mut PageRequest)) {
        if let Some((_, began, request)) = self
            .requests
            .iter_mut()
            .rfind(|(id, ..)| params["requestId"] == *id)
        {
            change(request);
            request.duration =
                is_over.then(|| to_wire(began.elapsed().max(Duration::from_millis(1))));
        }
    }
}

fn status(response: &Value) -> u32 {
    response["status"]
        .as_u64()
        .and_then(|status| status.try_into().ok())
        .unwrap_or(0)
}

/// The last entries that the request asks for, and how many come before them.
fn latest<'a, T: Clone + 'a>(
    entries: impl Iterator<Item = &'a T>,
    request: &TabLogRequest,
    facts: impl Fn(&T) -> (bool, &str),
) -> Result<(Vec<T>, u32)> {
    let (limit, filter) = (
        bounded_count("limit", request.limit, 100, KEPT)?,
        request.filter.to_lowercase(),
    );
    let is_wanted = |entry: &&T| {
        let (is_error, text) = facts(entry);
        (is_error || !request.errors) && text.to_lowercase().contains(&filter)
    };
    let wanted: Vec<_> = entries.filter(is_wanted).collect();
    let omitted = u32::try_from(wanted.len())
        .unwrap_or(KEPT)
        .saturating_sub(limit);
    Ok((
        wanted.into_iter().skip(omitted as usize).cloned().collect(),
        omitted,
    ))
}

impl Tab {
    pub fn console(&self, request: &TabLogRequest) -> Result<ConsoleResponse> {
        let (messages, omitted) =
            latest(self.state.lock().logs.console.iter(), request, |message| {
                (message.level == "error", &message.text)
            })?;
        Ok(ConsoleResponse { messages, omitted })
    }

    pub fn requests(&self, request: &TabLogRequest) -> Result<RequestsResponse> {
        let state = self.state.lock();
        let all = state.logs.requests.iter().map(|(.., request)| request);
        let (requests, omitted) = latest(all, request, |request| {
            (
                request.status >= 400 || !request.failure.is_empty(),
                &request.url,
            )
        })?;
        Ok(RequestsResponse { requests, omitted })
    }
}
