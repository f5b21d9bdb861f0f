//! Rules on roles and bindings.

pub(crate) mod missing_account;
pub(crate) mod missing_role;
mod operator;
pub(crate) mod operator_finalizers;
pub(crate) mod operator_role_deletion;
pub(crate) mod operator_scc_use;
mod path_to_admin;

use crate::{
    finding::Rule,
    gates::rbac,
    model::{Object, rbac::Binding},
};

pub static RULES: &[&Rule] = &[
    &missing_role::RULE,
    &missing_account::RULE,
    &operator_role_deletion::RULE,
    &operator_finalizers::RULE,
    &operator_scc_use::RULE,
    &path_to_admin::RULE,
];

/// Whether one name is likely a slip of the hand for the other. Names that differ in a digit are usually siblings.
fn is_slip(a: &str, b: &str) -> bool {
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    a.len().abs_diff(b.len()) <= 1 && a.len() > 3 && strsim::osa_distance(a, b) == 1 && digits(a) == digits(b)
}

/// How many neighbours are compared with a missing name, so that the cost stays linear.
const NEIGHBOURS: usize = 500;

/// Whether a binding comes with Kubernetes or OpenShift, so that nobody who runs the cluster can mend it.
fn is_of_platform(binding: &Object<Binding>) -> bool {
    let is_stored = !binding.meta.uid.is_empty();
    let is_reserved = ["system:", "kubeadm:"].iter().any(|start| binding.name().starts_with(start))
        && !binding.name().starts_with("system:openshift:scc:");
    rbac::is_stock(binding) || (is_stored && is_reserved)
}
