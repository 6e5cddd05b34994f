//! `record`.

use std::{path::PathBuf, time::Duration};

use clap::Subcommand;
use deskbox_proto::{
    Context as _, Error, Result,
    json::short_form,
    units::{lifetime, show_bytes, show_duration},
    v1::{
        ReadFileRequest, Recording, RecordingState, StartRecordingRequest, StopRecordingRequest,
        VideoFormat,
    },
};
use futures::TryStreamExt;

use super::{Context, OnScreen, saving};
use crate::{output::note, values};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Record {
    /// Start to record a screen, with its pointer, and with its sound in a box that has --audio
    Start {
        #[command(flatten)]
        place: OnScreen,
        /// Frames a second at most [default: 15]
        #[arg(long, value_name = "N", value_parser = values::positive::<u32>)]
        max_rate: Option<u32>,
        /// Leave the sound out
        #[arg(long)]
        mute: bool,
        /// End by itself after this long, up to 24h [default: 12h]
        #[arg(long, value_name = "D", value_parser = values::duration)]
        limit: Option<prost_types::Duration>,
    },
    /// Say whether a screen is being recorded, and for how long
    Status(OnScreen),
    /// End the recording, save it, and print the file's path. It can be saved again, until the next start
    Stop {
        #[command(flatten)]
        place: OnScreen,
        /// An .mp4, or a .gif for a timelapse that skips idle time [default: a new temporary .mp4]
        file: Option<PathBuf>,
    },
}

fn describe(recording: &Recording) -> String {
    let duration = show_duration(Duration::from_secs(
        lifetime(recording.duration).unwrap_or_default().as_secs(),
    ));
    let state = short_form::<RecordingState>(recording.state().as_str_name());
    let sound = if recording.has_sound {
        ", with sound"
    } else {
        ""
    };
    let ending = if recording.ending.is_empty() {
        String::new()
    } else {
        format!("; it ended because {}", recording.ending)
    };
    match recording.state() {
        RecordingState::None => "not recording".to_owned(),
        _ => format!(
            "{state}: {duration}, {}{sound}{ending}",
            show_bytes(recording.size_bytes)
        ),
    }
}

impl Record {
    pub async fn run(self, Context { client, output, .. }: &Context) -> Result<()> {
        let (OnScreen { r#box, screen }, file) = match self {
            Self::Start {
                place: OnScreen { r#box, screen },
                max_rate,
                mute,
                limit,
            } => {
                let request = StartRecordingRequest {
                    r#box,
                    max_rate: max_rate.unwrap_or(0),
                    mute,
                    limit,
                    screen,
                };
                return output.response(
                    client.recorder().start_recording(request).await?.get_ref(),
                    |_| String::new(),
                );
            }
            Self::Status(place) => {
                return output.response(
                    client
                        .recorder()
                        .get_recording(place.request())
                        .await?
                        .get_ref(),
                    describe,
                );
            }
            Self::Stop { place, file } => (place, file),
        };
        let format = match file
            .as_ref()
            .and_then(|file| file.extension())
            .map(|extension| extension.to_string_lossy().to_lowercase())
            .as_deref()
        {
            None | Some("mp4") => VideoFormat::Mp4,
            Some("gif") => VideoFormat::Gif,
            Some(other) => {
                return Err(
                    Error::invalid(format!("a recording cannot be saved as {other}"))
                        .with_hint("name an .mp4 or a .gif; it is still going on"),
                );
            }
        };
        if let Some(file) = &file {
            saving::folder_of(file).context(format_args!("cannot save {}", file.display()))?;
        }
        let request = StopRecordingRequest {
            r#box: r#box.clone(),
            format: format.into(),
            screen,
        };
        let recording = client
            .recorder()
            .stop_recording(request)
            .await?
            .into_inner();
        if !recording.ending.is_empty() {
            note(format_args!(
                "warning: the recording had ended, because {}",
                recording.ending
            ));
        }
        let parts = client
            .files()
            .read_file(ReadFileRequest {
                r#box,
                path: recording.path.clone(),
                ..ReadFileRequest::default()
            })
            .await?;
        let saved = saving::deliver_parts(
            file,
            ".mp4",
            false,
            parts
                .into_inner()
                .map_ok(|part| part.data)
                .map_err(Error::from),
        )
        .await?;
        saved.map_or(Ok(()), |path| {
            output.response(
                &Recording {
                    path: path.display().to_string(),
                    ..recording
                },
                |recording| recording.path.clone(),
            )
        })
    }
}
