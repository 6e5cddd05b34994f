//! The orchestrator's front: gRPC, HTTP and MCP on every listener. It holds no desktop logic.

mod auth;
mod devtools;
mod forward;
mod listen;
mod logins;
pub mod mcp;
mod services;
mod tickets;

use std::sync::Arc;

use axum::{Router, extract::Request, response::IntoResponse};

use deskbox_proto::{
    DESCRIPTORS, rest,
    transport::Transport,
    v1::{
        fleet_server::FleetServer, logins_server::LoginsServer, server_server::ServerServer,
        tickets_server::TicketsServer,
    },
};

use tonic::service::Routes;
use tower::ServiceExt;

pub use auth::Guard;
pub use listen::{Listeners, serve};
use services::Services;
use tickets::Tickets;
pub use tickets::new_secret;

fn is_grpc(request: &Request) -> bool {
    let content_type = request.headers().get(http::header::CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// HTTP and MCP are clients of the gRPC services, in the same process.
async fn router(tickets: Tickets) -> Router {
    let (grpc, stopping) = (grpc_router(tickets.clone()).await, tickets.stopping.clone());
    let transport = Transport::in_process(grpc.clone());
    let mcp = |all_tools| mcp::over_http(transport.clone(), stopping.clone(), all_tools);
    let routes = Router::new()
        .route_service("/mcp", mcp(false))
        .route_service("/mcp/all", mcp(true));
    let dispatch = async move |request: Request| match is_grpc(&request) {
        true => grpc.oneshot(request).await.into_response(),
        false => match request.headers().get(auth::OWN_URL).cloned() {
            Some(url) => {
                rest::handle(
                    &transport.with_header(http::HeaderName::from_static(auth::OWN_URL), url),
                    request,
                )
                .await
            }
            None => rest::handle(&transport, request).await,
        },
    };
    routes
        .merge(devtools::routes(tickets))
        .fallback(dispatch)
        .with_state(())
}

async fn grpc_router(tickets: Tickets) -> Router {
    let (fleet, stopping) = (tickets.fleet.clone(), tickets.stopping.clone());
    let services = Arc::new(Services {
        fleet: fleet.clone(),
        stopping,
    });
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
    let routes = Routes::new(FleetServer::from_arc(services.clone()))
        .add_service(LoginsServer::from_arc(services.clone()))
        .add_service(TicketsServer::new(tickets))
        .add_service(ServerServer::from_arc(services))
        .add_service(health)
        .add_service(reflection().build_v1().expect(checked))
        .add_service(reflection().build_v1alpha().expect(checked));
    forward::add_routes(routes.into_axum_router(), &fleet).with_state(())
}
