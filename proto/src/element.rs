//! The written form of elements.

use std::fmt;

use crate::{
    text::shorten,
    v1::{Element, ElementChanges},
};

const LONGEST_VALUE: usize = 200;

/// Quotes text from a box, so that it stays on its line and cannot pass for a part of ours.
fn quote(formatter: &mut fmt::Formatter<'_>, before: &str, text: &str) -> fmt::Result {
    if text.is_empty() {
        return Ok(());
    }
    formatter.write_str(before)?;
    formatter.write_str(&serde_json::to_string(text).map_err(|_| fmt::Error)?)
}

impl fmt::Display for Element {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.r#ref.is_empty() {
            write!(formatter, "{} ", self.r#ref)?;
        }
        formatter.write_str(&self.role)?;
        quote(formatter, " ", &self.name)?;
        quote(formatter, " near ", &self.near)?;
        if self.name.is_empty() && self.near.is_empty() {
            quote(formatter, " id ", &self.id)?;
        }
        quote(formatter, " = ", &shorten(&self.value, LONGEST_VALUE))?;
        quote(formatter, " to ", &self.url)?;
        match self.states.is_empty() {
            true => Ok(()),
            false => write!(formatter, " [{}]", self.states.join(" ")),
        }
    }
}

impl ElementChanges {
    /// `+` marks what appeared, `~` what changed and `-` what left.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        [
            ('+', &self.appeared),
            ('~', &self.changed),
            ('-', &self.left),
        ]
        .into_iter()
        .flat_map(|(sign, elements)| {
            elements
                .iter()
                .map(move |element| format!("{sign} {element}"))
        })
        .chain((self.omitted > 0).then(|| format!("and {} more changes of elements", self.omitted)))
    }
}
