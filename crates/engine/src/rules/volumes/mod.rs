//! Rules on volume ownership.

mod conflict;
mod evidence;
pub(crate) mod injected;
mod no_effect;
pub(crate) mod protected;
pub(crate) mod shared_volume;
mod slow_start;
pub(crate) mod sub_path;
pub(crate) mod unknown_storage;

use crate::finding::Rule;

pub static RULES: &[&Rule] = &[
    &shared_volume::RULE,
    &injected::RULE,
    &conflict::RULE,
    &sub_path::RULE,
    &slow_start::RULE,
    &no_effect::RULE,
    &unknown_storage::RULE,
    &protected::RULE,
];
