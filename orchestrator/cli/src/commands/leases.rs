//! `lease`.

use clap::Subcommand;
use deskbox_proto::{
    Result,
    v1::{LeaseScreenRequest, ReleaseScreenRequest},
};
use deskbox_sdk::new_holder;

use super::{Context, OnScreen};
use crate::values;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Lease {
    /// Lease a screen, and print the holder's name. Give that to later commands, as --holder or DESKBOX_HOLDER
    Take {
        #[command(flatten)]
        place: OnScreen,
        /// It ends after this long without an action of its holder's [default: 1m]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        ttl: Option<prost_types::Duration>,
        /// How long to wait for another's lease to end [default: not at all]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
    },
    /// End a screen's lease
    Release {
        #[command(flatten)]
        place: OnScreen,
        /// Whoever holds it
        #[arg(long)]
        force: bool,
    },
}

impl Lease {
    pub async fn run(
        self,
        Context {
            client,
            output,
            has_holder,
            ..
        }: &Context,
    ) -> Result<()> {
        match self {
            Self::Take {
                place: OnScreen { r#box, screen },
                ttl,
                timeout,
            } => {
                let client = if *has_holder {
                    client.clone()
                } else {
                    client.with_holder(&new_holder()?)?
                };
                let lease = client
                    .sharing()
                    .lease_screen(LeaseScreenRequest {
                        r#box,
                        ttl,
                        timeout,
                        screen,
                    })
                    .await?;
                output.response(lease.get_ref(), |lease| lease.holder.clone())
            }
            Self::Release {
                place: OnScreen { r#box, screen },
                force,
            } => output.response(
                client
                    .sharing()
                    .release_screen(ReleaseScreenRequest {
                        r#box,
                        force,
                        screen,
                    })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}
