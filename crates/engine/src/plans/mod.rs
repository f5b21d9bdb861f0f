//! Proposals for change, as data. Nothing here applies them.

pub mod fix;
#[doc(hidden)]
pub mod install;
mod limits;
pub mod manifests;
pub mod migrate;
mod rights;
