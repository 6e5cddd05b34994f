//! One screen's elements, whichever source they come from.

mod changes;
mod choose;
mod fill;
mod hand;
mod link;
mod locate;
mod operate;
mod pictures;
mod queries;
mod secrets;
mod snapshot;
mod wait;

use std::sync::Arc;

use deskbox_browser::{Browser, Tab};
use deskbox_desktop::{BusAccess, Screen, Widgets};
use deskbox_elements::{Handle, Identity, References};
use deskbox_proto::{
    Context, Error, Result,
    text::shorten,
    v1::{Pin, Window},
};
use parking_lot::Mutex;

use crate::{
    files::as_user,
    session::{ScreenId, User},
};
pub use changes::Watch;
pub use hand::Hand;
pub use link::BrowserLink;
pub use locate::Search;
pub use operate::Operation;
pub use wait::ElementWait;

pub struct Desk {
    pub screen: Arc<Screen>,
    pub browser: Arc<BrowserLink>,
    pub widgets: Widgets,
    references: Arc<References>,
    /// What reports and deltas compare with.
    reported: Mutex<changes::Recent>,
    snapshots: Mutex<changes::Recent>,
    /// The page or window that could not be read in time for a report.
    too_slow: Mutex<Option<Identity>>,
    /// The window that could not be searched for a password's field, so that typing does not wait for it again.
    unreadable: Mutex<u32>,
}

/// What a query goes to.
enum Subject {
    Page(Arc<Tab>),
    Window(Window),
}

impl Subject {
    /// Titles are quoted, so that they cannot pass for lines of ours.
    async fn heading(&self) -> Result<String> {
        Ok(match self {
            Self::Window(window) => format!(
                "window {} {:?} ({})",
                window.id,
                shorten(&window.title, 200),
                window.class.escape_debug()
            ),
            Self::Page(tab) => {
                let page = tab.describe().await?;
                let note = if page.loaded { "" } else { ", still loading" };
                format!(
                    "tab {} {:?} at {:?}{note}",
                    page.tab,
                    shorten(&page.title, 200),
                    shorten(&page.url, 300)
                )
            }
        })
    }
}

pub fn check_pin(pin: Option<Pin>) -> Result<Pin> {
    match pin.unwrap_or_default() {
        pin if !pin.tab.is_empty() && (pin.window != 0 || pin.native) => Err(Error::invalid(
            "a tab goes with neither a window nor `native`",
        )),
        pin => Ok(pin),
    }
}

impl Desk {
    pub fn new(
        id: ScreenId,
        screen: Arc<Screen>,
        browser: Arc<BrowserLink>,
        references: Arc<References>,
    ) -> Self {
        let access = BusAccess {
            address: id.bus_address(),
            user: crate::session::attached()
                .is_none()
                .then(|| User::desktop().id),
            connect: |path| {
                Box::pin(as_user(User::desktop(), move || {
                    std::os::unix::net::UnixStream::connect(path).context("cannot reach a bus")
                }))
            },
        };
        Self {
            widgets: Widgets::new(&screen, access),
            screen,
            browser,
            references,
            reported: Mutex::default(),
            snapshots: Mutex::default(),
            too_slow: Mutex::default(),
            unreadable: Mutex::default(),
        }
    }

    /// The tab with this id or label, or else the one in front. No browser is started for it.
    pub async fn tab(&self, name: &str) -> Result<Arc<Tab>> {
        self.browser
            .expected()
            .await?
            .tab(name, &self.screen.windows_after_input().await?)
            .await
    }

    async fn subject(&self, pin: &Pin) -> Result<Subject> {
        if !pin.tab.is_empty() {
            return self.tab(&pin.tab).await.map(Subject::Page);
        }
        self.screen.check_places_windows()?;
        let windows = self.screen.windows_after_input().await?;
        let found = windows.iter().find(|window| {
            if pin.window == 0 {
                window.active
            } else {
                window.id == pin.window
            }
        });
        let window = found.ok_or_else(|| match pin.window {
            0 => Error::not_found("no window has the focus")
                .with_hint("`open` a page, `launch` an app or focus a window")
                .with_retry(true),
            id => Window::unknown(id, &windows),
        })?;
        if Browser::owns(window)
            && !pin.native
            && let Ok(browser) = self.browser.expected().await
            && let Some(tab) = browser.tab_in(window.id, &windows).await?
        {
            return Ok(Subject::Page(tab));
        }
        let titled = self
            .screen
            .windows()
            .await?
            .into_iter()
            .find(|current| current.id == window.id);
        Ok(Subject::Window(titled.unwrap_or_else(|| window.clone())))
    }

    async fn root(&self, subject: &Subject) -> Result<Handle> {
        match subject {
            Subject::Page(tab) => tab.root().await,
            Subject::Window(window) => self.widgets.root(window).await.map_err(|error| {
                error.within(format_args!("window {:?}", shorten(&window.title, 60)))
            }),
        }
    }
}
