//! The virtual keyboard's own keymap: a US layout, and spare keys for every other symbol.

use std::{fmt::Write, sync::LazyLock};

use xkeysym::Keysym;

use crate::keys::{CAPS_LOCK, CODE_OFFSET, KeyCode, Keymap, Locks, NUM_LOCK, SpareKey, Symbol};

/// These tables have the kernel's codes.
const SHIFT_KEY: KeyCode = 42;
/// By their bits.
const MODIFIER_NAMES: [&str; 8] = [
    "Shift", "Lock", "Control", "Mod1", "Mod2", "Mod3", "Mod4", "Mod5",
];
/// Shift, Mod3 and Mod5 select levels. Control, Alt and Super would turn a key into a shortcut.
const SPARE_LEVELS: [Locks; 8] = [0, 0x01, 0x80, 0x81, 0x20, 0x21, 0xa0, 0xa1];
/// Chromium drops a code that it does not know, and acts on some that it does, whatever their symbol.
/// These are the keys of Japanese and Korean keyboards, and F13 to F24.
const SPARES: [KeyCode; 23] = [
    85, 86, 89, 90, 91, 92, 93, 94, 122, 123, 124, 183, 184, 185, 186, 187, 188, 189, 190, 191,
    192, 193, 194,
];

/// The first code of each run of keys, and what they give without and with Shift.
const CHARACTERS: [(KeyCode, &str, &str); 5] = [
    (2, "1234567890-=", "!@#$%^&*()_+"),
    (16, "qwertyuiop[]", "QWERTYUIOP{}"),
    (30, "asdfghjkl;'`", "ASDFGHJKL:\"~"),
    (43, "\\zxcvbnm,./", "|ZXCVBNM<>?"),
    (57, " ", " "),
];

#[rustfmt::skip]
const FUNCTIONS: &[(KeyCode, &[Keysym])] = &[
    (1, &[Keysym::Escape]),
    (14, &[Keysym::BackSpace, Keysym::Tab]),
    (28, &[Keysym::Return]),
    (55, &[Keysym::KP_Multiply]),
    (59, &[Keysym::F1, Keysym::F2, Keysym::F3, Keysym::F4, Keysym::F5, Keysym::F6, Keysym::F7, Keysym::F8, Keysym::F9, Keysym::F10]),
    (70, &[Keysym::Scroll_Lock, Keysym::KP_7, Keysym::KP_8, Keysym::KP_9, Keysym::KP_Subtract, Keysym::KP_4, Keysym::KP_5, Keysym::KP_6]),
    (78, &[Keysym::KP_Add, Keysym::KP_1, Keysym::KP_2, Keysym::KP_3, Keysym::KP_0, Keysym::KP_Decimal]),
    (87, &[Keysym::F11, Keysym::F12]),
    (96, &[Keysym::KP_Enter]),
    (98, &[Keysym::KP_Divide, Keysym::Print]),
    (102, &[Keysym::Home, Keysym::Up, Keysym::Page_Up, Keysym::Left, Keysym::Right, Keysym::End, Keysym::Down, Keysym::Page_Down, Keysym::Insert, Keysym::Delete]),
    (113, &[Keysym::XF86_AudioMute, Keysym::XF86_AudioLowerVolume, Keysym::XF86_AudioRaiseVolume]),
    (119, &[Keysym::Pause]),
    (127, &[Keysym::Menu]),
    (158, &[Keysym::XF86_Back, Keysym::XF86_Forward]),
];

const MODIFIERS: [(KeyCode, Keysym, u8); 11] = [
    (SHIFT_KEY, Keysym::Shift_L, 1),
    (54, Keysym::Shift_R, 1),
    (58, Keysym::Caps_Lock, CAPS_LOCK),
    (29, Keysym::Control_L, 1 << 2),
    (97, Keysym::Control_R, 1 << 2),
    (56, Keysym::Alt_L, 1 << 3),
    (100, Keysym::Alt_R, 1 << 3),
    (69, Keysym::Num_Lock, NUM_LOCK),
    (125, Keysym::Super_L, 1 << 6),
    (126, Keysym::Super_R, 1 << 6),
    (84, Keysym::ISO_Level3_Shift, 1 << 7),
];

/// Each key's XKB code, with its symbols by level.
static KEYS: LazyLock<Vec<(KeyCode, Vec<Symbol>)>> = LazyLock::new(|| {
    let characters = CHARACTERS.iter().flat_map(|(first, plain, shifted)| {
        let levels = plain
            .chars()
            .zip(shifted.chars())
            .map(|pair| <[char; 2]>::from(pair).map(Symbol::Character).to_vec());
        (*first..).zip(levels)
    });
    let modifiers = MODIFIERS
        .iter()
        .map(|(code, keysym, _)| (*code, std::slice::from_ref(keysym)));
    let functions = FUNCTIONS
        .iter()
        .copied()
        .chain(modifiers)
        .flat_map(|(first, keysyms)| (first..).zip(keysyms));
    let levels = |keysym: &Keysym| match *keysym {
        Keysym::Tab => [Keysym::Tab, Keysym::ISO_Left_Tab]
            .map(Symbol::Function)
            .to_vec(),
        other => vec![Symbol::Function(other)],
    };
    characters
        .chain(functions.map(|(code, keysym)| (code, levels(keysym))))
        .map(|(code, levels)| (code + CODE_OFFSET, levels))
        .collect()
});

/// The modifier's bit that a key sets, if any.
pub fn modifier_of(code: KeyCode) -> u8 {
    MODIFIERS
        .iter()
        .find(|(key, ..)| key + CODE_OFFSET == code)
        .map_or(0, |(.., bit)| *bit)
}

pub fn unlent() -> Vec<SpareKey> {
    SPARES
        .map(|code| SpareKey {
            code: code + CODE_OFFSET,
            levels: vec![None; SPARE_LEVELS.len()],
        })
        .into()
}

pub fn read(spares: &[SpareKey], locks: Locks) -> Keymap {
    let mut keymap = Keymap {
        spares: spares.to_vec(),
        spare_levels: SPARE_LEVELS.into(),
        locks,
        ..Keymap::default()
    };
    for (code, levels) in &*KEYS {
        for (symbol, shift) in levels.iter().zip([None, Some(SHIFT_KEY + CODE_OFFSET)]) {
            keymap.add(*symbol, *code, [shift, None]);
        }
    }
    keymap
}

fn modifier_names(mask: u8) -> String {
    let names = MODIFIER_NAMES
        .iter()
        .enumerate()
        .filter(|(bit, _)| mask >> bit & 1 == 1);
    names.map(|(_, name)| *name).collect::<Vec<_>>().join("+")
}

/// In XKB's text format.
pub fn text(spares: &[SpareKey]) -> String {
    let (mut codes, mut symbols, mut selectors) = (String::new(), String::new(), String::new());
    let own = KEYS
        .iter()
        .map(|(code, levels)| (*code, "", levels.iter().copied().map(Some).collect()));
    let lent = spares
        .iter()
        .map(|key| (key.code, "type = \"LENT\", ", key.levels.clone()));
    for (code, kind, levels) in own.chain(lent) {
        let name = |symbol: &Option<Symbol>| {
            symbol.map_or("NoSymbol".to_owned(), |symbol| {
                format!("{:#x}", symbol.keysym().raw())
            })
        };
        let _ = write!(codes, "<{code}> = {code}; ");
        let _ = writeln!(
            symbols,
            "key <{code}> {{ {kind}[ {} ] }};",
            levels.iter().map(name).collect::<Vec<_>>().join(", ")
        );
    }
    for (code, _, bit) in MODIFIERS {
        let _ = writeln!(
            symbols,
            "modifier_map {} {{ <{}> }};",
            modifier_names(bit),
            code + CODE_OFFSET
        );
    }
    for (level, locks) in (1..).zip(SPARE_LEVELS).skip(1) {
        let _ = write!(selectors, "map[{}] = {level}; ", modifier_names(locks));
    }
    // xkbcommon refuses an X server's keymap unless every level has a name.
    for level in 1..=SPARE_LEVELS.len() {
        let _ = write!(selectors, "level_name[{level}] = \"{level}\"; ");
    }
    format!(
        "xkb_keymap {{
            xkb_keycodes {{ minimum = 8; maximum = 255; {codes} }};
            xkb_types {{ include \"complete\" type \"LENT\" {{ modifiers = Shift+Mod3+Mod5; {selectors} }}; }};
            xkb_compatibility {{ include \"complete\" }};
            xkb_symbols {{ name[Group1] = \"English (US)\"; {symbols} }};
        }};"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_ascii_character_has_a_key_and_no_code_is_used_twice() {
        let keymap = read(&unlent(), 0);
        assert!(
            (' '..='~').all(|character| keymap.layout.contains_key(&Symbol::Character(character)))
        );
        let mut codes: Vec<_> = KEYS
            .iter()
            .map(|(code, _)| *code)
            .chain(keymap.spares.iter().map(|key| key.code))
            .collect();
        codes.sort_unstable();
        assert!(codes.windows(2).all(|pair| pair[0] != pair[1]));
    }
}
