//! Steps that have been checked, so that a batch is refused whole before any of it runs.

use std::time::Duration;

use bytes::Bytes;
use deskbox_browser::{History, Opening, Tab};
use deskbox_desktop::{Action, Shot, Turn};
use deskbox_elements::Locator;
use deskbox_proto::{
    Error, Result,
    boot::stretched,
    units::{LONGEST_WAIT, bounded_duration, check_screen_size},
    v1::{
        ChangeWindowRequest, LentSecrets, Observe, SetClipboardRequest, SetSecretRequest, Size,
        TypeRequest, step,
    },
};

use super::{
    browsing::{BrowserStep, Browsing},
    launch::Launch,
    waiting::Wait,
};
use crate::desk::{Operation, Search};

const DEFAULT_SETTLE: Duration = Duration::from_secs(3);
pub const DEFAULT_BROWSING: Duration = Duration::from_secs(30);

pub enum Plan {
    Input(Action, Search),
    TypeSecret(Action, SetSecretRequest),
    Element(Locator, Search, Operation),
    Browse(Browsing),
    Wait(Wait),
    Launch(Launch),
    Window(ChangeWindowRequest),
    Clipboard(SetClipboardRequest),
    Resize(Size),
    Wallpaper(Bytes),
}

pub struct Observation {
    pub settles: bool,
    pub patience: Duration,
    /// Whether reports list the changes of elements in full.
    pub delta: bool,
    pub shot: Option<Shot>,
}

pub fn duration(
    field: &str,
    value: Option<prost_types::Duration>,
    default: Duration,
) -> Result<Duration> {
    bounded_duration(field, value, default, LONGEST_WAIT)
}

fn lent(secrets: &LentSecrets, name: &str, own_text: &str) -> Result<SetSecretRequest> {
    if !own_text.is_empty() {
        return Err(Error::invalid("give a secret or a text, not both"));
    }
    let found = secrets
        .secrets
        .iter()
        .find(|secret| secret.name.eq_ignore_ascii_case(name));
    found
        .cloned()
        .ok_or_else(|| Error::unsupported("secrets need a deskbox server"))
}

impl Plan {
    /// `screen` is the size that the screen will have by then, and is changed by a resize.
    pub fn check(action: &step::Action, screen: &mut Size, secrets: &LentSecrets) -> Result<Self> {
        macro_rules! pointing {
            ($request:ident) => {
                Self::Input(
                    $request.try_into()?,
                    Search::check(&$request.pin, $request.timeout)?,
                )
            };
        }
        macro_rules! on_element {
            ($request:ident, $operation:expr) => {
                Self::Element(
                    $request.target.parse()?,
                    Search::check(&$request.pin, $request.timeout)?,
                    $operation.check()?,
                )
            };
        }
        let keys = |action| Search::check(&None, None).map(|search| Self::Input(action, search));
        let browse = |tab: &String, timeout, step| {
            duration("timeout", timeout, stretched(DEFAULT_BROWSING)).map(|timeout| {
                Self::Browse(Browsing {
                    tab: tab.clone(),
                    timeout,
                    step,
                })
            })
        };
        let plan = match action {
            step::Action::Click(request) => pointing!(request),
            step::Action::Move(request) => pointing!(request),
            step::Action::Drag(request) => pointing!(request),
            step::Action::Scroll(request) => pointing!(request),
            step::Action::Type(request) if !request.secret.is_empty() => {
                if request.paste {
                    return Err(Error::invalid(
                        "a secret cannot be pasted, since it would stay in the clipboard",
                    ));
                }
                let secret = lent(secrets, &request.secret, &request.text)?;
                Self::TypeSecret(
                    (&TypeRequest {
                        text: secret.value.clone(),
                        ..request.clone()
                    })
                        .try_into()?,
                    secret,
                )
            }
            step::Action::Fill(request) if !request.secret.is_empty() => {
                let secret = lent(secrets, &request.secret, &request.value)?;
                on_element!(request, Operation::Fill(secret.value.clone(), Some(secret)))
            }
            step::Action::Type(request) => keys(request.try_into()?)?,
            step::Action::Key(request) => keys(request.try_into()?)?,
            step::Action::Hold(request) => keys(request.try_into()?)?,
            step::Action::Release(request) => keys(request.try_into()?)?,
            step::Action::Fill(request) => {
                on_element!(request, Operation::Fill(request.value.clone(), None))
            }
            step::Action::Check(request) => on_element!(request, Operation::Check(true)),
            step::Action::Uncheck(request) => on_element!(request, Operation::Check(false)),
            step::Action::Focus(request) => on_element!(request, Operation::Focus),
            step::Action::Highlight(request) => on_element!(request, Operation::Highlight),
            step::Action::Invoke(request) => {
                on_element!(request, Operation::Invoke(request.action.clone()))
            }
            step::Action::Select(request) => {
                on_element!(request, Operation::Choose(request.options.clone(), true))
            }
            step::Action::Deselect(request) => {
                on_element!(request, Operation::Choose(request.options.clone(), false))
            }
            step::Action::Attach(request) => {
                on_element!(request, Operation::Attach(request.paths.clone()))
            }
            step::Action::Open(request) => browse(
                &request.tab,
                request.timeout,
                BrowserStep::Open(Opening::check(request)?),
            )?,
            step::Action::Back(request) => browse(
                &request.tab,
                request.timeout,
                BrowserStep::Travel(History::Back),
            )?,
            step::Action::Forward(request) => browse(
                &request.tab,
                request.timeout,
                BrowserStep::Travel(History::Forward),
            )?,
            step::Action::Reload(request) => browse(
                &request.tab,
                request.timeout,
                BrowserStep::Travel(History::Reload),
            )?,
            step::Action::SwitchTab(request) => browse(&request.tab, None, BrowserStep::Switch)?,
            step::Action::CloseTab(request) => browse(&request.tab, None, BrowserStep::Close)?,
            step::Action::Eval(request) => browse(
                &request.tab,
                request.timeout,
                BrowserStep::Eval(request.script.clone()),
            )?,
            step::Action::AnswerDialog(request) => {
                browse(&request.tab, None, BrowserStep::Answer(request.clone()))?
            }
            step::Action::Viewport(request) => browse(
                &request.tab,
                None,
                BrowserStep::Viewport(Tab::check_viewport(request.size).map(|()| request.size)?),
            )?,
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
            step::Action::Resize(request) => {
                *screen = request.size.unwrap_or_default();
                check_screen_size(*screen).map(|()| Self::Resize(*screen))?
            }
        };
        if let Self::Input(input, _) = &plan {
            input.check_fits(*screen)?;
        }
        Ok(plan)
    }
}

impl Observation {
    pub fn check(observe: Option<Observe>, screen: Size) -> Result<Self> {
        let Observe {
            settle,
            timeout,
            screenshot,
            delta,
        } = observe.unwrap_or_default();
        let shot = screenshot.map(Shot::try_from).transpose()?;
        shot.as_ref()
            .map_or(Ok(()), |shot| shot.check_fits(screen))?;
        Ok(Self {
            settles: settle || delta,
            delta,
            patience: duration(
                "the timeout for settling",
                timeout,
                stretched(DEFAULT_SETTLE),
            )?,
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
        Wallpaper,
        Fill,
        Check,
        Uncheck,
        Focus,
        Highlight,
        Invoke,
        Select,
        Deselect,
        Attach,
        Back,
        Forward,
        Reload,
        SwitchTab,
        CloseTab,
        Eval,
        AnswerDialog,
        Viewport
    )
}
