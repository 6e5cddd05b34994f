//! `runtime`.

use std::{path::PathBuf, time::Duration};

use clap::{Args, Subcommand};
use deskbox_proto::{
    Context as _, Result,
    json::{self, short_form},
    units::to_wire,
    v1::{CloudConfig, ListRuntimesRequest, NameRequest, RuntimeConfig, RuntimeInfo, RuntimeKind},
};

use super::{
    Context,
    boxes::{capabilities, pairs},
};
use crate::{input::read_hidden, output::headed_table, settings::Written, values};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Runtimes {
    /// List the runtimes, and what each can do
    Ls,
    /// Add a runtime. Boxes that name none go to the least loaded one that is no cloud
    ///
    /// A cloud's key comes from the vendor's usual variable, or else from standard input. Add a cloud again to change its key.
    Add(Box<Add>),
    /// Forget an added runtime that has no boxes
    Rm { name: String },
}

#[derive(Args)]
pub struct Add {
    name: String,
    /// It may be left out when the name is a kind's or a provider's
    #[arg(long, ignore_case = true, value_parser = values::choice(RuntimeKind::as_str_name))]
    kind: Option<i32>,
    /// An engine's unix://PATH or tcp://HOST:PORT, a kubeconfig's context, or a cloud's API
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

    /// A cloud vendor: e2b, daytona, vercel or modal
    #[arg(long, value_name = "NAME", help_heading = "Cloud")]
    provider: Option<String>,
    /// Read the key from standard input, even if the vendor's variable is set
    #[arg(long, help_heading = "Cloud")]
    key_stdin: bool,
    /// A setting of the provider, such as Vercel's team=ID and project=ID
    #[arg(long, value_name = "K=V", value_parser = values::pair, help_heading = "Cloud")]
    set: Vec<(String, String)>,
    /// Let it have the boxes that name no runtime, when the others are full. The vendor charges for them
    #[arg(long, help_heading = "Cloud")]
    spill: bool,
    /// How long your plan lets a sandbox run at a time [default: as on the smallest plan]
    #[arg(long, value_name = "TIME", help_heading = "Cloud")]
    lifetime: Option<Written>,
    /// How long a sandbox runs on without a server [default: 30m]
    #[arg(long, value_name = "TIME", help_heading = "Cloud")]
    keep_alive: Option<Written>,
}

impl Add {
    fn config(self) -> Result<RuntimeConfig> {
        // A list or a table is written as in JSON.
        let setting = |(key, text): (String, String)| {
            let value = serde_json::from_str(&text)
                .ok()
                .filter(|value: &serde_json::Value| !value.is_number());
            (key, value.unwrap_or(text.into()))
        };
        let kubernetes = (!self.kubernetes.is_empty())
            .then(|| json::decode_typed(&self.kubernetes.into_iter().map(setting).collect()));
        let [lifetime, keep_alive] =
            [self.lifetime, self.keep_alive].map(|time| time.map(Duration::from).map(to_wire));
        let cloud = CloudConfig {
            provider: self.provider.unwrap_or_default(),
            settings: self.set.into_iter().collect(),
            spill: self.spill,
            lifetime,
            keep_alive,
            ..CloudConfig::default()
        };
        let mut config = RuntimeConfig {
            name: self.name,
            kind: self.kind.unwrap_or(0),
            endpoint: self.endpoint.unwrap_or_default(),
            tls_dir: self
                .tls_dir
                .map(std::path::absolute)
                .transpose()
                .context("--tls-dir")?
                .unwrap_or_default()
                .display()
                .to_string(),
            labels: self.label.into_iter().collect(),
            max_boxes: self.max_boxes,
            max_memory_bytes: self.max_memory.unwrap_or(0),
            emulate: self.emulate,
            kubernetes: kubernetes.transpose()?,
            cloud: Some(cloud).filter(|cloud| *cloud != CloudConfig::default()),
        };
        if let Some(provider) = deskbox_runtime::provider_of(&config)? {
            provider.read_environment(&mut config);
            let key = &mut config.cloud.get_or_insert_default().key;
            if self.key_stdin || key.is_empty() {
                let mut missing = provider.key_variables.to_vec();
                missing.retain(|name| {
                    self.key_stdin || std::env::var(name).unwrap_or_default().trim().is_empty()
                });
                let hint = format!(
                    "give it on standard input, or set {}",
                    missing.join(" and ")
                );
                let given = read_hidden(&format!("key for {}", provider.title))
                    .map_err(|error| error.with_hint(hint))?;
                given.trim().clone_into(key);
            }
        }
        Ok(config)
    }
}

fn describe(runtimes: &[RuntimeInfo]) -> String {
    let row = |info: &RuntimeInfo| {
        let config = info.config.clone().unwrap_or_default();
        let kind = match &config.cloud {
            Some(cloud) => format!(
                "{} ({})",
                cloud.provider,
                if cloud.spill { "spill" } else { "by name" }
            ),
            None => {
                short_form::<RuntimeKind>(config.kind().as_str_name())
                    + if info.fallback { " (fallback)" } else { "" }
            }
        };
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
}

impl Runtimes {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut capacity, output) = (context.client.capacity(), context.output);
        match self {
            Self::Ls => output.response(
                capacity
                    .list_runtimes(ListRuntimesRequest {})
                    .await?
                    .get_ref(),
                |listed| describe(&listed.runtimes),
            ),
            Self::Add(add) => output.response(
                capacity.add_runtime(add.config()?).await?.get_ref(),
                |added| describe(std::slice::from_ref(added)),
            ),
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
