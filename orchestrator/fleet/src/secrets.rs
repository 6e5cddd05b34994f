//! Secrets, which are stored sealed and lent to a box for one call.

use std::{sync::Arc, time::SystemTime};

use deskbox_proto::{
    Error, Result,
    secrets::read_origin,
    text::{check_name, shorten, suggest},
    v1::{BoxChange, LentSecrets, SecretInfo, SetSecretRequest},
};
use prost::Message;

use crate::{Fleet, Visit, entry::Entry, masks::Masks, store::Kind};

const MOST_VALUE_BYTES: usize = 4096;
const MOST_PLACES: usize = 20;
const MOST_SECRETS: usize = 10_000;
/// They travel in a header.
const MOST_LENT_BYTES: usize = 10_000;

#[derive(Clone, PartialEq, prost::Message)]
pub struct Sealed {
    /// An encoded `SecretInfo`. It is the seal's label, so where a secret may go cannot be changed in the store.
    #[prost(bytes = "vec", tag = "1")]
    info: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    value: Vec<u8>,
}

impl Sealed {
    fn info(&self) -> SecretInfo {
        SecretInfo::decode(&*self.info).unwrap_or_default()
    }

    /// Each value of a secret has its own.
    fn key(&self) -> String {
        let SecretInfo { name, set_at, .. } = self.info();
        format!("{name} {}", set_at.unwrap_or_default())
    }
}

impl Fleet {
    pub async fn set_secret(
        &self,
        SetSecretRequest {
            name,
            value,
            origins,
            apps,
        }: SetSecretRequest,
    ) -> Result<SecretInfo> {
        check_name(&name, "a secret's")?;
        if name.is_empty() || value.trim().is_empty() || value.len() > MOST_VALUE_BYTES {
            return Err(Error::invalid(format!(
                "a secret needs a name, and a value of 1 to {MOST_VALUE_BYTES} bytes"
            )));
        }
        if value.contains(|character: char| character.is_control() && !"\r\n\t".contains(character))
        {
            return Err(Error::invalid(
                "the value holds a control code, which no key types",
            ));
        }
        if origins.len() + apps.len() > MOST_PLACES
            || origins
                .iter()
                .chain(&apps)
                .any(|place| !(1..=255).contains(&place.trim().len()))
        {
            return Err(Error::invalid(format!(
                "a secret has at most {MOST_PLACES} origins and apps, each of 1 to 255 bytes"
            )));
        }
        let mut info = SecretInfo {
            name: name.to_lowercase(),
            origins: origins
                .iter()
                .map(|origin| read_origin(origin))
                .collect::<Result<_>>()?,
            apps: apps.iter().map(|app| app.trim().to_lowercase()).collect(),
            set_at: Some(SystemTime::now().into()),
        };
        let known = self.secrets().await?;
        let earlier = known.iter().find(|other| other.name == info.name);
        // A new value must not be free to go where the old one could not.
        if let Some(earlier) = earlier.filter(|_| origins.is_empty() && apps.is_empty()) {
            (info.origins, info.apps) = (earlier.origins.clone(), earlier.apps.clone());
        }
        if earlier.is_none() && known.len() >= MOST_SECRETS {
            return Err(Error::exhausted(format!(
                "there are {MOST_SECRETS} secrets"
            )));
        }
        if earlier.is_some() {
            self.retire(&self.sealed(&info.name).await?).await?;
        }
        let label = info.encode_to_vec();
        let sealed = Sealed {
            value: self.vault.seal(&label, value.replace("\r\n", "\n"))?,
            info: label,
        };
        self.store.put(Kind::Secret, &info.name, &sealed).await?;
        self.traces.mask_also(self.masks_of(&[sealed]));
        Ok(info)
    }

    pub async fn secrets(&self) -> Result<Vec<SecretInfo>> {
        let mut all: Vec<_> = self
            .store
            .records(Kind::Secret)
            .await?
            .iter()
            .map(Sealed::info)
            .collect();
        all.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(all)
    }

    async fn sealed(&self, name: &str) -> Result<Sealed> {
        match self
            .store
            .record(Kind::Secret, &name.to_lowercase())
            .await?
        {
            Some(sealed) => Ok(sealed),
            None => {
                let names: Vec<_> = self
                    .secrets()
                    .await?
                    .into_iter()
                    .map(|info| info.name)
                    .collect();
                Err(
                    Error::not_found(format!("there is no secret {:?}", shorten(name, 64)))
                        .with_hint(shorten(&suggest(name, &names), 500)),
                )
            }
        }
    }

    pub async fn remove_secret(&self, name: &str) -> Result<()> {
        let sealed = self.sealed(name).await?;
        self.retire(&sealed).await?;
        self.store.delete(Kind::Secret, &sealed.info().name).await
    }

    /// A trace from before a secret was set may hold its value, which is masked only as it is read.
    async fn retire(&self, sealed: &Sealed) -> Result<()> {
        self.store
            .put(Kind::RetiredSecret, &sealed.key(), sealed)
            .await?;
        self.retired().await.map(drop)
    }

    /// Traces expire with no call, and what is kept for them must follow.
    pub(crate) fn keep_pruning_retired(self: &Arc<Self>) {
        let (fleet, mut looks) = (
            Arc::downgrade(self),
            tokio::time::interval(crate::traces::LOOK_EVERY),
        );
        tokio::spawn(async move {
            while let (_, Some(fleet)) = (looks.tick().await, fleet.upgrade()) {
                let _ = fleet.retired().await;
            }
        });
    }

    /// Each is kept for as long as a trace is older than it.
    async fn retired(&self) -> Result<Vec<Sealed>> {
        let (oldest, mut all) = (
            self.traces.oldest().await?,
            self.store.records::<Sealed>(Kind::RetiredSecret).await?,
        );
        let is_needless = |sealed: &mut Sealed| {
            oldest.is_none_or(|oldest| {
                Some(oldest) > sealed.info().set_at.and_then(|at| at.try_into().ok())
            })
        };
        for sealed in all.extract_if(.., is_needless).collect::<Vec<_>>() {
            self.store
                .delete(Kind::RetiredSecret, &sealed.key())
                .await?;
        }
        Ok(all)
    }

    /// The box notes each secret before it gets it, so that it stays masked for as long as the box lasts.
    pub async fn lend_secrets(
        self: &Arc<Self>,
        visit: &Visit,
        mut names: Vec<String>,
    ) -> Result<LentSecrets> {
        let mut lent = LentSecrets::default();
        names.sort();
        names.dedup();
        for name in names {
            let sealed = self.sealed(&name).await?;
            let SecretInfo {
                name,
                origins,
                apps,
                ..
            } = sealed.info();
            let value = self
                .vault
                .open(&sealed.info, &sealed.value)
                .map_err(|error| error.within(format_args!("the secret {name:?}")))?;
            lent.secrets.push(SetSecretRequest {
                name,
                value,
                origins,
                apps,
            });
            if lent.encoded_len() > MOST_LENT_BYTES {
                return Err(Error::exhausted(format!(
                    "the secrets of one call hold at most {MOST_LENT_BYTES} bytes"
                ))
                .with_hint("split the batch"));
            }
            let id = &visit.entry().id;
            if !visit.entry().notes.lock().secrets.contains(&sealed)
                && !self.pass_on_secret(id, &sealed).await?
            {
                self.note_secret(id, sealed).await?;
                self.registry.feed.applied().await;
            }
        }
        Ok(lent)
    }

    pub(crate) async fn note_secret(self: &Arc<Self>, id: &str, sealed: Sealed) -> Result<()> {
        let note = async move |fleet: Arc<Self>, entry: Arc<Entry>| {
            entry.notes.lock().secrets.push(sealed);
            fleet.load_masks(&entry);
            fleet.registry.share(BoxChange::Unspecified, &entry, "");
            fleet.save(&entry, &entry.info()).await
        };
        self.change(id, note).await.map(drop)
    }

    pub(crate) fn load_masks(&self, entry: &Entry) {
        *entry.masks.lock() = Arc::new(self.masks_of(&entry.notes.lock().secrets));
    }

    /// A secret may have been typed or passed as it is, before any box was given it by name.
    pub(crate) async fn all_masks(&self) -> Result<Masks> {
        Ok(self.masks_of(
            &[
                self.store.records(Kind::Secret).await?,
                self.retired().await?,
            ]
            .concat(),
        ))
    }

    fn masks_of(&self, secrets: &[Sealed]) -> Masks {
        let mut masks = Masks::default();
        for sealed in secrets {
            masks.add(
                &sealed.info().name,
                &self
                    .vault
                    .open(&sealed.info, &sealed.value)
                    .unwrap_or_default(),
            );
        }
        masks
    }
}
