//! Kyverno's dialect of JMESPath.
//!
//! The `jmespath` crate parses. In Kyverno a key that is absent is an error in some places and null in others, and
//! the root of a query is loaded on demand, so the tree is evaluated here.

mod arithmetic;
mod evaluate;
mod extensions;
mod functions;
mod query;
mod versions;

pub(super) use evaluate::{Root, Search};
pub(super) use extensions::canonical;
pub(super) use query::Query;
