//! Native widgets, through AT-SPI.
//!
//! Only the program that owns a window is ever asked, so that a stuck one holds up no other.

mod app;
mod bus;
mod holder;
mod listing;
mod menus;
mod reach;
mod read;
mod roles;
mod scan;
mod site;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, Weak},
    time::Duration,
};

use deskbox_elements::Handle;
use deskbox_proto::{Error, Result, boot::stretched, v1::Window};
use futures::{StreamExt, future::join_all};
use parking_lot::Mutex;
use tokio::{
    sync::watch,
    time::{Instant, timeout, timeout_at},
};
use zbus::{Connection, MessageStream};

use crate::Screen;
use app::App;
pub use bus::BusAccess;
use bus::{Object, ROOT_PATH};

/// How long a program may take over one listing.
const PATIENCE: Duration = Duration::from_secs(2);
/// Qt joins the bus only once something has started it.
const JOIN_PATIENCE: Duration = Duration::from_secs(1);
const BUS_DEADLINE: Duration = Duration::from_secs(10);
const REGISTRY: &str = "org.a11y.atspi.Registry";
/// What can change without anything being drawn.
const EVENTS: [&str; 3] = [
    "object:property-change",
    "object:state-changed",
    "object:children-changed",
];

pub struct Widgets {
    screen: Weak<Screen>,
    access: BusAccess,
    bus: tokio::sync::Mutex<Option<Arc<Bus>>>,
    is_in_use: std::sync::OnceLock<()>,
}

/// The score at which a window is taken for that of a program whose process is not known.
const SAME_TITLE_AND_SIZE: u32 = 10;

struct Bus {
    connection: Connection,
    /// By bus name. A program is set up when one of its windows is first asked for.
    members: Mutex<HashMap<String, Member>>,
    /// The windows that have been waited for in vain.
    absent: Mutex<HashSet<u32>>,
    /// Marked by each event, and closed with the bus.
    events: watch::Receiver<()>,
}

#[derive(Clone)]
struct Member {
    /// gVisor tells the bus its own process for everybody's.
    pid: Option<u32>,
    app: Arc<tokio::sync::OnceCell<Arc<App>>>,
}

fn no_answer() -> Error {
    Error::timeout("its program does not answer")
        .with_hint("it may be busy or stopped; a screenshot still works")
}

impl Widgets {
    pub fn new(screen: &Arc<Screen>, access: BusAccess) -> Self {
        Self {
            screen: Arc::downgrade(screen),
            access,
            bus: tokio::sync::Mutex::default(),
            is_in_use: std::sync::OnceLock::new(),
        }
    }

    /// Whether any widget has been asked for yet.
    pub fn is_in_use(&self) -> bool {
        self.is_in_use.get().is_some()
    }

    async fn bus(&self) -> Result<Arc<Bus>> {
        let mut slot = self.bus.lock().await;
        if let Some(bus) = slot.as_ref().filter(|bus| bus.events.has_changed().is_ok()) {
            return Ok(bus.clone());
        }
        let late = |_| Error::timeout("the accessibility bus did not start");
        Ok(slot
            .insert(
                timeout(stretched(BUS_DEADLINE), Bus::join(&self.access))
                    .await
                    .map_err(late)??,
            )
            .clone())
    }

    /// How many programs publish their widgets.
    pub async fn publishers(&self) -> Result<usize> {
        let bus = self.bus().await?;
        Ok(timeout(stretched(BUS_DEADLINE), bus.members())
            .await
            .map_err(|_| no_answer())??
            .len())
    }

    /// The node that stands for a window, and for the menus that are open over it.
    pub async fn root(&self, window: &Window) -> Result<Handle> {
        self.is_in_use.get_or_init(|| ());
        self.unasked_root(window).await
    }

    /// The same for a look of our own, after which reports still follow no widgets.
    pub async fn unasked_root(&self, window: &Window) -> Result<Handle> {
        let (bus, mut deadline) = (self.bus().await?, None);
        let known = bus
            .members
            .lock()
            .values()
            .find_map(|member| member.app.get()?.root_of(window));
        if let Some(root) = known {
            return Ok(root);
        }
        let mut events = bus.events.clone();
        loop {
            events.mark_unchanged();
            if let Some(root) = timeout(stretched(PATIENCE), self.search(&bus, window))
                .await
                .map_err(|_| no_answer())??
            {
                return Ok(root);
            }
            let deadline =
                *deadline.get_or_insert_with(|| Instant::now() + stretched(JOIN_PATIENCE));
            if bus.absent.lock().contains(&window.id)
                || !matches!(timeout_at(deadline, events.changed()).await, Ok(Ok(())))
            {
                bus.absent.lock().insert(window.id);
                return Err(Error::unsupported("its program publishes no widgets")
                    .with_hint("use a screenshot, and points as targets"));
            }
        }
    }

    /// A process can be on the bus twice, as the browser is with its file dialog.
    async fn search(&self, bus: &Bus, window: &Window) -> Result<Option<Handle>> {
        let mut best = None;
        for (name, member) in bus
            .members()
            .await?
            .into_iter()
            .filter(|(_, member)| member.pid.is_none_or(|pid| pid == window.pid))
        {
            let app = member
                .app
                .get_or_init(|| App::meet(&bus.connection, name, &self.access, self.screen.clone()))
                .await;
            let candidates = app
                .candidates(window)
                .await
                .into_iter()
                .filter(|(score, _)| member.pid.is_some() || *score >= SAME_TITLE_AND_SIZE)
                .map(|(score, top)| (score, app.clone(), top));
            best = best
                .into_iter()
                .chain(candidates)
                .max_by_key(|(score, ..)| *score);
        }
        Ok(best.map(|(_, app, top)| app.adopt(top, window)))
    }
}

impl Bus {
    async fn join(access: &BusAccess) -> Result<Arc<Self>> {
        let session = access.open(&access.address, false).await?;
        let launcher = Object {
            connection: &session,
            owner: "org.a11y.Bus",
            path: "/org/a11y/bus",
        };
        let address: String = launcher
            .call("org.a11y.Bus", "GetAddress", ())
            .await
            .map_err(|error| error.within("cannot start the accessibility bus"))?;
        let connection = access.open(&address, false).await?;
        let rule = "type='signal',interface='org.a11y.atspi.Event.Object'";
        let mut signals = MessageStream::for_match_rule(rule, &connection, None)
            .await
            .map_err(|error| Error::unavailable(error.to_string()))?;

        let (announce, events) = watch::channel(());
        let bus = Arc::new(Self {
            connection,
            members: Mutex::default(),
            absent: Mutex::default(),
            events,
        });
        let listener = Arc::downgrade(&bus);
        tokio::spawn(async move {
            while let (Some(Ok(signal)), Some(bus)) = (signals.next().await, listener.upgrade()) {
                let sender = signal
                    .header()
                    .sender()
                    .map(ToString::to_string)
                    .unwrap_or_default();
                bus.members
                    .lock()
                    .get(&sender)
                    .and_then(|member| member.app.get())
                    .inspect(|app| app.note_event());
                announce.send_replace(());
            }
        });
        // Signals that nobody reads hold up every answer, so they are asked for last.
        let registry = Object {
            connection: &bus.connection,
            owner: REGISTRY,
            path: "/org/a11y/atspi/registry",
        };
        join_all(EVENTS.map(|event| {
            registry.call::<()>(REGISTRY, "RegisterEvent", (event, Vec::<String>::new(), ""))
        }))
        .await;
        Ok(bus)
    }

    /// The registry and the bus answer these, and no program does.
    async fn members(&self) -> Result<HashMap<String, Member>> {
        let listed = Object {
            connection: &self.connection,
            owner: REGISTRY,
            path: ROOT_PATH,
        }
        .children()
        .await?;
        let daemon = Object {
            connection: &self.connection,
            owner: "org.freedesktop.DBus",
            path: "/org/freedesktop/DBus",
        };
        let known = self.members.lock().clone();
        let pid_of = async |name: &str| {
            daemon
                .call::<u32>(daemon.owner, "GetConnectionUnixProcessID", name)
                .await
                .ok()
        };
        let has_news = listed.iter().any(|(name, _)| !known.contains_key(name));
        let daemons_own = if has_news {
            pid_of(daemon.owner).await
        } else {
            None
        };
        let meet = async |(name, _): bus::Reference| {
            let member = match known.get(&name) {
                Some(member) => member.clone(),
                None => Member {
                    pid: Some(pid_of(&name).await?).filter(|pid| Some(*pid) != daemons_own),
                    app: Arc::default(),
                },
            };
            Some((name, member))
        };
        let met = join_all(listed.into_iter().map(meet).collect::<Vec<_>>()).await;
        let members = &mut *self.members.lock();
        // Another caller may have met one meanwhile.
        *members = met
            .into_iter()
            .flatten()
            .map(|(name, member)| (name.clone(), members.remove(&name).unwrap_or(member)))
            .collect();
        Ok(members.clone())
    }
}
