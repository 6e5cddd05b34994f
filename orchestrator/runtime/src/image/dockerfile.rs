//! The description as a build on a registry's Debian, for a container engine or a cloud vendor.

use std::io;

use bytes::Bytes;

use super::{CONTRACT, Images, Recipe, export::append};

/// A vendor's base may have made that user already.
const REMOVE_USER: &str = "if id user >/dev/null 2>&1; then userdel --force --remove user; fi\n";

fn write_file(path: &str, contents: &str) -> String {
    format!("cat > {path} <<'END_OF_FILE'\n{contents}\nEND_OF_FILE\n")
}

/// A build context, as a tar archive.
pub(crate) fn context(dockerfile: &str, files: &[(&str, &[u8])]) -> io::Result<Bytes> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, contents) in [("Dockerfile", dockerfile.as_bytes())].iter().chain(files) {
        append(&mut archive, name, 0o644, contents.len() as u64, *contents)?;
    }
    archive.into_inner().map(Bytes::from)
}

impl Images {
    pub(crate) fn base_of(&self, recipe: &Recipe) -> String {
        self.settings
            .base
            .clone()
            .unwrap_or_else(|| format!("debian:{}-slim", recipe.packages.suite))
    }

    /// A shell script that installs the packages on the base, and sets them up.
    pub(crate) fn script_of(&self, recipe: &Recipe) -> String {
        let inputs = &recipe.packages;
        let use_mirror = self.settings.mirror.as_ref().map(|mirror| {
            write_file(
                "/etc/apt/sources.list",
                &format!("deb {mirror} {} main", inputs.suite),
            ) + "rm -f /etc/apt/sources.list.d/*\n"
        });
        [
            "set -eu\nexport DEBIAN_FRONTEND=noninteractive\n",
            &use_mirror.unwrap_or_default(),
            // dpkg reads its folder in the order of the names, and the base's own exclusions must come first.
            &write_file(
                "/etc/dpkg/dpkg.cfg.d/zz-deskbox",
                &inputs.dpkg_options.join("\n"),
            ),
            "apt-get update\napt-get upgrade -y\n",
            &format!(
                "apt-get install -y --no-install-recommends {}\n",
                inputs.packages.join(" ")
            ),
            "apt-get clean\nrm -rf /var/lib/apt/lists/*\n",
            REMOVE_USER,
            &inputs.setup,
        ]
        .concat()
    }

    pub(crate) fn context_of(&self, recipe: &Recipe) -> io::Result<Bytes> {
        let (base, (label, version)) = (self.base_of(recipe), CONTRACT);
        context(
            &format!(
                "FROM {base}\nCOPY packages.sh /\nRUN sh /packages.sh && rm /packages.sh\nADD session.tar /\nLABEL {label}={version}\n"
            ),
            &[
                ("packages.sh", self.script_of(recipe).as_bytes()),
                ("session.tar", &recipe.session),
            ],
        )
    }
}
