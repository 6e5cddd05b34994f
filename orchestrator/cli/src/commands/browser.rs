//! The commands that act on tabs.

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{
        AnswerDialogRequest, BrowserRequest, EvalRequest, HistoryRequest, ListTabsResponse,
        OpenRequest, Size, TabRequest, ViewportRequest,
    },
};

use super::{Context, OnScreen, acting::Acting};
use crate::{
    input::read_text,
    output::{note, table},
    values,
};

#[derive(Args)]
pub struct InTab {
    #[command(flatten)]
    pub place: OnScreen,
    /// A tab's id or label [default: the tab in front]
    #[arg(long, value_name = "T", default_value = "", hide_default_value = true)]
    pub tab: String,
}

#[derive(Args)]
pub struct Going {
    #[command(flatten)]
    within: InTab,
    /// How long to wait for the page [default: 30s]
    #[arg(long, value_name = "D", value_parser = values::duration)]
    timeout: Option<prost_types::Duration>,
    #[command(flatten)]
    acting: Acting,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show a page in the browser
    Open {
        #[command(flatten)]
        going: Going,
        /// An address, a bare host name, or the absolute path of a file in the box
        #[arg(help_heading = None)]
        url: String,
        /// Keep the current tab's page
        #[arg(long, help_heading = None)]
        new_tab: bool,
        /// A name for the tab. A tab that has it is used again
        #[arg(long, value_name = "L", help_heading = None)]
        label: Option<String>,
        /// An isolated context to open it in
        #[arg(long, value_name = "NAME", help_heading = None)]
        context: Option<String>,
    },
    /// Go to a tab's previous page
    Back(Going),
    /// Go to a tab's next page
    Forward(Going),
    /// Load a tab's page again
    Reload(Going),
    /// List, switch and close tabs
    #[command(subcommand)]
    Tab(TabCommand),
    /// Run JavaScript in a page, and print its value as JSON
    Eval {
        #[command(flatten)]
        within: InTab,
        /// An expression, or statements that end in one, or - for standard input
        #[arg(value_name = "JS", allow_negative_numbers = true)]
        script: String,
        /// When to give up [default: 30s]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        timeout: Option<prost_types::Duration>,
    },
    /// Answer a page's alert, confirm or prompt
    #[command(subcommand)]
    Dialog(DialogCommand),
    /// Lay a page out for another size
    Viewport {
        #[command(flatten)]
        within: InTab,
        /// In CSS pixels, or `reset` to follow the window again
        #[arg(value_name = "WxH", value_parser = viewport)]
        size: ViewportSize,
        #[command(flatten)]
        acting: Acting,
    },
}

#[derive(Clone)]
pub struct ViewportSize(Option<Size>);

fn viewport(written: &str) -> Result<ViewportSize, String> {
    (!written.eq_ignore_ascii_case("reset"))
        .then(|| values::parsed(written))
        .transpose()
        .map(ViewportSize)
}

#[derive(Subcommand)]
pub enum TabCommand {
    /// List the tabs
    #[command(alias = "list")]
    Ls(OnScreen),
    /// Bring a tab to the front
    Switch {
        #[command(flatten)]
        place: OnScreen,
        /// Its id or label
        tab: String,
        #[command(flatten)]
        acting: Acting,
    },
    /// Close a tab
    Close {
        #[command(flatten)]
        place: OnScreen,
        /// Its id or label [default: the tab in front]
        tab: Option<String>,
        #[command(flatten)]
        acting: Acting,
    },
}

#[derive(Subcommand)]
pub enum DialogCommand {
    /// Press OK
    Accept {
        #[command(flatten)]
        within: InTab,
        /// The answer to a prompt [default: its own suggestion]
        text: Option<String>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Press Cancel
    Dismiss {
        #[command(flatten)]
        within: InTab,
        #[command(flatten)]
        acting: Acting,
    },
}

fn describe_tabs(list: &ListTabsResponse) -> String {
    if list.tabs.is_empty() {
        note("the browser is not running");
        return String::new();
    }
    let row = |tab: &deskbox_proto::v1::Tab| {
        let context = format!("in {}", tab.context);
        let states = [
            ("active", tab.active),
            ("crashed", tab.crashed),
            (&context, !tab.context.is_empty()),
            (&tab.dialog, !tab.dialog.is_empty()),
        ];
        let states: Vec<_> = states
            .iter()
            .filter_map(|(word, holds)| holds.then_some(*word))
            .collect();
        [
            &tab.id,
            &tab.label,
            &states.join(", "),
            &deskbox_proto::text::shorten(&tab.title, 50),
            &deskbox_proto::text::shorten(&tab.url, 200),
        ]
        .map(String::clone)
    };
    table(
        [["ID", "LABEL", "STATE", "TITLE", "URL"].map(String::from)]
            .into_iter()
            .chain(list.tabs.iter().map(row)),
    )
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        macro_rules! in_tab {
            ($within:expr, $acting:expr, $method:ident, $request:ident { $($fields:tt)* }) => {{
                let InTab { place: OnScreen { r#box, screen }, tab } = $within;
                let request = $request { r#box, screen, tab, observe: $acting.observe(), $($fields)* };
                $acting.show(context, $acting.client(context)?.browser().$method(request).await?)
            }};
        }
        match self {
            Self::Open {
                going:
                    Going {
                        within,
                        timeout,
                        acting,
                    },
                url,
                new_tab,
                label,
                context: isolated,
            } => {
                let label = label.unwrap_or_default();
                in_tab!(
                    within,
                    acting,
                    open,
                    OpenRequest {
                        url,
                        new_tab,
                        timeout,
                        label,
                        context: isolated.unwrap_or_default()
                    }
                )
            }
            Self::Back(Going {
                within,
                timeout,
                acting,
            }) => in_tab!(within, acting, back, HistoryRequest { timeout }),
            Self::Forward(Going {
                within,
                timeout,
                acting,
            }) => in_tab!(within, acting, forward, HistoryRequest { timeout }),
            Self::Reload(Going {
                within,
                timeout,
                acting,
            }) => in_tab!(within, acting, reload, HistoryRequest { timeout }),
            Self::Viewport {
                within,
                size,
                acting,
            } => in_tab!(within, acting, viewport, ViewportRequest { size: size.0 }),
            Self::Tab(TabCommand::Switch { place, tab, acting }) => {
                in_tab!(InTab { place, tab }, acting, switch_tab, TabRequest {})
            }
            Self::Tab(TabCommand::Close { place, tab, acting }) => in_tab!(
                InTab {
                    place,
                    tab: tab.unwrap_or_default()
                },
                acting,
                close_tab,
                TabRequest {}
            ),
            Self::Dialog(DialogCommand::Accept {
                within,
                text,
                acting,
            }) => in_tab!(
                within,
                acting,
                answer_dialog,
                AnswerDialogRequest { accept: true, text }
            ),
            Self::Dialog(DialogCommand::Dismiss { within, acting }) => in_tab!(
                within,
                acting,
                answer_dialog,
                AnswerDialogRequest {
                    accept: false,
                    text: None
                }
            ),
            Self::Tab(TabCommand::Ls(OnScreen { r#box, screen })) => context.output.response(
                context
                    .client
                    .browser()
                    .list_tabs(BrowserRequest { r#box, screen })
                    .await?
                    .get_ref(),
                describe_tabs,
            ),
            Self::Eval {
                within:
                    InTab {
                        place: OnScreen { r#box, screen },
                        tab,
                    },
                script,
                timeout,
            } => {
                let script = if script == "-" {
                    read_text(script.as_ref())?
                } else {
                    script
                };
                let result = context
                    .client
                    .browser()
                    .eval(EvalRequest {
                        r#box,
                        script,
                        timeout,
                        tab,
                        screen,
                        observe: None,
                    })
                    .await?
                    .into_inner();
                if result.value.is_empty() {
                    note(
                        "the script has opened a dialog, and goes on once `dialog accept` or `dialog dismiss` answers it",
                    );
                }
                context
                    .output
                    .response(&result, |result| escape_controls(&result.value))
            }
        }
    }
}

/// JSON may hold some control characters as they are, and what a terminal is spared must still be JSON.
pub fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for character in json.chars() {
        match character.is_control() {
            true => escaped += &format!("\\u{:04x}", u32::from(character)),
            false => escaped.push(character),
        }
    }
    escaped
}
