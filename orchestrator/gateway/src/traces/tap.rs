//! Collecting a call's messages as they pass.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use bytes::Bytes;
use deskbox_fleet::{Call, Fleet, Visit};
use deskbox_proto::{
    Error, ErrorCode,
    calls::{KEEP_CALL, abandoned},
    catalog::Operation,
    transport::{REQUEST_ID, Transport},
};
use parking_lot::Mutex;

use crate::caller::Caller;

/// They say nothing of what was done with a box.
const UNTRACED: [&str; 3] = ["events", "ready", "confinement"];

/// The call is traced when its answer ends, or its caller leaves.
pub struct Tap {
    fleet: Arc<Fleet>,
    visit: Arc<Visit>,
    call: Mutex<(Option<Call>, Option<Error>)>,
    /// The agent's journal has the call, and this need not trace it.
    is_in_journal: AtomicBool,
}

impl Tap {
    pub fn open(
        fleet: &Arc<Fleet>,
        visit: &Arc<Visit>,
        caller: &Caller,
        operation: &'static Operation,
        first: &Bytes,
        headers: &http::HeaderMap,
    ) -> Arc<Self> {
        let is_traced = !caller.is_dashboard
            && !UNTRACED.contains(&operation.name.as_str())
            && fleet.is_traced(visit);
        let mut call =
            is_traced.then(|| Call::begin(operation, caller.token_name(), first.clone()));
        if let Some((call, id)) = call.as_mut().zip(headers.get(REQUEST_ID)) {
            call.request_id = Bytes::copy_from_slice(id.as_bytes());
        }
        Arc::new(Self {
            fleet: fleet.clone(),
            visit: visit.clone(),
            call: Mutex::new((call, None)),
            is_in_journal: AtomicBool::default(),
        })
    }

    /// Among replicas, the agent keeps the call, so that its step does not end with this one.
    pub fn hand_over(&self, agent: Transport, caller: &Caller) -> Transport {
        match http::HeaderValue::from_str(caller.token_name()) {
            Ok(name) if self.fleet.has_replicas() && self.call.lock().0.is_some() => {
                self.is_in_journal.store(true, Ordering::Relaxed);
                agent.with_header(KEEP_CALL, name)
            }
            _ => agent,
        }
    }

    /// A call whose connection has failed may never have reached the journal.
    pub fn broke(&self, status: &tonic::Status) {
        if Error::carried_by(status).is_none_or(|error| error.code() == ErrorCode::Unavailable) {
            self.is_in_journal.store(false, Ordering::Relaxed);
        }
    }

    pub fn sent(&self, request: &Bytes) {
        self.call
            .lock()
            .0
            .iter_mut()
            .for_each(|call| call.requests.push(request.clone()));
    }

    pub fn answered(&self, response: &Bytes) {
        self.call
            .lock()
            .0
            .iter_mut()
            .for_each(|call| call.responses.push(response.clone()));
    }

    pub fn failed(&self, error: &Error) {
        self.call.lock().1 = Some(error.clone());
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        if let (Some(call), error) = std::mem::take(self.call.get_mut())
            && !*self.is_in_journal.get_mut()
        {
            let is_unanswered = call.responses.is_empty() && !call.operation.is_streaming();
            let error = error.or_else(|| is_unanswered.then(abandoned));
            self.fleet.trace_visit(&self.visit, call.ended(error));
        }
    }
}
