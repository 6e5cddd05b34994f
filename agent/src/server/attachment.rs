//! The handlers that check a desktop, and that let go of one.

use deskbox_desktop::SessionBus;
use deskbox_proto::{
    Error, Result,
    check::check,
    v1::{BoxRequest, DoctorResponse, RemoveBoxResponse, Verdict, attachment_server::Attachment},
};
use tonic::{Request, Response};

use super::{Reply, Server};
use crate::{desk::Desk, session::ScreenId};

async fn try_accessibility(desk: &Desk, is_attached: bool) -> Result<String> {
    let count = desk
        .widgets
        .publishers()
        .await
        .map_err(|error| error.with_hint("install at-spi2-core"))?;
    desk.screen
        .check_places_windows()
        .map_err(|error| error.within("widgets cannot be found"))?;
    if is_attached && !SessionBus::open().await?.has_accessibility().await? {
        return Err(Error::precondition(format!(
            "AT-SPI: it is off, so only some toolkits publish their widgets ({count} programs do)"
        ))
        .with_hint("attach with --accessibility"));
    }
    Ok(format!(
        "AT-SPI: programs that publish their widgets: {count}"
    ))
}

#[tonic::async_trait]
impl Attachment for Server {
    async fn check_desktop(&self, _: Request<BoxRequest>) -> Reply<DoctorResponse> {
        let (desk, is_attached) = (
            self.screens.get(ScreenId::default()).await?,
            self.presence.is_some(),
        );
        let mut found = desk.screen.try_parts().await?;
        found.push(("accessibility", try_accessibility(&desk, is_attached).await));
        if is_attached {
            found.push((
                "notices",
                async { SessionBus::open().await?.notifier().await }.await,
            ));
        }
        // A desktop is of use with these alone.
        let verdict = |part| {
            if !["capture", "pointer", "keyboard"].contains(&part) {
                Verdict::Warning
            } else {
                Verdict::Failed
            }
        };
        Ok(Response::new(DoctorResponse {
            checks: found
                .into_iter()
                .map(|(part, outcome)| check(part, verdict(part), outcome))
                .collect(),
        }))
    }

    async fn detach(&self, _: Request<BoxRequest>) -> Reply<RemoveBoxResponse> {
        if let Some(presence) = &self.presence {
            self.let_go().await;
            presence.detached.notify_one();
        }
        Ok(Response::new(RemoveBoxResponse::default()))
    }
}

impl Server {
    /// Leaves an attached desktop as it was found.
    pub async fn let_go(&self) {
        self.custodian.cut_programs_off();
        if let (Some(loan), Some(presence)) = (&self.screens.loan, &self.presence) {
            loan.give_back().await;
            presence.leave().await;
        }
    }
}
