//! CEL as Kubernetes and Kyverno have it.
//!
//! The `cel` crate parses. Its evaluator has no cost limit and no notion of a value that is unknown, and it copies
//! its input, so the tree is evaluated here.

mod compile;
mod cost;
mod evaluate;
mod inputs;
mod library;
mod loops;
pub mod notation;
mod operators;
pub mod strings;
mod tree;
mod types;
pub mod value;

pub use compile::{CelProgram, Dialect, Environment, Expected};
pub use cost::Budget;
pub use evaluate::{Bindings, Evaluator};
pub use inputs::Inputs;
pub use library::names::has_format;
