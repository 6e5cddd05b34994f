//! Writing traces.

use std::{
    collections::{BTreeMap, HashSet},
    fs::{self, File},
    io,
    os::unix::fs::FileExt,
    path::PathBuf,
    time::SystemTime,
};

use bytes::Bytes;
use deskbox_proto::{
    Error, Result, text,
    v1::{Custody, StepKind, TraceInfo, TraceStep},
};
use prost::Message;
use sha2::{Digest, Sha256};

use super::Retention;
use crate::{Vault, masks::Masks, registry::SHORTEST_PREFIX};

pub const FRAMES: &str = "frames";
pub const STEPS: &str = "steps";
const SUMMARY: &str = "summary";

#[derive(Clone, PartialEq, prost::Message)]
pub struct Summary {
    #[prost(message, required, tag = "1")]
    pub info: TraceInfo,
    /// What follows these in the file of steps was cut off by a crash.
    #[prost(uint64, tag = "2")]
    pub whole_bytes: u64,
    /// The box as it was last seen.
    #[prost(int32, tag = "3")]
    pub state: i32,
    #[prost(message, required, tag = "4")]
    pub custody: Custody,
    /// It grows whenever the file of steps begins anew.
    #[prost(uint32, tag = "5")]
    pub generation: u32,
}

#[derive(Clone, PartialEq, prost::Message)]
pub struct Record {
    #[prost(message, required, tag = "1")]
    pub step: TraceStep,
    /// For a replay alone: the name of its operation, its request id and its requests as they were sent, each after its length.
    #[prost(bytes = "vec", tag = "2")]
    pub sealed: Vec<u8>,
    /// Why a replay cannot get past it.
    #[prost(string, tag = "3")]
    pub obstacle: String,
}

pub struct Keeper {
    pub folder: PathBuf,
    pub retention: Retention,
    pub vault: Vault,
    /// Those of all the server's secrets.
    pub masks: Masks,
    /// The passwords that each living box has been typed.
    pub passwords: BTreeMap<String, Masks>,
    pub traces: BTreeMap<String, Summary>,
    pub unsaved: HashSet<String>,
    /// False while images would take room that there is not.
    pub has_room: bool,
}

impl Keeper {
    pub fn open(folder: PathBuf, retention: Retention, vault: Vault) -> Self {
        let read = |entry: fs::DirEntry| {
            let id = entry
                .file_name()
                .into_string()
                .ok()
                .filter(|name| name != FRAMES)?;
            let summary = fs::read(entry.path().join(SUMMARY))
                .ok()
                .and_then(|bytes| Summary::decode_length_delimited(&*bytes).ok());
            // One without a summary is empty and long over, and so expires.
            Some((
                id.clone(),
                summary.unwrap_or(Summary {
                    info: TraceInfo {
                        id,
                        ..TraceInfo::default()
                    },
                    ..Summary::default()
                }),
            ))
        };
        let traces = fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(read)
            .collect();
        Self {
            folder,
            retention,
            vault,
            masks: Masks::default(),
            passwords: BTreeMap::new(),
            traces,
            unsaved: HashSet::new(),
            has_room: true,
        }
    }

    pub fn find(&mut self, selector: &str) -> Result<&mut Summary> {
        let all = || self.traces.values().map(|summary| &summary.info);
        let by_prefix: Vec<_> = all()
            .filter(|info| selector.len() >= SHORTEST_PREFIX && info.id.starts_with(selector))
            .take(2)
            .collect();
        let named = || {
            all()
                .filter(|info| !selector.is_empty() && info.name == selector)
                .max_by_key(|info| info.started_at.map(|at| (at.seconds, at.nanos)))
        };
        let found = self
            .traces
            .get(selector)
            .map(|summary| &summary.info)
            .or_else(named)
            .or(by_prefix.first().copied().filter(|_| by_prefix.len() == 1));
        let id = found.map(|info| info.id.clone()).ok_or_else(|| {
            let problem = if by_prefix.is_empty() {
                "there is no trace of"
            } else {
                "several traces start with"
            };
            Error::not_found(format!("{problem} {:?}", text::shorten(selector, 64)))
                .with_hint("`deskbox trace ls` lists them")
        })?;
        Ok(self.traces.get_mut(&id).expect("it was just found"))
    }

    pub fn end_all_but(&mut self, living: &HashSet<String>) {
        for (id, summary) in self
            .traces
            .iter_mut()
            .filter(|(id, summary)| !summary.info.ended && !living.contains(*id))
        {
            summary.info.ended = true;
            self.unsaved.insert(id.clone());
        }
    }

    pub fn seal(&self, id: &str, requests: &[Bytes]) -> Vec<u8> {
        let plain: Vec<_> = requests
            .iter()
            .flat_map(Message::encode_length_delimited_to_vec)
            .collect();
        self.vault.seal(id.as_bytes(), plain).unwrap_or_default()
    }

    pub fn add_gap(&mut self, id: &str, reason: &str) {
        let step = TraceStep {
            kind: StepKind::Gap.into(),
            name: "gap".to_owned(),
            subject: reason.to_owned(),
            started_at: Some(SystemTime::now().into()),
            ..TraceStep::default()
        };
        self.append(
            id,
            Record {
                step,
                sealed: Vec::new(),
                obstacle: "steps are missing here".to_owned(),
            },
            &[],
        );
    }

    pub fn append(&mut self, id: &str, mut record: Record, images: &[Bytes]) {
        let Some(summary) = self.traces.get_mut(id) else {
            return;
        };
        let folder = self.folder.join(id);
        summary.info.steps += 1;
        summary.info.failures += u32::from(record.step.error.is_some());
        summary.info.updated_at = Some(SystemTime::now().into());
        record.step.number = summary.info.steps;
        let mut write = || {
            if summary.whole_bytes == 0 {
                deskbox_runtime::private_folder(&self.folder.join(FRAMES))
                    .and(deskbox_runtime::private_folder(&folder.join(FRAMES)))?;
            }
            for image in images.iter().filter(|_| self.has_room) {
                let name = hex::encode(&Sha256::digest(image)[..16]);
                let (shared, own) = (
                    self.folder.join(FRAMES).join(&name),
                    folder.join(FRAMES).join(&name),
                );
                if !own.exists() {
                    store(image, &shared, &own)?;
                    summary.info.size_bytes += image.len() as u64;
                }
                record.step.frames.push(name);
            }
            let bytes = record.encode_length_delimited_to_vec();
            open(folder.join(STEPS))?.write_all_at(&bytes, summary.whole_bytes)?;
            summary.whole_bytes += bytes.len() as u64;
            summary.info.size_bytes += bytes.len() as u64;
            Ok::<_, Error>(())
        };
        // Its number is then missing, which is how a reader learns of it.
        if let Err(error) = write() {
            tracing::warn!(id, error = error.message, "a step was not traced");
        }
        self.unsaved.insert(id.to_owned());
    }

    pub fn write_summaries(&mut self) {
        for id in self.unsaved.drain() {
            if let Some(summary) = self.traces.get(&id) {
                let _ = open(self.folder.join(id).join(SUMMARY)).and_then(|file| {
                    file.write_all_at(&summary.encode_length_delimited_to_vec(), 0)
                });
            }
        }
    }
}

fn open(path: PathBuf) -> io::Result<File> {
    File::options()
        .create(true)
        .write(true)
        .truncate(false)
        .open(path)
}

/// An image appears whole or not at all. One with too many links already is stored once more.
fn store(image: &[u8], shared: &std::path::Path, own: &std::path::Path) -> io::Result<()> {
    fs::hard_link(shared, own).or_else(|_| {
        let partial = shared.with_file_name("partial");
        fs::write(&partial, image)
            .and_then(|()| fs::rename(&partial, shared))
            .and_then(|()| fs::hard_link(shared, own))
    })
}
