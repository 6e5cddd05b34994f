//! Calls that wait for a person: for help, or for consent.

use std::time::{Duration, SystemTime};

use deskbox_proto::{
    Error, Result,
    guard::random_hex,
    units::show_duration,
    v1::{Approval, Decision, HelpWanted},
};
use tokio::{sync::oneshot, time::timeout};

use super::Custodian;

const MOST_WAITING: usize = 32;

/// Withdraws a question when its caller leaves.
struct Question<'a> {
    custodian: &'a Custodian,
    id: String,
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.custodian.change(|state| {
            state.help.retain(|(wanted, _)| wanted.id != self.id);
            state
                .approvals
                .retain(|(approval, _)| approval.id != self.id);
        });
    }
}

impl Custodian {
    fn question(&self) -> Result<Question<'_>> {
        let state = self.state.borrow();
        match state.help.len() + state.approvals.len() < MOST_WAITING {
            true => Ok(Question {
                custodian: self,
                id: random_hex::<8>()?,
            }),
            false => Err(Error::exhausted(format!(
                "{MOST_WAITING} calls are waiting for a person already"
            ))),
        }
    }

    /// Gives the note that the person hands back with.
    pub async fn ask_for_help(
        &self,
        reason: String,
        screen: u32,
        patience: Duration,
    ) -> Result<String> {
        let (question, (sender, answer)) = (self.question()?, oneshot::channel());
        let wanted = HelpWanted {
            id: question.id.clone(),
            reason,
            screen,
            asked_at: Some(SystemTime::now().into()),
        };
        self.change(|state| state.help.push((wanted, sender)));
        timeout(patience, answer).await.ok().and_then(Result::ok).ok_or_else(|| {
            let patience = show_duration(patience);
            match self.now().takeover {
                Some(_) => Error::timeout(format!("the person has not handed back within {patience}")).with_hint("ask again to go on waiting"),
                None => Error::timeout(format!("nobody came to help within {patience}"))
                    .with_hint("a person sees the request in `deskbox dashboard`, or through the server's webhook"),
            }
        })?
    }

    /// Anything but a yes is a refusal.
    pub async fn ask_for_consent(
        &self,
        operation: &str,
        arguments: String,
        patience: Duration,
    ) -> Result<()> {
        let (question, (sender, answer)) = (self.question()?, oneshot::channel());
        let expires_at = Some((SystemTime::now() + patience).into());
        let approval = Approval {
            id: question.id.clone(),
            operation: operation.to_owned(),
            arguments,
            expires_at,
        };
        self.change(|state| state.approvals.push((approval, sender)));
        let refusal = |why: String| {
            Error::denied(format!(
                "`{operation}` needs a person's approval, and {why}"
            ))
        };
        Err(match timeout(patience, answer).await {
            Ok(Ok(Decision { allow: true, .. })) => return Ok(()),
            Ok(Ok(Decision { unasked: true, .. })) => refusal("there is nobody to ask".to_owned())
                .with_hint("a person must have `deskbox dashboard` or `deskbox approve` open, unless the server has a webhook"),
            Ok(Ok(Decision { note, .. })) if note.is_empty() => refusal("they denied it".to_owned()),
            Ok(Ok(Decision { note, .. })) => refusal(format!("they denied it with the note {note:?}")),
            _ => refusal(format!("none came within {}", show_duration(patience))),
        })
    }

    pub fn decide(&self, decision: Decision) -> Result<()> {
        deskbox_proto::text::check_remark("note", &decision.note)?;
        let waiting = self.change(|state| {
            state
                .approvals
                .extract_if(.., |(approval, _)| approval.id == decision.id)
                .next()
        });
        waiting
            .and_then(|(_, caller)| caller.send(decision).ok())
            .ok_or_else(|| {
                Error::not_found("no call waits for that approval")
                    .with_hint("it has been answered, or its caller has stopped waiting")
            })
    }
}
