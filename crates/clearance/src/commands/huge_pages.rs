//! Transparent huge pages, which the allocator asks for.

use std::sync::OnceLock;

use rustix::thread::{disable_transparent_huge_pages, transparent_huge_pages_are_disabled};

/// Whether whoever started the process had turned them off.
static WERE_OFF: OnceLock<bool> = OnceLock::new();

pub fn forbid() {
    WERE_OFF.get_or_init(|| transparent_huge_pages_are_disabled().unwrap_or(true));
    // A kernel without them has nothing to turn off.
    let _ = disable_transparent_huge_pages(true);
}

/// Undoes [`forbid`].
pub(super) fn allow() {
    if WERE_OFF.get() == Some(&false) {
        let _ = disable_transparent_huge_pages(false);
    }
}
