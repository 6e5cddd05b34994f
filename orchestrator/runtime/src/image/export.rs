//! An image as an OCI archive, with the list that an older `docker load` reads as well.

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
use serde_json::{Value, json};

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

pub(crate) fn agent_layer(agent: &Path) -> io::Result<Vec<u8>> {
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
    let (mut archive, mut blobs) = (tar::Builder::new(output), Vec::new());
    for mut layer in &layers {
        let (digest, size) = digest_of(zstd::Decoder::new(layer)?)?;
        io::Seek::rewind(&mut layer)?;
        append(
            &mut archive,
            path_of(&digest),
            0o644,
            size,
            zstd::Decoder::new(layer)?,
        )?;
        blobs.push((digest, size));
    }
    let mut add = |contents: &[u8]| {
        let (digest, size) = digest_of(contents)?;
        append(&mut archive, path_of(&digest), 0o644, size, contents).map(|()| (digest, size))
    };
    let mut config = json!({"Labels": {CONTRACT.0: CONTRACT.1}, "Cmd": ["bash"]});
    if let Some(Extras { agent, env }) = extras {
        blobs.push(add(&agent_layer(&agent)?)?);
        config["Cmd"] = json!([AGENT_PATH, "alone"]);
        config["Env"] = json!(env);
        config["ExposedPorts"] = json!({format!("{LONE_PORT}/tcp"): {}});
    }
    let digests: Vec<_> = blobs.iter().map(|(digest, _)| digest.clone()).collect();
    let description = describe(config, &digests, created);
    let described = add(description.to_string().as_bytes())?;
    let manifest = manifest_of(&described, "layer.v1.tar", &blobs);
    let mut listed = descriptor("manifest.v1+json", &add(manifest.to_string().as_bytes())?);
    listed["annotations"] =
        json!({"org.opencontainers.image.ref.name": tag, "io.containerd.image.name": tag});
    for (name, contents) in [
        ("oci-layout", json!({"imageLayoutVersion": "1.0.0"})),
        (
            "index.json",
            json!({"schemaVersion": 2, "mediaType": media_type("index.v1+json"), "manifests": [listed]}),
        ),
        (
            "manifest.json",
            json!([{"Config": path_of(&described.0), "RepoTags": [tag], "Layers": Value::from_iter(digests.iter().map(|digest| path_of(digest)))}]),
        ),
    ] {
        let contents = contents.to_string();
        append(
            &mut archive,
            name,
            0o644,
            contents.len() as u64,
            contents.as_bytes(),
        )?;
    }
    archive.finish()
}

/// `digests` are those of the layers before they are compressed.
pub(super) fn describe(config: Value, digests: &[String], created: &str) -> Value {
    json!({
        "architecture": architecture(), "os": "linux", "created": created, "config": config,
        "rootfs": {"type": "layers", "diff_ids": Value::from_iter(digests.iter().map(|digest| format!("sha256:{digest}")))},
        "history": vec![json!({"created": created, "created_by": "deskbox"}); digests.len()],
    })
}

pub(super) fn manifest_of(
    described: &(String, u64),
    kind: &str,
    layers: &[(String, u64)],
) -> Value {
    json!({
        "schemaVersion": 2, "mediaType": media_type("manifest.v1+json"), "config": descriptor("config.v1+json", described),
        "layers": Value::from_iter(layers.iter().map(|blob| descriptor(kind, blob))),
    })
}

fn path_of(digest: &str) -> String {
    format!("blobs/sha256/{digest}")
}

pub(super) fn media_type(kind: &str) -> String {
    format!("application/vnd.oci.image.{kind}")
}

fn descriptor(kind: &str, (digest, size): &(String, u64)) -> Value {
    json!({"mediaType": media_type(kind), "digest": format!("sha256:{digest}"), "size": size})
}
