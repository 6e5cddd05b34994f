//! The handlers for runtimes, pools and profiles.

use deskbox_proto::v1::{
    ListPoolsRequest, ListPoolsResponse, ListProfilesRequest, ListProfilesResponse,
    ListRuntimesRequest, ListRuntimesResponse, NameRequest, Pool, PoolInfo, Removed, RuntimeConfig,
    RuntimeInfo, capacity_server::Capacity,
};
use tonic::{Request, Response};

use crate::services::{Reply, Services, reply};

#[tonic::async_trait]
impl Capacity for Services {
    async fn list_runtimes(&self, _: Request<ListRuntimesRequest>) -> Reply<ListRuntimesResponse> {
        Ok(Response::new(self.fleet.runtimes().await))
    }

    async fn add_runtime(&self, request: Request<RuntimeConfig>) -> Reply<RuntimeInfo> {
        reply(self.fleet.add_runtime(request.into_inner()).await)
    }

    async fn remove_runtime(&self, request: Request<NameRequest>) -> Reply<Removed> {
        reply(
            self.fleet
                .remove_runtime(&request.get_ref().name)
                .await
                .map(|()| Removed {}),
        )
    }

    async fn list_pools(&self, _: Request<ListPoolsRequest>) -> Reply<ListPoolsResponse> {
        Ok(Response::new(ListPoolsResponse {
            pools: self.fleet.pools(),
        }))
    }

    async fn set_pool(&self, request: Request<Pool>) -> Reply<PoolInfo> {
        reply(self.fleet.set_pool(request.into_inner()).await)
    }

    async fn remove_pool(&self, request: Request<NameRequest>) -> Reply<Removed> {
        reply(
            self.fleet
                .remove_pool(&request.get_ref().name)
                .await
                .map(|()| Removed {}),
        )
    }

    async fn list_profiles(&self, _: Request<ListProfilesRequest>) -> Reply<ListProfilesResponse> {
        reply(
            self.fleet
                .profiles()
                .await
                .map(|profiles| ListProfilesResponse { profiles }),
        )
    }

    async fn remove_profile(&self, request: Request<NameRequest>) -> Reply<Removed> {
        reply(
            self.fleet
                .remove_profile(&request.get_ref().name)
                .await
                .map(|()| Removed {}),
        )
    }
}
