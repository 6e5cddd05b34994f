//! `window`.

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{ChangeWindowRequest, Point, Size, Window, WindowChange},
};

use super::{Context, OnScreen, acting::Acting};
use crate::{output::table, values};

#[derive(Args)]
pub struct Chosen {
    #[command(flatten)]
    place: OnScreen,
    /// The window's id
    #[arg(value_parser = values::window_id)]
    id: u32,
    #[command(flatten)]
    acting: Acting,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the windows, front first
    Ls(OnScreen),
    /// Describe the window that has the focus
    Active(OnScreen),
    /// Raise a window and give it the focus
    Focus(Chosen),
    /// Ask a window to close
    Close(Chosen),
    /// Maximise a window
    Max(Chosen),
    /// Minimise a window
    Min(Chosen),
    /// Undo minimising, or else maximising
    Restore(Chosen),
    /// Move a window's frame
    Move {
        #[command(flatten)]
        window: Chosen,
        #[arg(value_name = "X,Y", allow_hyphen_values = true, value_parser = values::parsed::<Point>)]
        position: Point,
    },
    /// Resize a window's frame
    Resize {
        #[command(flatten)]
        window: Chosen,
        #[arg(value_name = "WxH", value_parser = values::parsed::<Size>)]
        size: Size,
    },
}

fn list(windows: &[Window]) -> String {
    let row = |window: &Window| {
        [
            window.id.to_string(),
            window.class.clone(),
            window.frame.unwrap_or_default().to_string(),
            window.states(),
            window.title.clone(),
        ]
    };
    table(
        [["ID", "CLASS", "FRAME", "STATE", "TITLE"].map(String::from)]
            .into_iter()
            .chain(windows.iter().map(row)),
    )
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        let only = |change: WindowChange| ChangeWindowRequest {
            change: change.into(),
            ..ChangeWindowRequest::default()
        };
        let (chosen, request) = match self {
            Self::Ls(place) => {
                return context.output.response(
                    context
                        .client
                        .windows()
                        .list_windows(place.request())
                        .await?
                        .get_ref(),
                    |listed| list(&listed.windows),
                );
            }
            Self::Active(place) => {
                return context.output.response(
                    context
                        .client
                        .windows()
                        .active_window(place.request())
                        .await?
                        .get_ref(),
                    ToString::to_string,
                );
            }
            Self::Focus(chosen) => (chosen, only(WindowChange::Focus)),
            Self::Close(chosen) => (chosen, only(WindowChange::Close)),
            Self::Max(chosen) => (chosen, only(WindowChange::Maximize)),
            Self::Min(chosen) => (chosen, only(WindowChange::Minimize)),
            Self::Restore(chosen) => (chosen, only(WindowChange::Restore)),
            Self::Move { window, position } => (
                window,
                ChangeWindowRequest {
                    position: Some(position),
                    ..ChangeWindowRequest::default()
                },
            ),
            Self::Resize { window, size } => (
                window,
                ChangeWindowRequest {
                    size: Some(size),
                    ..ChangeWindowRequest::default()
                },
            ),
        };
        let Chosen {
            place: OnScreen { r#box, screen },
            id,
            acting,
        } = chosen;
        let request = ChangeWindowRequest {
            r#box,
            window: id,
            screen,
            observe: acting.observe(),
            ..request
        };
        acting.show(
            context,
            acting
                .client(context)?
                .windows()
                .change_window(request)
                .await?,
        )
    }
}
