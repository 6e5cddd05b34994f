//! Feeding ffmpeg while a recording lasts.

use std::{
    fs::File,
    io::{self, PipeWriter, Write},
    process::Command,
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_desktop::{Film, Still, blocking};
use deskbox_proto::{
    Context, Error, Result,
    units::{show_bytes, show_duration},
};
use tokio::{
    process::Child,
    sync::oneshot,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::sync::CancellationToken;

use super::{Recorder, Reel, SOUND, VIDEO};
use crate::{logs, process::Group, session::User};

pub const LOG: &str = "recorder";
/// A still screen gets a frame this often, which is the most that a crash can lose.
const HEARTBEAT: Duration = Duration::from_secs(1);
const FFMPEG_DEADLINE: Duration = Duration::from_secs(30);
/// ffmpeg is not started again after this many ends in a row, each within [`STEADY`].
const MOST_FAILURES: u32 = 3;
const STEADY: Duration = Duration::from_secs(5);
const MOST_BYTES: u64 = 4 << 30;
const PIPE_BYTES: usize = 1 << 20;
const RESTART_PAUSE: Duration = Duration::from_millis(500);

const APPENDABLE: &str = "-f mpegts -mpegts_copyts 1 -muxdelay 0 -flush_packets 1 -";

impl Recorder {
    /// The desktop comes first.
    pub(super) fn ffmpeg(&self, user: User, reel: &Reel, arguments: &str) -> io::Result<Command> {
        let argv: Vec<_> = "nice -n 10 ffmpeg -nostdin -loglevel error -y"
            .split(' ')
            .chain(arguments.split_whitespace())
            .collect();
        let mut command = self.session.command(user, reel.screen, &argv);
        logs::attach(&mut command, LOG, user)?;
        command.current_dir(reel.path(""));
        Ok(command)
    }

    /// The lock goes to ffmpeg with the file, so that one whose server has crashed finishes before the next begins.
    async fn append_to(&self, reel: &Reel, name: &str, mut command: Command) -> Result<Child> {
        let path = reel.path(name);
        let open = move || {
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .and_then(|file| file.lock().map(|()| file))
                .context("cannot write the recording")
        };
        command.stdout(blocking(FFMPEG_DEADLINE, open).await?);
        tokio::process::Command::from(command)
            .kill_on_drop(true)
            .spawn()
            .context("cannot run ffmpeg")
    }

    /// An error is the reason why it has ended by itself.
    pub(super) async fn record_video(
        &self,
        reel: &Reel,
        stop: &CancellationToken,
        begun: oneshot::Sender<()>,
    ) -> Result<()> {
        let arguments = format!(
            "-copyts -probesize 32 -fpsprobesize 0 -f ivf -c:v rawvideo -i - \
             -vf pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709,format=yuv420p \
             -colorspace bt709 -color_primaries bt709 -color_trc iec61966-2-1 -fps_mode passthrough -enc_time_base 1/1000 \
             -c:v libx264 -preset superfast -tune zerolatency -crf 21 -threads 2 -x264-params fps={}:scenecut=0 \
             -force_key_frames expr:isnan(prev_forced_t)+gte(t,prev_forced_t+10) {APPENDABLE}",
            reel.rate
        );
        let (mut begun, mut failures) = (Some(begun), 0);
        loop {
            let (reader, writer) = io::pipe().context("cannot make a pipe")?;
            let _ = rustix::pipe::fcntl_setpipe_size(&writer, PIPE_BYTES);
            let mut command = self
                .ffmpeg(User::agent(), reel, &arguments)
                .context("cannot run ffmpeg")?;
            command.stdin(reader);
            let (mut ffmpeg, since) = (self.append_to(reel, VIDEO, command).await?, Instant::now());
            let fed = self.feed(reel, Arc::new(writer), stop, &mut begun).await;
            let _ = timeout(FFMPEG_DEADLINE, ffmpeg.wait()).await;
            failures = if since.elapsed() < STEADY {
                failures + 1
            } else {
                1
            };
            match fed {
                Ok(ending) => return ending,
                Err(_) if failures < MOST_FAILURES => {}
                Err(error) => {
                    return Err(Error::internal(format!(
                        "{error}; ffmpeg said: {}",
                        logs::read(LOG).unwrap_or_default().last_words()
                    )));
                }
            }
        }
    }

    /// The outer error is ffmpeg's.
    async fn feed(
        &self,
        reel: &Reel,
        pipe: Arc<PipeWriter>,
        stop: &CancellationToken,
        begun: &mut Option<oneshot::Sender<()>>,
    ) -> Result<Result<()>> {
        (&*pipe)
            .write_all(&ivf_header(reel))
            .context("ffmpeg ended")?;
        let (mut film, mut last_time) = (None, None);
        loop {
            let (is_last, taken_at, elapsed) = (
                stop.is_cancelled(),
                Instant::now(),
                reel.elapsed().min(reel.limit),
            );
            if let Some(Ok(still)) = stop_aware(stop, is_last, self.take(reel, &mut film)).await {
                let time = *last_time.insert(timestamp(elapsed, last_time, still.is_eventful));
                let pipe = pipe.clone();
                blocking(FFMPEG_DEADLINE, move || {
                    write_frame(&pipe, time, &still).context("ffmpeg ended")
                })
                .await?;
                begun.take().map(|begun| begun.send(()));
            }
            if is_last {
                return Ok(Ok(()));
            } else if elapsed == reel.limit {
                return Ok(Err(Error::exhausted(format!(
                    "it reached its limit of {}",
                    show_duration(reel.limit)
                ))));
            } else if reel.bytes_of(&[VIDEO, SOUND]) > MOST_BYTES {
                return Ok(Err(Error::exhausted(format!(
                    "it reached {}",
                    show_bytes(MOST_BYTES)
                ))));
            }
            let changed = async {
                sleep_until(taken_at + Duration::from_secs(1) / reel.rate).await;
                if let Some(film) = &mut film {
                    let _ = film.changed().await;
                }
            };
            stop.run_until_cancelled(timeout(HEARTBEAT.min(reel.limit - elapsed), changed))
                .await;
        }
    }

    /// After a failure, the next call looks for the display anew.
    async fn take(&self, reel: &Reel, slot: &mut Option<Film>) -> Result<Still> {
        let mut film = match slot.take() {
            Some(film) => film,
            None => {
                Film::open(
                    self.screens.get(reel.screen).await?.screen.clone(),
                    reel.size(),
                )
                .await?
            }
        };
        film.take().await.inspect(|_| *slot = Some(film))
    }

    /// The sound server stamps its samples with the time of day.
    pub(super) async fn record_sound(&self, reel: &Reel) -> ! {
        if !reel.has_sound {
            std::future::pending::<!>().await
        }
        let start = reel
            .started
            .duration_since(SystemTime::UNIX_EPOCH)
            .unwrap_or_default()
            .as_secs_f64();
        let arguments = format!(
            "-copyts -itsoffset -{start:.3} -f pulse -fragment_size 4096 -i default -c:a aac -b:a 128k -pes_payload_size 0 {APPENDABLE}"
        );
        loop {
            if let Ok(command) = self.ffmpeg(User::desktop(), reel, &arguments)
                && let Ok(mut ffmpeg) = self.append_to(reel, SOUND, command).await
            {
                let _group = ffmpeg.id().map(Group::led_by);
                let _ = ffmpeg.wait().await;
            }
            // Nothing tells us when the sound server is back.
            sleep(RESTART_PAUSE).await;
        }
    }
}

/// A display that is down holds a stop up no longer than a last frame is worth.
async fn stop_aware<T>(
    stop: &CancellationToken,
    is_last: bool,
    work: impl Future<Output = T>,
) -> Option<T> {
    if is_last {
        timeout(HEARTBEAT, work).await.ok()
    } else {
        stop.run_until_cancelled(work).await
    }
}

/// Milliseconds: even for a frame in which something happened, and odd for the others, which a timelapse skips.
fn timestamp(elapsed: Duration, last: Option<u64>, is_eventful: bool) -> u64 {
    let earliest = u64::try_from(elapsed.as_millis())
        .unwrap_or(0)
        .max(last.map_or(0, |last| last + 1));
    earliest + u64::from(earliest.is_multiple_of(2) != is_eventful)
}

/// IVF is the simplest container that gives each frame its own time.
fn ivf_header(reel: &Reel) -> Vec<u8> {
    let [width, height] =
        [reel.size.0, reel.size.1].map(|length| u16::try_from(length).unwrap_or(0).to_le_bytes());
    [
        &b"DKIF\0\0\x20\0BGR\0"[..],
        &width,
        &height,
        &1000u32.to_le_bytes(),
        &1u32.to_le_bytes(),
        &[0; 8],
    ]
    .concat()
}

fn write_frame(mut pipe: &PipeWriter, time: u64, still: &Still) -> io::Result<()> {
    let pixels: &[u8] = bytemuck::cast_slice(&still.pixels);
    pipe.write_all(
        &[
            &u32::try_from(pixels.len()).unwrap_or(0).to_le_bytes()[..],
            &time.to_le_bytes(),
        ]
        .concat(),
    )?;
    pipe.write_all(pixels)
}
