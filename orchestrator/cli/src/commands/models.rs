//! The commands for models: `mcp`, `tool` and `skill`.

use std::{path::PathBuf, process::ExitCode};

use clap::{Args, Subcommand};
use deskbox_gateway::mcp::{self, Choice};
use deskbox_proto::{
    Result, json,
    v1::{CallToolRequest, CreateBoxRequest, DeclareToolsRequest, Dialect},
};
use deskbox_sdk::Home;

use super::{
    Context, OnScreen,
    browser::escape_controls,
    ordering::{Description, Lifetime},
};
use crate::{input::read_input, output::write_data, settings::Settings, values};

#[derive(Args)]
#[command(
    after_help = "The other flags describe each box that a model creates. Such a box stops after an idle hour, unless --idle-stop says otherwise."
)]
pub struct Mcp {
    /// More tools than the usual 15
    #[arg(long, value_name = "NAME", value_delimiter = ',', ignore_case = true, value_parser = mcp::toolset_names())]
    toolset: Vec<String>,
    /// Offer this one box, and no tools to create or remove boxes
    #[arg(long = "box", value_name = "BOX")]
    only_box: Option<String>,
    #[command(flatten)]
    description: Description,
    #[command(flatten)]
    lifetime: Lifetime,
}

impl Mcp {
    pub async fn run(self, context: &Context) -> Result<()> {
        let flags = self.description.request(CreateBoxRequest {
            placement: self.lifetime.placement(),
            ..CreateBoxRequest::default()
        })?;
        let template = match context.is_remote {
            true => flags,
            false => flags.laid_over(Settings::read(&Home::locate()?.settings)?.for_models()?),
        };
        mcp::over_stdio(
            context.client.transport(),
            template,
            Choice::new(self.toolset, self.only_box)?,
        )
        .await
    }
}

#[derive(Subcommand)]
pub enum Tool {
    /// Print the `tools` to send to a vendor's model, as JSON
    Declare {
        #[command(flatten)]
        seen: Seen,
        #[arg(ignore_case = true, value_parser = values::choice(Dialect::as_str_name))]
        dialect: i32,
    },
    /// Carry out tool calls as a model emitted them, and print the results as JSON
    Call {
        #[command(flatten)]
        seen: Seen,
        /// One call or a list of them, or - for standard input
        file: PathBuf,
        /// A person has approved the calls that the vendor flagged
        #[arg(long)]
        confirmed: bool,
    },
}

#[derive(Args)]
pub struct Seen {
    #[command(flatten)]
    place: OnScreen,
    /// The longest edge of the model's screenshots [default: the vendor's limit]
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    max_size: Option<u32>,
}

impl Tool {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let (Self::Declare { seen, .. } | Self::Call { seen, .. }) = &self;
        let (r#box, screen, max_size) = (
            seen.place.r#box.clone(),
            seen.place.screen,
            seen.max_size.unwrap_or(0),
        );
        let mut tools = context.client.model_tools();
        match self {
            Self::Declare { dialect, .. } => {
                let declared = tools
                    .declare_tools(DeclareToolsRequest {
                        r#box,
                        dialect,
                        max_size,
                        screen,
                    })
                    .await?
                    .into_inner();
                context
                    .output
                    .response(&declared, |declared| escape_controls(&declared.tools))?;
            }
            Self::Call {
                file, confirmed, ..
            } => {
                let call = json::parse(&read_input(&file)?)
                    .map_err(|error| error.within(file.display()))?
                    .to_string();
                let answer = tools
                    .call_tool(CallToolRequest {
                        r#box,
                        call,
                        max_size,
                        confirmed,
                        screen,
                    })
                    .await?
                    .into_inner();
                context
                    .output
                    .response(&answer, |answer| escape_controls(&answer.result))?;
                if let Some(error) = &answer.error {
                    context.output.error(error);
                    return Ok(ExitCode::FAILURE);
                }
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn skill() -> Result<()> {
    write_data(include_bytes!("../../../../skills/deskbox/SKILL.md"))
}
