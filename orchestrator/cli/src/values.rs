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
    units::parse_bytes(text).map_err(explain)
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
