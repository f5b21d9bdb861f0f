//! A cluster's own policies: ValidatingAdmissionPolicy, MutatingAdmissionPolicy, Kyverno and Gatekeeper.
//!
//! This crate is a part of `clearance`, and has no interface of its own that is kept.
#![doc(hidden)]

mod cel;
mod data;
mod facts;
mod field;
mod gatekeeper;
mod kinds;
mod kubernetes;
mod kyverno;
mod patch;
mod request;
mod selector;
mod set;
mod text;
mod verdict;

pub use data::json::hidden;
pub use facts::{Facts, Roles, Sort};
pub use field::Invalid;
pub use gatekeeper::Inventory;
pub use kinds::is_policy;
pub use request::Request;
pub use set::{Pass, PolicySet};
pub use verdict::{Action, Engine, Mutated, Mutation, Outcome, Verdict};
