//! A call's arguments. A null counts as absent, and a number may be written with a fraction.

use deskbox_proto::{
    Error, Result,
    text::{shorten, suggest},
    v1::Point,
};
use serde_json::Value;

#[derive(Clone, Copy)]
pub struct Arguments<'a>(pub &'a Value);

#[expect(clippy::cast_possible_truncation, reason = "the cast saturates")]
pub fn whole(number: f64) -> i32 {
    number.round() as i32
}

pub fn unknown_action(name: &str, known: &[&str]) -> Error {
    Error::invalid(format!("there is no action {:?}", shorten(name, 64)))
        .with_hint(suggest(name, known))
}

impl<'a> Arguments<'a> {
    pub fn has(self, name: &str) -> bool {
        !self.0[name].is_null()
    }

    fn get<T>(
        self,
        name: &str,
        expected: &str,
        read: impl FnOnce(&'a Value) -> Option<T>,
    ) -> Result<T> {
        match &self.0[name] {
            Value::Null => Err(Error::invalid(format!("`{name}` is missing"))),
            given => read(given).ok_or_else(|| {
                Error::invalid(format!(
                    "`{name}` must be {expected}, and is {}",
                    shorten(&given.to_string(), 64)
                ))
            }),
        }
    }

    /// Where an argument may be left out, a slip in its name would pass for that.
    pub fn check_has_only(self, known: &[&str]) -> Result<()> {
        let mut names = self
            .0
            .as_object()
            .into_iter()
            .flat_map(|members| members.keys());
        match names.find(|name| !known.contains(&name.as_str()) && self.has(name)) {
            Some(name) => Err(
                Error::invalid(format!("unknown argument {:?}", shorten(name, 64)))
                    .with_hint(suggest(name, known)),
            ),
            None => Ok(()),
        }
    }

    pub fn optional<T>(
        self,
        name: &str,
        read: impl FnOnce(Self, &str) -> Result<T>,
    ) -> Result<Option<T>> {
        self.has(name).then(|| read(self, name)).transpose()
    }

    pub fn text(self, name: &str) -> Result<&'a str> {
        self.get(name, "a string", Value::as_str)
    }

    pub fn flag(self, name: &str) -> Result<bool> {
        self.get(name, "true or false", Value::as_bool)
    }

    pub fn integer(self, name: &str) -> Result<i32> {
        self.get(name, "a number", Value::as_f64).map(whole)
    }

    pub fn count(self, name: &str) -> Result<u32> {
        self.get(name, "a number from 0", |given| {
            whole(given.as_f64()?).try_into().ok()
        })
    }

    /// Seconds, as the API writes a duration.
    pub fn seconds(self, name: &str) -> Result<String> {
        let milliseconds = |given: &Value| u32::try_from(whole(given.as_f64()? * 1000.0)).ok();
        self.get(name, "a number of seconds", milliseconds)
            .map(|milliseconds| format!("{}ms", milliseconds.max(1)))
    }

    pub fn list(self, name: &str) -> Result<&'a [Value]> {
        self.get(name, "a list", |given| given.as_array().map(Vec::as_slice))
    }

    pub fn integers<const N: usize>(self, name: &str) -> Result<[i32; N]> {
        self.get(name, &format!("a list of {N} numbers"), |given| {
            let numbers: Option<Vec<_>> = given
                .as_array()?
                .iter()
                .map(|number| number.as_f64().map(whole))
                .collect();
            numbers?.try_into().ok()
        })
    }

    pub fn point(self, x: &str, y: &str) -> Result<Point> {
        Ok(Point {
            x: self.integer(x)?,
            y: self.integer(y)?,
        })
    }

    /// Keys that go down together, from a list of them or from a string such as `Control+A`.
    pub fn chord(self, name: &str) -> Result<String> {
        // Models write the names of keys in capitals, and mean no Shift by that.
        let key = |key: &str| match key {
            "+" => "plus".to_owned(),
            " " => "space".to_owned(),
            letter if letter.chars().count() == 1 => letter.to_lowercase(),
            other => other.to_owned(),
        };
        self.get(name, "keys", |given| match given {
            Value::Array(keys) => Some(
                keys.iter()
                    .map(|name| name.as_str().map(key))
                    .collect::<Option<Vec<_>>>()?
                    .join("+"),
            ),
            single => single.as_str().map(str::to_owned),
        })
    }
}
