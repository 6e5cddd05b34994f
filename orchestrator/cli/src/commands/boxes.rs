//! `new`, `ls` and `inspect`.

use std::time::{Duration, SystemTime};

use clap::Args;
use deskbox_proto::{
    Result,
    json::{self, short_form},
    units::{lifetime, show_bytes, show_duration},
    v1::{
        Approve, BoxChange, BoxEvent, BoxInfo, BoxRequest, BoxState, BuildImageRequest, Capability,
        CreateBoxRequest, Feature, ListBoxesRequest, Network,
    },
};

use super::{
    Context, Selector, images,
    ordering::{Description, Lifetime},
};
use crate::{
    output::{headed_table, note, table, write_data},
    values,
};

#[derive(Args)]
pub struct New {
    /// A name to use in place of the id
    #[arg(long)]
    name: Option<String>,
    /// A label to keep with the box
    #[arg(long, value_name = "K=V", value_parser = values::pair)]
    label: Vec<(String, String)>,
    /// Make the command safe to repeat: the same id gives the same box
    #[arg(long, value_name = "ID")]
    request_id: Option<String>,
    /// Print the request with its defaults, as a spec file, and start nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    description: Description,
    #[command(flatten)]
    lifetime: Lifetime,
}

impl New {
    pub async fn run(self, context: &Context) -> Result<()> {
        let flags = CreateBoxRequest {
            name: self.name.unwrap_or_default(),
            labels: self.label.into_iter().collect(),
            placement: self.lifetime.placement(),
            spec: None,
        };
        let request = self.description.request(flags)?;
        if self.dry_run {
            let plan = context.client.fleet().plan_box(request).await?.into_inner();
            return context.output.response(&plan, |plan| {
                format!("{:#}", json::encode_given(&json::to_dynamic(plan)))
            });
        }
        images::build(
            context,
            BuildImageRequest {
                spec: request.spec.clone(),
                placement: request.placement.clone(),
                refresh: false,
            },
        )
        .await?;
        let client = self.request_id.map_or_else(
            || Ok(context.client.clone()),
            |id| context.client.with_request_id(&id),
        )?;
        let info = client.fleet().create_box(request).await?.into_inner();
        if info.state() != BoxState::Ready {
            note(format_args!(
                "warning: the box of that request id is {}",
                state(&info)
            ));
        }
        super::checkpoints::tell_of_start(std::slice::from_ref(&info));
        if !info.view_url.is_empty() {
            note(format_args!("watch it at {}", info.view_url));
        }
        context.output.response(&info, |info| info.id.clone())
    }
}

pub fn capabilities(all: impl Iterator<Item = Capability>) -> String {
    all.map(|capability| short_form::<Capability>(capability.as_str_name()))
        .collect::<Vec<_>>()
        .join(", ")
}

pub fn pairs<'a>(all: impl IntoIterator<Item = (&'a String, &'a String)>) -> String {
    all.into_iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect::<Vec<_>>()
        .join(",")
}

/// How long until then, to the second.
pub fn time_until(end: Option<prost_types::Timestamp>) -> String {
    let left = end
        .and_then(|at| SystemTime::try_from(at).ok())
        .map(|at| at.duration_since(SystemTime::now()).unwrap_or_default());
    left.map(|left| format!("in {}", show_duration(Duration::from_secs(left.as_secs()))))
        .unwrap_or_default()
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

#[derive(Args)]
pub struct List {
    /// Only boxes with this label
    #[arg(long, value_name = "K[=V]")]
    label: Vec<String>,
    /// Also the boxes that wait in warm pools
    #[arg(long)]
    pooled: bool,
    /// Print a line for each box, and then for each change
    #[arg(long)]
    watch: bool,
}

impl List {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut fleet, filter) = (
            context.client.fleet(),
            ListBoxesRequest {
                labels: self.label,
                pooled: self.pooled,
                ..ListBoxesRequest::default()
            },
        );
        if self.watch {
            let mut events = fleet.watch_boxes(filter).await?.into_inner();
            while let Some(event) = events.message().await? {
                match context.output.json {
                    true => write_data(format!("{}\n", json::encode_typed(&event)).as_bytes())?,
                    false => context.output.response(&event, describe_event)?,
                }
            }
            return Ok(());
        }
        context
            .output
            .response(fleet.list_boxes(filter).await?.get_ref(), |response| {
                let row = |info: &BoxInfo| {
                    let size = info
                        .spec
                        .as_ref()
                        .and_then(|spec| spec.size)
                        .unwrap_or_default();
                    let name = if info.pool.is_empty() {
                        info.name.clone()
                    } else {
                        format!("(pool {})", info.pool)
                    };
                    [
                        info.id.clone(),
                        name,
                        state(info),
                        info.runtime.clone(),
                        size.to_string(),
                        age(info.created_at),
                        pairs(&info.labels),
                    ]
                };
                headed_table(
                    ["ID", "NAME", "STATE", "RUNTIME", "SIZE", "AGE", "LABELS"],
                    response.boxes.iter().map(row),
                )
            })
    }
}

fn describe_event(event: &BoxEvent) -> String {
    let Some(info) = &event.r#box else {
        return String::new();
    };
    let at = prost_types::Timestamp {
        nanos: 0,
        ..event.at.unwrap_or_default()
    }
    .to_string();
    let (what, why) = if event.change() == BoxChange::Removed {
        ("removed".to_owned(), &event.reason)
    } else {
        (state(info), &info.failure)
    };
    table([[&at, &info.id, &info.name, &what, why]
        .into_iter()
        .filter(|cell| !cell.is_empty())])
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
        let spec_approve = spec
            .approve()
            .map(|kind| short_form::<Approve>(kind.as_str_name()))
            .collect::<Vec<_>>()
            .join(", ");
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
            ("address", info.address.clone()),
            ("image", info.image.clone()),
            (
                "display",
                if spec.wayland {
                    "wayland".to_owned()
                } else {
                    String::new()
                },
            ),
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
        rows.retain(|(name, _)| {
            info.address.is_empty() || !["network", "memory", "cpus"].contains(name)
        });
        rows.extend([
            ("apps", spec.apps.join(", ")),
            ("packages", spec.packages.join(", ")),
            (
                "disk",
                Some(placement.disk_bytes)
                    .filter(|bytes| *bytes > 0)
                    .map(show_bytes)
                    .unwrap_or_default(),
            ),
            ("domains", spec.allow_domains.join(", ")),
            (
                "host ports",
                placement
                    .host_ports
                    .iter()
                    .map(u32::to_string)
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            ("proxy", spec.proxy),
            ("locale", spec.locale),
            ("time zone", spec.timezone),
            ("keyboard", spec.keyboard),
            ("profile", placement.profile),
            ("expires", time_until(info.expires_at)),
            (
                "runs until",
                time_until(info.runs_until.filter(|_| info.state() == BoxState::Ready)),
            ),
            (
                "idle time",
                lifetime(placement.idle)
                    .map(show_duration)
                    .unwrap_or_default(),
            ),
            (
                "idle stop",
                lifetime(placement.idle_stop)
                    .map(show_duration)
                    .unwrap_or_default(),
            ),
            (
                "lease",
                lifetime(placement.lease)
                    .map(show_duration)
                    .unwrap_or_default(),
            ),
            ("pool", info.pool.clone()),
            (
                "checkpoint",
                super::checkpoints::origin_of(info).unwrap_or_default(),
            ),
            ("exposed at", info.exposed_at.clone()),
            ("capabilities", capabilities(info.capabilities())),
            (
                "features",
                info.features()
                    .map(|feature| short_form::<Feature>(feature.as_str_name()))
                    .collect::<Vec<_>>()
                    .join(", "),
            ),
            ("approve", spec_approve),
            ("watch", info.view_url.clone()),
        ]);
        rows.extend(super::people::custody_rows(info));
        rows.extend(
            placement
                .mounts
                .iter()
                .map(|mount| ("mount", mount.to_string())),
        );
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
