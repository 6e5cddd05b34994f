//! The orchestrator's front: gRPC, HTTP and MCP on every listener. It holds no desktop logic.

mod auth;
mod forward;
mod listen;
pub mod mcp;
mod services;

use std::sync::Arc;

use axum::{Router, extract::Request, response::IntoResponse};
use deskbox_fleet::Fleet;
use deskbox_proto::{
    DESCRIPTORS, rest,
    transport::Transport,
    v1::{fleet_server::FleetServer, server_server::ServerServer},
};
use tokio_util::sync::CancellationToken;
use tonic::service::Routes;
use tower::ServiceExt;

pub use auth::Guard;
pub use listen::{Listeners, serve};
use services::Services;

fn is_grpc(request: &Request) -> bool {
    let content_type = request.headers().get(http::header::CONTENT_TYPE);
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/grpc"))
}

/// HTTP and MCP are clients of the gRPC services, in the same process.
async fn router(fleet: Arc<Fleet>, stopping: CancellationToken) -> Router {
    let grpc = grpc_router(fleet, stopping.clone()).await;
    let transport = Transport::in_process(grpc.clone());
    let mcp = mcp::over_http(transport.clone(), stopping);
    let dispatch = async move |request: Request| match is_grpc(&request) {
        true => grpc.oneshot(request).await.into_response(),
        false => rest::handle(&transport, request).await,
    };
    Router::new()
        .route_service("/mcp", mcp)
        .fallback(dispatch)
        .with_state(())
}

async fn grpc_router(fleet: Arc<Fleet>, stopping: CancellationToken) -> Router {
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
        .add_service(ServerServer::from_arc(services))
        .add_service(health)
        .add_service(reflection().build_v1().expect(checked))
        .add_service(reflection().build_v1alpha().expect(checked));
    forward::add_routes(routes.into_axum_router(), &fleet).with_state(())
}
