//! Rules on SELinux.

mod host_device;
mod host_path;
mod level_conflict;
mod mount_suffix;
pub(crate) mod needless_privilege;
mod shared;
mod slow_relabel;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &host_path::RULE,
    &host_device::RULE,
    &mount_suffix::RULE,
    &needless_privilege::RULE,
    &level_conflict::RULE,
    &slow_relabel::RULE,
];
