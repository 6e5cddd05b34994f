//! The embedded `images/` folder, and what it makes of a spec.

use std::{collections::BTreeMap, io, path::Path, sync::LazyLock};

use deskbox_proto::{
    Error, Result,
    apps::{App, CATALOG_PATH, Catalog, GLX_MARKER_PATH},
    text,
    v1::{self, BoxSpec},
};
use include_dir::{Dir, DirEntry, include_dir};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

static SESSION: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../images/session");
static DESCRIPTION: LazyLock<Description> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../../images/desktop.toml"))
        .expect("a test reads the description")
});

static CATALOG: LazyLock<Catalog> = LazyLock::new(|| {
    let file = SESSION
        .get_file(format!("minimal{CATALOG_PATH}"))
        .and_then(|file| file.contents_utf8());
    toml::from_str(file.unwrap_or_default()).expect("a test reads the catalog")
});
const AUDIO_APP: &str = "audio";
const KERNEL_PREFIX: &str = "kernel-";

pub fn list_apps() -> Vec<v1::App> {
    let is_in_base = |package: &String| {
        DESCRIPTION
            .packages
            .values()
            .any(|names| names.contains(package))
    };
    let describe = |(name, app): (&String, &App)| v1::App {
        name: name.clone(),
        summary: app.summary.clone(),
        packages: app.packages.clone(),
        in_base: app.packages.iter().all(is_in_base),
    };
    CATALOG.iter().map(describe).collect()
}

/// Checks the names of apps, and puts them in the one form that gives one image.
pub fn resolve_apps(names: &mut Vec<String>) -> Result<()> {
    names
        .iter_mut()
        .for_each(|name| *name = name.trim().to_lowercase());
    names.sort();
    names.dedup();
    match names.iter().find(|name| !CATALOG.contains_key(*name)) {
        Some(name) => Err(Error::not_found(format!(
            "the catalog has no app {:?}",
            text::shorten(name, 64)
        ))
        .with_hint(text::suggest(name, &CATALOG.keys().collect::<Vec<_>>()))),
        None => Ok(()),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    suite: String,
    kernel: String,
    dpkg_options: Vec<String>,
    packages: BTreeMap<String, Vec<String>>,
}

/// Everything that decides what the package layer holds.
#[derive(Clone, Serialize, Deserialize)]
pub struct PackageInputs {
    pub architecture: String,
    pub suite: String,
    pub dpkg_options: Vec<String>,
    pub packages: Vec<String>,
    pub setup: String,
}

pub struct Recipe {
    /// The variant and the hash of every input.
    pub name: String,
    pub packages: PackageInputs,
    /// The thin layer of configuration, as a tar archive.
    pub session: Vec<u8>,
}

impl PackageInputs {
    /// Translations are left out of an image unless its locale asks for them.
    fn add_locale(&mut self, locale: &str) {
        let Some((language, _)) = locale.split_once('_') else {
            return;
        };
        self.packages
            .extend(["locales", "chromium-l10n"].map(String::from));
        self.dpkg_options.extend(
            [language, locale].map(|name| format!("path-include=/usr/share/locale/{name}/*")),
        );
        self.setup += &format!(
            "\nlocaledef -i {locale} -f UTF-8 {locale}.UTF-8 || {{ echo 'E: there is no locale {locale}' >&2; exit 1; }}\n"
        );
    }

    pub fn hash(&self) -> String {
        hex::encode(Sha256::digest(serde_json::json!(self).to_string()))
    }
}

impl Recipe {
    /// What a microVM boots from. It is an image of one layer, with `kernel` and `modules`.
    pub fn of_kernel() -> Self {
        let packages = PackageInputs {
            architecture: std::env::consts::ARCH.to_owned(),
            suite: DESCRIPTION.suite.clone(),
            dpkg_options: Vec::new(),
            packages: vec![DESCRIPTION.kernel.clone()],
            setup: include_str!("../../../../images/kernel.sh").to_owned(),
        };
        Self {
            name: format!("{KERNEL_PREFIX}{}", &packages.hash()[..12]),
            packages,
            session: Vec::new(),
        }
    }

    pub fn is_kernel(&self) -> bool {
        self.name.starts_with(KERNEL_PREFIX)
    }

    pub fn of(spec: &BoxSpec) -> Self {
        let chosen = [
            ("minimal", true),
            ("base", !spec.minimal),
            ("wayland", spec.wayland),
        ];
        let variants: Vec<_> = chosen
            .into_iter()
            .filter_map(|(variant, is_chosen)| is_chosen.then_some(variant))
            .collect();
        let mut names: Vec<_> = variants
            .iter()
            .flat_map(|variant| DESCRIPTION.packages[*variant].clone())
            .collect();
        let is_chosen = |name: &String| spec.apps.contains(name) || spec.audio && name == AUDIO_APP;
        let apps: Vec<_> = CATALOG.iter().filter(|(name, _)| is_chosen(name)).collect();
        names.extend(
            apps.iter()
                .flat_map(|(_, app)| &app.packages)
                .chain(&spec.packages)
                .cloned(),
        );
        names.sort();
        names.dedup();
        let mut packages = PackageInputs {
            architecture: std::env::consts::ARCH.to_owned(),
            suite: DESCRIPTION.suite.clone(),
            dpkg_options: DESCRIPTION.dpkg_options.clone(),
            packages: names,
            setup: include_str!("../../../../images/setup.sh").to_owned(),
        };
        packages.add_locale(&spec.locale);
        let folders: Vec<_> = variants
            .iter()
            .copied()
            .chain(apps.iter().map(|(name, _)| name.as_str()))
            .collect();
        let session = session_archive(&folders, apps.iter().any(|(_, app)| app.glx))
            .expect("writing to memory does not fail");
        let hash = hex::encode(
            Sha256::new()
                .chain_update(packages.hash())
                .chain_update(&session)
                .finalize(),
        );
        Self {
            name: format!("{}-{}", variants[variants.len() - 1], &hash[..12]),
            packages,
            session,
        }
    }
}

/// Later folders replace earlier ones' files. The same files always give the same bytes.
fn session_archive(folders: &[&str], glx: bool) -> io::Result<Vec<u8>> {
    let mut entries = BTreeMap::new();
    for folder in folders.iter().filter_map(|name| SESSION.get_dir(name)) {
        collect(folder, folder.path(), &mut entries);
    }
    entries.extend(glx.then_some((Path::new(&GLX_MARKER_PATH[1..]), Some(&b""[..]))));
    let mut archive = tar::Builder::new(Vec::new());
    for (path, contents) in entries {
        let mut header = tar::Header::new_gnu();
        let data = contents.unwrap_or_default();
        header.set_entry_type(if contents.is_some() {
            tar::EntryType::Regular
        } else {
            tar::EntryType::Directory
        });
        header.set_mode(if contents.is_none() || data.starts_with(b"#!") {
            0o755
        } else {
            0o644
        });
        header.set_size(data.len() as u64);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(1);
        archive.append_data(&mut header, path, data)?;
    }
    archive.into_inner()
}

fn collect<'a>(folder: &'a Dir, root: &Path, entries: &mut BTreeMap<&'a Path, Option<&'a [u8]>>) {
    for entry in folder.entries() {
        let path = entry
            .path()
            .strip_prefix(root)
            .expect("it was found below the root");
        entries.insert(path, entry.as_file().map(|file| file.contents()));
        if let DirEntry::Dir(inner) = entry {
            collect(inner, root, entries);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_follows_the_contents_and_nothing_else() {
        let base = Recipe::of(&BoxSpec::default());
        let minimal = Recipe::of(&BoxSpec {
            minimal: true,
            ..BoxSpec::default()
        });
        let with_url = Recipe::of(&BoxSpec {
            url: "about:blank".into(),
            ..BoxSpec::default()
        });
        assert_eq!(base.name, with_url.name);
        assert!(base.name.starts_with("base-") && minimal.name.starts_with("minimal-"));
        assert_ne!(base.packages.hash(), minimal.packages.hash());
        assert!(
            minimal
                .packages
                .packages
                .iter()
                .all(|name| base.packages.packages.contains(name))
        );
    }
}
