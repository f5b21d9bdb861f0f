//! Rules on roles and bindings.

mod for_everyone;
pub(crate) mod missing_account;
pub(crate) mod missing_role;
mod operator;
mod operator_creation;
pub(crate) mod operator_finalizers;
pub(crate) mod operator_role_deletion;
pub(crate) mod operator_scc_use;
mod path_to_admin;
mod scc_default_account;
mod scc_too_wide;
mod wide_scc_use;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &missing_role::RULE,
    &missing_account::RULE,
    &operator_role_deletion::RULE,
    &operator_finalizers::RULE,
    &operator_scc_use::RULE,
    &operator_creation::RULE,
    &scc_too_wide::RULE,
    &scc_default_account::RULE,
    &path_to_admin::RULE,
    &for_everyone::RULE,
];

/// Whether one name is likely a slip of the hand for the other. Names that differ in a digit are usually siblings.
fn is_slip(a: &str, b: &str) -> bool {
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    a.len().abs_diff(b.len()) <= 1 && a.len() > 3 && strsim::osa_distance(a, b) == 1 && digits(a) == digits(b)
}

/// How many neighbours are compared with a missing name, so that the cost stays linear.
const NEIGHBOURS: usize = 500;
