//! `new`, `ls`, `inspect` and `rm`.

use std::{
    process::ExitCode,
    time::{Duration, SystemTime},
};

use clap::Args;
use deskbox_proto::{
    Error, Result,
    json::short_form,
    units::{show_bytes, show_duration},
    v1::{
        BoxInfo, BoxRequest, BoxSpec, BoxState, BuildImageRequest, CreateBoxRequest,
        ListBoxesRequest, Network, Placement, Size,
    },
};
use futures::{StreamExt, stream};

use super::{Context, Selector, images};
use crate::{
    output::{note, table},
    values,
};

const REMOVALS_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct New {
    /// A name to use in place of the id
    #[arg(long)]
    name: Option<String>,
    /// The screen's size [default: 1280x800]
    #[arg(long, value_name = "WxH", value_parser = values::parsed::<Size>)]
    size: Option<Size>,
    /// How many screens to start at once. The rest of the eight start on first use
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    screens: Option<u32>,
    /// A page to open at the start
    #[arg(long)]
    url: Option<String>,
    #[command(flatten)]
    contents: images::Contents,
    /// The memory limit, such as 2g [default: 4g]
    #[arg(long, value_name = "SIZE", value_parser = values::bytes)]
    memory: Option<u64>,
    /// How many cores' worth of time it may use
    #[arg(long, value_name = "N", value_parser = values::positive::<f64>)]
    cpus: Option<f64>,
    /// What it may connect to. `internet` leaves out the host, private ranges and other boxes
    #[arg(long, default_value = "internet", ignore_case = true, value_parser = values::choice(Network::as_str_name))]
    network: i32,
    /// An environment variable for every program
    #[arg(long, value_name = "K=V", value_parser = values::pair)]
    env: Vec<(String, String)>,
    /// A label to keep with the box
    #[arg(long, value_name = "K=V", value_parser = values::pair)]
    label: Vec<(String, String)>,
}

impl New {
    pub async fn run(self, context: &Context) -> Result<()> {
        let BuildImageRequest { spec, runtime, .. } = self.contents.request();
        let spec = BoxSpec {
            size: self.size,
            screens: self.screens.unwrap_or(0),
            url: self.url.unwrap_or_default(),
            env: self.env.into_iter().collect(),
            network: self.network,
            ..spec.unwrap_or_default()
        };
        images::build(
            context,
            BuildImageRequest {
                spec: Some(spec.clone()),
                runtime: runtime.clone(),
                refresh: false,
            },
        )
        .await?;
        let request = CreateBoxRequest {
            name: self.name.unwrap_or_default(),
            spec: Some(spec),
            placement: Some(Placement {
                runtime,
                memory_bytes: self.memory.unwrap_or(0),
                cpus: self.cpus.unwrap_or(0.0),
            }),
            labels: self.label.into_iter().collect(),
        };
        let info = context
            .client
            .fleet()
            .create_box(request)
            .await?
            .into_inner();
        for warning in &info.warnings {
            note(format_args!("warning: {warning}"));
        }
        context.output.response(&info, |info| info.id.clone())
    }
}

fn state(info: &BoxInfo) -> String {
    short_form::<BoxState>(info.state().as_str_name())
}

/// How long ago, in its largest unit.
pub fn age(since: Option<prost_types::Timestamp>) -> String {
    let elapsed = since
        .and_then(|at| SystemTime::try_from(at).ok()?.elapsed().ok())
        .unwrap_or_default();
    let written = show_duration(Duration::from_secs(elapsed.as_secs()));
    written.split(' ').next().unwrap_or_default().to_owned()
}

pub async fn list(context: &Context) -> Result<()> {
    let response = context
        .client
        .fleet()
        .list_boxes(ListBoxesRequest {})
        .await?
        .into_inner();
    context.output.response(&response, |response| {
        let row = |info: &BoxInfo| {
            let size = info
                .spec
                .as_ref()
                .and_then(|spec| spec.size)
                .unwrap_or_default();
            [
                info.id.clone(),
                info.name.clone(),
                state(info),
                info.runtime.clone(),
                size.to_string(),
                age(info.created_at),
            ]
        };
        let heading = ["ID", "NAME", "STATE", "RUNTIME", "SIZE", "AGE"].map(String::from);
        table([heading].into_iter().chain(response.boxes.iter().map(row)))
    })
}

pub async fn inspect(context: &Context, Selector { r#box }: Selector) -> Result<()> {
    let info = context
        .client
        .fleet()
        .get_box(BoxRequest { r#box })
        .await?
        .into_inner();
    context.output.response(&info, |info| {
        let (spec, placement) = (
            info.spec.clone().unwrap_or_default(),
            info.placement.clone().unwrap_or_default(),
        );
        let or_unlimited = |limited: bool, limit: String| {
            if limited {
                limit
            } else {
                "unlimited".to_owned()
            }
        };
        let mut rows = vec![
            ("id", info.id.clone()),
            ("name", info.name.clone()),
            ("state", state(info)),
            ("failure", info.failure.clone()),
            ("runtime", info.runtime.clone()),
            ("image", info.image.clone()),
            ("created", format!("{} ago", age(info.created_at))),
            ("size", spec.size.unwrap_or_default().to_string()),
            (
                "network",
                short_form::<Network>(spec.network().as_str_name()),
            ),
            (
                "memory",
                or_unlimited(
                    placement.memory_bytes > 0,
                    show_bytes(placement.memory_bytes),
                ),
            ),
            (
                "cpus",
                or_unlimited(placement.cpus > 0.0, placement.cpus.to_string()),
            ),
        ];
        rows.extend([
            ("apps", spec.apps.join(", ")),
            ("packages", spec.packages.join(", ")),
        ]);
        rows.extend(spec.env.keys().map(|name| ("env", name.clone())));
        rows.extend(
            info.labels
                .iter()
                .map(|(name, value)| ("label", format!("{name}={value}"))),
        );
        rows.extend(
            info.warnings
                .iter()
                .map(|warning| ("warning", warning.clone())),
        );
        table(
            rows.into_iter()
                .filter(|(_, value)| !value.is_empty())
                .map(|(name, value)| [name.to_owned(), value]),
        )
    })
}

#[derive(Args)]
pub struct Remove {
    /// The boxes' ids or names
    #[arg(value_name = "BOX", required = true)]
    boxes: Vec<String>,
}

impl Remove {
    /// One that fails does not keep the others.
    pub async fn run(self, context: &Context) -> ExitCode {
        let remove = async |r#box| {
            context
                .client
                .fleet()
                .remove_box(BoxRequest { r#box })
                .await
        };
        let mut removals = stream::iter(self.boxes)
            .map(remove)
            .buffered(REMOVALS_AT_ONCE);
        let mut status = ExitCode::SUCCESS;
        while let Some(removal) = removals.next().await {
            let shown = removal.map_err(Error::from).and_then(|removed| {
                context
                    .output
                    .response(removed.get_ref(), |removed| removed.id.clone())
            });
            if let Err(error) = shown {
                context.output.error(&error);
                status = ExitCode::FAILURE;
            }
        }
        status
    }
}
