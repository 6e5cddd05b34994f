//! Requests for input, checked whole before anything is sent.

use deskbox_proto::{
    Error, Result,
    units::bounded_count,
    v1::{
        Button, ClickRequest, Direction, KeyRequest, MoveRequest, Point, ScrollRequest, TypeRequest,
    },
};

use crate::keys::{Chord, Symbol, parse_held, symbols_of_text};

const MAX_CLICKS: u32 = 10;
const MAX_NOTCHES: u32 = 1000;
const MAX_CHORDS: usize = 1000;

pub struct Action {
    /// Where the pointer goes first.
    pub(crate) target: Option<Point>,
    /// Keys that stay down through the gesture.
    pub(crate) held: Vec<Symbol>,
    pub(crate) gesture: Gesture,
}

pub(crate) enum Gesture {
    Hover,
    Click { button: Button, count: u32 },
    Scroll { direction: Direction, notches: u32 },
    Type(Vec<Symbol>),
    Press(Vec<Chord>),
}

impl TryFrom<MoveRequest> for Action {
    type Error = Error;

    fn try_from(request: MoveRequest) -> Result<Self> {
        Ok(Self {
            target: Some(request.target.parse()?),
            held: Vec::new(),
            gesture: Gesture::Hover,
        })
    }
}

impl TryFrom<ClickRequest> for Action {
    type Error = Error;

    fn try_from(request: ClickRequest) -> Result<Self> {
        let button = Button::try_from(request.button)
            .map_err(|_| Error::invalid(format!("there is no button {}", request.button)))?;
        Ok(Self {
            target: Some(request.target.parse()?),
            held: parse_held(&request.hold)?,
            gesture: Gesture::Click {
                button,
                count: bounded_count("count", request.count, 1, MAX_CLICKS)?,
            },
        })
    }
}

impl TryFrom<ScrollRequest> for Action {
    type Error = Error;

    fn try_from(request: ScrollRequest) -> Result<Self> {
        let direction = request.direction();
        if direction == Direction::Unspecified {
            return Err(Error::invalid("scroll needs a direction")
                .with_hint("give up, down, left or right"));
        }
        let notches = bounded_count("notches", request.notches, 3, MAX_NOTCHES)?;
        Ok(Self {
            target: (!request.target.is_empty())
                .then(|| request.target.parse())
                .transpose()?,
            held: parse_held(&request.hold)?,
            gesture: Gesture::Scroll { direction, notches },
        })
    }
}

impl TryFrom<TypeRequest> for Action {
    type Error = Error;

    fn try_from(request: TypeRequest) -> Result<Self> {
        Ok(Self {
            target: None,
            held: Vec::new(),
            gesture: Gesture::Type(symbols_of_text(&request.text)?),
        })
    }
}

impl TryFrom<KeyRequest> for Action {
    type Error = Error;

    fn try_from(request: KeyRequest) -> Result<Self> {
        if !(1..=MAX_CHORDS).contains(&request.keys.len()) {
            return Err(Error::invalid(format!(
                "give between 1 and {MAX_CHORDS} keys"
            )));
        }
        Ok(Self {
            target: None,
            held: parse_held(&request.hold)?,
            gesture: Gesture::Press(Chord::parse_sequence(&request.keys)?),
        })
    }
}
