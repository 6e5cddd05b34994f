//! Starting a box from a checkpoint.

use std::sync::Arc;

use deskbox_proto::{
    Error, Result, text,
    v1::{BoxSpec, BrowserNotes, CheckpointKind, CreateBoxRequest, keeping_client::KeepingClient},
};
use prost::Message;

use super::Held;
use crate::{
    Fleet,
    entry::Entry,
    hosts::{Host, is_same_place},
    request::image_of,
};

const MOST_WARNINGS: usize = 10;

impl Held {
    /// What of `spec` is still to be done in a box that starts from this.
    pub fn lacks_of(&self, mut spec: BoxSpec) -> BoxSpec {
        let own = self.info().spec.unwrap_or_default();
        for (wanted, has) in [
            (&mut spec.timezone, own.timezone),
            (&mut spec.keyboard, own.keyboard),
        ] {
            if *wanted == has {
                wanted.clear();
            }
        }
        if spec.ca_certificates == own.ca_certificates {
            spec.ca_certificates.clear();
        }
        spec
    }

    pub fn check_runs_on(&self, host: &Host) -> Result<()> {
        let problem = match self.only_family().as_deref() {
            Some(only) if only == host.family() => return Ok(()),
            Some("microvm") => "is a microVM's, and runs only as one".to_owned(),
            Some("kubernetes") => "is a pod's, and runs only on Kubernetes".to_owned(),
            Some(provider) => format!("was saved at {provider}, and runs only there"),
            None if host.is_cloud() => {
                format!("was not saved at {}, which starts no others", host.family())
            }
            None if host.runtime.is_remote() => {
                "is not a pod's, and a cluster starts no others".to_owned()
            }
            None => return Ok(()),
        };
        Err(Error::unsupported(format!(
            "the checkpoint {} {problem}",
            self.info().name
        )))
    }
}

impl Fleet {
    pub(crate) fn origin_of(&self, spec: Option<&BoxSpec>) -> Result<Option<Arc<Held>>> {
        spec.filter(|spec| !spec.checkpoint.is_empty())
            .map(|spec| self.checkpoints.find(&spec.checkpoint))
            .transpose()
    }

    /// A request with all that it takes over from its checkpoint. Doing this twice changes nothing.
    pub fn with_checkpoint(&self, request: CreateBoxRequest) -> Result<CreateBoxRequest> {
        let Some(origin) = self.origin_of(request.spec.as_ref())? else {
            return Ok(request);
        };
        let info = origin.info();
        let (own, given) = (
            info.spec.clone().unwrap_or_default(),
            request.spec.clone().unwrap_or_default(),
        );
        if ![BoxSpec::default(), image_of(&own)].contains(&image_of(&given)) {
            return Err(Error::invalid("a checkpoint has its own image")
                .with_hint("leave out what chooses one, such as apps, packages and a locale"));
        }
        let mut request = request.laid_over(CreateBoxRequest {
            spec: info.spec,
            placement: info.placement.clone(),
            ..CreateBoxRequest::default()
        });
        let (spec, placement) = (
            request.spec.get_or_insert_default(),
            request.placement.get_or_insert_default(),
        );
        (spec.checkpoint, spec.apps, spec.packages) = (info.name, own.apps, own.packages);
        let mut seen = std::collections::HashSet::new();
        spec.ca_certificates
            .retain(|certificate| seen.insert(certificate.clone()));
        if let Some(family) = origin.only_family() {
            if family == "microvm"
                && placement.disk_bytes != info.placement.unwrap_or_default().disk_bytes
            {
                return Err(Error::invalid(
                    "a microVM's checkpoint keeps the size of its disk",
                ));
            }
            if placement.runtime.is_empty() {
                let machines = self
                    .hosts
                    .all()
                    .into_iter()
                    .filter(|host| host.family() == family);
                // One that was added is more likely to work than the built-in one.
                placement.runtime = machines
                    .map(|host| host.config.name.clone())
                    .min_by_key(|name| name == "microvm")
                    .ok_or_else(|| {
                        Error::unsupported(format!(
                            "the checkpoint {} needs a kind of runtime that the server lacks",
                            spec.checkpoint
                        ))
                    })?;
            }
            origin.check_runs_on(&*self.hosts.get(&placement.runtime)?)?;
        }
        Ok(request)
    }

    pub(crate) fn set_origin(&self, entry: &Entry, origin: Option<Arc<Held>>) {
        for secret in origin
            .iter()
            .flat_map(|origin| origin.record.lock().secrets.clone())
        {
            let secrets = &mut entry.notes.lock().secrets;
            secrets.retain(|known| *known != secret);
            secrets.push(secret);
        }
        self.load_masks(entry);
        *entry.origin.lock() = origin;
    }

    pub(super) async fn make_portable(&self, held: &Held) -> Result<()> {
        let _converting = held.converting.lock().await;
        let first = held.record.lock().runtimes.first().cloned();
        match first.filter(|_| !held.files.is_portable()) {
            Some(config) => {
                self.hosts
                    .as_it_was(&self.workshop, config)?
                    .runtime
                    .make_portable(&held.files)
                    .await
            }
            None => Ok(()),
        }
    }

    /// Makes a box on its runtime, from its checkpoint if it has one.
    pub(crate) async fn create_on_runtime(&self, entry: &Entry) -> Result<()> {
        let (host, origin) = (&entry.host, entry.origin.lock().clone());
        let Some(origin) = origin else {
            return host.runtime.create(&entry.info()).await;
        };
        origin.check_runs_on(host)?;
        let is_holder = || {
            origin
                .record
                .lock()
                .runtimes
                .iter()
                .any(|config| is_same_place(config, &host.config))
        };
        if !is_holder() {
            self.make_portable(&origin).await?;
            let _changing = origin.converting.lock().await;
            self.update(&origin, |record| record.runtimes.push(host.config.clone()))
                .await?;
        }
        let restored = host.runtime.restore(&entry.info(), &origin.files).await?;
        let mut info = entry.info.lock();
        info.set_restored(restored.kind);
        info.warnings.extend(restored.warning);
        Ok(())
    }

    pub(super) async fn browser_notes(&self, held: &Held) -> Result<Option<BrowserNotes>> {
        let notes = self
            .workshop
            .objects
            .get(&held.files.browser_notes())
            .await?;
        Ok(notes.and_then(|notes| BrowserNotes::decode(notes).ok()))
    }

    pub(super) async fn keep_browser_notes(&self, held: &Held, notes: &BrowserNotes) -> Result<()> {
        self.workshop
            .objects
            .put(&held.files.browser_notes(), notes.encode_to_vec().into())
            .await
    }

    pub(crate) async fn restore_browsers(&self, entry: &Entry) -> Result<()> {
        // A profile takes the place of the checkpoint's browser.
        let origin = entry.origin.lock().clone().filter(|origin| {
            origin.info().kind() == CheckpointKind::Files && entry.placement().profile.is_empty()
        });
        let Some(origin) = origin else { return Ok(()) };
        let notes = self.browser_notes(&origin).await?;
        if let Some(notes) = notes.filter(|notes| !notes.screens.is_empty()) {
            let restored = KeepingClient::new(entry.agent.clone())
                .restore_browsers(notes)
                .await?
                .into_inner();
            let masks = entry.masks.lock().clone();
            let warnings = restored
                .warnings
                .into_iter()
                .take(MOST_WARNINGS)
                .map(|warning| text::shorten(&masks.masked(&warning).unwrap_or(warning), 300));
            entry.info.lock().warnings.extend(warnings);
        }
        Ok(())
    }
}
