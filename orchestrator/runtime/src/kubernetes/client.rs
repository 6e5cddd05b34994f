//! Reaching a cluster's API server.

use std::{fmt::Debug, time::Duration};

use deskbox_proto::{Error, Result, root_cause, text, v1::RuntimeConfig};
use k8s_openapi::{
    NamespaceResourceScope,
    api::core::v1::{Event, PersistentVolumeClaim, Pod},
};
use kube::{
    Api, Client, Config, Resource,
    api::{DeleteParams, ListParams, PostParams},
    config::{KubeConfigOptions, Kubeconfig},
    runtime::wait::await_condition,
};
use serde::{Serialize, de::DeserializeOwned};

const CALL_DEADLINE: Duration = Duration::from_secs(30);
/// A pod has this long to keep its files.
pub const FAREWELL: Duration = Duration::from_secs(120);
const REMOVAL_DEADLINE: Duration = FAREWELL.saturating_add(CALL_DEADLINE);

pub trait Kind:
    Resource<DynamicType = (), Scope = NamespaceResourceScope>
    + Clone
    + Debug
    + Serialize
    + DeserializeOwned
    + Send
    + Sync
    + 'static
{
}

impl Kind for Pod {}
impl Kind for PersistentVolumeClaim {}

#[derive(Clone)]
pub struct Cluster {
    pub client: Client,
    pub pods: Api<Pod>,
    pub claims: Api<PersistentVolumeClaim>,
    events: Api<Event>,
}

/// Names the context and the namespace, so that a later `kubectl config use-context` moves no box. Within a cluster the context stays empty.
pub fn complete(config: &mut RuntimeConfig) -> Result<()> {
    let namespace = &mut config.kubernetes.get_or_insert_default().namespace;
    let usual = if let Some(inside) = Config::incluster()
        .ok()
        .filter(|_| config.endpoint.is_empty())
    {
        inside.default_namespace
    } else if config.endpoint.is_empty() || namespace.is_empty() {
        let known = Kubeconfig::read()
            .map_err(|error| Error::precondition(format!("cannot read the kubeconfig: {error}")))?;
        if config.endpoint.is_empty() {
            config.endpoint = known.current_context.unwrap_or_default();
        }
        let names: Vec<_> = known.contexts.iter().map(|named| &named.name).collect();
        let named = known
            .contexts
            .iter()
            .find(|named| named.name == config.endpoint)
            .ok_or_else(|| {
                Error::not_found(format!(
                    "the kubeconfig has no context {:?}",
                    config.endpoint
                ))
                .with_hint(text::suggest(&config.endpoint, &names))
            })?;
        named
            .context
            .clone()
            .and_then(|context| context.namespace)
            .unwrap_or("default".to_owned())
    } else {
        return Ok(());
    };
    if namespace.is_empty() {
        *namespace = usual;
    }
    Ok(())
}

pub fn explain(error: kube::Error) -> Error {
    let kube::Error::Api(status) = error else {
        return Error::unavailable(format!("cannot reach the cluster: {}", root_cause(&error)))
            .with_retry(true);
    };
    let message = format!(
        "the cluster refused: {}",
        text::shorten(&status.message, 1000)
    );
    match status.code {
        403 if status.message.contains("exceeded quota") => Error::exhausted(message).with_retry(true),
        403 if status.message.contains("PodSecurity") => Error::precondition(message)
            .with_hint("label the namespace pod-security.kubernetes.io/enforce=privileged, or set `policy_only`"),
        404 if status.message.starts_with("namespaces") => Error::not_found(message).with_hint("make it with `kubectl create namespace`"),
        404 => Error::not_found(message),
        409 => Error::taken(message),
        429 | 500.. => Error::unavailable(message).with_retry(true),
        _ => Error::precondition(message),
    }
}

pub async fn call<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T> {
    let answer = tokio::time::timeout(CALL_DEADLINE, request).await;
    answer
        .map_err(|_| Error::timeout("the cluster did not answer within 30s"))?
        .map_err(explain)
}

/// Returns without waiting for it to go. Without `grace`, a pod has all of its own.
pub async fn delete<K: Kind>(api: &Api<K>, name: &str, grace: Option<u32>) -> Result<()> {
    match call(api.delete(
        name,
        &DeleteParams {
            grace_period_seconds: grace,
            ..DeleteParams::default()
        },
    ))
    .await
    {
        Err(error) if error.code() != deskbox_proto::ErrorCode::NotFound => Err(error),
        _ => Ok(()),
    }
}

pub async fn gone<K: Kind>(api: &Api<K>, name: &str) -> Result<()> {
    let waited = tokio::time::timeout(
        REMOVAL_DEADLINE,
        await_condition(api.clone(), name, |found: Option<&K>| found.is_none()),
    )
    .await;
    let waited = waited.map_err(|_| {
        Error::timeout(format!("the {} {name} does not go away", K::kind(&())))
            .with_hint("its node may be out of reach")
    })?;
    waited.map(drop).map_err(|error| {
        Error::unavailable(format!("cannot watch the cluster: {}", root_cause(&error)))
    })
}

pub async fn create<K: Kind>(
    api: &Api<K>,
    manifest: serde_json::Value,
    dry_run: bool,
) -> Result<K> {
    let object = serde_json::from_value(manifest).expect("it is written to the schema");
    call(api.create(
        &PostParams {
            dry_run,
            ..PostParams::default()
        },
        &object,
    ))
    .await
}

impl Cluster {
    pub async fn connect(context: &str, namespace: &str) -> Result<Self> {
        let config = match context {
            "" => Config::incluster().map_err(|error| error.to_string()),
            _ => {
                let options = KubeConfigOptions {
                    context: Some(context.to_owned()),
                    ..KubeConfigOptions::default()
                };
                Config::from_kubeconfig(&options)
                    .await
                    .map_err(|error| error.to_string())
            }
        };
        let config = config.map_err(|problem| {
            Error::precondition(format!("cannot find the cluster: {problem}"))
        })?;
        let client = Client::try_from(config).map_err(explain)?;
        Ok(Self {
            pods: Api::namespaced(client.clone(), namespace),
            claims: Api::namespaced(client.clone(), namespace),
            events: Api::namespaced(client.clone(), namespace),
            client,
        })
    }

    /// The cluster tells of a volume or a network that fails only in events.
    pub async fn last_warning(&self, kind: &str, name: &str) -> Option<String> {
        let filter = ListParams::default().fields(&format!(
            "involvedObject.kind={kind},involvedObject.name={name},type=Warning"
        ));
        let events = call(self.events.list(&filter)).await.ok()?.items;
        events
            .into_iter()
            .max_by_key(|event| event.metadata.creation_timestamp.clone())?
            .message
    }
}
