//! Addresses as people type them.

use deskbox_proto::{Error, Result, text};
use url::{Host, Url};

/// Schemes that are written without `//`, and so look like a host and a port.
const BARE_SCHEMES: [&str; 5] = ["about", "blob", "data", "file", "view-source"];

/// Completes a path or a bare host name into a URL.
pub fn resolve_address(written: &str) -> Result<String> {
    let written = written.trim();
    let refuse = |reason: &dyn std::fmt::Display| {
        Error::invalid(format!(
            "{:?} is not an address: {reason}",
            text::shorten(written, 100)
        ))
        .with_hint(
            "write a URL such as https://example.com, or the absolute path of a file in the box",
        )
    };
    if let Ok(file) = Url::from_file_path(written) {
        return Ok(file.into());
    }
    if let Ok(url) = Url::parse(written)
        && (url.has_host() || BARE_SCHEMES.contains(&url.scheme()))
    {
        return Ok(url.into());
    }
    if written.contains(char::is_whitespace) && !written.contains('/') {
        return Err(refuse(&"it has spaces"));
    }
    let plain = Url::parse(&format!("http://{written}")).map_err(|error| refuse(&error))?;
    match plain.host() {
        Some(Host::Domain(name)) if name.starts_with(['.', '~']) || name.ends_with(".html") => {
            Err(refuse(&"it is a relative path"))
        }
        // Development servers seldom have certificates.
        Some(Host::Domain(name))
            if name.contains('.') && !name.ends_with(".localhost") && plain.port().is_none() =>
        {
            Ok(plain.as_str().replacen("http", "https", 1))
        }
        _ => Ok(plain.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_forms_are_completed() {
        for (written, url) in [
            ("example.com/a?b", "https://example.com/a?b"),
            (" http://example.com ", "http://example.com/"),
            ("localhost:3000", "http://localhost:3000/"),
            ("127.0.0.1", "http://127.0.0.1/"),
            ("/tmp/a b#1.html", "file:///tmp/a%20b%231.html"),
            ("about:blank", "about:blank"),
            ("chrome://sandbox", "chrome://sandbox"),
            ("data:text/html,<b>", "data:text/html,<b>"),
        ] {
            assert_eq!(resolve_address(written).unwrap(), url);
        }
        for written in [
            "",
            "two words",
            "./page.html",
            "~/a.html",
            "index.html",
            "javascript:alert(1)",
        ] {
            assert!(resolve_address(written).is_err(), "{written}");
        }
    }
}
