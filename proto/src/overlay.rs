//! One request for a box laid over another, as flags are over a file.

use std::path::Path;

use prost::Message;

use crate::v1::CreateBoxRequest;

impl CreateBoxRequest {
    /// Protobuf's merge is the rule that we want, apart from what is cleared first.
    #[must_use]
    pub fn laid_over(mut self, mut request: Self) -> Self {
        let (spec, placement) = (
            self.spec.get_or_insert_default(),
            self.placement.get_or_insert_default(),
        );
        let (old_spec, old_placement) = (
            request.spec.get_or_insert_default(),
            request.placement.get_or_insert_default(),
        );
        if spec.has_own_image() {
            (old_spec.image, old_spec.image_dir) = Default::default();
        }
        old_placement.mounts.retain(|old| {
            placement
                .mounts
                .iter()
                .all(|new| Path::new(&new.target) != Path::new(&old.target))
        });
        old_spec
            .approval_timeout
            .take_if(|_| spec.approval_timeout.is_some());
        old_placement.ttl.take_if(|_| placement.ttl.is_some());
        old_placement.idle.take_if(|_| placement.idle.is_some());
        old_placement
            .idle_stop
            .take_if(|_| placement.idle_stop.is_some());
        old_placement.lease.take_if(|_| placement.lease.is_some());
        request
            .merge(&self.encode_to_vec()[..])
            .expect("it was just encoded");
        request
    }
}
