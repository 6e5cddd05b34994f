//! What Prometheus is told.

use std::time::Duration;

use deskbox_proto::{
    Error, ErrorCode,
    json::short_form,
    v1::{BoxState, ListBoxesRequest},
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::Fleet;

type Labels = Vec<(&'static str, String)>;

pub struct Metrics {
    creations: Family<Labels, Counter>,
    creation_seconds: Histogram,
    warm_starts: Counter,
    calls: Family<Labels, Counter>,
    call_seconds: Family<Labels, Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            creations: Family::default(),
            creation_seconds: Histogram::new(exponential_buckets(0.005, 2.0, 16)),
            warm_starts: Counter::default(),
            calls: Family::default(),
            call_seconds: Family::new_with_constructor(|| {
                Histogram::new(exponential_buckets(0.0005, 3.0, 11))
            }),
        }
    }
}

fn code_of<T>(outcome: Result<T, &Error>) -> (&'static str, String) {
    (
        "code",
        outcome.map_or_else(
            |error| short_form::<ErrorCode>(error.code().as_str_name()),
            |_| "ok".to_owned(),
        ),
    )
}

impl Metrics {
    pub(crate) fn count_creation(&self, outcome: Result<Duration, &Error>) {
        self.creations.get_or_create(&vec![code_of(outcome)]).inc();
        if let Ok(took) = outcome {
            self.creation_seconds.observe(took.as_secs_f64());
        }
    }

    pub(crate) fn count_warm_start(&self) {
        self.warm_starts.inc();
    }

    pub fn count_call(&self, operation: &str, took: Duration, failure: Option<&Error>) {
        let name = ("operation", operation.to_owned());
        self.calls
            .get_or_create(&vec![name.clone(), code_of(failure.map_or(Ok(()), Err))])
            .inc();
        self.call_seconds
            .get_or_create(&vec![name])
            .observe(took.as_secs_f64());
    }
}

impl Fleet {
    /// In the OpenMetrics text format.
    pub fn report_metrics(&self) -> String {
        let [boxes, capacity, pooled] = [(); 3].map(|()| Family::<Labels, Gauge>::default());
        let of_state = |runtime: &str, state: BoxState| {
            vec![
                ("runtime", runtime.to_owned()),
                ("state", short_form::<BoxState>(state.as_str_name())),
            ]
        };
        for room in self.hosts.all().iter().map(|host| host.room()) {
            // A series that is absent while it is zero breaks alerts.
            for state in (1..).map_while(|number| BoxState::try_from(number).ok()) {
                boxes.get_or_create(&of_state(&room.runtime, state)).set(0);
            }
            capacity
                .get_or_create(&vec![("runtime", room.runtime)])
                .set(room.boxes.into());
        }
        for info in self.list(&ListBoxesRequest::default()) {
            boxes
                .get_or_create(&of_state(&info.runtime, info.state()))
                .inc();
        }
        for info in self.pools() {
            pooled
                .get_or_create(&vec![("pool", info.pool.unwrap_or_default().name)])
                .set(info.ready.into());
        }
        let queued = Gauge::<i64>::default();
        queued.set(self.scheduler.queued().try_into().unwrap_or(i64::MAX));

        let leading = Gauge::<i64>::default();
        leading.set(self.is_leading().into());

        let (mut all, kept) = (Registry::with_prefix("deskbox"), &self.metrics);
        all.register(
            "leading",
            "Whether this server leads, and so counts creations, pools and the queue",
            leading,
        );
        all.register("boxes", "Boxes outside pools", boxes);
        all.register(
            "runtime_max_boxes",
            "How many boxes a runtime may run",
            capacity,
        );
        all.register("pool_ready_boxes", "Boxes that wait in a pool", pooled);
        all.register("queued_requests", "Requests that wait for room", queued);
        all.register("creations", "Requests for a box", kept.creations.clone());
        all.register(
            "creation_seconds",
            "Time until a box was ready",
            kept.creation_seconds.clone(),
        );
        all.register(
            "warm_starts",
            "Boxes that came from a pool",
            kept.warm_starts.clone(),
        );
        all.register("box_calls", "Calls to boxes", kept.calls.clone());
        all.register(
            "box_call_seconds",
            "Time until a box answered, or began its stream",
            kept.call_seconds.clone(),
        );
        let mut text = String::new();
        encode(&mut text, &all).expect("writing to memory does not fail");
        text
    }
}
