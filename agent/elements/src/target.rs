//! Targets, as people and models write them.

use std::{fmt, str::FromStr};

use deskbox_proto::{
    Error, Result,
    text::shorten,
    v1::{Point, Rect},
};

const LONGEST: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Point(Point),
    Element(Locator),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Locator {
    Reference(u64),
    Query(Query),
    Selector(String),
}

/// An empty part matches anything.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Query {
    pub role: String,
    pub name: String,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let written = written.trim();
        if written.len() > LONGEST {
            return Err(Error::invalid(format!(
                "a target is at most {LONGEST} bytes long"
            )));
        }
        let (prefix, rest) = written
            .split_once(':')
            .map_or((String::new(), written), |(prefix, rest)| {
                (prefix.to_lowercase(), rest.trim())
            });
        let named = |name: &str| {
            Locator::Query(Query {
                role: String::new(),
                name: name.to_owned(),
            })
        };
        let locator = match prefix.as_str() {
            _ if written.is_empty()
                || rest.is_empty()
                    && ["css", "text", "role", "rect"].contains(&prefix.as_str()) =>
            {
                return Err(Error::invalid("the target is empty").with_hint(
                    "give a point such as 640,400, a reference such as @e12, or a name",
                ));
            }
            "rect" => return Ok(Self::Point(rest.parse::<Rect>()?.middle())),
            "css" => Locator::Selector(rest.to_owned()),
            "text" => named(rest),
            "role" => Locator::Query(role_query(rest)?),
            _ if is_like_a_point(written) => {
                return written.parse().map(Self::Point).map_err(|error| {
                    let hint = format!(
                        "{}; for text that reads so, write text:{}",
                        error.hint,
                        shorten(written, 40)
                    );
                    error.with_hint(hint)
                });
            }
            _ => reference(written).map_or_else(|| named(written), Locator::Reference),
        };
        Ok(Self::Element(locator))
    }
}

fn is_like_a_point(written: &str) -> bool {
    written.contains(',')
        && written.contains(|character: char| character.is_ascii_digit())
        && written
            .chars()
            .all(|character| character.is_ascii_digit() || " ,.-+()[]".contains(character))
}

fn reference(written: &str) -> Option<u64> {
    let digits = written
        .strip_prefix("@e")
        .or_else(|| written.strip_prefix("@E"))?;
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn role_query(written: &str) -> Result<Query> {
    let parse = || {
        let (role, name) = match written.split_once('[') {
            None => (written, String::new()),
            Some((role, filter)) => {
                let (key, name) = filter.strip_suffix(']')?.split_once('=')?;
                key.trim().eq_ignore_ascii_case("name").then_some(())?;
                (role, unquote(name.trim())?)
            }
        };
        let role = match role.trim().to_lowercase().as_str() {
            "img" => "image".to_owned(),
            role => role.to_owned(),
        };
        (!role.is_empty()
            && role
                .chars()
                .all(|letter| letter.is_ascii_alphabetic() || letter == '-'))
        .then_some(Query { role, name })
    };
    parse().ok_or_else(|| {
        Error::invalid(format!(
            "{:?} is not a role with a name",
            shorten(written, 80)
        ))
        .with_hint(r#"write role:button or role:button[name="Save"]"#)
    })
}

/// A shell may have taken the quotes away.
fn unquote(written: &str) -> Option<String> {
    let Some(quote) = written
        .chars()
        .next()
        .filter(|first| ['"', '\''].contains(first))
    else {
        return Some(written.to_owned());
    };
    let mut characters = written[1..].strip_suffix(quote)?.chars();
    let mut name = String::new();
    while let Some(character) = characters.next() {
        name.push(match character {
            '\\' => characters.next()?,
            _ if character == quote => return None,
            _ => character,
        });
    }
    Some(name)
}

impl FromStr for Locator {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        match written.parse()? {
            Target::Element(locator) => Ok(locator),
            Target::Point(point) => Err(Error::invalid(format!("{point} is a point, and this needs an element"))
                .with_hint("give a reference such as @e12 or a name; for text that reads as a point, write text:…")),
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Reference(number) => write!(formatter, "@e{number}"),
            Self::Selector(selector) => {
                write!(formatter, "css:{}", shorten(selector, 100).escape_debug())
            }
            Self::Query(Query { role, name }) => match (role.as_str(), shorten(name, 100)) {
                ("", name) => write!(formatter, "{name:?}"),
                (role, name) if name.is_empty() => write!(formatter, "role:{role}"),
                (role, name) => write!(formatter, "role:{role}[name={name:?}]"),
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query(role: &str, name: &str) -> Result<Target> {
        Ok(Target::Element(Locator::Query(Query {
            role: role.into(),
            name: name.into(),
        })))
    }

    #[test]
    fn each_form_is_told_from_a_name() {
        assert_eq!(
            " (640, 400) ".parse(),
            Ok(Target::Point(Point { x: 640, y: 400 }))
        );
        assert_eq!(
            "rect:10,20,100x40".parse(),
            Ok(Target::Point(Point { x: 60, y: 40 }))
        );
        assert_eq!("@E12".parse(), Ok(Locator::Reference(12)));
        assert_eq!(
            "CSS: a:hover".parse(),
            Ok(Locator::Selector("a:hover".into()))
        );
        for name in [
            "Save",
            "42",
            "@everyone",
            "Note: read this",
            "Name:",
            "1, 2 or 3",
            ":)",
            ":",
        ] {
            assert_eq!(name.parse(), query("", name));
        }
        assert_eq!("text:1,000".parse(), query("", "1,000"));
        for written in [
            r#"role:Button[name="Save as"]"#,
            "role:button[name=Save as]",
            "role:button [ name = 'Save as' ]",
        ] {
            assert_eq!(written.parse(), query("button", "Save as"));
        }
        for wrong in [
            "",
            " ",
            "css:",
            "1.5,2",
            "1,2,3",
            "role:button[id=a]",
            "role:a[name=\"b]",
            "role:a[name=\"b\"][name=\"c\"]",
        ] {
            assert!(wrong.parse::<Target>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn any_name_survives_quoting_and_nothing_panics() {
        let mut random = fastrand::Rng::with_seed(4);
        let pieces = [
            "role:", "css:", "@e", "[", "]", "=", "\"", "'", "\\", "name", "é", ",", "1", " ",
        ];
        for _ in 0..5000 {
            let name: String = (0..random.usize(..8))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            let _ = name.parse::<Target>();
            assert_eq!(
                format!("role:link[name={name:?}]").parse(),
                query("link", &name)
            );
        }
    }
}
