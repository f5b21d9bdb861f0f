//! Facts about releases and vendors, a table each.

pub mod bootstrap_policy;
mod surveyed;
