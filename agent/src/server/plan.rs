//! Steps that have been checked, so that a batch is refused whole before any of it runs.

use std::time::Duration;

use bytes::Bytes;
use deskbox_browser::resolve_address;
use deskbox_desktop::{Action, Shot, Turn};
use deskbox_proto::{
    Error, Result,
    units::{LONGEST_WAIT, bounded_duration, check_screen_size},
    v1::{ChangeWindowRequest, Observe, SetClipboardRequest, Size, WaitRequest, step},
};

use super::launch::Launch;

const DEFAULT_SETTLE: Duration = Duration::from_secs(3);
const DEFAULT_STILL: Duration = Duration::from_millis(300);
const DEFAULT_WAIT: Duration = Duration::from_secs(10);
const DEFAULT_OPEN: Duration = Duration::from_secs(30);

pub enum Plan {
    Input(Action),
    Wait(Wait),
    Open {
        url: String,
        new_tab: bool,
        timeout: Duration,
    },
    Launch(Launch),
    Window(ChangeWindowRequest),
    Clipboard(SetClipboardRequest),
    Resize(Size),
    Wallpaper(Bytes),
}

pub struct Wait {
    pub duration: Duration,
    pub class: String,
    pub active: bool,
    pub gone: bool,
    pub still: Option<Duration>,
    pub timeout: Duration,
}

pub struct Observation {
    pub settles: bool,
    pub patience: Duration,
    pub shot: Option<Shot>,
}

fn duration(
    field: &str,
    value: Option<prost_types::Duration>,
    default: Duration,
) -> Result<Duration> {
    bounded_duration(field, value, default, LONGEST_WAIT)
}

impl Plan {
    /// `screen` is the size that the screen will have by then, and is changed by a resize.
    pub fn check(action: &step::Action, screen: &mut Size) -> Result<Self> {
        let plan = match action {
            step::Action::Click(request) => Self::Input(request.try_into()?),
            step::Action::Move(request) => Self::Input(request.try_into()?),
            step::Action::Drag(request) => Self::Input(request.try_into()?),
            step::Action::Scroll(request) => Self::Input(request.try_into()?),
            step::Action::Type(request) => Self::Input(request.try_into()?),
            step::Action::Key(request) => Self::Input(request.try_into()?),
            step::Action::Hold(request) => Self::Input(request.try_into()?),
            step::Action::Release(request) => Self::Input(request.try_into()?),
            step::Action::Wait(request) => Self::Wait(Wait::check(request)?),
            step::Action::Launch(request) => Self::Launch(Launch::check(request)?),
            step::Action::ChangeWindow(request) => {
                Turn::check_window_change(request).map(|()| Self::Window(request.clone()))?
            }
            step::Action::SetClipboard(request) => {
                Turn::check_clipboard(request).map(|()| Self::Clipboard(request.clone()))?
            }
            step::Action::Wallpaper(request) => Turn::check_wallpaper(&request.data)
                .map(|()| Self::Wallpaper(request.data.clone()))?,
            step::Action::Open(request) => Self::Open {
                url: resolve_address(&request.url)?,
                new_tab: request.new_tab,
                timeout: duration("timeout", request.timeout, DEFAULT_OPEN)?,
            },
            step::Action::Resize(request) => {
                *screen = request.size.unwrap_or_default();
                check_screen_size(*screen).map(|()| Self::Resize(*screen))?
            }
        };
        if let Self::Input(input) = &plan {
            input.check_fits(*screen)?;
        }
        Ok(plan)
    }
}

impl Wait {
    fn check(request: &WaitRequest) -> Result<Self> {
        if request.class.is_empty() && (request.active || request.gone)
            || request.active && request.gone
        {
            return Err(Error::invalid(
                "`active` and `gone` need a `class`, and exclude each other",
            ));
        }
        let waits_for_stillness =
            request.still.is_some() || request.class.is_empty() && request.duration.is_none();
        let still = waits_for_stillness
            .then(|| duration("still", request.still, DEFAULT_STILL))
            .transpose()?;
        let beyond_stillness = DEFAULT_WAIT
            .max(still.unwrap_or_default() * 2)
            .min(LONGEST_WAIT);
        Ok(Self {
            duration: duration("duration", request.duration, Duration::ZERO)?,
            class: request.class.clone(),
            active: request.active,
            gone: request.gone,
            still,
            timeout: duration("timeout", request.timeout, beyond_stillness)?,
        })
    }
}

impl Observation {
    pub fn check(observe: Option<Observe>, screen: Size) -> Result<Self> {
        let Observe {
            settle,
            timeout,
            screenshot,
        } = observe.unwrap_or_default();
        let shot = screenshot.map(Shot::try_from).transpose()?;
        shot.as_ref()
            .map_or(Ok(()), |shot| shot.check_fits(screen))?;
        Ok(Self {
            settles: settle,
            patience: duration("the timeout for settling", timeout, DEFAULT_SETTLE)?,
            shot,
        })
    }
}

/// The screen and the observation that a request asks for itself.
pub fn own_options(action: &step::Action) -> (u32, Option<Observe>) {
    macro_rules! from_any {
        ($($kind:ident),*) => {
            match action {
                $(step::Action::$kind(request) => (request.screen, request.observe),)*
            }
        };
    }
    from_any!(
        Click,
        Move,
        Drag,
        Scroll,
        Type,
        Key,
        Hold,
        Release,
        Wait,
        Open,
        Launch,
        ChangeWindow,
        SetClipboard,
        Resize,
        Wallpaper
    )
}
