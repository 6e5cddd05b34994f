//! The parts of the screen that were already moving before an action.

use std::time::{Duration, Instant};

use deskbox_proto::v1::Rect;

use crate::activity::{Activity, Damage};

const LOOK_BACK: Duration = Duration::from_millis(500);
/// Something that has not been drawn for this long has stopped.
const ALIVE: Duration = Duration::from_millis(150);
/// Less than one frame, and more than the pieces of one frame lie apart.
const NEW_FRAME: Duration = Duration::from_millis(8);
const LEAST_FRAMES: u32 = 3;
/// A spinner's bounds breathe as it turns, and a marquee's creep.
const SLACK_PIXELS: i32 = 24;

#[derive(Default)]
pub struct Ambient(Vec<Track>);

struct Track {
    area: Rect,
    /// Damage much larger than what the track has shown is something else.
    largest: u64,
    frames: u32,
    last: Instant,
}

impl Track {
    fn accepts(&self, area: Rect) -> bool {
        self.area.grown(SLACK_PIXELS).covers(area) && area.area() <= self.largest * 3
    }
}

impl Ambient {
    pub fn before(moment: Instant, activity: &Activity) -> Self {
        Self::of(
            &activity.damage_after(moment.checked_sub(LOOK_BACK).unwrap_or(moment)),
            moment,
        )
    }

    fn of(history: &[Damage], moment: Instant) -> Self {
        let mut tracks: Vec<Track> = Vec::new();
        // Newest first, so that a large repaint a while ago does not swallow a small spinner.
        for damage in history.iter().rev().filter(|damage| !damage.is_caret()) {
            match tracks.iter_mut().find(|track| track.accepts(damage.area)) {
                Some(track) => {
                    track.area = track.area.union(damage.area);
                    track.frames += u32::from(track.last - damage.at > NEW_FRAME);
                    (track.largest, track.last) =
                        (track.largest.max(damage.area.area()), damage.at);
                }
                None if moment.saturating_duration_since(damage.at) < ALIVE => {
                    tracks.push(Track {
                        area: damage.area,
                        largest: damage.area.area(),
                        frames: 1,
                        last: damage.at,
                    });
                }
                None => {}
            }
        }
        tracks.retain(|track| track.frames >= LEAST_FRAMES);
        tracks.iter_mut().for_each(|track| track.last = moment);
        Self(tracks)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn covers(&self, area: Rect) -> bool {
        self.0.iter().any(|track| track.accepts(area))
    }

    /// Whether this is more of the same motion, which is then followed.
    pub fn explains(&mut self, damage: &Damage) -> bool {
        let track = self.0.iter_mut().find(|track| track.accepts(damage.area));
        track
            .map(|track| (track.area, track.last) = (track.area.union(damage.area), damage.at))
            .is_some()
    }

    /// Where the motion has ended since. What is drawn there now may be the action's doing after all.
    pub fn stopped(&self) -> impl Iterator<Item = Rect> {
        self.0
            .iter()
            .filter(|track| track.last.elapsed() > super::QUIET)
            .map(|track| track.area)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_still_repeating_is_ambient() {
        let now = Instant::now() + Duration::from_secs(1);
        let damage = |ago: u64, area: &str| Damage {
            at: now - Duration::from_millis(ago),
            area: area.parse().unwrap(),
        };
        let (page, spinner, finished) = ("0,0,1280x800", "100,100,40x40", "600,300,200x50");
        let mut history = vec![
            damage(400, page),
            damage(300, finished),
            damage(280, finished),
            damage(260, finished),
        ];
        history.extend([
            damage(50, spinner),
            damage(34, "96,96,48x48"),
            damage(17, spinner),
            damage(5, "900,20,80x20"),
        ]);
        let mut ambient = Ambient::of(&history, now);
        assert!(ambient.explains(&damage(0, "92,92,56x56")));
        for other in [page, finished, "900,20,80x20", "60,60,200x200"] {
            assert!(!ambient.explains(&damage(0, other)), "{other}");
        }
    }
}
