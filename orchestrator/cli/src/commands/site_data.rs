//! `cookies`, `login` and `context`.

use std::{
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{
        BrowserRequest, ContextRequest, Cookie, CookieList, CookiesRequest, ExportLoginRequest,
        ImportLoginRequest, ListLoginsRequest, LoadLoginRequest, LoginSummary, RemoveLoginRequest,
        SaveLoginRequest, SetCookiesRequest,
    },
};

use super::{Context, OnScreen, acting::read_text, saving};
use crate::{output::table, values};

#[derive(Args)]
pub struct InContext {
    #[command(flatten)]
    place: OnScreen,
    /// A context, or `default` for the browser's own [default: that of the tab in front]
    #[arg(
        long,
        value_name = "NAME",
        default_value = "",
        hide_default_value = true
    )]
    context: String,
}

#[derive(Args)]
pub struct SomeCookies {
    #[command(flatten)]
    within: InContext,
    /// Only those of this name
    name: Option<String>,
    /// Only those for this address's host
    #[arg(long)]
    url: Option<String>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Cookies {
    /// List cookies
    #[command(alias = "ls")]
    Get(SomeCookies),
    /// Set cookies
    Set {
        #[command(flatten)]
        within: InContext,
        #[arg(value_name = "NAME=VALUE", value_parser = values::pair, required_unless_present = "curl")]
        pairs: Vec<(String, String)>,
        /// A file with a browser's "copy as cURL", or - for standard input
        #[arg(long, value_name = "FILE")]
        curl: Option<PathBuf>,
        /// The address that they are for [default: the page in front]
        #[arg(long)]
        url: Option<String>,
        /// In place of an address. With a leading dot, it takes in subdomains
        #[arg(long, conflicts_with_all = ["url", "curl"])]
        domain: Option<String>,
        /// [default: /]
        #[arg(long, conflicts_with = "curl")]
        path: Option<String>,
        /// How long they last [default: until the browser closes]
        #[arg(long, value_name = "D", value_parser = values::duration, conflicts_with = "curl")]
        ttl: Option<prost_types::Duration>,
        /// Hide them from scripts
        #[arg(long, conflicts_with = "curl")]
        http_only: bool,
        /// Send them over HTTPS alone, as for an https address
        #[arg(long, conflicts_with = "curl")]
        secure: bool,
        /// Strict, Lax or None
        #[arg(long, value_name = "POLICY", conflicts_with = "curl")]
        same_site: Option<String>,
    },
    /// Delete cookies
    Clear(SomeCookies),
}

impl SomeCookies {
    fn request(self) -> CookiesRequest {
        let InContext {
            place: OnScreen { r#box, screen },
            context,
        } = self.within;
        CookiesRequest {
            r#box,
            url: self.url.unwrap_or_default(),
            name: self.name.unwrap_or_default(),
            context,
            screen,
        }
    }
}

fn cookie_table(list: &CookieList, with_values: bool) -> String {
    let row = |cookie: &Cookie| {
        let shown = if with_values {
            format!("{}={}", cookie.name, cookie.value)
        } else {
            cookie.name.clone()
        };
        [format!("{}{}", cookie.domain, cookie.path), shown]
    };
    table(list.cookies.iter().map(row))
}

impl Cookies {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut site_data = context.client.site_data();
        let (list, with_values) = match self {
            Self::Get(some) => (site_data.get_cookies(some.request()).await?, true),
            Self::Clear(some) => (site_data.clear_cookies(some.request()).await?, false),
            Self::Set {
                within:
                    InContext {
                        place: OnScreen { r#box, screen },
                        context,
                    },
                pairs,
                curl,
                url,
                domain,
                path,
                ttl,
                http_only,
                secure,
                same_site,
            } => {
                let end = ttl.and_then(|ttl| {
                    (SystemTime::now() + Duration::try_from(ttl).ok()?)
                        .duration_since(UNIX_EPOCH)
                        .ok()
                });
                let [domain, path, same_site, url] =
                    [domain, path, same_site, url].map(Option::unwrap_or_default);
                let shared = Cookie {
                    domain,
                    path,
                    expires: end.unwrap_or_default().as_secs_f64(),
                    http_only,
                    secure,
                    same_site,
                    ..Cookie::default()
                };
                let cookies = pairs
                    .into_iter()
                    .map(|(name, value)| Cookie {
                        name,
                        value,
                        ..shared.clone()
                    })
                    .collect();
                let curl = curl
                    .as_deref()
                    .map(read_text)
                    .transpose()?
                    .unwrap_or_default();
                (
                    site_data
                        .set_cookies(SetCookiesRequest {
                            r#box,
                            cookies,
                            url,
                            curl,
                            context,
                            screen,
                        })
                        .await?,
                    false,
                )
            }
        };
        context
            .output
            .response(list.get_ref(), |list| cookie_table(list, with_values))
    }
}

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

#[derive(Args)]
pub struct NamedContext {
    #[command(flatten)]
    place: OnScreen,
    name: String,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Contexts {
    /// Make a context, for `open --context`
    New(NamedContext),
    /// List the contexts
    #[command(alias = "list")]
    Ls(OnScreen),
    /// Close a context's tabs, and forget its data
    Rm(NamedContext),
}

impl Contexts {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut site_data = context.client.site_data();
        let request = |NamedContext {
                           place: OnScreen { r#box, screen },
                           name,
                       }| ContextRequest {
            r#box,
            name,
            screen,
        };
        let (list, is_listing) = match self {
            Self::New(named) => (site_data.create_context(request(named)).await?, false),
            Self::Rm(named) => (site_data.remove_context(request(named)).await?, false),
            Self::Ls(OnScreen { r#box, screen }) => (
                site_data
                    .list_contexts(BrowserRequest { r#box, screen })
                    .await?,
                true,
            ),
        };
        context.output.response(list.get_ref(), |list| {
            if is_listing {
                list.contexts.join("\n")
            } else {
                String::new()
            }
        })
    }
}
