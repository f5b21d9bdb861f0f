//! The API server's own stages, a file each.

mod absence;
pub(super) mod default_tolerations;
pub mod dry_run;
pub(super) mod escalation;
pub mod inline_volumes;
pub mod install_order;
pub mod limit_ranger;
pub(super) mod mountable_secrets;
pub mod namespace_lifecycle;
pub mod node_restriction;
pub mod node_selector;
pub mod operator;
pub mod pod_security;
pub mod priority;
pub mod resource_quota;
pub mod runtime_class;
pub mod scc;
pub mod service_account;
pub mod toleration_restriction;
pub mod validation;

/// The stages of the policy engines, which are handed to the chain.
pub const MUTATING_POLICY: StageName = StageName("MutatingAdmissionPolicy");
pub const VALIDATING_POLICY: StageName = StageName("ValidatingAdmissionPolicy");
pub const GATEKEEPER: StageName = StageName("Gatekeeper");
pub const KYVERNO: StageName = StageName("Kyverno");
use crate::StageName;

pub const WEBHOOKS: StageName = StageName("Webhooks");
pub const OF_POLICIES: [StageName; 4] = [MUTATING_POLICY, VALIDATING_POLICY, GATEKEEPER, KYVERNO];
