//! The pointer's commands.

use clap::{Args, Subcommand};
use deskbox_proto::{
    Result,
    v1::{Button, ClickRequest, Direction, DragRequest, Motion, MoveRequest, ScrollRequest},
};

use super::{Context, OnScreen, acting::Acting, elements::Finding};
use crate::values;

const TARGET: &str = r#"A point such as 640,400, a reference such as @e12, a name, role:button[name="Save"] or css:#id"#;

#[derive(Args)]
pub struct Travel {
    /// How the pointer gets there
    #[arg(long, ignore_case = true, value_parser = values::choice(Motion::as_str_name))]
    motion: Option<i32>,
    /// Makes human motion repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u32>,
    #[command(flatten)]
    image: InImage,
}

#[derive(Args)]
pub struct InImage {
    /// A screenshot's transform, if points are in that image's pixels
    #[arg(
        long,
        value_name = "X,Y,WxH@WxH",
        default_value = "",
        hide_default_value = true
    )]
    transform: String,
}

#[derive(Args)]
pub struct Holding {
    /// Keys to hold meanwhile, such as ctrl+shift
    #[arg(
        long,
        value_name = "MODS",
        default_value = "",
        hide_default_value = true
    )]
    pub hold: String,
}

#[derive(Args)]
pub struct Pressing {
    #[arg(long, default_value = "left", ignore_case = true, value_parser = values::choice(Button::as_str_name))]
    button: i32,
    #[command(flatten)]
    holding: Holding,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Click a point or an element
    Click {
        #[command(flatten)]
        place: OnScreen,
        #[arg(help = TARGET, allow_hyphen_values = true)]
        target: String,
        /// 2 for a double click
        #[arg(long, value_name = "N", default_value = "1", value_parser = values::positive::<u32>)]
        count: u32,
        #[command(flatten)]
        pressing: Pressing,
        #[command(flatten)]
        travel: Travel,
        #[command(flatten)]
        finding: Finding,
        #[command(flatten)]
        acting: Acting,
    },
    /// Move the pointer
    Move {
        #[command(flatten)]
        place: OnScreen,
        #[arg(help = TARGET, allow_hyphen_values = true)]
        target: String,
        #[command(flatten)]
        travel: Travel,
        #[command(flatten)]
        finding: Finding,
        #[command(flatten)]
        acting: Acting,
    },
    /// Drag from the first target, through any others, to the last
    Drag {
        #[command(flatten)]
        place: OnScreen,
        #[arg(help = TARGET, value_name = "TARGET", required = true, num_args = 2..)]
        path: Vec<String>,
        #[command(flatten)]
        pressing: Pressing,
        #[command(flatten)]
        travel: Travel,
        #[command(flatten)]
        finding: Finding,
        #[command(flatten)]
        acting: Acting,
    },
    /// Turn the wheel
    Scroll {
        #[command(flatten)]
        place: OnScreen,
        #[arg(ignore_case = true, value_parser = values::choice(Direction::as_str_name))]
        direction: i32,
        /// [default: 3]
        #[arg(value_parser = values::positive::<u32>)]
        notches: Option<u32>,
        /// A distance in place of notches, at 120 pixels to the notch
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>, conflicts_with = "notches")]
        pixels: Option<u32>,
        /// A point or an element to move to first
        #[arg(long, value_name = "TARGET")]
        at: Option<String>,
        #[command(flatten)]
        holding: Holding,
        #[command(flatten)]
        image: InImage,
        #[command(flatten)]
        finding: Finding,
        #[command(flatten)]
        acting: Acting,
    },
    /// Print where the pointer is
    Pointer(OnScreen),
}

impl Command {
    pub async fn run(self, context: &Context) -> Result<()> {
        match self {
            Self::Click {
                place: OnScreen { r#box, screen },
                target,
                count,
                pressing,
                travel,
                finding,
                acting,
            } => {
                let (motion, seed, transform) = travel.into_fields();
                let Pressing {
                    button,
                    holding: Holding { hold },
                } = pressing;
                let request = ClickRequest {
                    r#box,
                    target,
                    button,
                    count,
                    hold,
                    motion,
                    seed,
                    transform,
                    screen,
                    timeout: finding.timeout,
                    pin: finding.pinning.pin(),
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().click(request).await?,
                )
            }
            Self::Move {
                place: OnScreen { r#box, screen },
                target,
                travel,
                finding,
                acting,
            } => {
                let (motion, seed, transform) = travel.into_fields();
                let request = MoveRequest {
                    r#box,
                    target,
                    motion,
                    seed,
                    transform,
                    screen,
                    timeout: finding.timeout,
                    pin: finding.pinning.pin(),
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().r#move(request).await?,
                )
            }
            Self::Drag {
                place: OnScreen { r#box, screen },
                path,
                pressing,
                travel,
                finding,
                acting,
            } => {
                let (motion, seed, transform) = travel.into_fields();
                let Pressing {
                    button,
                    holding: Holding { hold },
                } = pressing;
                let request = DragRequest {
                    r#box,
                    path,
                    button,
                    hold,
                    motion,
                    seed,
                    transform,
                    screen,
                    timeout: finding.timeout,
                    pin: finding.pinning.pin(),
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().drag(request).await?,
                )
            }
            Self::Scroll {
                place: OnScreen { r#box, screen },
                direction,
                notches,
                pixels,
                at,
                holding,
                image,
                finding,
                acting,
            } => {
                let request = ScrollRequest {
                    r#box,
                    direction,
                    notches: notches.unwrap_or(0),
                    pixels: pixels.unwrap_or(0),
                    target: at.unwrap_or_default(),
                    hold: holding.hold,
                    transform: image.transform,
                    screen,
                    timeout: finding.timeout,
                    pin: finding.pinning.pin(),
                    observe: acting.observe(),
                };
                acting.show(
                    context,
                    acting.client(context)?.desktop().scroll(request).await?,
                )
            }
            Self::Pointer(place) => context.output.response(
                context
                    .client
                    .desktop()
                    .pointer(place.request())
                    .await?
                    .get_ref(),
                ToString::to_string,
            ),
        }
    }
}

impl Travel {
    fn into_fields(self) -> (i32, Option<u32>, String) {
        (self.motion.unwrap_or(0), self.seed, self.image.transform)
    }
}
