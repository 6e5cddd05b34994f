//! Passes every box operation to its box's agent, without decoding more than the box's name.

use std::{sync::Arc, time::Instant};

use axum::{Router, extract::Request, routing::post};
use bytes::Bytes;
use deskbox_fleet::{Fleet, Visit};
use deskbox_proto::{
    Error,
    catalog::{self, Operation},
    transport::{Encoded, MAX_MESSAGE_BYTES},
    v1::{BoxRequest, Effect, Scope},
};
use futures::{
    StreamExt,
    stream::{self, BoxStream},
};
use prost::Message;
use tonic::{Response, Status, Streaming};

use crate::{caller::Caller, secrets, traces::tap::Tap};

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
    let (caller, (metadata, _, mut requests)) = (Caller::of(&request), request.into_parts());
    let first = requests
        .message()
        .await
        .map_err(Error::from)?
        .unwrap_or_default();
    // Every box request has its box in field 1, and the other fields are skipped as unknown.
    let selector = BoxRequest::decode(first.clone())
        .map_err(|error| Error::invalid(format!("the request is malformed: {error}")))?
        .r#box;
    caller.check_may_send(operation, &first)?;
    let id = caller.select(&fleet, &selector)?;
    let visit = if caller.is_dashboard {
        fleet.glance(&id)?
    } else {
        fleet.visit(&id).await?
    };
    let (began, visit) = (Instant::now(), Arc::new(visit));
    let headers = metadata.into_headers();
    let tap = Tap::open(&fleet, &visit, &caller, operation, &first, &headers);
    let agent = if caller.is_dashboard && caller.is_admin() {
        visit.own_agent()
    } else {
        visit.agent()
    };
    let mut agent = agent.on_behalf_of(&headers);
    let secrets = secrets::named_in(operation, &first);
    if !secrets.is_empty() {
        let lend = async {
            caller
                .check_sees_all()
                .map_err(|error| error.within("cannot use a secret"))?;
            fleet.lend_secrets(&visit, secrets).await
        };
        agent = secrets::sending(agent, &lend.await.inspect_err(|error| tap.failed(error))?);
    }
    let agent = tap.hand_over(agent, &caller);
    let call = async {
        if !operation.is_streaming() {
            return Ok(stream::iter([Ok(agent.call_unary(operation, first).await?)]).boxed());
        }
        let tap = Arc::downgrade(&tap);
        let rest = tokio_stream::StreamExt::map_while(requests, Result::ok)
            .inspect(move |request| tap.upgrade().iter().for_each(|tap| tap.sent(request)));
        Ok(agent
            .call_encoded(operation, stream::iter([first]).chain(rest))
            .await?
            .boxed())
    };
    let answer = match caller.bound(call).await {
        Ok(responses) => Ok(responses),
        Err(status) => Err(explain(&visit, &tap, operation, status).await),
    };
    fleet
        .metrics
        .count_call(&operation.name, began.elapsed(), answer.as_ref().err());
    let responses = answer
        .inspect_err(|error| tap.failed(error))?
        .then(move |response| {
            let (visit, tap) = (visit.clone(), tap.clone());
            async move {
                let response = match response {
                    Ok(response) => Ok(visit.masks().hide_in_response(operation, response)),
                    Err(status) => Err(explain(&visit, &tap, operation, status).await),
                };
                Ok(response
                    .inspect(|response| tap.answered(response))
                    .inspect_err(|error| tap.failed(error))?)
            }
        });
    Ok(Response::new(caller.bound_stream(responses)))
}

/// Gives a failed call the one error shape. Nothing else of a box's status reaches the caller.
async fn explain(visit: &Visit, tap: &Tap, operation: &Operation, status: Status) -> Error {
    tap.broke(&status);
    if let Some(error) = Error::carried_by(&status) {
        return visit.masks().hide_in_error(error);
    }
    visit
        .obstacle()
        .await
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
        })
}
