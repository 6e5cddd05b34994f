//! `cookies`.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{Cookie, CookieList, CookiesRequest, SetCookiesRequest},
};

use super::{Context, OnScreen, contexts::InContext};
use crate::{input::read_text, output::table, values};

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
