//! Which parts of a frame differ from what a viewer shows.

use std::ops::Range;

use deskbox_proto::v1::Rect;

/// The rows that are compared together.
const BAND: usize = 16;
const TILE: usize = 16;
/// A patch of its own costs about as much as this many unchanged pixels within another.
const PATCH_PIXELS: u64 = 4096;
const MOST_PATCHES: usize = 32;

pub fn rect(columns: Range<usize>, rows: Range<usize>) -> Rect {
    let [left, top, right, bottom] = [columns.start, rows.start, columns.end, rows.end]
        .map(|at| i32::try_from(at).unwrap_or(i32::MAX));
    Rect::between(left, top, right, bottom)
}

/// The columns and the rows of a rectangle on the screen.
pub fn spans(area: Rect) -> (Range<usize>, Range<usize>) {
    let span = |start: i32, length: u32| {
        start.unsigned_abs() as usize..(start.unsigned_abs() + length) as usize
    };
    (span(area.x, area.width), span(area.y, area.height))
}

/// Where each of its rows is among the pixels of a frame.
pub fn rows_of(area: Rect, width: usize) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let (columns, rows) = spans(area);
    rows.map(move |y| y * width + columns.start..y * width + columns.end)
}

/// A few rectangles that cover every pixel of `rows` in which the two differ.
pub fn differences(shown: &[u32], now: &[u32], width: usize, rows: Range<usize>) -> Vec<Rect> {
    let mut areas = Vec::new();
    let mut is_changed = vec![false; width.div_ceil(TILE)];
    for top in rows.clone().step_by(BAND) {
        let mut changed_rows: Option<Range<usize>> = None;
        is_changed.fill(false);
        for y in top..rows.end.min(top + BAND) {
            let (old, new) = (&shown[y * width..][..width], &now[y * width..][..width]);
            if old != new {
                changed_rows.get_or_insert(y..y).end = y + 1;
                for ((old, new), is_changed) in
                    old.chunks(TILE).zip(new.chunks(TILE)).zip(&mut is_changed)
                {
                    *is_changed = *is_changed || old != new;
                }
            }
        }
        let Some(changed_rows) = changed_rows else {
            continue;
        };
        let mut left = 0;
        for run in is_changed.chunk_by(bool::eq) {
            let right = width.min(left + run.len() * TILE);
            if run[0] {
                add(&mut areas, rect(left..right, changed_rows.clone()));
            }
            left = right;
        }
    }
    areas
}

/// Adds a rectangle, and joins it with those that are cheaper to send with it.
pub fn add(areas: &mut Vec<Rect>, mut area: Rect) {
    loop {
        let waste = |other: &Rect| {
            other
                .union(area)
                .area()
                .saturating_sub(other.area() + area.area())
        };
        let nearest = areas.iter().map(waste).zip(0..).min();
        match nearest.filter(|(waste, _)| *waste <= PATCH_PIXELS || areas.len() >= MOST_PATCHES) {
            Some((_, index)) => area = areas.swap_remove(index).union(area),
            None => return areas.push(area),
        }
    }
}
