//! `login`.

use std::path::Path;

use clap::Subcommand;
use deskbox_proto::{
    Result,
    v1::{
        ExportLoginRequest, ImportLoginRequest, ListLoginsRequest, LoadLoginRequest, LoginSummary,
        RemoveLoginRequest, SaveLoginRequest,
    },
};

use super::{Context, OnScreen, contexts::InContext, saving};
use crate::{input::read_text, output::table};

const LOGIN: &str = "A name on the server, or a file: one with a / in it, or that ends in .json";

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Login {
    /// Save some origins' cookies and local storage
    Save {
        #[command(flatten)]
        within: InContext,
        #[arg(value_name = "NAME|FILE", help = LOGIN)]
        login: String,
        /// Such as https://example.com
        #[arg(value_name = "ORIGIN", required = true)]
        origins: Vec<String>,
        /// Also save session storage, from the tabs that show those origins
        #[arg(long)]
        session_storage: bool,
        /// Also save IndexedDB
        #[arg(long)]
        indexed_db: bool,
    },
    /// Add a saved login to a box's browser
    Load {
        #[command(flatten)]
        within: InContext,
        #[arg(value_name = "NAME|FILE", help = LOGIN)]
        login: String,
    },
    /// List the logins on the server
    #[command(alias = "list")]
    Ls,
    /// Delete a login from the server
    Rm { name: String },
}

fn as_file(login: &str) -> Option<&Path> {
    (login.contains('/') || login.to_lowercase().ends_with(".json")).then(|| Path::new(login))
}

fn describe_login(login: &LoginSummary) -> String {
    format!(
        "{} cookies and {} stored entries for {}",
        login.cookies,
        login.entries,
        if login.origins.is_empty() {
            "their sites".to_owned()
        } else {
            login.origins.join(", ")
        }
    )
}

impl Login {
    pub async fn run(self, Context { client, output, .. }: &Context) -> Result<()> {
        let summary = match self {
            Self::Save {
                within:
                    InContext {
                        place: OnScreen { r#box, screen },
                        context,
                    },
                login,
                origins,
                session_storage,
                indexed_db,
            } => match as_file(&login) {
                Some(file) => {
                    let request = ExportLoginRequest {
                        r#box,
                        origins,
                        session_storage,
                        indexed_db,
                        context,
                        screen,
                    };
                    let exported = client.site_data().export_login(request).await?.into_inner();
                    saving::save_privately(file, exported.state.as_bytes())?;
                    exported.summary.unwrap_or_default()
                }
                None => client
                    .logins()
                    .save_login(SaveLoginRequest {
                        r#box,
                        origins,
                        session_storage,
                        indexed_db,
                        name: login,
                        context,
                        screen,
                    })
                    .await?
                    .into_inner(),
            },
            Self::Load {
                within:
                    InContext {
                        place: OnScreen { r#box, screen },
                        context,
                    },
                login,
            } => match as_file(&login) {
                Some(file) => client
                    .site_data()
                    .import_login(ImportLoginRequest {
                        r#box,
                        state: read_text(file)?,
                        context,
                        screen,
                    })
                    .await?
                    .into_inner(),
                None => client
                    .logins()
                    .load_login(LoadLoginRequest {
                        r#box,
                        name: login,
                        context,
                        screen,
                    })
                    .await?
                    .into_inner(),
            },
            Self::Rm { name } => {
                return output.response(
                    client
                        .logins()
                        .remove_login(RemoveLoginRequest { name })
                        .await?
                        .get_ref(),
                    |_| String::new(),
                );
            }
            Self::Ls => {
                let row = |login: &LoginSummary| {
                    [
                        login.name.clone(),
                        prost_types::Timestamp {
                            nanos: 0,
                            ..login.saved_at.unwrap_or_default()
                        }
                        .to_string(),
                        describe_login(login),
                    ]
                };
                return output.response(
                    client
                        .logins()
                        .list_logins(ListLoginsRequest {})
                        .await?
                        .get_ref(),
                    |list| table(list.logins.iter().map(row)),
                );
            }
        };
        output.response(&summary, describe_login)
    }
}
