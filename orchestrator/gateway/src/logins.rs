//! The handlers for the logins that the server keeps.

use deskbox_proto::v1::{
    ListLoginsRequest, ListLoginsResponse, LoadLoginRequest, LoginSummary, RemoveLoginRequest,
    RemoveLoginResponse, SaveLoginRequest, logins_server::Logins,
};
use tonic::{Request, Response};

use crate::services::{Reply, Services};

#[tonic::async_trait]
impl Logins for Services {
    async fn save_login(&self, request: Request<SaveLoginRequest>) -> Reply<LoginSummary> {
        Ok(Response::new(
            self.fleet.save_login(request.into_inner()).await?,
        ))
    }

    async fn load_login(&self, request: Request<LoadLoginRequest>) -> Reply<LoginSummary> {
        let load = self.fleet.load_login(request.get_ref().clone());
        self.traced("load_login", &request.get_ref().r#box, &request, load)
            .await
    }

    async fn list_logins(&self, _: Request<ListLoginsRequest>) -> Reply<ListLoginsResponse> {
        Ok(Response::new(ListLoginsResponse {
            logins: self.fleet.logins().await?,
        }))
    }

    async fn remove_login(
        &self,
        request: Request<RemoveLoginRequest>,
    ) -> Reply<RemoveLoginResponse> {
        self.fleet.remove_login(&request.get_ref().name).await?;
        Ok(Response::new(RemoveLoginResponse {}))
    }
}
