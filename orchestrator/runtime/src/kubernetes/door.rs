//! Connections to a pod's agent: to its address from within the cluster, and through the API server from outside.

use std::{io, time::Duration};

use deskbox_proto::{
    Error, Result,
    boot::{LONE_PORT, WELCOME},
    guard,
    transport::{MAX_RESPONSE_BYTES, Transport},
    v1::keeping_client::KeepingClient,
};
use kube::ResourceExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
    time::{Instant, timeout},
};

use super::{
    KubernetesRuntime,
    client::call,
    manifests::{SALT_NOTE, name_of},
    states::State,
};
use crate::Connection;

/// A pod counts as running a moment before its agent listens, and nothing tells when it does.
const REFUSAL_PATIENCE: Duration = Duration::from_secs(10);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
const CONNECT_DEADLINE: Duration = Duration::from_secs(10);
/// The agent answers only once the box's files are in place.
const WELCOME_DEADLINE: Duration = Duration::from_secs(600);

pub async fn await_welcome(stream: &mut dyn Connection) -> io::Result<()> {
    match timeout(WELCOME_DEADLINE, stream.read_u8()).await?? {
        WELCOME => Ok(()),
        _ => Err(io::Error::other("something else listens there")),
    }
}

impl KubernetesRuntime {
    /// An address may have passed to another pod, which thus learns only a token that is of no more use.
    pub(super) fn token(&self, salt: &str) -> String {
        hex::encode(guard::hash(&format!("{salt} {}", self.workshop.token_key)))
    }

    pub(super) async fn knock(&self, id: &str) -> Result<Box<dyn Connection>> {
        let (pods, name, deadline) = (
            &self.cluster().await?.pods,
            name_of(id),
            Instant::now() + REFUSAL_PATIENCE,
        );
        loop {
            let pod = call(pods.get_opt(&name))
                .await?
                .filter(|pod| matches!(State::of(pod), State::Running(_)));
            let pod = pod.ok_or_else(|| Error::unavailable("the box's pod does not run"))?;
            let attempt = async {
                let mut stream: Box<dyn Connection> = if self.context.is_empty() {
                    let address = pod
                        .status
                        .as_ref()
                        .and_then(|status| status.pod_ip.as_deref())
                        .unwrap_or_default();
                    let stream =
                        timeout(CONNECT_DEADLINE, TcpStream::connect((address, LONE_PORT)))
                            .await??;
                    stream.set_nodelay(true)?;
                    Box::new(stream)
                } else {
                    let mut forwarder = call(pods.portforward(&name, &[LONE_PORT]))
                        .await
                        .map_err(io::Error::other)?;
                    Box::new(forwarder.take_stream(LONE_PORT).expect("it was asked for"))
                };
                stream
                    .write_all(
                        self.token(pod.annotations().get(SALT_NOTE).map_or("", String::as_str))
                            .as_bytes(),
                    )
                    .await?;
                await_welcome(&mut stream).await.map(|()| stream)
            };
            match attempt.await {
                Ok(stream) => return Ok(stream),
                Err(error)
                    if self.context.is_empty() && error.kind() == io::ErrorKind::UnexpectedEof =>
                {
                    return Err(Error::unavailable("the box's pod has hung up")
                        .with_hint("it is ending, or was started under another DESKBOX_KEY"));
                }
                Err(error) if Instant::now() > deadline => {
                    return Err(
                        Error::unavailable(format!("cannot reach the box's pod: {error}"))
                            .with_hint(format!(
                                "a NetworkPolicy must let the server reach its port {LONE_PORT}"
                            )),
                    );
                }
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    pub(super) async fn keeping(&self, id: &str) -> Result<KeepingClient<Transport>> {
        let stream = parking_lot::Mutex::new(Some(self.knock(id).await?));
        let dial = move || {
            std::future::ready(
                stream
                    .lock()
                    .take()
                    .ok_or_else(|| Error::unavailable("the connection to the pod broke")),
            )
        };
        Ok(KeepingClient::new(Transport::dialing(
            http::Uri::from_static("http://box"),
            dial,
        ))
        .max_decoding_message_size(MAX_RESPONSE_BYTES))
    }
}
