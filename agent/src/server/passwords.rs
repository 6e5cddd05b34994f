//! Which actions may have entered a password.

use deskbox_proto::{
    Result,
    text::is_character_key,
    v1::{ActionResult, step::Action},
};

use crate::desk::Desk;

/// For an action that types characters of its own, whether it may also move the focus.
pub fn typing_of(action: &Action) -> Option<bool> {
    match action {
        Action::Type(request) if request.secret.is_empty() => {
            Some(request.text.contains(['\t', '\n']))
        }
        Action::Key(request) if request.keys.iter().any(|key| is_character_key(key)) => {
            Some(!request.keys.iter().all(|key| is_character_key(key)))
        }
        _ => None,
    }
}

pub async fn may_reach_one(desk: &Desk, typing: Option<bool>) -> bool {
    match typing {
        Some(moves_focus) => desk.is_at_password(moves_focus).await,
        None => false,
    }
}

/// A fill that has failed may have been meant for one.
pub fn may_have_filled_one(action: &Action, result: &Result<ActionResult>) -> bool {
    let element = result
        .as_ref()
        .ok()
        .and_then(|result| result.element.as_ref());
    matches!(action, Action::Fill(request) if request.secret.is_empty())
        && element.is_none_or(|element| {
            element.role.is_empty() || element.states.iter().any(|state| state == "password")
        })
}
