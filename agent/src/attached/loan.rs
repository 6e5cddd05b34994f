//! The connection to somebody's own display. It is made when a call needs it, since making it may ask the owner.

use std::sync::Arc;

use deskbox_desktop::{Display, Screen, Wishes, is_display_there};
use deskbox_elements::References;
use deskbox_proto::{Error, ErrorCode, Result, boot::Attached, serve::to_the_end};
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::{
    desk::{BrowserLink, Desk},
    session::ScreenId,
};

pub struct Loan {
    attached: &'static Attached,
    references: Arc<References>,
    browser: Arc<BrowserLink>,
    desk: Mutex<Option<Arc<Desk>>>,
    /// Held while connecting. An owner who has said no is not asked again until the desktop is attached anew.
    refusal: tokio::sync::Mutex<Option<Error>>,
    pub logged_out: Notify,
}

impl Loan {
    pub fn new(attached: &'static Attached, references: Arc<References>) -> Arc<Self> {
        Arc::new(Self {
            attached,
            references,
            browser: BrowserLink::new(ScreenId::default()),
            desk: Mutex::default(),
            refusal: tokio::sync::Mutex::default(),
            logged_out: Notify::new(),
        })
    }

    fn live(&self) -> Option<Arc<Desk>> {
        self.desk
            .lock()
            .clone()
            .filter(|desk| !desk.screen.is_closed())
    }

    pub fn screen(&self) -> Option<Arc<Screen>> {
        self.live().map(|desk| desk.screen.clone())
    }

    pub async fn desk(self: &Arc<Self>) -> Result<Arc<Desk>> {
        match self.live() {
            Some(desk) => Ok(desk),
            None => to_the_end(self.clone().connect()).await,
        }
    }

    async fn connect(self: Arc<Self>) -> Result<Arc<Desk>> {
        let mut refusal = self.refusal.lock().await;
        if let Some(known) = self.live().map(Ok).or(refusal.clone().map(Err)) {
            return known;
        }
        let wishes = Wishes {
            uinput: self.attached.uinput,
            restore_token: self.attached.restore_token.clone(),
        };
        let screen = Screen::connect(Display::Borrowed(wishes), Default::default(), false).await;
        let screen = screen.inspect_err(|error| {
            *refusal = (error.code() == ErrorCode::PermissionDenied).then(|| error.clone())
        })?;
        let (loan, watched) = (self.clone(), screen.clone());
        tokio::spawn(async move {
            watched.closed().await;
            loan.desk.lock().take_if(|desk| desk.screen.is_closed());
            if tokio::task::spawn_blocking(is_display_there)
                .await
                .is_ok_and(|is_there| !is_there)
            {
                loan.logged_out.notify_one();
            }
        });
        let desk = Desk::new(
            ScreenId::default(),
            screen,
            self.browser.clone(),
            self.references.clone(),
        );
        Ok(self.desk.lock().insert(desk.into()).clone())
    }

    pub async fn give_back(&self) {
        // A question to the owner may be open, and is not waited for.
        let _ = self.refusal.try_lock().map(|mut refusal| refusal.take());
        if let Some(screen) = self.screen() {
            let _ = screen.give_back().await;
        }
    }
}
