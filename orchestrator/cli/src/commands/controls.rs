//! The commands that operate one element.

use std::time::{SystemTime, UNIX_EPOCH};

use clap::{Args, Subcommand};
use deskbox_proto::{
    Error, Result,
    v1::{AttachRequest, ElementRequest, FillRequest, InvokeRequest, SelectRequest},
};
use deskbox_sdk::{BoxPath, Place};

use super::{
    Context, OnScreen,
    acting::Acting,
    elements::{Finding, TARGET},
    files::place,
};

/// The browser reads a file only when its form is sent, so the copies stay.
const UPLOADS: &str = "/tmp/deskbox-uploads";

#[derive(Args)]
pub struct OnElement {
    #[command(flatten)]
    place: OnScreen,
    #[arg(help = TARGET)]
    target: String,
    #[command(flatten)]
    finding: Finding,
    #[command(flatten)]
    acting: Acting,
}

#[derive(Args)]
pub struct Choosing {
    #[command(flatten)]
    element: OnElement,
    /// Its name or its value
    #[arg(value_name = "OPTION", required = true, allow_negative_numbers = true, help_heading = None)]
    options: Vec<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Replace a field's text, or set a date, a colour or a slider
    Fill {
        #[command(flatten)]
        element: OnElement,
        /// A date is 2030-12-31, and a colour #ff8800. Put -- before one that starts with -
        #[arg(allow_negative_numbers = true, required_unless_present = "secret", help_heading = None)]
        value: Option<String>,
        /// Fill it with the stored secret of this name
        #[arg(long, value_name = "NAME", conflicts_with = "value", help_heading = None)]
        secret: Option<String>,
    },
    /// Tick a checkbox, a switch or a radio button
    Check(OnElement),
    /// Clear a checkbox or a switch
    Uncheck(OnElement),
    /// Choose options in a drop-down or a list
    Select(Choosing),
    /// Clear options in a list that takes several
    Deselect(Choosing),
    /// Give an element the keyboard focus
    Focus(OnElement),
    /// Draw a frame around an element for two seconds
    Highlight(OnElement),
    /// Run an element's own action, without the pointer
    Invoke {
        #[command(flatten)]
        element: OnElement,
        /// [default: its first]
        #[arg(help_heading = None)]
        action: Option<String>,
    },
    /// Give files to a page's file field
    Upload {
        #[command(flatten)]
        element: OnElement,
        /// A PATH on this machine, or BOX:PATH
        #[arg(value_name = "FILE", required = true, help_heading = None)]
        files: Vec<String>,
    },
}

/// The paths of the files in the box, to which those from elsewhere are copied first.
async fn bring_into(context: &Context, r#box: &str, files: &[String]) -> Result<Vec<String>> {
    let stamp = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_nanos();
    let mut paths = Vec::new();
    for (position, written) in files.iter().enumerate() {
        paths.push(match place(written, false) {
            Place::Box(file) if file.r#box == r#box => file.path,
            Place::Host(path) if path.is_dir() => {
                return Err(Error::invalid(format!("{} is a folder", path.display())));
            }
            source => {
                let folder = BoxPath {
                    r#box: r#box.to_owned(),
                    path: format!("{UPLOADS}/{stamp:x}-{position}/"),
                    root: false,
                };
                context
                    .client
                    .copy(source, Place::Box(folder), |_, _| {})
                    .await?
                    .path
            }
        });
    }
    Ok(paths)
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        macro_rules! operate {
            ($element:expr, $method:ident, $request:ident { $($field:ident: $value:expr),* }) => {{
                let OnElement { place: OnScreen { r#box, screen }, target, finding: Finding { timeout, pinning }, acting } = $element;
                let request = $request { r#box, screen, target, timeout, pin: pinning.pin(), observe: acting.observe(), $($field: $value),* };
                acting.show(context, acting.client(context)?.elements().$method(request).await?)
            }};
        }
        match self {
            Self::Fill {
                element,
                value,
                secret,
            } => operate!(
                element,
                fill,
                FillRequest {
                    value: value.unwrap_or_default(),
                    secret: secret.unwrap_or_default()
                }
            ),
            Self::Check(element) => operate!(element, check, ElementRequest {}),
            Self::Uncheck(element) => operate!(element, uncheck, ElementRequest {}),
            Self::Focus(element) => operate!(element, focus, ElementRequest {}),
            Self::Highlight(element) => operate!(element, highlight, ElementRequest {}),
            Self::Select(list) => operate!(
                list.element,
                select,
                SelectRequest {
                    options: list.options
                }
            ),
            Self::Deselect(list) => operate!(
                list.element,
                deselect,
                SelectRequest {
                    options: list.options
                }
            ),
            Self::Invoke { element, action } => operate!(
                element,
                invoke,
                InvokeRequest {
                    action: action.unwrap_or_default()
                }
            ),
            Self::Upload { element, files } => {
                let copies = bring_into(context, &element.place.r#box, &files).await?;
                operate!(element, attach, AttachRequest { paths: copies })
            }
        }
    }
}
