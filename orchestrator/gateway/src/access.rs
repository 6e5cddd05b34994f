//! The handlers for tokens, and for boxes' own ports.

use deskbox_proto::v1::{
    BoxRequest, CreateTokenRequest, ExposeBoxRequest, ExposeBoxResponse, IssuedToken,
    ListTokensRequest, ListTokensResponse, NameRequest, Removed, access_server::Access,
};
use tonic::{Request, Response};

use crate::services::{Reply, Services, reply};

#[tonic::async_trait]
impl Access for Services {
    async fn create_token(&self, request: Request<CreateTokenRequest>) -> Reply<IssuedToken> {
        reply(self.fleet.create_token(request.into_inner()).await)
    }

    async fn list_tokens(&self, _: Request<ListTokensRequest>) -> Reply<ListTokensResponse> {
        Ok(Response::new(ListTokensResponse {
            tokens: self.fleet.tokens(),
        }))
    }

    async fn revoke_token(&self, request: Request<NameRequest>) -> Reply<Removed> {
        reply(
            self.fleet
                .revoke_token(&request.get_ref().name)
                .await
                .map(|()| Removed {}),
        )
    }

    async fn expose_box(&self, request: Request<ExposeBoxRequest>) -> Reply<ExposeBoxResponse> {
        reply(self.exposures.expose(request.into_inner()).await)
    }

    async fn unexpose_box(&self, request: Request<BoxRequest>) -> Reply<Removed> {
        reply(
            self.exposures
                .unexpose(&request.get_ref().r#box)
                .await
                .map(|()| Removed {}),
        )
    }
}
