//! Where a secret may go.

use url::Url;

use crate::{
    Error, Result,
    text::shorten,
    v1::{SetSecretRequest, step::Action},
};

/// What a secret is about to be given to.
pub enum Recipient {
    /// A frame of a page, by its origin.
    Page(String),
    /// A native program, by the class of its window.
    App(String),
}

/// An origin as browsers write it, from one as people do. Without a scheme, it is HTTPS.
pub fn read_origin(written: &str) -> Result<String> {
    let (scheme, rest) = written
        .trim()
        .split_once("://")
        .unwrap_or(("https", written.trim()));
    let (star, rest) = rest
        .strip_prefix("*.")
        .map_or(("", rest), |rest| ("*.", rest));
    let url = Url::parse(&format!("{scheme}://{rest}")).ok();
    let url = url.filter(|url| {
        ["http", "https"].contains(&url.scheme()) && !url.authority().contains(['*', '@'])
    });
    let url = url.ok_or_else(|| {
        Error::invalid(format!("{:?} is not an origin", shorten(written, 100)))
            .with_hint("write one such as https://example.com or https://*.example.com")
    })?;
    Ok(format!("{}://{star}{}", url.scheme(), url.authority()))
}

fn is_within(origin: &str, pattern: &str) -> bool {
    match pattern.split_once('*') {
        Some((scheme, parent)) => origin.starts_with(scheme) && origin.ends_with(parent),
        None => origin == pattern,
    }
}

impl SetSecretRequest {
    pub fn is_bound(&self) -> bool {
        !self.origins.is_empty() || !self.apps.is_empty()
    }

    pub fn check_may_go_to(&self, recipient: &Recipient) -> Result<()> {
        let (is_allowed, kind, name) = match recipient {
            Recipient::Page(origin) => (
                self.origins
                    .iter()
                    .any(|pattern| is_within(origin, pattern)),
                "a page of",
                origin,
            ),
            Recipient::App(class) => (
                self.apps.iter().any(|app| app.eq_ignore_ascii_case(class)),
                "the app",
                class,
            ),
        };
        match is_allowed {
            true => Ok(()),
            false => Err(Error::denied(format!(
                "the secret {:?} is only for {}, and this is {kind} {:?}",
                self.name,
                [&self.origins[..], &self.apps[..]].concat().join(", "),
                shorten(name, 200)
            ))),
        }
    }
}

impl Action {
    /// The name of the secret that it types or fills.
    pub fn secret(&self) -> Option<&str> {
        let name = match self {
            Self::Type(request) => &request.secret,
            Self::Fill(request) => &request.secret,
            _ => "",
        };
        Some(name).filter(|name| !name.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origins_are_read_as_people_write_them() {
        for (written, origin) in [
            (" Example.COM ", "https://example.com"),
            (
                "HTTPS://example.com:443/login?next=1",
                "https://example.com",
            ),
            ("http://localhost:8000/", "http://localhost:8000"),
            ("*.bücher.test", "https://*.xn--bcher-kva.test"),
        ] {
            assert_eq!(read_origin(written).unwrap(), origin);
        }
        for wrong in ["", "*", "a.*.com", "file:///tmp", "https://me@example.com"] {
            assert!(read_origin(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_pattern_takes_subdomains_of_its_own_scheme_and_port() {
        let pattern = "https://*.example.com";
        assert!(is_within("https://a.b.example.com", pattern));
        for other in [
            "https://example.com",
            "https://badexample.com",
            "http://a.example.com",
            "https://a.example.com:8443",
            "https://a.example.com.evil.test",
            "null",
        ] {
            assert!(!is_within(other, pattern), "{other}");
        }
    }
}
