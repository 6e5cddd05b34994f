//! The handlers for secrets, and how one reaches the agent that is to type it.

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD as BASE64};
use bytes::Bytes;
use deskbox_proto::{
    catalog::Operation,
    transport::{SECRETS, Transport},
    v1::{
        ActRequest, FillRequest, LentSecrets, ListSecretsRequest, ListSecretsResponse, NameRequest,
        Removed, SecretInfo, SetSecretRequest, TypeRequest, secrets_server::Secrets, step::Action,
    },
};
use http::{HeaderName, HeaderValue};
use prost::Message;
use tonic::Request;

use crate::services::{Reply, Services, reply};

pub fn named_in(operation: &Operation, request: &Bytes) -> Vec<String> {
    let request = request.clone();
    let actions: Vec<_> = match operation.name.as_str() {
        "type" => TypeRequest::decode(request)
            .map(Action::Type)
            .into_iter()
            .collect(),
        "fill" => FillRequest::decode(request)
            .map(Action::Fill)
            .into_iter()
            .collect(),
        "act" => ActRequest::decode(request)
            .unwrap_or_default()
            .steps
            .into_iter()
            .filter_map(|step| step.action)
            .collect(),
        _ => Vec::new(),
    };
    actions
        .iter()
        .filter_map(Action::secret)
        .map(str::to_owned)
        .collect()
}

/// They go beside the request, so that no record of a request and no prompt for approval has them.
pub fn sending(agent: Transport, secrets: &LentSecrets) -> Transport {
    let mut value =
        HeaderValue::try_from(BASE64.encode(secrets.encode_to_vec())).expect("Base64 is printable");
    value.set_sensitive(true);
    agent.with_header(HeaderName::from_static(SECRETS), value)
}

#[tonic::async_trait]
impl Secrets for Services {
    async fn set_secret(&self, request: Request<SetSecretRequest>) -> Reply<SecretInfo> {
        reply(self.fleet.set_secret(request.into_inner()).await)
    }

    async fn list_secrets(&self, _: Request<ListSecretsRequest>) -> Reply<ListSecretsResponse> {
        reply(
            self.fleet
                .secrets()
                .await
                .map(|secrets| ListSecretsResponse { secrets }),
        )
    }

    async fn remove_secret(&self, request: Request<NameRequest>) -> Reply<Removed> {
        reply(
            self.fleet
                .remove_secret(&request.get_ref().name)
                .await
                .map(|()| Removed {}),
        )
    }
}
