//! What `doctor` asks of the host.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Error, Result,
    units::show_bytes,
    v1::{Check, Network, Verdict},
};

use super::{
    LocalRuntime, START_BYTES,
    cgroups::{Cgroups, NO_LIMITS, NO_LIMITS_HINT},
    engine,
    network::Uplink,
};
use crate::{
    helper::{self, Job},
    host::{self, ID_COUNT, IdRange},
    image::BUILD_BYTES,
};

/// Chromium has security releases about weekly.
const STALE_AFTER_DAYS: u64 = 30;

pub async fn run(runtime: &LocalRuntime) -> Vec<Check> {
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
        check("images", Verdict::Warning, freshness(runtime)),
    ]
}

fn check(name: &str, otherwise: Verdict, outcome: Result<String>) -> Check {
    let (verdict, detail, hint) = match outcome {
        Ok(detail) => (Verdict::Ok, detail, String::new()),
        Err(error) => (otherwise, error.message, error.hint),
    };
    Check {
        name: name.to_owned(),
        verdict: verdict.into(),
        detail,
        hint,
    }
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
    match Cgroups::find(!rustix::process::geteuid().is_root()).has_limits() {
        true => Ok("memory and processes, by cgroups".to_owned()),
        false => Err(Error::unsupported(NO_LIMITS).with_hint(NO_LIMITS_HINT)),
    }
}

fn space(folder: &std::path::Path, needed: u64, purpose: &str) -> Result<String> {
    host::require_space(folder, needed, purpose)?;
    Ok(format!("{} free", show_bytes(host::free_bytes(folder)?)))
}

fn freshness(runtime: &LocalRuntime) -> Result<String> {
    let images = runtime.images.list();
    for image in &images {
        let built = image.built_at.and_then(|at| SystemTime::try_from(at).ok());
        let days = built
            .and_then(|at| at.elapsed().ok())
            .unwrap_or(Duration::ZERO)
            .as_secs()
            / (24 * 3600);
        if days > STALE_AFTER_DAYS {
            return Err(Error::precondition(format!("the browser in {} is {days} days old", image.name))
                .with_hint("`deskbox image build --refresh` updates an image, and `deskbox image rm` removes one"));
        }
    }
    Ok(match images.len() {
        0 => "none yet; the first box builds one".to_owned(),
        count => format!("{count} built"),
    })
}
