//! `screenshot` and `frames`.

use std::{
    io::{IsTerminal, Write},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use clap::Args;
use deskbox_proto::{
    Context as _, Error, Result,
    v1::{Capture, FramesRequest, Image, ImageFormat, Rect, ScreenshotRequest},
};

use super::{Context, OnScreen};
use crate::{
    output::{note, write_data},
    values,
};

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
    #[command(flatten)]
    capturing: Capturing,
}

impl Screenshot {
    pub async fn run(self, context: &Context) -> Result<()> {
        self.file.as_deref().map_or(Ok(()), check_extension)?;
        let OnScreen { r#box, screen } = self.place;
        let request = ScreenshotRequest {
            r#box,
            screen,
            capture: self.capturing.capture(self.file.as_deref()),
        };
        let mut response = context
            .client
            .desktop()
            .screenshot(request)
            .await?
            .into_inner();
        if context.output.json && self.file.is_none() {
            return context.output.response(&response, |_| String::new());
        }
        let image = response.image.get_or_insert_default();
        let data = std::mem::take(&mut image.data);
        if !context.output.json && image.source != image.size.map(Rect::from) {
            note(format_args!(
                "for points in this image, give actions: --transform {}",
                image.transform
            ));
        }
        let path = match self.file {
            Some(path) if path == Path::new("-") && std::io::stdout().is_terminal() => {
                return Err(Error::invalid("an image cannot be written to a terminal")
                    .with_hint("name a file"));
            }
            Some(path) if path == Path::new("-") => return write_data(&data),
            Some(path) => path,
            None => {
                let file = tempfile::Builder::new()
                    .prefix("deskbox-")
                    .suffix(extension(image))
                    .disable_cleanup(true)
                    .tempfile();
                file.context("cannot make a temporary file")?
                    .path()
                    .to_owned()
            }
        };
        save(&path, &data)?;
        context
            .output
            .response(&response, |_| path.display().to_string())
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

fn folder_of(path: &Path) -> std::io::Result<PathBuf> {
    let folder = std::path::absolute(path)?.with_file_name("");
    folder.metadata().map(|_| folder)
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

/// Replaces a file whole or not at all. A device or a pipe is simply written to.
pub fn save(path: &Path, data: &[u8]) -> Result<()> {
    let write = || {
        if path
            .symlink_metadata()
            .is_ok_and(|existing| !existing.is_file())
        {
            return std::fs::write(path, data);
        }
        let permissions = path
            .metadata()
            .map_or(PermissionsExt::from_mode(0o666), |existing| {
                existing.permissions()
            });
        let mut partial = tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(folder_of(path)?)?;
        partial.as_file_mut().write_all(data)?;
        Ok(partial.persist(path).map(drop)?)
    };
    write().context(format_args!("cannot save {}", path.display()))
}
