//! The flags that describe a box.

use std::path::{Path, PathBuf};

use clap::Args;
use deskbox_proto::{
    Result,
    v1::{Approve, BoxSpec, CreateBoxRequest, Mount, Network, Placement, SetupStep, Size},
};

use crate::{spec_file, values};

const PLACEMENT: &str = "Placement";
const NETWORK: &str = "Network";
const DESKTOP: &str = "Desktop";
const IMAGE: &str = "Image";

// The flags that decide which image a box needs. A doc comment would replace each command's own.
#[derive(Args)]
pub struct Contents {
    /// A JSON, TOML or YAML file, or - for standard input. Flags win over it, and add to its lists
    #[arg(long, value_name = "FILE")]
    spec: Option<PathBuf>,
    /// Keep only the browser and the terminal
    #[arg(long, help_heading = IMAGE)]
    minimal: bool,
    /// An app that `deskbox apps` lists
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = IMAGE)]
    app: Vec<String>,
    /// Add a sound server
    #[arg(long, help_heading = IMAGE)]
    audio: bool,
    /// Run a Wayland desktop in place of an X11 one
    #[arg(long, help_heading = IMAGE)]
    wayland: bool,
    /// A Debian package to add
    #[arg(long, value_name = "PKG", value_delimiter = ',', help_heading = IMAGE)]
    package: Vec<String>,
    /// The language and the formats, such as de_DE
    #[arg(long, help_heading = IMAGE)]
    locale: Option<String>,
    /// Your own image, by its name in Docker, Podman or a registry
    #[arg(long, value_name = "REF", conflicts_with = "image_dir", help_heading = IMAGE)]
    image: Option<String>,
    /// Your own image, as a root filesystem or a folder with a Dockerfile
    #[arg(long, value_name = "DIR", help_heading = IMAGE)]
    image_dir: Option<String>,
    /// Where it runs [default: the least loaded runtime that can run it]
    #[arg(long, value_name = "NAME", help_heading = PLACEMENT)]
    runtime: Option<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Lifetime")]
pub struct Lifetime {
    /// Remove it this long after its start. 0s is never
    #[arg(long, value_name = "D", value_parser = values::duration)]
    ttl: Option<prost_types::Duration>,
    /// Remove it after this long without a call. 0s is never
    #[arg(long, value_name = "D", value_parser = values::duration)]
    idle: Option<prost_types::Duration>,
    /// Stop it after this long without a call, and resume it at the next one. 0s is never
    #[arg(long, value_name = "D", value_parser = values::duration)]
    idle_stop: Option<prost_types::Duration>,
    /// Remove it after this long without `touch`
    #[arg(long, value_name = "D", value_parser = values::duration)]
    lease: Option<prost_types::Duration>,
    /// A browser profile that outlives the box
    #[arg(long, value_name = "NAME")]
    profile: Option<String>,
}

impl Lifetime {
    pub fn placement(self) -> Option<Placement> {
        let Self {
            ttl,
            idle,
            idle_stop,
            lease,
            profile,
        } = self;
        Some(Placement {
            ttl,
            idle,
            idle_stop,
            lease,
            profile: profile.unwrap_or_default(),
            ..Placement::default()
        })
    }
}

#[derive(Args)]
pub struct Description {
    #[command(flatten)]
    contents: Contents,
    /// Start from a checkpoint, with its spec and placement under these flags
    #[arg(long, value_name = "CHECKPOINT", help_heading = IMAGE)]
    from: Option<String>,
    /// Keep no trace of it
    #[arg(long, help_heading = PLACEMENT)]
    no_trace: bool,
    /// The screen's size [default: 1280x800]
    #[arg(long, value_name = "WxH", value_parser = values::parsed::<Size>, help_heading = DESKTOP)]
    size: Option<Size>,
    /// How many screens to start at once. The rest of the eight start on first use
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>, help_heading = DESKTOP)]
    screens: Option<u32>,
    /// A page to open at the start
    #[arg(long, help_heading = DESKTOP)]
    url: Option<String>,
    /// An environment variable for every program
    #[arg(long, value_name = "K=V", value_parser = values::pair, help_heading = DESKTOP)]
    env: Vec<(String, String)>,
    /// Such as Europe/Berlin
    #[arg(long, value_name = "ZONE", help_heading = DESKTOP)]
    timezone: Option<String>,
    /// An XKB layout, such as de or us(dvorak)
    #[arg(long, value_name = "LAYOUT", help_heading = DESKTOP)]
    keyboard: Option<String>,
    /// A shell command to run before the box is ready
    #[arg(long, value_name = "COMMAND", help_heading = DESKTOP)]
    setup: Vec<String>,
    /// The calls that wait for a person's consent
    #[arg(long, value_name = "KIND", value_delimiter = ',', ignore_case = true, value_parser = values::choice(Approve::as_str_name), help_heading = DESKTOP)]
    approve: Vec<i32>,
    /// How long such a call waits before it is refused [default: 2m]
    #[arg(long, value_name = "D", value_parser = values::duration, help_heading = DESKTOP)]
    approval_timeout: Option<prost_types::Duration>,
    /// What it may connect to [default: internet, which leaves out the host, private ranges and other boxes]
    #[arg(long, ignore_case = true, value_parser = values::choice(Network::as_str_name), help_heading = NETWORK)]
    network: Option<i32>,
    /// Let it reach only this name, or with `*.` in front, the names below it
    #[arg(long, value_name = "DOMAIN", value_delimiter = ',', help_heading = NETWORK)]
    allow_domain: Vec<String>,
    /// Make localhost:N in the box the same as on the server's host
    #[arg(long, value_name = "N", value_delimiter = ',', value_parser = values::positive::<u16>, help_heading = NETWORK)]
    host_port: Vec<u16>,
    /// An HTTP proxy for every program
    #[arg(long, value_name = "URL", help_heading = NETWORK)]
    proxy: Option<String>,
    /// A certificate authority to trust, in PEM form
    #[arg(long, value_name = "FILE", help_heading = NETWORK)]
    ca_cert: Vec<PathBuf>,
    /// A label that its runtime must have
    #[arg(long, value_name = "K=V", value_parser = values::pair, help_heading = PLACEMENT)]
    runtime_label: Vec<(String, String)>,
    /// The memory limit, such as 2g [default: 4g]
    #[arg(long, value_name = "SIZE", value_parser = values::bytes, help_heading = PLACEMENT)]
    memory: Option<u64>,
    /// How many cores' worth of time it may use
    #[arg(long, value_name = "N", value_parser = values::positive::<f64>, help_heading = PLACEMENT)]
    cpus: Option<f64>,
    /// How much it may write, such as 10g
    #[arg(long, value_name = "SIZE", value_parser = values::bytes, help_heading = PLACEMENT)]
    disk: Option<u64>,
    /// Show a folder of the server's host in the box
    #[arg(long, value_name = "HOST:BOX[:ro]", value_parser = values::parsed::<Mount>, help_heading = PLACEMENT)]
    mount: Vec<Mount>,
}

impl Contents {
    /// The file's request, with `flags` and these laid over it.
    pub fn request(self, mut flags: CreateBoxRequest) -> Result<CreateBoxRequest> {
        let request = self
            .spec
            .as_deref()
            .map(spec_file::read)
            .transpose()?
            .unwrap_or_default();
        let (spec, placement) = (
            flags.spec.get_or_insert_default(),
            flags.placement.get_or_insert_default(),
        );
        (
            spec.minimal,
            spec.wayland,
            spec.audio,
            spec.apps,
            spec.packages,
        ) = (
            self.minimal,
            self.wayland,
            self.audio,
            self.app,
            self.package,
        );
        [spec.locale, spec.image, spec.image_dir, placement.runtime] =
            [self.locale, self.image, self.image_dir, self.runtime].map(Option::unwrap_or_default);

        spec_file::make_absolute(&mut flags, Path::new(""))?;
        Ok(flags.laid_over(request))
    }
}

impl Description {
    /// `flags` has those of the command itself.
    pub fn request(self, mut flags: CreateBoxRequest) -> Result<CreateBoxRequest> {
        flags.spec = Some(BoxSpec {
            size: self.size,
            checkpoint: self.from.unwrap_or_default(),
            screens: self.screens.unwrap_or(0),
            url: self.url.unwrap_or_default(),
            env: self.env.into_iter().collect(),
            timezone: self.timezone.unwrap_or_default(),
            keyboard: self.keyboard.unwrap_or_default(),
            setup: self
                .setup
                .into_iter()
                .map(|run| SetupStep {
                    run,
                    ..SetupStep::default()
                })
                .collect(),
            network: self.network.unwrap_or(0),
            allow_domains: self.allow_domain,
            approve: self.approve,
            approval_timeout: self.approval_timeout,
            proxy: self.proxy.unwrap_or_default(),
            ca_certificates: self
                .ca_cert
                .iter()
                .map(|file| spec_file::read_certificates(file))
                .collect::<Result<_>>()?,
            ..BoxSpec::default()
        });
        flags.placement = Some(Placement {
            runtime_labels: self.runtime_label.into_iter().collect(),
            memory_bytes: self.memory.unwrap_or(0),
            cpus: self.cpus.unwrap_or(0.0),
            disk_bytes: self.disk.unwrap_or(0),
            mounts: self.mount,
            no_trace: self.no_trace,
            host_ports: self.host_port.into_iter().map(u32::from).collect(),
            ..flags.placement.unwrap_or_default()
        });
        self.contents.request(flags)
    }
}
