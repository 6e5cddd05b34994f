//! Modal, as the descriptors in its Python package `modal` 1.7 describe it. Modal does not promise to keep this API.

use std::{sync::OnceLock, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use deskbox_proto::{Context, Error, ErrorCode, Result, boot::LONE_PORT, guard};
use http::{HeaderMap, HeaderValue};
use http_body_util::BodyExt;
use prost::Message;
use tokio::{
    sync::{Mutex, OnceCell},
    time::{Instant, timeout},
};
use tonic::{Code, Status, Streaming, metadata::MetadataMap};

use crate::{
    Progress,
    cloud::{
        api::{self, Api, PERSISTENCE, REQUEST_DEADLINE},
        images::{Build, Step, sha256, show_log},
        vendor::{Ingress, Keeps, Order, Provider, Setting, State, Vendor},
    },
    image::BUILD_DEADLINE,
};

pub const PROVIDER: Provider = Provider {
    name: "modal",
    title: "Modal",
    endpoint: "https://api.modal.com",
    endpoint_variable: Some("MODAL_SERVER_URL"),
    key_variables: &["MODAL_TOKEN_ID", "MODAL_TOKEN_SECRET"],
    settings: &[
        Setting {
            name: "environment",
            variable: Some("MODAL_ENVIRONMENT"),
            is_required: false,
        },
        Setting {
            name: "runtime",
            variable: None,
            is_required: false,
        },
    ],
    lifetime: Some(Duration::from_secs(24 * 3600)),
    can_extend: false,
    keeps: Keeps::Nothing,
    passing_codes: &[],
    lasting_codes: &[],
    open: |api| {
        Box::new(Modal {
            api,
            client: OnceLock::new(),
            app: OnceCell::new(),
            token: Mutex::default(),
        })
    },
};

const APP: &str = "deskbox";
/// The client whose messages these are.
const CLIENT_VERSION: &str = "1.7.2";
/// Modal's own client takes a token to last 20 minutes, and renews it halfway.
const TOKEN_AGE: Duration = Duration::from_secs(300);
/// A larger file would need another kind of upload.
const PART_BYTES: usize = 2 << 20;
/// Modal charges for what is reserved or used, whichever is more, so a box reserves little.
const RESERVED: (u32, u32) = (250, 1024);
const CREATE_IF_MISSING: i32 = 1;
const OWNED_BY_APP: i32 = 4;
const WORKSPACE: i32 = 1;
const OPEN: i32 = 1;
const SUCCESS: i32 = 1;
const TIMEOUT: i32 = 4;

/// Of each message, only the fields that are used.
macro_rules! messages {
    ($($name:ident { $($field:ident: $type:ty = ($($form:tt)*)),* })*) => {$(
        #[derive(Clone, Message)]
        struct $name { $(#[prost($($form)*)] $field: $type),* }
    )*};
}

messages! {
    // Any request or answer whose first field is all that matters.
    Word { text: String = (string, tag = "1") }
    AppRequest { name: String = (string, tag = "1"), environment: String = (string, tag = "2"), creation: i32 = (int32, tag = "3") }
    Environment { metadata: Option<EnvironmentMetadata> = (message, tag = "2") }
    EnvironmentMetadata { builder_version: Option<Word> = (message, tag = "2") }
    PutFile { sha256: String = (string, tag = "2"), data: Option<Bytes> = (bytes = "bytes", optional, tag = "3") }
    Stored { exists: bool = (bool, tag = "2") }
    MountRequest { creation: i32 = (int32, tag = "4"), files: Vec<MountFile> = (message, repeated, tag = "5"), app: String = (string, tag = "6") }
    MountFile { name: String = (string, tag = "1"), sha256: String = (string, tag = "3") }
    ImageRequest { image: Option<Image> = (message, tag = "2"), app: String = (string, tag = "4"), namespace: i32 = (int32, tag = "8"), builder_version: String = (string, tag = "9") }
    Image { bases: Vec<Pair> = (message, repeated, tag = "5"), commands: Vec<String> = (string, repeated, tag = "6"), mount: String = (string, tag = "15") }
    // A tag's or an option's name and value, a base image's id and alias, or a connect token's address and secret.
    Pair { first: String = (string, tag = "1"), second: String = (string, tag = "2") }
    ImageAnswer { id: String = (string, tag = "1"), result: Option<Outcome> = (message, tag = "2") }
    Outcome { status: i32 = (int32, tag = "1"), exception: String = (string, tag = "2") }
    Join { image: String = (string, tag = "1"), seconds: f32 = (float, tag = "2"), last_entry: String = (string, tag = "3") }
    News { result: Option<Outcome> = (message, tag = "1"), logs: Vec<Word> = (message, repeated, tag = "2"), entry: String = (string, tag = "3") }
    CreateRequest { app: String = (string, tag = "1"), sandbox: Option<Sandbox> = (message, tag = "2"), tags: Vec<Pair> = (message, repeated, tag = "4") }
    Sandbox {
        command: Vec<String> = (string, repeated, tag = "1"), image: String = (string, tag = "3"), resources: Option<Resources> = (message, tag = "5"),
        seconds: u64 = (uint64, tag = "7"), network: Option<NetworkAccess> = (message, tag = "22"), runtime: Option<String> = (string, optional, tag = "28"),
        name: String = (string, tag = "30"), options: Vec<Pair> = (message, repeated, tag = "41"),
        policy: Option<Policy> = (message, tag = "44")
    }
    Resources { memory: u32 = (uint32, tag = "2"), millicores: u32 = (uint32, tag = "3"), most_memory: u32 = (uint32, tag = "5"), most_millicores: u32 = (uint32, tag = "7") }
    NetworkAccess { kind: i32 = (int32, tag = "1") }
    Policy { decryption: Option<()> = (message, tag = "1"), routes: Vec<Route> = (message, repeated, tag = "2") }
    Route { tls: Option<TlsRoute> = (message, tag = "2"), any: Option<AnyRoute> = (message, tag = "4") }
    TlsRoute { domains: Vec<String> = (string, repeated, tag = "3") }
    AnyRoute { redirect: Option<Redirect> = (message, tag = "20") }
    Redirect { block: Option<()> = (message, tag = "1") }
    ListRequest { app: String = (string, tag = "1"), tags: Vec<Pair> = (message, repeated, tag = "2"), cursor: String = (string, tag = "4") }
    List { entries: Vec<Entry> = (message, repeated, tag = "1"), cursor: String = (string, tag = "2") }
    Entry { sandbox: Option<Word> = (message, tag = "1") }
    Waited { result: Option<Outcome> = (message, tag = "1") }
    ExitSnapshot { image: Option<Word> = (message, tag = "1"), pending: Option<()> = (message, tag = "2") }
    ConnectRequest { sandbox: String = (string, tag = "1"), port: u32 = (uint32, tag = "3") }
    Details { all: Vec<prost_types::Any> = (message, repeated, tag = "3") }
    RetryPolicy { seconds: f32 = (float, tag = "1") }
}

fn word(text: &str) -> Word {
    Word {
        text: text.to_owned(),
    }
}

fn only(domains: &[String]) -> Policy {
    let named = (!domains.is_empty()).then(|| Route {
        tls: Some(TlsRoute {
            domains: domains.to_vec(),
        }),
        any: None,
    });
    let rest = Route {
        tls: None,
        any: Some(AnyRoute {
            redirect: Some(Redirect { block: Some(()) }),
        }),
    };
    Policy {
        decryption: Some(()),
        routes: named.into_iter().chain([rest]).collect(),
    }
}

struct Modal {
    api: Api,
    client: OnceLock<Result<reqwest::Client>>,
    app: OnceCell<String>,
    token: Mutex<Option<(String, Instant)>>,
}

impl Modal {
    async fn explain(&self, status: Status) -> Error {
        if let Some(cause) = std::error::Error::source(&status).map(deskbox_proto::root_cause) {
            return self.api.unreachable(&std::io::Error::other(cause)).await;
        }
        let details = Details::decode(status.details()).unwrap_or_default().all;
        let policy = details
            .iter()
            .find(|detail| detail.type_url.ends_with(".RPCRetryPolicy"));
        let wait = policy.and_then(|policy| {
            Duration::try_from_secs_f32(RetryPolicy::decode(&*policy.value).ok()?.seconds).ok()
        });
        let is_passing = matches!(
            status.code(),
            Code::DeadlineExceeded
                | Code::Unavailable
                | Code::Cancelled
                | Code::Internal
                | Code::Unknown
        );
        let code = match status.code() {
            _ if is_passing => ErrorCode::Unavailable,
            Code::Unauthenticated => ErrorCode::Unauthenticated,
            Code::ResourceExhausted => ErrorCode::ResourceExhausted,
            Code::NotFound => ErrorCode::NotFound,
            Code::AlreadyExists => ErrorCode::AlreadyExists,
            _ => ErrorCode::FailedPrecondition,
        };
        self.api
            .refusal(code, status.message(), is_passing || wait.is_some(), wait)
            .await
    }

    async fn stream<Answer: Message + Default + 'static>(
        &self,
        method: &str,
        request: impl Message + 'static,
        more: &[(&'static str, &str)],
    ) -> Result<Streaming<Answer>> {
        let (key, mut headers, nonce) = (
            self.api.key().await?,
            HeaderMap::new(),
            guard::random_hex::<16>()?,
        );
        let (id, secret) = key.split_once(':').unwrap_or_default();
        let usual = [
            ("x-modal-token-id", id),
            ("x-modal-token-secret", secret),
            ("x-modal-client-type", "1"),
            ("x-modal-client-version", CLIENT_VERSION),
            (
                "x-modal-host",
                self.api.endpoint.host_str().unwrap_or_default(),
            ),
            ("x-idempotency-key", &nonce),
        ];
        for (name, value) in usual.iter().chain(more) {
            headers.insert(
                *name,
                HeaderValue::from_str(value)
                    .map_err(|_| Error::invalid(format!("{name} is no header")))?,
            );
        }
        let client = self
            .client
            .get_or_init(|| api::client(reqwest::ClientBuilder::http2_prior_knowledge))
            .clone()?;
        let service = tower::service_fn(move |request: http::Request<tonic::body::Body>| {
            let client = client.clone();
            async move {
                client
                    .execute(
                        request
                            .map(|body| reqwest::Body::wrap_stream(body.into_data_stream()))
                            .try_into()?,
                    )
                    .await
                    .map(http::Response::from)
            }
        });
        let mut grpc = tonic::client::Grpc::with_origin(
            service,
            self.api
                .endpoint
                .as_str()
                .parse()
                .map_err(std::io::Error::other)
                .context("the endpoint")?,
        );
        let request = tonic::Request::from_parts(
            MetadataMap::from_headers(headers),
            Default::default(),
            request,
        );
        let path = format!("/modal.client.ModalClient/{method}")
            .try_into()
            .expect("it is a path");
        match timeout(
            REQUEST_DEADLINE,
            grpc.server_streaming(request, path, tonic_prost::ProstCodec::default()),
        )
        .await
        {
            Ok(Ok(answers)) => Ok(answers.into_inner()),
            Ok(Err(status)) => Err(self.explain(status).await),
            Err(late) => Err(self.api.unreachable(&late).await),
        }
    }

    async fn next<Answer>(&self, answers: &mut Streaming<Answer>) -> Result<Option<Answer>> {
        match timeout(REQUEST_DEADLINE, answers.message()).await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(status)) => Err(self.explain(status).await),
            Err(late) => Err(self.api.unreachable(&late).await),
        }
    }

    async fn call<Answer: Message + Default + 'static>(
        &self,
        method: &str,
        request: impl Message + 'static,
        more: &[(&'static str, &str)],
    ) -> Result<Answer> {
        let answer = self
            .next(&mut self.stream(method, request, more).await?)
            .await?;
        answer.ok_or_else(|| {
            Error::unavailable("Modal ended a call without an answer").with_retry(true)
        })
    }

    /// Calls about sandboxes need a second token.
    async fn call_v2<Answer: Message + Default + 'static>(
        &self,
        method: &str,
        request: impl Message + 'static,
        more: &[(&'static str, &str)],
    ) -> Result<Answer> {
        let token = match &mut *self.token.lock().await {
            Some((token, got)) if got.elapsed() < TOKEN_AGE => token.clone(),
            stale => stale
                .insert((
                    self.call::<Word>("AuthTokenGet", (), &[]).await?.text,
                    Instant::now(),
                ))
                .0
                .clone(),
        };
        self.call(
            method,
            request,
            &[more, &[("x-modal-auth-token", &token)]].concat(),
        )
        .await
    }

    fn environment(&self) -> String {
        self.api
            .setting("environment")
            .unwrap_or_default()
            .to_owned()
    }

    async fn app(&self) -> Result<String> {
        let request = AppRequest {
            name: APP.to_owned(),
            environment: self.environment(),
            creation: CREATE_IF_MISSING,
        };
        self.app
            .get_or_try_init(|| async {
                Ok(self
                    .call::<Word>("AppGetOrCreate", request, &[])
                    .await?
                    .text)
            })
            .await
            .cloned()
    }

    /// A folder with the step's file in numbered parts.
    async fn mount(&self, step: &Step) -> Result<String> {
        let mut files = Vec::new();
        for (number, part) in step.contents.chunks(PART_BYTES).enumerate() {
            let sha256 = sha256(part);
            let put = |data| {
                self.call::<Stored>(
                    "MountPutFile",
                    PutFile {
                        sha256: sha256.clone(),
                        data,
                    },
                    &[],
                )
            };
            let store = || async {
                Ok((put(None).await?.exists
                    || put(Some(step.contents.slice_ref(part))).await?.exists)
                    .then_some(()))
            };
            self.api
                .poll("store a file", PERSISTENCE * 10, store)
                .await?;
            files.push(MountFile {
                name: format!("/{number:04}"),
                sha256,
            });
        }
        Ok(self
            .call::<Word>(
                "MountGetOrCreate",
                MountRequest {
                    creation: OWNED_BY_APP,
                    files,
                    app: self.app().await?,
                },
                &[],
            )
            .await?
            .text)
    }

    async fn await_build(&self, image: &str, progress: &Progress) -> Result<Outcome> {
        let seen = Mutex::new((String::new(), 0));
        let join = || async {
            let (last_entry, lines) = &mut *seen.lock().await;
            let mut stream = self
                .stream::<News>(
                    "ImageJoinStreaming",
                    Join {
                        image: image.to_owned(),
                        seconds: 55.0,
                        last_entry: last_entry.clone(),
                    },
                    &[],
                )
                .await?;
            while let Some(news) = self.next(&mut stream).await? {
                for line in news.logs.iter().flat_map(|log| log.text.lines()) {
                    *lines += 1;
                    show_log(progress, line, *lines);
                }
                if !news.entry.is_empty() {
                    *last_entry = news.entry;
                }
                if let Some(result) = news.result.filter(|result| result.status != 0) {
                    return Ok(Some(result));
                }
            }
            Ok(None)
        };
        self.api.poll("build the image", BUILD_DEADLINE, join).await
    }
}

#[async_trait]
impl Vendor for Modal {
    /// Modal knows an image by its contents, so each step is simply asked for.
    async fn build(&self, build: &Build, progress: &Progress) -> Result<String> {
        let environment: Environment = self
            .call(
                "EnvironmentGetOrCreate",
                Word {
                    text: self.environment(),
                },
                &[],
            )
            .await?;
        let builder_version = environment
            .metadata
            .and_then(|metadata| metadata.builder_version)
            .unwrap_or_default()
            .text;
        let (mut from, mut bases) = (build.base.as_str(), Vec::new());
        for step in build.steps().await? {
            let run = format!(
                "RUN cat /deskbox-parts/* > /{} && rm -r /deskbox-parts && {}",
                step.file, step.command
            );
            let image = Image {
                bases,
                commands: vec![
                    format!("FROM {from}"),
                    "COPY . /deskbox-parts".to_owned(),
                    run,
                ],
                mount: self.mount(&step).await?,
            };
            let request = ImageRequest {
                image: Some(image),
                app: self.app().await?,
                namespace: WORKSPACE,
                builder_version: builder_version.clone(),
            };
            let ImageAnswer { id, result } = self.call("ImageGetOrCreate", request, &[]).await?;
            let result = match result.filter(|result| result.status != 0) {
                Some(result) => result,
                None => self.await_build(&id, progress).await?,
            };
            if result.status != SUCCESS {
                return Err(Error::precondition(self.api.quote(&result.exception).await)
                    .with_hint(format!("`modal image logs {id}` shows more")));
            }
            (from, bases) = (
                "base",
                vec![Pair {
                    first: id,
                    second: "base".to_owned(),
                }],
            );
        }
        Ok(bases.remove(0).first)
    }

    async fn create(&self, order: &Order) -> Result<String> {
        // Modal's core has two threads.
        let (most_millicores, most_memory) = (
            order.cpus * 500,
            order.memory_mib.try_into().unwrap_or(u32::MAX),
        );
        let sandbox = Sandbox {
            command: order.command.clone(),
            image: order.image.clone(),
            resources: Some(Resources {
                millicores: RESERVED.0.min(most_millicores),
                memory: RESERVED.1.min(most_memory),
                most_millicores,
                most_memory,
            }),
            seconds: order.timeout.as_secs(),
            // To block it here would also block the way in.
            network: Some(NetworkAccess { kind: OPEN }),
            policy: order.domains.as_deref().map(only),
            runtime: self.api.setting("runtime").map(str::to_owned),
            name: order.name.clone(),
            options: vec![Pair {
                first: "enable_exit_snapshot".to_owned(),
                second: "True".to_owned(),
            }],
        };
        let tags = order
            .labels
            .iter()
            .map(|(label, value)| Pair {
                first: (*label).to_owned(),
                second: value.clone(),
            })
            .collect();
        let mut request = CreateRequest {
            app: self.app().await?,
            sandbox: Some(sandbox),
            tags,
        };
        let send = |request, key: String| async move {
            let made = self
                .call_v2::<Word>("SandboxCreateV2", request, &[("x-idempotency-key", &key)])
                .await;
            made.map(|made| made.text)
        };
        match send(request.clone(), order.name.clone()).await {
            // Exit snapshots are in alpha, and not offered for every kind of sandbox.
            Err(error)
                if error.code() == ErrorCode::FailedPrecondition
                    && error.message.to_lowercase().contains("snapshot") =>
            {
                tracing::warn!(error = error.message, "a sandbox gets no exit snapshot");
                request.sandbox.get_or_insert_default().options.clear();
                send(request, format!("{}-plain", order.name)).await
            }
            made => made,
        }
    }

    async fn find(
        &self,
        (label, value): (&str, &str),
        cursor: Option<&str>,
    ) -> Result<(Vec<String>, Option<String>)> {
        let request = ListRequest {
            app: self.app().await?,
            cursor: cursor.unwrap_or_default().to_owned(),
            tags: vec![Pair {
                first: label.to_owned(),
                second: value.to_owned(),
            }],
        };
        let List { entries, cursor } = self.call_v2("SandboxListPage", request, &[]).await?;
        Ok((
            entries
                .into_iter()
                .filter_map(|entry| Some(entry.sandbox?.text))
                .collect(),
            Some(cursor),
        ))
    }

    async fn state(&self, id: &str) -> Result<State> {
        let Waited { result } = self.call_v2("SandboxWaitV2", word(id), &[]).await?;
        Ok(match result.unwrap_or_default() {
            Outcome { status: 0, .. } => State::Running,
            Outcome {
                status: TIMEOUT, ..
            } => State::Gone("its time ran out".to_owned()),
            Outcome { exception, .. } => State::Gone(exception),
        })
    }

    /// The order has brought the command. This waits until the sandbox has a machine to run it on.
    async fn launch(&self, id: &str, _: &[String]) -> Result<()> {
        let look = || async {
            let task: Word = self.call_v2("SandboxGetTaskIdV2", word(id), &[]).await?;
            Ok((!task.text.is_empty() || self.state(id).await? != State::Running).then_some(()))
        };
        self.api
            .poll("find a machine", crate::cloud::orders::START_PATIENCE, look)
            .await
    }

    async fn reach(&self, id: &str) -> Result<Ingress> {
        let request = ConnectRequest {
            sandbox: id.to_owned(),
            port: LONE_PORT.into(),
        };
        let Pair {
            first: url,
            second: token,
        } = self
            .call_v2("SandboxCreateConnectTokenV2", request, &[])
            .await?;
        Ok(Ingress {
            url,
            headers: vec![("authorization", format!("Bearer {token}"))],
        })
    }

    async fn remains(&self, id: &str) -> Result<Option<String>> {
        let look = || async {
            match self
                .call_v2("SandboxGetExitSnapshotV2", word(id), &[])
                .await
            {
                Ok(ExitSnapshot {
                    pending: Some(()), ..
                }) => Ok(None),
                Ok(ExitSnapshot { image, .. }) => Ok(Some(image.map(|image| image.text))),
                // It was made without one.
                Err(error) if error.code() == ErrorCode::FailedPrecondition && !error.retryable => {
                    Ok(Some(None))
                }
                Err(error) => Err(error),
            }
        };
        self.api
            .poll("save the sandbox's files", PERSISTENCE * 5, look)
            .await
    }

    async fn remove(&self, id: &str) -> Result<()> {
        self.call_v2::<()>("SandboxTerminateV2", word(id), &[])
            .await?;
        match self.remains(id).await? {
            Some(image) => self.call("ImageDelete", word(&image), &[]).await,
            None => Ok(()),
        }
    }
}
