//! `runtime`, `pool` and `profile`.

use std::path::PathBuf;

use clap::Subcommand;
use deskbox_proto::{
    Context as _, Result,
    json::short_form,
    units::show_bytes,
    v1::{
        BuildImageRequest, CreateBoxRequest, ListPoolsRequest, ListProfilesRequest,
        ListRuntimesRequest, NameRequest, Pool, PoolInfo, ProfileInfo, RuntimeConfig, RuntimeInfo,
        RuntimeKind,
    },
};

use super::{
    Context,
    boxes::{age, capabilities, pairs},
    images,
    ordering::Description,
};
use crate::{output::headed_table, values};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Runtimes {
    /// List the runtimes, and what each can do
    Ls,
    /// Add a runtime. Boxes that name none go to the least loaded one
    Add {
        name: String,
        /// It may be left out when the name is a kind's
        #[arg(long, ignore_case = true, value_parser = values::choice(RuntimeKind::as_str_name))]
        kind: Option<i32>,
        /// An engine's unix://PATH or tcp://HOST:PORT, or a kubeconfig's context
        #[arg(long, value_name = "URL")]
        endpoint: Option<String>,
        /// A folder with ca.pem, cert.pem and key.pem, for an engine behind TLS
        #[arg(long, value_name = "DIR")]
        tls_dir: Option<PathBuf>,
        /// A label for `new --runtime-label` to ask for
        #[arg(long, value_name = "K=V", value_parser = values::pair)]
        label: Vec<(String, String)>,
        /// How many boxes may run on it at once [default: 256]
        #[arg(long, value_name = "N")]
        max_boxes: Option<u32>,
        /// The most that its running boxes' memory limits may add up to
        #[arg(long, value_name = "SIZE", value_parser = values::bytes)]
        max_memory: Option<u64>,
        /// Run microVMs without KVM, many times slower
        #[arg(long)]
        emulate: bool,
        /// A setting of a cluster, such as images=REPOSITORY or namespace=NAME
        #[arg(long, value_name = "K=V", value_parser = values::pair)]
        kubernetes: Vec<(String, String)>,
    },
    /// Forget an added runtime that has no boxes
    Rm { name: String },
}

impl Runtimes {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut capacity, output) = (context.client.capacity(), context.output);
        let describe = |runtimes: &[RuntimeInfo]| {
            let row = |info: &RuntimeInfo| {
                let config = info.config.clone().unwrap_or_default();
                let kind = short_form::<RuntimeKind>(config.kind().as_str_name())
                    + if info.fallback { " (fallback)" } else { "" };
                let status = if info.problem.is_empty() {
                    capabilities(info.capabilities())
                } else {
                    format!("unusable: {}", info.problem)
                };
                [
                    config.name.clone(),
                    kind,
                    format!("{}/{}", info.boxes, config.max_boxes()),
                    pairs(&config.labels),
                    status,
                ]
            };
            headed_table(
                ["NAME", "KIND", "BOXES", "LABELS", "CAPABILITIES"],
                runtimes.iter().map(row),
            )
        };
        match self {
            Self::Ls => output.response(
                capacity
                    .list_runtimes(ListRuntimesRequest {})
                    .await?
                    .get_ref(),
                |listed| describe(&listed.runtimes),
            ),
            Self::Add {
                name,
                kind,
                endpoint,
                tls_dir,
                label,
                max_boxes,
                max_memory,
                emulate,
                kubernetes,
            } => {
                // A list or a table is written as in JSON.
                let setting = |(key, text): (String, String)| {
                    let value = serde_json::from_str(&text)
                        .ok()
                        .filter(|value: &serde_json::Value| !value.is_number());
                    (key, value.unwrap_or(text.into()))
                };
                let kubernetes = (!kubernetes.is_empty()).then(|| {
                    deskbox_proto::json::decode_typed(
                        &kubernetes.into_iter().map(setting).collect(),
                    )
                });
                let config = RuntimeConfig {
                    name,
                    kind: kind.unwrap_or(0),
                    endpoint: endpoint.unwrap_or_default(),
                    tls_dir: tls_dir
                        .map(std::path::absolute)
                        .transpose()
                        .context("--tls-dir")?
                        .unwrap_or_default()
                        .display()
                        .to_string(),
                    labels: label.into_iter().collect(),
                    max_boxes,
                    max_memory_bytes: max_memory.unwrap_or(0),
                    emulate,
                    kubernetes: kubernetes.transpose()?,
                };
                output.response(capacity.add_runtime(config).await?.get_ref(), |added| {
                    describe(std::slice::from_ref(added))
                })
            }
            Self::Rm { name } => output.response(
                capacity
                    .remove_runtime(NameRequest { name })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Pools {
    /// List the pools
    Ls,
    /// Keep boxes ready for `new` with these same flags
    Set {
        name: String,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = values::positive::<u32>)]
        count: u32,
        #[command(flatten)]
        description: Box<Description>,
    },
    /// Remove a pool, and the boxes that wait in it
    Rm { name: String },
}

impl Pools {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut capacity, output) = (context.client.capacity(), context.output);
        match self {
            Self::Ls => output.response(
                capacity.list_pools(ListPoolsRequest {}).await?.get_ref(),
                |listed| {
                    let row = |info: &PoolInfo| {
                        let pool = info.pool.clone().unwrap_or_default();
                        [
                            pool.name,
                            format!("{}/{}", info.ready, pool.count),
                            info.problem.clone(),
                        ]
                    };
                    headed_table(["NAME", "READY", "PROBLEM"], listed.pools.iter().map(row))
                },
            ),
            Self::Set {
                name,
                count,
                description,
            } => {
                let CreateBoxRequest {
                    spec, placement, ..
                } = description.request(CreateBoxRequest::default())?;
                images::build(
                    context,
                    BuildImageRequest {
                        spec: spec.clone(),
                        placement: placement.clone(),
                        refresh: false,
                    },
                )
                .await?;
                output.response(
                    capacity
                        .set_pool(Pool {
                            name,
                            count,
                            spec,
                            placement,
                        })
                        .await?
                        .get_ref(),
                    |_| String::new(),
                )
            }
            Self::Rm { name } => output.response(
                capacity.remove_pool(NameRequest { name }).await?.get_ref(),
                |_| String::new(),
            ),
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Profiles {
    /// List the profiles, and the box that holds each
    Ls,
    /// Delete a profile
    Rm { name: String },
}

impl Profiles {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut capacity, output) = (context.client.capacity(), context.output);
        match self {
            Self::Ls => output.response(
                capacity
                    .list_profiles(ListProfilesRequest {})
                    .await?
                    .get_ref(),
                |listed| {
                    let row = |info: &ProfileInfo| {
                        let saved = info
                            .saved_at
                            .map_or("never".to_owned(), |at| format!("{} ago", age(Some(at))));
                        [
                            info.name.clone(),
                            show_bytes(info.size_bytes),
                            saved,
                            info.holder.clone(),
                        ]
                    };
                    headed_table(
                        ["NAME", "SIZE", "SAVED", "HOLDER"],
                        listed.profiles.iter().map(row),
                    )
                },
            ),
            Self::Rm { name } => output.response(
                capacity
                    .remove_profile(NameRequest { name })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}
