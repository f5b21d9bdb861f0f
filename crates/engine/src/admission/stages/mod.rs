//! The API server's own stages, a file each.

mod absence;
pub(super) mod default_tolerations;
pub mod inline_volumes;
pub mod limit_ranger;
pub mod node_restriction;
pub mod pod_security;
pub mod policy;
pub mod priority;
pub mod resource_quota;
pub mod runtime_class;
pub mod service_account;
pub mod validation;
pub(super) mod webhooks;

use super::record::StageName;

/// The stages that another crate may install.
pub const MUTATING_POLICY: StageName = StageName("MutatingAdmissionPolicy");
pub const VALIDATING_POLICY: StageName = StageName("ValidatingAdmissionPolicy");
pub const GATEKEEPER: StageName = StageName("Gatekeeper");
pub const KYVERNO: StageName = StageName("Kyverno");
