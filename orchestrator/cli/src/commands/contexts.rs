//! `context`.

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{BrowserRequest, ContextRequest},
};

use super::{Context, OnScreen};

#[derive(Args)]
pub struct InContext {
    #[command(flatten)]
    pub place: OnScreen,
    /// A context, or `default` for the browser's own [default: that of the tab in front]
    #[arg(
        long,
        value_name = "NAME",
        default_value = "",
        hide_default_value = true
    )]
    pub context: String,
}

#[derive(Args)]
pub struct NamedContext {
    #[command(flatten)]
    place: OnScreen,
    name: String,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Contexts {
    /// Make a context, for `open --context`
    New(NamedContext),
    /// List the contexts
    #[command(alias = "list")]
    Ls(OnScreen),
    /// Close a context's tabs, and forget its data
    Rm(NamedContext),
}

impl Contexts {
    pub async fn run(self, context: &Context) -> Result<()> {
        let mut site_data = context.client.site_data();
        let request = |NamedContext {
                           place: OnScreen { r#box, screen },
                           name,
                       }| ContextRequest {
            r#box,
            name,
            screen,
        };
        let (list, is_listing) = match self {
            Self::New(named) => (site_data.create_context(request(named)).await?, false),
            Self::Rm(named) => (site_data.remove_context(request(named)).await?, false),
            Self::Ls(OnScreen { r#box, screen }) => (
                site_data
                    .list_contexts(BrowserRequest { r#box, screen })
                    .await?,
                true,
            ),
        };
        context.output.response(list.get_ref(), |list| {
            if is_listing {
                list.contexts.join("\n")
            } else {
                String::new()
            }
        })
    }
}
