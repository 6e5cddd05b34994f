//! A box that ends with the program that holds it.

use std::time::Duration;

use deskbox_proto::{
    ErrorCode, Result,
    units::{lifetime, to_wire},
    v1::{BoxInfo, CreateBoxRequest},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{BoxHandle, Client};

const DEFAULT_TERM: Duration = Duration::from_secs(60);

/// It renews itself. Once it is dropped, or its program dies, the server removes the box at the end of the term.
pub struct Lease {
    pub info: BoxInfo,
    handle: BoxHandle,
    _renewing: AbortOnDropHandle<()>,
}

impl Client {
    /// Starts a box under the request's `lease`, which is a minute by default.
    pub async fn lease(&self, mut request: CreateBoxRequest) -> Result<Lease> {
        let placement = request.placement.get_or_insert_default();
        let term = lifetime(placement.lease).unwrap_or(DEFAULT_TERM);
        placement.lease = Some(to_wire(term));
        let info = self.create_box().with(|asked| *asked = request).await?;
        let handle = self.handle(&info.id);
        let renewed = handle.clone();
        let renewing = tokio::spawn(async move {
            loop {
                // Two renewals in a row may fail.
                tokio::time::sleep(term / 4).await;
                if renewed
                    .touch()
                    .await
                    .is_err_and(|error| error.code() == ErrorCode::NotFound)
                {
                    break;
                }
            }
        });
        Ok(Lease {
            info,
            handle,
            _renewing: AbortOnDropHandle::new(renewing),
        })
    }
}

impl Lease {
    /// Removes the box now.
    pub async fn end(self) -> Result<()> {
        self.remove().await.map(drop)
    }
}

impl std::ops::Deref for Lease {
    type Target = BoxHandle;

    fn deref(&self) -> &BoxHandle {
        &self.handle
    }
}
