//! The thread that turns X11 events into [`Activity`].

use std::sync::Arc;

use deskbox_proto::v1::{Rect, Size};
use x11rb::{
    connection::Connection,
    protocol::{
        Event as X11Event,
        damage::{ConnectionExt as _, ReportLevel},
        xfixes::{ConnectionExt as _, CursorNotifyMask, SelectionEventMask},
        xproto::{ChangeWindowAttributesAux, ConnectionExt as _, EventMask, Window},
    },
};

use super::{Link, Reply};
use crate::{
    activity::{Activity, Event},
    backend::Ping,
};

pub(super) fn listen(link: Link, probe: Window, activity: Arc<Activity>) -> Reply<()> {
    let connection = &link.connection;
    connection.damage_query_version(1, 1)?.reply()?;
    connection.damage_create(
        connection.generate_id()?,
        link.root,
        ReportLevel::RAW_RECTANGLES,
    )?;
    connection.xfixes_query_version(5, 0)?.reply()?;
    connection.xfixes_select_cursor_input(link.root, CursorNotifyMask::DISPLAY_CURSOR)?;
    connection.xfixes_select_selection_input(
        link.root,
        link.atoms.CLIPBOARD,
        SelectionEventMask::SET_SELECTION_OWNER,
    )?;
    let mask =
        EventMask::STRUCTURE_NOTIFY | EventMask::SUBSTRUCTURE_NOTIFY | EventMask::PROPERTY_CHANGE;
    connection
        .change_window_attributes(
            link.root,
            &ChangeWindowAttributesAux::new().event_mask(mask),
        )?
        .check()?;

    activity.record(Event::Resized(link.size()?));

    let forward = move || {
        while let Ok(event) = link.connection.wait_for_event()
            && !activity.is_closed()
        {
            activity.record(translate(&link, probe, &event));
        }
        activity.close();
    };
    crate::start_thread("x11-events", forward)?;
    Ok(())
}

fn translate(link: &Link, probe: Window, event: &X11Event) -> Event {
    match event {
        X11Event::DamageNotify(drawn) => Event::Damage(Rect {
            x: drawn.area.x.into(),
            y: drawn.area.y.into(),
            width: drawn.area.width.into(),
            height: drawn.area.height.into(),
        }),
        X11Event::XfixesCursorNotify(_) => Event::Sprite,
        X11Event::XfixesSelectionNotify(_) => Event::Copied,
        X11Event::ClientMessage(message) => match message.data.as_data32() {
            [protocol, _, _, token, _] if protocol == link.atoms._NET_WM_PING => {
                Event::Answer(Ping(token))
            }
            _ => Event::Windows,
        },
        X11Event::ConfigureNotify(root) if root.window == link.root => Event::Resized(Size {
            width: root.width.into(),
            height: root.height.into(),
        }),
        X11Event::ConfigureNotify(moved) if moved.window == probe => {
            Event::Answer(Ping(moved.x.unsigned_abs().into()))
        }
        _ => Event::Windows,
    }
}
