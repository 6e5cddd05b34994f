//! What a key produces, and the names that people and models give it.

use std::sync::LazyLock;

use deskbox_proto::{Error, Result, text};
use xkeysym::Keysym;

const MAX_CHARACTERS: usize = 100_000;
const UNICODE_KEYSYMS: u32 = 0x0100_0000;

/// A character has several keysyms, so characters are compared as themselves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Symbol {
    Character(char),
    Function(Keysym),
}

/// Names from the web, Playwright, PyAutoGUI and key caps. X11's own names are accepted as well.
const NAMES: &[(Keysym, &[&str])] = &[
    // Whoever writes `cmd+c` on a Linux desktop means to copy.
    (
        Keysym::Control_L,
        &[
            "Ctrl",
            "Control",
            "ControlLeft",
            "CtrlLeft",
            "ControlOrMeta",
            "Cmd",
            "Command",
            "CmdOrCtrl",
        ],
    ),
    (Keysym::Control_R, &["ControlRight", "CtrlRight"]),
    (Keysym::Shift_L, &["Shift", "ShiftLeft"]),
    (Keysym::Shift_R, &["ShiftRight"]),
    (Keysym::Alt_L, &["Alt", "AltLeft", "Option", "Opt"]),
    (Keysym::Alt_R, &["AltRight"]),
    (Keysym::ISO_Level3_Shift, &["AltGr", "AltGraph"]),
    (
        Keysym::Super_L,
        &["Super", "Meta", "MetaLeft", "Win", "Windows", "WinLeft"],
    ),
    (Keysym::Super_R, &["MetaRight", "WinRight"]),
    (Keysym::Return, &["Enter", "Return"]),
    (Keysym::KP_Enter, &["NumpadEnter"]),
    (Keysym::Escape, &["Escape", "Esc"]),
    (Keysym::Tab, &["Tab"]),
    (Keysym::space, &["Space", "Spacebar"]),
    (Keysym::BackSpace, &["Backspace"]),
    (Keysym::Delete, &["Delete", "Del"]),
    (Keysym::Insert, &["Insert", "Ins"]),
    (Keysym::Home, &["Home"]),
    (Keysym::End, &["End"]),
    (Keysym::Page_Up, &["PageUp", "PgUp"]),
    (Keysym::Page_Down, &["PageDown", "PgDn", "PgDown"]),
    (Keysym::Left, &["Left", "ArrowLeft", "LeftArrow"]),
    (Keysym::Right, &["Right", "ArrowRight", "RightArrow"]),
    (Keysym::Up, &["Up", "ArrowUp", "UpArrow"]),
    (Keysym::Down, &["Down", "ArrowDown", "DownArrow"]),
    (Keysym::Caps_Lock, &["CapsLock"]),
    (Keysym::Num_Lock, &["NumLock"]),
    (Keysym::Print, &["PrintScreen", "PrtSc"]),
    (Keysym::Menu, &["Menu", "ContextMenu", "Apps"]),
    (Keysym::plus, &["Plus"]),
    (Keysym::minus, &["Minus", "Dash"]),
    (Keysym::equal, &["Equals"]),
    (Keysym::period, &["Dot"]),
    (Keysym::grave, &["Backquote", "Backtick"]),
    (Keysym::apostrophe, &["Quote"]),
    (Keysym::XF86_Back, &["BrowserBack"]),
    (Keysym::XF86_Forward, &["BrowserForward"]),
    (
        Keysym::XF86_AudioRaiseVolume,
        &["VolumeUp", "AudioVolumeUp"],
    ),
    (
        Keysym::XF86_AudioLowerVolume,
        &["VolumeDown", "AudioVolumeDown"],
    ),
    (Keysym::XF86_AudioMute, &["VolumeMute", "AudioVolumeMute"]),
];

/// X11's names for Latin-1, for function keys and for media keys.
static X11_NAMES: LazyLock<Vec<(String, Keysym)>> = LazyLock::new(|| {
    let keysyms = (0x20..=0xff)
        .chain(0xfe00..=0xffff)
        .chain(0x1008_ff00..=0x1008_ffff)
        .map(Keysym::new);
    keysyms
        .filter_map(|keysym| Some((keysym.name()?.replace("XK_", ""), keysym)))
        .collect()
});

impl Symbol {
    pub fn of_keysym(keysym: Keysym) -> Self {
        // The keypad's digits are other keys than the main block's, and depend on Num Lock.
        match keysym.key_char() {
            Some(character) if !character.is_control() && !keysym.is_keypad_key() => {
                Self::Character(character)
            }
            _ => Self::Function(keysym),
        }
    }

    pub fn keysym(self) -> Keysym {
        match self {
            Self::Character(latin @ ..='\u{ff}') => Keysym::new(latin.into()),
            Self::Character(other) => Keysym::new(UNICODE_KEYSYMS + u32::from(other)),
            Self::Function(keysym) => keysym,
        }
    }

    pub fn is_modifier(self) -> bool {
        self.keysym().is_modifier_key()
            && !matches!(self.keysym(), Keysym::Caps_Lock | Keysym::Num_Lock)
    }

    /// A letter's capital or small form. Anything else is itself.
    pub fn with_case(self, capital: bool) -> Self {
        let Self::Character(letter) = self else {
            return self;
        };
        let changed: String = if capital {
            letter.to_uppercase().collect()
        } else {
            letter.to_lowercase().collect()
        };
        changed.parse().map_or(self, Self::Character)
    }

    fn of_character(character: char) -> Option<Self> {
        match character {
            '\n' | '\r' => Some(Self::Function(Keysym::Return)),
            '\t' => Some(Self::Function(Keysym::Tab)),
            _ => (!character.is_control()).then_some(Self::Character(character)),
        }
    }

    /// Reads a single character, or a key's name in any letter case.
    pub fn parse(name: &str) -> Result<Self> {
        name.parse()
            .ok()
            .and_then(Self::of_character)
            .or_else(|| Self::named(name))
            .ok_or_else(|| {
                let known = NAMES.iter().flat_map(|(_, names)| names.iter().copied());
                let hint = match text::closest(name, known).filter(|_| !name.contains(' ')) {
                    Some(known) => format!("did you mean `{known}`?"),
                    None if name.contains(' ') => {
                        "join a chord's keys with +, and give each chord separately".to_owned()
                    }
                    None => "write a key such as Enter, F5 or ctrl+a; to write text, use `type`"
                        .to_owned(),
                };
                Error::invalid(format!("unknown key {:?}", text::shorten(name, 40))).with_hint(hint)
            })
    }

    fn named(name: &str) -> Option<Self> {
        let bare = name.replace(['_', ' '], "").to_lowercase();
        let web_code = bare
            .strip_prefix("key")
            .or_else(|| bare.strip_prefix("digit"));
        if let Some(character) = web_code.and_then(|rest| rest.parse().ok()) {
            return Self::of_character(character);
        }
        let x11 = bare.replace("numpad", "kp");
        let common = NAMES
            .iter()
            .find(|(_, names)| names.iter().any(|known| known.eq_ignore_ascii_case(&bare)));
        let keysym = common.map(|(keysym, _)| *keysym).or_else(|| {
            // Only the case tells `Eacute` from `eacute`.
            let exact = X11_NAMES.iter().find(|(known, _)| known == name);
            let loose = || {
                X11_NAMES
                    .iter()
                    .find(|(known, _)| known.replace('_', "").eq_ignore_ascii_case(&x11))
            };
            exact.or_else(loose).map(|(_, keysym)| *keysym)
        });
        keysym.map(Self::of_keysym)
    }
}

/// The keys that write `text`. LF, CR and CRLF are one Enter each.
pub fn symbols_of_text(text: &str) -> Result<Vec<Symbol>> {
    let count = text.chars().count();
    if count > MAX_CHARACTERS {
        return Err(Error::invalid(format!(
            "the text has {count} characters, and the limit is {MAX_CHARACTERS}"
        )));
    }
    let symbol = |(character, position): (char, usize)| {
        Symbol::of_character(character).ok_or_else(|| {
            Error::invalid(format!(
                "character {position} is the control code {character:?}, which no key types"
            ))
            .with_hint("press keys such as Escape or Backspace with `key`")
        })
    };
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    text.replace("\r\n", "\n")
        .chars()
        .zip(1..)
        .map(symbol)
        .collect()
}
