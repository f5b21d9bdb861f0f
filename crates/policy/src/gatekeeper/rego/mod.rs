//! Rego, which the `regorus` crate compiles and runs.

mod allowance;
mod borrowed;
mod conflicts;
mod dialect;
mod format;
mod guards;
mod interpreter;
mod module;
mod recall;
mod review;

pub(super) use module::Module;
pub(super) use review::input_for;
