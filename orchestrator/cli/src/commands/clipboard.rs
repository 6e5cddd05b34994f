//! `clipboard`.

use std::io::IsTerminal;

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{GetClipboardRequest, SetClipboardRequest},
};

use super::{Context, OnScreen};
use crate::{input::read_input, output::write_data};

#[derive(Args)]
pub struct Which {
    #[command(flatten)]
    place: OnScreen,
    /// Use the primary selection, which the middle button pastes
    #[arg(long)]
    primary: bool,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print the clipboard exactly
    Get {
        #[command(flatten)]
        which: Which,
        /// Such as image/png [default: text]
        #[arg(long = "type", value_name = "MIME")]
        mime_type: Option<String>,
    },
    /// Replace the clipboard
    Set {
        #[command(flatten)]
        which: Which,
        /// The text, or - to read standard input
        text: String,
        /// Such as image/png [default: text]
        #[arg(long = "type", value_name = "MIME")]
        mime_type: Option<String>,
    },
    /// List the types on offer
    Types(Which),
}

impl Which {
    fn request(self) -> GetClipboardRequest {
        GetClipboardRequest {
            r#box: self.place.r#box,
            screen: self.place.screen,
            primary: self.primary,
            ..GetClipboardRequest::default()
        }
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut client = context.client.clipboard();
        match self {
            Self::Types(which) => {
                let contents = client
                    .get_clipboard(GetClipboardRequest {
                        types_only: true,
                        ..which.request()
                    })
                    .await?;
                context
                    .output
                    .response(contents.get_ref(), |contents| contents.types.join("\n"))
            }
            Self::Get { which, mime_type } => {
                let contents = client
                    .get_clipboard(GetClipboardRequest {
                        mime_type: mime_type.unwrap_or_default(),
                        ..which.request()
                    })
                    .await?
                    .into_inner();
                let bytes = if contents.data.is_empty() {
                    contents.text.as_bytes()
                } else {
                    &contents.data
                };
                // What a box has copied must not drive a terminal.
                match context.output.json || std::io::stdout().is_terminal() {
                    true => context
                        .output
                        .response(&contents, |_| String::from_utf8_lossy(bytes).into_owned()),
                    false => write_data(bytes),
                }
            }
            Self::Set {
                which:
                    Which {
                        place: OnScreen { r#box, screen },
                        primary,
                    },
                text,
                mime_type,
            } => {
                let data = if text == "-" {
                    read_input(text.as_ref())?
                } else {
                    text.into()
                }
                .into();
                let request = SetClipboardRequest {
                    r#box,
                    screen,
                    primary,
                    data,
                    mime_type: mime_type.unwrap_or_default(),
                    ..SetClipboardRequest::default()
                };
                context
                    .output
                    .response(client.set_clipboard(request).await?.get_ref(), |_| {
                        String::new()
                    })
            }
        }
    }
}
