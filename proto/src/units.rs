//! Durations, byte counts and bounded numbers, as users write them.

use std::time::{Duration, SystemTime};

use crate::{Error, Result, v1::Size};

pub const DEFAULT_SCREEN: Size = Size {
    width: 1280,
    height: 800,
};

/// The most that a caller may ask one call to wait.
pub const LONGEST_WAIT: Duration = Duration::from_secs(600);

/// The most that a link lasts, and that anything waits for a person.
pub const DAY: Duration = Duration::from_secs(24 * 3600);

pub fn parse_duration(text: &str) -> Result<Duration> {
    humantime::parse_duration(&text.trim().to_lowercase()).map_err(|_| {
        Error::invalid(format!("{text:?} is not a duration"))
            .with_hint("give a number and a unit, such as 400ms, 10s or 1h")
    })
}

/// A duration for a message, to the millisecond.
pub fn show_duration(duration: Duration) -> String {
    let whole = Duration::new(duration.as_secs(), duration.subsec_millis() * 1_000_000);
    humantime::format_duration(whole).to_string()
}

/// Reads `512m` or `2g`. Units are binary, as in container engines.
pub fn parse_bytes(text: &str) -> Result<u64> {
    let lower = text.trim().to_lowercase();
    let bare = lower.trim_end_matches('b').trim_end_matches('i');
    let suffix = if bare.ends_with(char::is_alphabetic) {
        "ib"
    } else {
        ""
    };
    let size: bytesize::ByteSize = format!("{bare}{suffix}").parse().map_err(|_| {
        Error::invalid(format!("{text:?} is not an amount of bytes"))
            .with_hint("give a number and a unit, such as 512m or 2g")
    })?;
    Ok(size.as_u64())
}

pub fn show_bytes(count: u64) -> String {
    bytesize::ByteSize(count).to_string()
}

pub fn to_wire(duration: Duration) -> prost_types::Duration {
    duration.try_into().unwrap_or(prost_types::Duration {
        seconds: i64::MAX,
        nanos: 0,
    })
}

/// Reads a request's duration field, which may be absent and must not pass `most`.
pub fn bounded_duration(
    field: &str,
    value: Option<prost_types::Duration>,
    default: Duration,
    most: Duration,
) -> Result<Duration> {
    match value.map_or(Ok(default), Duration::try_from) {
        Ok(duration) if duration <= most => Ok(duration),
        _ => Err(Error::invalid(format!(
            "{field} must be between 0s and {}",
            show_duration(most)
        ))),
    }
}

/// Like [`bounded_duration`], for what must come to an end, so that zero can mean neither "at once" nor "never".
pub fn bounded_term(
    field: &str,
    value: Option<prost_types::Duration>,
    default: Duration,
) -> Result<Duration> {
    let term = bounded_duration(field, value, default, DAY)
        .ok()
        .filter(|term| !term.is_zero());
    term.ok_or_else(|| Error::invalid(format!("{field} must be above 0s, and at most 24h")))
}

/// Reads a lifetime, for which zero stands for none.
pub fn lifetime(value: Option<prost_types::Duration>) -> Option<Duration> {
    Duration::try_from(value?)
        .ok()
        .filter(|duration| !duration.is_zero())
}

/// How long until `end`, or zero if it has passed.
pub fn time_left(end: Option<prost_types::Timestamp>) -> Duration {
    end.and_then(|end| {
        SystemTime::try_from(end)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    })
    .unwrap_or_default()
}

/// A length, for a response's count field.
pub fn count(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}

/// Reads a request's count field, where zero stands for the default.
pub fn bounded_count(field: &str, value: u32, default: u32, most: u32) -> Result<u32> {
    match value {
        0 => Ok(default),
        _ if value <= most => Ok(value),
        _ => Err(Error::invalid(format!(
            "{field} is {value}, and the limit is {most}"
        ))),
    }
}

pub fn check_screen_size(size: Size) -> Result<()> {
    if (320..=8192).contains(&size.width) && (200..=8192).contains(&size.height) {
        return Ok(());
    }
    Err(Error::invalid(format!("a screen cannot be {size}"))
        .with_hint("choose a size from 320x200 to 8192x8192"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn byte_units_are_binary_in_any_spelling() {
        for text in ["2g", "2G", "2gb", "2 GiB", "2Gi", "2048m", "2147483648"] {
            assert_eq!(parse_bytes(text), Ok(2 << 30), "{text}");
        }
        assert_eq!(parse_bytes("1.5g"), Ok(3 << 29));
        for text in ["", "g", "-1g", "2 apples"] {
            assert!(parse_bytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn durations_need_a_unit() {
        assert_eq!(parse_duration("1.5s"), Ok(Duration::from_millis(1500)));
        assert_eq!(parse_duration("2M"), Ok(Duration::from_secs(120)));
        assert!(parse_duration("10").is_err());
    }
}
