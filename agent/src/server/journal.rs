//! Calls that are kept until an orchestrator has stored them, so that no step ends with a replica.

use std::{
    collections::VecDeque,
    sync::Arc,
    time::{Instant, SystemTime},
};

use axum::{
    body::Body,
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use bytes::{Buf, Bytes, BytesMut};
use deskbox_proto::{
    Error, Result,
    calls::{KEEP_CALL, abandoned},
    catalog::{self, Operation},
    guard::random_hex,
    transport::REQUEST_ID,
    units::to_wire,
    v1::{CallMessages, JournalPage, JournalPlace, KeptCall, TakeCallsRequest, journal_server},
};
use http::HeaderMap;
use http_body_util::BodyExt;
use parking_lot::Mutex;
use prost::Message;
use tokio::sync::watch;

use super::{
    Reply,
    gate::{PREFIX_BYTES, announced_length},
};

/// It counts against the box's memory. Beyond it the oldest calls go, and the trace shows a gap.
const MOST_BYTES: usize = 64 << 20;
const PAGE_BYTES: u64 = 4 << 20;

pub struct Journal {
    run: String,
    kept: watch::Sender<Kept>,
}

#[derive(Default)]
struct Kept {
    calls: VecDeque<KeptCall>,
    forgotten: u64,
    bytes: usize,
}

impl Kept {
    fn forget_while(&mut self, is_due: impl Fn(&Self) -> bool) {
        while is_due(self)
            && let Some(call) = self.calls.pop_front()
        {
            self.bytes -= call.encoded_len();
            self.forgotten += 1;
        }
    }
}

impl Journal {
    pub fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            run: random_hex::<8>()?,
            kept: Default::default(),
        }))
    }
}

#[tonic::async_trait]
impl journal_server::Journal for Journal {
    async fn take_calls(&self, request: tonic::Request<TakeCallsRequest>) -> Reply<JournalPage> {
        let TakeCallsRequest {
            stored,
            wait,
            most_bytes,
        } = request.into_inner();
        if let Some(stored) = stored.filter(|stored| stored.run == self.run) {
            self.kept
                .send_modify(|kept| kept.forget_while(|kept| kept.forgotten < stored.number));
        }
        let mut changes = self.kept.subscribe();
        let kept = changes
            .wait_for(|kept| !wait || !kept.calls.is_empty())
            .await
            .expect("we have the sender");
        // With its tag and its length.
        let totals = |skipped| {
            kept.calls.range(skipped..).scan(0, |total, call| {
                *total += call.encoded_len() as u64 + 8;
                Some(*total)
            })
        };
        let count = totals(0).take_while(|total| *total <= most_bytes).count();
        let next = totals(count)
            .zip(0..)
            .take_while(|(total, index)| *index == 0 || *total <= PAGE_BYTES)
            .last();
        Ok(tonic::Response::new(JournalPage {
            first: Some(JournalPlace {
                run: self.run.clone(),
                number: kept.forgotten + 1,
            }),
            calls: kept.calls.range(..count).cloned().collect(),
            next_bytes: next.map_or(0, |(total, _)| total),
            latest: kept.forgotten + kept.calls.len() as u64,
        }))
    }
}

/// Cuts a body into its messages.
#[derive(Default)]
struct Direction {
    unfinished: BytesMut,
    messages: CallMessages,
}

impl Direction {
    fn add(&mut self, data: &[u8]) {
        self.unfinished.extend_from_slice(data);
        while let Some(length) = announced_length(&self.unfinished)
            .filter(|length| self.unfinished.len() >= PREFIX_BYTES + length)
        {
            self.unfinished.advance(PREFIX_BYTES);
            self.messages
                .push(self.unfinished.split_to(length).freeze());
        }
    }
}

/// It goes into the journal when its answer ends, or its caller leaves.
struct OpenCall {
    journal: Arc<Journal>,
    operation: &'static Operation,
    call: KeptCall,
    began: Instant,
    requests: Direction,
    responses: Direction,
    is_closed: bool,
}

impl OpenCall {
    /// Its caller's next call must come after it, so this does not wait for the body to be dropped.
    fn close_if_last(&mut self, headers: &HeaderMap) {
        if let Some(status) = tonic::Status::from_header_map(headers) {
            self.close((status.code() != tonic::Code::Ok).then(|| status.into()));
        }
    }

    fn close(&mut self, error: Option<Error>) {
        if std::mem::replace(&mut self.is_closed, true) {
            return;
        }
        let call = KeptCall {
            duration: Some(to_wire(self.began.elapsed())),
            requests: Some(std::mem::take(&mut self.requests.messages)),
            responses: Some(std::mem::take(&mut self.responses.messages)),
            error,
            ..std::mem::take(&mut self.call)
        };
        self.journal.kept.send_modify(|kept| {
            kept.bytes += call.encoded_len();
            kept.calls.push_back(call);
            kept.forget_while(|kept| kept.bytes > MOST_BYTES && kept.calls.len() > 1);
        });
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.close(
            (self.responses.messages.is_empty() && !self.operation.is_streaming()).then(abandoned),
        );
    }
}

pub async fn keep(State(journal): State<Arc<Journal>>, request: Request, next: Next) -> Response {
    let [caller, request_id] = [KEEP_CALL, REQUEST_ID].map(|name| {
        request
            .headers()
            .get(name)
            .map(|value| Bytes::copy_from_slice(value.as_bytes()))
    });
    let Some((caller, operation)) =
        caller.and_then(|caller| Some((caller, catalog::at_path(request.uri().path())?)))
    else {
        return next.run(request).await;
    };
    let open = Arc::new(Mutex::new(OpenCall {
        journal,
        operation,
        call: KeptCall {
            operation: operation.name.clone(),
            caller: String::from_utf8_lossy(&caller).into_owned(),
            request_id: request_id.unwrap_or_default(),
            started_at: Some(SystemTime::now().into()),
            ..KeptCall::default()
        },
        began: Instant::now(),
        requests: Direction::default(),
        responses: Direction::default(),
        is_closed: false,
    }));
    let listener = Arc::downgrade(&open);
    let request = request.map(|body| {
        Body::new(body.map_frame(move |frame| {
            if let Some((open, data)) = listener.upgrade().zip(frame.data_ref()) {
                open.lock().requests.add(data);
            }
            frame
        }))
    });
    let response = next.run(request).await;
    open.lock().close_if_last(response.headers());
    if open.lock().is_closed {
        return response;
    }
    response.map(|body| {
        Body::new(body.map_frame(move |frame| {
            let mut open = open.lock();
            frame.data_ref().inspect(|data| open.responses.add(data));
            frame
                .trailers_ref()
                .inspect(|trailers| open.close_if_last(trailers));
            frame
        }))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_are_found_however_a_body_is_cut() {
        for seed in 0..100 {
            let mut random = fastrand::Rng::with_seed(seed);
            let messages: Vec<_> = (0..random.u8(..6))
                .map(|number| vec![number; random.usize(..300)])
                .collect();
            let framed = |message: &Vec<u8>| {
                [
                    &[0][..],
                    &u32::try_from(message.len()).unwrap().to_be_bytes(),
                    message,
                ]
                .concat()
            };
            let (body, mut direction) = (
                messages.iter().flat_map(framed).collect::<Vec<_>>(),
                Direction::default(),
            );
            body.chunks(random.usize(1..400))
                .for_each(|chunk| direction.add(chunk));
            assert_eq!(direction.messages.kept, messages);
        }
    }
}
