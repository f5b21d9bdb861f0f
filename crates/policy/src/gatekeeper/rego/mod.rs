//! Rego, which the `regorus` crate compiles and runs.

mod guards;
mod module;
mod review;

pub(super) use module::Module;
pub(super) use review::input_for;
