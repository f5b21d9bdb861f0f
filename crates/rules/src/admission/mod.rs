//! Rules on what the stages of admission refuse, and on the grants of SCCs.

pub(crate) mod account_refused;
mod foreign_fact;
pub(crate) mod inline_volume;
mod install_order;
pub(crate) mod limit_range;
pub mod mirror_pod;
mod namespace_terminating;
mod node_selector_refused;
pub mod pod_security;
mod pod_security_audit;
mod pod_security_label;
pub(crate) mod pod_security_warn;
pub(crate) mod priority_refused;
pub(crate) mod psp_refused;
pub(crate) mod quota_refused;
mod quota_shares;
mod quota_too_small;
mod refusal;
mod rollout_over_quota;
pub(crate) mod runtime_class_refused;
mod scc_for_everyone;
mod scc_grants;
mod scc_listed_subject;
mod scc_platform;
pub(crate) mod scc_refused;
mod scc_skipped;
pub(crate) mod scc_unneeded;
mod stage_refusal;
mod stage_undecided;
mod toleration_refused;
mod undecided;
mod violation;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] = &[
    &pod_security::RULE,
    &pod_security_warn::RULE,
    &pod_security_audit::RULE,
    &pod_security_label::RULE,
    &scc_refused::RULE,
    &psp_refused::RULE,
    &limit_range::RULE,
    &quota_refused::RULE,
    &quota_too_small::RULE,
    &rollout_over_quota::RULE,
    &node_selector_refused::RULE,
    &toleration_refused::RULE,
    &namespace_terminating::RULE,
    &install_order::RULE,
    &account_refused::RULE,
    &priority_refused::RULE,
    &runtime_class_refused::RULE,
    &inline_volume::RULE,
    &mirror_pod::RULE,
    &undecided::RULE,
    &stage_undecided::RULE,
    &scc_skipped::RULE,
    &scc_platform::RULE,
    &scc_unneeded::RULE,
    &scc_for_everyone::RULE,
    &scc_listed_subject::RULE,
    &foreign_fact::RULE,
];
