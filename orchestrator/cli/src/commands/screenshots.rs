//! `screenshot` and `frames`.

use std::path::{Path, PathBuf};

use clap::Args;
use deskbox_proto::{
    Context as _, Error, Result,
    v1::{Capture, FramesRequest, Image, ImageFormat, Rect, ScreenshotRequest},
};

use super::{
    Context, OnScreen,
    saving::{deliver, folder_of, save},
};
use crate::{output::note, values};

/// A page can be endless.
const MOST_TILES: usize = 64;

#[derive(Args)]
struct Capturing {
    /// Only this part of the screen
    #[arg(long, value_name = "X,Y,WxH", value_parser = values::parsed::<Rect>, conflicts_with = "window")]
    region: Option<Rect>,
    /// Only the part that this window covers
    #[arg(long, value_name = "ID", value_parser = values::window_id)]
    window: Option<u32>,
    /// A factor from 0.01 to 8
    #[arg(long, value_name = "F", value_parser = values::positive::<f64>)]
    scale: Option<f64>,
    /// The longest edge, in pixels
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    max_size: Option<u32>,
    /// The largest file, such as 200k
    #[arg(long, value_name = "SIZE", value_parser = values::bytes)]
    max_bytes: Option<u64>,
    /// [default: by the file's name, or else png]
    #[arg(long, ignore_case = true, value_parser = values::choice(ImageFormat::as_str_name))]
    format: Option<i32>,
    /// For JPEG, from 1 to 100 [default: 80]
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    quality: Option<u32>,
    /// Draw the pointer
    #[arg(long)]
    pointer: bool,
}

impl Capturing {
    fn capture(&self, file: Option<&Path>) -> Option<Capture> {
        Some(Capture {
            region: self.region,
            window: self.window.unwrap_or(0),
            scale: self.scale.unwrap_or(0.0),
            max_size: self.max_size.unwrap_or(0),
            max_bytes: self.max_bytes.unwrap_or(0),
            format: self
                .format
                .unwrap_or(file.map(format_of).unwrap_or_default().into()),
            quality: self.quality.unwrap_or(0),
            pointer: self.pointer,
            ..Capture::default()
        })
    }
}

pub fn format_of(file: &Path) -> ImageFormat {
    match file
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .to_str()
    {
        Some("png") => ImageFormat::Png,
        Some("jpg" | "jpeg") => ImageFormat::Jpeg,
        _ => ImageFormat::Unspecified,
    }
}

fn check_extension(file: &Path) -> Result<()> {
    match file
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase()
        .to_str()
    {
        Some(other @ ("gif" | "webp" | "bmp" | "tif" | "tiff" | "avif" | "pdf" | "svg")) => Err(
            Error::invalid(format!("a screenshot cannot be saved as {other}"))
                .with_hint("name a .png or a .jpg file"),
        ),
        _ => Ok(()),
    }
}

fn extension(image: &Image) -> &'static str {
    if image.mime_type == "image/jpeg" {
        ".jpg"
    } else {
        ".png"
    }
}

#[derive(Args)]
pub struct Screenshot {
    #[command(flatten)]
    place: OnScreen,
    /// Where to save it, or - for standard output [default: a new file in the temporary folder]
    file: Option<PathBuf>,
    /// Draw the references of the active window's controls, and list them
    #[arg(long, conflicts_with_all = ["tab", "full"])]
    marks: bool,
    /// Capture the page of the tab with this id or label, also behind others
    #[arg(long, value_name = "T")]
    tab: Option<String>,
    /// Capture the whole page
    #[arg(long)]
    full: bool,
    /// Cut the whole page into files this high, as FILE-2.png and so on [default: 16384]
    #[arg(long, value_name = "N", requires = "full", value_parser = values::positive::<u32>)]
    tile_height: Option<u32>,
    #[command(flatten)]
    capturing: Capturing,
}

impl Screenshot {
    pub async fn run(self, context: &Context) -> Result<()> {
        self.file.as_deref().map_or(Ok(()), check_extension)?;
        let OnScreen { r#box, screen } = self.place;
        let mut request = ScreenshotRequest {
            r#box,
            screen,
            capture: self
                .capturing
                .capture(self.file.as_deref())
                .map(|capture| Capture {
                    marks: self.marks,
                    ..capture
                }),
            tab: self.tab.unwrap_or_default(),
            full: self.full,
            tile_height: self.tile_height.unwrap_or(0),
            first_tile: 0,
        };
        let mut response = context
            .client
            .desktop()
            .screenshot(request.clone())
            .await?
            .into_inner();
        while response.next_tile > 0 && response.more_tiles.len() + 1 < MOST_TILES {
            request.first_tile = response.next_tile;
            let next = context
                .client
                .desktop()
                .screenshot(request.clone())
                .await?
                .into_inner();
            response
                .more_tiles
                .extend(next.image.into_iter().chain(next.more_tiles));
            response.next_tile = next.next_tile;
        }
        if context.output.json && self.file.is_none() {
            return context.output.response(&response, |_| String::new());
        }
        if response.next_tile > 0 {
            note(format_args!(
                "the page goes on below these {} tiles",
                response.next_tile
            ));
        }
        if !response.more_tiles.is_empty() && self.file.as_deref() == Some(Path::new("-")) {
            return Err(Error::invalid("the page takes several files").with_hint("name a file"));
        }
        let image = response.image.get_or_insert_default();
        if !context.output.json
            && !image.transform.is_empty()
            && image.source != image.size.map(Rect::from)
        {
            note(format_args!(
                "for points in this image, give actions: --transform {}",
                image.transform
            ));
        }
        let Some(first) = deliver(
            self.file,
            extension(image),
            &std::mem::take(&mut image.data),
        )?
        else {
            return Ok(());
        };
        let mut lines: Vec<_> = [first.display().to_string()]
            .into_iter()
            .chain(image.marks.iter().map(ToString::to_string))
            .collect();
        for (tile, number) in response.more_tiles.iter_mut().zip(2..) {
            let path = first.with_file_name(format!(
                "{}-{number}{}",
                first.file_stem().unwrap_or_default().display(),
                extension(tile)
            ));
            save(&path, &std::mem::take(&mut tile.data))?;
            lines.push(path.display().to_string());
        }
        context.output.response(&response, |_| lines.join("\n"))
    }
}

#[derive(Args)]
pub struct Frames {
    #[command(flatten)]
    place: OnScreen,
    /// Where to save them, as 000001.png and so on
    folder: PathBuf,
    /// Stop after this many
    #[arg(long, value_name = "N", value_parser = values::positive::<usize>)]
    count: Option<usize>,
    /// Frames a second at most [default: 30]
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    rate: Option<u32>,
    #[command(flatten)]
    capturing: Capturing,
}

impl Frames {
    pub async fn run(self, context: &Context) -> Result<()> {
        let OnScreen { r#box, screen } = self.place;
        let request = FramesRequest {
            r#box,
            screen,
            capture: self.capturing.capture(None),
            max_rate: self.rate.unwrap_or(0),
        };
        let mut frames = context.client.desktop().frames(request).await?.into_inner();
        std::fs::create_dir_all(&self.folder).context(self.folder.display())?;
        for number in 1..=self.count.unwrap_or(usize::MAX) {
            let Some(mut frame) = frames.message().await? else {
                break;
            };
            let image = frame.image.get_or_insert_default();
            let path = self.folder.join(format!("{number:06}{}", extension(image)));
            save(&path, &std::mem::take(&mut image.data))?;
            context
                .output
                .response(&frame, |_| path.display().to_string())?;
        }
        Ok(())
    }
}

pub fn check_place(path: &Path) -> Result<()> {
    check_extension(path)?;
    match path.is_dir() || path == Path::new("-") {
        true => Err(Error::invalid(format!(
            "{} is not the name of a file",
            path.display()
        ))),
        false => folder_of(path)
            .map(drop)
            .context(format_args!("cannot save {}", path.display())),
    }
}
