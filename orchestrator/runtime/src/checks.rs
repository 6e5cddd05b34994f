//! What the checks of every runtime share.

use std::time::{Duration, SystemTime};

pub use deskbox_proto::check::check;
use deskbox_proto::{Error, Result, v1::ImageInfo};

/// Chromium has security releases about weekly.
const STALE_AFTER_DAYS: u64 = 30;

pub fn freshness(images: &[ImageInfo]) -> Result<String> {
    for image in images {
        let built = image.built_at.and_then(|at| SystemTime::try_from(at).ok());
        let days = built
            .and_then(|at| at.elapsed().ok())
            .unwrap_or(Duration::ZERO)
            .as_secs()
            / (24 * 3600);
        if days > STALE_AFTER_DAYS {
            return Err(Error::precondition(format!("the browser in {} is {days} days old", image.name))
                .with_hint("`deskbox image build --refresh` updates an image, and `deskbox image rm` removes one"));
        }
    }
    Ok(match images.len() {
        0 => "none yet; the first box builds one".to_owned(),
        count => format!("{count} built"),
    })
}
