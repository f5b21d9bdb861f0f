//! Rules on volume ownership.

mod conflict;
mod evidence;
pub mod injected;
mod no_effect;
mod not_writable;
pub mod protected;
pub(crate) mod shared_volume;
mod slow_start;
pub mod sub_path;
pub(crate) mod unknown_storage;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &shared_volume::RULE,
    &injected::RULE,
    &conflict::RULE,
    &sub_path::RULE,
    &slow_start::RULE,
    &no_effect::RULE,
    &not_writable::RULE,
    &unknown_storage::RULE,
    &protected::RULE,
];
