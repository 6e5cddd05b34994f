//! Checks a request for a box, and puts it in the one form that equal requests share.

use std::{collections::BTreeMap, time::Duration};

use deskbox_proto::{
    Error, Result,
    boot::{MAX_SCREENS, check_environment},
    policy::Domains,
    text,
    units::{DAY, DEFAULT_SCREEN, bounded_count, bounded_duration, check_screen_size, show_bytes},
    v1::{Approve, BoxSpec, CreateBoxRequest, Network, Placement},
};
use prost::Message;
use url::{Host, Url};

use crate::{mounts, provision};

pub const LONGEST_LIFE: Duration = Duration::from_secs(3650 * 24 * 3600);
const LEAST_BYTES: u64 = 128 << 20;
const MOST_BYTES: u64 = 1 << 44;
const MAX_PACKAGES: usize = 500;
/// The environment reaches the box in one variable, and Linux allows that 128 KiB.
const MAX_ENVIRONMENT_BYTES: usize = 64 << 10;
const MAX_LABEL_BYTES: usize = 64 << 10;
/// Certificates and scripts reach the box as arguments, which have the same limit.
const MAX_ARGUMENT_BYTES: usize = 100 << 10;
const MAX_FILE_BYTES: usize = 16 << 20;
const MAX_ITEMS: usize = 200;

/// The part of a request by which its box could reach the server's host or its network.
pub fn way_to_the_host(
    spec: Option<&BoxSpec>,
    placement: Option<&Placement>,
) -> Option<&'static str> {
    let ways = [
        (
            "an unrestricted network",
            spec.is_some_and(|spec| spec.network() == Network::Unrestricted),
        ),
        ("a proxy", spec.is_some_and(|spec| !spec.proxy.is_empty())),
        (
            "an image folder",
            spec.is_some_and(|spec| !spec.image_dir.is_empty()),
        ),
        (
            "mounts",
            placement.is_some_and(|placement| !placement.mounts.is_empty()),
        ),
        (
            "host ports",
            placement.is_some_and(|placement| !placement.host_ports.is_empty()),
        ),
    ];
    ways.into_iter()
        .find_map(|(way, is_taken)| is_taken.then_some(way))
}

pub fn complete(mut request: CreateBoxRequest) -> Result<CreateBoxRequest> {
    text::check_name(&request.name, "a box's")?;
    check_labels(&request.labels)?;
    let (spec, placement) = (
        request.spec.get_or_insert_default(),
        request.placement.get_or_insert_default(),
    );
    complete_image(spec)?;
    complete_desktop(spec)?;
    complete_network(spec, placement)?;
    complete_placement(placement)?;
    Ok(request)
}

pub fn check_labels(labels: &BTreeMap<String, String>) -> Result<()> {
    if labels.keys().any(|key| key.is_empty() || key.contains('=')) {
        return Err(Error::invalid("a label's key is not empty, and has no `=`"));
    }
    check_total("labels", size_of_pairs(labels), MAX_LABEL_BYTES)
}

pub fn check_lifetimes<const N: usize>(
    lifetimes: [(&str, Option<prost_types::Duration>); N],
) -> Result<()> {
    lifetimes.into_iter().try_for_each(|(name, value)| {
        bounded_duration(name, value, Duration::ZERO, LONGEST_LIFE).map(drop)
    })
}

/// Exchanges the fields that decide an image.
pub fn swap_images(one: &mut BoxSpec, other: &mut BoxSpec) {
    macro_rules! swap {
        ($($field:ident),*) => { $(std::mem::swap(&mut one.$field, &mut other.$field);)* };
    }
    swap!(
        minimal, wayland, audio, apps, packages, locale, image, image_dir
    );
}

pub fn image_of(spec: &BoxSpec) -> BoxSpec {
    let mut image = BoxSpec::default();
    swap_images(&mut image, &mut spec.clone());
    image
}

fn complete_image(spec: &mut BoxSpec) -> Result<()> {
    deskbox_runtime::resolve_apps(&mut spec.apps)?;
    check_packages(&spec.packages)?;
    spec.packages.sort();
    spec.packages.dedup();
    let mut ours = image_of(spec);
    (ours.image, ours.image_dir, ours.locale) = Default::default();
    let ours = ours != BoxSpec::default();
    if [ours, !spec.image.is_empty(), !spec.image_dir.is_empty()]
        .into_iter()
        .filter(|is_given| *is_given)
        .count()
        > 1
    {
        return Err(Error::invalid(
            "give an image, an image folder, or what to put in deskbox's own image, and only one of them",
        ).with_hint("minimal, wayland, audio, apps and packages are for deskbox's own"));
    }
    check_word(
        "an image's name",
        &spec.image,
        "._-/:@",
        "write it like name:tag",
    )?;
    if !spec.image_dir.is_empty() && !spec.image_dir.starts_with('/') {
        return Err(Error::invalid(
            "the image folder must be an absolute path on the server's host",
        ));
    }
    if !spec.locale.is_empty() {
        spec.locale = read_locale(&spec.locale)?;
    }
    Ok(())
}

/// Takes `de_DE`, `de-de` and `de_DE.UTF-8` alike.
fn read_locale(written: &str) -> Result<String> {
    let lower = written.trim().to_lowercase();
    let bare = lower.trim_end_matches(".utf-8").trim_end_matches(".utf8");
    let is_code = |code: &str, longest| {
        (2..=longest).contains(&code.len()) && code.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    match bare.split_once(['_', '-']) {
        Some((language, country)) if is_code(language, 3) && is_code(country, 2) => {
            Ok(format!("{language}_{}", country.to_uppercase()))
        }
        _ => Err(
            Error::invalid(format!("{:?} is not a locale", text::shorten(written, 40)))
                .with_hint("give a language and a country, such as de_DE"),
        ),
    }
}

/// These become arguments and paths, so each starts with a letter or a digit and has few other signs.
fn check_word(what: &str, word: &str, signs: &str, hint: &str) -> Result<()> {
    let fits = |(index, character): (usize, char)| {
        character.is_ascii_alphanumeric() || index > 0 && signs.contains(character)
    };
    match word.len() <= 255 && !word.contains("..") && word.char_indices().all(fits) {
        true => Ok(()),
        false => Err(
            Error::invalid(format!("{:?} is not {what}", text::shorten(word, 80))).with_hint(hint),
        ),
    }
}

fn complete_desktop(spec: &mut BoxSpec) -> Result<()> {
    check_screen_size(*spec.size.get_or_insert(DEFAULT_SCREEN))?;
    spec.screens = bounded_count("screens", spec.screens, 1, MAX_SCREENS)?;
    spec.approve.sort_unstable();
    spec.approve.dedup();
    if let Some(kind) = spec
        .approve
        .iter()
        .find(|kind| Approve::try_from(**kind).unwrap_or_default() == Approve::Unspecified)
    {
        return Err(
            Error::invalid(format!("there is no kind of approval {kind}"))
                .with_hint("choose from: input, commands, changes, all"),
        );
    }
    bounded_duration(
        "approval_timeout",
        spec.approval_timeout,
        Duration::ZERO,
        DAY,
    )?;
    check_environment(&spec.env)?;
    check_total(
        "environment variables",
        size_of_pairs(&spec.env),
        MAX_ENVIRONMENT_BYTES,
    )?;
    spec.keyboard = spec.keyboard.trim().to_lowercase();
    let x11_only = [
        ("a keyboard layout", !spec.keyboard.is_empty()),
        (
            "the xfce app",
            spec.apps.iter().any(|app| app.eq_ignore_ascii_case("xfce")),
        ),
    ];
    if let Some((what, _)) = x11_only
        .iter()
        .find(|(_, is_given)| *is_given && spec.wayland)
    {
        return Err(Error::unsupported(format!("{what} is only for an X11 box"))
            .with_hint("leave it out, or leave out `wayland`"));
    }
    check_word(
        "a keyboard layout",
        &spec.keyboard,
        "_-(),",
        "give one of XKB's, such as de, gb or us(dvorak)",
    )?;
    check_word(
        "a time zone",
        &spec.timezone,
        "_-+/",
        "write it like Europe/Berlin",
    )?;
    spec.ca_certificates = provision::certificates(spec)?
        .iter()
        .map(|certificate| provision::as_pem(certificate))
        .collect();
    check_total(
        "CA certificates",
        spec.ca_certificates.iter().map(String::len).sum(),
        MAX_ARGUMENT_BYTES,
    )?;
    check_total(
        "set-up commands",
        spec.setup.iter().map(Message::encoded_len).sum(),
        MAX_ARGUMENT_BYTES,
    )?;
    check_total(
        "files",
        spec.files.iter().map(Message::encoded_len).sum(),
        MAX_FILE_BYTES,
    )?;
    check_count("files", spec.files.len())?;
    check_count("set-up commands", spec.setup.len())?;
    // A script that was saved with CRLF would give each command a stray argument.
    spec.setup
        .iter_mut()
        .for_each(|step| step.run = step.run.replace("\r\n", "\n"));
    match spec.files.iter().any(|file| file.path.is_empty()) {
        true => Err(Error::invalid("a file needs a path")),
        false => Ok(()),
    }
}

fn complete_network(spec: &mut BoxSpec, placement: &mut Placement) -> Result<()> {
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
    spec.allow_domains = Domains::read(&spec.allow_domains)?.0;
    if !spec.allow_domains.is_empty()
        && (spec.network() != Network::Internet || !spec.proxy.is_empty())
    {
        return Err(Error::invalid(
            "a list of domains goes only with the `internet` network, and without a proxy, which would get round it",
        ));
    }
    if spec.proxy.is_empty() {
        return Ok(());
    }
    let written = if spec.proxy.contains("://") {
        spec.proxy.clone()
    } else {
        format!("http://{}", spec.proxy)
    };
    let proxy = Url::parse(written.trim()).ok().filter(|url| {
        url.scheme() == "http" && url.username().is_empty() && url.password().is_none()
    });
    let proxy = proxy.ok_or_else(|| {
        Error::invalid("the proxy is not of the form http://HOST:PORT").with_hint(
            "one that needs a password is not supported, since Chromium would ask for it",
        )
    })?;
    let port = proxy.port_or_known_default().unwrap_or_default();
    spec.proxy = format!("http://{}:{port}", proxy.host_str().unwrap_or_default());
    if matches!(
        proxy.host(),
        Some(
            Host::Domain("localhost")
                | Host::Ipv4(std::net::Ipv4Addr::LOCALHOST)
                | Host::Ipv6(std::net::Ipv6Addr::LOCALHOST)
        )
    ) {
        placement.host_ports.push(port.into());
    } else if spec.network() == Network::None {
        return Err(Error::invalid(
            "a box without a network reaches only a proxy on localhost",
        ));
    }
    Ok(())
}

fn complete_placement(placement: &mut Placement) -> Result<()> {
    for (what, bytes) in [
        ("memory", placement.memory_bytes),
        ("disk", placement.disk_bytes),
    ] {
        if bytes != 0 && !(LEAST_BYTES..=MOST_BYTES).contains(&bytes) {
            let [asked, least, most] = [bytes, LEAST_BYTES, MOST_BYTES].map(show_bytes);
            return Err(Error::invalid(format!(
                "a {what} limit of {asked} is not between {least} and {most}"
            ))
            .with_hint("give a unit, such as 2g; the browser needs about 512m"));
        }
    }
    if placement.cpus != 0.0 && !(0.1..=4096.0).contains(&placement.cpus) {
        return Err(Error::invalid(format!(
            "cpus is {}, and must be between 0.1 and 4096",
            placement.cpus
        )));
    }
    check_lifetimes([
        ("ttl", placement.ttl),
        ("idle", placement.idle),
        ("lease", placement.lease),
        ("idle_stop", placement.idle_stop),
    ])?;
    placement.profile = placement.profile.to_lowercase();
    text::check_name(&placement.profile, "a profile's")?;
    placement.host_ports.sort_unstable();
    placement.host_ports.dedup();
    check_count("host ports", placement.host_ports.len())?;
    if let Some(port) = placement
        .host_ports
        .iter()
        .find(|port| !(1..=65535).contains(*port))
    {
        return Err(Error::invalid(format!("there is no port {port}")));
    }
    check_count("mounts", placement.mounts.len())?;
    mounts::complete(&mut placement.mounts)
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

fn size_of_pairs(pairs: &BTreeMap<String, String>) -> usize {
    pairs
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum()
}

fn check_total(what: &str, total: usize, most: usize) -> Result<()> {
    match total <= most {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "the {what} hold {total} bytes, and the limit is {most}"
        ))),
    }
}

fn check_count(what: &str, count: usize) -> Result<()> {
    match count <= MAX_ITEMS {
        true => Ok(()),
        false => Err(Error::invalid(format!(
            "there are {count} {what}, and the limit is {MAX_ITEMS}"
        ))),
    }
}
