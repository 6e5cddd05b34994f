//! `secret`.

use clap::Subcommand;
use deskbox_proto::{
    Error, Result,
    v1::{ListSecretsRequest, NameRequest, SecretInfo, SetSecretRequest},
};

use super::{Context, boxes::age};
use crate::{input::read_hidden, output::headed_table};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Secret {
    /// Store a value, which is read from the terminal or standard input
    Set {
        name: String,
        #[arg(hide = true)]
        value: Option<String>,
        /// Only pages of this origin may get it, such as https://example.com or https://*.example.com
        #[arg(long, value_delimiter = ',')]
        origin: Vec<String>,
        /// Only the native program with this window class may get it
        #[arg(long, value_name = "CLASS", value_delimiter = ',')]
        app: Vec<String>,
    },
    /// List the secrets, without their values
    #[command(alias = "list")]
    Ls,
    /// Delete a secret
    Rm { name: String },
}

impl Secret {
    pub async fn run(self, Context { client, output, .. }: &Context) -> Result<()> {
        match self {
            Self::Set {
                value: Some(value), ..
            } if value != "-" => Err(Error::invalid(
                "a secret's value is no argument, since other users can list those",
            )
            .with_hint("leave it out and type it at the prompt, or pipe it in")),
            Self::Set {
                name, origin, app, ..
            } => {
                let request = SetSecretRequest {
                    name,
                    value: read_hidden("value")?,
                    origins: origin,
                    apps: app,
                };
                output.response(
                    client.secrets().set_secret(request).await?.get_ref(),
                    |_| String::new(),
                )
            }
            Self::Ls => {
                let row = |info: &SecretInfo| {
                    let places = [&info.origins[..], &info.apps[..]].concat().join(", ");
                    [
                        info.name.clone(),
                        age(info.set_at),
                        if places.is_empty() {
                            "anywhere".to_owned()
                        } else {
                            places
                        },
                    ]
                };
                let listed = client.secrets().list_secrets(ListSecretsRequest {}).await?;
                output.response(listed.get_ref(), |listed| {
                    headed_table(["NAME", "AGE", "FOR"], listed.secrets.iter().map(row))
                })
            }
            Self::Rm { name } => output.response(
                client
                    .secrets()
                    .remove_secret(NameRequest { name })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}
