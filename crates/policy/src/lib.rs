//! A cluster's own policies: ValidatingAdmissionPolicy, MutatingAdmissionPolicy, Kyverno and Gatekeeper.
//!
//! This crate is a part of `clearance`, and has no interface of its own that is kept.
#![doc(hidden)]

mod cel;
mod cluster;
mod data;
mod facts;
mod field;
mod gatekeeper;
mod inventory;
mod kinds;
mod kubernetes;
mod kyverno;
mod needs;
mod patch;
mod request;
mod selector;
mod set;
mod strings;
mod text;
mod verdict;
mod webhooks;

pub use cluster::{install, policies_of};
pub use data::json::hidden;
pub use facts::{LookupKind, PolicyFacts, Roles, guessed_plural};
pub use field::InvalidPolicy;
pub use inventory::Inventory;
pub use kinds::{POLICY_GROUPS, is_policy, lasting_kind, unlisted_engine};
pub use needs::{Need, needs};
pub use request::PolicyRequest;
pub use set::{Pass, PolicySet};
pub use verdict::{Action, Engine, Mutated, Outcome, PolicyMutation, PolicyVerdict};
