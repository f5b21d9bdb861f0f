//! Gatekeeper: templates, their constraints, mutators and expansion.

mod constraint;
mod expansion;
mod matching;
mod mutation;
mod rego;
mod system;
mod template;

pub(crate) use system::Gatekeeper;
