//! Text that is shown to people and models.

/// The candidate that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    // Nothing that we name is this long, and comparing costs time for each character.
    let word: String = word.chars().take(64).flat_map(char::to_lowercase).collect();
    candidates
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name))
        .filter(|(similarity, _)| *similarity > 0.8)
        .max_by(|left, right| left.0.total_cmp(&right.0))
        .map(|(_, name)| name)
}

/// A hint for an unknown name: the likely slip, or else all the choices.
pub fn suggest(word: &str, candidates: &[impl AsRef<str>]) -> String {
    let names = || candidates.iter().map(AsRef::as_ref);
    match closest(word, names()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if candidates.is_empty() => "there are none".to_owned(),
        None => format!("choose from: {}", names().collect::<Vec<_>>().join(", ")),
    }
}

/// Refuses a name that could not be a file's, or that could be read as a flag.
pub fn check_name(name: &str, whose: &str) -> crate::Result<()> {
    const MAX_LENGTH: usize = 63;
    let fits = |(index, character): (usize, char)| {
        character.is_ascii_alphanumeric() || index > 0 && "._-".contains(character)
    };
    if name.len() <= MAX_LENGTH && name.char_indices().all(fits) {
        return Ok(());
    }
    Err(crate::Error::invalid(format!("{:?} cannot be {whose} name", shorten(name, 80)))
        .with_hint(format!("use up to {MAX_LENGTH} ASCII letters, digits, `.`, `_` and `-`, starting with a letter or a digit")))
}

/// Refuses a reason or a note that is too long for a person to read.
pub fn check_remark(field: &str, remark: &str) -> crate::Result<()> {
    const MAX_LENGTH: usize = 2000;
    match remark.chars().nth(MAX_LENGTH) {
        Some(_) => Err(crate::Error::invalid(format!(
            "`{field}` has at most {MAX_LENGTH} characters"
        ))),
        None => Ok(()),
    }
}

/// Cuts `text` to `most` characters, and marks the cut.
pub fn shorten(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Puts text from a box between markers that it cannot forge.
pub fn fenced(text: &str) -> crate::Result<String> {
    let nonce = crate::guard::random_hex::<8>()?;
    Ok(format!("<content-{nonce}>\n{text}\n</content-{nonce}>"))
}

/// Escapes control characters other than line breaks and tabs, which could drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Whether a key's name stands for one character of a text.
pub fn is_character_key(key: &str) -> bool {
    let key = key.to_lowercase();
    key.trim_start_matches("shift+").chars().count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terminal_escapes_become_visible() {
        assert_eq!(printable("a\x1b[2Jé\u{9b}\r\n"), "a\\u{1b}[2Jé\\u{9b}\\r\n");
    }
}
