//! Frames through shared memory. DAMAGE says which rows need copying.

use std::ops::Range;

use deskbox_proto::{
    Context, Result,
    v1::{Point, Rect, Size},
};
use memmap2::Mmap;
use x11rb::{
    NONE,
    connection::Connection,
    protocol::{
        damage::{self, ConnectionExt as _},
        shm::{self, ConnectionExt as _},
        xfixes::{self, ConnectionExt as _},
        xproto::ImageFormat,
    },
};

use super::{Link, Reply, attempt, narrow};
use crate::{
    backend::{Capture, Frame, Sprite},
    shared_memory::shared_file,
};

const BYTES_PER_PIXEL: u32 = 4;

pub struct ShmCapture {
    link: Link,
    damage: damage::Damage,
    damaged: xfixes::Region,
    segment: Option<Segment>,
}

struct Segment {
    id: shm::Seg,
    memory: Mmap,
    size: Size,
}

impl ShmCapture {
    pub(super) fn new(link: Link) -> Reply<Self> {
        let connection = &link.connection;
        connection.xfixes_query_version(5, 0)?.reply()?;
        connection.damage_query_version(1, 1)?.reply()?;
        let (damage, damaged) = (connection.generate_id()?, connection.generate_id()?);
        connection.damage_create(damage, link.root, damage::ReportLevel::NON_EMPTY)?;
        connection.xfixes_create_region(damaged, &[])?;
        Ok(Self {
            link,
            damage,
            damaged,
            segment: None,
        })
    }

    /// Brings the segment up to date, and returns the rows that it copied.
    fn refresh(&mut self) -> Reply<Range<u32>> {
        // Asking the server, and not counting its events, means that no earlier drawing is missed.
        let connection = &self.link.connection;
        connection.damage_subtract(self.damage, NONE, self.damaged)?;
        let damaged = connection.xfixes_fetch_region(self.damaged)?;
        let size = self.link.size()?;
        let extents = damaged.reply()?.extents;
        self.link.discard_events()?;

        let top = u32::try_from(extents.y).unwrap_or(0).min(size.height);
        let mut rows = top..(top + u32::from(extents.height)).min(size.height);
        // It is put back only once it is whole, so a failure is followed by a full copy.
        let segment = match self.segment.take() {
            Some(segment) if segment.size == size => segment,
            outgrown => {
                if let Some(outgrown) = outgrown {
                    connection.shm_detach(outgrown.id)?;
                }
                rows = 0..size.height;
                self.attach(size)?
            }
        };
        if !rows.is_empty() {
            let (y, width, height) = (
                narrow(rows.start)?,
                narrow(size.width)?,
                narrow(rows.end - rows.start)?,
            );
            let offset = rows.start * size.width * BYTES_PER_PIXEL;
            let format = ImageFormat::Z_PIXMAP.into();
            connection
                .shm_get_image(
                    self.link.root,
                    0,
                    y,
                    width,
                    height,
                    !0,
                    format,
                    segment.id,
                    offset,
                )?
                .reply()?;
        }
        self.segment = Some(segment);
        Ok(rows)
    }

    fn attach(&self, size: Size) -> Reply<Segment> {
        let file = shared_file((size.width * size.height * BYTES_PER_PIXEL).into())?;
        // SAFETY: The file cannot shrink, and the server writes to it only while `refresh` waits.
        let memory = unsafe { Mmap::map(&file) }.context("cannot share memory with the display")?;
        let id = self.link.connection.generate_id()?;
        self.link
            .connection
            .shm_attach_fd(id, file, false)?
            .check()?;
        Ok(Segment { id, memory, size })
    }
}

impl Capture for ShmCapture {
    fn sprite(&self) -> Result<Sprite> {
        attempt(|| {
            let cursor = self.link.connection.xfixes_get_cursor_image()?.reply()?;
            let (x, y) = (
                i32::from(cursor.x) - i32::from(cursor.xhot),
                i32::from(cursor.y) - i32::from(cursor.yhot),
            );
            Ok(Sprite {
                place: Rect {
                    x,
                    y,
                    width: cursor.width.into(),
                    height: cursor.height.into(),
                },
                tip: Point {
                    x: cursor.x.into(),
                    y: cursor.y.into(),
                },
                pixels: cursor.cursor_image,
            })
        })
    }

    fn grab(&mut self) -> Result<Frame<'_>> {
        let rows = self.refresh()?;
        let segment = self.segment.as_ref().expect("a refresh leaves one");
        Ok(Frame {
            pixels: bytemuck::cast_slice(&segment.memory),
            size: segment.size,
            changed: rows.start as usize..rows.end as usize,
        })
    }
}
