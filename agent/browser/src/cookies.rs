//! Cookies.

use deskbox_proto::{
    Error, Result,
    text::shorten,
    v1::{Cookie, CookiesRequest, SetCookiesRequest, Window},
};
use serde_json::{Value, json};
use url::Url;

use crate::{
    Browser,
    cdp::{items, string},
    contexts::in_context,
    curl, resolve_address,
};

const MOST_COOKIES: usize = 5000;

pub fn web_address(written: &str) -> Result<Url> {
    let url = Url::parse(&resolve_address(written)?)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()));
    url.ok_or_else(|| {
        Error::invalid(format!("{:?} is not a web address", shorten(written, 100)))
            .with_hint("write one such as https://example.com")
    })
}

/// Whether the browser would send a stored cookie to some page of this address's host.
pub fn goes_to(cookie: &Value, url: &Url) -> bool {
    let (domain, host) = (
        string(&cookie["domain"]),
        url.host_str().unwrap_or_default(),
    );
    domain == host || domain.starts_with('.') && (host.ends_with(domain) || host == &domain[1..])
}

fn from_stored(stored: &Value) -> Cookie {
    let text = |name: &str| string(&stored[name]).to_owned();
    Cookie {
        name: text("name"),
        value: text("value"),
        domain: text("domain"),
        path: text("path"),
        expires: stored["expires"].as_f64().unwrap_or(0.0).max(0.0),
        http_only: stored["httpOnly"] == true,
        secure: stored["secure"] == true,
        same_site: text("sameSite"),
    }
}

/// A stored cookie as a command takes it back. An expiry in the past deletes it.
pub fn to_parameter(stored: &Value, expires: Option<f64>) -> Value {
    let kept = [
        "name",
        "value",
        "domain",
        "path",
        "secure",
        "httpOnly",
        "sameSite",
        "partitionKey",
    ];
    let mut cookie: Value = kept
        .iter()
        .filter_map(|name| Some((*name, stored.get(name)?.clone())))
        .collect();
    if let Some(expires) = expires
        .or(stored["expires"].as_f64())
        .filter(|expires| *expires > 0.0)
    {
        cookie["expires"] = expires.into();
    }
    cookie
}

fn to_stored(cookie: &Cookie, url: Option<&Url>) -> Result<Value> {
    let url = url.filter(|_| cookie.domain.is_empty());
    let is_prefixed = cookie.name.starts_with("__Secure-") || cookie.name.starts_with("__Host-");
    let mut stored = json!({
        "name": cookie.name, "value": cookie.value, "expires": cookie.expires, "httpOnly": cookie.http_only,
        "domain": url.and_then(Url::host_str).unwrap_or(&cookie.domain).to_lowercase(),
        "path": if cookie.path.is_empty() { "/" } else { &cookie.path },
        "secure": cookie.secure || is_prefixed || url.is_some_and(|url| url.scheme() == "https"),
    });
    if !cookie.same_site.is_empty() {
        let policy = ["Strict", "Lax", "None"]
            .into_iter()
            .find(|policy| policy.eq_ignore_ascii_case(&cookie.same_site));
        stored["sameSite"] = policy
            .ok_or_else(|| Error::invalid("`same_site` is Strict, Lax or None"))?
            .into();
    }
    Ok(stored)
}

impl Browser {
    pub(crate) async fn stored_cookies(&self, context: Option<&str>) -> Result<Vec<Value>> {
        Ok(items(
            &self
                .call("Storage.getCookies", in_context(json!({}), context))
                .await?["cookies"],
        )
        .to_vec())
    }

    /// Returns them as they are stored. The browser drops one that breaks its rules without a word.
    pub(crate) async fn store_cookies(
        &self,
        cookies: &[Value],
        context: Option<&str>,
    ) -> Result<Vec<Value>> {
        if cookies.len() > MOST_COOKIES {
            return Err(Error::invalid(format!(
                "at most {MOST_COOKIES} cookies can be set at once"
            )));
        }
        let parameters: Vec<_> = cookies
            .iter()
            .map(|cookie| to_parameter(cookie, None))
            .collect();
        let set = self
            .call(
                "Storage.setCookies",
                in_context(json!({"cookies": parameters}), context),
            )
            .await;
        set.map_err(|error| {
            error.with_hint(
                "a name or a value may have a `;` or a control character, or be over 4096 bytes",
            )
        })?;
        let mut stored = self.stored_cookies(context).await?;
        stored.retain(|stored| cookies.iter().any(|cookie| is_same(cookie, stored)));
        Ok(stored)
    }

    async fn chosen_cookies(&self, request: &CookiesRequest) -> Result<Vec<Value>> {
        let url = (!request.url.is_empty())
            .then(|| web_address(&request.url))
            .transpose()?;
        let mut cookies = self
            .stored_cookies(self.context_id(&request.context)?.as_deref())
            .await?;
        cookies.retain(|cookie| {
            url.as_ref().is_none_or(|url| goes_to(cookie, url))
                && (request.name.is_empty() || cookie["name"] == request.name)
        });
        cookies.sort_by_cached_key(|cookie| {
            ["domain", "name", "path"].map(|name| string(&cookie[name]).to_owned())
        });
        Ok(cookies)
    }

    pub async fn cookies(&self, request: &CookiesRequest) -> Result<Vec<Cookie>> {
        Ok(self
            .chosen_cookies(request)
            .await?
            .iter()
            .map(from_stored)
            .collect())
    }

    pub async fn clear_cookies(&self, request: &CookiesRequest) -> Result<Vec<Cookie>> {
        let chosen = self.chosen_cookies(request).await?;
        let expired: Vec<_> = chosen
            .iter()
            .map(|cookie| to_parameter(cookie, Some(1.0)))
            .collect();
        self.call(
            "Storage.setCookies",
            in_context(
                json!({"cookies": expired}),
                self.context_id(&request.context)?.as_deref(),
            ),
        )
        .await?;
        Ok(chosen
            .iter()
            .map(|cookie| Cookie {
                value: String::new(),
                ..from_stored(cookie)
            })
            .collect())
    }

    pub async fn set_cookies(
        &self,
        mut request: SetCookiesRequest,
        windows: &[Window],
    ) -> Result<Vec<Cookie>> {
        if !request.curl.is_empty() {
            let (url, cookies) = curl::cookies_of(&request.curl)?;
            request.cookies.extend(cookies);
            request.url = if request.url.is_empty() {
                url
            } else {
                request.url
            };
        }
        if request.cookies.is_empty() {
            return Err(Error::invalid("give cookies, or a cURL command"));
        }
        let url = match request.url.as_str() {
            _ if request
                .cookies
                .iter()
                .all(|cookie| !cookie.domain.is_empty()) =>
            {
                None
            }
            "" => Some(
                web_address(&self.tab("", windows).await?.url()).map_err(|_| {
                    Error::invalid("no site is open")
                        .with_hint("say which address the cookies are for")
                })?,
            ),
            written => Some(web_address(written)?),
        };
        let wanted = request
            .cookies
            .iter()
            .map(|cookie| to_stored(cookie, url.as_ref()))
            .collect::<Result<Vec<_>>>()?;
        let stored = self
            .store_cookies(&wanted, self.context_id(&request.context)?.as_deref())
            .await?;
        match wanted
            .iter()
            .find(|cookie| !stored.iter().any(|stored| is_same(cookie, stored)))
        {
            Some(refused) => Err(Error::invalid(format!(
                "the browser did not keep the cookie {}",
                refused["name"]
            ))
            .with_hint("it may have expired, or have `same_site` None without being secure")),
            None => Ok(stored.iter().map(from_stored).collect()),
        }
    }
}

fn is_same(one: &Value, other: &Value) -> bool {
    // The browser stores a domain in its canonical form.
    let domain = |written| url::Host::parse(string(written).trim().trim_start_matches('.')).ok();
    one["name"] == other["name"]
        && one["path"] == other["path"]
        && domain(&one["domain"]) == domain(&other["domain"])
}
