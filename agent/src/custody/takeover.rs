//! A person's taking over, and handing back.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use deskbox_proto::{
    Context, Error, Result,
    text::check_remark,
    units::{lifetime, show_duration, time_left},
    v1::{BeginTakeover, EndTakeover, Takeover},
};
use prost::Message;
use tokio_util::sync::CancellationToken;

use super::{Custodian, State, scripts};
use crate::{server::Screens, session::state_folder};

const MOST_VIEWERS: usize = 32;

/// A takeover must outlast a crash of the server.
fn note() -> String {
    format!("{}/takeover", state_folder())
}

fn ago(moment: Option<prost_types::Timestamp>) -> String {
    let elapsed = moment.and_then(|at| SystemTime::try_from(at).ok()?.elapsed().ok());
    show_duration(Duration::from_secs(elapsed.unwrap_or_default().as_secs()))
}

/// A viewer's place. A person is there for as long as one has the takeover's grant.
pub struct Seat {
    custodian: Arc<Custodian>,
    grant: String,
}

impl Seat {
    /// What cuts this viewer's input off, if it is in control.
    pub fn control(&self) -> Option<CancellationToken> {
        let state = self.custodian.state.borrow();
        state
            .takeover
            .as_ref()
            .filter(|takeover| takeover.id == self.grant)
            .map(|_| state.person.clone())
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.custodian.change(|state| {
            if let Some(index) = state.seats.iter().position(|grant| *grant == self.grant) {
                state.seats.swap_remove(index);
            }
            state.note_presence();
        });
    }
}

impl State {
    fn note_presence(&mut self) {
        if let Some(takeover) = &mut self.takeover {
            let since = takeover
                .away_since
                .unwrap_or_else(|| SystemTime::now().into());
            takeover.away_since = (!self.seats.contains(&takeover.id)).then_some(since);
        }
    }

    fn has_person(&self) -> bool {
        self.takeover
            .as_ref()
            .is_some_and(|takeover| takeover.away_since.is_none())
    }
}

impl Custodian {
    pub fn seat(self: &Arc<Self>, grant: String) -> Result<Seat> {
        self.change(|state| {
            // Onlookers cannot crowd out the person in control.
            let has_control = state
                .takeover
                .as_ref()
                .is_some_and(|takeover| takeover.id == grant);
            if state.seats.len() >= MOST_VIEWERS + usize::from(has_control) * 4 {
                return Err(Error::exhausted(format!(
                    "a box has at most {MOST_VIEWERS} viewers"
                )));
            }
            state.seats.push(grant.clone());
            state.note_presence();
            Ok(Seat {
                custodian: self.clone(),
                grant,
            })
        })
    }

    /// What cuts programs' input off.
    pub fn programs(&self) -> CancellationToken {
        self.state.borrow().programs.clone()
    }

    /// Stops the input that is under way, and lets later input through.
    pub fn cut_programs_off(&self) {
        self.change(|state| {
            if !state.programs.is_cancelled() {
                std::mem::take(&mut state.programs).cancel();
            }
        });
    }

    pub fn check_programs_may_act(&self) -> Result<()> {
        if self.programs().is_cancelled() {
            Err(self.refusal())
        } else {
            Ok(())
        }
    }

    pub fn refusal(&self) -> Error {
        if crate::session::attached().is_some() && self.state.borrow().takeover.is_none() {
            return Error::precondition("the desktop has been detached");
        }
        let refusal =
            Error::precondition("a person has taken over the box, so programs may only read");
        match self.state.borrow().takeover.as_ref().and_then(|takeover| takeover.away_since) {
            Some(since) => refusal.with_hint(format!(
                "their link has been open nowhere for {}; `deskbox handback BOX` reclaims the box, and `deskbox ask BOX REASON` waits for them",
                ago(Some(since))
            )),
            None => refusal.with_hint("`deskbox ask BOX REASON` waits until they hand it back"),
        }
    }

    /// Carries on with the takeover that the last server had.
    pub fn resume(self: &Arc<Self>, screens: &Arc<Screens>) {
        match std::fs::read(note())
            .ok()
            .and_then(|bytes| Takeover::decode(&*bytes).ok())
        {
            Some(takeover) => self.install(takeover, screens),
            None => scripts::resume(),
        }
    }

    fn install(self: &Arc<Self>, takeover: Takeover, screens: &Arc<Screens>) {
        let person = CancellationToken::new();
        let (custodian, screens, id, life) = (
            self.clone(),
            screens.clone(),
            takeover.id.clone(),
            time_left(takeover.expires_at),
        );
        self.change(|state| {
            match takeover.shared {
                true if state.programs.is_cancelled() => state.programs = CancellationToken::new(),
                true => {}
                false => state.programs.cancel(),
            }
            std::mem::replace(&mut state.person, person.clone()).cancel();
            state.takeover = Some(takeover);
            state.note_presence();
        });
        tokio::spawn(async move {
            if tokio::time::timeout(life, person.cancelled())
                .await
                .is_err()
            {
                let _changing = custodian.changing.lock().await;
                if custodian
                    .now()
                    .takeover
                    .is_some_and(|takeover| takeover.id == id)
                {
                    custodian.dismiss(&screens).await;
                }
            }
        });
    }

    pub async fn begin(
        self: &Arc<Self>,
        request: BeginTakeover,
        screens: &Arc<Screens>,
    ) -> Result<()> {
        let _changing = self.changing.lock().await;
        if self.state.borrow().has_person() {
            return Err(Error::precondition("somebody is in control of the box")
                .with_hint("`deskbox handback BOX` ends their takeover"));
        }
        if request.to_help && self.state.borrow().help.is_empty() {
            return Err(Error::precondition("no program is asking for help"));
        }
        let now = SystemTime::now();
        let takeover = Takeover {
            id: request.id,
            shared: request.shared,
            started_at: Some(now.into()),
            expires_at: Some((now + lifetime(request.ttl).unwrap_or_default()).into()),
            away_since: None,
        };
        std::fs::write(note(), takeover.encode_to_vec()).context("cannot note the takeover")?;
        self.install(takeover, screens);
        match request.shared {
            true => {
                screens.change_hands(false).await;
                scripts::resume();
            }
            false => {
                scripts::pause(screens.window_owners().await);
                screens.change_hands(true).await;
            }
        }
        Ok(())
    }

    pub async fn end(&self, request: EndTakeover, screens: &Screens) -> Result<()> {
        check_remark("note", &request.note)?;
        let _changing = self.changing.lock().await;
        if !request.id.is_empty()
            && self
                .now()
                .takeover
                .is_none_or(|takeover| takeover.id != request.id)
        {
            return Err(Error::precondition("this link's takeover has ended"));
        }
        if request.if_gone && self.state.borrow().has_person() {
            return Err(Error::precondition("the person is still there")
                .with_hint("they hand back with the button in their page"));
        }
        if self.now().takeover.is_some() {
            self.dismiss(screens).await;
        }
        for (_, asker) in self.change(|state| std::mem::take(&mut state.help)) {
            let _ = asker.send(match request.if_gone {
                true => Err(Error::precondition("the request for help was dismissed")
                    .with_hint("go on without help")),
                false => Ok(request.note.clone()),
            });
        }
        Ok(())
    }

    async fn dismiss(&self, screens: &Screens) {
        self.state.borrow().person.cancel();
        let _ = std::fs::remove_file(note());
        screens.change_hands(false).await;
        scripts::resume();
        self.change(|state| {
            state.takeover = None;
            if state.programs.is_cancelled() {
                state.programs = CancellationToken::new();
            }
        });
    }
}
