//! A person's input. It goes through the same queue as a program's, and is passed on as it comes.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Result,
    units::{DAY, LONGEST_WAIT},
    v1::{Direction, Motion, PersonInput, Point, SetClipboardRequest, person_input::Deed},
};
use tokio_util::sync::CancellationToken;

use crate::{
    Action, Screen,
    action::{Gesture, Holdable},
    clipboard,
    hands::Hands,
    keys::{Chord, symbols_of_text},
    wire::Wire,
};

/// Far longer than any hold of a program's, which tells the two apart.
const UNTIL_RELEASED: Duration = DAY;

fn gesture_of(deed: Option<&Deed>) -> Result<Gesture> {
    Ok(match deed {
        None | Some(Deed::Clipboard(_) | Deed::ClipboardPng(_)) => Gesture::Hover,
        Some(Deed::Down(what)) => Gesture::Hold(Holdable::parse(what)?, UNTIL_RELEASED),
        Some(Deed::Up(what)) => Gesture::Release(
            (!what.is_empty())
                .then(|| Holdable::parse(what))
                .transpose()?,
        ),
        Some(Deed::Press(chord)) => Gesture::Press(vec![Chord::parse(chord)?]),
        Some(Deed::Text(text)) => Gesture::Type {
            symbols: symbols_of_text(text)?,
            delay: Duration::ZERO,
        },
        Some(Deed::Wheel(number)) => Gesture::Scroll {
            direction: Direction::try_from(*number).unwrap_or_default(),
            notches: 1,
        },
    })
}

impl Screen {
    /// Carries out each input in order, also after one has failed, and gives the first failure.
    pub async fn relay(
        self: &Arc<Self>,
        mut inputs: Vec<PersonInput>,
        cut: CancellationToken,
    ) -> Result<()> {
        // Only a drag needs every point of its way.
        if !self.holds.has_button() && inputs.iter().all(|input| input.deed.is_none()) {
            inputs.drain(..inputs.len().saturating_sub(1));
        }
        // A key that waited for a program's turn to end before it came up would repeat meanwhile.
        let only_releases = inputs
            .iter()
            .all(|input| input.at.is_none() && matches!(input.deed, Some(Deed::Up(_))));
        let mut memory = match only_releases {
            true => None,
            false => Some(self.queue.clone().lock_owned().await),
        };
        self.work(LONGEST_WAIT, move |screen| {
            let input = Wire {
                backend: &screen.backend,
                cut: &cut,
            };
            let hands = Hands {
                backend: &screen.backend,
                input: &input,
                holds: &screen.holds,
                is_borrowed: screen.loan.is_some(),
                are_a_persons: true,
            };
            let carry_out = |given: PersonInput| {
                let mut action = Action::of(gesture_of(given.deed.as_ref())?);
                action
                    .path
                    .extend(given.at.map(|at| screen.nearest_point(at)));
                action.motion = Motion::Instant;
                hands.perform(
                    &action,
                    memory.as_mut().is_some_and(|memory| memory.note(&action)),
                )?;
                let copy = match given.deed {
                    Some(Deed::Clipboard(text)) => SetClipboardRequest {
                        text,
                        ..Default::default()
                    },
                    Some(Deed::ClipboardPng(data)) => SetClipboardRequest {
                        data,
                        mime_type: "image/png".to_owned(),
                        ..Default::default()
                    },
                    _ => return Ok(()),
                };
                clipboard::set(screen, copy)
            };
            inputs.into_iter().map(carry_out).fold(Ok(()), Result::and)
        })
        .await
    }

    /// A drag goes on past the edge of the picture.
    fn nearest_point(&self, Point { x, y }: Point) -> Point {
        let size = self.size();
        Point {
            x: x.clamp(0, size.width.cast_signed() - 1),
            y: y.clamp(0, size.height.cast_signed() - 1),
        }
    }

    /// Lets go of what a person holds down.
    pub async fn release_person(self: &Arc<Self>) -> Result<()> {
        self.work(Duration::ZERO, |screen| {
            screen.holds.release(&*screen.backend.input, |_, until| {
                until > Instant::now() + LONGEST_WAIT
            })
        })
        .await
    }

    /// Lets go of everything, and says whether only a person's input counts from now on.
    pub async fn change_hands(self: &Arc<Self>, is_exclusive: bool) -> Result<()> {
        self.work(Duration::ZERO, move |screen| {
            screen.holds.release(&*screen.backend.input, |_, _| true)?;
            screen.backend.input.shut_others_out(is_exclusive)
        })
        .await
    }

    /// Changes whenever something is copied.
    pub fn copied(&self) -> tokio::sync::watch::Receiver<()> {
        self.backend.activity.copied.subscribe()
    }
}
