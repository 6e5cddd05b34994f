//! Request ids. A call that has one runs at most once, and sending it again gives the first answer.

use std::{
    collections::{HashSet, VecDeque},
    fs::File,
    hash::{DefaultHasher, Hash, Hasher},
    io::Write,
    sync::Arc,
};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use bytes::Bytes;
use deskbox_proto::{
    Error, Result, catalog,
    transport::{MAX_MESSAGE_BYTES, REQUEST_ID},
    v1::Effect,
};
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use crate::session::state_folder;

const IDS_KEPT: usize = 100_000;
const ANSWERS_KEPT: usize = 1000;
const ANSWER_BYTES_KEPT: usize = 16 << 20;

#[derive(Clone, Default)]
struct Answer {
    headers: HeaderMap,
    body: Bytes,
    trailers: Option<HeaderMap>,
}

struct Call {
    id: u64,
    request: u64,
    answer: Arc<SetOnce<Answer>>,
}

#[derive(Default)]
pub struct Ledger {
    /// Hashes of every id that has been seen, oldest first. They are in a file too, for the next server.
    ids: VecDeque<u64>,
    known: HashSet<u64>,
    calls: VecDeque<Call>,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn journal() -> String {
    format!("{}/requests", state_folder())
}

impl Ledger {
    pub fn load() -> Arc<Mutex<Self>> {
        let bytes = std::fs::read(journal()).unwrap_or_default();
        let ids: VecDeque<_> = bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_ne_bytes)
            .collect();
        Arc::new(Mutex::new(Self {
            known: ids.iter().copied().collect(),
            ids,
            calls: VecDeque::new(),
        }))
    }

    /// Whether this is the first call with this id.
    fn claim(&mut self, id: u64) -> Result<bool> {
        if self.known.contains(&id) {
            return Ok(false);
        }
        if self.ids.len() >= 2 * IDS_KEPT {
            self.ids.drain(..IDS_KEPT);
            self.known = self.ids.iter().copied().collect();
            std::fs::write(
                journal(),
                self.ids
                    .iter()
                    .flat_map(|id| id.to_ne_bytes())
                    .collect::<Vec<_>>(),
            )?;
        }
        File::options()
            .create(true)
            .append(true)
            .open(journal())?
            .write_all(&id.to_ne_bytes())?;
        self.ids.push_back(id);
        Ok(self.known.insert(id))
    }

    /// The place of the call's answer, and whether it is ours to fill.
    fn enter(&mut self, id: u64, request: u64) -> Result<(Arc<SetOnce<Answer>>, bool)> {
        if !self.claim(id)? {
            return match self.calls.iter().find(|call| call.id == id) {
                Some(call) if call.request == request => Ok((call.answer.clone(), false)),
                Some(_) => Err(
                    Error::invalid("that request id was used for another request")
                        .with_hint("give each request an id of its own"),
                ),
                None => Err(already_used()),
            };
        }
        let mut bytes = 0;
        let within_budget = self
            .calls
            .iter()
            .rev()
            .take(ANSWERS_KEPT)
            .take_while(|call| {
                bytes += call.answer.get().map_or(0, |answer| answer.body.len());
                bytes <= ANSWER_BYTES_KEPT
            });
        let excess = self.calls.len() - within_budget.count();
        self.calls.drain(..excess);
        let answer = Arc::<SetOnce<Answer>>::default();
        self.calls.push_back(Call {
            id,
            request,
            answer: answer.clone(),
        });
        Ok((answer, true))
    }
}

fn already_used() -> Error {
    Error::precondition(
        "a call with that request id has already been made, and its answer is not kept",
    )
    .with_hint("look at the box to see what it did")
}

pub async fn at_most_once(
    State(ledger): State<Arc<Mutex<Ledger>>>,
    request: Request,
    next: Next,
) -> Response {
    match request.headers().get(REQUEST_ID).map(hash) {
        Some(id) => once(&ledger, id, request, next)
            .await
            .unwrap_or_else(|error| tonic::Status::from(error).into_http()),
        None => next.run(request).await,
    }
}

async fn once(ledger: &Mutex<Ledger>, id: u64, request: Request, next: Next) -> Result<Response> {
    let operation = catalog::at_path(request.uri().path());
    let Some(operation) = operation.filter(|operation| operation.effect != Effect::Read) else {
        return Ok(next.run(request).await);
    };
    if operation.is_streaming() {
        let is_first = ledger.lock().claim(id)?;
        return if is_first {
            Ok(next.run(request).await)
        } else {
            Err(already_used())
        };
    }
    let (head, body) = request.into_parts();
    let body = axum::body::to_bytes(body, 2 * MAX_MESSAGE_BYTES)
        .await
        .map_err(|error| Error::unavailable(error.to_string()))?;
    let (slot, is_first) = ledger.lock().enter(id, hash((&operation.name, &body)))?;
    if is_first {
        let slot = slot.clone();
        // It runs on when its caller leaves, for the retry to find.
        tokio::spawn(async move {
            let (head, body) = next
                .run(Request::from_parts(head, body.into()))
                .await
                .into_parts();
            let whole = body.collect().await.unwrap_or_default();
            let _ = slot.set(Answer {
                headers: head.headers,
                trailers: whole.trailers().cloned(),
                body: whole.to_bytes(),
            });
        });
    }
    let Answer {
        headers,
        body,
        trailers,
    } = slot.wait().await.clone();
    let body = match trailers {
        Some(trailers) => {
            Body::new(Full::new(body).with_trailers(std::future::ready(Some(Ok(trailers)))))
        }
        None => Body::empty(),
    };
    let mut response = Response::new(body);
    *response.headers_mut() = headers;
    Ok(response)
}
