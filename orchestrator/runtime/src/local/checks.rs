//! What `doctor` asks of the host.

use std::path::PathBuf;

use deskbox_proto::{
    Result,
    units::show_bytes,
    v1::{Check, Network, Verdict},
};

use super::{
    START_BYTES,
    cgroups::{Cgroups, LIMITS},
    engine,
    network::Uplink,
};
use crate::{
    Workshop,
    checks::{check, freshness},
    helper::{self, Job},
    host::{self, ID_COUNT, IdRange},
    image::BUILD_BYTES,
};

pub async fn run(runtime: &Workshop) -> Vec<Check> {
    let shown = |path: PathBuf| path.display().to_string();
    let namespaces = helper::run(&Job::Probe, |_, _| {}).await;
    let unbuilt = runtime.images.list().is_empty();
    let needed_to_build = if unbuilt {
        Verdict::Failed
    } else {
        Verdict::Warning
    };
    vec![
        check("container engine", Verdict::Failed, engine().map(shown)),
        check("agent", Verdict::Failed, runtime.agent().map(shown)),
        check(
            "user ids",
            Verdict::Failed,
            IdRange::find().map(describe_ids),
        ),
        check(
            "namespaces",
            Verdict::Failed,
            namespaces.map(|()| "can be made".to_owned()),
        ),
        check(
            "network",
            Verdict::Failed,
            Uplink::plan(Network::Internet).map(|_| "slirp4netns".to_owned()),
        ),
        check("limits", Verdict::Warning, limits()),
        check(
            "disk for boxes",
            Verdict::Failed,
            host::private_folder(&runtime.boxes)
                .and_then(|()| space(&runtime.boxes, START_BYTES, "a box")),
        ),
        check(
            "image builder",
            needed_to_build,
            host::tool("mmdebstrap", "mmdebstrap").map(shown),
        ),
        check(
            "disk for images",
            needed_to_build,
            runtime
                .images
                .folder("layers")
                .and_then(|folder| space(&folder, BUILD_BYTES, "a build")),
        ),
        check(
            "images",
            Verdict::Warning,
            freshness(&runtime.images.list()),
        ),
    ]
}

fn describe_ids(ids: IdRange) -> String {
    let mode = if ids.rootless { "rootless" } else { "as root" };
    format!(
        "{mode}; boxes use {} to {}",
        ids.first_uid,
        ids.first_uid + (ID_COUNT - 1)
    )
}

fn limits() -> Result<String> {
    let cgroups = Cgroups::find(!rustix::process::geteuid().is_root());
    cgroups
        .require(&LIMITS)
        .map(|()| "memory and processes, by cgroups".to_owned())
}

fn space(folder: &std::path::Path, needed: u64, purpose: &str) -> Result<String> {
    host::require_space(folder, needed, purpose)?;
    Ok(format!("{} free", show_bytes(host::free_bytes(folder)?)))
}
