//! Giving up what only the boot needs.

use std::io;

use rustix::thread::{
    CapabilitySet, capabilities, remove_capability_from_bounding_set, set_capabilities,
};

/// After this, not even the box's root can change its firewall. It must run before any thread starts.
pub fn drop_boot_rights() -> io::Result<()> {
    let mut sets = capabilities(None)?;
    for right in [CapabilitySet::NET_ADMIN, CapabilitySet::SETPCAP] {
        if sets.permitted.contains(right) {
            remove_capability_from_bounding_set(right)?;
            sets.permitted.remove(right);
            sets.effective.remove(right);
            sets.inheritable.remove(right);
        }
    }
    Ok(set_capabilities(None, sets)?)
}
