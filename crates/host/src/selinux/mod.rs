//! From an audit log to a remedy, and to a policy module.

mod delivery;
mod explain;
mod log;
mod module;

pub use delivery::{machine_config, profile, scc};
pub use explain::LogDiagnosis;
pub use log::{AvcDenial, AvcLog};
pub use module::{Module, ModuleError, ModuleName};
