//! Simulated boxes: agents that answer a few calls and keep a journal, and have no desktop. Each loopback address is one.

use std::{
    collections::{HashMap, VecDeque},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::SystemTime,
};

use axum::{Router, extract::Request};
use bytes::Bytes;
use deskbox_proto::{
    calls::KEEP_CALL,
    catalog,
    serve::connection,
    transport::Encoded,
    v1::{
        CallMessages, Image, JournalPage, JournalPlace, KeptCall, ScreenshotResponse,
        TakeCallsRequest,
    },
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tokio::{net::TcpListener, sync::watch};
use tonic::{Response, Status, Streaming};

const PORT: u16 = 7900;
pub const FRAME_BYTES: usize = 150_000;

/// How many calls it has forgotten, and the rest.
type Journal = watch::Sender<(u64, VecDeque<KeptCall>)>;

pub fn address(number: usize) -> String {
    format!("127.1.{}.{}:{PORT}", number / 250, number % 250 + 1)
}

/// No two are the same, so that each must be stored.
fn screenshot() -> Vec<u8> {
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    let mut data = vec![0; FRAME_BYTES];
    fastrand::Rng::with_seed(TAKEN.fetch_add(1, Ordering::Relaxed)).fill(&mut data);
    ScreenshotResponse {
        image: Some(Image {
            data: data.into(),
            ..Image::default()
        }),
        ..ScreenshotResponse::default()
    }
    .encode_to_vec()
}

async fn take_calls(journal: &Journal, request: TakeCallsRequest) -> Vec<u8> {
    journal.send_modify(|(forgotten, calls)| {
        while request
            .stored
            .as_ref()
            .is_some_and(|stored| *forgotten < stored.number)
        {
            calls.pop_front();
            *forgotten += 1;
        }
    });
    let mut changes = journal.subscribe();
    let (forgotten, calls) = &*changes
        .wait_for(|(_, calls)| !request.wait || !calls.is_empty())
        .await
        .unwrap();
    let first = Some(JournalPlace {
        run: "simulated".to_owned(),
        number: forgotten + 1,
    });
    let (size, mut total) = (|call: &KeptCall| call.encoded_len() as u64 + 8, 0);
    let count = calls
        .iter()
        .take_while(|call| (total += size(call), total <= request.most_bytes).1)
        .count();
    JournalPage {
        first,
        calls: calls.range(..count).cloned().collect(),
        next_bytes: calls.range(count..).map(size).sum(),
        latest: forgotten + calls.len() as u64,
    }
    .encode_to_vec()
}

async fn answer(
    journal: Arc<Journal>,
    path: String,
    mut request: tonic::Request<Streaming<Bytes>>,
) -> Result<Response<BoxStream<'static, Result<Bytes, Status>>>, Status> {
    let first = request.get_mut().message().await?.unwrap_or_default();
    let response = Bytes::from(match path.rsplit('/').next() {
        Some("WatchCustody") => return Ok(Response::new(stream::pending().boxed())),
        Some("TakeCalls") => {
            take_calls(&journal, TakeCallsRequest::decode(first.clone()).unwrap()).await
        }
        Some("Screenshot") => screenshot(),
        _ => Vec::new(),
    });
    if request.metadata().contains_key(KEEP_CALL.as_str()) {
        let only = |message| {
            Some(CallMessages {
                kept: vec![message],
                ..CallMessages::default()
            })
        };
        let call = KeptCall {
            operation: catalog::at_path(&path).unwrap().name.clone(),
            started_at: Some(SystemTime::now().into()),
            requests: only(first),
            responses: only(response.clone()),
            ..KeptCall::default()
        };
        journal.send_modify(|(_, calls)| calls.push_back(call));
    }
    Ok(Response::new(stream::iter([Ok(response)]).boxed()))
}

/// Only for use in a network of its own, which has nothing but loopback.
pub async fn serve() {
    let (listener, mut journals) = (
        TcpListener::bind(("0.0.0.0", PORT)).await.unwrap(),
        HashMap::<_, Arc<Journal>>::new(),
    );
    while let Ok((stream, _)) = listener.accept().await {
        stream.set_nodelay(true).unwrap();
        let journal = journals
            .entry(stream.local_addr().unwrap())
            .or_default()
            .clone();
        let handle = async move |request: Request| {
            let path = request.uri().path().to_owned();
            let service =
                tower::service_fn(move |request| answer(journal.clone(), path.clone(), request));
            tonic::server::Grpc::new(Encoded)
                .streaming(service, request)
                .await
        };
        tokio::spawn(connection(
            stream,
            Router::new().fallback(handle),
            Default::default(),
        ));
    }
}
