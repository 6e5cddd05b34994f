//! An image as the archive that `docker load` and `podman load` read.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

use deskbox_proto::{
    Context, Result,
    archive::{self, Chunks},
    boot::{AGENT_PATH, LONE_PORT},
    v1::BoxSpec,
};
use serde_json::json;

use super::{Image, Images, layers::digest_of};

/// The label by which an image says that it has what a box needs, and its one value so far.
pub const CONTRACT: (&str, &str) = ("deskbox.contract", "1");

/// What makes an image's containers boxes that run alone.
pub struct Extras {
    pub agent: PathBuf,
    pub env: Vec<String>,
}

pub(crate) fn append<W: Write>(
    archive: &mut tar::Builder<W>,
    name: impl AsRef<Path>,
    mode: u32,
    size: u64,
    contents: impl Read,
) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(1);
    archive.append_data(&mut header, name, contents)
}

/// The machine's name among engines.
pub(crate) fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

impl Images {
    /// Builds the image for `spec` if need be, and gives it with the agent as its last layer.
    pub async fn export_alone(
        &self,
        spec: &BoxSpec,
        tag: String,
        agent: PathBuf,
    ) -> Result<Chunks> {
        let _hold = self.hold().await?;
        let env = (!spec.locale.is_empty())
            .then(|| format!("LANG={}.UTF-8", spec.locale))
            .into_iter()
            .collect();
        self.export(
            &self.ensure(spec, false, &|_, _| {}).await?,
            tag,
            Some(Extras { agent, env }),
        )
    }

    /// The caller must [`Self::hold`] the cache, but only until this returns.
    pub(crate) fn export(
        &self,
        image: &Image,
        tag: String,
        extras: Option<Extras>,
    ) -> Result<Chunks> {
        let doing = "cannot export the image";
        let layers = image
            .layers
            .iter()
            .map(|digest| File::open(self.layer_path(digest)));
        let layers = layers.collect::<io::Result<Vec<_>>>().context(doing)?;
        let created = prost_types::Timestamp::from(image.built_at).to_string();
        Ok(archive::streamed(move |output| {
            write(output, layers, &tag, &created, extras).context(doing)
        }))
    }
}

fn agent_layer(agent: &Path) -> io::Result<Vec<u8>> {
    let (mut layer, program) = (tar::Builder::new(Vec::new()), fs::read(agent)?);
    append(
        &mut layer,
        &AGENT_PATH[1..],
        0o755,
        program.len() as u64,
        &program[..],
    )?;
    layer.into_inner()
}

/// Layers are written uncompressed, because Docker before 23 cannot read zstd.
fn write(
    output: &mut dyn Write,
    layers: Vec<File>,
    tag: &str,
    created: &str,
    extras: Option<Extras>,
) -> io::Result<()> {
    let (mut archive, mut digests) = (tar::Builder::new(output), Vec::new());
    for mut layer in &layers {
        let (digest, size) = digest_of(zstd::Decoder::new(layer)?)?;
        io::Seek::rewind(&mut layer)?;
        append(
            &mut archive,
            format!("{digest}.tar"),
            0o644,
            size,
            zstd::Decoder::new(layer)?,
        )?;
        digests.push(digest);
    }
    let mut add = |suffix: &str, contents: &[u8]| {
        let (digest, size) = digest_of(contents)?;
        append(
            &mut archive,
            format!("{digest}.{suffix}"),
            0o644,
            size,
            contents,
        )
        .map(|()| digest)
    };
    let mut config = json!({"Labels": {CONTRACT.0: CONTRACT.1}, "Cmd": ["bash"]});
    if let Some(Extras { agent, env }) = extras {
        digests.push(add("tar", &agent_layer(&agent)?)?);
        config["Cmd"] = json!([AGENT_PATH, "alone"]);
        config["Env"] = json!(env);
        config["ExposedPorts"] = json!({format!("{LONE_PORT}/tcp"): {}});
    }
    let named = |pattern: fn(&String) -> String| digests.iter().map(pattern).collect::<Vec<_>>();
    let description = json!({
        "architecture": architecture(), "os": "linux", "created": created, "config": config,
        "rootfs": {"type": "layers", "diff_ids": named(|digest| format!("sha256:{digest}"))},
        "history": vec![json!({"created": created, "created_by": "deskbox"}); digests.len()],
    });
    let described = add("json", description.to_string().as_bytes())?;
    let (config, layers) = (
        format!("{described}.json"),
        named(|digest| format!("{digest}.tar")),
    );
    let manifest = json!([{"Config": config, "RepoTags": [tag], "Layers": layers}]).to_string();
    append(
        &mut archive,
        "manifest.json",
        0o644,
        manifest.len() as u64,
        manifest.as_bytes(),
    )?;
    archive.finish()
}
