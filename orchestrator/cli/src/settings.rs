//! The settings file.

use std::{
    collections::BTreeMap,
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use clap::{Args, ValueEnum};
use deskbox_fleet::{Retention, Rules};
use deskbox_proto::{
    Context, Error, Result, json, units,
    v1::{CreateBoxRequest, Pool, RuntimeConfig},
};
use deskbox_runtime::ImageSettings;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use url::Url;

use crate::spec_file;

const DEFAULT_QUEUE_LENGTH: usize = 128;
const DEFAULT_QUEUE_WAIT: Duration = Duration::from_secs(60);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub image: ImageSettings,
    pub store: Store,
    server: Listening,
    defaults: Lifetimes,
    queue: Queue,
    traces: Traces,
    runtimes: BTreeMap<String, Map<String, Value>>,
    pools: BTreeMap<String, Map<String, Value>>,
    mcp: Map<String, Value>,
    #[serde(skip)]
    path: PathBuf,
}

// The flags of `serve`, which are also the keys of `[server]`. A doc comment would replace its help.
#[derive(Args, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Listening {
    /// Also serve on TCP, at HOST:PORT or at a port on loopback. Callers need a token
    #[arg(long, value_name = "ADDR")]
    #[serde(deserialize_with = "port_or_address")]
    pub listen: Option<String>,
    /// The address at which a proxy or a host name offers the server
    #[arg(long, value_name = "URL")]
    pub public_url: Option<Url>,
    /// An Origin, and so a name for the server, to accept besides its own
    #[arg(long, value_name = "URL")]
    pub allow_origin: Vec<Url>,
    /// Serve TLS with this chain of certificates, in PEM form
    #[arg(long, value_name = "FILE")]
    pub tls_cert: Option<PathBuf>,
    /// Its private key, in PEM form
    #[arg(long, value_name = "FILE")]
    pub tls_key: Option<PathBuf>,
    /// Post here when a box asks for help or approval
    #[arg(long, value_name = "URL")]
    pub webhook: Option<Url>,
    /// Be one of several replicas, which reach this one at HOST:PORT
    #[arg(long, value_name = "ADDR")]
    pub advertise: Option<String>,
    /// How long calls under way may go on once it is told to stop [default: 3s]
    #[arg(long, value_name = "TIME")]
    pub drain: Option<Written>,
    /// How to write the log [default: text]
    #[arg(long, value_name = "FORMAT")]
    pub log_format: Option<LogFormat>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Store {
    pub database: Option<String>,
    pub objects: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Lifetimes {
    ttl: Option<Written>,
    idle: Option<Written>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Queue {
    length: Option<usize>,
    wait: Option<Written>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Traces {
    enabled: Option<bool>,
    max_age: Option<Written>,
    #[serde(deserialize_with = "size")]
    max_size: Option<u64>,
}

fn size<'de, D: Deserializer<'de>>(source: D) -> Result<Option<u64>, D::Error> {
    crate::values::bytes(&String::deserialize(source)?)
        .map(Some)
        .map_err(serde::de::Error::custom)
}

fn port_or_address<'de, D: Deserializer<'de>>(source: D) -> Result<Option<String>, D::Error> {
    let written = Value::deserialize(source)?;
    Ok(Some(
        written
            .as_str()
            .map_or_else(|| written.to_string(), str::to_owned),
    ))
}

/// A duration with its unit.
#[derive(Clone, Copy)]
pub struct Written(Duration);

impl std::str::FromStr for Written {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        units::parse_duration(text)
            .map(Self)
            .map_err(|error| format!("{}; {}", error.message, error.hint))
    }
}

impl From<Written> for Duration {
    fn from(written: Written) -> Self {
        written.0
    }
}

impl<'de> Deserialize<'de> for Written {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        String::deserialize(source)?
            .parse()
            .map_err(serde::de::Error::custom)
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let text = match std::fs::read_to_string(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Self::default()),
            read => read.context(path.display())?,
        };
        // The line itself is not shown, since it may hold a password or a key.
        let settings = toml::from_str(&text).map_err(|error| {
            let line = error
                .span()
                .map_or(1, |span| text[..span.start].matches('\n').count() + 1);
            Error::invalid(error.message()).within(format_args!("{}, line {line}", path.display()))
        })?;
        Ok(Self {
            path: path.to_owned(),
            ..settings
        })
    }

    /// Where its relative paths start.
    fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Each flag wins over its key.
    pub fn listening(&self, flags: Listening) -> Listening {
        let (keys, near) = (self.server.clone(), |path: PathBuf| {
            self.folder().join(path)
        });
        Listening {
            listen: flags.listen.or(keys.listen),
            public_url: flags.public_url.or(keys.public_url),
            allow_origin: [flags.allow_origin, keys.allow_origin].concat(),
            tls_cert: flags.tls_cert.or(keys.tls_cert.map(near)),
            tls_key: flags.tls_key.or(keys.tls_key.map(near)),
            webhook: flags.webhook.or(keys.webhook),
            advertise: flags.advertise.or(keys.advertise),
            drain: flags.drain.or(keys.drain),
            log_format: flags.log_format.or(keys.log_format),
        }
    }

    pub fn rules(&self) -> Rules {
        let usual = Retention::default();
        Rules {
            retention: Retention {
                is_on: self.traces.enabled.unwrap_or(usual.is_on),
                // As for a box's lifetimes, zero is never.
                max_age: self.traces.max_age.map_or(usual.max_age, |age| {
                    if age.0.is_zero() {
                        Duration::MAX
                    } else {
                        age.0
                    }
                }),
                max_bytes: self.traces.max_size.unwrap_or(usual.max_bytes),
            },
            default_ttl: self.defaults.ttl.map(|ttl| ttl.0),
            default_idle: self.defaults.idle.map(|idle| idle.0),
            queue_length: self.queue.length.unwrap_or(DEFAULT_QUEUE_LENGTH),
            queue_wait: self.queue.wait.map_or(DEFAULT_QUEUE_WAIT, |wait| wait.0),
        }
    }

    fn tables<T>(
        &self,
        kind: &str,
        tables: &BTreeMap<String, Map<String, Value>>,
        read: impl Fn(String, Map<String, Value>) -> Result<T>,
    ) -> Result<Vec<T>> {
        let read_one = |(name, table): (&String, &Map<_, _>)| {
            read(name.clone(), table.clone()).map_err(|error| {
                error.within(format_args!("{}: [{kind}.{name}]", self.path.display()))
            })
        };
        tables.iter().map(read_one).collect()
    }

    pub fn runtimes(&self) -> Result<Vec<RuntimeConfig>> {
        self.tables("runtimes", &self.runtimes, |name, table| {
            let mut config = RuntimeConfig {
                name,
                ..json::decode_typed(&table.into())?
            };
            if !config.tls_dir.is_empty() {
                config.tls_dir = self.folder().join(&config.tls_dir).display().to_string();
            }
            if config.cloud.as_ref().is_some_and(|cloud| !cloud.key.is_empty()) {
                return Err(Error::invalid("a vendor's key does not belong in a file")
                    .with_hint("set its variable for the server, or use `deskbox runtime add`, which encrypts it"));
            }
            if let Some(provider) = deskbox_runtime::provider_of(&config)? {
                provider.read_environment(&mut config);
            }
            Ok(config)
        })
    }

    /// `[mcp]` is a spec file for the boxes that models create.
    pub fn for_models(&self) -> Result<CreateBoxRequest> {
        let request = spec_file::interpret(self.mcp.clone().into(), self.folder());
        request.map_err(|error| error.within(format_args!("{}: [mcp]", self.path.display())))
    }

    /// A pool is a spec file with a `count`.
    pub fn pools(&self) -> Result<Vec<Pool>> {
        self.tables("pools", &self.pools, |name, mut table| {
            let Pool { count, .. } =
                json::decode_typed(&serde_json::json!({"count": table.shift_remove("count")}))?;
            let request = spec_file::interpret(table.into(), self.folder())?;
            Ok(Pool {
                name,
                count,
                spec: request.spec,
                placement: request.placement,
            })
        })
    }
}
