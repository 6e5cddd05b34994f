//! The ways that the pointer takes.

use std::{f64::consts::PI, time::Duration};

use deskbox_proto::v1::{Motion, Point, Size};
use fastrand::Rng;

/// The time between two points of a way, as from a 125 Hz mouse.
pub const STEP: Duration = Duration::from_millis(8);

/// The points after `from`, one for each [`STEP`]. The last is `to`, and all are on the screen.
pub fn way(from: Point, to: Point, motion: Motion, random: &mut Rng, screen: Size) -> Vec<Point> {
    let (across, down) = (f64::from(to.x - from.x), f64::from(to.y - from.y));
    let distance = across.hypot(down);
    let mut around = |spread: f64| (random.f64() * 2.0 - 1.0) * spread;
    // A hand's time grows with the logarithm of the distance, by Fitts's law.
    let (steps, bow, sway, tremor) = match motion {
        Motion::Unspecified | Motion::Instant => return vec![to],
        Motion::Smooth => (distance.sqrt().min(distance / 4.0).min(20.0), 0.0, 0.0, 0.0),
        Motion::Human => (
            12.0 * (1.0 + distance / 30.0).log2() * (1.0 + around(0.2)),
            around(0.15),
            around(0.04),
            0.8,
        ),
    };
    let on_screen = |value: f64, limit: u32| {
        #[expect(
            clippy::cast_possible_truncation,
            reason = "it is clamped to the screen"
        )]
        let whole = value.round().clamp(0.0, f64::from(limit - 1)) as i32;
        whole
    };
    let steps = steps.ceil();
    let mut points: Vec<_> = (1..)
        .map(f64::from)
        .take_while(|step| *step < steps)
        .map(|step| {
            let time = step / steps;
            // The profile of least jerk: it starts and ends at rest.
            let along = time.powi(3) * (10.0 - 15.0 * time + 6.0 * time * time);
            let aside = bow * (PI * along).sin() + sway * (2.0 * PI * along).sin();
            Point {
                x: on_screen(
                    f64::from(from.x) + across * along - down * aside + around(tremor),
                    screen.width,
                ),
                y: on_screen(
                    f64::from(from.y) + down * along + across * aside + around(tremor),
                    screen.height,
                ),
            }
        })
        .collect();
    points.push(to);
    points
}

#[cfg(test)]
mod tests {
    use deskbox_proto::v1::Rect;

    use super::*;

    #[test]
    fn ways_stay_on_the_screen_end_on_target_and_follow_their_seed() {
        let screen = Size {
            width: 1280,
            height: 800,
        };
        let mut random = Rng::with_seed(10);
        for seed in 0..500 {
            let mut point = || Point {
                x: random.i32(0..1280),
                y: [0, 799, random.i32(0..800)][random.usize(..3)],
            };
            let (from, to) = (point(), point());
            for motion in [Motion::Instant, Motion::Smooth, Motion::Human] {
                let points = way(from, to, motion, &mut Rng::with_seed(seed), screen);
                assert_eq!(points.last(), Some(&to));
                assert!(
                    points.len() < 100
                        && points
                            .iter()
                            .all(|point| Rect::from(screen).contains(*point))
                );
                assert_eq!(
                    points,
                    way(from, to, motion, &mut Rng::with_seed(seed), screen)
                );
            }
        }
    }
}
