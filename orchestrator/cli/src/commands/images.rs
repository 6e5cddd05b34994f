//! `image` and `apps`.

use clap::{Args, Subcommand};
use deskbox_proto::{
    Error, Result,
    units::show_bytes,
    v1::{
        BoxSpec, BuildImageRequest, BuildProgress, ImageInfo, ListAppsRequest, ListImagesRequest,
        Network, RemoveImageRequest,
    },
};

use super::{Context, boxes::age};
use crate::output::{Progress, note, table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Build an image ahead of its first box, and print its name
    Build {
        #[command(flatten)]
        contents: Contents,
        /// Build it again with today's packages
        #[arg(long)]
        refresh: bool,
    },
    /// List the images
    Ls,
    /// Remove an image. Its boxes keep running
    Rm {
        /// The image's name
        image: String,
    },
}

/// The flags that decide which image a box needs.
#[derive(Args)]
pub struct Contents {
    /// Keep only the browser and the terminal
    #[arg(long)]
    minimal: bool,
    /// An app that `deskbox apps` lists
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    app: Vec<String>,
    /// Add a sound server
    #[arg(long)]
    audio: bool,
    /// A Debian package to add
    #[arg(long, value_name = "PKG", value_delimiter = ',')]
    package: Vec<String>,
    /// Where it runs [default: local]
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
}

impl Contents {
    pub fn request(self) -> BuildImageRequest {
        // An image is the same for any network, and building one should not need the tools of one.
        let spec = BoxSpec {
            minimal: self.minimal,
            packages: self.package,
            apps: self.app,
            audio: self.audio,
            network: Network::None.into(),
            ..BoxSpec::default()
        };
        BuildImageRequest {
            spec: Some(spec),
            runtime: self.runtime.unwrap_or_default(),
            refresh: false,
        }
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut fleet = context.client.fleet();
        match self {
            Self::Build { contents, refresh } => {
                let built = build(
                    context,
                    BuildImageRequest {
                        refresh,
                        ..contents.request()
                    },
                )
                .await?;
                context.output.response(&built, |built| built.image.clone())
            }
            Self::Ls => context.output.response(
                fleet.list_images(ListImagesRequest {}).await?.get_ref(),
                |response| {
                    let row = |image: &ImageInfo| {
                        let chromium = image.packages.get("chromium").cloned().unwrap_or_default();
                        [
                            image.name.clone(),
                            show_bytes(image.size_bytes),
                            age(image.built_at),
                            chromium,
                        ]
                    };
                    table(
                        [["NAME", "SIZE", "AGE", "CHROMIUM"].map(String::from)]
                            .into_iter()
                            .chain(response.images.iter().map(row)),
                    )
                },
            ),
            Self::Rm { image } => context.output.response(
                fleet
                    .remove_image(RemoveImageRequest { image })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}

pub async fn apps(context: &Context) -> Result<()> {
    context.output.response(
        context
            .client
            .fleet()
            .list_apps(ListAppsRequest {})
            .await?
            .get_ref(),
        |listed| {
            let rows = listed.apps.iter().map(|app| {
                [
                    app.name.as_str(),
                    if app.in_base { "included" } else { "--app" },
                    &app.summary,
                ]
            });
            table([["NAME", "HOW", "SUMMARY"]].into_iter().chain(rows))
        },
    )
}

/// Makes sure that an image exists, with a progress bar if that takes any work.
pub async fn build(context: &Context, request: BuildImageRequest) -> Result<BuildProgress> {
    let mut updates = context
        .client
        .fleet()
        .build_image(request)
        .await?
        .into_inner();
    let mut progress = None;
    while let Some(update) = updates.message().await? {
        if !update.image.is_empty() {
            return Ok(update);
        }
        let start = || {
            note("Preparing the desktop image. This is done once, and takes a few minutes.");
            Progress::start()
        };
        progress
            .get_or_insert_with(start)
            .set(&update.step, update.fraction);
    }
    Err(Error::unavailable("the server stopped during the build").with_retry(true))
}
