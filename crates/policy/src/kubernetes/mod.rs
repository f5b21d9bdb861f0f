//! ValidatingAdmissionPolicy and MutatingAdmissionPolicy. Kyverno and Gatekeeper borrow their parts.

mod binding;
pub(crate) mod body;
pub(crate) mod matching;
mod mutating;
pub(crate) mod params;
mod validating;

pub(crate) use binding::{Binding, BoundPolicy};
pub(crate) use mutating::mutate;
pub(crate) use validating::validate;
