//! What all actions share: their flags, and how their results are shown.

use std::{path::PathBuf, process::ExitCode};

use clap::Args;
use deskbox_proto::{
    Error, Result, json,
    v1::{ActRequest, ActionEvent, ActionResult, Capture, EventsRequest, Observe},
};
use deskbox_sdk::Client;
use serde_json::Value;

use super::{Context, OnScreen, Selector, saving, screenshots};
use crate::{
    input::read_input,
    output::{note, write_data},
    values,
};

#[derive(Args)]
#[command(next_help_heading = "Result")]
pub struct Acting {
    /// Return once the input is sent, without settling and without a report
    #[arg(long)]
    no_wait: bool,
    /// How long to wait for the desktop to settle [default: 3s]
    #[arg(long, value_name = "D", value_parser = values::duration, conflicts_with = "no_wait")]
    settle_timeout: Option<prost_types::Duration>,
    /// List up to 200 changes of elements, and those of a new page too
    #[arg(long, conflicts_with = "no_wait")]
    delta: bool,
    /// Then save a screenshot
    #[arg(long, value_name = "FILE")]
    screenshot: Option<PathBuf>,
    /// Makes it safe to run this command again: with the same id, the box acts only once
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
}

impl Acting {
    pub fn observe(&self) -> Option<Observe> {
        let capture = |file: &PathBuf| Capture {
            format: screenshots::format_of(file).into(),
            ..Capture::default()
        };
        Some(Observe {
            settle: !self.no_wait,
            delta: self.delta,
            timeout: self.settle_timeout,
            screenshot: self.screenshot.as_ref().map(capture),
        })
    }

    /// A screenshot that could not be saved is refused here, before anything has been done.
    pub fn client(&self, context: &Context) -> Result<Client> {
        self.screenshot
            .as_deref()
            .map_or(Ok(()), screenshots::check_place)?;
        self.request_id
            .as_ref()
            .map_or(Ok(context.client.clone()), |id| {
                context.client.with_request_id(id)
            })
    }

    pub fn show(&self, context: &Context, response: tonic::Response<ActionResult>) -> Result<()> {
        let mut result = response.into_inner();
        self.save_screenshot(&mut result)?;
        context.output.response(&result, ToString::to_string)
    }

    fn save_screenshot(&self, result: &mut ActionResult) -> Result<()> {
        match (&self.screenshot, &mut result.screenshot) {
            (Some(file), Some(image)) => saving::save(file, &std::mem::take(&mut image.data)),
            _ => Ok(()),
        }
    }
}

#[derive(Args)]
pub struct Act {
    #[command(flatten)]
    place: OnScreen,
    /// A JSON list such as [{"click": "640,400"}, {"type": "hi"}], or - for standard input
    file: PathBuf,
    /// Carry on after a step fails
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    acting: Acting,
}

impl Act {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let steps = match json::parse(&read_input(&self.file)?)
            .map_err(|error| error.within(self.file.display()))?
        {
            Value::Array(steps) => steps,
            _ => {
                return Err(Error::invalid("a batch is a JSON list")
                    .with_hint(r#"write one such as [{"click": "640,400"}, {"type": "hi"}]"#));
            }
        };
        let steps = steps.iter().zip(1..).map(|(step, position)| {
            json::decode_typed(step).map_err(|error| error.within(format_args!("step {position}")))
        });
        let OnScreen { r#box, screen } = self.place;
        let request = ActRequest {
            r#box,
            screen,
            steps: steps.collect::<Result<_>>()?,
            keep_going: self.keep_going,
            observe: self.acting.observe(),
        };
        let mut response = self
            .acting
            .client(context)?
            .actions()
            .act(request)
            .await?
            .into_inner();
        response
            .observation
            .as_mut()
            .map_or(Ok(()), |observation| {
                self.acting.save_screenshot(observation)
            })?;
        context.output.response(&response, ToString::to_string)?;
        for (position, error) in response.failures() {
            context
                .output
                .error(&error.clone().within(format_args!("step {position}")));
        }
        Ok(if response.ok {
            ExitCode::SUCCESS
        } else {
            ExitCode::FAILURE
        })
    }
}

#[derive(Args)]
pub struct Events {
    #[command(flatten)]
    selector: Selector,
    /// Keep printing new ones
    #[arg(short, long)]
    follow: bool,
}

impl Events {
    /// With `--json`, each is one line.
    pub async fn run(self, context: &Context) -> Result<()> {
        let request = EventsRequest {
            r#box: self.selector.r#box,
            after: 0,
            last: 0,
            no_follow: !self.follow,
        };
        let mut events = context.client.actions().events(request).await?.into_inner();
        let mut any = false;
        while let Some(event) = events.message().await? {
            any = true;
            match context.output.json {
                true => write_data(format!("{}\n", json::encode_typed(&event)).as_bytes())?,
                false => context.output.response(&event, describe_event)?,
            }
        }
        if !any {
            note("there has been no action yet");
        }
        Ok(())
    }
}

fn describe_event(event: &ActionEvent) -> String {
    let step = json::encode_typed(&event.step.clone().unwrap_or_default());
    let name = step
        .as_object()
        .and_then(|members| members.keys().next().cloned())
        .unwrap_or_default();
    format!(
        "{} {name}: {}",
        event.started_at.unwrap_or_default(),
        event.outcome.clone().unwrap_or_default()
    )
}
