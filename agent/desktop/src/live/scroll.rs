//! Finding the pixels that a viewer has already, higher up or lower down.
//!
//! It only guesses. What the shift leaves wrong is found as a difference, and sent.

use std::collections::HashMap;

use deskbox_proto::v1::{Rect, Shift};

use super::patches::{rect, rows_of, spans};

/// Less than this is sent about as cheaply as it is shifted.
const LEAST_PIXELS: u64 = 20_000;
const PROBES: usize = 64;
const PROBE_WIDTH: usize = 32;
/// A probe that matches in more places than this is of a pattern, and says nothing.
const MOST_MATCHES: usize = 8;

pub fn find(shown: &[u32], now: &[u32], width: usize, changed: &[Rect]) -> Option<Shift> {
    let area = changed.iter().copied().reduce(Rect::union)?;
    let (columns, rows) = spans(area);
    if changed.iter().map(Rect::area).sum::<u64>() < LEAST_PIXELS || columns.len() < PROBE_WIDTH {
        return None;
    }
    let piece = |x: usize, y: usize| y * width + x..y * width + columns.end.min(x + PROBE_WIDTH);
    let mut votes = HashMap::<isize, usize>::new();
    let mut random = fastrand::Rng::with_seed(0);
    let places = std::iter::repeat_with(|| {
        (
            random.usize(columns.start..=columns.end - PROBE_WIDTH),
            random.usize(rows.clone()),
        )
    });
    let is_telling = |&(x, y): &(usize, usize)| {
        let probe = &now[piece(x, y)];
        *probe != shown[piece(x, y)] && probe.iter().any(|pixel| *pixel != probe[0])
    };
    for (x, y) in places.take(PROBES * 32).filter(is_telling).take(PROBES) {
        let sources: Vec<_> = rows
            .clone()
            .filter(|from| shown[piece(x, *from)] == now[piece(x, y)])
            .take(MOST_MATCHES + 1)
            .collect();
        for from in sources.iter().filter(|_| sources.len() <= MOST_MATCHES) {
            *votes
                .entry(from.cast_signed() - y.cast_signed())
                .or_default() += 1;
        }
    }
    let (distance, _) = votes
        .into_iter()
        .max_by_key(|(distance, votes)| (*votes, *distance))
        .filter(|(_, votes)| *votes >= 3)?;

    // The shift takes the columns, and then the rows, in which it mends most beyond what it spoils.
    let rows =
        rows.start + (-distance).max(0).unsigned_abs()..rows.end - distance.max(0).unsigned_abs();
    let gain = |x: usize, y: usize| {
        let (wanted, source) = (&now[piece(x, y)], piece(x, y.wrapping_add_signed(distance)));
        i64::from(shown[source] == *wanted) - i64::from(shown[piece(x, y)] == *wanted)
    };
    let strips: Vec<_> = columns.clone().step_by(PROBE_WIDTH).collect();
    let strips = &strips[best_run(
        strips
            .iter()
            .map(|x| rows.clone().step_by(3).map(|y| gain(*x, y)).sum()),
    )?];
    let best = best_run(
        rows.clone()
            .map(|y| strips.iter().map(|x| gain(*x, y)).sum()),
    )?;
    let to = rect(
        *strips.first()?..columns.end.min(strips.last()? + PROBE_WIDTH),
        rows.start + best.start..rows.start + best.end,
    );
    Some(Shift {
        to: Some(to),
        from_y: to.y + i32::try_from(distance).ok()?,
    })
}

/// The consecutive items with the largest sum, if that is above zero.
fn best_run(gains: impl Iterator<Item = i64>) -> Option<std::ops::Range<usize>> {
    let (mut best, mut most, mut start, mut sum) = (None, 0, 0, 0);
    for (index, gain) in gains.enumerate() {
        if sum <= 0 {
            (start, sum) = (index, 0);
        }
        sum += gain;
        if sum > most {
            (best, most) = (Some(start..index + 1), sum);
        }
    }
    best
}

/// Does to `pixels` what the viewer does to its own.
pub fn apply(shift: Shift, pixels: &mut [u32], width: usize) {
    let to = shift.to.unwrap_or_default();
    let mut moves: Vec<_> = rows_of(
        Rect {
            y: shift.from_y,
            ..to
        },
        width,
    )
    .zip(rows_of(to, width))
    .collect();
    if shift.from_y < to.y {
        moves.reverse();
    }
    moves
        .into_iter()
        .for_each(|(from, to)| pixels.copy_within(from, to.start));
}
