//! Windows through the scripts of KWin 6, which is how it lets other programs see them.

use std::{
    collections::HashMap,
    io::Write,
    sync::Arc,
    time::{Duration, Instant},
};

use deskbox_proto::{
    Context, Error, Result,
    boot::stretched,
    text,
    v1::{Rect, Window, WindowChange},
};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;

use crate::{
    SessionBus,
    activity::{Activity, Event},
    backend::{MAX_WINDOW_TEXT, MAX_WINDOWS, Windows},
    session_bus::Place,
};

const NAME: &str = "org.kde.KWin";
const SCRIPTING: Place = [NAME, "/Scripting", "org.kde.kwin.Scripting"];
const WATCHER: &str = "deskbox-windows";
const CHANGER: &str = "deskbox-change";
const FIRST_WORD_DEADLINE: Duration = Duration::from_secs(3);

#[derive(Deserialize)]
struct Told {
    key: String,
    title: String,
    class: String,
    pid: u32,
    frame: (i32, i32, u32, u32),
    client: (i32, i32, u32, u32),
    active: bool,
    minimized: bool,
    maximized: bool,
    dialog: bool,
}

#[derive(Default)]
struct Listed {
    /// Absent until the script has spoken.
    windows: Option<Vec<Window>>,
    /// Ours, by KWin's own.
    ids: HashMap<String, u32>,
    count: u32,
}

pub struct Kwin {
    bus: SessionBus,
    listed: Arc<Mutex<Listed>>,
}

impl Listed {
    fn take_in(&mut self, all: Vec<Told>) {
        self.ids
            .retain(|key, _| all.iter().any(|told| told.key == *key));
        let rect = |(x, y, width, height)| {
            Some(Rect {
                x,
                y,
                width,
                height,
            })
        };
        let window = |told: Told| Window {
            id: *self.ids.entry(told.key).or_insert_with(|| {
                self.count += 1;
                self.count
            }),
            title: text::shorten(&told.title, MAX_WINDOW_TEXT),
            class: text::shorten(&told.class, MAX_WINDOW_TEXT),
            pid: told.pid,
            frame: rect(told.frame),
            client: rect(told.client),
            active: told.active,
            minimized: told.minimized,
            maximized: told.maximized,
            dialog: told.dialog,
        };
        self.windows = Some(all.into_iter().take(MAX_WINDOWS).map(window).collect());
    }
}

impl Kwin {
    pub fn find(activity: &Arc<Activity>) -> Option<Arc<Self>> {
        std::env::var("XDG_CURRENT_DESKTOP")
            .ok()
            .filter(|desktops| desktops.contains("KDE"))?;
        Self::connect(
            tokio::runtime::Handle::current()
                .block_on(SessionBus::open())
                .ok()?,
            activity.clone(),
        )
        .ok()
    }

    fn connect(bus: SessionBus, activity: Arc<Activity>) -> Result<Arc<Self>> {
        let mut calls =
            bus.wait(bus.listen("type='method_call',interface='org.deskbox.Windows'"))?;
        let kwin = Self {
            bus: bus.clone(),
            listed: Arc::default(),
        };
        let own_name = bus
            .connection
            .unique_name()
            .map(ToString::to_string)
            .unwrap_or_default();
        let watcher = format!("{WATCHER}{own_name}");
        kwin.run(
            &watcher,
            &format!(
                "const DESKBOX = {own_name:?};\n{}",
                include_str!("watch.js")
            ),
        )?;
        let (listed, listener) = (kwin.listed.clone(), activity.clone());
        tokio::spawn(async move {
            let mut calls = std::pin::pin!(calls.by_ref().take_until(listener.closed()));
            while let Some(Ok(call)) = calls.next().await {
                if let Some(told) = call
                    .body()
                    .deserialize::<String>()
                    .ok()
                    .and_then(|json| serde_json::from_str(&json).ok())
                {
                    listed.lock().take_in(told);
                    listener.record(Event::Windows);
                }
                let _ = bus.connection.reply(&call.header(), &()).await;
            }
            bus.call::<bool>(SCRIPTING, "unloadScript", watcher).await
        });
        let has_spoken = || Ok(kwin.listed.lock().windows.is_some().then_some(()));
        activity
            .until(Instant::now() + stretched(FIRST_WORD_DEADLINE), has_spoken)?
            .ok_or_else(|| Error::unsupported("KWin is older than 6"))?;
        Ok(Arc::new(kwin))
    }

    /// Returns once KWin has run it.
    fn run(&self, name: &str, script: &str) -> Result<()> {
        let doing = "cannot write a script for KWin";
        let mut file = tempfile::NamedTempFile::new().context(doing)?;
        file.write_all(script.as_bytes()).context(doing)?;
        self.bus.wait(async {
            let number: i32 = self
                .bus
                .call(
                    SCRIPTING,
                    "loadScript",
                    (file.path().to_string_lossy(), name),
                )
                .await?;
            self.bus
                .call(
                    [
                        NAME,
                        &format!("/Scripting/Script{number}"),
                        "org.kde.kwin.Script",
                    ],
                    "run",
                    (),
                )
                .await
        })
    }

    /// Only KWin's own key, numbers and our words go into a script.
    fn with_window(&self, window: &Window, statements: &str) -> Result<()> {
        let key = self
            .listed
            .lock()
            .ids
            .iter()
            .find(|(_, id)| **id == window.id)
            .map(|(key, _)| serde_json::json!(key))
            .unwrap_or_default();
        let name = format!("{CHANGER}-{}", std::process::id());
        let ran = self.run(&name, &format!("for (const window of workspace.stackingOrder) if (String(window.internalId) === {key}) {{ {statements} }}"));
        self.bus
            .wait(self.bus.call::<bool>(SCRIPTING, "unloadScript", name))
            .and(ran)
    }
}

impl Windows for Kwin {
    fn list(&self) -> Result<Vec<Window>> {
        Ok(self.listed.lock().windows.clone().unwrap_or_default())
    }

    fn change(&self, window: &Window, change: WindowChange) -> Result<()> {
        self.with_window(
            window,
            match change {
                WindowChange::Close => "window.closeWindow();",
                WindowChange::Minimize => "window.minimized = true;",
                WindowChange::Maximize => {
                    "window.minimized = false; window.setMaximize(true, true);"
                }
                WindowChange::Restore if !window.minimized => "window.setMaximize(false, false);",
                WindowChange::Unspecified | WindowChange::Focus | WindowChange::Restore => {
                    "window.minimized = false; workspace.activeWindow = window;"
                }
            },
        )
    }

    fn place(
        &self,
        window: &Window,
        Rect {
            x,
            y,
            width,
            height,
        }: Rect,
    ) -> Result<()> {
        let corner = "workspace.virtualScreenGeometry";
        self.with_window(window, &format!("window.frameGeometry = {{ x: {corner}.x + {x}, y: {corner}.y + {y}, width: {width}, height: {height} }};"))
    }
}
