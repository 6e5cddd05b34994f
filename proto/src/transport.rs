//! The client side of a gRPC connection, whether it crosses a socket or stays in the process.

use std::{
    io,
    sync::Arc,
    task::{Context, Poll},
    time::{Duration, Instant},
};

use bytes::{Buf, BufMut, Bytes};
use futures::{
    FutureExt, Stream, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use hyper_util::rt::TokioIo;
use prost::Message;
use prost_reflect::DynamicMessage;
use tokio::io::{AsyncRead, AsyncWrite};
use tonic::{
    Status, Streaming,
    body::Body,
    codec::{Codec, DecodeBuf, Decoder, EncodeBuf, Encoder},
    transport::Endpoint,
};
use tower::{Service, ServiceExt, util::BoxCloneSyncService};

use crate::{Error, Result, catalog::Operation, error::root_cause, v1::Effect};

/// The header, or gRPC metadata, that makes it safe to send a box operation again.
pub const REQUEST_ID: http::HeaderName = http::HeaderName::from_static("idempotency-key");

/// The header that says which program is calling, for screen leases.
pub const HOLDER: http::HeaderName = http::HeaderName::from_static("deskbox-holder");
/// It marks the orchestrator's own calls to an agent, which nothing holds up. A caller's is not passed on.
pub const OWN_CALL: http::HeaderName = http::HeaderName::from_static("deskbox-own-call");
/// The metadata that carries `LentSecrets` to an agent.
pub const SECRETS: &str = "deskbox-secrets-bin";

/// The largest request. Bulk data travels as a stream of smaller messages.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// The largest response, which has room for a PNG of the largest screen full of noise.
pub const MAX_RESPONSE_BYTES: usize = 256 << 20;

// A screenshot should cross in one frame, without waiting for a window update.
pub(crate) const FRAME_BYTES: u32 = 1 << 20;
pub(crate) const STREAM_WINDOW_BYTES: u32 = 2 << 20;
// Far larger than a stream's, so that stalled streams do not hold up the others.
pub(crate) const CONNECTION_WINDOW_BYTES: u32 = 1 << 30;

/// A call to a peer that has frozen fails after twice this. Idle connections are never pinged.
const KEEPALIVE: Duration = Duration::from_secs(30);
const FRESHNESS: Duration = Duration::from_millis(250);

pub type Messages = BoxStream<'static, Result<DynamicMessage>>;

type Request = http::Request<Body>;
type Response = http::Response<Body>;

/// Something that answers gRPC calls. The generated clients accept it.
#[derive(Clone)]
pub struct Transport(BoxCloneSyncService<Request, Response, Status>);

impl Transport {
    /// Calls that never leave the process.
    pub fn in_process(router: axum::Router) -> Self {
        let service = router
            .into_service::<Body>()
            .map_response(|response| response.map(Body::new));
        Self(BoxCloneSyncService::new(
            service.map_err(|never| match never {}),
        ))
    }

    /// Calls over streams that `dial` opens: on first use, and again whenever one has broken.
    pub fn dialing<Dial, Dialed, Io>(origin: http::Uri, dial: Dial) -> Self
    where
        Dial: Fn() -> Dialed + Send + Sync + 'static,
        Dialed: Future<Output = Result<Io>> + Send + 'static,
        Io: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let dial = Arc::new(dial);
        let connector = tower::service_fn(move |_| {
            let dial = dial.clone();
            async move {
                loop {
                    // The channel stops polling when its caller leaves, and a dial may hold a lock that others need.
                    let dialed =
                        tokio::spawn(dial().map(|outcome| (outcome, Instant::now()))).await;
                    let (outcome, ended) =
                        dialed.map_err(|error| Error::internal(error.to_string()))?;
                    // The next caller must not be told of a peer that has been replaced since.
                    if ended.elapsed() < FRESHNESS {
                        return outcome.map(TokioIo::new);
                    }
                }
            }
        });
        let channel = Endpoint::from(origin)
            .http2_keep_alive_interval(KEEPALIVE)
            .keep_alive_timeout(KEEPALIVE)
            .max_frame_size(FRAME_BYTES)
            .initial_stream_window_size(STREAM_WINDOW_BYTES)
            .initial_connection_window_size(CONNECTION_WINDOW_BYTES)
            .connect_with_connector_lazy(connector);
        Self(BoxCloneSyncService::new(
            channel.map_err(|error| explain(&error)),
        ))
    }

    /// Adds a header to every call. Of two with one name, the one that was added last holds.
    #[must_use]
    pub fn with_header(self, name: http::HeaderName, value: http::HeaderValue) -> Self {
        Self(BoxCloneSyncService::new(self.0.map_request(
            move |mut request: Request| {
                request
                    .headers_mut()
                    .entry(&name)
                    .or_insert_with(|| value.clone());
                request
            },
        )))
    }

    /// Marks every call as one that nothing holds up.
    #[must_use]
    pub fn unhindered(self) -> Self {
        self.with_header(OWN_CALL, 1.into())
    }

    /// Attaches a value to every call, for a handler in this process.
    #[must_use]
    pub fn with_extension(self, value: impl Clone + Send + Sync + 'static) -> Self {
        Self(BoxCloneSyncService::new(self.0.map_request(
            move |mut request: Request| {
                request.extensions_mut().insert(value.clone());
                request
            },
        )))
    }

    /// Gives every call the request id and the holder that a caller has sent, and none of their other headers.
    #[must_use]
    pub fn on_behalf_of(self, caller: &http::HeaderMap) -> Self {
        let given = [REQUEST_ID, HOLDER]
            .into_iter()
            .filter_map(|name| Some((caller.get(&name)?.clone(), name)));
        given.fold(self, |transport, (value, name)| {
            transport.with_header(name, value)
        })
    }

    /// Calls any operation with encoded messages. On the wire, every kind of call is a stream.
    pub async fn call_encoded(
        &self,
        operation: &Operation,
        requests: impl Stream<Item = Bytes> + Send + 'static,
    ) -> Result<Streaming<Bytes>, Status> {
        let mut client =
            tonic::client::Grpc::new(self.clone()).max_decoding_message_size(MAX_RESPONSE_BYTES);
        client.ready().await?;
        let request = tonic::Request::new(requests);
        let response = client
            .streaming(request, operation.grpc_path.clone(), Encoded)
            .await?;
        Ok(response.into_inner())
    }

    /// Calls a unary operation. A read is sent again if the connection broke, since its peer may just have restarted.
    pub async fn call_unary(&self, operation: &Operation, request: Bytes) -> Result<Bytes, Status> {
        let call = async || {
            let mut responses = self
                .call_encoded(operation, stream::iter([request.clone()]))
                .await?;
            let response = responses.message().await?;
            responses.trailers().await?;
            response.ok_or_else(|| Status::unavailable("the call ended without an answer"))
        };
        match call().await {
            Err(status)
                if operation.effect == Effect::Read && Error::carried_by(&status).is_none() =>
            {
                call().await
            }
            answer => answer,
        }
    }

    /// Calls any operation. `rest` is for a client stream, and an error in it breaks the call off.
    pub async fn call_dynamic(
        &self,
        operation: &Operation,
        first: DynamicMessage,
        rest: Messages,
    ) -> Result<Messages> {
        let encode = |request: DynamicMessage| Bytes::from(request.encode_to_vec());
        let responses = if operation.is_streaming() {
            let (rest, failure) = until_failure(rest);
            let mut failure = failure.map(Status::from).boxed();
            let responses = tokio::select! {
                biased;
                status = &mut failure => return Err(status.into()),
                responses = self.call_encoded(operation, stream::iter([first]).chain(rest).map(encode)) => responses?,
            };
            stream::unfold(Some((responses, failure)), async |state| {
                let (mut responses, mut failure) = state?;
                tokio::select! {
                    biased;
                    status = &mut failure => Some((Err(status), None)),
                    response = responses.next() => Some((response?, Some((responses, failure)))),
                }
            })
            .fuse()
            .boxed()
        } else {
            stream::iter([self.call_unary(operation, encode(first)).await]).boxed()
        };
        let output = operation.method.output();
        let decode = move |response: Result<Bytes, Status>| {
            DynamicMessage::decode(output.clone(), response?)
                .map_err(|error| Error::internal(format!("the answer is malformed: {error}")))
        };
        Ok(responses.map(decode).boxed())
    }
}

/// gRPC's requests cannot fail. So they end at an error, and the future, which otherwise never resolves, gives it.
pub fn until_failure<T>(
    items: impl Stream<Item = Result<T>>,
) -> (impl Stream<Item = T>, impl Future<Output = Error>) {
    let (sender, failure) = tokio::sync::oneshot::channel();
    let items = items.scan(Some(sender), |sender, item| {
        std::future::ready(
            item.map_err(|error| sender.take().map(|sender| sender.send(error)))
                .ok(),
        )
    });
    (
        items,
        failure.then(async |failure| match failure {
            Ok(error) => error,
            Err(_) => std::future::pending().await,
        }),
    )
}

/// Keeps a dialer's own error. Anything else is a broken connection, and carries no [`Error`].
fn explain(error: &tonic::transport::Error) -> Status {
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |cause| {
        cause.source()
    });
    match causes.find_map(|cause| cause.downcast_ref::<Error>()) {
        Some(ours) => ours.clone().into(),
        None => Status::unavailable(format!("the connection broke: {}", root_cause(error))),
    }
}

impl Service<Request> for Transport {
    type Response = Response;
    type Error = Status;
    type Future = BoxFuture<'static, Result<Response, Status>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Status>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        self.0.call(request)
    }
}

/// A codec that leaves messages as they are on the wire.
#[derive(Clone, Copy)]
pub struct Encoded;

impl Codec for Encoded {
    type Encode = Bytes;
    type Decode = Bytes;
    type Encoder = Self;
    type Decoder = Self;

    fn encoder(&mut self) -> Self {
        Self
    }

    fn decoder(&mut self) -> Self {
        Self
    }
}

impl Encoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn encode(&mut self, message: Bytes, buffer: &mut EncodeBuf<'_>) -> Result<(), Status> {
        buffer.put_slice(&message);
        Ok(())
    }
}

impl Decoder for Encoded {
    type Item = Bytes;
    type Error = Status;

    fn decode(&mut self, buffer: &mut DecodeBuf<'_>) -> Result<Option<Bytes>, Status> {
        Ok(Some(buffer.copy_to_bytes(buffer.remaining())))
    }
}

/// Runs `action` with an address for the Unix socket at `path`, however long that path is.
pub fn with_socket_address<T>(
    path: &std::path::Path,
    action: impl FnOnce(&std::path::Path) -> io::Result<T>,
) -> io::Result<T> {
    use std::os::fd::AsRawFd;
    match (path.parent(), path.file_name()) {
        // An address holds about 100 bytes, so a long path goes through its open folder.
        (Some(parent), Some(name)) if path.as_os_str().len() > 100 => {
            let folder = std::fs::File::open(parent)?;
            action(
                &std::path::Path::new("/proc/self/fd")
                    .join(folder.as_raw_fd().to_string())
                    .join(name),
            )
        }
        _ => action(path),
    }
}

pub fn connect_unix(path: &std::path::Path) -> io::Result<tokio::net::UnixStream> {
    let stream = with_socket_address(path, |address| {
        std::os::unix::net::UnixStream::connect(address)
    })?;
    stream.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(stream)
}

#[cfg(test)]
mod tests {
    use tokio::sync::Notify;

    use super::*;
    use crate::v1::{ListBoxesRequest, fleet_client::FleetClient};

    #[tokio::test]
    async fn a_dial_goes_on_when_its_caller_has_left_and_the_next_caller_gets_its_own() {
        let steps = Arc::new([const { Notify::const_new() }; 3]);
        let ([begun, may_end, ended], shared) = (&*steps, steps.clone());
        let transport = Transport::dialing(http::Uri::from_static("http://box"), move || {
            let steps = shared.clone();
            async move {
                steps[0].notify_one();
                steps[1].notified().await;
                steps[2].notify_one();
                Err::<tokio::io::Empty, _>(Error::unavailable("it was down"))
            }
        });
        let mut client = FleetClient::new(transport);
        tokio::select! {
            _ = client.list_boxes(ListBoxesRequest::default()) => unreachable!(),
            () = begun.notified() => {}
        }
        may_end.notify_one();
        tokio::time::timeout(Duration::from_secs(10), ended.notified())
            .await
            .unwrap();
        tokio::time::sleep(FRESHNESS * 2).await;
        tokio::select! {
            answer = client.list_boxes(ListBoxesRequest::default()) => panic!("{answer:?}"),
            () = begun.notified() => {}
        }
    }
}
