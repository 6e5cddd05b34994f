//! The cookies in a command from a browser's "copy as cURL".

use deskbox_proto::{Error, Result, v1::Cookie};

/// Options whose value could pass for the address.
const TAKES_VALUE: [&str; 14] = [
    "-X",
    "--request",
    "-A",
    "--user-agent",
    "-e",
    "--referer",
    "-u",
    "--user",
    "-d",
    "--data",
    "--data-raw",
    "--data-binary",
    "--data-urlencode",
    "-x",
];

/// The form for Windows puts `^` before each special character, and the rest is as in a shell.
fn without_carets(command: &str) -> String {
    let (mut plain, mut characters) = (String::new(), command.chars());
    while let Some(character) = characters.next() {
        plain.extend(if character == '^' {
            characters.next().filter(|next| *next != '\n')
        } else {
            Some(character)
        });
    }
    plain
}

/// Rewrites each `$'…'`, which browsers use for a value with `!` or `'` in it, as plain quoting.
fn without_ansi_quotes(command: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::new(), command);
    while let Some((before, quoted)) = rest.split_once(" $'") {
        let (mut word, mut characters) = (String::new(), quoted.chars());
        loop {
            word.push(match characters.next()? {
                '\'' => break,
                '\\' => match characters.next()? {
                    kind @ ('u' | 'x') => {
                        let digits: String = characters
                            .by_ref()
                            .take(if kind == 'u' { 4 } else { 2 })
                            .collect();
                        char::from_u32(u32::from_str_radix(&digits, 16).ok()?).unwrap_or('\u{fffd}')
                    }
                    'n' | 'r' | 't' => ' ',
                    other => other,
                },
                other => other,
            });
        }
        plain.extend([before, " ", &shlex::try_quote(&word).ok()?]);
        rest = characters.as_str();
    }
    Some(plain + rest)
}

/// The command's address, and its cookies.
pub fn cookies_of(command: &str) -> Result<(String, Vec<Cookie>)> {
    let refuse = |reason: &str| {
        Error::invalid(format!("the cURL command {reason}"))
            .with_hint("copy a request of the signed-in site from the browser's network panel")
    };
    let command = command.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let command = if command.contains(" ^\"") {
        without_carets(&command)
    } else {
        command
    };
    let words =
        without_ansi_quotes(&command.replace("\\\n", " ")).and_then(|plain| shlex::split(&plain));
    let mut words = words
        .ok_or_else(|| refuse("has an unclosed quote"))?
        .into_iter();
    if !words
        .next()
        .is_some_and(|program| ["curl", "curl.exe"].contains(&program.to_lowercase().as_str()))
    {
        return Err(refuse("does not begin with `curl`"));
    }
    let (mut url, mut lists) = (None, Vec::new());
    while let Some(word) = words.next() {
        match word.as_str() {
            "-b" | "--cookie" => lists.extend(words.next()),
            "-H" | "--header" => {
                let header = words.next().unwrap_or_default();
                lists.extend(
                    header
                        .split_once(':')
                        .filter(|(name, _)| name.trim().eq_ignore_ascii_case("cookie"))
                        .map(|(_, list)| list.to_owned()),
                );
            }
            option if TAKES_VALUE.contains(&option) => drop(words.next()),
            address if address.starts_with("http://") || address.starts_with("https://") => {
                url = url.or(Some(word))
            }
            _ => {}
        }
    }
    let cookie = |(name, value): (&str, &str)| Cookie {
        name: name.trim().to_owned(),
        value: value.trim().to_owned(),
        ..Cookie::default()
    };
    let cookies: Vec<_> = lists
        .iter()
        .flat_map(|list| list.split(';'))
        .filter_map(|pair| pair.split_once('='))
        .map(cookie)
        .collect();
    match cookies.is_empty() {
        true => Err(refuse("has no cookies")),
        false => Ok((url.ok_or_else(|| refuse("has no address"))?, cookies)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_browser_and_shell_gives_the_same_cookies() {
        for command in [
            "curl 'https://a.test/x' \\\n  -H 'accept: */*' \\\n  -b 'id=1=2; note=a!\"b'",
            "\u{feff}\r\ncurl 'https://a.test/x' \\\r\n  -b $'id=1=2; note=a\\u0021\"b'\r\n",
            "curl -X POST -e https://b.test https://a.test/x -H 'Cookie: id=1=2; note=a!\"b' --data-raw 'c=d'",
            "curl ^\"https://a.test/x^\" ^\r\n  -b ^\"id=1=2; note=a^!^\\^\"b^\"",
        ] {
            let (url, cookies) = cookies_of(command).unwrap();
            let pairs: Vec<_> = cookies
                .iter()
                .map(|cookie| (&*cookie.name, &*cookie.value))
                .collect();
            assert_eq!(
                (&*url, pairs),
                ("https://a.test/x", vec![("id", "1=2"), ("note", "a!\"b")]),
                "{command}"
            );
        }
    }

    #[test]
    fn nothing_panics() {
        let mut random = fastrand::Rng::with_seed(6);
        let pieces = [
            " $'",
            "'",
            "\\",
            "\\u",
            "é",
            " ^\"",
            "^",
            " -b ",
            "a=b",
            "\n",
            "\0",
            " https://a ",
        ];
        for _ in 0..5000 {
            let tail: String = (0..random.usize(..9))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert!(
                cookies_of(&format!("curl {tail}"))
                    .map_or(true, |(_, cookies)| !cookies.is_empty())
            );
        }
    }
}
