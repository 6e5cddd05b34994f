//! Parsers for the values of arguments. A value that fails one is wrong usage.

use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use deskbox_proto::{Error, json, units};

fn explain(error: Error) -> String {
    format!("{}; {}", error.message, error.hint)
}

pub fn parsed<T: FromStr<Err = Error>>(text: &str) -> Result<T, String> {
    text.parse().map_err(explain)
}

pub fn duration(text: &str) -> Result<prost_types::Duration, String> {
    units::parse_duration(text)
        .map(units::to_wire)
        .map_err(explain)
}

pub fn bytes(text: &str) -> Result<u64, String> {
    units::parse_bytes(text)
        .map_err(explain)
        .and_then(|count| positive(&count.to_string()))
}

/// In the API, zero stands for the default, so a zero that the user wrote must not reach it.
pub fn positive<T: FromStr + PartialOrd + Default>(text: &str) -> Result<T, String> {
    text.parse()
        .ok()
        .filter(|number| *number > T::default())
        .ok_or_else(|| "give a number above 0".to_owned())
}

/// X11's own tools print ids in hexadecimal.
pub fn window_id(text: &str) -> Result<u32, String> {
    let parsed = text
        .strip_prefix("0x")
        .map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16));
    parsed
        .ok()
        .filter(|id| *id > 0)
        .ok_or_else(|| "give an id from `deskbox window ls BOX`".to_owned())
}

/// `LISTEN:TARGET`, or one port for both.
pub fn ports(text: &str) -> Result<(u16, u16), String> {
    let (listen, target) = text.split_once(':').unwrap_or((text, text));
    listen
        .parse()
        .ok()
        .zip(positive(target).ok())
        .ok_or_else(|| {
            "write two ports, such as 8080:80; to listen on 0 takes a free one".to_owned()
        })
}

pub fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

/// The number of one of an API enum's values, by its short name.
///
/// The names come from the generated code, because reading the descriptors would slow every start.
pub fn choice<E: TryFrom<i32>>(
    name_of: fn(&E) -> &'static str,
) -> impl TypedValueParser<Value = i32> {
    let names: Vec<_> = (1..)
        .map_while(|number| E::try_from(number).ok())
        .map(|value| json::short_form::<E>(name_of(&value)))
        .collect();
    PossibleValuesParser::new(names.clone()).map(move |chosen| {
        (1..)
            .zip(&names)
            .find(|(_, name)| name.eq_ignore_ascii_case(&chosen))
            .map_or(0, |(number, _)| number)
    })
}
