//! Rules on what the API server itself refuses, whatever the cluster's policies.

mod apply_side;
pub(crate) mod flaws;
mod immutable_field;
mod invalid_object;
pub mod invalid_pod;
mod unknown_field;
mod unserved;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &unserved::RULE,
    &unknown_field::RULE,
    &invalid_object::RULE,
    &invalid_pod::RULE,
    &immutable_field::RULE,
    &apply_side::RULE,
];
