//! Checks a request for a box, and fills in its defaults.

use std::time::SystemTime;

use deskbox_proto::{
    Error, Result,
    boot::{MAX_SCREENS, check_environment},
    text,
    units::{bounded_count, check_screen_size, show_bytes},
    v1::{BoxInfo, BoxSpec, BoxState, CreateBoxRequest, Network, Placement, Size},
};

use crate::DEFAULT_RUNTIME;

const DEFAULT_SIZE: Size = Size {
    width: 1280,
    height: 800,
};
const LEAST_MEMORY_BYTES: u64 = 128 << 20;
const MOST_MEMORY_BYTES: u64 = 1 << 44;
const MAX_PACKAGES: usize = 500;
/// The environment reaches the box as one variable, and Linux allows that 128 KiB.
const MAX_ENVIRONMENT_BYTES: usize = 64 << 10;
const MAX_LABEL_BYTES: usize = 64 << 10;

/// The record of a box that is about to start. Its image is not known yet.
pub fn describe(request: CreateBoxRequest) -> Result<BoxInfo> {
    text::check_name(&request.name, "a box's")?;
    check_total("labels", &request.labels, MAX_LABEL_BYTES)?;
    let placement = complete_placement(request.placement.unwrap_or_default())?;
    let mut id = [0; 6];
    getrandom::fill(&mut id)
        .map_err(|error| Error::internal(format!("cannot make an id: {error}")))?;
    Ok(BoxInfo {
        id: hex::encode(id),
        name: request.name,
        state: BoxState::Starting.into(),
        runtime: placement.runtime.clone(),
        created_at: Some(SystemTime::now().into()),
        spec: Some(complete_spec(request.spec.unwrap_or_default())?),
        placement: Some(placement),
        labels: request.labels,
        ..BoxInfo::default()
    })
}

pub fn complete_spec(mut spec: BoxSpec) -> Result<BoxSpec> {
    check_screen_size(*spec.size.get_or_insert(DEFAULT_SIZE))?;
    spec.screens = bounded_count("screens", spec.screens, 1, MAX_SCREENS)?;
    deskbox_runtime::resolve_apps(&mut spec.apps)?;
    check_packages(&spec.packages)?;
    check_environment(&spec.env)?;
    check_total("environment variables", &spec.env, MAX_ENVIRONMENT_BYTES)?;
    match Network::try_from(spec.network) {
        Ok(Network::Unspecified) => spec.set_network(Network::Internet),
        Ok(_) => {}
        Err(_) => {
            return Err(Error::invalid(format!(
                "there is no network mode {}",
                spec.network
            )));
        }
    }
    Ok(spec)
}

fn complete_placement(mut placement: Placement) -> Result<Placement> {
    if placement.runtime.is_empty() {
        placement.runtime = DEFAULT_RUNTIME.to_owned();
    }
    if placement.memory_bytes != 0
        && !(LEAST_MEMORY_BYTES..=MOST_MEMORY_BYTES).contains(&placement.memory_bytes)
    {
        let [asked, least, most] = [
            placement.memory_bytes,
            LEAST_MEMORY_BYTES,
            MOST_MEMORY_BYTES,
        ]
        .map(show_bytes);
        return Err(Error::invalid(format!(
            "a memory limit of {asked} is not between {least} and {most}"
        ))
        .with_hint("give a unit, such as 2g; the browser needs about 512m"));
    }
    if placement.cpus != 0.0 && !(0.1..=4096.0).contains(&placement.cpus) {
        return Err(Error::invalid(format!(
            "cpus is {}, and must be between 0.1 and 4096",
            placement.cpus
        )));
    }
    Ok(placement)
}

/// The image builder would also take a path or a pattern, so only a plain name may pass.
fn check_packages(names: &[String]) -> Result<()> {
    if names.len() > MAX_PACKAGES {
        return Err(Error::invalid(format!(
            "an image takes at most {MAX_PACKAGES} more packages"
        )));
    }
    let fits = |(index, character): (usize, char)| {
        matches!(character, 'a'..='z' | '0'..='9') || index > 0 && "+-.".contains(character)
    };
    match names.iter().find(|name| {
        !(2..=100).contains(&name.len()) || name.ends_with('-') || !name.char_indices().all(fits)
    }) {
        Some(name) => Err(Error::invalid(format!(
            "{:?} is not the name of a Debian package",
            text::shorten(name, 80)
        ))
        .with_hint("a name has small letters, digits, `+`, `-` and `.`")),
        None => Ok(()),
    }
}

fn check_total(
    what: &str,
    pairs: &std::collections::BTreeMap<String, String>,
    most: usize,
) -> Result<()> {
    let total: usize = pairs
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if total <= most {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the {what} hold {total} bytes, and the limit is {most}"
    )))
}
