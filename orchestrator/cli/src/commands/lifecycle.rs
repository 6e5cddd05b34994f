//! The commands that change a box's state or its lifetime.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use deskbox_proto::{
    Error, Result,
    v1::{
        BoxInfo, BoxRequest, PruneBoxesRequest, RemoveBoxRequest, RemoveBoxResponse,
        TouchBoxRequest,
    },
};
use futures::{StreamExt, stream};
use prost::Message;
use tonic::{Response, Status};

use super::Context;
use crate::{output::note, values};

const AT_ONCE: usize = 8;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Freeze boxes. They keep their memory, and use no processor time
    Pause(Boxes),
    /// End the programs of boxes, and keep their files
    Stop(Boxes),
    /// Thaw paused boxes, or start stopped and failed ones from their files
    Resume(Boxes),
    /// Restart the idle time and the lease of boxes, or change their lifetimes and labels
    Touch {
        #[command(flatten)]
        boxes: Boxes,
        /// Remove them this long from now. 0s is never
        #[arg(long, value_name = "D", value_parser = values::duration)]
        ttl: Option<prost_types::Duration>,
        /// Remove them after this long without a call. 0s is never
        #[arg(long, value_name = "D", value_parser = values::duration)]
        idle: Option<prost_types::Duration>,
        /// Set a label, or with an empty value take it away
        #[arg(long, value_name = "K=V", value_parser = values::pair)]
        label: Vec<(String, String)>,
    },
    /// End boxes and delete their files
    Rm {
        #[command(flatten)]
        boxes: Boxes,
        /// Even if a box's browser profile cannot be saved
        #[arg(long, short)]
        force: bool,
    },
    /// Remove the boxes that are stopped or failed, with their files
    Prune {
        /// Only boxes with this label
        #[arg(long, value_name = "K[=V]")]
        label: Vec<String>,
        /// Only boxes that were created longer ago than this
        #[arg(long, value_name = "D", value_parser = values::duration)]
        older_than: Option<prost_types::Duration>,
        /// Print their ids, and remove nothing
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub struct Boxes {
    /// The boxes' ids or names
    #[arg(value_name = "BOX", required = true)]
    boxes: Vec<String>,
}

impl Boxes {
    /// Prints the id of each. One that fails does not keep the others.
    async fn each<M: Message>(
        self,
        context: &Context,
        id_of: fn(&M) -> String,
        call: impl AsyncFn(String) -> Result<Response<M>, Status>,
    ) -> ExitCode {
        let mut answers = stream::iter(self.boxes)
            .map(|selector| call(selector))
            .buffered(AT_ONCE);
        let mut status = ExitCode::SUCCESS;
        while let Some(answer) = answers.next().await {
            if let Err(error) = answer
                .map_err(Error::from)
                .and_then(|answer| context.output.response(answer.get_ref(), id_of))
            {
                context.output.error(&error);
                status = ExitCode::FAILURE;
            }
        }
        status
    }
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let fleet = || context.client.fleet();
        let id = |info: &BoxInfo| info.id.clone();
        Ok(match self {
            Self::Pause(boxes) => {
                boxes
                    .each(context, id, async |r#box| {
                        fleet().pause_box(BoxRequest { r#box }).await
                    })
                    .await
            }
            Self::Stop(boxes) => {
                boxes
                    .each(context, id, async |r#box| {
                        fleet().stop_box(BoxRequest { r#box }).await
                    })
                    .await
            }
            Self::Resume(boxes) => {
                boxes
                    .each(context, id, async |r#box| {
                        let resumed = fleet().resume_box(BoxRequest { r#box }).await?;
                        resumed
                            .get_ref()
                            .warnings
                            .iter()
                            .for_each(|warning| note(format_args!("warning: {warning}")));
                        Ok(resumed)
                    })
                    .await
            }
            Self::Touch {
                boxes,
                ttl,
                idle,
                label,
            } => {
                let request = |r#box| TouchBoxRequest {
                    r#box,
                    ttl,
                    idle,
                    labels: label.iter().cloned().collect(),
                };
                boxes
                    .each(context, id, async |r#box| {
                        fleet().touch_box(request(r#box)).await
                    })
                    .await
            }
            Self::Rm { boxes, force } => {
                let id = |removed: &RemoveBoxResponse| removed.id.clone();
                boxes
                    .each(context, id, async |r#box| {
                        fleet().remove_box(RemoveBoxRequest { r#box, force }).await
                    })
                    .await
            }
            Self::Prune {
                label,
                older_than,
                dry_run,
            } => {
                let pruned = fleet()
                    .prune_boxes(PruneBoxesRequest {
                        labels: label,
                        older_than,
                        dry_run,
                    })
                    .await?;
                context.output.response(pruned.get_ref(), |pruned| {
                    pruned.boxes.iter().map(id).collect::<Vec<_>>().join("\n")
                })?;
                ExitCode::SUCCESS
            }
        })
    }
}
