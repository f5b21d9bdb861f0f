//! CEL as Kubernetes and Kyverno have it.
//!
//! The `cel` crate parses. Its evaluator has no cost limit and no notion of a value that is unknown, and it copies
//! its input, so the tree is evaluated here.

mod compile;
mod cost;
mod evaluate;
mod library;
mod loops;
mod operators;
mod tree;
mod types;

pub(crate) use compile::{CelProgram, Dialect, Environment, Expected};
pub(crate) use cost::Budget;
pub(crate) use evaluate::{Bindings, Evaluator};
