//! Passes every box operation to its box's agent, without decoding more than the box's name.

use std::sync::Arc;

use axum::{Router, extract::Request, routing::post};
use bytes::Bytes;
use deskbox_fleet::Fleet;
use deskbox_proto::{
    Error,
    catalog::{self, Operation},
    transport::{Encoded, MAX_MESSAGE_BYTES, REQUEST_ID},
    v1::{BoxRequest, Effect, Scope},
};
use futures::{
    StreamExt, TryStreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tonic::{Response, Status, Streaming};

type Responses = BoxStream<'static, Result<Bytes, Status>>;

pub fn add_routes(router: Router, fleet: &Arc<Fleet>) -> Router {
    let operations = catalog::operations()
        .iter()
        .filter(|operation| operation.scope == Scope::Box);
    operations.fold(router, |router, operation| {
        let fleet = fleet.clone();
        let handle = async move |request: Request| {
            let service = tower::service_fn(|request: tonic::Request<Streaming<Bytes>>| {
                forward(fleet.clone(), operation, request)
            });
            tonic::server::Grpc::new(Encoded)
                .max_decoding_message_size(MAX_MESSAGE_BYTES)
                .streaming(service, request)
                .await
        };
        router.route(operation.grpc_path.path(), post(handle))
    })
}

async fn forward(
    fleet: Arc<Fleet>,
    operation: &'static Operation,
    request: tonic::Request<Streaming<Bytes>>,
) -> Result<Response<Responses>, Status> {
    let (metadata, _, mut requests) = request.into_parts();
    let first = requests
        .message()
        .await
        .map_err(Error::from)?
        .unwrap_or_default();
    // Every box request has its box in field 1, and the other fields are skipped as unknown.
    let selector = BoxRequest::decode(first.clone())
        .map_err(|error| Error::invalid(format!("the request is malformed: {error}")))?
        .r#box;
    let agent = fleet
        .agent(&selector)?
        .with_request_id(metadata.into_headers().get(REQUEST_ID));
    let explain = move |status: Status| explain(&fleet, &selector, operation, status);

    if operation.is_streaming() {
        let rest = tokio_stream::StreamExt::map_while(requests, Result::ok);
        let responses = agent
            .call_encoded(operation, stream::iter([first]).chain(rest))
            .await
            .map_err(&explain)?;
        return Ok(Response::new(responses.map_err(explain).boxed()));
    }
    let response = agent.call_unary(operation, first).await.map_err(explain)?;
    Ok(Response::new(stream::iter([Ok(response)]).boxed()))
}

/// Gives a failed call the one error shape. Nothing else of a box's status reaches the caller.
fn explain(fleet: &Fleet, selector: &str, operation: &Operation, status: Status) -> Status {
    let error = Error::carried_by(&status)
        .or_else(|| fleet.agent(selector).err())
        .unwrap_or_else(|| match status.code() {
            tonic::Code::Unimplemented => Error::unsupported(format!(
                "the box's agent is too old for `{}`",
                operation.name
            ))
            .with_hint("start a new box"),
            _ if operation.effect == Effect::Read => Error::from(status)
                .within("the box's agent")
                .with_retry(true),
            _ => Error::from(status)
                .within("the box's agent")
                .with_hint("the call may or may not have taken effect; look before you repeat it"),
        });
    error.into()
}
