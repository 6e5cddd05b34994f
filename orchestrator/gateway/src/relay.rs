//! Passing calls from a replica to its leader, and taking them there.

use std::sync::Arc;

use axum::{
    Router,
    body::Body,
    extract::{Request, State},
    middleware::{Next, from_fn_with_state},
    response::Response,
};
use deskbox_fleet::{Fleet, Leading};
use deskbox_proto::{
    Error, Result,
    catalog::{self, Operation},
    guard,
    transport::{HOLDER, MAX_RESPONSE_BYTES, REQUEST_ID, Transport},
    v1::{
        Effect, ListBoxesRequest, Scope, fleet_client::FleetClient, replicas_server::ReplicasServer,
    },
};
use futures::StreamExt;
use http::header::{CONTENT_TYPE, TE};
use tokio_util::task::AbortOnDropHandle;
use tonic::{Status, server::NamedService};
use tower::ServiceExt;

use crate::caller::Caller;

/// A replica answers these from its mirror, or they are about the replica itself.
const ANSWERED_BY_ANY: [&str; 10] = [
    "list_boxes",
    "get_box",
    "watch_boxes",
    "list_apps",
    "view",
    "dashboard",
    "cdp_address",
    "link_origin",
    "health",
    "shutdown",
];
const RETRY_PAUSE: std::time::Duration = std::time::Duration::from_millis(200);

/// It stands behind the check of a caller's rights, which the leader makes again.
pub async fn to_leader(State(fleet): State<Arc<Fleet>>, request: Request, next: Next) -> Response {
    let is_leaders = |operation: &&Operation| {
        operation.scope == Scope::Fleet && !ANSWERED_BY_ANY.contains(&operation.name.as_str())
    };
    let Some(operation) = fleet
        .has_replicas()
        .then(|| catalog::at_path(request.uri().path()))
        .flatten()
        .filter(is_leaders)
    else {
        return next.run(request).await;
    };
    let answer = match fleet.leader().await {
        Ok(Some(leader)) => pass_on(leader, operation, request).await,
        Ok(None) => {
            let response = next.run(request).await;
            // The caller's next call may go to any replica.
            if operation.effect != Effect::Read {
                fleet.spread().await;
            }
            Ok(response)
        }
        Err(error) => Err(error),
    };
    answer.unwrap_or_else(|error| Status::from(error).into_http())
}

async fn pass_on(leader: Transport, operation: &Operation, request: Request) -> Result<Response> {
    let (head, body) = request.into_parts();
    let mut request = http::Request::post(operation.grpc_path.path())
        .version(http::Version::HTTP_2)
        .body(tonic::body::Body::new(body))
        .expect("the path is valid");
    let kept = [CONTENT_TYPE, TE, REQUEST_ID, HOLDER]
        .into_iter()
        .filter_map(|name| Some((name.clone(), head.headers.get(name)?.clone())));
    request
        .headers_mut()
        .extend(kept.chain(head.extensions.get::<Caller>().map(Caller::as_header)));
    let is_safe = operation.effect == Effect::Read
        || operation.takes_request_id() && head.headers.contains_key(REQUEST_ID);
    match leader.oneshot(request).await {
        Ok(response) => Ok(response.map(Body::new)),
        Err(status) => Err(Error::unavailable(format!(
            "the leading replica has not answered: {}",
            Error::from(status).message
        ))
        .with_hint(if is_safe {
            ""
        } else {
            "the call may or may not have taken effect; look before you repeat it"
        })
        .with_retry(is_safe)),
    }
}

/// What a replica's own port serves, to those who have the key.
pub fn for_replicas(fleet: &Arc<Fleet>, grpc: Router) -> Router {
    let admit = async |State(fleet): State<Arc<Fleet>>, mut request: Request, next: Next| {
        let pass = guard::hash(&fleet.replica_pass());
        let caller = guard::authenticate(&request, |given| (given == pass).then_some(()))
            .and_then(|()| Caller::from_header(&fleet, request.headers()));
        match caller {
            Ok(caller) => {
                request.extensions_mut().insert(caller);
                next.run(request).await
            }
            Err(error) => guard::refusal(&request, error),
        }
    };
    let service =
        ReplicasServer::new(Leading(fleet.clone())).max_decoding_message_size(MAX_RESPONSE_BYTES);
    Router::new()
        .route_service(
            &format!("/{}/{{*method}}", ReplicasServer::<Leading>::NAME),
            service,
        )
        .fallback_service(grpc)
        .layer(from_fn_with_state(fleet.clone(), admit))
}

/// The leader refuses an approval that nobody attends to, so it must know of those who attend through other replicas.
pub fn attend(fleet: Arc<Fleet>, filter: ListBoxesRequest) -> AbortOnDropHandle<()> {
    AbortOnDropHandle::new(tokio::spawn(async move {
        while let Some(leader) = fleet.leader().await.transpose() {
            if let Ok(leader) = leader
                && let Ok(events) = FleetClient::new(leader).watch_boxes(filter.clone()).await
            {
                events.into_inner().count().await;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }))
}
