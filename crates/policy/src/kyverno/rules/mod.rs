//! ClusterPolicy and Policy.

mod autogen;
mod cel_check;
mod enforcement;
pub(super) mod exception;
mod mutate;
mod patterns;
mod pod_security;
mod policy;
mod prelude;
mod rule;
mod signatures;
mod status;
mod validate;

pub(super) use autogen::moved;
pub(super) use pod_security::Exclusion;
pub(crate) use policy::RulePolicy;
