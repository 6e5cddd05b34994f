//! The description as a build for a container engine, on a registry's Debian.

use std::io;

use bytes::Bytes;

use super::{CONTRACT, Images, Recipe, export::append};

impl Images {
    pub(crate) fn base_of(&self, recipe: &Recipe) -> String {
        self.settings
            .base
            .clone()
            .unwrap_or_else(|| format!("debian:{}-slim", recipe.packages.suite))
    }

    /// A build context, as a tar archive.
    pub(crate) fn context_of(&self, recipe: &Recipe) -> io::Result<Bytes> {
        let (inputs, (label, version)) = (&recipe.packages, CONTRACT);
        let sources = self
            .settings
            .mirror
            .as_ref()
            .map(|mirror| format!("deb {mirror} {} main\n", inputs.suite));
        let use_mirror = sources.as_ref().map_or(
            "",
            |_| "COPY sources.list /etc/apt/\nRUN rm -f /etc/apt/sources.list.d/*\n",
        );
        // dpkg reads its folder in the order of the names, and the base's own exclusions must come first.
        let dockerfile = format!(
            "FROM {}\n{use_mirror}\
             COPY dpkg.cfg /etc/dpkg/dpkg.cfg.d/zz-deskbox\n\
             RUN export DEBIAN_FRONTEND=noninteractive && apt-get update && apt-get upgrade -y \
             && apt-get install -y --no-install-recommends {} && apt-get clean && rm -rf /var/lib/apt/lists/*\n\
             COPY setup.sh /\n\
             RUN sh < /setup.sh && rm /setup.sh\n\
             ADD session.tar /\n\
             LABEL {label}={version}\n",
            self.base_of(recipe),
            inputs.packages.join(" "),
        );
        let (options, sources) = (
            inputs.dpkg_options.join("\n") + "\n",
            sources.unwrap_or_default(),
        );
        let files = [
            ("Dockerfile", dockerfile.as_bytes()),
            ("dpkg.cfg", options.as_bytes()),
            ("sources.list", sources.as_bytes()),
            ("setup.sh", inputs.setup.as_bytes()),
            ("session.tar", &recipe.session),
        ];
        let mut archive = tar::Builder::new(Vec::new());
        for (name, contents) in files {
            append(&mut archive, name, 0o644, contents.len() as u64, contents)?;
        }
        archive.into_inner().map(Bytes::from)
    }
}
