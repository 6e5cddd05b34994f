//! A portal's frames. They come over PipeWire, whose library a static program cannot load, so GStreamer reads them.

use std::{
    io::Read,
    os::fd::OwnedFd,
    process::{Child, Command, Stdio},
    sync::Arc,
};

use deskbox_proto::{Context, Error, Result, text, v1::Rect};

use crate::{canvas::Canvas, start_thread};

const PROGRAM: &str = "gst-launch-1.0";
const PACKAGES: &str =
    "install gstreamer1.0-tools, gstreamer1.0-pipewire and gstreamer1.0-plugins-base";

pub struct Reader(Child);

/// Before the owner is asked anything.
pub fn check_tools() -> Result<()> {
    let has = |element| {
        Command::new("gst-inspect-1.0")
            .args(["--exists", element])
            .status()
            .is_ok_and(|status| status.success())
    };
    match ["pipewiresrc", "videoconvert"]
        .into_iter()
        .find(|element| !has(element))
    {
        None => Ok(()),
        Some(element) => Err(Error::unsupported(format!(
            "this desktop gives its screen through a portal, which takes GStreamer's {element}"
        ))
        .with_hint(PACKAGES)),
    }
}

impl Reader {
    pub fn start(remote: OwnedFd, node: u32, place: Rect, canvas: Arc<Canvas>) -> Result<Self> {
        let Rect { width, height, .. } = place;
        // The queue keeps only the newest frame while we are busy or resting.
        let pipeline = format!(
            "-q pipewiresrc fd=0 path={node} always-copy=true ! video/x-raw ! queue leaky=downstream max-size-buffers=1 max-size-bytes=0 max-size-time=0 \
             ! videoconvert ! videoscale add-borders=false ! video/x-raw,format=BGRx,width={width},height={height} ! fdsink sync=false"
        );
        let mut command = Command::new(PROGRAM);
        command
            .args(pipeline.split_whitespace())
            .stdin(remote)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut reader = Self(command.spawn().context(PROGRAM)?);
        let mut frames = reader.0.stdout.take().expect("it is piped");
        let _ = rustix::pipe::fcntl_setpipe_size(&frames, 1 << 20);
        start_thread("portal-frames", move || {
            let mut pixels = vec![0; width as usize * height as usize];
            while frames
                .read_exact(bytemuck::cast_slice_mut(&mut pixels))
                .is_ok()
            {
                canvas.paint(place, &pixels, 0..usize::MAX);
                let _ = canvas.activity.rest();
            }
            canvas.activity.close();
        })?;
        Ok(reader)
    }

    /// Ends it, and gives what it said.
    pub fn complaint(&mut self) -> Option<Error> {
        let mut said = String::new();
        self.0.kill().ok()?;
        self.0.stderr.take()?.read_to_string(&mut said).ok()?;
        Some(Error::precondition(format!(
            "the portal's frames cannot be read: {}",
            text::shorten(said.lines().next()?, 300)
        )))
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
