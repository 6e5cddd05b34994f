//! Requests for input, checked whole before anything is sent.

use std::time::Duration;

use bytes::Bytes;
use deskbox_elements::{Locator, Target};
use deskbox_proto::{
    Error, Result,
    json::short_form,
    text,
    units::{LONGEST_WAIT, bounded_count, bounded_duration, show_duration},
    v1::{
        Button, ClickRequest, Direction, DragRequest, HoldRequest, KeyRequest, Motion, MoveRequest,
        Point, ReleaseRequest, ScrollRequest, Size, TypeRequest,
    },
};

use crate::{
    clipboard,
    keys::{Chord, Symbol, parse_held, symbols_of_text},
    target,
};

const MAX_CLICKS: u32 = 10;
const MAX_NOTCHES: u32 = 1000;
const MAX_CHORDS: usize = 1000;
const MAX_PATH: usize = 1000;
/// What Chromium scrolls by.
const PIXELS_PER_NOTCH: u32 = 120;
const DEFAULT_HOLD: Duration = Duration::from_secs(10);
const LONGEST_HOLD: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Action {
    /// The pointer goes to the first point before the gesture, and a drag goes on through the rest.
    pub(crate) path: Vec<Point>,
    /// The elements that some of the path stands for, by position. Their points are set once they are found.
    elements: Vec<(usize, Locator)>,
    pub(crate) motion: Motion,
    pub(crate) seed: Option<u32>,
    /// Keys that stay down through the gesture.
    pub(crate) held: Vec<Symbol>,
    pub(crate) gesture: Gesture,
}

#[derive(Default)]
pub(crate) enum Gesture {
    #[default]
    Hover,
    Click {
        button: Button,
        count: u32,
    },
    Drag(Button),
    Scroll {
        direction: Direction,
        notches: u32,
    },
    Type {
        symbols: Vec<Symbol>,
        delay: Duration,
    },
    Paste(Bytes),
    Press(Vec<Chord>),
    Hold(Holdable, Duration),
    /// Everything, unless it says what.
    Release(Option<Holdable>),
}

pub(crate) enum Holdable {
    Keys(Vec<Symbol>),
    Button(Button),
}

impl Action {
    pub fn check_fits(&self, screen: Size) -> Result<()> {
        self.path
            .iter()
            .try_for_each(|point| screen.check_holds(*point, "screen"))
    }

    pub fn elements(&self) -> &[(usize, Locator)] {
        &self.elements
    }

    pub fn place(&mut self, position: usize, point: Point) {
        self.path[position] = point;
    }

    /// Whether it would be lost on a disabled element.
    pub fn is_click(&self) -> bool {
        matches!(self.gesture, Gesture::Click { .. })
    }

    fn along<'a>(targets: impl IntoIterator<Item = &'a String>, transform: &str) -> Result<Self> {
        let mut action = Self::default();
        for (position, written) in targets.into_iter().enumerate() {
            action
                .path
                .push(match target::resolve(written, transform)? {
                    Target::Point(point) => point,
                    Target::Element(locator) => {
                        action.elements.push((position, locator));
                        Point::default()
                    }
                });
        }
        Ok(action)
    }

    pub(crate) fn of(gesture: Gesture) -> Self {
        Self {
            gesture,
            ..Self::default()
        }
    }
}

fn button(number: i32) -> Result<Button> {
    match Button::try_from(number) {
        Ok(Button::Unspecified) => Ok(Button::Left),
        known => known.map_err(|_| Error::invalid(format!("there is no button {number}"))),
    }
}

impl Holdable {
    pub(crate) fn parse(written: &str) -> Result<Self> {
        let lower = written.trim().to_lowercase();
        let Some(name) = lower.strip_prefix("button:") else {
            return Ok(Self::Keys(Chord::parse(written)?.0));
        };
        let buttons = || (1..).map_while(|number| Button::try_from(number).ok());
        let name_of = |button: Button| short_form::<Button>(button.as_str_name());
        buttons()
            .find(|button| name_of(*button) == name)
            .map(Self::Button)
            .ok_or_else(|| {
                Error::invalid(format!("there is no button {:?}", text::shorten(name, 40)))
                    .with_hint(text::suggest(
                        name,
                        &buttons().map(name_of).collect::<Vec<_>>(),
                    ))
            })
    }
}

impl TryFrom<&MoveRequest> for Action {
    type Error = Error;

    fn try_from(request: &MoveRequest) -> Result<Self> {
        Ok(Self {
            motion: request.motion(),
            seed: request.seed,
            ..Self::along([&request.target], &request.transform)?
        })
    }
}

impl TryFrom<&ClickRequest> for Action {
    type Error = Error;

    fn try_from(request: &ClickRequest) -> Result<Self> {
        Ok(Self {
            motion: request.motion(),
            seed: request.seed,
            held: parse_held(&request.hold)?,
            gesture: Gesture::Click {
                button: button(request.button)?,
                count: bounded_count("count", request.count, 1, MAX_CLICKS)?,
            },
            ..Self::along([&request.target], &request.transform)?
        })
    }
}

impl TryFrom<&DragRequest> for Action {
    type Error = Error;

    fn try_from(request: &DragRequest) -> Result<Self> {
        if !(2..=MAX_PATH).contains(&request.path.len()) {
            return Err(Error::invalid(format!(
                "a drag takes from 2 to {MAX_PATH} targets"
            )));
        }
        Ok(Self {
            motion: request.motion(),
            seed: request.seed,
            held: parse_held(&request.hold)?,
            gesture: Gesture::Drag(button(request.button)?),
            ..Self::along(&request.path, &request.transform)?
        })
    }
}

impl TryFrom<&ScrollRequest> for Action {
    type Error = Error;

    fn try_from(request: &ScrollRequest) -> Result<Self> {
        let direction = request.direction();
        if direction == Direction::Unspecified {
            return Err(Error::invalid("scroll needs a direction")
                .with_hint("give up, down, left or right"));
        }
        let notches = match (request.notches, request.pixels) {
            (notches, 0) => notches,
            (0, pixels) => (pixels.saturating_add(PIXELS_PER_NOTCH / 2) / PIXELS_PER_NOTCH).max(1),
            _ => return Err(Error::invalid("give `notches` or `pixels`, not both")),
        };
        Ok(Self {
            held: parse_held(&request.hold)?,
            gesture: Gesture::Scroll {
                direction,
                notches: bounded_count("notches", notches, 3, MAX_NOTCHES)?,
            },
            ..Self::along(
                Some(&request.target).filter(|target| !target.is_empty()),
                &request.transform,
            )?
        })
    }
}

impl TryFrom<&TypeRequest> for Action {
    type Error = Error;

    fn try_from(request: &TypeRequest) -> Result<Self> {
        let delay = bounded_duration("delay", request.delay, Duration::ZERO, LONGEST_WAIT)?;
        if request.paste && !request.text.is_empty() {
            clipboard::check_size(request.text.len())?;
            return Ok(Self::of(Gesture::Paste(request.text.clone().into())));
        }
        let symbols = symbols_of_text(&request.text)?;
        let total = delay.mul_f64(symbols.len().saturating_sub(1) as f64);
        if total > LONGEST_WAIT {
            let [total, most] = [total, LONGEST_WAIT].map(show_duration);
            return Err(Error::invalid(format!(
                "at that pace the text takes {total}, and the limit is {most}"
            )));
        }
        Ok(Self::of(Gesture::Type { symbols, delay }))
    }
}

impl TryFrom<&KeyRequest> for Action {
    type Error = Error;

    fn try_from(request: &KeyRequest) -> Result<Self> {
        if !(1..=MAX_CHORDS).contains(&request.keys.len()) {
            return Err(Error::invalid(format!(
                "give between 1 and {MAX_CHORDS} keys"
            )));
        }
        Ok(Self {
            held: parse_held(&request.hold)?,
            ..Self::of(Gesture::Press(Chord::parse_sequence(&request.keys)?))
        })
    }
}

impl TryFrom<&HoldRequest> for Action {
    type Error = Error;

    fn try_from(request: &HoldRequest) -> Result<Self> {
        let duration = bounded_duration(
            "a hold's duration",
            request.duration,
            DEFAULT_HOLD,
            LONGEST_HOLD,
        )?;
        Ok(Self::of(Gesture::Hold(
            Holdable::parse(&request.key)?,
            duration,
        )))
    }
}

impl TryFrom<&ReleaseRequest> for Action {
    type Error = Error;

    fn try_from(request: &ReleaseRequest) -> Result<Self> {
        Ok(Self::of(Gesture::Release(
            (!request.key.is_empty())
                .then(|| Holdable::parse(&request.key))
                .transpose()?,
        )))
    }
}
