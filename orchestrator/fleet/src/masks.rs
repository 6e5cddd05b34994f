//! Hiding the secrets that a box has been given, in the text that comes back from it.

use std::collections::BTreeSet;

use bytes::Bytes;
use deskbox_proto::{Error, catalog::Operation};
use prost::Message;
use prost_reflect::{DynamicMessage, Value};

/// This much of a secret's start is hidden even without the rest.
const TELLING_START: usize = 16;
/// The same where the text has been cut short.
const TELLING_CUT: usize = 4;
/// A shorter secret is hidden only as a whole word, or it would garble much else.
const DISTINCTIVE: usize = 6;
/// What these carry goes back into a file or a browser, and must stay whole.
const UNTOUCHED: [&str; 6] = [
    "read_file",
    "download",
    "export_login",
    "pdf",
    "tunnel",
    "cdp_stream",
];

#[derive(Clone, Default)]
pub struct Masks(Vec<Mask>);

#[derive(Clone)]
struct Mask {
    label: String,
    /// Each character, with the ways in which quoting, JSON, HTML, Markdown and addresses write it.
    characters: Vec<(char, Vec<String>)>,
}

fn spellings(character: char) -> Vec<String> {
    let (plain, number) = (character.to_string(), u32::from(character));
    if character.is_ascii_alphanumeric() {
        return vec![plain];
    }
    let percent: String = plain.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let in_units = |show: fn(&mut u16) -> String| {
        character
            .encode_utf16(&mut [0; 2])
            .iter_mut()
            .map(show)
            .collect()
    };
    let quoted = character.escape_debug().to_string();
    let mut all = vec![
        percent.to_lowercase(),
        percent,
        in_units(|unit| format!("\\u{unit:04x}")),
        in_units(|unit| format!("\\u{unit:04X}")),
        format!("&#{number};"),
        // What a form sends from a page whose encoding lacks the character.
        format!("%26%23{number}%3B"),
        quoted.escape_debug().to_string(),
        quoted,
        format!("\\{character}"),
        plain,
    ];
    // A page in an encoding of one byte to a character.
    all.extend(
        (0x80..=0xff)
            .filter(|_| !character.is_ascii())
            .map(|byte| format!("%{byte:02X}")),
    );
    let others: &[&str] = match character {
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        '"' => &["&quot;"],
        '\'' => &["&#x27;"],
        ' ' | '\n' | '\t' => &[" ", "+"],
        _ => &[],
    };
    all.extend(others.iter().map(|spelling| (*spelling).to_owned()));

    all
}

impl Mask {
    /// How many of its characters `text` starts with, and in how many bytes.
    fn common_start(&self, text: &str) -> (usize, usize) {
        // One spelling can be the start of another, so every way to read the text is followed.
        let (mut ends, mut count) = (BTreeSet::from([0]), 0);
        for (character, spellings) in &self.characters {
            // Fields put gaps into card numbers.
            let may_follow_gap = count > 0 && character.is_ascii_digit();
            let past_gaps = ends
                .iter()
                .filter(|end| may_follow_gap && text[**end..].starts_with([' ', '-']))
                .map(|end| end + 1);
            let further: BTreeSet<_> = ends
                .iter()
                .copied()
                .chain(past_gaps)
                .flat_map(|end| {
                    spellings
                        .iter()
                        .filter(move |spelling| text[end..].starts_with(*spelling))
                        .map(move |spelling| end + spelling.len())
                })
                .collect();
            if further.is_empty() {
                break;
            }
            (ends, count) = (further, count + 1);
        }
        (count, ends.pop_last().unwrap_or(0))
    }

    /// The bytes that it takes up at `start`, if it is there.
    fn found_at(&self, text: &str, start: usize) -> Option<usize> {
        let (count, bytes) = self.common_start(&text[start..]);
        let rest = &text[start + bytes..];
        let is_there = match count == self.characters.len() {
            true => {
                count >= DISTINCTIVE
                    || !text[..start].ends_with(char::is_alphanumeric)
                        && !rest.starts_with(char::is_alphanumeric)
            }
            false => count >= TELLING_START || count >= TELLING_CUT && rest.starts_with('…'),
        };
        is_there.then_some(bytes)
    }
}

impl Masks {
    pub fn add(&mut self, name: &str, value: &str) {
        let characters: Vec<_> = value
            .trim()
            .chars()
            .map(|character| (character, spellings(character)))
            .collect();
        if !characters.is_empty() {
            self.0.push(Mask {
                label: format!("[secret:{name}]"),
                characters,
            });
        }
    }

    pub fn extend(&mut self, others: Self) {
        self.0.retain(|mask| {
            others
                .0
                .iter()
                .all(|other| other.characters != mask.characters)
        });
        self.0.extend(others.0);
    }

    pub fn hide_in_json(&self, json: &mut serde_json::Value) {
        match json {
            serde_json::Value::String(text) => self.hide_in_text(text),
            serde_json::Value::Array(items) => {
                items.iter_mut().for_each(|item| self.hide_in_json(item))
            }
            serde_json::Value::Object(members) => {
                *members = std::mem::take(members)
                    .into_iter()
                    .map(|(mut name, mut value)| {
                        self.hide_in_text(&mut name);
                        self.hide_in_json(&mut value);
                        (name, value)
                    })
                    .collect();
            }
            serde_json::Value::Number(number) => self
                .masked(&number.to_string())
                .filter(|_| number.as_u64() > Some(99_999))
                .into_iter()
                .for_each(|masked| *json = masked.into()),
            _ => {}
        }
    }

    pub fn hide_in_text(&self, text: &mut String) {
        if let Some(masked) = self.masked(text) {
            *text = masked;
        }
    }

    /// Nothing when `text` has no secret in it.
    pub fn masked(&self, text: &str) -> Option<String> {
        self.0.first()?;
        let may_start = |character: char| {
            "%\\&".contains(character)
                || self.0.iter().any(|mask| mask.characters[0].0 == character)
        };
        let (mut masked, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(may_start) {
            let found = self
                .0
                .iter()
                .filter(|_| start >= copied)
                .filter_map(|mask| Some((mask.found_at(text, start)?, &mask.label)));
            if let Some((bytes, label)) = found.max() {
                masked.extend([&text[copied..start], label]);
                copied = start + bytes;
            }
        }
        (copied > 0).then(|| masked + &text[copied..])
    }

    /// Whether it has changed anything.
    fn apply(&self, value: &mut Value) -> bool {
        let any = |values: &mut dyn Iterator<Item = &mut Value>| {
            values
                .map(|value| self.apply(value))
                .filter(|has_changed| *has_changed)
                .count()
                > 0
        };
        match value {
            Value::String(text) => self.masked(text).map(|masked| *text = masked).is_some(),
            Value::Bytes(bytes) => {
                let text = str::from_utf8(bytes)
                    .ok()
                    .filter(|text| !text.contains('\0'));
                text.and_then(|text| self.masked(text))
                    .map(|masked| *bytes = masked.into())
                    .is_some()
            }
            Value::Message(message) => any(&mut message.fields_mut().map(|(_, value)| value)),
            Value::List(items) => any(&mut items.iter_mut()),
            Value::Map(entries) => any(&mut entries.values_mut()),
            _ => false,
        }
    }

    pub fn hide_in_response(&self, operation: &Operation, response: Bytes) -> Bytes {
        if self.0.is_empty() || UNTOUCHED.contains(&operation.name.as_str()) {
            return response;
        }
        let Ok(mut decoded) =
            DynamicMessage::decode(operation.method.output(), response.clone()).map(Value::Message)
        else {
            return response;
        };
        match (self.apply(&mut decoded), decoded) {
            (true, Value::Message(masked)) => masked.encode_to_vec().into(),
            _ => response,
        }
    }

    pub fn hide_in_error(&self, error: Error) -> Error {
        let [message, hint] =
            [error.message, error.hint].map(|text| self.masked(&text).unwrap_or(text));
        Error {
            message,
            hint,
            ..error
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mask(secret: &str, text: &str) -> String {
        let mut masks = Masks::default();
        masks.add("s", secret);
        masks
            .masked(text)
            .unwrap_or_else(|| text.to_owned())
            .replace("[secret:s]", "#")
    }

    #[test]
    fn it_is_found_as_results_write_it() {
        for (secret, text, masked) in [
            (
                "hunter2",
                "a hunter2, xhunter2x, hunter",
                "a #, x#x, hunter",
            ),
            ("a&b <c>", "a&amp;b &lt;c&gt; a%26b+%3Cc%3E", "# #"),
            ("my_pass*word", r"my\_pass\*word", "#"),
            (
                "correct horse battery",
                "\"correct ho…\" correct horse bat; correct",
                "\"#…\" #; correct",
            ),
            (
                "café 5€ 東🙂",
                "caf%E9+5%80+%26%2326481%3B%26%23128578%3B",
                "#",
            ),
            (
                "café 🙂",
                r"caf\u00e9 \ud83d\ude42 caf%c3%a9%20%f0%9f%99%82",
                "# #",
            ),
            ("4242424242424242", "4242 4242 4242 4242", "#"),
            ("123", "@e123 1234 \"123\"", "@e123 1234 \"#\""),
        ] {
            assert_eq!(mask(secret, text), masked);
        }
    }

    #[test]
    fn any_secret_is_hidden_plain_quoted_and_encoded() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet: Vec<char> = "ab19\\\"'%&<>+_ é東🙂\n".chars().collect();
        for _ in 0..2000 {
            let secret = format!(
                "{}Z",
                (0..random.usize(6..14))
                    .map(|_| alphabet[random.usize(..alphabet.len())])
                    .collect::<String>()
            );
            let secret = format!("Q{secret}");
            let encoded: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            for text in [
                format!("\"{secret}\""),
                format!("{secret:?}"),
                serde_json::json!(secret).to_string(),
                format!("\"{encoded}\""),
            ] {
                assert_eq!(mask(&secret, &text), "\"#\"", "{secret:?} in {text}");
            }
        }
    }
}
