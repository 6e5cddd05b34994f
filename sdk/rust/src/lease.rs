//! A box that ends with the program that holds it.

use std::time::Duration;

use deskbox_proto::{
    Error, ErrorCode, Result,
    units::{lifetime, to_wire},
    v1::{BoxInfo, CreateBoxRequest, RemoveBoxRequest, TouchBoxRequest},
};
use tokio_util::task::AbortOnDropHandle;

use crate::Client;

const DEFAULT_TERM: Duration = Duration::from_secs(60);

/// It renews itself. Once it is dropped, or its program dies, the server removes the box at the end of the term.
pub struct Lease {
    pub info: BoxInfo,
    client: Client,
    _renewing: AbortOnDropHandle<()>,
}

impl Client {
    /// Starts a box under the request's `lease`, which is a minute by default.
    pub async fn lease(&self, mut request: CreateBoxRequest) -> Result<Lease> {
        let placement = request.placement.get_or_insert_default();
        let term = lifetime(placement.lease).unwrap_or(DEFAULT_TERM);
        placement.lease = Some(to_wire(term));
        let info = self.fleet().create_box(request).await?.into_inner();
        let (mut fleet, touch) = (
            self.fleet(),
            TouchBoxRequest {
                r#box: info.id.clone(),
                ..TouchBoxRequest::default()
            },
        );
        let renewing = tokio::spawn(async move {
            loop {
                // Two renewals in a row may fail.
                tokio::time::sleep(term / 4).await;
                if fleet
                    .touch_box(touch.clone())
                    .await
                    .is_err_and(|status| Error::from(status).code() == ErrorCode::NotFound)
                {
                    break;
                }
            }
        });
        Ok(Lease {
            info,
            client: self.clone(),
            _renewing: AbortOnDropHandle::new(renewing),
        })
    }
}

impl Lease {
    /// Removes the box now.
    pub async fn end(self) -> Result<()> {
        self.client
            .fleet()
            .remove_box(RemoveBoxRequest {
                r#box: self.info.id.clone(),
                force: false,
            })
            .await?;
        Ok(())
    }
}
