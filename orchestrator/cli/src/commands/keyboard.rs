//! The keyboard's commands.

use clap::Subcommand;
use deskbox_proto::{
    Error, Result,
    v1::{HoldRequest, KeyRequest, ReleaseRequest, TypeRequest},
};

use super::{Context, OnScreen, acting::Acting, pointer::Holding};
use crate::{input::read_input, values};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Type text into whatever has the focus
    Type {
        #[command(flatten)]
        place: OnScreen,
        /// The text, or - to read it from standard input
        #[arg(required_unless_present = "secret")]
        text: Option<String>,
        /// Type the stored secret with this name
        #[arg(long, value_name = "NAME", conflicts_with_all = ["text", "paste"])]
        secret: Option<String>,
        /// A pause between characters
        #[arg(long, value_name = "D", value_parser = values::duration, conflicts_with = "paste")]
        delay: Option<prost_types::Duration>,
        /// Paste it. This replaces the clipboard
        #[arg(long)]
        paste: bool,
        #[command(flatten)]
        acting: Acting,
    },
    /// Press keys or chords, such as Enter or ctrl+a
    Key {
        #[command(flatten)]
        place: OnScreen,
        /// Keys or chords, pressed in turn
        #[arg(value_name = "CHORD", required = true)]
        keys: Vec<String>,
        #[command(flatten)]
        holding: Holding,
        #[command(flatten)]
        acting: Acting,
    },
    /// Put a key or a button down
    Hold {
        #[command(flatten)]
        place: OnScreen,
        /// A key, a chord, or a button such as button:left
        key: String,
        /// When it is let go by itself, at most 60s [default: 10s]
        #[arg(long = "for", value_name = "D", value_parser = values::duration)]
        duration: Option<prost_types::Duration>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Let go of what is held
    Release {
        #[command(flatten)]
        place: OnScreen,
        /// A key, a chord or a button [default: everything]
        key: Option<String>,
        #[command(flatten)]
        acting: Acting,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Type {
                place: OnScreen { r#box, screen },
                text,
                secret,
                delay,
                paste,
                acting,
            } => {
                let mut text = text.unwrap_or_default();
                if text == "-" {
                    text = String::from_utf8(read_input(text.as_ref())?).map_err(|error| {
                        Error::invalid(format!("the text is not UTF-8: {error}"))
                    })?;
                }
                let request = TypeRequest {
                    r#box,
                    text,
                    secret: secret.unwrap_or_default(),
                    delay,
                    paste,
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().r#type(request).await?,
                )
            }
            Self::Key {
                place: OnScreen { r#box, screen },
                keys,
                holding: Holding { hold },
                acting,
            } => {
                let request = KeyRequest {
                    r#box,
                    keys,
                    hold,
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().key(request).await?,
                )
            }
            Self::Hold {
                place: OnScreen { r#box, screen },
                key,
                duration,
                acting,
            } => {
                let request = HoldRequest {
                    r#box,
                    key,
                    duration,
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().hold(request).await?,
                )
            }
            Self::Release {
                place: OnScreen { r#box, screen },
                key,
                acting,
            } => {
                let request = ReleaseRequest {
                    r#box,
                    key: key.unwrap_or_default(),
                    screen,
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().release(request).await?,
                )
            }
        }
    }
}
