//! Rego. The `regorus` crate parses it, and has its values and most built-in functions.
//!
//! It is compiled and evaluated here, because that crate's two evaluators differ from OPA in negation, conflicts and
//! undefined values, and take several times as long.

mod compile;
mod decimals;
mod evaluate;
mod format;
mod functions;
mod module;
mod numbers;
mod program;
mod review;
mod syntax;
mod values;

pub(super) use module::Module;
pub(super) use review::input_for;
