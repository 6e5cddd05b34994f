//! The orchestrator's front: gRPC, HTTP, MCP and the pages on every listener. It holds no desktop logic.

mod access;
mod caller;
mod capacity;
mod checkpoints;
mod dashboard;
mod devtools;
mod exposure;
mod forward;
mod links;
mod listen;
mod logins;
pub mod mcp;
mod notices;
mod pages;
mod relay;
mod secrets;
mod services;
mod socket;
mod tickets;
mod traces;
mod viewer;

use std::sync::Arc;

use axum::{
    Extension, Router,
    extract::Request,
    middleware::{from_fn, from_fn_with_state},
    response::IntoResponse,
    routing::get,
};
use deskbox_fleet::Fleet;
use deskbox_proto::{
    DESCRIPTORS, Result,
    guard::is_grpc,
    rest,
    transport::{MAX_MESSAGE_BYTES, Transport},
    v1::{
        CreateBoxRequest, access_server::AccessServer, capacity_server::CapacityServer,
        checkpoints_server::CheckpointsServer, fleet_server::FleetServer,
        logins_server::LoginsServer, people_server::PeopleServer, secrets_server::SecretsServer,
        server_server::ServerServer, tickets_server::TicketsServer, traces_server::TracesServer,
    },
};
use tonic::service::Routes;
use tower::ServiceExt;

use caller::Caller;
pub use listen::{Listeners, Port, load_tls, serve};
use services::Services;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// HTTP and MCP are clients of the gRPC services, in the same process.
fn router(services: &Services, grpc: Router, for_models: CreateBoxRequest) -> Router {
    let (fleet, stopping) = (services.fleet.clone(), services.stopping.clone());
    let tickets = services.tickets.clone();
    let transport = services
        .api
        .get_or_init(|| Transport::in_process(grpc.clone()))
        .clone();

    let routes = pages::routes(tickets.clone(), transport.clone())
        .route_service(
            "/mcp",
            mcp::over_http(transport.clone(), for_models, stopping),
        )
        .route(
            "/metrics",
            get(async move |Extension(caller)| metrics(&fleet, &caller)),
        );
    let dispatch =
        async move |Extension(caller): Extension<Caller>, request: Request| match is_grpc(&request)
        {
            true => grpc.oneshot(request).await.into_response(),
            false => rest::handle(&transport.with_extension(caller), request).await,
        };
    routes
        .merge(devtools::routes(tickets))
        .fallback(dispatch)
        .with_state(())
}

fn metrics(fleet: &Fleet, caller: &Caller) -> Result<impl IntoResponse + use<>> {
    caller.check_sees_all()?;
    Ok((
        [(http::header::CONTENT_TYPE, OPEN_METRICS)],
        fleet.report_metrics(),
    ))
}

async fn grpc_router(services: Arc<Services>, drain: std::time::Duration) -> Router {
    let (reporter, health) = tonic_health::server::health_reporter();
    for service in deskbox_proto::catalog::POOL.services() {
        reporter
            .set_service_status(service.full_name(), tonic_health::ServingStatus::Serving)
            .await;
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let checked = "the build checked the descriptors";
    let routes = Routes::new(
        FleetServer::from_arc(services.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
    )
    .add_service(
        CapacityServer::from_arc(services.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
    )
    .add_service(AccessServer::from_arc(services.clone()))
    .add_service(
        CheckpointsServer::from_arc(services.clone()).max_decoding_message_size(MAX_MESSAGE_BYTES),
    )
    .add_service(TracesServer::from_arc(services.clone()))
    .add_service(LoginsServer::from_arc(services.clone()))
    .add_service(SecretsServer::from_arc(services.clone()))
    .add_service(TicketsServer::new(services.tickets.clone()))
    .add_service(PeopleServer::new(services.tickets.clone()))
    .add_service(ServerServer::from_arc(services.clone()))
    .add_service(health)
    .add_service(reflection().build_v1().expect(checked))
    .add_service(reflection().build_v1alpha().expect(checked));
    forward::add_routes(routes.into_axum_router(), &services.fleet)
        .layer(from_fn_with_state(services.fleet.clone(), relay::to_leader))
        .layer(from_fn(caller::authorize))
        .layer(from_fn_with_state(
            (services.stopping.clone(), drain),
            listen::answer_before_stopping,
        ))
        .with_state(())
}
