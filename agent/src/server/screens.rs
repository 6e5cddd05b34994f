//! Keeps the server connected to each screen's display through its restarts.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use deskbox_desktop::{Display, Screen};
use deskbox_elements::References;
use deskbox_proto::{
    Error, Result,
    boot::{Boot, MAX_SCREENS, stretched},
};
use tokio::sync::watch;

use crate::{
    attached::Loan,
    control::{self, Request},
    custody::Custodian,
    desk::{BrowserLink, Desk},
    logs,
    session::{self, ScreenId, state_folder},
};

/// Generous, because many boxes may be starting on few cores.
const PAINT_PATIENCE: Duration = Duration::from_secs(30);
const CONNECT_DEADLINE: Duration = Duration::from_secs(40);
/// Init learns of a dead display a moment after we do, and until then says that it is up.
const RECONNECT_PAUSE: Duration = Duration::from_millis(10);
const WALLPAPER_FOLDER: &str = "/var/lib";

#[derive(Clone)]
struct Connected {
    desk: Arc<Desk>,
    painted: bool,
}

pub struct Screens {
    displays: [OnceLock<watch::Receiver<Option<Connected>>>; MAX_SCREENS as usize],
    /// It takes the place of `displays` on somebody's own desktop.
    pub loan: Option<Arc<Loan>>,
    references: Arc<References>,
    custodian: Arc<Custodian>,
    /// The numbers of the screens that have started, in order.
    pub started: watch::Sender<Vec<u32>>,
}

impl Screens {
    pub fn new(custodian: Arc<Custodian>) -> Self {
        let references = Arc::new(References::new(
            format!("{}/references", state_folder()).into(),
        ));
        Self {
            loan: session::attached().map(|attached| Loan::new(attached, references.clone())),
            custodian,
            started: watch::Sender::default(),
            displays: Default::default(),
            references,
        }
    }

    /// Starts a screen, unless that has been done.
    pub fn connect(&self, id: ScreenId) {
        self.displays[id.index()].get_or_init(|| {
            let (sender, receiver) = watch::channel(None);
            if self.loan.is_none() {
                tokio::spawn(stay_connected(
                    id,
                    sender,
                    self.references.clone(),
                    self.custodian.clone(),
                ));
            }
            self.started.send_modify(|started| {
                started.insert(
                    started.partition_point(|other| *other < id.number()),
                    id.number(),
                )
            });
            receiver
        });
    }

    /// A call that comes while the screen starts or restarts waits for it.
    pub async fn get(&self, id: ScreenId) -> Result<Arc<Desk>> {
        Ok(self.connected(id).await?.desk)
    }

    fn running(&self) -> Vec<Arc<Screen>> {
        let slots = self.displays.iter().filter_map(OnceLock::get);
        slots
            .filter_map(|slot| Some(slot.borrow().as_ref()?.desk.screen.clone()))
            .chain(self.loan.as_ref().and_then(|loan| loan.screen()))
            .collect()
    }

    /// A display that fails here is told as it comes back.
    pub async fn change_hands(&self, is_exclusive: bool) {
        for screen in self.running() {
            let _ = screen.change_hands(is_exclusive).await;
        }
    }

    /// The processes that have windows.
    pub async fn window_owners(&self) -> Vec<u32> {
        let mut owners = Vec::new();
        for screen in self.running() {
            owners.extend(
                screen
                    .windows()
                    .await
                    .into_iter()
                    .flatten()
                    .map(|window| window.pid),
            );
        }
        owners
    }

    pub async fn painted(&self, id: ScreenId) -> Result<()> {
        match self.connected(id).await?.painted {
            true => Ok(()),
            false => Err(blame(
                "the desktop was not painted in time",
                id,
                &["window-manager", "panel"],
            )),
        }
    }

    async fn connected(&self, id: ScreenId) -> Result<Connected> {
        if let Some(loan) = &self.loan {
            return Ok(Connected {
                desk: loan.desk().await?,
                painted: true,
            });
        }
        self.connect(id);
        let mut receiver = self.displays[id.index()]
            .get()
            .expect("it was just set")
            .clone();
        let live = receiver.wait_for(|slot| {
            slot.as_ref()
                .is_some_and(|connected| !connected.desk.screen.is_closed())
        });
        let found = tokio::time::timeout(stretched(CONNECT_DEADLINE), live).await;
        found
            .ok()
            .and_then(|slot| slot.ok()?.clone())
            .ok_or_else(|| blame("the display did not start", id, &["display"]))
    }
}

async fn stay_connected(
    id: ScreenId,
    slot: watch::Sender<Option<Connected>>,
    references: Arc<References>,
    custodian: Arc<Custodian>,
) {
    let browser = BrowserLink::new(id);
    let connect = async || -> Result<Connected> {
        control::ask(&Request::Display(id)).await?;
        let display = match Boot::own()?.wayland {
            true => Display::Sway {
                wayland: id.wayland_socket().into(),
                socket: id.sway_socket().into(),
            },
            false => Display::X11(id.display()),
        };
        let screen = Screen::connect(
            display,
            format!("{WALLPAPER_FOLDER}/{}", id.name("deskbox-wallpaper")).into(),
            session::programs()?.contains_key("panel"),
        )
        .await?;
        Ok(Connected {
            painted: screen.paint(stretched(PAINT_PATIENCE)).await?,
            desk: Arc::new(Desk::new(id, screen, browser.clone(), references.clone())),
        })
    };
    loop {
        match connect().await {
            Ok(connected) => {
                slot.send_replace(Some(connected.clone()));
                if custodian.programs().is_cancelled() {
                    let _ = connected.desk.screen.change_hands(true).await;
                }
                connected.desk.screen.closed().await;
                slot.send_replace(None);
            }
            Err(_) => tokio::time::sleep(RECONNECT_PAUSE).await,
        }
    }
}

fn blame(problem: &str, id: ScreenId, programs: &[&str]) -> Error {
    let words = |name: &&str| {
        let last = logs::read(&id.name(name)).ok()?.last_words();
        (!last.is_empty()).then(|| format!("; {name} said: {last}"))
    };
    Error::unavailable(format!(
        "{problem}{}",
        programs.iter().filter_map(words).collect::<String>()
    ))
}
