//! Proposals for change, as data. Nothing here applies them.

pub mod fix;
mod limits;
pub mod manifests;
pub mod migrate;
