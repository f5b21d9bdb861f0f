//! A cluster's own policies: ValidatingAdmissionPolicy, MutatingAdmissionPolicy, Kyverno and Gatekeeper.

mod cluster;
mod facts;
mod field;
mod gatekeeper;
mod inventory;
mod kinds;
mod kubernetes;
mod kyverno;
mod needs;
pub mod patch;
mod request;
mod selector;
mod set;
mod verdict;
mod webhooks;

pub use cluster::{chain, has_policies, invalid_policies, policies_of};
pub use facts::{LookupKind, PolicyFacts, Roles};
pub use field::InvalidPolicy;
pub use inventory::Inventory;
pub use kinds::{POLICY_GROUPS, is_policy, unlisted_engine};
pub use needs::{Need, needs};
pub use request::PolicyRequest;
pub use set::{Pass, PolicySet};
pub use verdict::{Action, Engine, Mutated, Outcome, PolicyMutation, PolicyVerdict};
