//! A cloud runtime's settings.

use std::{sync::Arc, time::Duration};

use deskbox_proto::{
    Error, Result, text,
    units::bounded_duration,
    v1::{CloudConfig, RuntimeConfig},
};

use super::{
    Keys, Provider,
    api::{Api, secure_url},
    providers,
};

const KEEP_ALIVE: Duration = Duration::from_secs(30 * 60);
const LONGEST_TERM: Duration = Duration::from_secs(365 * 24 * 3600);
const SHORTEST_TERM: Duration = Duration::from_secs(5);
const MOST_KEY_BYTES: usize = 8192;

pub fn provider(name: &str) -> Result<&'static Provider> {
    providers::ALL
        .iter()
        .find(|provider| provider.name.eq_ignore_ascii_case(name.trim()))
        .ok_or_else(|| {
            let names: Vec<_> = providers::ALL
                .iter()
                .map(|provider| provider.name)
                .collect();
            Error::invalid(format!(
                "there is no provider {:?}",
                text::shorten(name, 64)
            ))
            .with_hint(format!("it is one of: {}", names.join(", ")))
        })
}

/// The provider that a runtime names, or is named after. It is none for another kind.
pub fn provider_of(config: &RuntimeConfig) -> Result<Option<&'static Provider>> {
    use deskbox_proto::v1::RuntimeKind::{Cloud, Unspecified};
    match &config.cloud {
        _ if ![Unspecified, Cloud].contains(&config.kind()) => Ok(None),
        Some(cloud) if !cloud.provider.is_empty() => provider(&cloud.provider).map(Some),
        None if config.kind() == Unspecified => Ok(provider(&config.name).ok()),
        _ => provider(&config.name).map(Some).map_err(|error| Error {
            message: "a cloud needs a provider".to_owned(),
            ..error
        }),
    }
}

impl Provider {
    /// Fills in what is missing from the variables that the vendor's own tools read.
    pub fn read_environment(&self, config: &mut RuntimeConfig) {
        let read = |name: &str| {
            Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
        };
        if config.endpoint.is_empty() {
            config.endpoint = self.endpoint_variable.and_then(read).unwrap_or_default();
        }
        let cloud = config.cloud.get_or_insert_default();
        if cloud.key.is_empty() {
            cloud.key = self
                .key_variables
                .iter()
                .copied()
                .map(read)
                .collect::<Option<Vec<_>>>()
                .unwrap_or_default()
                .join(":");
        }
        for setting in self.settings {
            if let Some(value) = setting.variable.and_then(read) {
                cloud
                    .settings
                    .entry(setting.name.to_owned())
                    .or_insert(value);
            }
        }
    }

    fn check(&self, cloud: &CloudConfig) -> Result<()> {
        let names: Vec<_> = self.settings.iter().map(|setting| setting.name).collect();
        if let Some(name) = cloud
            .settings
            .keys()
            .find(|name| !names.contains(&name.as_str()))
        {
            return Err(Error::invalid(format!(
                "{} has no setting {:?}",
                self.title,
                text::shorten(name, 64)
            ))
            .with_hint(text::suggest(name, &names)));
        }
        if let Some(setting) = self
            .settings
            .iter()
            .find(|setting| setting.is_required && !cloud.settings.contains_key(setting.name))
        {
            return Err(Error::invalid(format!(
                "{} needs the setting `{}`",
                self.title, setting.name
            ))
            .with_hint(format!(
                "give it with --set{}",
                setting
                    .variable
                    .map(|name| format!(", or in {name}"))
                    .unwrap_or_default()
            )));
        }
        let key = &cloud.key;
        let is_one_word =
            key.len() <= MOST_KEY_BYTES && key.bytes().all(|byte| byte.is_ascii_graphic());
        match self.key_variables {
            [first, second] if !key.is_empty() && (!is_one_word || !key.contains(':')) => Err(
                Error::invalid(format!("{}'s key has two parts", self.title))
                    .with_hint(format!("write it as ${first}:${second}, without spaces")),
            ),
            _ if !is_one_word => Err(Error::invalid("that is no key: a key is one word of ASCII")),
            _ => Ok(()),
        }
    }
}

pub struct Account {
    pub api: Api,
    pub lifetime: Option<Duration>,
    pub keep_alive: Duration,
}

impl Account {
    /// A key in `config` is taken out, and used in place of the stored one.
    pub fn open(config: &mut RuntimeConfig, stored: Keys) -> Result<Self> {
        let provider = provider_of(config)?.expect("its kind is cloud");
        if !config.tls_dir.is_empty() {
            return Err(Error::invalid("a cloud has no `tls_dir`"));
        }
        if config.endpoint.is_empty() {
            provider.endpoint.clone_into(&mut config.endpoint);
        }
        let cloud = config.cloud.get_or_insert_default();
        provider.name.clone_into(&mut cloud.provider);
        provider.check(cloud)?;
        let term = |field, given: Option<_>| {
            let term = given
                .map(|_| bounded_duration(field, given, KEEP_ALIVE, LONGEST_TERM))
                .transpose()?;
            match term.is_some_and(|term| term < SHORTEST_TERM) {
                true => Err(Error::invalid(format!("{field} is at least 5s"))),
                false => Ok(term),
            }
        };
        let keys: Keys = match std::mem::take(&mut cloud.key) {
            given if given.is_empty() => stored,
            given => Arc::new(move |_| Box::pin(std::future::ready(Ok(given.clone())))),
        };
        Ok(Self {
            lifetime: term("lifetime", cloud.lifetime)?.or(provider.lifetime),
            keep_alive: term("keep_alive", cloud.keep_alive)?.unwrap_or(KEEP_ALIVE),
            api: Api {
                provider,
                endpoint: secure_url(&config.endpoint)?,
                runtime: config.name.clone(),
                settings: cloud.settings.clone(),
                keys,
                client: Arc::default(),
                quiet_until: Arc::new(tokio::time::Instant::now().into()),
            },
        })
    }
}
