//! The record of recent actions.

use std::{
    collections::VecDeque,
    time::{Duration, SystemTime},
};

use deskbox_elements::PASSWORD_MASK;
use deskbox_proto::{
    Result, text,
    units::to_wire,
    v1::{ActionEvent, ActionResult, Step, StepResult, step::Action, step_result::Outcome},
};
use futures::{Stream, stream};
use tokio::sync::watch;

use crate::session::ScreenId;

const KEPT: usize = 1000;
const MAX_ARGUMENTS: usize = 20;
const MAX_TEXT: usize = 1000;

/// Oldest first.
#[derive(Default)]
pub struct Events(watch::Sender<VecDeque<ActionEvent>>);

impl Events {
    pub fn record(
        &self,
        screen: ScreenId,
        mut action: Action,
        result: &Result<ActionResult>,
        started_at: SystemTime,
        duration: Duration,
        is_masked: bool,
    ) {
        let cut = |long: &mut String| *long = text::shorten(long, MAX_TEXT);
        match &mut action {
            Action::Type(request) if is_masked => PASSWORD_MASK.clone_into(&mut request.text),
            Action::Key(request) if is_masked => request.keys = vec![PASSWORD_MASK.to_owned()],
            Action::Type(request) => cut(&mut request.text),
            Action::Launch(request) => {
                request.arguments.truncate(MAX_ARGUMENTS);
                request.arguments.iter_mut().for_each(cut);
            }
            Action::Open(request) => cut(&mut request.url),
            Action::Eval(request) => cut(&mut request.script),
            Action::Wait(request) => cut(&mut request.js),
            Action::Fill(request) if is_masked => PASSWORD_MASK.clone_into(&mut request.value),
            Action::Fill(request) => cut(&mut request.value),
            Action::Wallpaper(request) => request.data = bytes::Bytes::new(),
            Action::SetClipboard(request) => {
                cut(&mut request.text);
                request.data = bytes::Bytes::new();
            }
            _ => {}
        }
        let mut result = result.clone();
        result.iter_mut().for_each(|result| cut(&mut result.value));
        self.0.send_modify(|events| {
            // The first number comes from the clock, so it is above all of an earlier server's.
            let from_clock = || {
                u64::try_from(
                    started_at
                        .duration_since(SystemTime::UNIX_EPOCH)
                        .unwrap_or_default()
                        .as_micros(),
                )
                .unwrap_or(0)
            };
            let sequence = events
                .back()
                .map_or_else(from_clock, |last| last.sequence + 1);
            if events.len() == KEPT {
                events.pop_front();
            }
            events.push_back(ActionEvent {
                sequence,
                started_at: Some(started_at.into()),
                duration: Some(to_wire(duration)),
                screen: screen.number(),
                step: Some(Step {
                    action: Some(action),
                }),
                outcome: Some(StepResult {
                    outcome: Some(result.map_or_else(Outcome::Error, Outcome::Result)),
                }),
            });
        });
    }

    /// The sequence number after which there are only `count` events so far.
    pub fn before_last(&self, count: u32) -> u64 {
        self.0
            .borrow()
            .iter()
            .nth_back(count as usize)
            .map_or(0, |event| event.sequence)
    }

    /// A reader that falls far behind sees a gap in the sequence.
    pub fn after(&self, sequence: u64, follow: bool) -> impl Stream<Item = ActionEvent> + use<> {
        stream::unfold(
            (self.0.subscribe(), sequence),
            move |(mut changes, after)| async move {
                let has_news = |events: &VecDeque<ActionEvent>| {
                    !follow || events.back().is_some_and(|last| last.sequence > after)
                };
                let events = changes.wait_for(has_news).await.ok()?;
                let next = events
                    .get(events.partition_point(|event| event.sequence <= after))?
                    .clone();
                drop(events);
                let after = next.sequence;
                Some((next, (changes, after)))
            },
        )
    }
}
