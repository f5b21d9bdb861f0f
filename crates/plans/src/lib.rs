//! Proposals for change, as data. Nothing here applies them.

pub mod access_review;
pub mod fix;
pub mod install;
mod limits;
pub mod manifests;
pub mod migrate;
mod rights;
