//! A compositor's keymap, which we can read and not change.

use deskbox_proto::{Error, Result};
use kbvm::{
    GroupIndex, Keycode, ModifierMask,
    xkb::{Context, diagnostic::Diagnostic},
};
use xkeysym::Keysym;

use super::{CODE_OFFSET, KeyCode, Keymap, Locks, Symbol};

/// Only the focused program is told which layout is on, so text uses the keys on which all layouts agree.
pub fn read(text: &[u8], locks: Locks) -> Result<Keymap> {
    let parsed = Context::default().keymap_from_bytes(&mut Vec::<Diagnostic>::new(), None, text);
    let parsed =
        parsed.map_err(|_| Error::unsupported("the compositor's keymap cannot be read"))?;
    let (table, groups) = (
        parsed.to_builder().build_lookup_table(),
        parsed
            .keys()
            .map(|key| key.groups().count())
            .max()
            .unwrap_or(1),
    );
    let look_up = |group, modifiers, code: KeyCode| {
        let mut found = table
            .lookup(GroupIndex(group), modifiers, Keycode::from_x11(code.into()))
            .into_iter();
        found
            .next()
            .filter(|_| found.next().is_none())
            .map(|found| Keysym::new(found.keysym().0))
    };
    let agreed = |modifiers, code| {
        look_up(0, modifiers, code).filter(|first| {
            (1..)
                .take(groups.saturating_sub(1))
                .all(|group| look_up(group, modifiers, code) == Some(*first))
        })
    };
    let keymap_of = |keysym_of: &dyn Fn(ModifierMask, KeyCode) -> Option<Keysym>| {
        let codes = || CODE_OFFSET + 1..=KeyCode::MAX;
        // Of two keys for a modifier, the later is the one that keyboards have.
        let modifier = |keysym, mask| {
            codes()
                .rfind(|code| keysym_of(ModifierMask::NONE, *code) == Some(keysym))
                .map(|code| (code, mask))
        };
        let (shift, alt_gr) = (
            modifier(Keysym::Shift_L, ModifierMask::SHIFT),
            modifier(Keysym::ISO_Level3_Shift, ModifierMask::MOD5),
        );
        let mut keymap = Keymap {
            locks,
            ..Keymap::default()
        };
        for code in codes() {
            for with in [[None, None], [shift, None], [None, alt_gr], [shift, alt_gr]] {
                let held = with
                    .iter()
                    .flatten()
                    .fold(ModifierMask::NONE, |all, (_, mask)| all | *mask);
                if let Some(keysym) = keysym_of(held, code) {
                    keymap.add(
                        Symbol::of_keysym(keysym),
                        code,
                        with.map(|modifier| modifier.map(|(code, _)| code)),
                    );
                }
            }
        }
        keymap
    };
    let first = keymap_of(&|modifiers, code| look_up(0, modifiers, code));
    Ok(Keymap {
        shortcuts: first.layout,
        ..keymap_of(&agreed)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_has_the_keys_that_all_layouts_share_and_chords_have_the_first_layouts() {
        let text = "xkb_keymap {
            xkb_keycodes { <ONE> = 10; <Q> = 24; <LFSH> = 50; };
            xkb_types { type \"TWO\" { modifiers = Shift; map[Shift] = 2; }; };
            xkb_compatibility { };
            xkb_symbols {
                key <ONE> { type = \"TWO\", [ 1, exclam ], [ 1, exclam ] };
                key <Q> { type = \"TWO\", [ q, Q ], [ Cyrillic_shorti, Cyrillic_SHORTI ] };
                key <LFSH> { [ Shift_L ] };
            };
        };";
        let keymap = read(text.as_bytes(), 0).unwrap();
        let [mark, letter] = ['!', 'q'].map(Symbol::Character);
        assert_eq!(
            keymap.stroke(mark).unwrap().codes().collect::<Vec<_>>(),
            [50, 10]
        );
        assert!(
            keymap
                .check_can_type(&[mark, letter])
                .unwrap_err()
                .message
                .starts_with("character 2 ")
        );
        assert_eq!(keymap.chord_stroke(letter).unwrap().code, 24);
    }
}
