//! Rules on what the stages of admission refuse, and on the grants of SCCs.

pub mod account_refused;
mod foreign_fact;
pub mod inline_volume;
pub mod invalid_pod;
pub mod limit_range;
pub mod mirror_pod;
pub mod pod_security;
mod pod_security_audit;
mod pod_security_label;
pub mod pod_security_warn;
pub mod priority_refused;
pub mod psp_refused;
pub mod quota_refused;
mod quota_too_small;
mod refusal;
pub mod runtime_class_refused;
mod scc_for_everyone;
mod scc_grants;
mod scc_listed_subject;
mod scc_platform;
pub mod scc_refused;
mod scc_skipped;
pub mod scc_unneeded;
mod stage_refusal;
mod stage_undecided;
mod undecided;
mod violation;

use crate::finding::Rule;

pub static RULES: &[&Rule] = &[
    &invalid_pod::RULE,
    &pod_security::RULE,
    &pod_security_warn::RULE,
    &pod_security_audit::RULE,
    &pod_security_label::RULE,
    &scc_refused::RULE,
    &psp_refused::RULE,
    &limit_range::RULE,
    &quota_refused::RULE,
    &quota_too_small::RULE,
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
