//! A box in a Kubernetes pod. Its root filesystem starts afresh each time, and nothing outside can read it.
//!
//! So the agent itself finds what has changed, and keeps that on the volume or sends it for a checkpoint.

use std::{
    fs::{self, File, Permissions},
    io::{self, BufReader, BufWriter, Write},
    net::TcpListener,
    os::{fd::OwnedFd, unix::fs::PermissionsExt},
    path::{Path, PathBuf},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::{
        AGENT_PATH, Boot, Door, FILLED_FOLDER, KEPT_FOLDER, NODE_VARIABLE, Pod, USER_HOME, WELCOME,
    },
};

use crate::{
    door::knock,
    layer::{self, Baseline, mounts},
};

/// It exists when the last pod has ended too suddenly to keep its changes.
const LOSS_MARKER: &str = "/run/lost-changes";

fn kept(name: &str) -> PathBuf {
    Path::new(KEPT_FOLDER).join(name)
}

pub fn own() -> Option<&'static Pod> {
    match &Boot::own().ok()?.door {
        Door::Pod(pod) => Some(pod),
        _ => None,
    }
}

/// Its node's address, which the server does not know before the pod is placed.
pub fn node() -> Option<ipnet::Ipv4Net> {
    Some(
        std::env::var(NODE_VARIABLE)
            .ok()?
            .parse::<std::net::Ipv4Addr>()
            .ok()?
            .into(),
    )
}

pub fn warning() -> Option<String> {
    Path::new(LOSS_MARKER).exists().then(|| {
        format!("its last pod was killed, so the files outside {USER_HOME} are as they were when that one started")
    })
}

/// The `install` role, which lets the box run an agent that it cannot change.
pub fn install() -> io::Result<()> {
    let name = Path::new(AGENT_PATH).file_name().unwrap_or_default();
    fs::copy("/proc/self/exe", Path::new(FILLED_FOLDER).join(name)).map(drop)
}

/// The `seed` role. The volume will hide the image's own home.
pub fn seed() -> io::Result<()> {
    if !Path::new(USER_HOME).exists() {
        return Ok(());
    }
    let (reader, mut writer) = io::pipe()?;
    let packing = std::thread::spawn(move || {
        layer::pack(
            USER_HOME.as_ref(),
            &Baseline::default(),
            &[],
            &[],
            &mut writer,
        )
    });
    layer::apply(FILLED_FOLDER.as_ref(), reader)?;
    packing.join().expect("packing does not panic")
}

/// Notes what the image has, and lays the box's own files over it.
pub fn unpack(pod: &Pod, listener: &OwnedFd) -> Result<()> {
    fs::set_permissions("/run", Permissions::from_mode(0o755))?;
    Baseline::record("/".as_ref(), &mounts(), &kept("baseline"))
        .context("cannot list the image's files")?;
    if pod.awaits_changes {
        let mut stream = knock::accept_one(&TcpListener::from(listener.try_clone()?), pod)?;
        layer::apply("/".as_ref(), BufReader::new(&stream))
            .context("cannot unpack the checkpoint")?;
        stream.write_all(&[WELCOME])?;
    } else if let Ok(changes) = File::open(kept("changes")) {
        layer::apply("/".as_ref(), BufReader::new(changes))
            .context("cannot unpack the box's files")?;
    }
    if !pod.is_asleep && File::create_new(kept("running")).is_err() {
        File::create(LOSS_MARKER)?;
    }
    Ok(())
}

fn write_changes(whole: &[PathBuf], output: &mut dyn Write) -> Result<()> {
    own().ok_or_else(|| Error::unsupported("only a pod finds its own changes"))?;
    let mut skipped = mounts();
    skipped.retain(|point| !whole.contains(point));
    let baseline = Baseline::read(&kept("baseline"))?;
    layer::pack("/".as_ref(), &baseline, &skipped, whole, output)
        .context("cannot pack the box's files")
}

/// With the home, for a checkpoint.
pub fn pack(output: &mut dyn Write) -> Result<()> {
    write_changes(&[USER_HOME.into()], output)
}

pub fn keep() -> Result<()> {
    let unfinished = kept("unfinished");
    let write = || {
        let mut file = BufWriter::new(File::create(&unfinished)?);
        write_changes(&[], &mut file)?;
        file.into_inner().map_err(io::Error::from)?.sync_all()?;
        Ok(fs::rename(&unfinished, kept("changes"))?)
    };
    write().inspect_err(|_| drop(fs::remove_file(&unfinished)))
}

/// For when every program has ended.
pub fn keep_for_good() -> Result<()> {
    match own() {
        Some(pod) if pod.has_volume && !pod.is_asleep => {
            keep().and_then(|()| Ok(fs::remove_file(kept("running"))?))
        }
        _ => Ok(()),
    }
}
