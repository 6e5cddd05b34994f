//! Chords such as `ctrl+shift+t`.

use deskbox_proto::{Error, Result};

use super::Symbol;

const MAX_KEYS: usize = 8;

/// Keys that go down in order and come up in reverse.
#[derive(Clone, Debug, PartialEq)]
pub struct Chord(pub Vec<Symbol>);

impl Chord {
    pub fn parse(text: &str) -> Result<Self> {
        if split(text).contains(&"") {
            return Err(Error::invalid(format!(
                "a key is missing in {:?}",
                deskbox_proto::text::shorten(text, 40)
            )));
        }
        Self::of(
            split(text)
                .into_iter()
                .map(Symbol::parse)
                .collect::<Result<_>>()?,
        )
    }

    /// Reads chords to press in turn. Bare modifiers join the key after them, as in `["CTRL", "A"]`.
    pub fn parse_sequence(texts: &[String]) -> Result<Vec<Self>> {
        let mut chords = Vec::new();
        let mut pending: Vec<Symbol> = Vec::new();
        for text in texts {
            let Self(symbols) = Self::parse(text)?;
            // The same modifier twice is a double tap.
            if symbols.iter().any(|symbol| pending.contains(symbol)) {
                chords.push(Self::of(std::mem::take(&mut pending))?);
            }
            pending.extend(symbols);
            if !pending.iter().all(|symbol| symbol.is_modifier()) {
                chords.push(Self::of(std::mem::take(&mut pending))?);
            }
        }
        if !pending.is_empty() {
            chords.push(Self::of(pending)?);
        }
        Ok(chords)
    }

    fn of(mut symbols: Vec<Symbol>) -> Result<Self> {
        if symbols.len() > MAX_KEYS {
            return Err(Error::invalid(format!(
                "a chord has at most {MAX_KEYS} keys"
            )));
        }
        // In a chord a letter names its key, so `CTRL+A` carries no Shift.
        if symbols.len() > 1 {
            symbols
                .iter_mut()
                .for_each(|symbol| *symbol = symbol.with_case(false));
        }
        Ok(Self(symbols))
    }
}

/// Reads the keys to hold through an action, such as `ctrl+shift` or `ctrl,shift`.
pub fn parse_held(text: &str) -> Result<Vec<Symbol>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    Ok(Chord::parse(&text.replace(',', "+"))?.0)
}

/// Splits at each `+`, or in `ctrl-a` at each `-`. A separator where a name belongs is itself the key.
fn split(text: &str) -> Vec<&str> {
    let mut rest = if text.trim().is_empty() {
        text
    } else {
        text.trim()
    };
    let dashed = rest
        .split_once('-')
        .is_some_and(|(first, _)| Symbol::parse(first).is_ok_and(Symbol::is_modifier));
    let separator = if dashed { '-' } else { '+' };
    let mut names = Vec::new();
    while let Some((end, _)) = rest
        .char_indices()
        .skip(1)
        .find(|(_, character)| *character == separator)
    {
        names.push(rest[..end].trim());
        rest = rest[end + 1..].trim_start();
    }
    names.push(rest);
    names
}

#[cfg(test)]
mod tests {
    use xkeysym::Keysym;

    use super::*;

    const CONTROL: Symbol = Symbol::Function(Keysym::Control_L);

    fn keys(text: &str) -> Vec<Symbol> {
        Chord::parse(text).unwrap().0
    }

    #[test]
    fn names_are_read_in_every_dialect() {
        for (names, keysym) in [
            (&["ENTER", "Return", "enter", "\n"][..], Keysym::Return),
            (&["ArrowLeft", "left", "LEFT"], Keysym::Left),
            (&["PageUp", "Page_Up", "page up", "Prior"], Keysym::Page_Up),
            (&["F5", "f5"], Keysym::F5),
            (&["KP_1", "Numpad1"], Keysym::KP_1),
            (&["XF86AudioPlay"], Keysym::XF86_AudioPlay),
            (&["+", "plus"], Keysym::plus),
            (&[" ", "Space"], Keysym::space),
            (&["KeyA", "a"], Keysym::a),
            (&["A"], Keysym::A),
        ] {
            for name in names {
                assert_eq!(keys(name), [Symbol::of_keysym(keysym)], "{name}");
            }
        }
    }

    #[test]
    fn a_letter_in_a_chord_carries_no_shift() {
        let select_all = [CONTROL, Symbol::Character('a')];
        for text in [
            "ctrl+a",
            "CTRL+A",
            "ControlOrMeta+a",
            "cmd+a",
            "Ctrl + A",
            "ctrl-a",
        ] {
            assert_eq!(keys(text), select_all, "{text}");
        }
        let listed = Chord::parse_sequence(&["CTRL".into(), "A".into(), "b".into()]).unwrap();
        assert_eq!(
            listed,
            [
                Chord(select_all.into()),
                Chord(vec![Symbol::Character('b')])
            ]
        );
    }

    #[test]
    fn separators_can_be_keys() {
        assert_eq!(keys("ctrl++"), [CONTROL, Symbol::Character('+')]);
        assert_eq!(keys("ctrl+-"), [CONTROL, Symbol::Character('-')]);
        assert_eq!(keys("ctrl--"), [CONTROL, Symbol::Character('-')]);
        assert!(Chord::parse("ctrl+").is_err());
    }

    #[test]
    fn a_slip_gets_a_suggestion() {
        assert_eq!(
            Chord::parse("ctrl+Entr").unwrap_err().hint,
            "did you mean `Enter`?"
        );
    }

    #[test]
    fn any_character_survives_a_chord_and_nothing_panics() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let character = if random.bool() {
                random.char('!'..='~')
            } else {
                random.char('\u{3001}'..)
            };
            let expected = [CONTROL, Symbol::Character(character).with_case(false)];
            assert_eq!(keys(&format!("ctrl+{character}")), expected);

            let pieces = ["+", "-", " ", "ctrl", "é", "key", "_", "\0"];
            let noise: String = (0..random.usize(..6))
                .map(|_| pieces[random.usize(..pieces.len())])
                .collect();
            assert!(Chord::parse(&noise).map_or(true, |chord| !chord.0.is_empty()));
        }
    }
}
