//! Rules on whether an admitted pod's containers start, and can do their work.

mod expects_root;
pub(super) mod folder;
mod idle_capability;
mod image_unread;
pub(super) mod port;
pub(super) mod program_fails;
mod shared;
mod sysctl;
mod will_not_start;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &will_not_start::RULE,
    &program_fails::RULE,
    &folder::RULE,
    &port::RULE,
    &idle_capability::RULE,
    &sysctl::RULE,
    &expects_root::RULE,
    &image_unread::RULE,
];
