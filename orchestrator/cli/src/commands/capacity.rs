//! `pool` and `profile`.

use clap::Subcommand;
use deskbox_proto::{
    Result,
    units::show_bytes,
    v1::{
        BuildImageRequest, CreateBoxRequest, ListPoolsRequest, ListProfilesRequest, NameRequest,
        Pool, PoolInfo, ProfileInfo,
    },
};

use super::{Context, boxes::age, images, ordering::Description};
use crate::{output::headed_table, values};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Pools {
    /// List the pools
    Ls,
    /// Keep boxes ready for `new` with these same flags
    Set {
        name: String,
        /// How many
        #[arg(long, value_name = "N", default_value_t = 1, value_parser = values::positive::<u32>)]
        count: u32,
        #[command(flatten)]
        description: Box<Description>,
    },
    /// Remove a pool, and the boxes that wait in it
    Rm { name: String },
}

impl Pools {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut capacity, output) = (context.client.capacity(), context.output);
        match self {
            Self::Ls => output.response(
                capacity.list_pools(ListPoolsRequest {}).await?.get_ref(),
                |listed| {
                    let row = |info: &PoolInfo| {
                        let pool = info.pool.clone().unwrap_or_default();
                        [
                            pool.name,
                            format!("{}/{}", info.ready, pool.count),
                            info.problem.clone(),
                        ]
                    };
                    headed_table(["NAME", "READY", "PROBLEM"], listed.pools.iter().map(row))
                },
            ),
            Self::Set {
                name,
                count,
                description,
            } => {
                let CreateBoxRequest {
                    spec, placement, ..
                } = description.request(CreateBoxRequest::default())?;
                images::build(
                    context,
                    BuildImageRequest {
                        spec: spec.clone(),
                        placement: placement.clone(),
                        refresh: false,
                    },
                )
                .await?;
                output.response(
                    capacity
                        .set_pool(Pool {
                            name,
                            count,
                            spec,
                            placement,
                        })
                        .await?
                        .get_ref(),
                    |_| String::new(),
                )
            }
            Self::Rm { name } => output.response(
                capacity.remove_pool(NameRequest { name }).await?.get_ref(),
                |_| String::new(),
            ),
        }
    }
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Profiles {
    /// List the profiles, and the box that holds each
    Ls,
    /// Delete a profile
    Rm { name: String },
}

impl Profiles {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (mut capacity, output) = (context.client.capacity(), context.output);
        match self {
            Self::Ls => output.response(
                capacity
                    .list_profiles(ListProfilesRequest {})
                    .await?
                    .get_ref(),
                |listed| {
                    let row = |info: &ProfileInfo| {
                        let saved = info
                            .saved_at
                            .map_or("never".to_owned(), |at| format!("{} ago", age(Some(at))));
                        [
                            info.name.clone(),
                            show_bytes(info.size_bytes),
                            saved,
                            info.holder.clone(),
                        ]
                    };
                    headed_table(
                        ["NAME", "SIZE", "SAVED", "HOLDER"],
                        listed.profiles.iter().map(row),
                    )
                },
            ),
            Self::Rm { name } => output.response(
                capacity
                    .remove_profile(NameRequest { name })
                    .await?
                    .get_ref(),
                |_| String::new(),
            ),
        }
    }
}
