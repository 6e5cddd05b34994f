//! `open`.

use clap::Args;
use deskbox_proto::{Result, v1::OpenRequest};

use super::{Context, Selector};
use crate::{output::note, values};

#[derive(Args)]
pub struct Open {
    #[command(flatten)]
    selector: Selector,
    /// An address, a bare host name, or the absolute path of a file in the box
    url: String,
    /// Keep the current tab's page
    #[arg(long)]
    new_tab: bool,
    /// How long to wait for the page [default: 30s]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    timeout: Option<prost_types::Duration>,
}

impl Open {
    pub async fn run(self, context: &Context) -> Result<()> {
        let Self {
            selector: Selector { r#box },
            url,
            new_tab,
            timeout,
        } = self;
        let opened = context
            .client
            .browser()
            .open(OpenRequest {
                r#box,
                url,
                new_tab,
                timeout,
            })
            .await?
            .into_inner();
        if !opened.loaded {
            note("warning: the page has not finished loading");
        }
        context.output.response(&opened, |opened| {
            format!("{:?} at {}", opened.title, opened.url)
        })
    }
}
