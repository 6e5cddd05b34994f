//! A call that has not been sent yet.

use deskbox_proto::{
    Error, Result,
    transport::{MAX_RESPONSE_BYTES, Transport},
};
use futures::{FutureExt, StreamExt, TryStreamExt, future::BoxFuture, stream::BoxStream};
use http::uri::PathAndQuery;
use prost::Message;
use tonic::client::Grpc;
use tonic_prost::ProstCodec;

use crate::Client;

/// Dropping it ends the call.
pub type Replies<T> = BoxStream<'static, Result<T>>;

type Sender<Request, Output> =
    fn(Grpc<Transport>, PathAndQuery, Request) -> BoxFuture<'static, Result<Output>>;

/// Awaiting it sends it.
#[must_use = "a call is sent only when it is awaited"]
pub struct Call<Request, Output> {
    client: Result<Client>,
    path: &'static str,
    request: Request,
    send: Sender<Request, Output>,
}

impl<Request, Output> Call<Request, Output> {
    /// Sets the fields that the method does not take.
    pub fn with(mut self, change: impl FnOnce(&mut Request)) -> Self {
        change(&mut self.request);
        self
    }

    /// With the same id, a box operation or a creation runs at most once.
    pub fn request_id(mut self, id: &str) -> Self {
        self.client = self.client.and_then(|client| client.with_request_id(id));
        self
    }
}

impl<Request: Message + 'static, Response: Message + Default + 'static> Call<Request, Response> {
    pub(crate) fn unary(client: &Client, path: &'static str, request: Request) -> Self {
        let send: Sender<Request, Response> = |mut grpc, path, request| {
            async move {
                Ok(grpc
                    .unary(tonic::Request::new(request), path, ProstCodec::default())
                    .await?
                    .into_inner())
            }
            .boxed()
        };
        Self {
            client: Ok(client.clone()),
            path,
            request,
            send,
        }
    }
}

impl<Request: Message + 'static, Response: Message + Default + 'static>
    Call<Request, Replies<Response>>
{
    pub(crate) fn streaming(client: &Client, path: &'static str, request: Request) -> Self {
        let send: Sender<Request, Replies<Response>> = |mut grpc, path, request| {
            async move {
                let responses = grpc
                    .server_streaming(tonic::Request::new(request), path, ProstCodec::default())
                    .await?;
                Ok(responses.into_inner().map_err(Error::from).boxed())
            }
            .boxed()
        };
        Self {
            client: Ok(client.clone()),
            path,
            request,
            send,
        }
    }
}

impl<Request: Send + 'static, Output: 'static> IntoFuture for Call<Request, Output> {
    type Output = Result<Output>;
    type IntoFuture = BoxFuture<'static, Result<Output>>;

    fn into_future(self) -> Self::IntoFuture {
        async move {
            let mut grpc =
                Grpc::new(self.client?.transport()).max_decoding_message_size(MAX_RESPONSE_BYTES);
            grpc.ready().await?;
            (self.send)(grpc, PathAndQuery::from_static(self.path), self.request).await
        }
        .boxed()
    }
}
