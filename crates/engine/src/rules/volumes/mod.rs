//! Rules on volume ownership.

mod conflict;
mod evidence;
mod injected;
mod no_effect;
mod protected;
mod shared_volume;
mod slow_start;
mod sub_path;
mod unknown_storage;

use super::Rule;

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
