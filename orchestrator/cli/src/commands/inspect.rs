//! The commands that take things out of the browser.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    units::{show_bytes, show_duration},
    v1::{
        CdpAddressRequest, CdpCallRequest, ConsoleMessage, DownloadsRequest, PageDownload,
        PageRequest, PdfRequest, TabLogRequest,
    },
};

use super::{
    Context, OnScreen,
    browser::{InTab, escape_controls},
    saving,
};
use crate::{
    output::{note, table},
    values,
};

#[derive(Args)]
pub struct Log {
    #[command(flatten)]
    within: InTab,
    /// Only errors and failures
    #[arg(long)]
    errors: bool,
    /// Only those that contain this text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// The most entries, up to 1000 [default: 100]
    #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
    limit: Option<u32>,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Show a tab's console messages and uncaught errors
    Console(Log),
    /// Show a tab's requests
    Requests(Log),
    /// List the browser's downloads
    Downloads {
        #[command(flatten)]
        place: OnScreen,
        /// First wait for up to this long, until none is under way
        #[arg(long, value_name = "D", value_parser = values::duration)]
        wait: Option<prost_types::Duration>,
    },
    /// Print a page to a PDF file
    Pdf {
        #[command(flatten)]
        within: InTab,
        /// Where to save it, or - for standard output [default: a new file in the temporary folder]
        file: Option<PathBuf>,
        /// a3, a4, a5, letter or legal [default: the page's own size, or else a4]
        #[arg(long)]
        paper: Option<String>,
        /// Turn the paper on its side
        #[arg(long)]
        landscape: bool,
    },
    /// Print an address for DevTools clients, or call one DevTools method
    Cdp {
        #[command(flatten)]
        within: InTab,
        /// A method to call, such as Page.getLayoutMetrics
        #[arg(conflicts_with_all = ["ws", "ttl"])]
        method: Option<String>,
        /// Its parameters, as a JSON object
        params: Option<String>,
        /// Send the method to the browser itself, and not to a tab
        #[arg(long, requires = "method")]
        browser: bool,
        /// Print the WebSocket's own address
        #[arg(long)]
        ws: bool,
        /// How long the address works, up to 24h [default: 1h]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        ttl: Option<prost_types::Duration>,
    },
}

impl Log {
    fn request(self) -> TabLogRequest {
        let InTab {
            place: OnScreen { r#box, screen },
            tab,
        } = self.within;
        TabLogRequest {
            r#box,
            errors: self.errors,
            filter: self.filter.unwrap_or_default(),
            limit: self.limit.unwrap_or(0),
            tab,
            screen,
        }
    }
}

fn note_omitted(omitted: u32) {
    if omitted > 0 {
        note(format_args!(
            "{omitted} earlier ones are left out; --limit gives more"
        ));
    }
}

fn message_line(message: &ConsoleMessage) -> String {
    let source = if message.source.is_empty() {
        String::new()
    } else {
        format!(" ({})", message.source.escape_debug())
    };
    // The indent keeps a message's later lines from passing for messages.
    format!(
        "{}: {}{source}\n",
        message.level,
        message.text.replace('\n', "\n    ")
    )
}

fn request_row(request: &PageRequest) -> [String; 6] {
    let outcome = match request.status {
        0 if request.failure.is_empty() => "pending".to_owned(),
        0 => request.failure.clone(),
        status => status.to_string(),
    };
    let duration = request
        .duration
        .and_then(|duration| duration.try_into().ok())
        .map(show_duration)
        .unwrap_or_default();
    [
        request.method.clone(),
        outcome,
        request.kind.clone(),
        duration,
        show_bytes(request.size_bytes),
        request.url.clone(),
    ]
}

fn download_row(download: &PageDownload) -> [String; 3] {
    [
        download.state.clone(),
        show_bytes(download.size_bytes),
        if download.path.is_empty() {
            &download.name
        } else {
            &download.path
        }
        .clone(),
    ]
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let (output, mut browser) = (context.output, context.client.browser());
        match self {
            Self::Console(log) => {
                output.response(browser.console(log.request()).await?.get_ref(), |console| {
                    note_omitted(console.omitted);
                    console.messages.iter().map(message_line).collect()
                })
            }
            Self::Requests(log) => {
                output.response(browser.requests(log.request()).await?.get_ref(), |list| {
                    note_omitted(list.omitted);
                    table(list.requests.iter().map(request_row))
                })
            }
            Self::Downloads {
                place: OnScreen { r#box, screen },
                wait,
            } => output.response(
                browser
                    .downloads(DownloadsRequest {
                        r#box,
                        wait,
                        screen,
                    })
                    .await?
                    .get_ref(),
                |list| table(list.downloads.iter().map(download_row)),
            ),
            Self::Pdf {
                within:
                    InTab {
                        place: OnScreen { r#box, screen },
                        tab,
                    },
                file,
                paper,
                landscape,
            } => {
                let mut pdf = browser
                    .pdf(PdfRequest {
                        r#box,
                        paper: paper.unwrap_or_default(),
                        landscape,
                        tab,
                        screen,
                    })
                    .await?
                    .into_inner();
                if output.json && file.is_none() {
                    return output.response(&pdf, |_| String::new());
                }
                match saving::deliver(file, ".pdf", &std::mem::take(&mut pdf.data))? {
                    Some(path) => output.response(&pdf, |_| path.display().to_string()),
                    None => Ok(()),
                }
            }
            Self::Cdp {
                within:
                    InTab {
                        place: OnScreen { r#box, screen },
                        tab,
                    },
                method: Some(method),
                params,
                browser,
                ..
            } => {
                let request = CdpCallRequest {
                    r#box,
                    method,
                    params: params.unwrap_or_default(),
                    browser,
                    timeout: None,
                    tab,
                    screen,
                };
                output.response(
                    context
                        .client
                        .dev_tools()
                        .cdp_call(request)
                        .await?
                        .get_ref(),
                    |answer| escape_controls(&answer.result),
                )
            }
            Self::Cdp {
                within:
                    InTab {
                        place: OnScreen { r#box, screen },
                        ..
                    },
                ws,
                ttl,
                ..
            } => {
                let address = context
                    .client
                    .tickets()
                    .cdp_address(CdpAddressRequest { r#box, ttl, screen })
                    .await?
                    .into_inner();
                output.response(&address, |address| {
                    if ws {
                        &address.websocket_url
                    } else {
                        &address.url
                    }
                    .clone()
                })
            }
        }
    }
}
