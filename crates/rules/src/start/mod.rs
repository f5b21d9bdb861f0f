//! Rules on whether an admitted pod's containers start, and can do their work.

mod closed_folder;
mod expects_root;
pub(super) mod folder;
mod idle_capability;
mod image_unread;
pub(crate) mod missing;
mod no_node;
pub(super) mod port;
pub(super) mod program_fails;
mod setting_failures;
mod shared;
mod sysctl;
mod unreadable_key;
mod will_not_start;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &will_not_start::RULE,
    &program_fails::RULE,
    &folder::RULE,
    &closed_folder::RULE,
    &unreadable_key::RULE,
    &port::RULE,
    &idle_capability::RULE,
    &sysctl::RULE,
    &expects_root::RULE,
    &image_unread::RULE,
    &no_node::RULE,
];
