//! Proposals for change, as data. Nothing here applies them.

pub mod fix;
pub mod manifests;
pub mod migrate;
