//! The XDG desktop portals, through which GNOME and KDE share a screen once its owner agrees.

mod clipboard;
mod frames;
mod input;

use std::{
    collections::HashMap, fs, io::Write, os::unix::fs::OpenOptionsExt, path::Path, sync::Arc,
    time::Duration,
};

use deskbox_proto::{Context, Error, Result, guard, v1::Rect};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Serialize;
use zbus::{DynamicType, OwnedObjectPath, OwnedVariant};

use crate::{
    SessionBus, Wishes,
    canvas::{Canvas, from_corner},
    devices::Devices,
    session_bus::{Options, Place},
};

/// How long the owner has to answer.
pub const CONSENT_DEADLINE: Duration = Duration::from_secs(60);

const NAME: &str = "org.freedesktop.portal.Desktop";
const PATH: &str = "/org/freedesktop/portal/desktop";
const REMOTE_DESKTOP: Place = [NAME, PATH, "org.freedesktop.portal.RemoteDesktop"];
const SCREEN_CAST: Place = [NAME, PATH, "org.freedesktop.portal.ScreenCast"];
const CLIPBOARD: Place = [NAME, PATH, "org.freedesktop.portal.Clipboard"];
const SESSION: &str = "org.freedesktop.portal.Session";
const KEYBOARD_AND_POINTER: u32 = 3;
const MONITORS: u32 = 1;
const UNTIL_REVOKED: u32 = 2;

type Results = HashMap<String, OwnedVariant>;

pub struct Portal {
    bus: SessionBus,
    session: OwnedObjectPath,
    /// Each monitor's PipeWire node, and its place.
    streams: Vec<(u32, Rect)>,
    /// Absent where the portal has no input to give.
    may_control: Option<bool>,
    clipboard: Option<Arc<clipboard::Shared>>,
    readers: Mutex<Vec<frames::Reader>>,
}

fn field<T: TryFrom<OwnedVariant>>(results: &mut Results, name: &str) -> Option<T> {
    results.remove(name)?.try_into().ok()
}

/// Makes a call whose answer comes later, as a signal.
async fn request<Body: Serialize + DynamicType>(
    bus: &SessionBus,
    place: Place<'_>,
    method: &str,
    body: Body,
) -> Result<Results> {
    let mut responses = bus
        .listen("type='signal',interface='org.freedesktop.portal.Request',member='Response'")
        .await?;
    let handle: OwnedObjectPath = bus.call(place, method, body).await?;
    let response = async {
        while let Some(Ok(signal)) = responses.next().await {
            if signal
                .header()
                .path()
                .is_some_and(|path| path.as_str() == handle.as_str())
            {
                return signal.body().deserialize::<(u32, Results)>().ok();
            }
        }
        None
    };
    match tokio::time::timeout(CONSENT_DEADLINE, response).await {
        Ok(Some((0, results))) => Ok(results),
        Ok(Some((1, _))) => Err(Error::denied("the desktop's owner refused to share it")),
        Ok(_) => Err(
            Error::precondition(format!("the desktop's portal broke off at {method}"))
                .with_hint("check that PipeWire runs"),
        ),
        Err(_) => {
            let _ = bus
                .call::<()>(
                    [NAME, &handle, "org.freedesktop.portal.Request"],
                    "Close",
                    (),
                )
                .await;
            Err(
                Error::timeout("nobody answered the desktop's question about sharing it")
                    .with_hint("allow it in the dialog on that desktop"),
            )
        }
    }
}

fn keep_token(path: &Path, token: &str) -> Result<()> {
    let file = fs::File::options()
        .create(true)
        .write(true)
        .truncate(true)
        .mode(0o600)
        .open(path);
    file.and_then(|mut file| file.write_all(token.as_bytes()))
        .context(path.display())
}

fn streams_of(results: &mut Results) -> Result<Vec<(u32, Rect)>> {
    let streams: Vec<(u32, Results)> = field(results, "streams").unwrap_or_default();
    let is_alone = streams.len() == 1;
    let read = |(node, mut about): (u32, Results)| {
        let (width, height): (i32, i32) = field(&mut about, "size")?;
        let (x, y) = field(&mut about, "position").or(is_alone.then_some((0, 0)))?;
        Some((
            node,
            Rect {
                x,
                y,
                width: width.unsigned_abs(),
                height: height.unsigned_abs(),
            },
        ))
    };
    let streams = streams.into_iter().map(read).collect::<Option<Vec<_>>>();
    let (nodes, places): (Vec<_>, Vec<_>) = streams
        .ok_or_else(|| Error::unsupported("the portal does not tell where its monitors are"))?
        .into_iter()
        .unzip();
    Ok(nodes.into_iter().zip(from_corner(&places)).collect())
}

impl Portal {
    pub fn open(wishes: &Wishes, canvas: &Arc<Canvas>) -> Result<Arc<Self>> {
        frames::check_tools()?;
        let portal =
            Arc::new(tokio::runtime::Handle::current().block_on(Self::start(wishes, canvas))?);
        canvas.arrange(portal.streams.iter().map(|(_, place)| *place).collect())?;
        for &(node, place) in &portal.streams {
            let remote: zbus::OwnedFd = portal.call(
                SCREEN_CAST,
                "OpenPipeWireRemote",
                (&portal.session, Options::new()),
            )?;
            portal.readers.lock().push(frames::Reader::start(
                remote.into(),
                node,
                place,
                canvas.clone(),
            )?);
        }
        Ok(portal)
    }

    async fn start(wishes: &Wishes, canvas: &Arc<Canvas>) -> Result<Self> {
        let bus = SessionBus::open().await?;
        bus.get::<u32>(SCREEN_CAST, "version").await.map_err(|_| {
            Error::unsupported("the compositor gives its screen neither through wlr-screencopy nor through the ScreenCast portal")
                .with_hint("install xdg-desktop-portal and the desktop's own, such as xdg-desktop-portal-gnome or xdg-desktop-portal-kde")
        })?;
        let has_input = !wishes.uinput && bus.get::<u32>(REMOTE_DESKTOP, "version").await.is_ok();
        let leader = if has_input {
            REMOTE_DESKTOP
        } else {
            SCREEN_CAST
        };
        // Each portal refuses the other's token.
        let token_file =
            wishes
                .restore_token
                .with_extension(if has_input { "control" } else { "view" });
        let named = |mut options: Options<'static>| {
            options.insert(
                "handle_token",
                format!("deskbox{}", guard::random_hex::<8>()?).into(),
            );
            Ok::<_, Error>(options)
        };
        let mut made = request(
            &bus,
            leader,
            "CreateSession",
            (named([("session_handle_token", "deskbox".into())].into())?,),
        )
        .await?;
        let session = field::<String>(&mut made, "session_handle")
            .and_then(|path| OwnedObjectPath::try_from(path).ok());
        let session = session.ok_or_else(|| Error::internal("the portal made no session"))?;

        let mut lasting = Options::from([("persist_mode", UNTIL_REVOKED.into())]);
        lasting.extend(
            fs::read_to_string(&token_file)
                .ok()
                .map(|token| ("restore_token", token.trim().to_owned().into())),
        );
        let mut sources = Options::from([("types", MONITORS.into()), ("multiple", true.into())]);
        if has_input {
            lasting.insert("types", KEYBOARD_AND_POINTER.into());
            request(
                &bus,
                REMOTE_DESKTOP,
                "SelectDevices",
                (&session, named(lasting)?),
            )
            .await?;
        } else {
            sources.extend(lasting);
        }
        request(
            &bus,
            SCREEN_CAST,
            "SelectSources",
            (&session, named(sources)?),
        )
        .await?;
        let has_clipboard = has_input
            && bus
                .call::<()>(CLIPBOARD, "RequestClipboard", (&session, Options::new()))
                .await
                .is_ok();
        let clipboard = if has_clipboard {
            Some(clipboard::follow(&bus, &session, canvas.activity.clone()).await?)
        } else {
            None
        };
        let mut closings = bus
            .listen(&format!(
                "type='signal',interface='{SESSION}',member='Closed'"
            ))
            .await?;

        let mut granted = request(
            &bus,
            leader,
            "Start",
            (&session, "", named(Options::new())?),
        )
        .await?;
        match field::<String>(&mut granted, "restore_token") {
            Some(token) => keep_token(&token_file, &token)?,
            None => drop(fs::remove_file(&token_file)),
        }
        let (activity, closer, path) = (canvas.activity.clone(), bus.clone(), session.clone());
        tokio::spawn(async move {
            tokio::select! {
                () = activity.closed() => drop(closer.call::<()>([NAME, &path, SESSION], "Close", ()).await),
                // The owner has stopped the sharing, and is asked before it starts again.
                Some(Ok(_)) = closings.next() => drop(fs::remove_file(token_file)),
            }
            activity.close();
        });
        Ok(Self {
            streams: streams_of(&mut granted)?,
            may_control: has_input.then(|| {
                field::<u32>(&mut granted, "devices")
                    .is_some_and(|devices| devices & KEYBOARD_AND_POINTER == KEYBOARD_AND_POINTER)
            }),
            clipboard: clipboard.filter(|_| field(&mut granted, "clipboard_enabled") == Some(true)),
            readers: Mutex::default(),
            bus,
            session,
        })
    }

    fn call<T: serde::de::DeserializeOwned + zbus::Type>(
        &self,
        place: Place<'_>,
        method: &str,
        body: impl Serialize + DynamicType,
    ) -> Result<T> {
        self.bus.wait(self.bus.call(place, method, body))
    }

    /// Nothing where the portal has no input to give, and an error where the owner has kept it back.
    pub fn devices(self: &Arc<Self>, is_scaled: bool) -> Option<Result<Box<dyn Devices>>> {
        Some(match self.may_control? {
            true => input::PortalDevices::new(self.clone(), is_scaled)
                .map(|devices| Box::new(devices) as _),
            false => Err(Error::denied(
                "the desktop's owner shares its picture, and not its pointer and keyboard",
            )
            .with_hint("attach it again with --forget, and allow interaction in the dialog")),
        })
    }

    pub fn clipboard(self: &Arc<Self>) -> Option<clipboard::PortalClipboard> {
        Some(clipboard::PortalClipboard {
            portal: self.clone(),
            shared: self.clipboard.clone()?,
        })
    }

    /// Why frames do not come, if that is known.
    pub fn complaint(&self) -> Option<Error> {
        self.readers
            .lock()
            .iter_mut()
            .find_map(frames::Reader::complaint)
    }
}
