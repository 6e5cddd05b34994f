//! Reading and changing the XKB keymap.

use x11rb::connection::RequestConnection;
use x11rb::protocol::{
    xkb::{self, ConnectionExt as _, KeySymMap, KeyType, MapPart},
    xproto::ModMask,
};
use xkeysym::Keysym;

use super::{Link, Reply, narrow};
use crate::keys::{KeyCode, Keymap, Locks, NUM_LOCK, SpareKey, Symbol};

const SHIFT: u8 = 1;
/// Shift, Mod3 and Mod5 select levels. Control, Alt and Super would turn a key into a shortcut.
const LEVEL_MODIFIERS: u8 = SHIFT | 1 << 5 | 1 << 7;
/// One group, to which all others are redirected. That behaves like any key with one group, but no
/// layout says it this way, so it marks the keys that we have lent even across a restart.
const LENT: u8 = 0x81;

struct Map {
    codes: std::ops::RangeInclusive<KeyCode>,
    types: Vec<KeyType>,
    keys: Vec<KeySymMap>,
    modifiers: Vec<xkb::KeyModMap>,
}

impl Map {
    fn fetch(link: &Link, device: xkb::DeviceSpec) -> Reply<Self> {
        let parts = MapPart::KEY_TYPES | MapPart::KEY_SYMS | MapPart::MODIFIER_MAP;
        let request = xkb::GetMapRequest {
            device_spec: device,
            full: parts,
            ..Default::default()
        };
        let reply = link
            .connection
            .send_trait_request_with_reply(request)?
            .reply()?;
        Ok(Self {
            codes: reply.min_key_code..=reply.max_key_code,
            types: reply.map.types_rtrn.unwrap_or_default(),
            keys: reply.map.syms_rtrn.unwrap_or_default(),
            modifiers: reply.map.modmap_rtrn.unwrap_or_default(),
        })
    }

    fn keys(&self) -> impl Iterator<Item = (KeyCode, &KeySymMap)> {
        self.codes.clone().zip(&self.keys)
    }

    /// What a key gives in a group, with some modifiers on.
    fn keysym(&self, key: &KeySymMap, group: u8, modifiers: u8) -> Option<Keysym> {
        let group = usize::from(group.checked_rem(key.group_info & 0x0f)?);
        let level = level_of(self.types.get(usize::from(key.kt_index[group]))?, modifiers);
        let keysym = key.syms.get(group * usize::from(key.width) + level)?;
        Some(Keysym::new(*keysym)).filter(|keysym| *keysym != Keysym::NoSymbol)
    }

    /// The key that gives `keysym`, with the modifier bits that it sets.
    fn modifier(&self, keysym: Keysym, group: u8) -> Option<(KeyCode, u8)> {
        self.modifiers.iter().find_map(|entry| {
            let (_, key) = self.keys().find(|(code, _)| *code == entry.keycode)?;
            (self.keysym(key, group, 0)? == keysym).then(|| (entry.keycode, bits(entry.mods)))
        })
    }

    /// The key type with the most levels in reach, and the locks that select each.
    fn spare_type(&self) -> (u8, Vec<Locks>) {
        let reach = |key_type: &KeyType| -> Vec<Locks> {
            let selects = |level| {
                (0..=LEVEL_MODIFIERS).find(|&locks| {
                    locks & !LEVEL_MODIFIERS == 0 && level_of(key_type, locks) == level
                })
            };
            (0..usize::from(key_type.num_levels))
                .map_while(selects)
                .collect()
        };
        // Of equals the first is the plain one, without special cases for Caps Lock.
        let types = (0..=u8::MAX).zip(self.types.iter().map(reach));
        types
            .min_by_key(|(_, levels)| std::cmp::Reverse(levels.len()))
            .unwrap_or_default()
    }

    fn is_spare(&self, code: KeyCode, key: &KeySymMap) -> bool {
        let unused = key.syms.iter().all(|keysym| *keysym == 0)
            && self.modifiers.iter().all(|entry| entry.keycode != code);
        // `bind` leaves the last code out.
        (unused || key.group_info == LENT) && code < *self.codes.end()
    }
}

fn bits(mask: ModMask) -> u8 {
    u16::from(mask).to_le_bytes()[0]
}

fn level_of(key_type: &KeyType, modifiers: u8) -> usize {
    let relevant = modifiers & bits(key_type.mods_mask);
    let entry = key_type
        .map
        .iter()
        .find(|entry| entry.active && bits(entry.mods_mask) == relevant);
    entry.map_or(0, |entry| entry.level.into())
}

pub(super) fn read(link: &Link, device: xkb::DeviceSpec) -> Reply<Keymap> {
    let state = link
        .connection
        .xkb_get_state(xkb::ID::USE_CORE_KBD.into())?;
    let map = Map::fetch(link, device)?;
    let state = state.reply()?;
    let (group, locks) = (u8::from(state.group), bits(state.locked_mods));

    let spare_levels = map.spare_type().1;
    let mut keymap = Keymap {
        locks,
        ..Keymap::default()
    };
    let shift = map.modifier(Keysym::Shift_L, group);
    let alt_gr = map.modifier(Keysym::ISO_Level3_Shift, group);
    // The lowest code wins, so `<` comes from the comma key and not from one that few keyboards have.
    for (code, key) in map.keys() {
        if map.is_spare(code, key) {
            let lent = |level| key.syms.get(level).filter(|keysym| **keysym != 0);
            let levels = (0..spare_levels.len())
                .map(|level| lent(level).map(|keysym| Symbol::of_keysym(Keysym::new(*keysym))));
            keymap.spares.push(SpareKey {
                code,
                levels: levels.collect(),
            });
            continue;
        }
        for with in [[None, None], [shift, None], [None, alt_gr], [shift, alt_gr]] {
            let held = with.iter().flatten().fold(0, |all, (_, bits)| all | bits);
            let Some(keysym) = map.keysym(key, group, held | locks & NUM_LOCK) else {
                continue;
            };
            keymap.add(
                Symbol::of_keysym(keysym),
                code,
                with.map(|modifier| modifier.map(|(code, _)| code)),
            );
        }
    }
    keymap.spare_levels = spare_levels;
    Ok(keymap)
}

pub(super) fn bind(link: &Link, device: xkb::DeviceSpec, spares: &[SpareKey]) -> Reply<()> {
    let mut map = Map::fetch(link, device)?;
    let spare_type = map.spare_type().0;
    let width = map.types[usize::from(spare_type)].num_levels;
    for (code, key) in map.codes.clone().zip(&mut map.keys) {
        let Some(spare) = spares.iter().find(|spare| spare.code == code) else {
            continue;
        };
        let mut syms: Vec<u32> = spare
            .levels
            .iter()
            .map(|lent| lent.map_or(0, |symbol| symbol.keysym().raw()))
            .collect();
        syms.resize(width.into(), 0);
        *key = match !spare.is_empty() {
            true => KeySymMap {
                kt_index: [spare_type, 0, 0, 0],
                group_info: LENT,
                width,
                syms,
            },
            false => KeySymMap::default(),
        };
    }
    // Chromium reloads its keymap only when told of a new keyboard. The server says so to everyone
    // when a request's range of codes differs from its own, and it never narrows its own.
    map.keys.pop();
    let total: usize = map.keys.iter().map(|key| key.syms.len()).sum();
    let (first, last) = (*map.codes.start(), map.codes.end() - 1);
    let (count, total) = (
        last - first + 1,
        narrow(u32::try_from(total).unwrap_or(u32::MAX))?,
    );
    let values = xkb::SetMapAux::new().syms(map.keys);
    // The zeros are the ranges of all the parts that stay as they are.
    #[rustfmt::skip]
    let sent = link.connection.xkb_set_map(
        device, 0u16.into(), first, last, 0, 0, first, count, total,
        0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0u16.into(), &values,
    );
    sent?.check()?;
    Ok(())
}
