//! The API server's own stages, a file each.

mod absence;
pub(super) mod default_tolerations;
pub mod dry_run;
pub mod inline_volumes;
pub mod limit_ranger;
pub mod node_restriction;
pub mod pod_security;
pub mod priority;
pub mod resource_quota;
pub mod runtime_class;
pub mod scc;
pub mod service_account;
pub mod validation;
pub(super) mod webhooks;

pub use super::policies::{GATEKEEPER, KYVERNO, MUTATING_POLICY, VALIDATING_POLICY};
use super::record::StageName;

pub(crate) const OF_POLICIES: [StageName; 4] = [MUTATING_POLICY, VALIDATING_POLICY, GATEKEEPER, KYVERNO];
