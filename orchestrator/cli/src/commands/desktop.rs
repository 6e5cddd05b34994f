//! The screen, the pointer and the keyboard.

use std::{
    io::{IsTerminal, Read},
    path::{Path, PathBuf},
};

use clap::Args;
use deskbox_proto::{
    Context as _, Error, Result,
    v1::{
        ActionResult, Button, ClickRequest, Direction, KeyRequest, MoveRequest, ScreenshotRequest,
        ScrollRequest, TypeRequest, WaitRequest,
    },
};

use super::{Context, Selector};
use crate::{output::write_data, values};

/// Far more than can be typed, so that the server is the one to say so.
const MAX_TEXT_BYTES: u64 = 8 << 20;

fn report(context: &Context, result: &tonic::Response<ActionResult>) -> Result<()> {
    context.output.response(result.get_ref(), |_| String::new())
}

#[derive(Args)]
pub struct Screenshot {
    #[command(flatten)]
    selector: Selector,
    /// Where to save it, or - for standard output [default: a new file in the temporary folder]
    file: Option<PathBuf>,
}

impl Screenshot {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut response = context
            .client
            .desktop()
            .screenshot(ScreenshotRequest {
                r#box: self.selector.r#box,
            })
            .await?
            .into_inner();
        if context.output.json && self.file.is_none() {
            return context.output.response(&response, |_| String::new());
        }
        let data = std::mem::take(&mut response.image.get_or_insert_default().data);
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
                    .suffix(".png")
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

/// Replaces a file whole or not at all. A device or a pipe is simply written to.
fn save(path: &Path, data: &[u8]) -> Result<()> {
    let write = || {
        if path
            .symlink_metadata()
            .is_ok_and(|existing| !existing.is_file())
        {
            return std::fs::write(path, data);
        }
        let permissions = path.metadata().map_or(
            std::os::unix::fs::PermissionsExt::from_mode(0o666),
            |existing| existing.permissions(),
        );
        let folder = std::path::absolute(path)?.with_file_name("");
        folder.metadata()?;
        let mut partial = tempfile::Builder::new()
            .permissions(permissions)
            .tempfile_in(folder)?;
        std::io::Write::write_all(partial.as_file_mut(), data)?;
        Ok(partial.persist(path).map(drop)?)
    };
    write().context(format_args!("cannot save {}", path.display()))
}

#[derive(Args)]
pub struct Click {
    #[command(flatten)]
    selector: Selector,
    /// A point, such as 640,400
    #[arg(allow_hyphen_values = true)]
    target: String,
    #[arg(long, default_value = "left", ignore_case = true, value_parser = values::choice(Button::as_str_name))]
    button: i32,
    /// 2 for a double click
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    count: u32,
    /// Keys to hold meanwhile, such as ctrl+shift
    #[arg(long, value_name = "MODS")]
    hold: Option<String>,
}

impl Click {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self {
            selector: Selector { r#box },
            target,
            button,
            count,
            hold,
        } = self;
        let request = ClickRequest {
            r#box,
            target,
            button,
            count,
            hold: hold.unwrap_or_default(),
        };
        report(context, &context.client.desktop().click(request).await?)
    }
}

#[derive(Args)]
pub struct Move {
    #[command(flatten)]
    selector: Selector,
    /// A point, such as 640,400
    #[arg(allow_hyphen_values = true)]
    target: String,
}

impl Move {
    pub async fn run(self, context: &Context) -> Result<()> {
        let request = MoveRequest {
            r#box: self.selector.r#box,
            target: self.target,
        };
        report(context, &context.client.desktop().r#move(request).await?)
    }
}

#[derive(Args)]
pub struct Scroll {
    #[command(flatten)]
    selector: Selector,
    #[arg(ignore_case = true, value_parser = values::choice(Direction::as_str_name))]
    direction: i32,
    #[arg(default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    notches: u32,
    /// A point to move to first
    #[arg(long, value_name = "TARGET")]
    at: Option<String>,
    /// Keys to hold meanwhile, such as ctrl
    #[arg(long, value_name = "MODS")]
    hold: Option<String>,
}

impl Scroll {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self {
            selector: Selector { r#box },
            direction,
            notches,
            at,
            hold,
        } = self;
        let request = ScrollRequest {
            r#box,
            direction,
            notches,
            target: at.unwrap_or_default(),
            hold: hold.unwrap_or_default(),
        };
        report(context, &context.client.desktop().scroll(request).await?)
    }
}

#[derive(Args)]
pub struct Type {
    #[command(flatten)]
    selector: Selector,
    /// The text, or - to read it from standard input
    text: String,
}

impl Type {
    pub async fn run(self, context: &Context) -> Result<()> {
        let text = match self.text.as_str() {
            "-" => std::io::read_to_string(std::io::stdin().take(MAX_TEXT_BYTES))
                .map_err(|error| Error::invalid(format!("cannot read the text: {error}")))?,
            _ => self.text,
        };
        report(
            context,
            &context
                .client
                .desktop()
                .r#type(TypeRequest {
                    r#box: self.selector.r#box,
                    text,
                })
                .await?,
        )
    }
}

#[derive(Args)]
pub struct Key {
    #[command(flatten)]
    selector: Selector,
    /// Keys or chords, pressed in turn
    #[arg(value_name = "CHORD", required = true)]
    keys: Vec<String>,
    /// Keys to hold through the whole sequence, such as alt
    #[arg(long, value_name = "MODS")]
    hold: Option<String>,
}

impl Key {
    pub async fn run(self, context: &Context) -> Result<()> {
        let request = KeyRequest {
            r#box: self.selector.r#box,
            keys: self.keys,
            hold: self.hold.unwrap_or_default(),
        };
        report(context, &context.client.desktop().key(request).await?)
    }
}

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    selector: Selector,
    /// How long the screen must stay unchanged [default: 300ms]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    still: Option<prost_types::Duration>,
    /// When to give up [default: 10s]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    timeout: Option<prost_types::Duration>,
}

impl Wait {
    pub async fn run(self, context: &Context) -> Result<()> {
        let request = WaitRequest {
            r#box: self.selector.r#box,
            still: self.still,
            timeout: self.timeout,
        };
        context.output.response(
            context.client.desktop().wait(request).await?.get_ref(),
            |_| String::new(),
        )
    }
}
