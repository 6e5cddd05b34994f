//! Recordings of screens.
//!
//! A recording is a folder that ffmpeg appends to, in a format that is whole at any length. So it outlives
//! ffmpeg, the display and this server, and even what a stopped box has left can be made into a file.

mod export;
mod tracks;

use std::{
    fs,
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::MAX_SCREENS,
    units::{bounded_count, bounded_term, to_wire},
    v1::{Recording, RecordingState, Size, StartRecordingRequest, StopRecordingRequest},
};
use serde::{Deserialize, Serialize};
use tokio::{
    sync::{Mutex, oneshot},
    task::JoinHandle,
};
use tokio_util::sync::CancellationToken;

use crate::{
    custody::Custodian,
    server::Screens,
    session::{self, ScreenId, Session, state_folder},
};

const FOLDER: &str = "/var/lib/deskbox-recordings";
const VIDEO: &str = "video.ts";
const SOUND: &str = "sound.ts";
const DEFAULT_LIMIT: Duration = Duration::from_secs(12 * 3600);

pub struct Recorder {
    session: Arc<Session>,
    screens: Arc<Screens>,
    custodian: Arc<Custodian>,
    running: [Mutex<Option<Running>>; MAX_SCREENS as usize],
}

struct Running {
    stop: CancellationToken,
    task: JoinHandle<()>,
}

/// One recording, as it is noted in its folder.
#[derive(Clone, Serialize, Deserialize)]
struct Reel {
    screen: ScreenId,
    started: SystemTime,
    size: (u32, u32),
    rate: u32,
    limit: Duration,
    has_sound: bool,
    /// Why it has ended. Empty if it was asked to.
    ending: Option<String>,
    /// The name of the last file that was made of it.
    file: Option<String>,
}

fn folder_of(screen: ScreenId) -> PathBuf {
    PathBuf::from(session::folder(FOLDER)).join(screen.number().to_string())
}

/// Whether a file is the first screen's finished recording.
pub fn has_made(path: &str) -> bool {
    Reel::load(ScreenId::default())
        .and_then(|reel| Some(reel.path(reel.file.as_ref()?)))
        .is_some_and(|made| made.as_os_str() == path)
}

impl Reel {
    fn load(screen: ScreenId) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder_of(screen).join("reel.json")).ok()?).ok()
    }

    fn save(&self) -> Result<()> {
        let (doing, partial) = ("cannot note the recording", self.path("reel.new"));
        fs::write(&partial, serde_json::to_vec(self).context(doing)?).context(doing)?;
        fs::rename(partial, self.path("reel.json")).context(doing)
    }

    fn path(&self, name: &str) -> PathBuf {
        folder_of(self.screen).join(name)
    }

    /// It exists while the recording goes on, and does not outlive a stop of the box.
    fn live_mark(&self) -> PathBuf {
        PathBuf::from(state_folder()).join(self.screen.name("recording"))
    }

    fn size(&self) -> Size {
        Size {
            width: self.size.0,
            height: self.size.1,
        }
    }

    fn elapsed(&self) -> Duration {
        self.started.elapsed().unwrap_or_default()
    }

    fn bytes_of(&self, names: &[&str]) -> u64 {
        names
            .iter()
            .filter_map(|name| self.path(name).metadata().ok())
            .map(|file| file.len())
            .sum()
    }

    fn describe(&self) -> Recording {
        let state = match (self.live_mark().exists(), &self.file) {
            (true, _) => RecordingState::Recording,
            (false, None) => RecordingState::Ended,
            (false, Some(_)) => RecordingState::Stopped,
        };
        let is_live = state == RecordingState::Recording;
        let written = self
            .path(VIDEO)
            .metadata()
            .and_then(|video| video.modified())
            .ok();
        let duration = written.filter(|_| !is_live).map_or(self.elapsed(), |last| {
            last.duration_since(self.started).unwrap_or_default()
        });
        Recording {
            state: state.into(),
            started_at: Some(self.started.into()),
            duration: Some(to_wire(duration)),
            size_bytes: self.file.as_ref().map_or_else(
                || self.bytes_of(&[VIDEO, SOUND]),
                |file| self.bytes_of(&[file]),
            ),
            has_sound: self.has_sound,
            ending: self
                .ending
                .clone()
                .or((!is_live).then(|| "the box stopped".to_owned()))
                .unwrap_or_default(),
            path: self
                .file
                .as_ref()
                .map(|file| self.path(file).display().to_string())
                .unwrap_or_default(),
        }
    }
}

impl Recorder {
    /// Carries on with the recordings that the last server had.
    pub fn resume(
        session: Arc<Session>,
        screens: Arc<Screens>,
        custodian: Arc<Custodian>,
    ) -> Arc<Self> {
        let recorder = Arc::new(Self {
            session,
            screens,
            custodian,
            running: Default::default(),
        });
        for reel in ScreenId::first(MAX_SCREENS)
            .filter_map(Reel::load)
            .filter(|reel| reel.live_mark().exists())
        {
            let mut slot = recorder.running[reel.screen.index()]
                .try_lock()
                .expect("nobody else has it yet");
            *slot = Some(recorder.run(reel, oneshot::channel().0));
        }
        recorder
    }

    /// `begun` is sent once ffmpeg has taken a frame.
    fn run(self: &Arc<Self>, mut reel: Reel, begun: oneshot::Sender<()>) -> Running {
        let (recorder, stop) = (self.clone(), CancellationToken::new());
        let stopping = stop.clone();
        self.custodian.set_recording(reel.screen.number(), true);
        let task = tokio::spawn(async move {
            let ended = tokio::select! {
                ended = recorder.record_video(&reel, &stopping, begun) => ended,
                never = recorder.record_sound(&reel) => match never {},
            };
            reel.ending = Some(ended.err().map(|error| error.message).unwrap_or_default());
            let _ = reel.save();
            let _ = fs::remove_file(reel.live_mark());
            recorder
                .custodian
                .set_recording(reel.screen.number(), false);
        });
        Running { stop, task }
    }

    pub fn describe(&self, screen: ScreenId) -> Recording {
        Reel::load(screen).map_or_else(
            || Recording {
                state: RecordingState::None.into(),
                ..Recording::default()
            },
            |reel| reel.describe(),
        )
    }

    pub async fn start(self: Arc<Self>, request: StartRecordingRequest) -> Result<Recording> {
        let screen = ScreenId::try_from(request.screen)?;
        let rate = bounded_count("max_rate", request.max_rate, 15, 60)?;
        let limit = bounded_term("limit", request.limit, DEFAULT_LIMIT)?;
        if !self.session.has_program("ffmpeg") {
            return Err(
                Error::unsupported("recording needs ffmpeg, which this box lacks").with_hint(
                    match session::attached() {
                        Some(_) => "install it on that desktop",
                        None => "start a box without --minimal, or with --package ffmpeg",
                    },
                ),
            );
        }
        let mut slot = self.running[screen.index()].lock().await;
        let save_it = "`deskbox record stop BOX FILE` saves it";
        match self.describe(screen) {
            last if last.state() == RecordingState::Recording => {
                return Err(
                    Error::precondition("the screen is being recorded already").with_hint(save_it)
                );
            }
            last if last.state() == RecordingState::Ended && last.size_bytes > 0 => {
                return Err(Error::precondition(format!(
                    "the screen's last recording has not been saved; it ended because {}",
                    last.ending
                ))
                .with_hint(save_it));
            }
            _ => {}
        }
        let Size { width, height } = self.screens.get(screen).await?.screen.size();
        let has_sound = !request.mute && session::programs()?.contains_key("audio");
        let reel = Reel {
            screen,
            started: SystemTime::now(),
            size: (width, height),
            rate,
            limit,
            has_sound,
            ending: None,
            file: None,
        };
        let _ = fs::remove_dir_all(folder_of(screen));
        fs::create_dir_all(folder_of(screen)).context(FOLDER)?;
        reel.save()?;
        fs::write(reel.live_mark(), "").context(state_folder())?;
        let (begun, first_frame) = oneshot::channel();
        let running = self.run(reel, begun);
        if first_frame.await.is_err() {
            let _ = running.task.await;
            return Err(Error::precondition(format!(
                "cannot record: {}",
                self.describe(screen).ending
            )));
        }
        *slot = Some(running);
        Ok(self.describe(screen))
    }

    pub async fn stop(self: Arc<Self>, request: StopRecordingRequest) -> Result<Recording> {
        let screen = ScreenId::try_from(request.screen)?;
        let mut slot = self.running[screen.index()].lock().await;
        if let Some(Running { stop, task }) = slot.take() {
            stop.cancel();
            let _ = task.await;
        }
        let mut reel = Reel::load(screen).ok_or_else(|| {
            Error::precondition("the screen has not been recorded")
                .with_hint("`deskbox record start BOX` begins")
        })?;
        let made = self.export(&reel, request.format()).await;
        // One that cannot be read must not keep the screen from being recorded again.
        reel.file = made.clone().ok().or(reel.file).or(Some(VIDEO.to_owned()));
        reel.save()?;
        made.map(|_| reel.describe())
    }
}
