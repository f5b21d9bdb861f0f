//! Rego, which the `regorus` crate compiles and runs.

mod guards;
mod input;
mod module;

pub use input::Inventory;
pub(super) use input::{Input, converted};
pub(super) use module::Module;
