//! The clipboard through the Clipboard portal, which has no primary selection.

use std::{sync::Arc, time::Instant};

use deskbox_proto::{Error, Result};
use futures::StreamExt;
use parking_lot::Mutex;
use zbus::{OwnedFd, OwnedObjectPath};

use super::{CLIPBOARD, Portal, Results, field};
use crate::{
    SessionBus,
    activity::{Activity, Event},
    backend::{Contents, Selection, Selections, TEXT},
    clipboard::{self, MAX_TYPES, STEP_DEADLINE, pipes},
    session_bus::Options,
};

pub struct Shared {
    state: Mutex<State>,
    activity: Arc<Activity>,
}

#[derive(Default)]
struct State {
    /// What another program offers. It is absent while the clipboard is ours.
    theirs: Option<Vec<String>>,
    ours: Contents,
    changes: u64,
}

pub struct PortalClipboard {
    pub(super) portal: Arc<Portal>,
    pub(super) shared: Arc<Shared>,
}

/// Keeps up with the clipboard's owner, and serves what we offer.
pub async fn follow(
    bus: &SessionBus,
    session: &OwnedObjectPath,
    activity: Arc<Activity>,
) -> Result<Arc<Shared>> {
    let mut signals = bus
        .listen(&format!("type='signal',interface='{}'", CLIPBOARD[2]))
        .await?;
    let shared = Arc::new(Shared {
        state: Mutex::default(),
        activity,
    });
    let (bus, session, own) = (bus.clone(), session.clone(), shared.clone());
    tokio::spawn(async move {
        let mut signals = std::pin::pin!(signals.by_ref().take_until(own.activity.closed()));
        while let Some(Ok(signal)) = signals.next().await {
            if let Ok((_, mut about)) = signal.body().deserialize::<(OwnedObjectPath, Results)>() {
                // GNOME wraps the list in a structure.
                let types = about.remove("mime_types").and_then(|list| {
                    Vec::<String>::try_from(list.try_clone().ok()?)
                        .ok()
                        .or_else(|| Some(<(Vec<String>,)>::try_from(list).ok()?.0))
                });
                let mut state = own.state.lock();
                state.theirs = (field(&mut about, "session_is_owner") != Some(true))
                    .then(|| types.into_iter().flatten().take(MAX_TYPES).collect());
                state.changes += 1;
                drop(state);
                own.activity.record(Event::Copied);
            } else if let Ok((_, name, serial)) = signal
                .body()
                .deserialize::<(OwnedObjectPath, String, u32)>()
            {
                let (bus, session, own) = (bus.clone(), session.clone(), own.clone());
                tokio::task::spawn_blocking(move || {
                    let (pipe, forms) = (
                        bus.wait(bus.call::<OwnedFd>(
                            CLIPBOARD,
                            "SelectionWrite",
                            (&session, serial),
                        )),
                        own.state.lock().ours.clone(),
                    );
                    let is_taken = pipe
                        .is_ok_and(|pipe| pipes::give(&forms, &name, pipe.into(), &own.activity));
                    bus.wait(bus.call::<()>(
                        CLIPBOARD,
                        "SelectionWriteDone",
                        (&session, serial, is_taken),
                    ))
                });
            }
        }
    });
    Ok(shared)
}

impl PortalClipboard {
    fn names(&self) -> Vec<String> {
        let state = self.shared.state.lock();
        state
            .theirs
            .clone()
            .unwrap_or_else(|| state.ours.iter().map(|(name, _)| name.clone()).collect())
    }
}

impl Selections for PortalClipboard {
    fn has(&self, selection: Selection) -> bool {
        matches!(selection, Selection::Clipboard)
    }

    fn types(&self, _: Selection) -> Result<Vec<String>> {
        Ok(clipboard::mime_types(self.names()))
    }

    fn read(&self, _: Selection, mime_type: &str, limit: usize) -> Result<Vec<u8>> {
        let name = if mime_type == TEXT {
            clipboard::best_text(&self.names())
        } else {
            mime_type
        };
        // The portal does not give back what we offer.
        if let State {
            theirs: None, ours, ..
        } = &*self.shared.state.lock()
        {
            return Ok(ours
                .iter()
                .find(|(known, _)| known == name)
                .map(|(_, data)| data.to_vec())
                .unwrap_or_default());
        }
        let pipe: OwnedFd =
            self.portal
                .call(CLIPBOARD, "SelectionRead", (&self.portal.session, name))?;
        Ok(clipboard::as_utf8(name, pipes::take(pipe.into(), limit)?))
    }

    fn offer(&self, _: Selection, contents: Contents) -> Result<()> {
        let Shared { state, activity } = &*self.shared;
        // It cannot be emptied, so it gets an empty text.
        let forms = clipboard::under_all_names(if contents.is_empty() {
            vec![(TEXT.to_owned(), "".into())]
        } else {
            contents
        });
        let names: Vec<_> = forms.iter().map(|(name, _)| name.clone()).collect();
        state.lock().ours = forms;
        let before = state.lock().changes;
        self.portal.call::<()>(
            CLIPBOARD,
            "SetSelection",
            (
                &self.portal.session,
                Options::from([("mime_types", names.into())]),
            ),
        )?;
        let changed = activity.until(Instant::now() + STEP_DEADLINE, || {
            Ok((state.lock().changes > before).then_some(()))
        })?;
        changed.ok_or_else(|| Error::timeout("the desktop did not take the clipboard's contents"))
    }
}
