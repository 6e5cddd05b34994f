//! Making a file of a recording.

use std::process::Stdio;

use deskbox_proto::{Context, Error, Result, units::LONGEST_WAIT, v1::VideoFormat};
use tokio::{process::Command, time::timeout};

use super::{Recorder, Reel, SOUND, VIDEO, tracks::LOG};
use crate::{logs, session::User};

/// A timelapse shows a still screen for no longer than this, before it is sped up.
const LONGEST_PAUSE_SECONDS: f64 = 1.5;
const LEAST_SPEED: f64 = 1.5;
const LONGEST_TIMELAPSE_SECONDS: f64 = 55.0;
const TIMELAPSE_WIDTH: u32 = 960;
/// The clock of an MPEG transport stream.
const TICKS_PER_MILLISECOND: u32 = 90;

impl Recorder {
    /// Gives the file's name.
    pub(super) async fn export(&self, reel: &Reel, format: VideoFormat) -> Result<String> {
        if reel.bytes_of(&[VIDEO]) == 0 {
            return Err(Error::precondition("the recording has no frame"));
        }
        let (name, passes) = match format {
            VideoFormat::Gif => (
                "recording.gif",
                timelapse(self.eventful_seconds(reel).await?).into(),
            ),
            _ => {
                let sound = if reel.bytes_of(&[SOUND]) > 0 {
                    format!("-i {SOUND}")
                } else {
                    String::new()
                };
                (
                    "recording.mp4",
                    vec![format!(
                        "-copyts -i {VIDEO} {sound} -c copy -movflags +faststart recording.mp4"
                    )],
                )
            }
        };
        for arguments in passes {
            let mut ffmpeg = Command::from(
                self.ffmpeg(User::agent(), reel, &arguments)
                    .context("cannot run ffmpeg")?,
            );
            let status = timeout(LONGEST_WAIT, ffmpeg.kill_on_drop(true).status()).await;
            if !status
                .map_err(|_| Error::timeout("ffmpeg did not finish within 10m"))?
                .context("cannot run ffmpeg")?
                .success()
            {
                let said = logs::read(LOG).unwrap_or_default().last_words();
                return Err(
                    Error::precondition(format!("ffmpeg could not make the file: {said}"))
                        .with_hint(format!(
                            "the recording is kept in {}",
                            reel.path(VIDEO).display()
                        )),
                );
            }
        }
        Ok(name.to_owned())
    }

    /// How long it lasts with its pauses cut short.
    async fn eventful_seconds(&self, reel: &Reel) -> Result<f64> {
        let argv = [
            "ffprobe",
            "-loglevel",
            "error",
            "-show_entries",
            "packet=pts",
            "-of",
            "default=nw=1:nk=1",
            VIDEO,
        ];
        let mut ffprobe = Command::from(self.session.command(User::agent(), reel.screen, &argv));
        let listed = ffprobe
            .current_dir(reel.path(""))
            .stderr(Stdio::null())
            .output()
            .await
            .context("cannot run ffprobe")?;
        let listed = String::from_utf8_lossy(&listed.stdout);
        let times = listed.lines().filter_map(|ticks| {
            u32::try_from(ticks.parse::<u64>().ok()? / u64::from(TICKS_PER_MILLISECOND)).ok()
        });
        let eventful: Vec<_> = times
            .filter(|time| time.is_multiple_of(2))
            .map(|time| f64::from(time) / 1000.0)
            .collect();
        Ok(eventful
            .windows(2)
            .map(|pair| (pair[1] - pair[0]).min(LONGEST_PAUSE_SECONDS))
            .sum())
    }
}

/// One pass finds the colours and the next uses them, since a single pass would hold every frame in memory.
fn timelapse(seconds: f64) -> [String; 2] {
    let speed = LEAST_SPEED.max(seconds / LONGEST_TIMELAPSE_SECONDS);
    let frames = format!(
        "select='not(mod(round(pts/{TICKS_PER_MILLISECOND}),2))',\
         setpts='if(N,PREV_OUTPTS+min(PTS-PREV_INPTS,{LONGEST_PAUSE_SECONDS}/TB)/{speed},0)',\
         fps=10:round=up:eof_action=pass,scale='min(iw,{TIMELAPSE_WIDTH})':-1:flags=lanczos"
    );
    [
        format!("-copyts -i {VIDEO} -vf {frames},palettegen -update 1 palette.png"),
        format!(
            "-copyts -i {VIDEO} -i palette.png -lavfi {frames}[frames];[frames][1]paletteuse=dither=none:diff_mode=rectangle -final_delay 200 recording.gif"
        ),
    ]
}
