//! The root window and the window manager, through EWMH.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use deskbox_proto::{
    Result,
    v1::{Rect, Size},
};
use x11rb::{
    CURRENT_TIME, NONE,
    connection::Connection,
    protocol::randr::ConnectionExt as _,
    protocol::res::{ClientIdMask, ClientIdSpec, ConnectionExt as _},
    protocol::shape::{self, ConnectionExt as _},
    protocol::xproto::{
        ChangeWindowAttributesAux, ClientMessageEvent, ClipOrdering, ConfigureWindowAux,
        ConnectionExt, CreateGCAux, CreateWindowAux, EventMask, ImageFormat, Window, WindowClass,
    },
    wrapper::ConnectionExt as _,
};

use super::{Link, Reply, attempt, narrow, unless_gone};
use crate::backend::{BAR_COLOUR, Peer, Ping, Shell};

/// The smallest request size that every server accepts, less a header.
const PUT_IMAGE_BYTES: usize = 250_000;

pub struct EwmhShell {
    link: Arc<Link>,
    /// A hidden window. The window manager is asked to move it, and has caught up when it moves.
    probe: Window,
    pings: AtomicU32,
}

impl EwmhShell {
    pub(super) fn new(link: Arc<Link>, probe: Window) -> Self {
        Self {
            link,
            probe,
            pings: AtomicU32::new(1),
        }
    }

    pub(super) fn has_window_manager(&self) -> Reply<bool> {
        // The root's property outlives a window manager that died, but the window that it names does not.
        let check = self.link.atoms._NET_SUPPORTING_WM_CHECK;
        match self.link.numbers(self.link.root, check)?[..] {
            [window] => Ok(self.link.numbers(window, check)? == [window]),
            _ => Ok(false),
        }
    }

    fn windows_of_kind(&self, kind: u32) -> Reply<Vec<Window>> {
        let Link { atoms, root, .. } = &*self.link;
        let mut found = Vec::new();
        for window in self.link.numbers(*root, atoms._NET_CLIENT_LIST_STACKING)? {
            found.extend(
                self.link
                    .numbers(window, atoms._NET_WM_WINDOW_TYPE)?
                    .contains(&kind)
                    .then_some(window),
            );
        }
        Ok(found)
    }

    /// A drawn panel has its launchers across its middle, where an undrawn one is a single colour.
    fn is_drawn(&self, window: Window) -> Reply<bool> {
        let connection = &self.link.connection;
        let Some(geometry) = unless_gone(connection.get_geometry(window)?.reply())? else {
            return Ok(false);
        };
        let middle = narrow(geometry.height / 2)?;
        let row = connection
            .get_image(
                ImageFormat::Z_PIXMAP,
                window,
                0,
                middle,
                geometry.width,
                1,
                !0,
            )?
            .reply();
        Ok(unless_gone(row)?
            .is_some_and(|row| row.data.chunks(4).any(|pixel| pixel != &row.data[..4])))
    }

    fn ping_client(&self, token: u32) -> Reply<bool> {
        let Link {
            connection,
            atoms,
            root,
            ..
        } = &*self.link;
        let window = self
            .link
            .numbers(*root, atoms._NET_ACTIVE_WINDOW)?
            .first()
            .copied()
            .unwrap_or(NONE);
        if !self
            .link
            .numbers(window, atoms.WM_PROTOCOLS)?
            .contains(&atoms._NET_WM_PING)
        {
            return Ok(false);
        }
        let data = [atoms._NET_WM_PING, CURRENT_TIME, window, token, 0];
        let ping = ClientMessageEvent::new(32, window, atoms.WM_PROTOCOLS, data);
        Ok(unless_gone(
            connection
                .send_event(false, window, EventMask::NO_EVENT, ping)?
                .check(),
        )?
        .is_some())
    }
}

impl Shell for EwmhShell {
    fn show_bars(&self, bars: &[Rect]) -> Result<Vec<u32>> {
        let Link {
            connection, root, ..
        } = &*self.link;
        let look = CreateWindowAux::new()
            .override_redirect(1)
            .background_pixel(BAR_COLOUR);
        let show = |bar: &Rect| {
            let (id, class) = (connection.generate_id()?, WindowClass::INPUT_OUTPUT);
            connection.create_window(
                0,
                id,
                *root,
                narrow(bar.x)?,
                narrow(bar.y)?,
                narrow(bar.width)?,
                narrow(bar.height)?,
                0,
                class,
                0,
                &look,
            )?;
            let (set, unsorted) = (shape::SO::SET, ClipOrdering::UNSORTED);
            connection.shape_rectangles(set, shape::SK::INPUT, unsorted, id, 0, 0, &[])?;
            connection.map_window(id)?.check()?;
            Ok(id)
        };
        attempt(|| bars.iter().map(show).collect())
    }

    fn remove_bars(&self, ids: &[u32]) -> Result<()> {
        attempt(|| {
            ids.iter()
                .try_for_each(|id| Ok(self.link.connection.destroy_window(*id)?.check()?))
        })
    }

    fn resize(&self, size: Size) -> Result<()> {
        Ok(super::randr::resize(&self.link, size)?)
    }

    fn monitors(&self) -> Result<Vec<Rect>> {
        attempt(|| {
            let Link {
                connection, root, ..
            } = &*self.link;
            let listed = match self.link.has("RANDR") {
                true => {
                    connection
                        .randr_get_monitors(*root, true)?
                        .reply()?
                        .monitors
                }
                false => Vec::new(),
            };
            let places = listed.iter().map(|monitor| Rect {
                x: monitor.x.into(),
                y: monitor.y.into(),
                width: monitor.width.into(),
                height: monitor.height.into(),
            });
            Ok(if listed.is_empty() {
                vec![self.link.size()?.into()]
            } else {
                places.collect()
            })
        })
    }

    fn processes(&self) -> Result<Vec<u32>> {
        attempt(|| {
            // Client 0 is every client, and the server itself.
            let everyone = ClientIdSpec {
                client: 0,
                mask: ClientIdMask::LOCAL_CLIENT_PID,
            };
            let clients = self
                .link
                .connection
                .res_query_client_ids(&[everyone])?
                .reply()?
                .ids;
            Ok(clients
                .into_iter()
                .flat_map(|client| client.value)
                .collect())
        })
    }

    fn set_wallpaper(&self, pixels: &[u32], size: Size) -> Result<()> {
        attempt(|| {
            let Link {
                connection,
                root,
                depth,
                ..
            } = &*self.link;
            let (pixmap, context) = (connection.generate_id()?, connection.generate_id()?);
            let width = narrow(size.width)?;
            connection.create_pixmap(*depth, pixmap, *root, width, narrow(size.height)?)?;
            connection.create_gc(context, pixmap, &CreateGCAux::new())?;
            let row_pixels = usize::from(width);
            let mut top = 0;
            for band in pixels.chunks(PUT_IMAGE_BYTES / 4 / row_pixels * row_pixels) {
                let rows = u16::try_from(band.len() / row_pixels).unwrap_or(u16::MAX);
                let data = bytemuck::cast_slice(band);
                connection.put_image(
                    ImageFormat::Z_PIXMAP,
                    pixmap,
                    context,
                    width,
                    rows,
                    0,
                    narrow(top)?,
                    0,
                    *depth,
                    data,
                )?;
                top += rows;
            }
            connection.change_window_attributes(
                *root,
                &ChangeWindowAttributesAux::new().background_pixmap(pixmap),
            )?;
            connection.clear_area(false, *root, 0, 0, 0, 0)?;
            connection.free_gc(context)?;
            connection.free_pixmap(pixmap)?;
            Ok(connection.sync()?)
        })
    }

    fn set_starting(&self, starting: bool) -> Result<()> {
        // A panel that finds no compositor at its start polls for one, so we stand in until then.
        attempt(|| {
            let owner = if starting { self.probe } else { NONE };
            Ok(self
                .link
                .connection
                .set_selection_owner(owner, self.link.atoms._NET_WM_CM_S0, CURRENT_TIME)?
                .check()?)
        })
    }

    fn hides_wallpaper(&self) -> Result<bool> {
        Ok(!self
            .windows_of_kind(self.link.atoms._NET_WM_WINDOW_TYPE_DESKTOP)?
            .is_empty())
    }

    fn is_painted(&self, has_panel: bool) -> Result<bool> {
        attempt(|| {
            if !self.has_window_manager()? {
                return Ok(false);
            }
            for panel in self.windows_of_kind(self.link.atoms._NET_WM_WINDOW_TYPE_DOCK)? {
                if self.is_drawn(panel)? {
                    return Ok(true);
                }
            }
            Ok(!has_panel)
        })
    }

    fn ping(&self, whom: Peer) -> Result<Option<Ping>> {
        attempt(|| {
            // A token doubles as a coordinate, which has 15 bits.
            let token = self.pings.fetch_add(1, Ordering::Relaxed) & 0x7fff;
            let sent = match whom {
                Peer::FocusedClient => self.ping_client(token)?,
                Peer::WindowManager => {
                    let position = ConfigureWindowAux::new().x(token.cast_signed());
                    self.link
                        .connection
                        .configure_window(self.probe, &position)?;
                    self.link.connection.flush()?;
                    true
                }
            };
            Ok(sent.then_some(Ping(token)))
        })
    }
}
