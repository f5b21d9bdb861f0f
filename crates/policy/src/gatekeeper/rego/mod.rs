//! Rego, which the `regorus` crate compiles and runs.

mod dialect;
mod format;
mod guards;
mod module;
mod recall;
mod review;

pub(super) use module::Module;
pub(super) use review::input_for;
