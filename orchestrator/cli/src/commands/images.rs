//! `image` and `apps`.

use std::{
    io::{IsTerminal, Write},
    path::{Path, PathBuf},
};

use clap::Subcommand;
use deskbox_proto::{
    Context as _, Error, Result,
    units::show_bytes,
    v1::{
        BoxSpec, BuildImageRequest, BuildProgress, CreateBoxRequest, ExportImageRequest, ImageInfo,
        ListAppsRequest, ListImagesRequest, Network, RemoveImageRequest,
    },
};

use super::{Context, boxes::age, ordering::Contents, saving::folder_of};
use crate::output::{Progress, headed_table, note, table, write_data};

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
    /// Write an image for `docker load`, whose containers are boxes that run alone
    Export {
        /// A file, or - for standard output
        file: PathBuf,
        /// The name that it gets when it is loaded
        #[arg(long, default_value = "deskbox:latest")]
        tag: String,
        #[command(flatten)]
        contents: Contents,
    },
    /// List the images
    Ls,
    /// Remove an image. Its boxes keep running
    Rm {
        /// The image's name
        image: String,
    },
}

/// An image is the same for any network, and building one should not need the tools of one.
fn image_request(contents: Contents, refresh: bool) -> Result<BuildImageRequest> {
    let CreateBoxRequest {
        spec, placement, ..
    } = contents.request(CreateBoxRequest::default())?;
    let spec = BoxSpec {
        network: Network::None.into(),
        allow_domains: Vec::new(),
        proxy: String::new(),
        ..spec.unwrap_or_default()
    };
    Ok(BuildImageRequest {
        spec: Some(spec),
        placement,
        refresh,
    })
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut fleet, output) = (context.client.fleet(), context.output);
        match self {
            Self::Build { contents, refresh } => output.response(
                &build(context, image_request(contents, refresh)?).await?,
                |built| built.image.clone(),
            ),
            Self::Export {
                file,
                tag,
                contents,
            } => {
                let request = ExportImageRequest {
                    spec: image_request(contents, false)?.spec,
                    tag,
                };
                // Returning, unlike dying, deletes the unfinished file.
                tokio::select! {
                    exported = export(context, &file, request) => exported,
                    _ = tokio::signal::ctrl_c() => Err(Error::unavailable("the export was interrupted")),
                }
            }
            Self::Ls => output.response(
                fleet.list_images(ListImagesRequest {}).await?.get_ref(),
                |response| {
                    let row = |image: &ImageInfo| {
                        let place = if image.runtime.is_empty() {
                            "cache"
                        } else {
                            &image.runtime
                        };
                        let chromium = image.packages.get("chromium").cloned().unwrap_or_default();
                        [
                            image.name.clone(),
                            place.to_owned(),
                            show_bytes(image.size_bytes),
                            age(image.built_at),
                            chromium,
                        ]
                    };
                    headed_table(
                        ["NAME", "IN", "SIZE", "AGE", "CHROMIUM"],
                        response.images.iter().map(row),
                    )
                },
            ),
            Self::Rm { image } => output.response(
                fleet
                    .remove_image(RemoveImageRequest { image })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}

async fn export(context: &Context, file: &Path, request: ExportImageRequest) -> Result<()> {
    let doing = format!("cannot save {}", file.display());
    let mut partial = match file == Path::new("-") {
        true if std::io::stdout().is_terminal() => {
            return Err(Error::invalid("an image cannot be written to a terminal")
                .with_hint("name a file, or add `| docker load`"));
        }
        true => None,
        false => Some(
            folder_of(file)
                .and_then(tempfile::NamedTempFile::new_in)
                .context(&doing)?,
        ),
    };
    note("Exporting the image. If it has not been built yet, that takes a few minutes.");
    let mut parts = context
        .client
        .fleet()
        .export_image(request)
        .await?
        .into_inner();
    while let Some(part) = parts.message().await? {
        match &mut partial {
            Some(partial) => partial.write_all(&part.archive).context(&doing)?,
            None => write_data(&part.archive)?,
        }
    }
    partial.map_or(Ok(()), |whole| {
        whole.persist(file).map(drop).context(&doing)
    })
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
