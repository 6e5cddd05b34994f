//! The commands by which people watch, step in and approve, and by which a program asks them to.

use std::collections::HashSet;

use clap::{Args, Subcommand};
use deskbox_proto::{
    Context as _, Error, ErrorCode, Result,
    v1::{
        Approval, AskForHelpRequest, BoxInfo, BoxRequest, DashboardRequest, DecideRequest,
        HandbackRequest, Link, ListBoxesRequest, Observe, TakeoverRequest, ViewRequest,
    },
};
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{Context, OnScreen, Selector, boxes::time_until};
use crate::{input::read_hidden, output::note, values};

#[derive(Args)]
pub struct Linking {
    #[command(flatten)]
    place: OnScreen,
    /// How long the link lasts, up to 24h [default: 8h to watch, 1h to control]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    ttl: Option<prost_types::Duration>,
    /// Make the page ask for a password, which is read from the terminal or standard input
    #[arg(long)]
    password: bool,
    /// Let other sites show it in a frame
    #[arg(long)]
    embed: bool,
}

impl Linking {
    fn password(&self) -> Result<String> {
        if self.password {
            read_hidden("password")
        } else {
            Ok(String::new())
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a link to the dashboard of all boxes
    Dashboard {
        /// How long the link lasts, up to 24h [default: 8h]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        ttl: Option<prost_types::Duration>,
    },
    /// Print a link for watching a box
    View {
        #[command(flatten)]
        linking: Linking,
        /// Let it take over too, while a program asks for help
        #[arg(long)]
        may_help: bool,
    },
    /// Shut programs out of a box, and print the link that controls it
    Takeover {
        #[command(flatten)]
        linking: Linking,
        /// Let programs act as well
        #[arg(long)]
        shared: bool,
    },
    /// End a takeover, and answer the requests for help
    Handback {
        #[command(flatten)]
        selector: Selector,
        /// A note for the program that asked for help
        #[arg(long, value_name = "TEXT")]
        note: Option<String>,
        /// Refuse while the person's page is open
        #[arg(long)]
        if_gone: bool,
    },
    /// Ask a person for help, wait until they hand back, and print what changed
    Ask {
        #[command(flatten)]
        place: OnScreen,
        /// What they should do
        reason: String,
        /// How long to wait, up to 24h [default: 10m]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
    },
    /// Answer the calls that wait for approval, until interrupted
    Approve {
        /// [default: every box]
        #[arg(value_name = "BOX")]
        r#box: Option<String>,
        /// Only allow the one with this id
        #[arg(long, value_name = "ID", requires = "box", conflicts_with = "deny")]
        allow: Option<String>,
        /// Only deny the one with this id
        #[arg(long, value_name = "ID", requires = "box")]
        deny: Option<String>,
    },
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Context { client, output, .. } = context;
        let show =
            |link: tonic::Response<Link>| output.response(link.get_ref(), |link| link.url.clone());
        match self {
            Self::Dashboard { ttl } => {
                show(client.tickets().dashboard(DashboardRequest { ttl }).await?)
            }
            Self::View { linking, may_help } => {
                let (
                    password,
                    Linking {
                        place: OnScreen { r#box, screen },
                        ttl,
                        embed,
                        ..
                    },
                ) = (linking.password()?, linking);
                show(
                    client
                        .tickets()
                        .view(ViewRequest {
                            r#box,
                            ttl,
                            password,
                            may_help,
                            embed,
                            screen,
                        })
                        .await?,
                )
            }
            Self::Takeover { linking, shared } => {
                let (
                    password,
                    Linking {
                        place: OnScreen { r#box, screen },
                        ttl,
                        embed,
                        ..
                    },
                ) = (linking.password()?, linking);
                show(
                    client
                        .people()
                        .takeover(TakeoverRequest {
                            r#box,
                            ttl,
                            password,
                            shared,
                            embed,
                            screen,
                        })
                        .await?,
                )
            }
            Self::Handback {
                selector: Selector { r#box },
                note,
                if_gone,
            } => {
                let custody = client
                    .people()
                    .handback(HandbackRequest {
                        r#box,
                        note: note.unwrap_or_default(),
                        if_gone,
                    })
                    .await?;
                output.response(custody.get_ref(), |_| String::new())
            }
            Self::Ask {
                place: OnScreen { r#box, screen },
                reason,
                timeout,
            } => {
                let request = AskForHelpRequest {
                    r#box,
                    reason,
                    timeout,
                    screen,
                    observe: Some(Observe::default()),
                };
                output.response(
                    client.sharing().ask_for_help(request).await?.get_ref(),
                    ToString::to_string,
                )
            }
            Self::Approve {
                r#box: Some(r#box),
                allow,
                deny,
            } if allow.is_some() || deny.is_some() => {
                let request = DecideRequest {
                    r#box,
                    allow: allow.is_some(),
                    id: allow.or(deny).unwrap_or_default(),
                    note: String::new(),
                };
                output.response(client.people().decide(request).await?.get_ref(), |_| {
                    String::new()
                })
            }
            Self::Approve { r#box, .. } => attend(context, r#box).await,
        }
    }
}

async fn attend(Context { client, .. }: &Context, r#box: Option<String>) -> Result<()> {
    let id = match r#box {
        Some(r#box) => {
            client
                .fleet()
                .get_box(BoxRequest { r#box })
                .await?
                .into_inner()
                .id
        }
        None => String::new(),
    };
    let mut events = client
        .fleet()
        .watch_boxes(ListBoxesRequest {
            id,
            attend: true,
            ..ListBoxesRequest::default()
        })
        .await?
        .into_inner();
    let (mut answers, mut asked) = (BufReader::new(tokio::io::stdin()).lines(), HashSet::new());
    note("waiting for calls that need approval");
    while let Some(event) = events.message().await? {
        let info = event.r#box.unwrap_or_default();
        for approval in info
            .custody
            .iter()
            .flat_map(|custody| &custody.approvals)
            .filter(|approval| asked.insert(approval.id.clone()))
        {
            note(question(&info, approval));
            let answer = answers
                .next_line()
                .await
                .context("cannot read the answer")?;
            let answer = answer
                .ok_or_else(|| Error::precondition("standard input has ended"))?
                .trim()
                .to_lowercase();
            let allow = ["y", "yes"].contains(&answer.as_str());
            match client
                .people()
                .decide(DecideRequest {
                    r#box: info.id.clone(),
                    id: approval.id.clone(),
                    allow,
                    note: String::new(),
                })
                .await
                .map_err(Error::from)
            {
                Err(error) if error.code() == ErrorCode::NotFound => {
                    note("it was waiting no longer")
                }
                decided => note(decided.map(|_| if allow { "allowed" } else { "denied" })?),
            }
        }
    }
    Ok(())
}

fn question(info: &BoxInfo, approval: &Approval) -> String {
    let name = if info.name.is_empty() {
        &info.id
    } else {
        &info.name
    };
    format!(
        "{name}: {} {}\nallow it? It is refused {}. [y/N]",
        approval.operation,
        approval.arguments,
        time_until(approval.expires_at)
    )
}

/// The rows of `inspect` that say who has a box.
pub fn custody_rows(info: &BoxInfo) -> Vec<(&'static str, String)> {
    let custody = info.custody.clone().unwrap_or_default();
    let takeover = custody.takeover.map(|takeover| {
        let kind = if takeover.shared {
            "shared"
        } else {
            "exclusive"
        };
        let presence = takeover
            .away_since
            .map_or("the person is there".to_owned(), |since| {
                format!(
                    "nobody has been there for {}",
                    super::boxes::age(Some(since))
                )
            });
        (
            "takeover",
            format!(
                "{kind}; {presence}; it ends {}",
                time_until(takeover.expires_at)
            ),
        )
    });
    let help = custody
        .help
        .into_iter()
        .map(|wanted| ("asks for help", wanted.reason));
    let approvals = custody.approvals.into_iter().map(|approval| {
        (
            "approval",
            format!(
                "{} {} {}",
                approval.id, approval.operation, approval.arguments
            ),
        )
    });
    let leases = custody.leases.into_iter().map(|lease| {
        (
            "screen lease",
            format!("{} has screen {}", lease.holder, lease.screen),
        )
    });
    let recordings = custody
        .recording
        .into_iter()
        .map(|screen| ("recording", format!("screen {screen}")));
    takeover
        .into_iter()
        .chain(help)
        .chain(approvals)
        .chain(leases)
        .chain(recordings)
        .collect()
}
