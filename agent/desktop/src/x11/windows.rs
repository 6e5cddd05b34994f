//! Windows, through EWMH.

use std::sync::Arc;

use deskbox_proto::{
    Result, text,
    v1::{Rect, Window, WindowChange},
};
use x11rb::{
    CURRENT_TIME,
    protocol::xproto::{
        AtomEnum, ClientMessageEvent, ConnectionExt, EventMask, GetPropertyReply, Gravity,
    },
};

use super::{Link, Reply, attempt, unless_gone};
use crate::backend::{MAX_WINDOW_TEXT, MAX_WINDOWS, Windows};

/// Marks a request as the user's own, which the window manager does not second-guess.
const FROM_PAGER: u32 = 2;
const ICONIC_STATE: u32 = 3;
const REMOVE: u32 = 0;
const ADD: u32 = 1;

pub(super) struct EwmhWindows(pub Arc<Link>);

fn numbers(property: &GetPropertyReply) -> Vec<u32> {
    property.value32().into_iter().flatten().collect()
}

fn words(bytes: &[u8]) -> String {
    text::shorten(&String::from_utf8_lossy(bytes), MAX_WINDOW_TEXT)
}

impl EwmhWindows {
    /// Nothing for a window that has gone, or that is part of the desktop itself.
    fn describe(&self, id: u32, active: bool) -> Reply<Option<Window>> {
        let Link {
            connection,
            root,
            atoms,
            ..
        } = &*self.0;
        let names = [
            atoms._NET_WM_WINDOW_TYPE,
            atoms._NET_WM_STATE,
            atoms._NET_FRAME_EXTENTS,
            atoms._NET_WM_PID,
            atoms._NET_WM_NAME,
            AtomEnum::WM_NAME.into(),
            AtomEnum::WM_CLASS.into(),
        ];
        let asked =
            names.map(|name| connection.get_property(false, id, name, AtomEnum::ANY, 0, 512));
        let (geometry, origin) = (
            connection.get_geometry(id)?,
            connection.translate_coordinates(id, *root, 0, 0)?,
        );
        let mut properties = Vec::new();
        for cookie in asked {
            properties.extend(unless_gone(cookie?.reply())?);
        }
        let (Some(geometry), Some(origin), [kinds, state, extents, pid, title, old_title, class]) = (
            unless_gone(geometry.reply())?,
            unless_gone(origin.reply())?,
            &properties[..],
        ) else {
            return Ok(None);
        };
        let (kinds, state) = (numbers(kinds), numbers(state));
        if [
            atoms._NET_WM_WINDOW_TYPE_DOCK,
            atoms._NET_WM_WINDOW_TYPE_DESKTOP,
            atoms._NET_WM_WINDOW_TYPE_SPLASH,
        ]
        .iter()
        .any(|kind| kinds.contains(kind))
        {
            return Ok(None);
        }
        let client = Rect {
            x: origin.dst_x.into(),
            y: origin.dst_y.into(),
            width: geometry.width.into(),
            height: geometry.height.into(),
        };
        let [left, right, top, bottom] = <[u32; 4]>::try_from(numbers(extents))
            .unwrap_or_default()
            .map(|extent| extent.min(u16::MAX.into()));
        Ok(Some(Window {
            id,
            title: words(if title.value.is_empty() {
                &old_title.value
            } else {
                &title.value
            }),
            // It holds the instance's name and then the class.
            class: words(
                class
                    .value
                    .split(|byte| *byte == 0)
                    .nth(1)
                    .unwrap_or_default(),
            ),
            pid: numbers(pid).first().copied().unwrap_or(0),
            frame: Some(Rect {
                x: client.x.saturating_sub_unsigned(left),
                y: client.y.saturating_sub_unsigned(top),
                width: client.width + left + right,
                height: client.height + top + bottom,
            }),
            client: Some(client),
            active,
            minimized: state.contains(&atoms._NET_WM_STATE_HIDDEN),
            maximized: state.contains(&atoms._NET_WM_STATE_FULLSCREEN)
                || state.contains(&atoms._NET_WM_STATE_MAXIMIZED_HORZ)
                    && state.contains(&atoms._NET_WM_STATE_MAXIMIZED_VERT),
            dialog: kinds.contains(&atoms._NET_WM_WINDOW_TYPE_DIALOG),
        }))
    }

    fn request(&self, window: &Window, kind: u32, data: [u32; 5]) -> Result<()> {
        let Link {
            connection, root, ..
        } = &*self.0;
        let mask = EventMask::SUBSTRUCTURE_REDIRECT | EventMask::SUBSTRUCTURE_NOTIFY;
        attempt(|| {
            Ok(connection
                .send_event(
                    false,
                    *root,
                    mask,
                    ClientMessageEvent::new(32, window.id, kind, data),
                )?
                .check()?)
        })
    }
}

impl Windows for EwmhWindows {
    fn list(&self) -> Result<Vec<Window>> {
        attempt(|| {
            let Link { root, atoms, .. } = &*self.0;
            let active = self.0.numbers(*root, atoms._NET_ACTIVE_WINDOW)?;
            let front_first = self
                .0
                .numbers(*root, atoms._NET_CLIENT_LIST_STACKING)?
                .into_iter()
                .rev()
                .take(MAX_WINDOWS);
            self.0.discard_events()?;
            front_first
                .filter_map(|id| self.describe(id, active.first() == Some(&id)).transpose())
                .collect()
        })
    }

    fn change(&self, window: &Window, change: WindowChange) -> Result<()> {
        let atoms = &self.0.atoms;
        let (across, down) = (
            atoms._NET_WM_STATE_MAXIMIZED_HORZ,
            atoms._NET_WM_STATE_MAXIMIZED_VERT,
        );
        let activate = || {
            self.request(
                window,
                atoms._NET_ACTIVE_WINDOW,
                [FROM_PAGER, CURRENT_TIME, 0, 0, 0],
            )
        };
        match change {
            WindowChange::Unspecified | WindowChange::Focus => activate(),
            WindowChange::Close => self.request(
                window,
                atoms._NET_CLOSE_WINDOW,
                [CURRENT_TIME, FROM_PAGER, 0, 0, 0],
            ),
            WindowChange::Minimize => {
                self.request(window, atoms.WM_CHANGE_STATE, [ICONIC_STATE, 0, 0, 0, 0])
            }
            WindowChange::Maximize => activate().and(self.request(
                window,
                atoms._NET_WM_STATE,
                [ADD, across, down, FROM_PAGER, 0],
            )),
            WindowChange::Restore if window.minimized => activate(),
            WindowChange::Restore => {
                self.request(
                    window,
                    atoms._NET_WM_STATE,
                    [REMOVE, atoms._NET_WM_STATE_FULLSCREEN, 0, FROM_PAGER, 0],
                )?;
                self.request(
                    window,
                    atoms._NET_WM_STATE,
                    [REMOVE, across, down, FROM_PAGER, 0],
                )
            }
        }
    }

    fn place(&self, window: &Window, frame: Rect) -> Result<()> {
        // With north-west gravity the position is the frame's, but the size is always the client's.
        let (outer, inner) = (
            window.frame.unwrap_or_default(),
            window.client.unwrap_or_default(),
        );
        let width = frame.width.saturating_sub(outer.width - inner.width).max(1);
        let height = frame
            .height
            .saturating_sub(outer.height - inner.height)
            .max(1);
        let all_four_are_given = 0b1111 << 8;
        let flags = u32::from(Gravity::NORTH_WEST) | all_four_are_given | FROM_PAGER << 12;
        self.request(
            window,
            self.0.atoms._NET_MOVERESIZE_WINDOW,
            [
                flags,
                frame.x.cast_unsigned(),
                frame.y.cast_unsigned(),
                width,
                height,
            ],
        )
    }
}
