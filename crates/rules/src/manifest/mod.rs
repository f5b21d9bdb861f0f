//! Rules on how a manifest is written.

mod conflicting_definitions;
mod duplicate_key;
mod misplaced_field;
pub(super) mod not_judged;
mod partial_workload;

mod waiver;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &misplaced_field::RULE,
    &duplicate_key::RULE,
    &partial_workload::RULE,
    &conflicting_definitions::RULE,
    &waiver::RULE,
    &not_judged::RULE,
];
